"""Where explain finds the error and its values, and what it leaves alone."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import seqviz as sv

torch = pytest.importorskip("torch")
utils = torch.nn.utils.rnn
ROWS = [[4, 9], [7, 3, 8, 5], [6]]


def caught(run):
    try:
        run()
    except Exception as error:
        return error
    raise AssertionError("It did not raise.")


def codes(report):
    return [finding.code for finding in report.findings]


def test_takes_the_error_being_handled():
    try:
        torch.tensor(ROWS)
    except ValueError:
        assert codes(sv.explain()) == ["ragged-rows"]


def test_takes_the_last_error_at_a_prompt_that_keeps_no_source():
    typed = "import numpy, seqviz\nrows = [[4, 9], [6]]\nnumpy.array(rows)\nseqviz.explain()\n"
    run = subprocess.run([sys.executable, "-i"], input=typed.encode(), capture_output=True)
    assert b"rows has 2 rows, of lengths [2, 1]" in run.stdout


def test_takes_the_last_error_in_ipython(tmp_path, monkeypatch):
    pytest.importorskip("IPython")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    script = """
from IPython import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell("import numpy, seqviz; rows = [[4, 9], [6]]; numpy.array(rows)")
shell.run_cell("print(seqviz.explain().findings[0].message)")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert b"rows has 2 rows, of lengths [2, 1]" in run.stdout


def test_says_so_when_there_has_been_no_error(monkeypatch):
    monkeypatch.delattr(sys, "last_value", raising=False)
    report = sv.explain()
    assert report.findings == ()
    assert "no error to explain" in str(report)


@pytest.mark.parametrize("value", ["stack expects each tensor", ValueError, 0, ROWS])
def test_refuses_what_is_not_an_exception(value):
    with pytest.raises(TypeError, match=f"takes an exception, but got {type(value).__name__}"):
        sv.explain(value)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("raise KeyError('step 7') from error", ["ragged-rows"]),
        ("raise KeyError('step 7')", ["ragged-rows"]),
        ("raise ExceptionGroup('tasks', [KeyError(), error]) from None", ["ragged-rows"]),
        ("raise KeyError('step 7') from None", []),
    ],
)
def test_follows_the_chain_that_python_prints(statement, expected):
    source = f"try:\n    torch.tensor(ROWS)\nexcept ValueError as error:\n    {statement}"
    report = sv.explain(caught(lambda: exec(source, {"torch": torch, "ROWS": ROWS})))
    assert codes(report) == expected
    assert ("came first" in str(report)) == bool(expected)


def test_survives_a_loop_of_causes_and_an_error_that_cannot_be_printed():
    class Unprintable(Exception):
        def __str__(self):
            raise RuntimeError

    first, second = Unprintable(), ValueError()
    first.__cause__, second.__cause__ = second, first
    assert sv.explain(first).findings == ()


def test_needs_no_traceback_when_the_words_are_enough():
    error = caught(lambda: torch.stack([torch.ones(2), torch.ones(3)])).with_traceback(None)
    assert codes(sv.explain(error)) == ["ragged-rows"]


def test_runs_none_of_the_users_code():
    calls = []

    class Spy:
        @property
        def rows(self):
            calls.append("property")
            return ROWS

        def __getattr__(self, name):
            calls.append(name)
            raise AttributeError(name)

        def __repr__(self):
            calls.append("repr")
            return "spy"

        def __len__(self):
            calls.append("len")
            return 3

    spy = Spy()
    errors = [
        caught(lambda: torch.tensor(spy.rows)),
        caught(lambda: utils.pad_sequence([torch.ones(2)], padding_value=spy)),
    ]
    calls.clear()
    assert [codes(sv.explain(error)) for error in errors] == [["ragged-rows"], ["pad-value"]]
    assert calls == []


def test_sees_an_unpack_that_happened_in_another_module():
    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.rnn = torch.nn.Linear(5, 5), torch.nn.GRU(5, 7)

        def forward(self, x, lengths):
            packed = utils.pack_padded_sequence(self.embed(x), lengths, True, False)
            return utils.pad_packed_sequence(self.rnn(packed)[0], batch_first=True)[0]

    def pool(x, mask):
        out = Encoder()(x, mask.sum(1))
        return out * mask[..., None]

    mask = torch.arange(6) < torch.tensor([2, 4, 1])[:, None]
    report = sv.explain(caught(lambda: pool(torch.ones(3, 6, 5), mask)))
    assert codes(report) == ["unpack-narrower"]
    assert "out has 4 steps" in report.findings[0].message


@given(st.lists(st.integers(0, 6), min_size=2, max_size=24), st.booleans())
def test_reports_rows_in_the_callers_order_though_torch_sorted_them(lengths, batch_first):
    assume(0 in lengths and any(lengths))
    rows = [torch.arange(n) + 10 * i + 1 for i, n in enumerate(lengths)]
    x = utils.pad_sequence(rows, batch_first=batch_first)
    before = x.clone()
    report = sv.explain(caught(lambda: utils.pack_padded_sequence(x, lengths, batch_first, False)))
    assert report.findings[0].rows == tuple(np.flatnonzero(np.array(lengths) == 0))
    assert str(sv.show(x, lengths, batch_first=batch_first, side="right")) in str(report)
    assert torch.equal(x, before)
