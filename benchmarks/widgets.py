"""From a control to its picture in a browser, against `interact`."""

from __future__ import annotations

import inspect
import io
import statistics

from PIL import Image

from tools.live_lab import NO_CHROMIUM, chromium, live_lab

from .drawing import by_hand, our_png
from .measure import batch_of, faster

# Presses the slider's key, and waits for the frame after the new picture is in the page.
_MOVE = """async ([number, key, target]) => {
    const output = document.querySelectorAll('.jp-CodeCell')[number];
    const shown = () => output.querySelector(target);
    const before = shown(), start = performance.now();
    const handle = [...output.querySelectorAll('.noUi-handle')].find(one => one.offsetParent);
    handle.dispatchEvent(new KeyboardEvent('keydown', {key}));
    const frame = () => new Promise(requestAnimationFrame);
    while (!shown() || shown() === before || shown().complete === false) await frame();
    await frame();
    return (performance.now() - start) / 1000;
}"""


def main() -> None:
    if not chromium():
        print(f"| slider move in a browser | skipped: {NO_CHROMIUM} |")
        return
    width, height = Image.open(io.BytesIO(our_png(*batch_of(8, 12)))).size
    cells = (
        "import ipywidgets, matplotlib.pyplot as plt, numpy as np, seqviz as sv\n"
        "from seqviz import course\n"
        f"{inspect.getsource(batch_of)}{inspect.getsource(by_hand)}"
        "batch, lengths = batch_of(8, 12)",
        "sv.explore(batch.astype(int), lengths, view='padded')",
        "def draw(step=0):\n    return sv.show(batch, lengths, view='padded', step=step)\n"
        "course.play(draw, step=(0, 11))",
        "@ipywidgets.interact(step=(0, 11))\ndef draw_by_hand(step=0):\n"
        f"    _, ax = plt.subplots(figsize=({width / 200}, {height / 200}), dpi=200)\n"
        "    by_hand(ax, batch, lengths)\n    ax.axvline(step)\n    plt.show()",
    )
    times: dict[tuple[int, str], list[float]] = {
        (1, "svg.seqviz"): [],
        (2, "svg.seqviz"): [],
        (3, "img"): [],
    }
    with live_lab() as lab:
        page = lab.run(*cells, height=2400)
        page.locator(".widget-output img").wait_for()
        for _ in range(10):
            for (number, target), taken in times.items():
                page.wait_for_timeout(300)
                taken.append(page.evaluate(_MOVE, [number, "ArrowRight", target]))
    explorer, lesson, theirs = (statistics.median(taken[1:]) for taken in times.values())
    faster("the explorer's slider in a browser, 8 x 12", explorer, theirs, 4)
    faster("a slider of course.play in a browser, 8 x 12", lesson, theirs, 4)
