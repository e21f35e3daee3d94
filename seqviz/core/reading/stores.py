"""The values of a batch, left where they are. Only the cells that are drawn get copied."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..frameworks import adapter_for, dtype_name, is_array, to_numpy
from .nested import Contents, Shape, Walker, is_list
from .scanning import Equals, Test, passes, scan

FEW = 4  # values fetched along each axis of a step


class Step(NamedTuple):
    first: list  # its first few values
    shape: Shape


class Store:
    kind: str  # "dense", "sparse", "ragged", "flat" or "packed"
    source: Any
    dtype: str
    step_shapes: frozenset[Shape]
    row_contents: Sequence[Contents] = ()  # where rows came one by one
    axis_in_row = 0  # of time, in one row taken alone

    def steps(self, row: int, positions: np.ndarray) -> list[Step | None]:
        """By padded column in a dense store, else by position in the row."""
        raise NotImplementedError

    def where(self, test: Test, lengths: np.ndarray, width: int) -> np.ndarray:
        """Shape (batch, width), by the same positions: steps in which every value passes."""
        raise NotImplementedError


def _peek(array: Any, cuts: dict[int, slice], time_axis: int) -> list[Step | None]:
    shape = tuple(size for axis, size in enumerate(array.shape) if axis not in cuts)
    part = to_numpy(array[tuple(cuts.get(a, slice(FEW)) for a in range(len(array.shape)))])
    part = np.moveaxis(part, time_axis, 0)
    flat = part.reshape(len(part), math.prod(part.shape[1:]))
    return [Step(first, shape) for first in flat[:, :FEW].tolist()]


class Dense(Store):
    def __init__(self, values: Any, batch_axis: int, time_axis: int) -> None:
        self.kind, self.source, self.values = "dense", values, values
        self.batch_axis, self.time_axis = batch_axis, time_axis
        self.axis_in_row = time_axis - (time_axis > batch_axis)
        self.shape = tuple(values.shape)
        self.rows, self.width = self.shape[batch_axis], self.shape[time_axis]
        self.dtype = dtype_name(values)
        others = (n for axis, n in enumerate(self.shape) if axis not in (batch_axis, time_axis))
        self.step_shapes = frozenset([tuple(others)])
        self._scans: dict[str, np.ndarray] = {}

    def steps(self, row: int, positions: np.ndarray) -> list[Step | None]:
        start, stop = int(positions[0]), int(positions[-1]) + 1
        if stop - start > 2 * len(positions):  # far apart: leave what lies between
            return [self.steps(row, position[None])[0] for position in positions]
        cuts = {self.batch_axis: slice(row, row + 1), self.time_axis: slice(start, stop)}
        found = _peek(self.values, cuts, self.time_axis)
        return [found[position - start] for position in positions]

    def value_at(self, row: int, column: int) -> Any:
        step = self.steps(int(row), np.array([column]))[0]
        return step.first[0] if step and step.first else None

    def equals(self, value: Any) -> np.ndarray:
        """Shape (batch, time): where the whole step is this value."""
        if 0 in self.shape:
            return np.zeros((self.rows, self.width), bool)
        if repr(value) not in self._scans:
            axes = (self.batch_axis, self.time_axis)
            self._scans[repr(value)] = scan(self.values, axes, Equals(value))
        return self._scans[repr(value)]

    def where(self, test: Test, lengths: np.ndarray, width: int) -> np.ndarray:
        return scan(self.values, (self.batch_axis, self.time_axis), test)


class Joined(Store):
    """All real steps in one array; `locate(rows, positions)` says where."""

    def __init__(self, kind: str, source: Any, values: Any, locate: Callable) -> None:
        self.kind, self.source, self.values, self.locate = kind, source, values, locate
        self.dtype = dtype_name(values)
        self.step_shapes = frozenset([tuple(values.shape)[1:]])

    def steps(self, row: int, positions: np.ndarray) -> list[Step | None]:
        indices = self.locate(row, positions)
        held = indices[indices < self.values.shape[0]]  # a corrupt PackedSequence ends early
        narrow = self.values[(slice(None),) + (slice(FEW),) * (len(self.values.shape) - 1)]
        (shape,) = self.step_shapes
        found = _peek(adapter_for(narrow).take(narrow, held), {0: slice(None)}, 0)
        steps = [step and step._replace(shape=shape) for step in found]
        return steps + [None] * (len(indices) - len(held))

    def where(self, test: Test, lengths: np.ndarray, width: int) -> np.ndarray:
        flags = np.arange(width) < lengths[:, None]
        flags[flags] = scan(self.values, (0,), test)[self.locate(*np.nonzero(flags))]
        return flags


class Rows(Store):
    def __init__(self, source: Any, rows: list, contents: list[Contents], time_axis: int) -> None:
        self.kind, self.source, self.rows, self.row_contents = "ragged", source, rows, contents
        self.axis_in_row = time_axis
        self.step_shapes = frozenset().union(*{row.shapes for row in contents})
        self.dtype = ", ".join(sorted(frozenset().union(*{row.dtypes for row in contents})))

    def steps(self, row: int, positions: np.ndarray) -> list[Step | None]:
        items, axis = self.rows[row], self.axis_in_row
        if is_array(items):
            start, stop = int(positions[0]), int(positions[-1]) + 1
            found = _peek(items, {axis: slice(start, stop)}, axis)
            return [found[position - start] for position in positions]
        walker = Walker()
        chosen = (items[position] for position in positions)
        return [None if s is None else Step(_first(s), walker.shape(s, row)) for s in chosen]

    def where(self, test: Test, lengths: np.ndarray, width: int) -> np.ndarray:
        flags = np.zeros((len(lengths), width), bool)
        for row, items in enumerate(self.rows):
            if is_array(items):
                flags[row, : lengths[row]] = scan(items, (self.axis_in_row,), test)
            else:
                flags[row, : lengths[row]] = [passes(step, test) for step in items]
        return flags


def _first(step: Any) -> list:
    if is_list(step):
        return [value for item in step[:FEW] for value in _first(item)][:FEW]
    if is_array(step):
        few = step[(slice(FEW),) * len(step.shape)] if len(step.shape) else step
        return to_numpy(few).ravel()[:FEW].tolist()
    return [step]
