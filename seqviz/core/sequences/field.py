"""What reading one set of sequences gives: its values, and where its real steps are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..errors import Fault, Question
from ..frameworks import to_numpy
from ..layout import Layout, mask_of, steps_of
from .nested import Contents, Shape, largest
from .padding import constant_over, repeated_at_end
from .scanning import Equals, Finite, Test, scan
from .stores import FEW, Dense, Step, Store

Role = Literal[
    "values",
    "labels",
    "loss mask",
    "mask",
    "key padding mask",
    "attention mask",  # query by key
    "lengths",
    "positions",
    "offsets",
    "document ids",
    "document lengths",
    "per row",  # no sequence
    "other",
]


@dataclass(frozen=True, eq=False)
class Field:
    """One set of sequences: the whole batch, or one entry of a record."""

    store: Store
    layout: Layout
    pad: Any = None  # the user's, or the value by which the padding was found
    basis: str = "container"  # where the lengths came from: or "mask", "lengths", "pad", "lead"
    time_first: bool = False
    faults: tuple[Fault, ...] = ()  # the input was unusable; the layout is a stand-in to draw
    conflicts: tuple[Fault, ...] = ()  # the reading stands, but some other input speaks against it
    mask_axes: tuple[int, int] = (0, 1)  # of the batch and of time, in the mask that was given
    # The rest is set only for the entries of a record.
    path: tuple = ()
    name: str = ""
    role: Role = "values"
    traits: frozenset[str] = frozenset()  # what its name says: see records/names.py
    precedence: int = 0  # the lowest is the main field
    tokenized: bool = False  # as a tokenizer or collator gives it to a transformer

    @property
    def question(self) -> Question | None:
        """What the user must say before the layout means anything."""
        return next((fault for fault in self.faults if isinstance(fault, Question)), None)

    @cached_property
    def holds_ids(self) -> bool:
        """Whether each step is one whole number."""
        whole = all("int" in dtype for dtype in self.dtype.split(", "))
        return whole and self.step_shapes <= {()}

    @property
    def row_contents(self) -> Sequence[Contents]:
        """The shapes and types in each row, if the rows came one by one."""
        return self.store.row_contents

    @property
    def kind(self) -> str:
        """One of "dense", "sparse", "ragged", "flat" and "packed"."""
        return self.store.kind

    @property
    def source(self) -> Any:
        return self.store.source

    @property
    def dtype(self) -> str:
        return self.store.dtype

    @property
    def step_shapes(self) -> frozenset[Shape]:
        return self.store.step_shapes

    @property
    def step_shape(self) -> Shape:
        """The shape that holds every step."""
        return largest(self.step_shapes)

    @property
    def axes(self) -> tuple[int, int] | None:
        """Those of the batch and of time, if the container holds its padding."""
        return self.store.axes if isinstance(self.store, Dense) else None

    @property
    def axis_in_row(self) -> int:
        return self.store.axis_in_row

    def steps(self, row: int, columns: np.ndarray, most: int = FEW) -> list[Step | None]:
        """These rising columns of the padded row, each cut to `most` values along its axes."""
        if not len(columns):
            return []
        if self.axes:
            return self.store.steps(row, columns, most)
        start, stop = int(columns[0]), int(columns[-1]) + 1
        real = mask_of(self.layout, np.array([row]), range(start, stop))[0, columns - start]
        places = steps_of(self.layout, row, columns[real])
        held = iter(self.store.steps(row, places, most) if len(places) else ())
        shape = self.step_shape if len(self.step_shapes) == 1 else ()
        pad = Step(np.full([min(size, most) for size in shape], self._fill), shape)
        return [next(held) if is_real else pad for is_real in real]

    def array(self) -> np.ndarray:
        """Every value on the CPU, padded, as (batch, time, ...). Never write to it."""
        if isinstance(self.store, Dense):
            values = to_numpy(self.store.values)
            return values if self.axes == (0, 1) else np.moveaxis(values, self.store.axes, (0, 1))
        real, fill = self.store.joined(self._held), np.array(self._fill)
        dtype = np.result_type(real, fill) if fill.dtype.kind in "biufc" else object
        shape = (*self.layout.mask.shape, *real.shape[1:])
        padded = np.full(shape, self._fill, dtype if self._fill else real.dtype)
        padded[self.layout.mask] = real
        return padded

    def equals(self, value: Any) -> np.ndarray:
        """Shape (batch, time): where the container holds a step that is all this value."""
        if isinstance(self.store, Dense):
            return self.store.equals(value)
        return self._where(Equals(value), False)

    def finite(self) -> np.ndarray:
        """Shape (batch, time): False where a step holds NaN or infinity."""
        return self._where(Finite(), True)

    def padding_value(self) -> Any:
        """The one value that the container holds in all its padding, or None."""
        return self._padding_value

    @cached_property
    def _padding_value(self) -> Any:
        store = self.store
        return constant_over(store, ~self.layout.mask) if isinstance(store, Dense) else None

    def trailing_value(self) -> Any:
        """A value that runs out the end of some rows and stands nowhere else, or None."""
        store = self.store
        return next(repeated_at_end(store, "right"), None) if isinstance(store, Dense) else None

    @property
    def _fill(self) -> Any:
        return 0 if self.pad is None else self.pad

    @property
    def _held(self) -> np.ndarray:
        return np.arange(self.layout.width) < self.layout.lengths[:, None]

    def _where(self, test: Test, elsewhere: bool) -> np.ndarray:
        if isinstance(self.store, Dense):
            return scan(self.store.values, self.store.axes, test)
        flags = np.full(self.layout.mask.shape, elsewhere)
        flags[self.layout.mask] = self.store.where(test, self._held)
        return flags

    def noting(self, *assumptions: str) -> Field:
        """With these before the assumptions that it has."""
        if not assumptions:
            return self
        said = assumptions + self.layout.assumptions
        return replace(self, layout=replace(self.layout, assumptions=said))

    def noting_conflicts(self) -> Field:
        return self.noting(*(f"{conflict.message} {conflict.fix}" for conflict in self.conflicts))
