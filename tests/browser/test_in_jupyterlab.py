import json
import os
import re
import shutil
from pathlib import Path

import ipywidgets
import pytest
from playwright.sync_api import expect

import seqviz as sv
from tests.pictures import AWKWARD
from tools.live_lab import NO_CHROMIUM, chromium, live_lab

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)
NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
LIT = "rects => rects.filter(r => getComputedStyle(r).strokeWidth === '3.5px').length"


@pytest.fixture(scope="module")
def lab():
    if not chromium():
        (pytest.fail if os.environ.get("SEQVIZ_REQUIRE_BROWSER") else pytest.skip)(NO_CHROMIUM)
    with live_lab() as lab:
        yield lab


@pytest.fixture(scope="module")
def page(lab):
    """Each test that changes an explorer has its own."""
    return lab.run("import seqviz as sv", *["sv.explore()"] * 6, "sv.explore(theme='dark')")


def explorer(page, number):
    return page.locator(".seqviz-explorer").nth(number)


def picture(explorer):
    return explorer.locator("svg.seqviz")


def test_typing_redraws_and_a_mistake_keeps_the_picture(page):
    first = explorer(page, 0)
    rows = first.get_by_label("Rows, one a line")
    rows.fill("")
    rows.press_sequentially("1 2 3", delay=20)
    if ipywidgets.__version__.startswith("7."):
        page.keyboard.insert_text("\n")  # JupyterLab 4 swallows Enter in any Textarea of 7.x
    else:
        rows.press("Enter")
    rows.press("4")
    expect(picture(first)).to_contain_text("batch_sizes = [2, 1, 1]")
    expect(first.get_by_label("Code").last).to_contain_text("rows = [[1, 2, 3], [4]]")
    rows.press_sequentially(" <b>")
    expect(first.get_by_role("alert")).to_contain_text("'<b>' is not a number")
    expect(picture(first)).to_contain_text("batch_sizes = [2, 1, 1]")


def test_the_slider_and_buttons_work_from_the_keyboard(page):
    second = explorer(page, 1)
    second.get_by_label("Dark").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(picture(second)).to_contain_text("At t1 the RNN reads data[4:7]")
    second.get_by_role("button", name="Lengthen").press("Enter")
    expect(picture(second)).to_contain_text("13 real steps")
    second.get_by_label("batch_first").press("Space")
    expect(picture(second)).to_contain_text("(time=5, batch=4)")


def test_play_walks_to_the_last_step(page):
    third = explorer(page, 2)
    third.locator(".widget-play button").first.click()
    expect(picture(third)).to_contain_text(re.compile("At t[0-3] "))
    expect(picture(third)).to_contain_text("At t4 the RNN reads data[11:12], for #1.")


def test_hover_lights_a_token_in_every_panel_of_its_own_explorer(page):
    fourth = explorer(page, 3)
    token = fourth.locator(".sv-token", has_text="data[9]")
    expect(token.locator(".sv-address")).to_be_hidden()
    token.locator("rect").last.hover(position={"x": 4, "y": 14})
    expect(token.locator(".sv-address")).to_be_visible()
    expect(token.locator(".sv-address")).to_have_text("e padded[1, 3] sorted[0, 3] data[9]")
    assert token.locator("rect").evaluate_all(LIT) == 3
    assert page.locator("svg.seqviz rect").evaluate_all(LIT) == 3


def test_two_explorers_keep_their_own_rows_and_theme(page):
    light, dark = explorer(page, 5), explorer(page, 6)
    light.get_by_label("Rows, one a line").fill("only\nhere")
    expect(picture(light)).to_contain_text("2 sequences")
    expect(picture(dark)).to_contain_text("4 sequences")
    fills = [
        picture(e).locator("text").first.evaluate("t => getComputedStyle(t).fill")
        for e in (light, dark)
    ]
    assert fills == ["rgb(31, 41, 51)", "rgb(238, 242, 246)"]


def test_a_freshly_cloned_lesson_shows_its_pictures_before_it_is_run(lab):
    name = "02_sorting_and_packing.ipynb"
    shutil.copy(NOTEBOOKS / name, lab.folder)
    cells = json.loads((NOTEBOOKS / name).read_text(encoding="utf-8"))["cells"]
    stored = sum("image/png" in out.get("data", {}) for c in cells for out in c.get("outputs", []))
    page = lab.open(name)
    assert stored > 3 and not page.evaluate(
        "jupyterapp.shell.currentWidget.model.cells.get(0).trusted"
    )
    images = page.locator(".jp-OutputArea-output img")
    expect(images).to_have_count(stored)
    assert all(images.evaluate_all("images => images.map(image => image.naturalWidth > 100)"))


def test_the_handout_hovers_offline_and_its_text_stays_in_its_cells(lab, tmp_path):
    sv.show(AWKWARD, view="packed").save(tmp_path / "handout.html")
    page = lab.browser.new_context(offline=True).new_page()
    page.goto((tmp_path / "handout.html").as_uri())
    assert page.locator("script, [src], [href]").count() == 0
    token = page.locator(".sv-token", has_text="<script>alert(1)</script>")
    token.locator("rect").first.hover(position={"x": 4, "y": 14})
    assert page.locator("rect").evaluate_all(LIT) == 3
    spare = page.locator(".sv-cell").evaluate_all(
        """texts => texts.map(text => {
            let box = text.previousElementSibling;
            if (box.tagName !== 'rect') box = box.previousElementSibling;
            return box.getBBox().width - text.getBBox().width;
        })"""
    )
    assert len(spare) == 60 and min(spare) > 0
