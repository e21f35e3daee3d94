"""The site that `make html` builds, opened from its files."""

import os
import re
from html import unescape
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from playwright.sync_api import expect, sync_playwright

import seqviz as sv
from seqviz.cli import lessons_in
from tests.browser.firefox import FIREFOX, firefox_tab
from tools.live_lab import _OFFLINE, NO_CHROMIUM, chromium

build_site = pytest.importorskip("tools.build_site", reason="needs the site extra")
pytestmark = pytest.mark.browser
LESSONS = lessons_in(build_site.ROOT / "notebooks")
LAPTOP, PHONE = 1366, 390

# What a reader could not see or reach, with every fold open.
FAULTS = """(() => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  const faults = [], all = selector => document.querySelectorAll(selector);
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  for (const box of all("article :is(pre, .picture, .table-wrapper)")) {
    box.scrollLeft = 1e6;
    const end = box.getBoundingClientRect().left + box.scrollWidth - box.scrollLeft;
    if (end > innerWidth + 1) faults.push("cut off: " + box.textContent.slice(0, 40));
    if (box.tagName === "PRE" && getComputedStyle(box).whiteSpace !== "pre")
      faults.push("wrapped: " + box.textContent.slice(0, 40));
  }
  for (const image of all("article img")) {
    const meant = parseFloat(image.style.getPropertyValue("--width")) || image.naturalWidth / 2;
    if (!image.naturalWidth || image.width < 0.65 * meant) faults.push("too small: " + image.src);
  }
  return faults;
})()"""
MOVING = "document.getAnimations().some(motion => motion.playState === 'running')"
FRAME_FITS = """[...document.querySelectorAll("iframe")].filter(frame => frame.clientHeight).map(
  frame => Math.abs(frame.contentDocument.body.scrollHeight - frame.clientHeight) < 20
).join() === "true" """


def needs(program, advice):
    if not program:
        (pytest.fail if os.environ.get("SEQVIZ_REQUIRE_BROWSER") else pytest.skip)(advice)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    assert build_site.build(folder) == 0
    return folder


@pytest.fixture(scope="module")
def pages(site):
    return {path.name: path.read_text(encoding="utf-8") for path in site.glob("*.html")}


@pytest.fixture(scope="module")
def browser():
    needs(chromium(), NO_CHROMIUM)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=_OFFLINE)


@pytest.fixture
def page(browser, site):
    """Fails the test if a script does, or if anything is asked for from outside the site."""
    page, faults = browser.new_page(viewport={"width": LAPTOP, "height": 768}), []
    page.set_default_timeout(30_000)
    page.on("pageerror", lambda error: faults.append(error.message))
    inside = (site.as_uri(), "data:")
    page.on("request", lambda asked: asked.url.startswith(inside) or faults.append(asked.url))
    page.goto((site / "index.html").as_uri())
    yield page
    page.close()
    assert faults == []


def test_the_first_page_leads_to_every_lesson_and_page_of_the_manual(pages):
    for source in [*LESSONS, *(build_site.ROOT / "docs").glob("*.md")]:
        assert f'href="{source.stem}.html"' in pages["index.html"]


def test_every_link_and_anchor_leads_somewhere(site, pages):
    for name, html in pages.items():
        for link in re.findall(r'(?:href|src)="([^"]*)"', html):
            url = urlsplit(unescape(link))
            if url.scheme != "https":
                target = unquote(url.path) or name
                assert (site / target).is_file(), (name, link)
                assert not url.fragment or f'id="{unquote(url.fragment)}"' in pages[target], link


def test_every_picture_has_alt_text_that_says_something(pages):
    images = [image for html in pages.values() for image in re.findall(r"<img[^>]*>", html)]
    assert len(images) > len(LESSONS)
    assert [image for image in images if not re.search(r'alt="(?!&lt;Figure)[^"]', image)] == []


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_answers_are_folded_widgets_explained_and_no_key_is_named(lesson, pages):
    stored, html = lesson.read_text(encoding="utf-8"), pages[f"{lesson.stem}.html"]
    folds = re.findall('<details class="answer">.*?</details>', html, re.DOTALL)
    assert ["cell_output" in fold for fold in folds] == [True] * stored.count("**Predict")
    assert html.count("widget-note") == stored.count(f'"{build_site.WIDGET}": {{')
    assert not re.findall(r"Shift\W+Enter|[Pp]ress Enter|seqviz-stored", html)


def test_a_fold_holds_the_output_and_the_first_paragraph_and_loses_nothing(tmp_path):
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [
        new_markdown_cell("**In Jupyter:** press a\nkey.\n\n**Predict:** which?"),
        new_code_cell("print(1)", outputs=[new_output("stream", text="1")]),
        new_markdown_cell("One:\n\n- odd\n\nSee [this](02_b.ipynb#Pack-it).\n\n**Predict:** and?"),
        new_code_cell("print(2)", outputs=[new_output("stream", text="2")]),
        new_markdown_cell("## Next"),
    ]
    nbformat.write(notebook, tmp_path / "01_a.ipynb")
    cells = build_site.lesson_page(tmp_path / "01_a.ipynb", tmp_path).cells
    text = " ".join(cell.outputs[0].text if cell.get("outputs") else cell.source for cell in cells)
    text = re.sub("<details.*?</summary>", "[", text).replace("</details>", "]")
    assert " ".join(text.split()) == (
        "**Predict:** which? print(1) [ 1 One: - odd ] See [this](02_b.ipynb#pack-it). "
        "**Predict:** and? print(2) [ 2 ] ## Next"
    )


def test_on_a_laptop_and_a_phone_nothing_is_cut_off_or_too_small(page, site, pages):
    for name in pages:
        page.goto((site / name).as_uri())
        for width in (LAPTOP, PHONE):
            page.set_viewport_size({"width": width, "height": 768})
            assert page.evaluate(FAULTS) == [], (name, width)


@pytest.mark.parametrize(("width", "theme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_the_first_pages_picture_fits_follows_the_theme_and_moves(page, width, theme):
    page.set_viewport_size({"width": width, "height": 768})
    page.emulate_media(color_scheme=theme)
    frame = page.locator(f"iframe.only-{theme}").element_handle().content_frame()
    page.wait_for_function(FRAME_FITS)
    assert not frame.evaluate(MOVING)
    frame.click("#travel")
    frame.wait_for_function(MOVING)


def test_a_reader_searches_opens_an_answer_copies_code_and_goes_back(page):
    page.fill(".sidebar-search", "unsorted_indices")
    page.keyboard.press("Enter")
    page.click("ul.search a[href^='02_']")
    answer = page.locator("details.answer").first
    expect(answer.locator(".cell_output")).to_be_hidden()
    answer.locator("summary").click()
    expect(answer.locator(".cell_output")).to_be_visible()

    page.evaluate("addEventListener('copy', event => window.copied = event.target.value)")
    page.locator(".cell_input").first.hover()
    page.locator(".cell_input .copybtn").first.click()
    code = next(cell for cell in nbformat.read(LESSONS[2], 4).cells if cell.cell_type == "code")
    assert page.evaluate("copied") == code.source

    page.click("a.prev-page")
    page.wait_for_url("**/01_*.html")


def test_in_firefox_the_site_and_a_saved_page_work(site, tmp_path):
    needs(FIREFOX, "needs Firefox on PATH: `apt install firefox-esr`")
    sv.show(["to", "model", "a"], view="packed").save(tmp_path / "saved.html")
    with firefox_tab(tmp_path) as tab:
        tab.open((tmp_path / "saved.html").as_uri(), LAPTOP)
        tab.evaluate("document.querySelector('#play').click()")
        tab.wait_for("document.querySelector('#caption').textContent.includes('t1')")
        assert not tab.evaluate(MOVING)
        tab.evaluate("document.querySelector('#travel').click()")
        tab.wait_for(MOVING)

        for width in (LAPTOP, PHONE):
            tab.open((site / "index.html").as_uri(), width)
            tab.wait_for(FRAME_FITS)
            tab.open((site / f"{LESSONS[2].stem}.html").as_uri(), width)
            assert tab.evaluate(FAULTS) == []
        tab.open((site / "search.html").as_uri() + "?q=unsorted_indices", LAPTOP)
        tab.wait_for("""!!document.querySelector("ul.search a[href^='02_']")""")
