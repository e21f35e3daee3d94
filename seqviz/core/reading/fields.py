"""What reading a batch takes, and what it gives."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import Fault
from ..frameworks import is_array, to_numpy
from ..layout import Layout, mask_of, steps_of
from ..typeset import brief
from .nested import Shape, largest
from .scanning import Equals, Finite, Test, scan
from .stores import FEW, Dense, Step, Store


@dataclass(frozen=True, eq=False)
class How:
    """The keywords that every public function shares."""

    mask: Any = None
    key_padding_mask: Any = None
    pad: Any = None
    side: Any = None
    batch_first: bool | None = None
    time_axis: int | None = None
    key: Any = None

    def __post_init__(self) -> None:
        if self.side not in (None, "right", "left"):
            raise ValueError(
                f'side is {brief(self.side)}, but it must be "right" or "left".\n'
                'Keras calls them "post" and "pre".'
            )
        if not isinstance(self.batch_first, bool | np.bool_ | None):
            raise TypeError(f"batch_first is {brief(self.batch_first)}; pass True or False.")
        if not isinstance(self.time_axis, int | np.integer | None):
            raise TypeError(f"time_axis is {brief(self.time_axis)}; pass an axis number, like 2.")
        if self.mask is not None and self.key_padding_mask is not None:
            raise ValueError(
                "Both mask= and key_padding_mask= were given, and one is the inverse of the "
                "other.\nPass one: mask is True on real steps, key_padding_mask on padding."
            )
        if is_array(self.pad) and not len(self.pad.shape):
            object.__setattr__(self, "pad", to_numpy(self.pad).item())
        if not isinstance(self.pad, int | float | complex | str | bytes | None):
            raise TypeError(
                f"pad is {brief(self.pad)}, but it must be one number or string, such as 0."
            )

    @property
    def has_mask(self) -> bool:
        return self.mask is not None or self.key_padding_mask is not None


@dataclass(frozen=True, eq=False)
class Field:
    """One set of sequences: the whole batch, or one entry of a record."""

    store: Store
    layout: Layout
    pad: Any = None  # given, seen or assumed
    basis: str = "container"  # where the lengths came from: also "mask", "lengths" or "pad"
    time_first: bool = False
    faults: tuple[Fault, ...] = ()  # the input was unusable; the layout is a stand-in to draw
    doubts: tuple[Fault, ...] = ()  # the reading stands, but the data speaks against it
    path: tuple = ()
    role: str = "values"
    guides: dict[tuple, Any] = field(default_factory=dict)  # entries that gave lengths or a mask

    @property
    def name(self) -> str:
        return name_of(self.path)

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


@dataclass(frozen=True, eq=False)
class Batch:
    fields: list[Field]
    context: tuple[str, ...] = ()  # a line for each entry that holds one value a row
    parse_spec: str = ""  # only for SequenceExamples

    @property
    def main(self) -> Field:
        """The ids, or else the first values: what a vocabulary spells, and the others follow."""
        ids = ("input_ids", "tokens", "ids")
        return min(self.fields, key=lambda f: (f.name not in ids, f.role != "values"))


def name_of(path: tuple) -> str:
    """The entry as `key=` would take it."""
    if len(path) == 1:
        return path[0] if isinstance(path[0], str) else f"entry {path[0]}"
    return f"entry {path!r}" if path else ""
