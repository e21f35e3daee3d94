"""What has been released keeps working. Add to these tables; never change or remove a row."""

import inspect
import re
from pathlib import Path

import pytest

import seqviz as sv
from seqviz import course

HOW = (
    "mask=None, key_padding_mask=None, pad=None, side=None, batch_first=None, time_axis=None, "
    "key=None"
)
ZOOM = "view='auto', vocab=None, theme='light', rows=None, times=None"
SIGNATURES = {
    "sv.describe": f"batch, lengths=None, *, {HOW}",
    "sv.show": f"batch, lengths=None, *, {ZOOM}, step=None, {HOW}",
    # Its theme was "light", which is what "auto" gives outside a dark JupyterLab.
    "sv.explore": f"batch=None, lengths=None, *, {ZOOM.replace('light', 'auto')}, "
    f"large=False, framework='torch', {HOW}",
    "sv.to_tensor": "sequences, *, batch_first=True, pad=0, side='right', steps='same', "
    "dtype=None, device=None",
    "sv.check": f"batch, lengths=None, *, vocab=None, theme='light', {HOW}",
    "sv.probe": f"model, batch, lengths=None, *, atol=None, rtol=None, theme='light', {HOW}",
    "sv.explain": "error=None",
    "sv.survey": "source, *, batch_size=32, buckets=8, max_batches=1000, theme='light', "
    f"lengths=None, {HOW}",
    "sv.Picture.save": "self, path",
    "sv.Picture.plot": "self, ax=None",
    "sv.Report.save": "self, path",
    "sv.Report.plot": "self, ax=None",
    "sv.Survey.save": "self, path",
    "sv.Survey.plot": "self, ax=None",
    "sv.Survey.explore": "self",
    "course.grade": "name, answer",
    "course.device": "",
    "course.prepare_tensorflow": "",
    "course.vowels": "split='train'",
    "course.sentence_lengths": "",
}
ATTRIBUTES = {
    "sv.describe([[1]])": "lengths mask sorted_indices unsorted_indices batch_sizes width side "
    "padding_share assumptions",
    "sv.check([[]])": "ok findings layer",
    "sv.check([[]]).findings[0]": "code level message fix rows",
    "sv.survey([1, 2])": "padding_share strategies boundaries",
    "course.grade('02/unsort', lambda order: order)": "ok code",
}
EXERCISES = """
    01/loss 01/mask 01/mean 01/pad_left 02/pack 02/predict 02/unpack 02/unsort 03/both_directions
    03/last_step 03/predict 03/repair 04/collate 04/common_shape 04/to_batch 05/fixed 05/lengths
    05/parse 05/widths 06/repair 07/buckets 07/budget 07/share
    08/gaps 08/predict 08/repair
"""
VIEWS = "auto ragged padded mask sorted packed flat"
TARGETS = """
    help venv lab test lint bench lessons pictures html published test-conda test-ipywidgets7
    test-torch test-tensorflow test-wheel test-git
"""
HOMES = {"sv": sv, "course": course}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_released_call_means_the_same_and_new_options_are_keywords(name):
    def bare(function):
        parameters = inspect.signature(function).parameters.values()
        return [parameter.replace(annotation=parameter.empty) for parameter in parameters]

    then, now = bare(eval(f"lambda {SIGNATURES[name]}: None")), bare(eval(name, HOMES))
    in_order = [parameter for parameter in then if parameter.kind != parameter.KEYWORD_ONLY]
    assert now[: len(in_order)] == in_order
    assert set(then) <= set(now)
    assert all(p.kind == p.KEYWORD_ONLY and p.default is not p.empty for p in set(now) - set(then))


@pytest.mark.parametrize("call", ATTRIBUTES)
def test_results_keep_their_attributes(call):
    assert set(ATTRIBUTES[call].split()) <= set(dir(eval(call, HOMES)))


def test_results_are_of_the_exported_classes():
    assert isinstance(sv.describe([[1]]), sv.Layout)
    assert isinstance(sv.survey([1, 2]), sv.Survey)
    assert isinstance(report := sv.check([[]]), sv.Report)
    assert isinstance(report.findings[0], sv.Finding)
    assert all(isinstance(sv.show([[1]], view=view), sv.Picture) for view in VIEWS.split())


@pytest.mark.parametrize("name", EXERCISES.split())
def test_a_released_exercise_still_grades(name):
    assert not course.grade(name, ...).ok


def test_the_make_targets_are_still_there():
    makefile = (Path(__file__).parents[1] / "Makefile").read_text()
    assert set(TARGETS.split()) <= set(re.findall(r"^([\w-]+):", makefile, re.MULTILINE))
