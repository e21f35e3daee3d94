"""Read rows that came one by one: lists, strings or arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..errors import MAX_CELLS, Fault, check_size
from ..frameworks import adapter_for, dtype_name, is_array, pytorch, to_numpy
from ..frameworks.containers import Padded
from ..layout import side_of
from ..wording import brief
from .field import Field
from .nested import Contents, Walker, is_list, ranks_clash, size_of
from .scanning import Equals, passes
from .stores import Rows


def read_rows(source: Any, rows: list, time_axis: int | None = None) -> tuple[Rows, np.ndarray]:
    check_size(len(rows), 0)
    rows = [
        row if isinstance(row, list | tuple | range | str) else _row(row, i)
        for i, row in enumerate(rows)
    ]
    axis = _axis_in_row(rows, time_axis)
    sizes = [row.shape[axis] if is_array(row) else size_of(row) for row in rows]
    check_size(len(rows), max(sizes))
    lengths = np.array(sizes, np.int64)
    walker, contents = Walker(), []
    for index, row in enumerate(rows):
        if not lengths[index]:
            # An empty row has no steps to differ, but `tensor([])` does bring a dtype.
            dtypes = [dtype_name(row)] if is_array(row) else []
            contents.append(Contents(frozenset(), frozenset(dtypes)))
        elif isinstance(row, str):
            contents.append(Contents(frozenset([()]), frozenset(["str"])))
        elif is_array(row):
            shape = tuple(size for a, size in enumerate(row.shape) if a != axis % len(row.shape))
            contents.append(Contents(frozenset([shape]), frozenset([dtype_name(row)])))
        else:
            contents.append(walker.contents(row, index))
    store = Rows(source, rows, contents, axis)
    if clash := ranks_clash(store.step_shapes):
        first, second = (next(i for i, c in enumerate(contents) if s in c.shapes) for s in clash)
        raise Fault(
            "feature-mismatch",
            f"Steps have different ranks: shape {clash[0]} in row {first}, and {clash[1]} in row "
            f"{second}.",
            "Every step needs the same number of axes: reshape the odd ones. If these are "
            "entries of one batch, such as (x, labels), pass the sequences alone.",
            sorted([first, second]),
        )
    return store, lengths


def _row(row: Any, index: int) -> Any:
    if is_list(row):
        return list(row)
    if hasattr(row, "iloc"):  # pandas, whose brackets take labels
        return _row(np.asarray(row), index)
    if is_array(row) and len(row.shape):
        container = adapter_for(row).unwrap(row)
        return row if isinstance(container, Padded) else container
    if hasattr(row, "to_list"):  # a row of a ragged tensor
        return row.to_list()
    raise TypeError(
        f"Row {index} is {brief(row)}, but each row must be a sequence: a list, a string or an "
        "array.\nFor a single sequence, pass [sequence]; for a missing row, use []."
    )


def _axis_in_row(rows: list, time_axis: int | None) -> int:
    if time_axis in (None, 1):
        return 0
    ranks = {len(row.shape) if is_array(row) else 0 for row in rows}
    rank = min(ranks)
    if time_axis is None or len(ranks) > 1 or not time_axis or not -rank <= time_axis <= rank:
        raise ValueError(
            f"time_axis is {time_axis}, but not every row is an array with that axis.\n"
            "In a list of arrays the list is axis 0, so rows of (features, time) take time_axis=2. "
            "For lists that are time first, pass batch_first=False."
        )
    return time_axis - 1 if time_axis > 0 else rank + time_axis


def is_rectangular(rows: Rows, lengths: np.ndarray) -> bool:
    """Whether the rows could be a padded tensor that was written out as lists."""
    regular = all(row.regular and not row.has_none for row in rows.row_contents)
    text = any(isinstance(row, str) for row in rows.rows)
    return regular and not text and len(rows.step_shapes) == 1 and lengths.min() == lengths.max()


def stacked(rows: Rows) -> np.ndarray:
    (step,) = rows.step_shapes
    shape = (len(rows.rows), len(rows.rows[0]), *step)
    if math.prod(shape) > MAX_CELLS:
        raise ValueError(
            f"These lists have shape {shape}, past the limit of {MAX_CELLS:,} values for lists "
            "that hold padding.\nSlice them first, or pass a tensor."
        )

    def plain(value: Any) -> Any:
        if is_array(value):
            return to_numpy(value)
        nested = is_list(value) and any(not isinstance(v, int | float | str) for v in value)
        return [plain(item) for item in value] if nested else value

    is_text = "str" in rows.dtype or "bytes" in rows.dtype
    return np.array(plain(rows.rows), dtype=object if is_text else None)


def looks_padded(field: Field, from_torch: bool) -> bool:
    """Whether equally long rows hold 0 as a padded tensor would."""
    ends = (0, field.layout.width - 1)
    rows = field.store.rows if isinstance(field.store, Rows) else []
    if not any(passes(row[end], Equals(0)) for row in rows if len(row) for end in ends):
        return False
    zeros = field.equals(0)
    # torch's default collate turns lists into one tensor for each step.
    if side_of(zeros) == "right" or (from_torch and side_of(zeros.T) == "right"):
        return True
    return side_of(zeros) == "left" and bool(zeros[:, 1].any())


def is_vector(row: Any) -> bool:
    return is_array(row) and len(row.shape) == 1


def are_torch_vectors(rows: Any) -> bool:
    """Whether these may be what torch's default collate makes of lists: a tensor for each step."""
    return is_list(rows) and all(is_vector(row) and adapter_for(row) is pytorch for row in rows)
