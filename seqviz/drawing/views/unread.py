"""A batch that the reader asks about: the question, and its first cells as they lie."""

from __future__ import annotations

from ...core.reading import Field
from ..scene import CellFace, Scene, prose, stack
from .grid import grid
from .spelling import spell
from .visible import Options, VisibleCells

_MOST_LINES, _MOST_COLUMNS, _PROSE = 12, 16, 760


def under_question(field: Field, options: Options) -> Scene:
    """No cell is coloured as a row or hatched as padding, and no length is given."""
    visible = VisibleCells(field, options)
    lines, columns = visible.rows[:_MOST_LINES].tolist(), visible.columns[:_MOST_COLUMNS]
    cells = [
        [CellFace(spell(step, options.vocab)) for step in field.steps(line, columns)]
        for line in lines
    ]
    sizes = len(field.layout.lengths), field.layout.width
    caption = f"As it lies: {sizes[0]:,} by {sizes[1]:,}"
    if field.step_shape:
        caption += f", each cell of shape {field.step_shape}"
    if (len(lines), len(columns)) != sizes:
        caption += f". Showing {len(lines)} by {len(columns)}"
    width = min(options.width, _PROSE)
    return stack(
        prose("Which reading is right?", "heading"),
        prose(str(field.question), ink="warn", width=width),
        prose(caption, ink="muted", width=width),
        grid(cells, list(map(str, lines)), list(map(str, columns)), room=options.width),
        gap=6,
    )
