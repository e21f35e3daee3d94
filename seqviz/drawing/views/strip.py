"""Cells end to end, in bracketed groups: the data of a packed or a flat batch."""

from __future__ import annotations

from typing import NamedTuple

from ..fonts import text_width
from ..scene import Cell, CellFace, Item, Label, Link, Scene, drawing
from .grid import CELL, GAP, HEADER, cell_width

_BETWEEN = 14


class StripCell(NamedTuple):
    place: int
    face: CellFace
    tag: str  # where it came from, as "#1"


class Group(NamedTuple):
    name: str
    start: int
    size: int  # of the whole group: a zoomed picture holds only some entries
    entries: list[StripCell]


def strip(name: str, groups: list[Group], room: float) -> Scene:
    left = round(text_width(name, "mono")) + 10
    bracket = HEADER + CELL + 22
    pitch = bracket + 54
    items: list[Item] = []
    x, y, widest = left, 0, left

    def close(group: Group, start: int, end: int) -> None:
        line, middle = y + bracket, (start + end) / 2
        items.append(Link(((start, line - 3), (start, line + 4), (end, line + 4), (end, line - 3))))
        items.append(Label(middle, line + 16, group.name, "small", "muted"))
        items.append(Label(middle, line + 34, str(group.size), "strong"))

    for group in groups:
        labels = (group.name, f"{group.size} ")
        widths = [cell_width([e.face], (f"{e.place} ", e.tag, *labels)) for e in group.entries]
        whole = sum(widths) + GAP * len(widths) or cell_width([], labels) + GAP
        if x + whole > room and x > left:
            x, y = left, y + pitch
        start = x
        for entry, width in zip(group.entries, widths, strict=True):
            if x + width > room and x > start:
                close(group, start, x - GAP)
                x, y, start = left, y + pitch, left
            middle = x + width / 2
            items.append(Label(middle, y + HEADER / 2 - 2, str(entry.place), "small", "muted"))
            items.append(Cell(x, y + HEADER, width, CELL, entry.face))
            items.append(Label(middle, y + HEADER + CELL + 10, entry.tag, "small", "muted"))
            x += width + GAP
            widest = max(widest, x)
        x += 0 if widths else whole
        close(group, start, x - GAP)
        widest, x = max(widest, x), x + _BETWEEN
    items.append(Label(left - 10, HEADER + CELL / 2, name, ink="muted", anchor="end"))
    return drawing(items, widest, y + pitch - 10, _words(name, groups))


def _words(name: str, groups: list[Group]) -> str:
    places = [f"{name}[{group.start}:{group.start + group.size}]" for group in groups]
    names, widest = (
        max(map(len, texts), default=0) for texts in ([g.name for g in groups], places)
    )
    lines = []
    for group, place in zip(groups, places, strict=True):
        cells = (e.face.in_text() + (e.tag if e.tag.startswith("#") else "") for e in group.entries)
        lines.append(f"{group.name:{names}}  {place:{widest}}  {'  '.join(cells)}".rstrip())
    return "\n".join(lines)
