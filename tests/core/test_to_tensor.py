import enum
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence
from torch.utils.data import default_collate

import seqviz as sv
from tests.containers import CONTAINERS, numbered, padded, tensors

STEP_SHAPES = st.lists(
    st.lists(st.tuples(st.integers(1, 4), st.integers(1, 7)) | st.none(), max_size=4),
    min_size=1,
    max_size=4,
).filter(lambda rows: any(map(any, rows)))


def arrays(shapes):
    rng = np.random.default_rng(0)
    return [[shape and rng.random(shape, np.float32) + 1.0 for shape in row] for row in shapes]


@given(
    st.lists(st.integers(0, 6), min_size=1, max_size=20).filter(any),
    st.booleans(),
    st.sampled_from(["left", "right"]),
    st.integers(-3, 3),
)
def test_it_pads_as_torch_does(lengths, batch_first, side, pad):
    rows = numbered(lengths)
    batch, found = sv.to_tensor(rows, batch_first=batch_first, side=side, pad=pad)
    expected = pad_sequence(tensors(rows), batch_first, pad, side)
    torch.testing.assert_close(batch, expected)
    torch.testing.assert_close(found, torch.tensor(lengths))
    assert batch.is_contiguous()


@pytest.mark.parametrize(
    "name",
    ["tuples", "arrays", "tensors", "tf tensors", "object array", "series", "jagged", "tf ragged"],
)
def test_it_takes_every_unpadded_container(name):
    rows = numbered([2, 4, 3])
    torch.testing.assert_close(sv.to_tensor(CONTAINERS[name](rows)[0])[0], padded(rows))


@given(STEP_SHAPES)
def test_every_value_of_every_step_is_kept(shapes):
    rows = arrays(shapes)
    flat, lengths = sv.to_tensor(rows, steps="flatten")
    kept, _ = sv.to_tensor(rows, steps="pad")
    assert lengths.tolist() == [len(row) for row in rows]
    values = 0
    for r, row in enumerate(rows):
        for t, step in ((t, step) for t, step in enumerate(row) if step is not None):
            assert np.array_equal(flat[r, t, : step.size], step.ravel())
            assert np.array_equal(kept[r, t, : step.shape[0], : step.shape[1]], step)
            values += step.size
    assert flat.count_nonzero() == kept.count_nonzero() == values


@pytest.mark.parametrize(
    ("shapes", "width"),
    [
        ([[(3, 5)] * 3, [(3, 5)] * 2, [(3, 5)] * 4], 15),
        ([[(3, 5), (2, 7), (3, 2)], [(2, 3), (3, 3)], [(3, 3), (2, 2), (4, 3), (3, 1)]], 15),
        ([[(3, 3)], [(2, 7)]], 14),  # as tuples, (3, 3) is the larger
    ],
)
def test_flattened_float64_arrays_go_through_an_lstm(shapes, width):
    rows = [[step.astype(np.float64) for step in row] for row in arrays(shapes)]
    batch, lengths = sv.to_tensor(rows, steps="flatten", batch_first=False, dtype=torch.float32)
    _, (hidden, _) = torch.nn.LSTM(width, 6)(
        pack_padded_sequence(batch, lengths, enforce_sorted=False)
    )
    assert hidden.shape == (1, len(rows), 6)


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        ([[1], [2.5, 3]], {}, torch.tensor([[1, 0], [2.5, 3]])),
        ([torch.tensor([]), torch.tensor([1])], {}, torch.tensor([[0], [1]])),
        ([np.array([1], np.uint8)], {}, torch.tensor([[1]])),
        ([[True], []], {}, torch.tensor([[True], [False]])),
        ([[2**53 + 1, None]], {"pad": -1}, torch.tensor([[2**53 + 1, -1]])),
        ([[2**53 + 1, 1.0]], {"dtype": torch.int64}, torch.tensor([[2**53 + 1, 1]])),
        ([[0.1]], {"dtype": torch.float64}, torch.tensor([[0.1]], dtype=torch.float64)),
        ([[1.0], []], {"pad": np.nan}, torch.tensor([[1.0], [np.nan]])),
        ([np.arange(3)[::-1], np.array([7], ">i4")], {}, torch.tensor([[2, 1, 0], [7, 0, 0]])),
        (
            [[[1, 2], [3]], [[]]],
            {"steps": "pad"},
            torch.tensor([[[1, 2], [3, 0]], [[0, 0], [0, 0]]]),
        ),
        ([[[[1, 2], [3]]]], {"steps": "flatten"}, torch.tensor([[[1, 2, 3]]])),
        ([[1, 2]], {"steps": "flatten"}, torch.tensor([[[1], [2]]])),
        ([pd.DataFrame({"a": [1, 2], "b": [3, 4]})], {}, torch.tensor([[[1, 3], [2, 4]]])),
        ([pd.Series([5, 6], index=[1, 0])], {}, torch.tensor([[5, 6]])),
        ([[tf.constant([1.5]), torch.tensor([2])]], {}, torch.tensor([[[1.5], [2]]])),
        ([[], []], {}, torch.zeros(2, 0)),
    ],
)
def test_types_and_odd_rows(rows, options, expected):
    torch.testing.assert_close(
        sv.to_tensor(rows, **options)[0], expected, equal_nan=True, rtol=0, atol=0
    )


FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("make", [np.asarray, torch.from_numpy, tf.constant, list])
def test_arrays_and_tensors_keep_their_dtype_as_in_default_collate(make, dtype):
    row = np.array([151.209290, 151.209293, 1 / 3], dtype)
    batch, _ = sv.to_tensor([make(row), make(row)])
    torch.testing.assert_close(batch, default_collate([row, row]), rtol=0, atol=0)


@pytest.mark.parametrize("first", FLOATS)
@pytest.mark.parametrize("second", FLOATS)
def test_a_mix_is_promoted_as_in_stack(first, second):
    rows = [torch.tensor([1 / 3, 3001.3], dtype=dtype) for dtype in (first, second)]
    torch.testing.assert_close(sv.to_tensor(rows)[0], torch.stack(rows), rtol=0, atol=0)


INTEGERS = st.integers(-(2**63), 2**63 - 1) | st.integers(-300, 300)
REALS = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-1e8, 1e8)
ROW = st.one_of(
    st.lists(INTEGERS | REALS, min_size=1, max_size=3),
    st.lists(INTEGERS, min_size=1, max_size=3).map(np.array),
    st.lists(REALS, min_size=1, max_size=3).map(np.array),
    st.builds(
        torch.tensor, st.lists(st.floats(-999, 999), min_size=1), dtype=st.sampled_from(FLOATS)
    ),
)


@given(st.lists(ROW, min_size=1, max_size=3), INTEGERS)
def test_no_number_moves_by_one_and_no_float_of_an_array_moves_at_all(rows, pad):
    try:
        batch, _ = sv.to_tensor(rows, pad=pad)
    except ValueError as error:
        assert "dtype=" in str(error)
        return
    for row, kept in zip(rows, batch.tolist(), strict=True):
        given = row if isinstance(row, list) else row.tolist()
        padded = given + [pad] * (len(kept) - len(given))
        assert all(abs(Fraction(a) - Fraction(b)) < 1 for a, b in zip(padded, kept, strict=True))
        if "float" in str(getattr(row, "dtype", "")):
            assert kept[: len(given)] == given


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([[20240101, 0.5], [20240103]], {}),
        ([torch.tensor([16777216.0]), [16777217]], {}),
        ([[1.7e9 + 0.25, 1.7e9 + 30.5]], {}),
        ([np.array([0.5]), [2**53 + 1]], {}),
        ([np.array([0.5]), [2**53 + 1, 0.5]], {}),
        ([[2**53 + 1, 1.5]], {"dtype": torch.int64}),
        ([[1.5, 2.5], [3.5]], {"pad": -999, "dtype": torch.bfloat16}),
    ],
)
def test_a_number_that_would_move_by_one_or_more_is_refused(rows, options):
    with pytest.raises(ValueError, match="dtype="):
        sv.to_tensor(rows, **options)


def test_a_dtype_that_is_named_holds_the_values_or_rounds_them():
    times = [1.7e9 + 17, 1.7e9 + 3617]
    assert sv.to_tensor([times], dtype=torch.float64)[0].tolist() == [times]
    assert sv.to_tensor([times], dtype=torch.float32)[0].equal(torch.tensor([times]))


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ([[np.ones(2)], [np.ones(3)]], {}, r'\(2,\), and row 1 one of \(3,\).*\n.*steps="pad"'),
        ([[np.ones(2)], [np.ones((2, 2))]], {"steps": "pad"}, "different ranks"),
        ([[1], [2, 3]], {"pad": 0.5}, "pad holds 0.5, which torch.int64 cannot"),
        ([[1], [2, 3]], {"pad": np.nan}, "pad holds nan"),
        ([[1.5]], {"dtype": torch.int64}, "Row 0 holds 1.5"),
        ([[300]], {"dtype": torch.uint8}, "Row 0 holds 300"),
        ([[1e9]], {"dtype": torch.float16}, "would become inf"),
        ([[1e300]], {}, "torch.float64"),
        ([[2**63]], {}, "cannot"),
        ([[-1, 2**63]], {}, "cannot"),
        ([[2**70]], {}, "64 bits"),
        (["ab"], {}, "text into ids"),
        ([np.ma.masked_equal([1, 2], 2)], {}, "masked"),
        ([[1]], {"steps": "flat"}, '"flatten"'),
        ([[1]], {"dtype": "float32"}, "torch dtype"),
        ([[1]], {"side": None}, '"right" or "left"'),
        ([], {}, "empty"),
        (
            [[np.broadcast_to(0.0, (10**6, 1)), np.broadcast_to(0.0, (1, 10**6))]],
            {"steps": "pad"},
            "limit",
        ),
    ],
)
def test_what_would_lose_values_is_refused(rows, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        sv.to_tensor(rows, **options)


@pytest.mark.parametrize(
    "item", [([1, 2], 0), (torch.ones(3, 2), torch.tensor(1)), (np.ones(4), 1)]
)
def test_labelled_items_are_refused_with_a_collate_that_works(item):
    with pytest.raises(TypeError, match="def collate") as raised:
        next(iter(torch.utils.data.DataLoader([item] * 2, 2, collate_fn=sv.to_tensor)))
    scope = {"sv": sv, "torch": torch}
    exec(str(raised.value).split("\n\n")[1], scope)
    _, lengths, labels = next(
        iter(torch.utils.data.DataLoader([item] * 2, 2, collate_fn=scope["collate"]))
    )
    assert lengths.tolist() == [len(item[0])] * 2 and labels.tolist() == [int(item[1])] * 2


def test_gradients_flow_and_nothing_is_shared():
    rows = [torch.ones(2, requires_grad=True), torch.ones(1, requires_grad=True)]
    sv.to_tensor(rows)[0].sum().backward()
    assert [row.grad.tolist() for row in rows] == [[1, 1], [1]]
    source = np.ones((1, 1), np.float32)
    sv.to_tensor(source)[0].zero_()
    assert source.item() == 1


@pytest.mark.parametrize(
    "row",
    [
        [enum.IntEnum("Tag", {"BIG": 2**24 + 1}).BIG],
        [np.longlong(2**24 + 1)],
        [2**53 + 1, np.uint64(1)],
    ],
)
def test_every_kind_of_integer_stays_whole(row):
    tensor, _ = sv.to_tensor([row])
    assert tensor.dtype == torch.int64 and tensor.tolist() == [[int(value) for value in row]]


@pytest.mark.parametrize("keyword", ["batch_first", "side"])
def test_none_is_no_order_or_side(keyword):
    with pytest.raises(TypeError, match=f"{keyword} is None"):
        sv.to_tensor([[1], [2, 3]], **{keyword: None})


def test_an_empty_step_is_padded_to_any_rank():
    assert sv.to_tensor([[[]], [[[1]]]], steps="pad")[0].tolist() == [[[[0]]], [[[1]]]]


@pytest.mark.parametrize("shape", [(10**6, 101), (10**6, 2, 10**4)])
def test_a_tensor_past_the_limit_is_refused_before_it_is_split(shape, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "__iter__", None)
    with pytest.raises(ValueError, match="limit"):
        sv.to_tensor(torch.ones(1).expand(shape))
