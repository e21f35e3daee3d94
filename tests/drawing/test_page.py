"""The saved page, and the script that it shares with the widgets, in Chromium."""

import os

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import seqviz as sv
from seqviz.drawing.painters import svg
from tests.pictures import AWKWARD
from tools.live_lab import NO_CHROMIUM, chromium

pytestmark = pytest.mark.browser
WORDS = ["to", "model", "a", "pads"]
# Ends one leg of the journey, and says which panel's cell each traveller then covers.
ARRIVE = """async () => {
  const middle = (e) => { const b = e.querySelector("rect").getBoundingClientRect();
                          return [b.x + b.width / 2, b.y + b.height / 2]; };
  for (const flight of document.getAnimations()) flight.finish();
  const tokens = [...document.querySelectorAll("#wide .sv-token")];
  const cells = tokens.map((t) => [...t.querySelectorAll("g")]);
  const panels = [...document.querySelectorAll(".sv-travellers > g")].map((traveller) => {
    const [x, y] = middle(traveller);
    const under = (cell) => cell.textContent === traveller.textContent &&
                            Math.hypot(middle(cell)[0] - x, middle(cell)[1] - y) < 1;
    return Math.max(...cells.map((copies) => copies.findIndex(under)));
  });
  await new Promise((resolve) => setTimeout(resolve, 50));
  return panels;
}"""


@pytest.fixture(scope="module")
def browser():
    if not chromium():
        (pytest.fail if os.environ.get("SEQVIZ_REQUIRE_BROWSER") else pytest.skip)(NO_CHROMIUM)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def opened(browser, tmp_path):
    pages, problems = [], []

    def open_page(picture, **options):
        picture.save(tmp_path / "x.html")
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("requestfailed", lambda request: problems.append(request.url))
        page.goto((tmp_path / "x.html").as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


def test_tokens_travel_to_sorted_to_packed_and_back_on_request(opened):
    page = opened(sv.show(WORDS, view="packed"))
    assert page.evaluate("document.getAnimations().length") == 0
    page.get_by_role("button", name="Pack and unpack").dispatch_event("click")
    assert [page.evaluate(ARRIVE) for _ in range(4)] == [[panel] * 12 for panel in (1, 2, 1, 0)]
    expect(page.locator(".sv-travellers, .sv-away")).to_have_count(0)


def test_nothing_moves_under_reduced_motion(opened):
    page = opened(sv.show(WORDS, view="packed"), reduced_motion="reduce")
    expect(page.locator("#travel")).to_be_hidden()
    page.evaluate("() => { seqviz.travel(document.querySelector('svg')); }")
    assert page.evaluate("document.getAnimations().length") == 0


def test_the_page_steps_through_time(opened):
    page = opened(sv.show(WORDS, view="packed", step=3))
    now = page.locator("#wide .sv-now")
    assert sorted(now.all_text_contents()) == [*"eeesss"]
    page.get_by_role("slider", name="Time step").press("ArrowRight")
    assert now.all_text_contents() == [*"lll"]
    expect(page.get_by_role("status")).to_contain_text("At t4 the RNN reads data[11:12], for #1.")
    page.get_by_role("button", name="Play").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_the_keyboard_reaches_tokens_and_shows_their_address(opened):
    page = opened(sv.show(WORDS, view="packed"))
    for key in ["Tab"] * 4 + ["ArrowDown"] + ["ArrowRight"] * 3:
        page.keyboard.press(key)
    expect(page.locator(".sv-address")).to_have_text("e padded[1, 3] sorted[0, 3] data[9]")
    page.keyboard.press("Shift+Tab")
    expect(page.get_by_role("slider")).to_be_focused()
    expect(page.locator(".sv-address")).to_have_count(0)


def test_on_a_phone_the_picture_is_rearranged_and_the_address_is_at_the_pointer(opened):
    page = opened(sv.show(WORDS, view="packed"), viewport={"width": 375, "height": 667})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    cell = page.locator("#narrow .sv-token", has_text="data[11]").locator("g").last
    cell.hover()
    near, address = cell.bounding_box(), page.locator(".sv-address").bounding_box()
    assert near["height"] > 23
    assert abs(address["y"] + address["height"] - near["y"]) < 10
    assert 0 <= address["x"] <= 375 - address["width"]


def test_users_text_stays_text(opened):
    title = "</title></script><script>alert(2)</script> $wide"
    page = opened(sv.show(AWKWARD, title=title))
    page.locator("#wide .sv-token").first.hover()
    expect(page.locator(".sv-address")).to_contain_text("<script>alert(1)</script>")
    assert page.title() == title


def test_a_following_picture_takes_the_hosts_theme(opened):
    light, dark = (sv.show(np.ones((1, 50, 40)), [9], theme=theme) for theme in ("light", "dark"))
    page, shots = opened(light), {}
    for name, host, drawn in [
        ("light", "false", svg.paint(light._scene, light._palette)),
        ("dark", "true", svg.paint(dark._scene, dark._palette)),
        ("in light", "true", svg.paint(dark._scene, dark._palette, follow=True)),
        ("in dark", "false", svg.paint(dark._scene, dark._palette, follow=True)),
    ]:
        page.set_content(f'<body data-jp-theme-light="{host}">{drawn}')
        shots[name] = page.locator("svg").screenshot()
    assert shots["in light"] == shots["light"] != shots["dark"] == shots["in dark"]


def test_pointing_at_a_query_lights_up_the_keys_that_it_sees(opened):
    window = np.triu(np.tri(4, dtype=bool), -1)
    page = opened(sv.attention(window, [[0, 1, 2, 3]], vocab=WORDS))

    def lit():
        boxes = [box.bounding_box() for box in page.locator("#wide .sv-pointed:visible").all()]
        keys = page.locator("#wide text.sv-mono[transform]").all()
        middles = {key.text_content(): key.bounding_box() for key in keys}
        return [
            word
            for word, at in middles.items()
            if any(box["x"] < at["x"] + at["width"] / 2 < box["x"] + box["width"] for box in boxes)
        ]

    assert lit() == []
    page.locator("#wide .sv-token").nth(2).locator("g").first.hover()
    assert lit() == ["model", "a"]
    expect(page.locator(".sv-address")).to_have_text("a sees: model a")
    page.mouse.move(0, 0)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert lit() == ["to", "model"]
