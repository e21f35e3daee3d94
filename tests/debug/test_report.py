"""A Report in the user's own tests."""

import copy
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import seqviz as sv
from seqviz.debug.report import Finding, Report

FAULTY = [[4, 9, 0, 0], [7, 0, 8, 5], [6, 0, 0, 0]], [2, 9, 0]


def test_pytest_prints_the_whole_diagnosis(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import numpy as np, seqviz as sv\n"
        "def test_batch():\n"
        f"    report = sv.check(*map(np.array, {FAULTY}))\n"
        "    assert report.ok, str(report)\n"
    )
    plain = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTHONUTF8": "1"}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-rN"],
        cwd=tmp_path,
        env=os.environ | plain,
        capture_output=True,
        encoding="utf-8",
    )
    diagnosis = str(sv.check(*map(np.array, FAULTY)))
    assert len(diagnosis) > 240, "short enough to pass whatever a Report is"
    shown = " ".join(line[1:] for line in run.stdout.splitlines() if line.startswith("E"))
    assert " ".join(diagnosis.split()) in " ".join(shown.split())


@pytest.mark.parametrize(
    "level, ok, lenient", [("error", False, False), ("warning", False, True), ("note", True, True)]
)
def test_only_a_note_leaves_a_report_ok(level, ok, lenient):
    report = Report("", (Finding("a", "note", "", ""), Finding("b", level, "", "")))
    assert report.ok is bool(report) is ok
    assert np.all([report]) == ok
    assert replace(report, _strict=False).ok is lenient


def test_check_lets_a_warning_pass_only_on_request():
    ids = np.array([[5, 6, 2, 0], [8, 9, 10, 2]])
    padding_scored = {"input_ids": ids, "attention_mask": ids != 0, "labels": ids}
    assert not sv.check(padding_scored).ok
    assert sv.check(padding_scored, strict=False).ok


def test_the_repr_starts_with_the_codes():
    report = sv.check(*map(np.array, FAULTY))
    codes, rest = repr(report).split("\n", 1)
    assert codes.split(", ") == [finding.code for finding in report.findings]
    assert rest == str(report) == report._repr_mimebundle_()[0]["text/plain"]
    assert repr(Report("Fine.")) == "Fine."


def test_only_check_counts():
    assert sv.attention(np.tri(3, dtype=bool)).counts == {}


def test_a_copy_has_the_same_findings_and_text():
    report = sv.check(*map(np.array, FAULTY))
    for twin in (copy.deepcopy(report), pickle.loads(pickle.dumps(report)), replace(report)):
        assert twin.findings == report.findings and not twin
        assert str(twin) == f"{twin}" == str(report)
    assert str(replace(report, findings=(), _picture=None, _headline="Fine.")) == "Fine."


@pytest.mark.parametrize(
    "make",
    [
        lambda: sv.show([[1, 2], [3]], vocab=lambda token: f"w{token}"),
        lambda: sv.show(torch.ones(2, 3, 4, requires_grad=True) * 2, [3, 1]),
        lambda: sv.attention(np.tri(3, dtype=bool)),
        lambda: sv.influence(lambda x: x.cumsum(1), np.array([[1.5, 2.1, 3.7]])),
    ],
)
def test_a_copy_saves_the_same_page(make, tmp_path):
    result = make()
    for number, twin in enumerate(
        (result, copy.deepcopy(result), pickle.loads(pickle.dumps(result)))
    ):
        twin.save(tmp_path / f"{number}.html")
    assert len({page.read_text("utf-8") for page in tmp_path.iterdir()}) == 1


def test_sees_is_built_once_and_only_on_request():
    built = []
    report = Report("", _sees=lambda: built.append(1) or np.ones((1, 2, 2), bool))
    assert str(report) == "" and not built
    assert report.sees.shape == (1, 2, 2) and report.sees.all() and built == [1]
    assert Report("").sees is None
