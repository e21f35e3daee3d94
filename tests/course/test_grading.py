import itertools
import logging
import re
import sys
import warnings

import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence

from seqviz import course
from seqviz.course import grading
from seqviz.course.exercises.cases import Case


def make_mask(lengths):
    return torch.arange(lengths.max()) < lengths[:, None]


def pack(padded, lengths):
    return pack_padded_sequence(padded, lengths, batch_first=True, enforce_sorted=False)


def unfinished(lengths):
    raise NotImplementedError


def spoils_its_input(lengths):
    mask = make_mask(lengths)
    lengths.zero_()
    return mask


def empties_its_list(rows, pad_value):
    padded = torch.nn.utils.rnn.pad_sequence(rows, True, pad_value, "left")
    rows.clear()
    return padded


@pytest.mark.parametrize(
    ("name", "answer", "code", "words"),
    [
        ("01/mask", make_mask, "correct", "all 50 cases"),
        ("01/mask", lambda n: make_mask(n).numpy(), "wrong-type", "numpy.ndarray"),
        ("01/mask", lambda n: make_mask(n).tolist(), "wrong-type", "should be a torch tensor"),
        ("01/mask", lambda n: list(make_mask(n)), "wrong-type", "should be a torch tensor"),
        ("01/mask", lambda n: ..., "not-started", "Not started"),
        ("01/mask", lambda n: None, "not-started", "is a return missing"),
        ("01/mask", unfinished, "not-started", "Not started"),
        ("01/mask", lambda n: make_mask(n)[None], "wrong-shape", "(2, 3), but is (1, 2, 3)"),
        ("01/mask", lambda n: make_mask(n).squeeze(), "wrong-shape", "(1, 1), but is ()"),
        ("01/mask", lambda n: [[True] * k for k in n], "wrong-shape", "shapes [(1,), (3,)]"),
        ("01/mask", lambda n: [], "wrong-shape", "but is (0,)"),
        ("01/mask", lambda n: make_mask(n).long(), "wrong-dtype", "booleans, not integers"),
        ("01/mask", lambda n: {"mask": make_mask(n)}, "wrong-type", "type dict"),
        ("01/mask", lambda n: make_mask, "wrong-type", "type function"),
        ("01/mask", lambda n: make_mask(n).flip(1), "wrong-values", "[0, 0]: it should be True"),
        ("01/loss", lambda *_: torch.tensor(-2.5), "wrong-values", "and is -2.5."),
        ("01/mask", lambda n: n.mask, "exception", "AttributeError"),
        ("01/mask", lambda: 0, "exception", "called with (lengths)"),
        ("01/mask", spoils_its_input, "changed-input", "`lengths`"),
        ("01/mask", make_mask(torch.tensor([2])), "wrong-type", "the function itself"),
        ("01/pad_left", empties_its_list, "changed-input", "`rows`"),
        ("02/pack", lambda x, n: pack(x, n)[:2], "forbidden-function", "`pack_padded_sequence`"),
        ("02/pack", lambda x, n: (..., ...), "not-started", "Not started"),
        ("02/pack", lambda x, n: (pack(x, n).data, ...), "wrong-type", "as batch_sizes"),
        ("02/pack", lambda x, n: pack(x, n).data, "wrong-type", "(data, batch_sizes)"),
        ("02/pack", pack, "wrong-type", "PackedSequence"),
        ("02/predict", ..., "not-started", "Not started"),
        ("02/predict", (5, 4, 4, 2, 1, 1), "correct", "Correct"),
        ("02/predict", torch.tensor([5, 4, 4, 2, 1, 1]), "correct", "Correct"),
        ("02/predict", "5, 4, 4, 2, 1, 1", "wrong-type", "text"),
        ("02/predict", sum, "wrong-type", "Pass a value"),
    ],
)
def test_an_answer_gets_the_verdict_that_fits(name, answer, code, words):
    verdict = course.grade(name, answer)
    assert verdict.code == code, verdict
    assert verdict.ok == bool(verdict) == (code == "correct")
    assert words in " ".join(str(verdict).split())


def test_the_smallest_failing_case_is_drawn_with_the_wrong_cells_marked():
    def wrong_from_three_rows(lengths):
        mask = make_mask(lengths)
        mask[2:, 0] = False
        return mask

    verdict = course.grade("01/mask", wrong_from_three_rows)
    given, expected, yours = str(verdict).replace("Your", "Expected").split("Expected")
    assert "lengths = [2, 1, 4]" in given
    assert (expected.count("»"), yours.count("»")) == (0, 1)
    assert "image/png" in verdict._repr_mimebundle_()[0]


def test_a_wrong_mask_of_three_axes_is_drawn_as_one_rows_grid():
    def everything(mask, window):
        return mask.bool()[:, None] | mask.bool()[:, :, None] | True

    assert "Your result, row 0 alone" in str(course.grade("10/combine", everything))


def test_an_exception_points_at_the_learners_line():
    def answer(lengths):
        steps = torch.arange(lengths.max())
        return torch.stack([steps, lengths])

    verdict = str(course.grade("01/mask", answer))
    assert "    return torch.stack([steps, lengths])" in verdict
    assert "Expected\nshape (2, 3)" in verdict
    assert "Your result" not in verdict


def test_a_tensorflow_error_starts_with_its_reason():
    def answer(lengths):
        return tf.ones(2) + tf.ones(3)

    verdict = " ".join(str(course.grade("01/mask", answer)).split())
    assert "InvalidArgumentError: Incompatible shapes" in verdict


def test_arrays_that_share_no_grid_are_given_by_their_shapes():
    verdict = course.grade("04/common_shape", lambda steps: (0, 0))
    assert "steps = [<array (1, 6)>, <array (3, 1)>]" in str(verdict)


def test_prints_are_shown_for_the_failing_case_only(capsys):
    verdict = course.grade("01/mask", lambda n: print("got", n.tolist()) or ~make_mask(n))
    assert str(verdict).count("got [") == 1
    assert "got [1, 3]" in str(verdict)
    assert capsys.readouterr().out == ""


def test_grading_is_repeatable_and_leaves_the_random_state_alone():
    verdicts = []
    for seed in (1, 2):
        before = torch.manual_seed(seed).get_state()
        verdicts.append(str(course.grade("01/mean", lambda x, lengths: x[:, 0])))
        assert torch.equal(torch.get_rng_state(), before)
    assert verdicts[0] == verdicts[1]


@pytest.mark.parametrize(
    ("name", "words"),
    [("02/pakc", "has 02/pack,"), ("pack", "starts with its lesson"), (make_mask, "grade\\(")],
)
def test_an_unknown_exercise_is_refused(name, words):
    with pytest.raises(ValueError, match=words):
        course.grade(name, make_mask)


def within_itself():
    rows = []
    rows.append(rows)
    return rows


ODD_RESULTS = {
    "sparse": lambda: torch.eye(2).to_sparse(),
    "sparse rows": lambda: torch.eye(2).to_sparse_csr(),
    "meta": lambda: torch.ones(2, 3, device="meta"),
    "nested": lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(3)]),
    "jagged": lambda: torch.nested.nested_tensor([torch.ones(1)], layout=torch.jagged),
    "quantized": lambda: torch.quantize_per_tensor(torch.ones(2, 3), 0.1, 0, torch.qint8),
    "complex": lambda: torch.ones(2, 3, dtype=torch.cfloat),
    "huge": lambda: torch.ones(1).expand(10**6, 10**6),
    "ragged": lambda: tf.ragged.constant([[1], [1, 2, 3]]),
    "tf sparse": lambda: tf.sparse.eye(2),
    "tf text": lambda: tf.constant([["a"] * 3] * 2),
    "symbolic": lambda: tf.keras.Input((3,)),
    "dates": lambda: np.zeros((2, 3), "datetime64[s]"),
    "records": lambda: np.zeros((2, 3), "i4,f4"),
    "objects": lambda: np.full((2, 3), None),
    "masked": lambda: np.ma.masked_all((2, 3)),
    "a class": lambda: np.float32,
    "many axes": lambda: torch.ones([1] * 70),
    "endless": itertools.count,
    "endless generator": lambda: (0 for _ in itertools.count()),
    "failing generator": lambda: (1 // n for n in (1, 0)),
    "long range": lambda: range(10**30),
    "long lists": lambda: [[[0] * 1000] * 1000] * 1000,
    "large integer": lambda: [[10**400] * 3] * 2,
    "within itself": within_itself,
    "exit": sys.exit,
}


@pytest.mark.parametrize("kind", ODD_RESULTS)
def test_an_odd_result_gets_a_verdict(kind):
    odd = ODD_RESULTS[kind]
    verdicts = [course.grade("01/mask", lambda _: odd())]
    verdicts.append(course.grade("07/budget", lambda *_: [odd()]))
    if kind != "exit":
        with warnings.catch_warnings(action="ignore"):
            verdicts.append(course.grade("02/predict", odd()))
    for verdict in verdicts:
        assert verdict.code in ("wrong-type", "wrong-shape", "wrong-values", "exception"), verdict
        assert len(str(verdict)) < 2000


@pytest.mark.parametrize(
    ("guess", "code", "marked"),
    [
        ([5, 4, 9, 9, 9, 9], "wrong-values", "[2]"),
        ([5, 9], "wrong-shape", "[1]"),
        ([5, 4], "wrong-shape", "too short"),
        ([], "wrong-shape", "too short"),
        ([5, 4, 4, 2, 1, 1, 0], "wrong-shape", "too long"),
    ],
)
def test_a_wrong_prediction_is_marked_once_and_the_answer_kept_back(guess, code, marked):
    verdict = course.grade("02/predict", guess)
    assert (verdict.code, str(verdict).count("»")) == (code, 1)
    assert marked in str(verdict)
    yours, example = str(verdict).split("A case like it, worked out")
    assert re.findall(r"\d+", yours.strip().splitlines()[-1]) == list(map(str, guess))
    assert "lengths = [2, 4, 1]" in example
    assert "5, 4, 4" not in example
    assert "should be" not in str(verdict)
    assert "Expected" not in str(verdict)


def test_warnings_and_logs_stay_out_of_the_verdict(capsys, caplog, recwarn, monkeypatch):
    from tensorflow.python.autograph.utils import ag_logging

    monkeypatch.setattr(ag_logging, "echo_log_to_stdout", True)  # as it is in a notebook
    without_source = eval("lambda rows: rows.map(lambda row: row[:3]).padded_batch(3, [4])")

    def answer(dataset):
        warnings.warn("noise", stacklevel=1)
        return without_source(dataset)

    verdict = course.grade("05/fixed", answer)
    assert not verdict.ok
    assert "AutoGraph" not in str(verdict) + "".join(capsys.readouterr())
    assert not caplog.records
    assert not recwarn
    assert logging.getLogger().isEnabledFor(logging.ERROR)


@pytest.mark.parametrize("device", ["cuda", torch.device("cuda", 0), torch.device("mps")], ids=str)
def test_an_answer_may_use_the_notebooks_device(device):
    def mean(x, lengths):
        real = torch.arange(x.shape[1], device=device) < lengths.to(device)[:, None]
        return (x * real[..., None]).sum(1) / lengths.cuda()[:, None]

    def encode(gru, x, lengths):
        return gru.to(device)(pack(x, lengths).to(device=device))[1][-1]

    assert course.grade("01/mean", mean).code == "correct"
    assert course.grade("03/repair", encode).code == "correct"


def test_an_answer_on_the_gpu_passes_where_there_is_one(cuda):
    def mask(lengths):
        return torch.arange(lengths.max(), device=course.device()) < lengths.cuda()[:, None]

    assert mask(torch.tensor([1, 3])).is_cuda
    assert course.grade("01/mask", mask).code == "correct"


@pytest.mark.parametrize("name", ["01/mean", "01/loss", "03/last_step", "03/repair", "08/repair"])
def test_a_reference_solution_works_on_a_gpu_batch(name, cuda):
    exercise = grading.find(name)
    given = exercise.given(Case([2, 1, 4], seed=0))
    moved = [value if key == "lengths" else value.to("cuda") for key, value in given.items()]
    assert exercise.solution(*moved).is_cuda


def test_a_function_of_ones_own_may_have_a_forbidden_name():
    def pad_sequence(row, width, value):
        return torch.nn.functional.pad(row, (width - len(row), 0), value=value)

    def answer(rows, value):
        return torch.stack([pad_sequence(row, max(map(len, rows)), value) for row in rows])

    assert course.grade("01/pad_left", answer).code == "correct"
    assert sys.getprofile() is None


leaves = st.one_of(
    st.none(),
    st.integers(),
    st.floats(),
    st.complex_numbers(),
    st.text(max_size=3),
    st.binary(max_size=3),
    st.builds(torch.ones, st.lists(st.integers(0, 3), max_size=4)),
)


@settings(max_examples=30)
@given(
    st.sampled_from(["01/loss", "02/pack", "02/unsort"]),
    st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner)),
)
def test_no_result_makes_the_checker_raise(name, result):
    verdict = course.grade(name, lambda *_: result)
    assert str(verdict).startswith("Not ")
