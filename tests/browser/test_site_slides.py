"""The slides, computed by the real framework, and opened from their files."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.offline import LAPTOP, PHONE, needs, watched

build_site = pytest.importorskip("tools.build_site", reason="needs the site extra")
pytestmark = pytest.mark.browser
SOURCE = build_site.DECK.read_text(encoding="utf-8").split("-->")[1]
HEADINGS = re.findall(r"^## (.*?)(?: \{wide\})?$", SOURCE.replace("`", ""), re.MULTILINE)

# What is wrong with the slide in sight.
FAULTS = """() => {
  const slide = Reveal.getCurrentSlide(), faults = [];
  const all = selector => [...slide.querySelectorAll(selector)];
  const body = slide.querySelector(".body").getBoundingClientRect();
  if (body.bottom > innerHeight || body.right > innerWidth) faults.push("off the screen");
  for (const part of all(".words *, .recorded-controls *, .picture > *")) {
    const box = part.getBoundingClientRect();
    if (box.bottom > body.bottom + 1 || box.right > body.right + 1) faults.push(part.textContent);
  }
  for (const picture of all(".picture > *")) {
    const box = picture.getBoundingClientRect(), width = +picture.getAttribute("width");
    const height = picture.getAttribute("height") ??
      (width * picture.naturalHeight) / picture.naturalWidth;
    if (Math.min(box.width / width, box.height / height) < 0.9) faults.push("a picture has shrunk");
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    needs(build_site.REVEAL.is_dir(), f"needs {build_site.NO_REVEAL}")
    pytest.importorskip("torch")
    work = tmp_path_factory.mktemp("slides")
    build_site.write_page(build_site.record(build_site.DECK, work / "cache"), work / "slides")
    return work / "slides"


@pytest.fixture
def page(browser, slides):
    with watched(browser, slides, LAPTOP) as page:
        page.wait_for_function("Reveal.isReady()")
        page.add_style_tag(content=".reveal .fragment { transition: none !important }")
        yield page


def go_to(page, heading):
    page.evaluate("number => Reveal.slide(number)", HEADINGS.index(heading))
    slide = page.locator("section.present")
    slide.locator(".recorded-controls").wait_for()
    return slide


def test_the_space_bar_goes_through_slides_that_fit_and_unfolds_each_answer(page):
    slide, questions = page.locator("section.present"), 0
    for heading in HEADINGS:
        assert slide.locator("h2").text_content() == heading
        page.wait_for_function("!document.querySelector('.present .still')")
        if slide.locator(".question").count():
            questions += 1
            answers = slide.locator(".answer").all()
            assert not any(answer.is_visible() for answer in answers), heading
            page.keyboard.press("Space")
            assert answers and all(answer.is_visible() for answer in answers), heading
        assert page.evaluate(FAULTS) == [], heading
        page.keyboard.press("Space")
    assert questions == SOURCE.count("**Predict") > 10


def test_the_notes_time_a_class_of_90_minutes_and_open_in_a_window(page):
    assert page.evaluate("Reveal.getConfig().totalTime") == 90 * 60
    assert "to 90." in page.locator("aside.notes").last.text_content()
    page.keyboard.press("Space")
    with page.expect_popup() as opened:
        page.keyboard.press("s")
    copy = opened.value.frame_locator("#current-slide iframe")
    expect(copy.locator("section.present h2")).to_have_text(HEADINGS[1])
    expect(opened.value.locator(".speaker-controls-notes")).to_contain_text("Minutes 1 to 3.")


def test_a_slider_keeps_the_arrow_keys_but_not_those_of_a_remote(page):
    slide = go_to(page, "Play: make the mean stand still")
    slide.get_by_role("slider").focus()
    for _ in range(5):
        page.keyboard.press("ArrowRight")
    expect(slide.locator("svg")).to_contain_text("The means are 4.0 and 10.0")  # 40 and 100 by 10
    page.keyboard.press("PageDown")
    expect(slide.locator("h2")).to_have_text("An RNN reads a column at a time")


def test_after_a_click_on_a_box_the_space_bar_goes_on(page):
    slide = go_to(page, "Play: close the leak")
    slide.get_by_label("restart positions").click()
    slide.get_by_label("document mask").click()
    expect(slide.locator("svg")).to_contain_text("Right: 3 of 3")
    page.wait_for_function("document.activeElement === document.body")
    page.keyboard.press("Space")
    expect(slide.locator("h2")).to_have_text("The labels have borders too")


def test_on_a_phone_a_tap_moves_a_widget_and_the_slides(browser, slides):
    with watched(browser, slides, PHONE) as phone:
        slide = go_to(phone, "Play: who sees whom?")
        slide.get_by_label("causal", exact=True).tap()
        expect(slide.locator("svg")).to_contain_text("causal")
        phone.locator(".navigate-right").tap()
        expect(slide.locator("h2")).to_have_text("What does True mean?")


def test_it_prints_a_page_for_each_slide_with_its_answer(page):
    page.emulate_media(media="print")  # as from the browser's menu
    expect(page.locator(".picture > svg").last).to_be_visible()
    page.emulate_media(media="null")

    page.add_init_script("print = () => (window.printed = true)")
    page.keyboard.press("Control+p")
    page.wait_for_function("window.printed")
    expect(page.locator(".answer").last).to_be_visible()
    pdf = page.pdf(prefer_css_page_size=True)
    assert len(re.findall(rb"/Type /Page\b", pdf)) == len(HEADINGS)


def test_reveal_comes_with_its_licence(slides):
    assert "Permission is hereby granted" in (slides / "reveal" / "LICENSE.txt").read_text()
