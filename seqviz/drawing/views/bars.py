"""Rows as bars along one time axis: images, framed where they are real, padded or marked."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..fonts import text_width
from ..scene import Cell, CellFace, Item, Label, Raster, Scene, drawing
from .grid import GAP, HEADER
from .scale import KEY
from .visible import VisibleCells

_THINNEST_MARK = 5


class Bar(NamedTuple):
    visible: VisibleCells
    row: int
    name: str
    note: str
    gap: float  # above it
    height: float
    pixels: np.ndarray | None = None  # indices into the KEY of values
    faces: Sequence[CellFace] = ()  # in place of an image


def bars(lines: Sequence[Bar], times: range, pitch: float, words: str) -> Scene:
    """A column is `pitch` wide, and stands for `times.step` steps."""
    left = math.ceil(max(text_width(bar.name, "mono") for bar in lines)) + 10
    right = left + len(times) * pitch
    items: list[Item] = [*_axis(times, left, pitch)]
    y = HEADER - lines[0].gap
    for bar in lines:
        y += bar.gap
        middle = y + bar.height / 2
        items.append(Label(left - 10, middle, bar.name, anchor="end"))
        items.append(Label(right + 10, middle, bar.note, anchor="start"))
        for column, face in enumerate(bar.faces):
            items.append(Cell(left + column * pitch, y, pitch - GAP, bar.height, face))
        if bar.pixels is not None and bar.pixels.size:
            width = len(bar.visible.times[:: times.step]) * pitch
            items.append(Raster(left, y, width, bar.height, bar.pixels, KEY))
            for start, stop, face in _frames(bar, times.step):
                width = max((stop - start) * pitch, _THINNEST_MARK if face.marked else 0)
                items.append(Cell(left + start * pitch, y, width, bar.height, face))
        y += bar.height
    notes = max(text_width(bar.note, "mono") for bar in lines)
    all_visible = dict.fromkeys(bar.visible for bar in lines)
    words = "\n".join(
        [words, *(line for visible in all_visible for line in visible.marks_in_words())]
    )
    return drawing(items, max(right + 10 + notes, left + 60), y + 2, words)


def _runs(flags: np.ndarray) -> list[list[int]]:
    """The start and stop of each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _axis(times: range, left: float, pitch: float) -> Iterator[Label]:
    widest = text_width(f"t{times.stop} ", "small")
    every = next(n * 10**e for e in range(9) for n in (1, 2, 5) if n * 10**e * pitch >= widest)
    for column in range(0, len(times), every * (2 if pitch < 3 else 1)):
        x = left + (column + 0.5) * pitch
        if column == 0 or x + widest / 2 < left + len(times) * pitch + 12:
            yield Label(x, HEADER / 2 - 2, f"t{times[column]}", "small", "muted")


def _frames(bar: Bar, stride: int) -> Iterator[tuple[int, int, CellFace]]:
    visible, frame = bar.visible, CellFace("", bar.row, clear=True)
    real = visible.real(bar.row)[::stride]
    kinds = [(~real & bool(visible.field.axes), frame._replace(padding=True)), (real, frame)]
    marks = {ink: cells[bar.row, visible.columns] for ink, cells in visible.options.marks.items()}
    if (now := visible.options.step) is not None:
        marks["text"] = (visible.columns == now) & (visible.real(bar.row) | visible.is_shifted)
    for ink, flags in reversed(marks.items()):
        anywhere = np.logical_or.reduceat(flags, np.arange(0, len(flags), stride))
        kinds.append((anywhere, frame._replace(ink=ink, marked=True)))
    return ((start, stop, face) for flags, face in kinds for start, stop in _runs(flags))
