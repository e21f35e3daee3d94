"""The views of where one field's steps stand: ragged, padded, sorted, packed or flat."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ...core.reading import Field
from ..scene import MAX_WIDTH, Scene, stack
from . import panels
from .overview import overview
from .panels import Panel, arranged
from .visible import VisibleCells

# Past any of these, a field becomes an overview.
MAX_LINES, MAX_LABELLED, _MAX_HEIGHT = 64, 1600, 12_000


def _numbered(*parts: Panel) -> list[Panel]:
    return [part._replace(heading=f"{n}  {part.heading}") for n, part in enumerate(parts, 1)]


def _sorted(visible: VisibleCells) -> Scene:
    parts = (
        panels.padded(visible),
        panels.by_length(visible, to_pack=False),
        panels.restored(visible),
    )
    return arranged(_numbered(*parts), visible.options.width, linked=True)


def _packed(visible: VisibleCells) -> Scene:
    parts = panels.padded(visible), panels.by_length(visible, to_pack=True), panels.packed(visible)
    return replace(_ending_in_a_strip(visible, _numbered(*parts), linked=True), travels=True)


def _ending_in_a_strip(visible: VisibleCells, parts: list[Panel], *, linked: bool = False) -> Scene:
    """The strip goes underneath, unless the picture is for a wide, low window."""
    room = visible.options.width
    shelves = [parts] if room > MAX_WIDTH else [parts[:-1], parts[-1:]]
    return stack(*(arranged(shelf, room, linked=linked) for shelf in shelves), gap=20)


def _of(*parts: Callable[[VisibleCells], Panel]) -> Callable[[VisibleCells], Scene]:
    return lambda visible: arranged([part(visible) for part in parts], visible.options.width)


LAYOUTS: dict[str, Callable[[VisibleCells], Scene]] = {
    "ragged": _of(panels.ragged),
    "padded": _of(panels.padded),
    "mask": _of(panels.padded, panels.mask),
    "sorted": _sorted,
    "packed": _packed,
    "flat": lambda visible: _ending_in_a_strip(
        visible, [panels.ragged(visible), panels.flat(visible)]
    ),
}


def laid_out(visible: VisibleCells, fields: int) -> Scene:
    if _fits(len(visible.rows), len(visible.times), visible.field.time_first, fields):
        body = LAYOUTS[visible.options.view](visible)
        if body.height <= _MAX_HEIGHT * min(1, 2 / fields) and body.width <= 2 * MAX_WIDTH:
            return body
    visible.addresses.clear()
    return overview(visible)


def fits_labels(field: Field, fields: int) -> bool:
    """Whether the whole field is drawn cell by cell, in a picture of so many fields."""
    return _fits(len(field.layout.lengths), field.layout.width, field.time_first, fields)


def _fits(rows: int, times: int, time_first: bool, fields: int) -> bool:
    room = MAX_LABELLED * min(max(2 / fields, 0.25), 1)
    return (times if time_first else rows) <= MAX_LINES and rows * max(times, 1) <= room
