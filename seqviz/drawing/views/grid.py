"""Cells in labelled lines and columns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

from ..fonts import Style, text_width
from ..scene import MAX_WIDTH, Cell, CellFace, Item, Label, Scene, drawing, stack

CELL, GAP, HEADER = 29, 3, 22
PITCH = CELL + GAP
SPACER = 8


class Margin(NamedTuple):
    """A titled run of labels, one for each line (to the right) or column (below)."""

    title: str
    labels: Sequence[str]
    style: Style = "mono"


def line_middle(line: int) -> float:
    return HEADER + line * PITCH + CELL / 2


def cell_width(faces: Iterable[CellFace | None], labels: Iterable[str]) -> int:
    texts = {face.text for face in faces if face}
    widths = [text_width(text, "cell") + 10 for text in texts]
    return math.ceil(max([CELL, *widths, *(text_width(label, "small") + 1 for label in labels)]))


def grid(
    faces: Sequence[Sequence[CellFace | None]],
    row_labels: Sequence[str],
    column_labels: Sequence[str],
    *,
    right: Sequence[Margin] = (),
    below: Sequence[Margin] = (),
    room: float = MAX_WIDTH,
    least: tuple[int, int] = (CELL, CELL),
) -> Scene:
    """Cells are at least `least` wide and high. A grid wider than `room` continues underneath.

    None leaves a gap, and an unlabelled line or column of them is a narrow one.
    """
    labelled = zip(column_labels, *(margin.labels for margin in below), strict=True)
    widths = [
        max(least[0], cell_width((line[column] for line in faces), labels))
        if any(labels) or any(line[column] for line in faces)
        else SPACER
        for column, labels in enumerate(labelled)
    ]
    names = [*row_labels, *(margin.title for margin in below)]
    lines = zip_longest(names, faces, fillvalue=())
    heights = [least[1] if name or any(line) else SPACER for name, line in lines]
    tops = [*accumulate((height + GAP for height in heights), initial=HEADER)]
    middles = [top + height / 2 for top, height in zip(tops, heights, strict=False)]
    left = math.ceil(max((text_width(name, "mono") for name in names), default=0))
    margins = [
        math.ceil(max(text_width(text, "mono") for text in [m.title, *m.labels])) + 14
        for m in right
    ]

    def band(columns: range) -> Scene:
        items: list[Item] = [
            Label(
                left,
                middles[line],
                name,
                anchor="end",
                ink="text" if line < len(faces) else "muted",
            )
            for line, name in enumerate(names)
        ]
        x = left + 10
        for column in columns:
            width = widths[column]
            items.append(
                Label(x + width / 2, HEADER / 2 - 2, column_labels[column], "small", "muted")
            )
            for line, cells in enumerate(faces):
                if face := cells[column]:
                    items.append(Cell(x, tops[line], width, heights[line], face))
            for line, margin in enumerate(below, len(faces)):
                label = margin.labels[column]
                items.append(Label(x + width / 2, middles[line], label, margin.style))
            x += width + GAP
        for margin, width in zip(right, margins, strict=True):
            items.append(Label(x + width / 2, HEADER / 2 - 2, margin.title, "small", "muted"))
            for line, label in enumerate(margin.labels):
                items.append(Label(x + width / 2, middles[line], label, margin.style))
            x += width
        return drawing(items, x, tops[-1])

    return stack(*map(band, _bands(widths, room - left - 10 - sum(margins))), gap=12)


def _bands(widths: list[int], room: float) -> list[range]:
    total = sum(widths) + GAP * len(widths)
    even = total / math.ceil(total / room) if total > room > 0 else total
    starts, used = [0], 0
    for column, width in enumerate(widths):
        if used and (used + width > room or used >= even):
            starts.append(column)
            used = 0
        used += width + GAP
    return [range(*ends) for ends in zip(starts, [*starts[1:], len(widths)], strict=True)]
