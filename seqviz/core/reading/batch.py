"""What reading gives: a Batch of Fields, and the role of each Entry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ..errors import Fault
from ..frameworks import to_numpy
from ..layout import Layout, mask_of, steps_of
from ..roles import Name, Role, named
from .nested import Contents, Shape, largest
from .padding import constant_over, unnamed_pad
from .scanning import Equals, Finite, Test, scan
from .stores import FEW, Dense, Step, Store
from .structure import Path, name_of, rebuilt, standing


@dataclass(frozen=True, eq=False)
class Field:
    """One set of sequences: the whole batch, or one entry of a record."""

    store: Store
    layout: Layout
    pad: Any = None  # given, seen or assumed
    basis: str = "container"  # where the lengths came from: or "mask", "lengths", "pad", "lead"
    time_first: bool = False
    faults: tuple[Fault, ...] = ()  # the input was unusable; the layout is a stand-in to draw
    doubts: tuple[Fault, ...] = ()  # the reading stands, but the data speaks against it
    path: Path = ()
    role: Role = "values"
    mask_axes: tuple[int, int] = (0, 1)  # of the batch and of time, in the mask that was given
    tokenized: bool = False  # as a tokenizer or collator gives it to a transformer

    @property
    def name(self) -> str:
        return name_of(self.path)

    @cached_property
    def named(self) -> Name:
        return named(self.path[-1] if self.path else None)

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
            return np.moveaxis(to_numpy(self.store.values), self.store.axes, (0, 1))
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
        return unnamed_pad(self.store) if isinstance(self.store, Dense) else None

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


class Entry(NamedTuple):
    """One leaf of a record. A batch that is no record is the one entry with the path ()."""

    path: Path
    value: Any
    role: Role
    of: Path | None = None  # the field that it describes; its own path if it is padded by itself
    per_step: bool = False  # it has a value for each step of that field
    axes: tuple[int, int] | None = None  # then those of the batch and of time, unless it is ragged
    pad: Any = None  # and what more padding would hold
    guessed: bool = False  # it may as well be independent of that field
    batch_axis: int | None = None

    @property
    def name(self) -> str:
        return name_of(self.path)


class Labels(NamedTuple):
    """Which steps a loss scores."""

    kind: Literal["next-token", "targets", "tags"]
    field: Field | None  # None if there is only a loss mask
    of: Field  # whose tokens are trained: the ids, or the targets themselves
    # On the grid of `of`, with shifted labels moved back. No token predicts the first column.
    scored: np.ndarray
    shifted: bool = False
    by_chance: bool = False  # a few steps drawn at random, as for a masked language model
    past_end: np.ndarray | bool = False  # rows whose last step is scored, against no step of theirs


@dataclass(frozen=True, eq=False)
class Batch:
    fields: list[Field]
    context: tuple[str, ...] = ()  # a line for each entry that is not a sequence
    parse_spec: str = ""  # only for SequenceExamples
    entries: dict[Path, Entry] = field(default_factory=dict)
    all_labels: tuple[Labels, ...] = ()
    source: Any = None  # the user's object, if the entries stand in it as they are

    @cached_property
    def main(self) -> Field:
        """The ids, or else the first values: what a vocabulary spells, and the others follow."""
        return min(self.fields, key=precedence)

    @property
    def labels(self) -> Labels | None:
        return next(iter(self.all_labels), None)

    def rebuilt(self, values: dict[Path, Any]) -> Any:
        """The batch in the user's own containers, with these entries replaced."""
        if self.source is None:
            raise ValueError(
                "This batch was collated as it was read, so its rows cannot be cut and padded.\n"
                "Pass it collated and padded, as the model takes it. For lists, sv.to_tensor "
                "does that."
            )
        return rebuilt(self.source, {path: e.value for path, e in self.entries.items()} | values)


def precedence(field: Field) -> tuple:
    """Which field leads."""
    guessed = field.basis == "pad"
    return (
        field.role != "values",
        field.basis == "lead",
        standing(field.path),
        (guessed, guessed and not field.layout.padding_share, -len(field.step_shape), field.name),
    )
