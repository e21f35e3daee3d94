"""The views of where one field's steps stand: ragged, padded, sorted, packed or flat."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ...core.reading import Field
from ..scene import MAX_WIDTH, Scene, stack
from . import panels
from .overview import overview
from .panels import Panel, arranged
from .sheet import Sheet

# Past any of these, a field becomes an overview.
MAX_LINES, MAX_LABELLED, _MAX_HEIGHT = 64, 1600, 12_000


def _numbered(*parts: Panel) -> list[Panel]:
    return [part._replace(heading=f"{n}  {part.heading}") for n, part in enumerate(parts, 1)]


def _sorted(sheet: Sheet) -> Scene:
    parts = panels.padded(sheet), panels.by_length(sheet, to_pack=False), panels.restored(sheet)
    return arranged(_numbered(*parts), sheet.options.width, linked=True)


def _packed(sheet: Sheet) -> Scene:
    parts = panels.padded(sheet), panels.by_length(sheet, to_pack=True), panels.packed(sheet)
    return replace(_ending_in_a_strip(sheet, _numbered(*parts), linked=True), travels=True)


def _ending_in_a_strip(sheet: Sheet, parts: list[Panel], *, linked: bool = False) -> Scene:
    """The strip goes underneath, unless the picture is for a wide, low window."""
    room = sheet.options.width
    shelves = [parts] if room > MAX_WIDTH else [parts[:-1], parts[-1:]]
    return stack(*(arranged(shelf, room, linked=linked) for shelf in shelves), gap=20)


def _of(*parts: Callable[[Sheet], Panel]) -> Callable[[Sheet], Scene]:
    return lambda sheet: arranged([part(sheet) for part in parts], sheet.options.width)


LAYOUTS: dict[str, Callable[[Sheet], Scene]] = {
    "ragged": _of(panels.ragged),
    "padded": _of(panels.padded),
    "mask": _of(panels.padded, panels.mask),
    "sorted": _sorted,
    "packed": _packed,
    "flat": lambda sheet: _ending_in_a_strip(sheet, [panels.ragged(sheet), panels.flat(sheet)]),
}


def laid_out(sheet: Sheet, fields: int) -> Scene:
    if _fits(len(sheet.rows), len(sheet.times), sheet.field.time_first, fields):
        body = LAYOUTS[sheet.options.view](sheet)
        if body.height <= _MAX_HEIGHT * min(1, 2 / fields) and body.width <= 2 * MAX_WIDTH:
            return body
    sheet.addresses.clear()
    return overview(sheet)


def fits_labels(field: Field, fields: int) -> bool:
    """Whether the whole field is drawn cell by cell, in a picture of so many fields."""
    return _fits(len(field.layout.lengths), field.layout.width, field.time_first, fields)


def _fits(rows: int, times: int, time_first: bool, fields: int) -> bool:
    room = MAX_LABELLED * min(max(2 / fields, 0.25), 1)
    return (times if time_first else rows) <= MAX_LINES and rows * max(times, 1) <= room
