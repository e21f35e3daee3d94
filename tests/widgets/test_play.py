import html

import ipywidgets as widgets
import matplotlib.pyplot as plt
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import seqviz as sv
from seqviz import course
from seqviz.drawing.painters.palette import palette_for
from seqviz.widgets.live import WIDGET


def words(text="to be", side="left"):
    return sv.show(text.split(), view="padded", side=side)


def line_plot(slope=1):
    figure, axes = plt.subplots()
    axes.plot([0, 1 / slope])
    axes.set_title(f"<Slope {slope}>")
    return figure


def stored(widget):
    InteractiveShell.instance()
    try:
        with capture_output() as shown:
            widget._ipython_display_()
    finally:
        InteractiveShell.clear_instance()
    return [output.data for output in shown.outputs]


def test_controls_are_those_of_interact():
    def draw(count, share, choice, named, flag, text, own, start=7):
        return sv.show([[1]])

    given = {
        "count": (0, 4),
        "share": (0.0, 1.0, 0.25),
        "choice": ["a", "b"],
        "named": {"one": 1},
        "flag": True,
        "text": "hi",
        "own": widgets.IntText(3),
        "start": (0, 9),
    }
    ours = course.play(draw, **given).controls.values()
    theirs = widgets.interactive(draw, **given).kwargs_widgets
    assert [(type(c), c.value, c.description) for c in ours] == [
        (type(c), c.value, c.description) for c in theirs
    ]


def test_a_control_redraws_the_picture_as_svg():
    widget = course.play(words, text="to be", side=["right", "left"])
    widget.controls["text"].value = "<b> a"
    assert str(widget) == str(words("<b> a", "left")) and widget.error is None
    assert "sv-token" in widget._image.value and "<b>" not in widget._image.value


def test_a_report_keeps_its_words_and_prints_are_shown():
    def draw(rows):
        print("<rows>", rows)
        return sv.check(rows)

    widget = course.play(draw, rows={"empty": [[1], []], "fine": [[1], [2]]})
    assert "<svg" in widget._image.value and not widget.result.ok
    code = widget.result.findings[0].code
    assert code in widget._caption.value and code in stored(widget)[2]["text/plain"]
    widget.controls["rows"].label = "fine"
    assert html.escape("<rows> [[1], [2]]") in widget._caption.value
    assert code not in widget._caption.value


def test_an_error_takes_the_place_of_the_picture_and_no_figure_stays_open():
    mine = plt.figure()
    before = plt.get_fignums()
    widget = course.play(line_plot, slope=(0, 3))
    widget.controls["slope"].value = 0
    assert isinstance(widget.error, ZeroDivisionError) and widget.result is None
    assert "ZeroDivisionError" in widget._image.value and "<img" not in widget._image.value
    assert stored(widget)[1] == {"text/plain": "ZeroDivisionError: division by zero"}
    widget.controls["slope"].value = 2
    assert widget.error is None and 'alt="&lt;Slope 2&gt;"' in widget._image.value
    assert plt.get_fignums() == before
    plt.close(mine)


@pytest.mark.parametrize("draw", [words, line_plot])
def test_the_stored_picture_is_an_output_of_its_own_and_the_same_in_every_run(draw):
    first, second = stored(course.play(draw)), stored(course.play(draw))
    assert [set(data) for data in first] == [
        {"text/html"},
        {"image/png", "text/plain"},
        {WIDGET, "text/plain"},
    ]
    assert first[:2] == second[:2]


@pytest.mark.parametrize(
    ("draw", "controls", "message"),
    [
        (3, {}, "must be a function"),
        (words, {"colour": True}, "unexpected keyword argument 'colour'"),
        (lambda n: None, {}, "missing a required argument: 'n'"),
        (words, {"text": None}, "text is None, which makes no control"),
        (words, {"text": (1, "a")}, "makes no control"),
        (words, {"text": []}, "makes no control"),
    ],
)
def test_a_wrong_call_is_refused(draw, controls, message):
    with pytest.raises(TypeError, match=message):
        course.play(draw, **controls)


def test_a_draw_that_forgets_to_return_is_told_so():
    assert "return sv.show" in str(course.play(lambda: None).error)


def test_a_plot_takes_the_rows_colours_and_leaves_the_users_settings():
    before = plt.rcParams["axes.prop_cycle"]
    (line,) = course.play(line_plot).result.axes[0].lines
    assert line.get_color() == palette_for("light").rows[0]
    assert plt.rcParams["axes.prop_cycle"] == before


def test_a_list_of_pictures_is_shown_and_stored_whole():
    widget = course.play(lambda: [words("a"), line_plot(), words("b c")])
    assert widget._image.value.count("<svg") == 2 and "<img" in widget._image.value
    texts = [data["text/plain"] for data in stored(widget) if "image/png" in data]
    assert texts == [str(words("a")), "<Slope 1>", str(words("b c"))]
