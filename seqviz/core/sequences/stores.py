"""The values of a batch, left where they are. Only the cells that are drawn get copied.

A place is a position in a row as the container holds it, whether or not that includes padding.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..frameworks import adapter_for, dtype_name, is_array, to_numpy
from .nested import Contents, Shape, Walker, block, largest
from .scanning import Equals, Test, passes, scan

FEW = 4  # values fetched along each axis of a step, to spell it


class Step(NamedTuple):
    values: np.ndarray  # cut short along each axis; NaN where uneven lists leave a gap
    shape: Shape  # of the whole step

    @property
    def first(self) -> list:
        return np.ravel(self.values)[:FEW].tolist()


class Store:
    kind: str  # "dense", "sparse", "ragged", "flat" or "packed"
    source: Any
    dtype: str
    step_shapes: frozenset[Shape]
    row_contents: Sequence[Contents] = ()  # where rows came one by one
    axis_in_row = 0  # of time, in one row taken alone

    def steps(self, row: int, places: np.ndarray, most: int = FEW) -> list[Step | None]:
        raise NotImplementedError

    def where(self, test: Test, held: np.ndarray) -> np.ndarray:
        """For each place that is `held`, row after row: whether all its values pass."""
        raise NotImplementedError

    def joined(self, held: np.ndarray) -> np.ndarray:
        """The values of those places."""
        raise NotImplementedError


def _peek(array: Any, cuts: dict[int, slice], time_axis: int, most: int) -> list[np.ndarray]:
    part = to_numpy(array[tuple(cuts.get(a, slice(most)) for a in range(len(array.shape)))])
    shape = [size for axis, size in enumerate(part.shape) if axis not in cuts]
    part = np.moveaxis(part, time_axis, 0).reshape(part.shape[time_axis], *shape)
    return [part[index, ...] for index in range(len(part))]


class Dense(Store):
    def __init__(self, values: Any, batch_axis: int, time_axis: int) -> None:
        self.kind, self.source, self.values = "dense", values, values
        self.axes = self.batch_axis, self.time_axis = batch_axis, time_axis
        self.axis_in_row = time_axis - (time_axis > batch_axis)
        self.shape = tuple(values.shape)
        self.rows, self.width = self.shape[batch_axis], self.shape[time_axis]
        self.dtype = dtype_name(values)
        self.ids: np.ndarray | None = None  # as (batch, time), if each step is one CPU integer
        # Many small scans are quicker in NumPy, and a tensor on the CPU shares its memory with it.
        if "int" in self.dtype and str(getattr(values, "device", "")) == "cpu":
            self.values = to_numpy(values)
            if len(self.shape) == 2:
                self.ids = self.values.transpose(self.axes)
        self.step_shape = tuple(n for axis, n in enumerate(self.shape) if axis not in self.axes)
        self.step_shapes = frozenset([self.step_shape])
        self._scans: dict[str, np.ndarray] = {}

    def steps(self, row: int, places: np.ndarray, most: int = FEW) -> list[Step | None]:
        start, stop = int(places[0]), int(places[-1]) + 1
        if stop - start > 2 * len(places):  # far apart: leave what lies between
            return [self.steps(row, place[None], most)[0] for place in places]
        cuts = {self.batch_axis: slice(row, row + 1), self.time_axis: slice(start, stop)}
        found = _peek(self.values, cuts, self.time_axis, most)
        return [Step(found[place - start], self.step_shape) for place in places]

    def first_values(self, rows: slice, column: int) -> np.ndarray:
        """The first value of the step that each of these rows has in this column."""
        cuts = [slice(1)] * len(self.shape)
        cuts[self.batch_axis], cuts[self.time_axis] = rows, slice(column, column + 1)
        return to_numpy(self.values[tuple(cuts)]).ravel()

    def value_at(self, row: int, column: int) -> Any:
        """The first value of one step."""
        if 0 in self.shape:
            return None
        if self.ids is not None:
            return self.ids.item(row, column)
        return self.first_values(slice(row, row + 1), column).item()

    def turned(self) -> Dense:
        """The same values, with the axes of the batch and of time exchanged."""
        return Dense(self.values, self.time_axis, self.batch_axis)

    def equals(self, value: Any) -> np.ndarray:
        """Shape (batch, time): where the whole step is this value."""
        if 0 in self.shape:
            return np.zeros((self.rows, self.width), bool)
        key = repr(value)
        if key not in self._scans:
            if self.ids is not None and type(value) is int:
                self._scans[key] = self.ids == value
            else:
                self._scans[key] = scan(self.values, self.axes, Equals(value))
        return self._scans[key]


class Joined(Store):
    """All real steps in one array; `locate(rows, places)` says where."""

    def __init__(self, kind: str, source: Any, values: Any, locate: Callable) -> None:
        self.kind, self.source, self.values, self.locate = kind, source, values, locate
        self.dtype = dtype_name(values)
        self.step_shapes = frozenset([tuple(values.shape)[1:]])

    def steps(self, row: int, places: np.ndarray, most: int = FEW) -> list[Step | None]:
        indices = self.locate(row, places)
        held = indices[indices < self.values.shape[0]]  # a corrupt PackedSequence ends early
        narrow = self.values[(slice(None),) + (slice(most),) * (len(self.values.shape) - 1)]
        (shape,) = self.step_shapes
        found = _peek(adapter_for(narrow).take(narrow, held), {0: slice(None)}, 0, most)
        return [*(Step(values, shape) for values in found), *[None] * (len(indices) - len(held))]

    def where(self, test: Test, held: np.ndarray) -> np.ndarray:
        return scan(self.values, (0,), test)[self.locate(*np.nonzero(held))]

    def joined(self, held: np.ndarray) -> np.ndarray:
        return to_numpy(self.values)[self.locate(*np.nonzero(held))]


class Rows(Store):
    def __init__(self, source: Any, rows: list, contents: list[Contents], time_axis: int) -> None:
        self.kind, self.source, self.rows, self.row_contents = "ragged", source, rows, contents
        self.axis_in_row = time_axis
        self.step_shapes = frozenset().union(*{row.shapes for row in contents})
        self.dtype = ", ".join(sorted(frozenset().union(*{row.dtypes for row in contents})))

    def steps(self, row: int, places: np.ndarray, most: int = FEW) -> list[Step | None]:
        items, axis = self.rows[row], self.axis_in_row
        if is_array(items):
            start, stop = int(places[0]), int(places[-1]) + 1
            found = _peek(items, {axis: slice(start, stop)}, axis, most)
            (shape,) = self.row_contents[row].shapes
            return [Step(found[place - start], shape) for place in places]
        walker, steps = Walker(), list[Step | None]()
        for item in (items[place] for place in places):
            shape = walker.shape(item, row)
            cut = tuple(min(size, most) for size in shape)
            steps.append(None if item is None else Step(block(item, cut), shape))
        return steps

    def where(self, test: Test, held: np.ndarray) -> np.ndarray:
        flags = [
            scan(row, (self.axis_in_row,), test)
            if is_array(row)
            else np.array([passes(step, test) for step in row], bool)
            for row in self.rows
        ]
        return np.concatenate(flags)

    def joined(self, held: np.ndarray) -> np.ndarray:
        step, rows = largest(self.step_shapes), []
        for row, length in zip(self.rows, held.sum(axis=1).tolist(), strict=True):
            if length:  # an empty row has no say in the dtype
                row = np.moveaxis(to_numpy(row), self.axis_in_row, 0) if is_array(row) else row
                rows.append(block(list(row) if isinstance(row, str) else row, (length, *step)))
        return np.concatenate(rows) if rows else np.zeros((0, *step), np.int64)
