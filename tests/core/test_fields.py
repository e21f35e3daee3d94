"""A Field answers by padded column, whatever container it came in."""

import numpy as np
import pytest
from hypothesis import given, settings

from seqviz.core.reading import ReadOptions, read
from tests.containers import CONTAINERS, LENGTHS, numbered, padded


@pytest.mark.parametrize("container", sorted(set(CONTAINERS) - {"bfloat16"}))
@settings(max_examples=4)
@given(LENGTHS)
def test_every_container_gives_the_cells_that_torch_pads(container, lengths):
    rows = numbered(lengths)
    batch, how = CONTAINERS[container](rows)
    field = read(batch, how.pop("lengths", None), ReadOptions(**how)).main
    expected = padded(rows).numpy()
    real = expected > 0
    assert (field.array().reshape(expected.shape) == expected)[real].all()
    assert (field.equals(1) == (expected == 1)).all()
    for row in (0, len(rows) - 1):
        steps = field.steps(row, np.arange(max(lengths)))
        assert [step.first[0] for step in steps[: lengths[row]]] == rows[row]


def test_rows_drawn_on_the_left_are_answered_by_column():
    field = read([[1.0, np.nan], [3.0]], None, ReadOptions(side="left", pad=9)).main
    assert [step.first for step in field.steps(1, np.arange(2))] == [[9], [3]]
    assert field.array()[1].tolist() == [9, 3]
    assert field.equals(3).tolist() == [[False, False], [False, True]]
    assert field.finite().tolist() == [[True, False], [True, True]]


def test_a_step_is_cut_along_each_axis_and_uneven_lists_leave_gaps():
    field = read([[np.arange(10).reshape(2, 5), [[1, 2], [3]], None]], None, ReadOptions()).main
    matrix, uneven, missing = field.steps(0, np.arange(3), most=3)
    assert (matrix.shape, matrix.values.tolist()) == ((2, 5), [[0, 1, 2], [5, 6, 7]])
    np.testing.assert_equal(uneven.values, [[1, 2], [3, np.nan]])
    assert missing is None
    assert np.isnan(field.array()[0]).sum(axis=(1, 2)).tolist() == [0, 7, 10]
