"""The package has what docs/api.md shows, and nothing public that it does not show."""

import inspect
import re
from pathlib import Path

import pytest

import seqviz as sv
from seqviz import course

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
SIGNATURES = dict(re.findall(r"^`sv\.(\w+)\((.*?)\)`", PAGE, re.MULTILINE | re.DOTALL))
HOW = re.findall(r"`(\w+)`", re.search(r"for the keywords (.*?)\. ", PAGE, re.DOTALL)[1])
RESULTS = {
    sv.Layout: (sv.describe, "lengths mask documents width side padding_share assumptions"),
    sv.Picture: (sv.show, "save plot"),
    sv.Report: (sv.check, "ok findings counts layer sees save plot"),
    sv.Finding: (lambda rows: sv.check(rows).findings[0], "code level message fix rows cause"),
    sv.Survey: (lambda rows: sv.survey([1, 2]), "padding_share strategies boundaries explore"),
}


def parameters(function):
    return {(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()}


def test_everything_public_is_shown():
    functions = {name for name in sv.__all__ if inspect.isfunction(getattr(sv, name))}
    assert functions == set(SIGNATURES)
    assert {getattr(sv, name) for name in set(sv.__all__) - functions} == set(RESULTS)
    assert set(course.__all__) == set(re.findall(r"^\| `(\w+)\(", PAGE, re.MULTILINE))


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_function_takes_what_is_shown(name):
    function, shown, keywords = getattr(sv, name), SIGNATURES[name], HOW
    if name == "survey":
        keywords = {*HOW, "lengths"} - {"documents"}
    if "how" not in inspect.signature(function).parameters:  # spelled out, for help()
        shown = shown.replace("**how", ", ".join(f"{word}=None" for word in keywords))
    assert parameters(function) == parameters(eval(f"lambda {' '.join(shown.split())}: 0"))


@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_has_what_is_shown(kind):
    make, attributes = RESULTS[kind]
    result = make([[1], []])
    assert isinstance(result, kind)
    assert all(hasattr(result, name) and f"`{name}" in PAGE for name in attributes.split())
