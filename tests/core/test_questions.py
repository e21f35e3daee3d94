"""A batch is read right, or seqviz asks for a keyword."""

import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import tensor
from torch.nn.utils.rnn import pad_sequence

import seqviz as sv
from seqviz.core.errors import Question

SORTED = pad_sequence([torch.arange(1, n + 1) for n in (5, 3, 2)])
ROBERTA = tensor([[0, 713, 16, 2, 1, 1], [0, 100, 101, 102, 103, 2]])
IDS = tensor([[7, 2, 0, 0], [5, 9, 4, 1], [3, 8, 6, 0]])
NOISY = torch.randn(3, 4, 5, generator=torch.Generator().manual_seed(0))
FRAMES = NOISY * (IDS > 0)[..., None]
SHORT = torch.arange(4) < tensor([[2], [3], [1]])

# The batch, its keywords, the keyword that is asked for, an answer, and the lengths that follow.
UNCLEAR = {
    "sorted and time first": (SORTED, {}, "batch_first", False, [5, 3, 2]),
    "sorted and batch first": (SORTED.T, {}, "batch_first", True, [5, 3, 2]),
    "the same with a mask": (SORTED, {"mask": SORTED > 0}, "batch_first", False, [5, 3, 2]),
    "another pad id": (ROBERTA, {}, "pad", 1, [4, 6]),
    "the same time first": (ROBERTA[[0, 1, 0]].T, {}, "pad", 1, [4, 6, 4]),
    "another pad on the left": (tensor([[9, 9, 4], [1, 2, 3]]), {}, "pad", 9, [1, 3]),
    "NaN": (np.array([[1, 2, np.nan, np.nan], [1, 2, 3, 4]]), {}, "pad", np.nan, [2, 4]),
    "-100 beside class 0": (np.array([[0, 0, -100, -100], [0, 1, 2, 3]]), {}, "pad", -100, [2, 4]),
    "0 is a token": (np.array([[1, 0, 3, 0], [2, 3, 1, 4]]), {}, "lengths", [4, 4], [4, 4]),
    "0 also pads": (np.array([[1, 0, 3, 0], [2, 3, 1, 4]]), {}, "pad", 0, [3, 4]),
    "0 in the last row alone": (tensor([[1, 2, 3], [4, 0, 5]]), {}, "pad", -1, [3, 3]),
    "0 starts every row": (np.array([[0, 5, 6], [0, 7, 8]]), {}, "pad", -1, [3, 3]),
    "runs at both ends": (
        np.array([[0, 0, 1, 0, 2], [3, 4, 5, 0, 0]]),
        {"pad": 0},
        "side",
        "right",
        [5, 3],
    ),
    "channels first": (FRAMES.mT, {}, "time_axis", 2, [2, 4, 3]),
    "the same with lengths": (FRAMES.mT, {"lengths": [2, 4, 3]}, "time_axis", 2, [2, 4, 3]),
    "the same with a mask of its own": (NOISY.mT, {"mask": IDS > 0}, "time_axis", 2, [2, 4, 3]),
    "Whisper without a mask": ({"input_features": NOISY}, {}, "time_axis", 2, [5, 5, 5]),
    "classes or lengths": ((NOISY, tensor([1, 4, 2])), {}, "roles", {1: "other"}, [4, 4, 4]),
    "lengths or classes": ((NOISY, tensor([1, 4, 2])), {}, "lengths", 1, [1, 4, 2]),
    "stale lengths": ((IDS, tensor([4, 3, 2])), {}, "lengths", 1, [4, 3, 2]),
    "a mask or tags": ((NOISY, SHORT.long(), tensor([0, 1, 0])), {}, "mask", 1, [2, 3, 1]),
    "either way round": (
        {"x": NOISY, "padding_mask": SHORT},
        {},
        "mask",
        "padding_mask",
        [2, 3, 1],
    ),
    "padded lists": (IDS.tolist(), {}, "pad", 0, [2, 4, 3]),
    "lists that end in 0": (IDS.tolist(), {}, "pad", -1, [4, 4, 4]),
    "words and tags": ((IDS, IDS % 3), {}, "key", 0, [2, 4, 3]),
    "a time-first translation": ((IDS.T, IDS.T[:3] + 5 * (IDS.T[:3] > 0)), {}, "key", 0, [2, 4, 3]),
    "time first in NumPy": (ROBERTA[[0, 1, 0]].T.numpy(), {}, "pad", 1, [4, 6, 4]),
    "channels first, and another pad": (
        FRAMES.where(FRAMES != 0, -11.5).mT,
        {"pad": -11.5},
        "time_axis",
        2,
        [2, 4, 3],
    ),
    "targets in which 0 is a class": (
        (FRAMES, tensor([[3, 1, 0], [2, 0, 0], [1, 0, 0]]), tensor([2, 4, 3]), tensor([3, 2, 1])),
        {"key": 1},
        "roles",
        {3: "lengths"},
        [3, 2, 1],
    ),
    "two rows of vectors": ((NOISY[0], NOISY[1]), {}, "time_axis", 1, [4, 4]),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_the_question_names_the_keyword_that_settles_it(name):
    batch, how, keyword, answer, lengths = UNCLEAR[name]
    with pytest.raises(Question, match=rf"\b{keyword}="):
        sv.describe(batch, **how)
    assert sv.describe(batch, **how, **{keyword: answer}).lengths.tolist() == lengths


@pytest.mark.parametrize("name", UNCLEAR)
def test_it_is_drawn_as_it_lies_and_fails_check(name):
    batch, how, keyword, _, _ = UNCLEAR[name]
    text = str(sv.show(batch, **how, view="packed"))
    assert f"{keyword}=" in text and "As it lies" in text
    assert "real step" not in text.replace("real steps", "") and "%" not in text
    report = sv.check(batch, **how)
    assert not report.ok and f"{keyword}=" in report.findings[0].fix


def test_another_pad_value_is_looked_for_along_every_axis():
    with pytest.raises(Question, match=r"axis 2.*\n.*pad=-11.5"):
        sv.describe(FRAMES.where(FRAMES != 0, -11.5).mT)


def test_both_readings_are_given():
    with pytest.raises(Question, match=r"\[3, 3, 2, 1, 1\].*\[5, 3, 2\]"):
        sv.describe(SORTED)


def test_the_cells_under_a_question_are_the_tensors():
    lines = str(sv.show(SORTED)).splitlines()[-5:]
    assert [list(map(int, line.split()[1:])) for line in lines] == SORTED.tolist()


def test_no_verdict_rests_on_a_guess():
    x, gru = SORTED[..., None].float(), torch.nn.GRU(1, 2, batch_first=True)
    with pytest.raises(ValueError, match="batch_first="):
        sv.probe(lambda x: gru(x)[0], x)


@pytest.mark.parametrize(
    ("batch", "how", "lengths"),
    [
        (SORTED.T.numpy(), {}, [5, 3, 2]),
        (tf.constant(SORTED.T.numpy()), {}, [5, 3, 2]),
        (SORTED, {"lengths": [5, 3, 2]}, [5, 3, 2]),
        (SORTED, {"key_padding_mask": SORTED.T == 0}, [5, 3, 2]),
        (SORTED, {"mask": SORTED.T > 0}, [5, 3, 2]),
        (torch.nn.functional.pad(SORTED.T, (0, 1)), {}, [5, 3, 2]),
        (tensor([[2, 2, 0, 0], [1, 1, 1, 1], [3, 3, 3, 0]]), {}, [2, 4, 3]),
        (tensor([[4, 5, 0], [0, 0, 0], [1, 2, 3]]), {}, [2, 0, 3]),
        (-FRAMES.flip(1), {"lengths": [2, 4, 3]}, [2, 4, 3]),
        (np.array([[0, 5, 6, 0], [0, 7, 8, 9]]), {"pad": 0}, [3, 4]),
        (np.array([[9, 9, 6, 9], [5, 7, 8, 9]]), {"pad": 9}, [2, 4]),
        (np.array([[0, 0, 5, 6, 0], [4, 7, 8, 0, 0]]), {"pad": 0}, [2, 3]),
        ([[1, 0, 2], [3, 4, 5]], {}, [3, 3]),
        ((IDS, (IDS > 0).long()), {}, [2, 4, 3]),
        (tensor([[7, 7, 5, 4], [3, 9, 0, 0], [4, 5, 6, 0]]), {}, [4, 2, 3]),
        ({"text": SORTED, "label": tensor([0, 1, 0])}, {}, [5, 3, 2]),
        ({"input_ids": tensor([[0, 6, 0, 9]]), "position_ids": tensor([[0, 1, 0, 1]])}, {}, [4]),
    ],
)
def test_a_clear_batch_is_not_asked_about(batch, how, lengths):
    assert sv.describe(batch, **how).lengths.tolist() == lengths


@st.composite
def right_batches(draw):
    """Small sizes, so that batches are often square or sorted. No token is 0, or stands twice."""
    lengths = np.array(draw(st.lists(st.integers(1, 4), min_size=2, max_size=4)))
    width = lengths.max() + draw(st.integers(0, 1))
    left = draw(st.booleans())
    mask = np.arange(width)[:: -1 if left else 1] < lengths[:, None]
    x = np.arange(1, mask.size + 1).reshape(mask.shape) * mask
    if draw(st.booleans()):
        x = np.stack([x, -x], -1).astype(np.float32)
    time_first = not left and not mask.all() and draw(st.booleans())
    return tensor(x), tensor(mask), time_first


WAYS = {
    "bare": lambda x, mask, real: (x, {}),
    "pad": lambda x, mask, real: (x, {"pad": 0}),
    "lengths": lambda x, mask, real: (x, {"lengths": real.sum(1)}),
    "mask": lambda x, mask, real: (x, {"mask": mask}),
    "key_padding_mask": lambda x, mask, real: (x, {"key_padding_mask": ~real}),
    "dict": lambda x, mask, real: ({"x": x, "lengths": real.sum(1), "y": real.sum(1) % 2}, {}),
    "tuple": lambda x, mask, real: ((x, real.sum(1) % 3, real.sum(1)), {}),
    "tuple with a mask": lambda x, mask, real: ((x, mask, real.sum(1) * 0), {}),
    "padding_mask": lambda x, mask, real: ({"x": x, "padding_mask": ~real}, {}),
}
NEVER_ASKED = ("lengths", "key_padding_mask", "dict", "tuple")


@pytest.mark.parametrize("way", WAYS)
@settings(max_examples=150)
@given(right_batches())
def test_a_right_batch_is_read_right_or_asked_about(way, case):
    x, real, time_first = case
    turned = (x.transpose(0, 1), real.T) if time_first else (x, real)
    batch, how = WAYS[way](*turned, real)
    try:
        layout = sv.describe(batch, **how)
    except Question:
        assert way not in NEVER_ASKED
    else:
        assert layout.mask.tolist() == real.tolist()
