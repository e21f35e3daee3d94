"""The adapters take a framework's tensors apart, and build them again."""

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_sequence

import seqviz as sv
from seqviz.core import frameworks
from seqviz.core.frameworks import BFLOAT16, FLOAT16, FLOAT32, dtype_name, like, precision, to_numpy

VALUES = np.array([[1.0, 2.0, 0.5], [4.0, 0.0, 0.0]])
ROWS = [torch.tensor([[1.0], [2.0]]), torch.tensor([[3.0], [4.0], [5.0]])]


def tf():
    return pytest.importorskip("tensorflow")


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn"])
@pytest.mark.parametrize("framework", ["torch", "tensorflow"])
def test_a_tensor_is_built_again_in_its_own_dtype(framework, dtype):
    if framework == "torch":
        template = torch.zeros(1).to(getattr(torch, dtype))
    else:
        template = tf().cast(tf().zeros(1), tf().as_dtype(dtype))
    made = like(template, VALUES)
    assert type(made) is type(template) and dtype_name(made) == dtype
    assert to_numpy(made).tolist() == VALUES.tolist()
    assert to_numpy(frameworks.widened(made) > 1).sum() == 2
    assert dtype_name(like(template, VALUES > 0, cast=False)) == "bool"


@pytest.mark.parametrize("template", [np.zeros(1), torch.zeros(1, dtype=torch.float64)])
def test_what_is_built_shares_no_memory_with_the_values(template):
    values = VALUES.copy()
    like(template, values)[:] = 9
    assert values.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    "make",
    [
        lambda: pack_sequence(ROWS, enforce_sorted=False),
        lambda: torch.nested.nested_tensor(ROWS, layout=torch.jagged),
        lambda: tf().ragged.constant([row.tolist() for row in ROWS], ragged_rank=1),
    ],
)
def test_a_ragged_container_is_built_again_from_its_rows(make):
    container = make()
    made = frameworks.ragged_like(container, frameworks.ragged_rows(container)[::-1])
    assert type(made) is type(container)
    rows = [to_numpy(row).tolist() for row in frameworks.ragged_rows(made)]
    assert rows == [row.tolist() for row in ROWS[::-1]]


@pytest.mark.parametrize(
    ("offsets", "lengths", "words"),
    [
        ([0, 4, 12, 20, 17], None, "Row 2 .* 12 to 20, in 17 steps"),
        ([0, 9, 4, 17], None, "Row 1 .* 9 to 4"),
        ([-2, 4, 17], None, "Row 0 .* -2 to 4"),
        ([0, 10, 17], [3, 9], "Row 1 .* 10 to 19"),
    ],
)
def test_a_jagged_tensor_with_impossible_offsets_is_refused(offsets, lengths, words):
    jagged = torch.nested.nested_tensor_from_jagged(
        torch.ones(17, 4), torch.tensor(offsets), lengths and torch.tensor(lengths)
    )
    with pytest.raises(ValueError, match=words):
        sv.describe(jagged)


def test_precision_follows_the_dtype():
    dtypes = [torch.int64, torch.float64, torch.float32, torch.float16, torch.bfloat16]
    found = [precision(torch.zeros(1, dtype=dtype)) for dtype in dtypes]
    assert found == [0, 0, FLOAT32, FLOAT16, BFLOAT16]
    assert found[2:] == [torch.finfo(dtype).eps for dtype in dtypes[2:]]


def test_is_a_knows_only_the_frameworks_classes():
    class Tensor:
        pass

    assert frameworks.is_a(torch.nn.Parameter(torch.ones(1)), "Tensor")
    assert frameworks.is_a(torch.nn.GRU(1, 1), "keras.RNN", "torch.RNNBase")
    assert not frameworks.is_a(torch.ones(1), "tensorflow.Tensor")
    assert not frameworks.is_a(Tensor(), "Tensor")
