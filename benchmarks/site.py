"""From a recorded control to its picture, for every widget of the site and the slides.

It builds the whole site first. That takes minutes, unless `make html` has recorded it already.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright

from tools import build_site
from tools.live_lab import _OFFLINE, NO_CHROMIUM, chromium

from .measure import ms, report

MOST_SECONDS = 0.1
# Moves a control that is not at its first position to that, and any other to its second. Then it
# waits until the new picture has been painted. With no control, it only waits for a paint.
_MOVE = """async (widget, number) => {
    const control = widget.querySelector(".recorded-controls").children[number];
    const start = performance.now();
    if (control) {
        const input = control.querySelector("select, input:not([type=radio]:checked)");
        if (input.matches("select")) input.selectedIndex = +!input.selectedIndex;
        else if (input.type === "range") input.value = +!+input.value;
        else input.checked = !input.checked;
        input.dispatchEvent(new Event("input", { bubbles: true }));
    }
    do await new Promise(requestAnimationFrame); while (widget.ariaBusy === "true");
    await new Promise((resolve) => setTimeout(resolve));
    return (performance.now() - start) / 1000;
}"""


def slowest_control(widget: Locator) -> float:
    """The median for that control, once two moves have loaded its frames."""
    medians = []
    for number, control in enumerate(widget.locator(".recorded-controls > *").all()):
        if control.locator("input, select").count():
            times = [widget.evaluate(_MOVE, number) for _ in range(7)]
            medians.append(statistics.median(times[2:]))
    return max(medians)


def measure_page(page: Page) -> list[tuple[float, float]]:
    """For each widget, its slowest control and a paint in which nothing changes."""
    results = []
    for widget in page.locator(".recorded[data-recording]").all():
        widget.evaluate("""widget => {
            for (const fold of document.querySelectorAll("details.answer")) fold.open = true;
            if (window.Reveal) Reveal.slide(Reveal.getSlides().indexOf(widget.closest("section")));
            else widget.scrollIntoView({ behavior: "instant" });
        }""")
        widget.locator(".recorded-controls").wait_for()
        idle = statistics.median(widget.evaluate(_MOVE, -1) for _ in range(5))
        results.append((slowest_control(widget), idle))
    return results


def main() -> None:
    if not chromium():
        print(f"| a recorded control | skipped: {NO_CHROMIUM} |")
        return
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        site = Path(name)
        with redirect_stdout(sys.stderr):
            if build_site.build(site):
                sys.exit("The site has the faults above.")
        size = build_site.size_of(site)
        browser = playwright.chromium.launch(executable_path=chromium(), args=_OFFLINE)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        results = []
        for file in [
            *(f"{lesson.stem}.html" for lesson in build_site.LESSONS),
            "slides/index.html",
        ]:
            page.goto((site / file).as_uri())
            results += measure_page(page)
    slowest, idle = max(results)
    report(
        f"the slowest control of the site's {len(results)} recorded widgets",
        ms(slowest),
        f"{ms(idle)} to paint nothing",
        f"{slowest / idle:.1f}x the time",
        ms(MOST_SECONDS),
        slowest < MOST_SECONDS,
    )
    most = build_site.MOST_BYTES
    report("size of the site", f"{size / 1e6:.0f} MB", "", "", f"{most / 1e6:.0f} MB", size < most)
