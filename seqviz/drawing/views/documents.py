"""The documents that share a row: one colour each, with their positions and offsets."""

from __future__ import annotations

import numpy as np

from ...core.layout import document_offsets, offsets, positions_of
from ...core.wording import count, listed
from ..scene import CellFace, Ink, Scene, prose, stack
from .overview import IMAGE_HEIGHT
from .text_rows import RowStyle, Word, text_rows
from .visible import VisibleCells

_COLOURS = 6  # the seventh is grey, as padding is
_KEY = *(CellFace("", ink, tint=0.7) for ink in range(_COLOURS)), CellFace("", padding=True)


def draw_documents(visible: VisibleCells, scored: np.ndarray | None) -> Scene:
    documents, borders = visible.layout.documents, document_offsets(visible.layout)
    positions = positions_of(visible.layout)
    before = offsets(documents.max(axis=1, initial=-1) + 1)  # documents in the rows above

    def word(row: int, plain: Word) -> Word:
        face, cell = plain.face, (row, plain.column)
        face = face._replace(underlined=scored is not None and bool(scored[cell]))
        if face.padding:
            return plain._replace(face=face)
        number, position = int(before[row] + documents[cell]), positions[cell]
        visible.note(face, f"document {number}, position {position}")
        face = face._replace(ink=number % _COLOURS) if isinstance(face.ink, int) else face
        return Word(face, plain.column, "" if position else str(borders[number]), str(position))

    def note(row: int) -> tuple[str, Ink]:
        return count(int(before[row + 1] - before[row]), "document"), "muted"

    def pixels(rows: np.ndarray, across: int) -> np.ndarray:
        rows = rows[:: -(-len(rows) // IMAGE_HEIGHT)]
        own = documents[np.ix_(rows, visible.columns[:: -(-len(visible.times) // across)])]
        return np.where(own < 0, _COLOURS, (before[rows, None] + own) % _COLOURS).astype(np.uint8)

    word_legend = "A colour is a document. Above: its offset. Below: each step's position in it."
    if scored is not None:
        word_legend += " Underlined: trained."
    bar_legend = "A colour is a document, and a pixel may stand for many steps. Grey: padding."
    style = RowStyle(word, scored, note, pixels, _KEY, word_legend, bar_legend)
    caption = f"offsets = {listed(borders, 10)}   (cu_seqlens, over real steps)"
    above = prose(caption, "mono", "muted", visible.options.width)
    return stack(above, text_rows(visible, style), gap=8)
