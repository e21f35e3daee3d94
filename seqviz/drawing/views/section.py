"""One part of a picture: the fields that it draws, under one heading."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...core.layout import summary
from ...core.reading import Field
from ...core.wording import printable, shorten
from ..scene import Scene
from .layouts import laid_out
from .visible import Options, VisibleCells

ByField = dict[Field, Options]


class Section(NamedTuple):
    heading: str
    all_visible: Sequence[VisibleCells]  # all that it shows, the leading one first
    body: Scene


def layout_section(visible: VisibleCells, fields: int) -> Section:
    """One field in one of the `LAYOUTS`, in a picture of so many fields."""
    field, padded = visible.field, visible.options.view not in ("ragged", "flat")
    heading = named(field, summary(field.layout, padded=padded))
    return Section(heading, [visible], laid_out(visible, fields))


def named(field: Field, heading: str) -> str:
    """The heading, after the field's name if it has one."""
    return f"{printable(shorten(field.name, 60))}: {heading}" if field.name else heading
