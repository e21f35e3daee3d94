"""An entry of a record while it is read: its value, what its name says, and the role it got."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import MAX_CELLS, Question
from ..frameworks import is_array, to_numpy
from ..reading import Role
from ..sequences.arguments import numbers_from
from ..sequences.containers import padded_shape
from ..sequences.nested import Shape
from ..structure import Path, rank
from ..wording import brief, listed
from .names import Name, named

MASKS: tuple[Role, ...] = ("mask", "key padding mask")
GUIDES: tuple[Role, ...] = ("lengths", *MASKS)  # they say where a field's padding is
DOCUMENTS: tuple[Role, ...] = ("positions", "offsets", "document ids", "document lengths")
DRAWN: tuple[Role, ...] = ("values", "labels", "loss mask", "positions", "document ids", "other")


@dataclass(eq=False)
class RawEntry:
    value: Any
    path: Path = ()  # empty if the value came as an argument
    role: Role = "other"
    is_stated: bool = False  # a keyword gave the role
    covers_grid: bool = False  # lengths= or mask=, which hold for every field of that shape
    owner: RawEntry | None = None  # the field that it describes, or whose layout it has
    question: Question | None = None  # about this field, raised by another entry

    @cached_property
    def name(self) -> Name:
        return named(self.path[-1] if self.path else None)

    @property
    def is_unnamed(self) -> bool:
        return bool(self.path) and isinstance(self.path[-1], int)

    @cached_property
    def rank(self) -> int:
        return rank(self.value) or 0

    @cached_property
    def shape(self) -> Shape | None:
        """None unless it is, or could be, a padded tensor."""
        return padded_shape(self.value) if self.rank > 1 else None

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """Its values, if they are a block of numbers that is small enough to copy."""
        if is_array(self.value) and math.prod(self.value.shape) > MAX_CELLS:
            return None
        try:
            return numbers_from(self.value, "") if self.rank else None
        except TypeError:
            return None

    def integers(self, rank: int) -> np.ndarray | None:
        """Its values, if they are whole numbers on so many axes."""
        values = self.numbers if self.rank == rank else None
        return values if values is not None and values.size and values.dtype.kind in "iu" else None

    @property
    def is_binary(self) -> bool:
        return self.numbers is not None and bool(((self.numbers == 0) | (self.numbers == 1)).all())

    def is_on_grid_of(self, other: RawEntry) -> bool:
        """Whether its first two axes are the other's, in either order."""
        if self.shape is None or other.shape is None:
            return False
        return self.shape[:2] in (other.shape[:2], other.shape[1::-1])


def context_line(name: str, value: Any) -> str:
    """How a picture lists an entry that is no sequence."""
    if not rank(value):
        is_number = is_array(value) and not len(value.shape)
        return f"{name}: {brief(to_numpy(value).item() if is_number else value)}"
    if is_array(value) and len(value.shape) > 2:
        return f"{name}: shape {tuple(value.shape)}"
    if not (is_array(value) or hasattr(value, "__getitem__")) or (rank(value) or 0) > 2:
        return f"{name}: {brief(value)}"
    total = value.shape[0] if is_array(value) else len(value)
    first = [to_numpy(item).tolist() if is_array(item) else item for item in value[:8]]
    shown = [f"{item:.3g}" if isinstance(item, float) else brief(item) for item in first]
    more = f", … {total - len(shown):,} more" if total > len(shown) else ""
    return f"{name}: {listed(shown)[:-1]}{more}]"
