"""The site that `make html` builds, opened from its files.

To record every lesson takes minutes. So this site has the lessons' stills, and one small lesson
more, whose widgets are recorded.
"""

import re
import traceback
import zipfile
from html import unescape
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect

import seqviz as sv
from seqviz.widgets.live import WIDGET
from tests.browser.firefox import FIREFOX, firefox_tab
from tests.browser.offline import LAPTOP, PHONE, needs, watched
from tests.debug.explain.explain_cases import CASES, raised

build_site = pytest.importorskip("tools.build_site", reason="needs the site extra")
downloads = pytest.importorskip("tools.site.downloads")
pytestmark = pytest.mark.browser
LESSONS = build_site.LESSONS

PLAY = """
import seqviz as sv
from seqviz import course

def draw(times=2, side="right", shout=False, text="to a"):
    if times == 4:
        raise OverflowError("too <many>")
    rows = text.upper().split() if shout else text.split()
    print(f"<b>{times}</b> times {rows} on the {side}")
    return sv.show([row * times for row in rows], view="padded", side=side)

course.play(draw, times=(1, 4), side=["right", "left"], shout=False, text="to a")"""
FIGURE = """
import matplotlib.pyplot as plt

def plot(slope=1):
    figure, ax = plt.subplots(figsize=(9, 2))
    ax.plot([0, slope])
    ax.set_title(f"Slope {slope}")
    return figure

course.play(plot, slope=[1, 2])"""
EXPLORER = 'sv.explore(["to", "a", "pads", "it"], view="packed")'
EXPLORER_CHOICES = {"rows": ["x\ny"], "view": ["packed"], "side": ["right"], "step": [3]}

# What a reader could not see or reach, with every fold open.
FAULTS = """(() => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  const faults = [], all = selector => document.querySelectorAll(selector);
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  for (const box of all("article :is(pre, .picture, .table-wrapper)")) {
    box.scrollLeft = 1e6;
    const end = box.getBoundingClientRect().left + box.scrollWidth - box.scrollLeft;
    box.scrollLeft = 0;
    if (end > innerWidth + 1) faults.push("cut off: " + box.textContent.slice(0, 40));
    if (box.matches("pre:not(.recorded *)") && getComputedStyle(box).whiteSpace !== "pre")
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
# What is cut off at its right edge, and whether it shows so.
CUT_OFF = """[...document.querySelectorAll("article :is(.picture, pre, .table-wrapper)")]
  .filter(box => box.scrollWidth > box.clientWidth + 2)"""
SIGNED = f"""{CUT_OFF}.every(box => getComputedStyle(box).maskImage !== "none"
  && (!box.matches(".picture") || box.nextElementSibling?.innerText.includes("Scroll")))"""

# The lists that a closed answer holds, and the prose below it repeats.
GIVEN_AWAY = r"""[...document.querySelectorAll("details.answer")].flatMap(fold => {
  let below = "", next = fold;
  while ((next = next.nextElementSibling)?.matches("p, ul, ol")) below += next.textContent;
  const lists = fold.textContent.match(/\[\d+(, \d+){2,}\]/g) ?? [];
  return lists.filter(list => below.includes(list));
})"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    work = tmp_path_factory.mktemp("site")
    notebook = new_notebook(metadata=nbformat.read(LESSONS[0], 4).metadata)
    notebook.cells = [
        new_markdown_cell("# Small"),
        new_code_cell(
            PLAY, metadata={"choices": {"text": ["<i> b"]}, "intended_errors": ["OverflowError"]}
        ),
        new_code_cell(FIGURE),
        new_markdown_cell("Far below.\n\n" * 60),
        new_code_cell(EXPLORER, metadata={"choices": EXPLORER_CHOICES}),
    ]
    small = work / "small.ipynb"
    nbformat.write(NotebookClient(notebook).execute(), small)
    options = {"lessons": [*LESSONS, small], "to_record": [small], "cache": work / "cache"}
    assert build_site.build(work / "site", **options) == 0
    return work / "site"


@pytest.fixture(scope="module")
def pages(site):
    return {path.name: path.read_text(encoding="utf-8") for path in site.glob("*.html")}


@pytest.fixture
def page(browser, site):
    with watched(browser, site, LAPTOP) as page:
        yield page


@pytest.fixture
def phone(browser, site):
    with watched(browser, site, PHONE) as page:
        yield page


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
def test_answers_are_folded_stills_explained_and_nothing_is_for_jupyter(lesson, pages):
    stored, html = lesson.read_text(encoding="utf-8"), pages[f"{lesson.stem}.html"]
    folds = re.findall('<details class="answer">.*?</details>', html, re.DOTALL)
    assert ["cell_output" in fold for fold in folds] == [True] * stored.count("**Predict")
    stills = re.findall(r'<div class="still">(.*?)<p class="widget-note">', html, re.DOTALL)
    assert ["<img" in still for still in stills] == [True] * stored.count(f'"{WIDGET}": {{')
    assert not re.findall(r"Shift\W+Enter|[Pp]ress Enter|seqviz-stored|NBVAL", html)


@pytest.mark.parametrize(
    ("prose", "expected"),
    [
        ("One.\n\nSo:\n\n- odd\n\n## Next", "[ (4, 3) One. So: - odd ] ## Next"),
        ("One.\n\nNow this.\n\n**Predict:** and?", "[ (4, 3) One. ] Now this. **Predict:** and?"),
        ("One.\n\nSee [it](02_b.ipynb#Pack-it).", "[ (4, 3) One. ] See [it](02_b.ipynb#pack-it)."),
        ("One.\n\nIts shape is (4, 3).", "[ (4, 3) One. Its shape is (4, 3). ]"),
    ],
)
def test_a_fold_holds_the_output_and_its_explanation_and_loses_nothing(prose, expected, tmp_path):
    cells = [
        new_markdown_cell("**In Jupyter:** press a\nkey.\n\n**Predict:** which?"),
        new_code_cell(
            "# NBVAL_IGNORE_OUTPUT\nshape", outputs=[new_output("stream", text="(4, 3)")]
        ),
        new_markdown_cell(prose),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "01_a.ipynb")
    *cells, _download = build_site.lesson_page(tmp_path / "01_a.ipynb", tmp_path, {}).cells
    text = " ".join(cell.outputs[0].text if cell.get("outputs") else cell.source for cell in cells)
    text = re.sub("<details.*?</summary>", "[", text).replace("</details>", "]")
    assert " ".join(text.split()) == f"**Predict:** which? shape {expected}"


def test_all_is_in_reach_what_scrolls_says_so_and_no_answer_is_given_away(page, site, pages):
    scrolling = 0
    for name in pages:
        page.goto((site / name).as_uri())
        assert page.evaluate(GIVEN_AWAY) == [], name
        for size in (LAPTOP, PHONE):
            page.set_viewport_size(size)
            assert page.evaluate(FAULTS) == [], (name, size)
        page.wait_for_function(SIGNED)
        scrolling += page.evaluate(f"{CUT_OFF}.length")
    assert scrolling > 0


def test_a_wide_picture_can_be_shown_whole_on_a_phone(phone, site):
    figure = recorded_widget(phone, site, 1)
    overflows = "picture => picture.scrollWidth > picture.clientWidth"
    assert figure.locator(".picture").evaluate(overflows)
    figure.locator(".scroll-sign").tap()
    assert not figure.locator(".picture").evaluate(overflows)


@pytest.mark.parametrize(("size", "theme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_the_first_pages_picture_fits_follows_the_theme_and_moves_in_sight(page, size, theme):
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=theme)
    frame = page.locator(f"iframe.only-{theme}").element_handle().content_frame()
    page.wait_for_function(FRAME_FITS)
    assert not frame.evaluate(MOVING)
    frame.click("#travel")
    frame.wait_for_function(MOVING)
    expect(frame.locator("svg:has(.sv-travellers)")).to_be_in_viewport(ratio=0.99)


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
    assert page.evaluate("copied").splitlines()[0] == code.source.splitlines()[0]

    page.click("a.prev-page")
    page.wait_for_url("**/01_*.html")


def test_a_word_that_the_themes_icons_hold_too_is_marked_without_an_error(page):
    page.fill(".sidebar-search", "dark")
    page.keyboard.press("Enter")
    page.locator("ul.search a").first.click()
    expect(page.locator("article .highlighted").first).to_be_attached()


def test_in_firefox_the_site_and_a_saved_page_work(site, tmp_path):
    needs(FIREFOX, "needs Firefox on PATH: `apt install firefox-esr`")
    sv.show(["to", "model", "a"], view="packed").save(tmp_path / "saved.html")
    with firefox_tab(tmp_path) as tab:
        tab.open((tmp_path / "saved.html").as_uri(), LAPTOP["width"])
        tab.evaluate("document.querySelector('#play').click()")
        tab.wait_for("document.querySelector('#caption').textContent.includes('t1')")
        assert not tab.evaluate(MOVING)
        tab.evaluate("document.querySelector('#travel').click()")
        tab.wait_for(MOVING)

        for width in (LAPTOP["width"], PHONE["width"]):
            tab.open((site / "index.html").as_uri(), width)
            tab.wait_for(FRAME_FITS)
            tab.open((site / f"{LESSONS[2].stem}.html").as_uri(), width)
            assert tab.evaluate(FAULTS) == []
        tab.open((site / "search.html").as_uri() + "?q=unsorted_indices", LAPTOP["width"])
        tab.wait_for("""!!document.querySelector("ul.search a[href^='02_']")""")

        tab.open((site / "small.html").as_uri(), LAPTOP["width"])
        tab.wait_for("!!document.querySelector('.recorded [type=checkbox]')")
        tab.evaluate("document.querySelector('.recorded [type=checkbox]').click()")
        tab.wait_for("document.querySelector('.printed').textContent.includes('TO')")


# Recorded widgets


def recorded_widget(page, site, number):
    page.goto((site / "small.html").as_uri())
    widget = page.locator(".recorded").nth(number)
    widget.evaluate("widget => widget.scrollIntoView({ behavior: 'instant', block: 'center' })")
    widget.locator(".recorded-controls").wait_for()
    return widget


def letters_of(widget):
    return sorted("".join(widget.locator(".sv-token text").all_text_contents()).replace("0", ""))


def test_a_recorded_widget_works_by_keyboard_and_says_what_it_is(page, site):
    widget = recorded_widget(page, site, 0)
    printed = widget.locator(".printed")
    expect(printed).to_have_text("<b>2</b> times ['to', 'a'] on the right")
    expect(widget).to_contain_text(re.compile("frames are recorded.*text box"))

    widget.get_by_role("slider", name="times").focus()
    for key in ("ArrowRight", "Tab", "ArrowRight", "Tab", "Space", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(printed).to_have_text("<b>3</b> times ['<I>', 'B'] on the left")
    assert letters_of(widget) == sorted("<I>B" * 3)

    widget.get_by_role("slider").press("End")
    expect(widget.get_by_role("alert")).to_have_text("OverflowError: too <many>")


def test_a_recorded_widget_works_by_touch(phone, site):
    widget = recorded_widget(phone, site, 0)
    widget.get_by_role("slider").tap(position={"x": 3, "y": 10})
    widget.get_by_text("left", exact=True).tap()
    widget.get_by_text("shout", exact=True).tap()
    expect(widget.locator(".printed")).to_have_text("<b>1</b> times ['TO', 'A'] on the left")
    assert min(label.bounding_box()["height"] for label in widget.locator("label").all()) >= 44


def test_a_recorded_figure_changes(page, site):
    widget = recorded_widget(page, site, 1)
    before = widget.get_by_alt_text("Slope 1").get_attribute("src")
    widget.get_by_label("2").check()
    assert widget.get_by_alt_text("Slope 2").get_attribute("src") != before


def test_the_recorded_explorer_steps_gives_code_and_keeps_its_tokens_on_a_phone(phone, site):
    widget = recorded_widget(phone, site, 2)
    widget.get_by_role("slider").press("End")
    expect(widget.locator("svg")).to_contain_text("At t3")
    widget.get_by_text("Move the tokens").tap()
    expect(widget.locator("svg:has(.sv-travellers)")).to_be_in_viewport(ratio=0.99)

    widget.get_by_label("x, y").check()  # which has no step 3
    expect(widget.locator(".readout")).to_have_text("all")
    expect(widget.locator(".listing")).to_contain_text("pack_padded_sequence")


def test_a_page_loads_only_the_frames_that_it_needs(page, site):
    loaded = []
    page.on("request", lambda asked: loaded.append(asked.url) if "/frames/" in asked.url else None)
    recorded_widget(page, site, 1)
    page.locator(".recorded-controls").nth(1).wait_for()
    assert len(loaded) == 4  # for each of the two widgets in sight, its list and one frame
    assert len(list((site / "frames").iterdir())) > 30


def test_a_frame_that_does_not_load_says_so_and_is_tried_again(browser, site):
    page = browser.new_page()
    widget = recorded_widget(page, site, 0)
    away = (site / "frames").rename(site / "away")
    try:
        widget.get_by_label("shout").check()
        expect(widget.get_by_role("alert")).to_contain_text("did not load")
    finally:
        away.rename(site / "frames")
    widget.get_by_label("shout").uncheck()
    widget.get_by_label("shout").check()
    expect(widget.locator(".printed")).to_contain_text("TO")
    page.close()


def test_a_lesson_whose_framework_is_missing_is_left_a_still(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("tools.recorder.cache.find_spec", lambda name: None)
    assert build_site.record(LESSONS[1], tmp_path) is None
    assert "is not recorded: it needs torch" in capsys.readouterr().out


# A pasted error


def pasted(mistake, tmp_path):
    return "".join(traceback.format_exception(raised("torch", mistake, tmp_path)[0]))


def test_a_pasted_error_finds_its_entry_with_or_without_its_traceback(page, site, tmp_path):
    mistakes = {
        code: mistake
        for framework, code, mistake in reversed(CASES)
        if framework == "torch" and code != "unrelated" and "num_workers" not in mistake
    }
    page.goto((site / "troubleshooting.html").as_uri())
    page.fill("#pasted-error", "ZeroDivisionError: division by zero")
    expect(page.locator("#error-matches")).to_contain_text("No entry fits")
    paste = """async text => {
      const box = document.getElementById("pasted-error");
      box.value = text;
      box.dispatchEvent(new Event("input"));
      await new Promise(resolve => setTimeout(resolve));
      return [...document.querySelectorAll("#error-matches a")].map(link => link.hash.slice(1));
    }"""
    missed = []
    for code, mistake in list(mistakes.items())[::2]:
        whole = pasted(mistake, tmp_path)
        message = whole[re.search(r"^\w[\w.]*: ", whole, re.MULTILINE).start() :]
        missed += [text for text in (whole, message) if code not in page.evaluate(paste, text)]
    assert len(mistakes) > 40
    assert missed == []


@pytest.mark.parametrize("whole", [True, False], ids=["traceback", "last line"])
def test_an_error_in_the_search_box_leads_to_its_heading_on_a_phone(phone, whole, tmp_path):
    error = pasted("pack_padded_sequence(x, lengths, batch_first=True)", tmp_path)
    phone.locator(".mobile-header .nav-overlay-icon").tap()
    phone.fill(".sidebar-search", error if whole else error.splitlines()[-1])
    phone.keyboard.press("Enter")
    link = phone.locator("#error-matches a").first
    heading = link.inner_text()
    assert "not sorted" in heading
    link.tap()
    expect(phone.get_by_role("heading", name=heading)).to_be_in_viewport()

    right_ends = """[...document.querySelectorAll("#troubleshooting section li > p > code")]
      .map(message => message.getBoundingClientRect().right)"""
    assert len(phone.evaluate(right_ends)) > 100
    assert max(phone.evaluate(right_ends)) <= PHONE["width"]


# Downloads


def test_a_visitor_gets_a_wheel_and_notebooks_that_install_from_it(page, site, pages):
    page.click("article a[href='download.html']")
    link = page.locator("article a[href$='.whl']")
    wheel = link.inner_text()
    with zipfile.ZipFile(site / link.get_attribute("href")) as archive:
        assert f"seqviz/notebooks/{LESSONS[1].name}" in archive.namelist()
    expect(page.locator("article")).to_contain_text(f'pip install "./{wheel}[course]"')
    with zipfile.ZipFile(site / "downloads" / downloads.NOTEBOOKS) as archive:
        assert {lesson.name for lesson in LESSONS} <= set(archive.namelist())
        assert f"%pip install ./{wheel}" in archive.read(LESSONS[1].name).decode()
    texts = {name: unescape(re.sub("<[^>]*>", "", html)) for name, html in pages.items()}
    assert [
        name for name, text in texts.items() if re.search(r"git\+|repository's URL", text)
    ] == []


def test_the_repositorys_address_is_used_only_where_there_is_one():
    text = f'pip install "seqviz-lessons[torch] @ {downloads.PLACEHOLDER}"'
    address = downloads.checked_address("https://example.org/a/b/")
    assert downloads.with_address(text, address, "a.whl") == (
        'pip install "seqviz-lessons[torch] @ git+https://example.org/a/b"'
    )
    assert downloads.with_address(text, "", "a.whl") == 'pip install "./a.whl[torch]"'
    for wrong in ("a/b", "https://me:secret@example.org/a/b", 'https://example.org/"a'):
        with pytest.raises(ValueError, match="not its web address"):
            downloads.checked_address(wrong)
