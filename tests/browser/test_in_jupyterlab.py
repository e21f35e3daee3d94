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
from tools.live_lab import NO_CHROMIUM, chromium, command, live_lab

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)
NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
LIT = "rects => rects.filter(r => getComputedStyle(r).strokeWidth === '3.5px').length"
NOTEBOOK = "jupyterapp.shell.currentWidget"
PLAY = """from seqviz import course
def draw(side="right"):
    return sv.check([[1, 2], [], [3]], side=side)
course.play(draw, side=["right", "left"])"""
DEMO = "sv.explore(['Anna', 'Bo', 'Carlos', 'Dmitri'], view='packed', large=True)"
BIG = "import numpy as np\nids = np.random.RandomState(0).randint(1, 30_000, (512, 256))"
# The share of the picture's own size at which it is shown, or 0 if any of it is out of sight.
SHOWN = """widget => {
    const svg = widget.querySelector('svg.seqviz');
    const box = svg.firstElementChild.nextElementSibling.getBoundingClientRect();
    const holds = (outer) => box.top >= outer.top - 1 && box.bottom <= outer.bottom + 1;
    const windows = [svg.parentElement, svg.closest('.jp-WindowedPanel-outer')];
    const fits = windows.every(node => holds(node.getBoundingClientRect()));
    return fits ? box.height / svg.viewBox.baseVal.height : 0;
}"""


@pytest.fixture(scope="module")
def lab():
    if not chromium():
        (pytest.fail if os.environ.get("SEQVIZ_REQUIRE_BROWSER") else pytest.skip)(NO_CHROMIUM)
    with live_lab(windowed=True) as lab:
        yield lab


@pytest.fixture(scope="module")
def page(lab):
    page = lab.run("import seqviz as sv", "", width=1366, height=768)
    yield page
    page.close()


def run(page, source="sv.explore()"):
    """A fresh widget, in the second cell."""
    page.evaluate("document.querySelectorAll('.seqviz-live').forEach(w => w.dataset.old = 1)")
    page.evaluate(
        f"""source => {{
            {NOTEBOOK}.model.cells.get(1).sharedModel.setSource(source);
            {NOTEBOOK}.content.activeCellIndex = 1;
        }}""",
        source,
    )
    command(page, "notebook:run-cell")
    widgets = page.locator(".seqviz-live:not([data-old])[style*='--seqviz-room']")
    expect(picture(widgets.last)).to_be_visible()
    return widgets


def picture(widget):
    return widget.locator("svg.seqviz")


def press(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


def handle(widget, slider):
    """Under ipywidgets 7 a slider has no role to be found by."""
    return widget.locator(f".widget-slider [aria-label='{slider}']")


def cell_types(page):
    return page.evaluate(f"[...{NOTEBOOK}.model.cells].map(cell => cell.type)")


def wait_until(locator, condition):
    """`condition` is a JavaScript function of the element."""
    for _ in range(300):
        if locator.evaluate(condition):
            return
        locator.page.wait_for_timeout(200)
    pytest.fail(f"never true: {condition}")


def test_typing_redraws_and_a_mistake_keeps_the_picture(page):
    explorer = run(page)
    rows = explorer.get_by_label("Rows, one a line")
    rows.fill("")
    rows.press_sequentially("1 2 3", delay=20)
    if ipywidgets.__version__.startswith("7."):
        page.keyboard.insert_text("\n")  # JupyterLab 4 swallows Enter in any Textarea of 7.x
    else:
        rows.press("Enter")
    rows.press("4")
    expect(picture(explorer)).to_contain_text("batch_sizes = [2, 1, 1]")
    rows.press_sequentially(" <b>")
    expect(explorer.get_by_role("alert")).to_contain_text("'<b>' is not a number")
    expect(picture(explorer)).to_contain_text("batch_sizes = [2, 1, 1]")


def test_keys_go_to_the_control_and_not_to_jupyterlab(page):
    explorer, before = run(page), cell_types(page)
    press(explorer, "Add row")
    page.keyboard.type("Emma")
    expect(picture(explorer)).to_contain_text("5 sequences, 16 real steps")
    expect(explorer.get_by_label("Rows, one a line")).to_have_value("to\nmodel\na\npads\nEmma")
    explorer.get_by_label("View").press("m")
    expect(picture(explorer)).to_contain_text("Mask")
    press(explorer, "More")
    for control in explorer.locator("button, [type=checkbox], [role=slider], .sv-token").all()[:9]:
        control.focus()
        page.keyboard.type("xmdd")
    assert cell_types(page) == before
    expect(picture(explorer)).to_contain_text("5 sequences")


def test_the_keyboard_reaches_the_slider_a_token_and_the_code(page):
    explorer = run(page)
    explorer.get_by_label("View").focus()
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(picture(explorer)).to_contain_text("At t1 the RNN reads data[4:7]")
    press(explorer, "More")
    explorer.focus()
    for key in ("Tab", "ArrowRight"):  # a token is the first stop, however many controls are open
        page.keyboard.press(key)
    expect(page.locator(".sv-address")).to_contain_text("padded[0, 1]")
    explorer.get_by_label("Theme").focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    page.context.grant_permissions(["clipboard-read"])
    expect(explorer.get_by_role("button", name="Copy")).to_be_visible()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.strip() == explorer.get_by_label("Code to copy").text_content()


def test_play_walks_to_the_last_step_and_nothing_jumps(page):
    explorer = run(page)
    expect(explorer.get_by_role("button", name="Stop")).to_be_visible()
    press(explorer, "Play")
    expect(picture(explorer)).to_contain_text(re.compile("At t[0-3] "))
    box = explorer.locator(".seqviz-image").bounding_box()
    expect(picture(explorer)).to_contain_text("At t4 the RNN reads data[11:12], for #1.")
    assert explorer.locator(".seqviz-image").bounding_box() == box


def test_tokens_travel_on_request(page):
    explorer = run(page)
    press(explorer, "Move the tokens")
    expect(explorer.locator(".sv-travellers > g")).to_have_count(12)
    explorer.get_by_label("View").select_option("padded")
    expect(explorer.get_by_role("button", name="Move the tokens")).to_be_hidden()


def at_step(explorer, step):
    for _ in range(step + 1):
        handle(explorer, "Time step").press("ArrowRight")
    expect(picture(explorer)).to_contain_text(f"At t{step} ")


def test_a_marked_column_changes_neither_the_packing_order_nor_the_arrow_keys(page):
    explorer = run(page, DEMO)
    at_step(explorer, 1)
    explorer.locator(".sv-token").first.focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".sv-address")).to_contain_text("B padded[1, 0]")
    press(explorer, "Move the tokens")
    travellers = explorer.locator(".sv-travellers > g")
    expect(travellers).to_have_count(18)
    assert "".join(travellers.all_text_contents()) == "CDABamnorinltaorsi"


@pytest.mark.parametrize(
    ("target", "across"), [(".noUi-base, .ui-slider", 0.9), ("svg.seqviz", 0.99), ("label", 0.1)]
)
def test_a_click_anywhere_in_the_widget_keeps_the_keys_there(page, target, across):
    explorer, before = run(page, DEMO), cell_types(page)
    place = explorer.locator(target).locator("visible=true").last
    box = place.bounding_box()
    place.click(position={"x": across * box["width"], "y": 2}, force=True)
    page.keyboard.press("m")
    assert cell_types(page) == before
    if "slider" in target:
        expect(handle(explorer, "Time step")).to_be_focused()


def test_during_play_a_token_keeps_the_focus_and_the_tokens_travel_all_the_way(page):
    explorer = run(page, "sv.explore(['Bo', 'Venkataramanan' * 2], view='packed')")
    press(explorer, "Play")
    token = explorer.locator(".sv-token[aria-label^='o ']")
    token.locator("rect").first.click(position={"x": 4, "y": 14}, force=True)
    picture(explorer).evaluate("svg => svg.dataset.old = 1")
    expect(explorer.locator("svg.seqviz:not([data-old])")).to_be_visible()
    expect(token).to_be_focused()
    press(explorer, "Move the tokens")
    page.wait_for_timeout(2500)  # longer than two steps of Play
    expect(explorer.locator(".sv-travellers > g")).to_have_count(30)


@pytest.mark.parametrize(
    "source",
    [
        "sv.explore('Alexander Elizabeth Mohammed Christopher'.split(), view='packed', large=True)",
        "sv.explore('Anna Bo Carlos Dmitri Venkataramanan'.split(), view='mask', large=True)",
        "sv.explore(ids[:5, :14].T % 9 + 1, batch_first=False, view='mask', large=True)",
        "sv.explore(ids)",
    ],
)
def test_letters_are_legible_and_all_in_sight(page, source):
    explorer = run(page, f"{BIG}\n{source}")
    if source == "sv.explore(ids)":
        explorer.get_by_label("Zoom to cells").check()
        expect(picture(explorer)).to_contain_text("of 512 rows")
    explorer.locator(".seqviz-image").evaluate("box => box.scrollIntoView({block: 'start'})")
    wait_until(explorer, f"widget => ({SHOWN})(widget) > 0.82")


def test_a_zoom_at_the_end_of_its_sliders_is_a_full_window(page):
    explorer = run(page, f"{BIG}\nsv.explore(ids)")
    explorer.get_by_label("Zoom to cells").check()
    expect(picture(explorer)).to_contain_text("of 512 rows")
    cells = explorer.locator(".sv-token").count()
    for name in ("First row", "First step"):
        handle(explorer, name).press("End")
    expect(explorer.locator(".sv-token[aria-label*='[511, 255]']")).to_be_visible()
    assert explorer.locator(".sv-token").count() == cells > 100


def test_a_loader_ends_at_its_length_and_an_entry_is_drawn_alone(page):
    batch = "dict(tokens=np.array([[5, 6], [7, 0]]), tags=np.eye(2, dtype=int), length=[2, 1])"
    explorer, before = run(page, f"import numpy as np\nsv.explore([{batch}] * 2)"), cell_types(page)
    press(explorer, "Next batch")
    expect(explorer).to_contain_text("Batch 2 of 2")
    expect(explorer.get_by_role("button", name="Next batch")).to_be_disabled()
    expect(explorer).to_be_focused()
    page.keyboard.press("m")
    assert cell_types(page) == before
    explorer.get_by_label("Entry").select_option("tags")
    expect(picture(explorer)).to_contain_text("tags: 2 sequences")


@pytest.mark.parametrize(
    ("height", "source", "view", "last_panel"),
    [
        (768, "sv.explore('Ana Li Omar Emma Venkataramanan'.split(), large=True)", "mask", "Mask"),
        (641, "sv.explore(view='padded')", "packed", "batch_sizes"),
        (641, "sv.explore(view='padded', large=True)", "packed", "batch_sizes"),
    ],
)
def test_the_picture_fits_the_window(page, height, source, view, last_panel):
    page.set_viewport_size({"width": 1366, "height": height})
    explorer = run(page, source)
    explorer.get_by_label("View").focus()
    explorer.get_by_label("View").select_option(view)
    expect(picture(explorer)).to_contain_text(last_panel)
    wait_until(explorer, f"widget => ({SHOWN})(widget) > 0.8")
    expect(explorer.get_by_label("View")).to_be_in_viewport()
    page.set_viewport_size({"width": 1366, "height": 768})


def test_pointing_lights_a_token_in_its_own_picture_and_shows_its_address(page):
    token = run(page, "display(sv.explore(), sv.explore())").last.locator(
        ".sv-token[aria-label*='data[9]']"
    )
    token.locator("rect").last.hover(position={"x": 4, "y": 14})
    expect(page.locator(".sv-address")).to_have_text("e padded[1, 3] sorted[0, 3] data[9]")
    expect(page.locator(".sv-address")).to_be_in_viewport(ratio=1)
    assert page.locator("svg.seqviz rect").evaluate_all(LIT) == 3


def test_the_picture_follows_jupyterlabs_theme_unless_it_is_given_one(page):
    widgets = run(page, "display(sv.explore([[1]]), sv.explore([[1]], theme='light'))")
    expect(widgets).to_have_count(2)
    following, pinned = (picture(widgets.nth(n)).locator("text").first for n in (0, 1))
    expect(following).to_have_css("fill", "rgb(31, 41, 51)")
    command(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(following).to_have_css("fill", "rgb(238, 242, 246)")
    expect(pinned).to_have_css("fill", "rgb(31, 41, 51)")


def test_a_freshly_cloned_lesson_shows_its_pictures_before_it_is_run(lab):
    name = "02_sorting_and_packing.ipynb"
    shutil.copy(NOTEBOOKS / name, lab.folder)
    cells = json.loads((NOTEBOOKS / name).read_text(encoding="utf-8"))["cells"]
    stored = sum("image/png" in out.get("data", {}) for c in cells for out in c.get("outputs", []))
    with lab.open(name, height=20_000) as page:
        assert stored > 3 and not page.evaluate(f"{NOTEBOOK}.model.cells.get(0).trusted")
        images = page.locator(".jp-OutputArea-output img")
        expect(images).to_have_count(stored)
        assert all(images.evaluate_all("images => images.map(image => image.naturalWidth > 100)"))


def test_the_handout_keeps_users_text_in_its_cells(lab, tmp_path):
    sv.show(AWKWARD, view="packed").save(tmp_path / "handout.html")
    with lab.browser.new_context(offline=True).new_page() as page:
        page.goto((tmp_path / "handout.html").as_uri())
        token = page.locator(".sv-token:visible", has_text="<script>alert(1)</script>")
        token.locator("rect").first.hover(position={"x": 4, "y": 14})
        assert page.locator("rect").evaluate_all(LIT) == 3
        spare = page.locator("svg:visible .sv-cell").evaluate_all(
            """texts => texts.map(text =>
                text.parentElement.firstElementChild.getBBox().width - text.getBBox().width)"""
        )
    assert len(spare) == 60 and min(spare) > 0


def test_a_saved_notebook_shows_its_pictures_when_the_kernel_is_gone(lab):
    """It stops the server, and so comes last."""

    def expect_stored_pictures(page, trusted):
        assert page.evaluate(f"{NOTEBOOK}.model.cells.get(1).trusted") == trusted
        expect(page.get_by_text("model not found")).to_have_count(2 * trusted)
        expect(page.locator(".jp-OutputArea-output img:visible")).to_have_count(2)
        text = page.locator(".jp-Notebook:visible").inner_text()
        assert "model not found" not in text and "{display" not in text
        assert text.count("Run this cell") == 2 and sv.check([[]]).findings[0].code in text

    with lab.run("import seqviz as sv", "sv.explore()", PLAY, height=2000) as page:
        expect(page.locator("svg.seqviz:visible")).to_have_count(2)
        expect(page.locator(".jp-OutputArea-output img:visible")).to_have_count(0)
        command(page, "docmanager:save")
        name = page.evaluate(f"{NOTEBOOK}.context.path")
        page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")
        expect(page.locator("svg.seqviz:visible")).to_have_count(2)
    lab.stop()
    lab.start()
    edited = (lab.folder / name).read_text(encoding="utf-8").replace("as sv", "as sv  # a copy")
    (lab.folder / "copy.ipynb").write_text(edited, encoding="utf-8")
    with lab.open("copy.ipynb", height=2000) as page:
        expect_stored_pictures(page, trusted=False)
    with lab.open(name, height=2000) as page:
        expect_stored_pictures(page, trusted=True)
        command(page, "notebook:run-all-cells")
        expect(page.locator("svg.seqviz:visible")).to_have_count(2)
        expect(page.locator(".jp-OutputArea-output img:visible")).to_have_count(0)
