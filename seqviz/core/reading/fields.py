"""What reading a batch takes, and what it gives."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import Fault
from ..frameworks import is_array, to_numpy
from ..layout import Layout
from ..typeset import brief
from .stores import Store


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
    guides: dict[tuple, Any] = field(default_factory=dict)  # entries that gave lengths or a mask

    @property
    def name(self) -> str:
        return name_of(self.path)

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


def name_of(path: tuple) -> str:
    """The entry as `key=` would take it."""
    if len(path) == 1:
        return path[0] if isinstance(path[0], str) else f"entry {path[0]}"
    return f"entry {path!r}" if path else ""
