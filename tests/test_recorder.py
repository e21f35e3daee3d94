"""A recording holds what the live widget shows, at every setting."""

import itertools

import ipywidgets as widgets
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqviz as sv
from seqviz import course

pytest.importorskip("nbformat")
from tools.recorder import frames
from tools.recorder.recording import first_frame, record, walk


def draw(length=3, step=None, loud=False):
    print(length, step, loud)
    return sv.show([[1] * length], step=step)


@given(st.lists(st.integers(1, 4), max_size=4))
def test_the_walk_meets_every_setting_once_and_moves_one_control_at_a_time(sizes):
    settings = walk(sizes)
    assert sorted(map(tuple, settings)) == list(itertools.product(*map(range, sizes)))
    for before, after in itertools.pairwise(settings):
        assert sum(abs(a - b) for a, b in zip(before, after, strict=True)) == 1


def test_each_frame_is_that_of_its_setting_and_the_widget_is_left_as_it_was(tmp_path):
    widget = course.play(draw, length=(2, 4), step=[0, None, 1], loud=False)
    before = str(widget)
    name = record(widget, tmp_path)
    settings = frames.load(name, tmp_path)["settings"]
    assert len(settings) == 3 * 3 * 2
    for setting, entry in settings.items():
        length, step, loud = map(int, setting.split(","))
        frame = frames.load(entry["frame"], tmp_path)
        assert f">{length + 2} {[0, None, 1][step]} {bool(loud)}<" in frame["text"]
        assert frame["picture"].count('class="sv-token"') == length + 2
    assert "3 None False" in first_frame(name, tmp_path)["text"]
    assert str(widget) == before


def test_a_long_slider_loses_stops_but_keeps_its_ends_and_its_start(tmp_path):
    widget = course.play(draw, length=widgets.IntSlider(14, min=1, max=40))
    recording = frames.load(record(widget, tmp_path, most_settings=8), tmp_path)
    stops = recording["controls"][0]["labels"]
    assert len(stops) <= 8
    assert [stops[0], stops[recording["start"][0]], stops[-1]] == ["1", "14", "40"]


def test_an_error_that_is_not_intended_is_reported_with_its_setting(tmp_path, capsys):
    widget = course.play(draw, length=[3, "three"])
    record(widget, tmp_path, intended_errors=["TypeError"])
    assert capsys.readouterr().err == ""
    record(widget, tmp_path)
    assert "{'length': 'three'}: TypeError" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("control", "choices", "words"),
    [
        ((1, 3), {"width": [2]}, r"choices names \['width'\], but .* are \['length'\]"),
        (widgets.IntText(3), {}, "length is a IntText, whose positions"),
    ],
)
def test_what_cannot_be_recorded_says_why(control, choices, words, tmp_path):
    with pytest.raises(ValueError, match=words):
        record(course.play(draw, length=control), tmp_path, choices=choices)
