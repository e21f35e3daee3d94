"""Rows as running text, folded if they are long; or, if more than fit a screen, as bars."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ...core.layout import document_starts
from ...core.wording import count, listed, printable
from ..fonts import text_width, wrap
from ..scene import Cell, CellFace, Ink, Item, Label, Scene, drawing, prose, stack
from .grid import GAP
from .overview import image, marked
from .panels import index_of
from .visible import VisibleCells

FOLDS = '"… N …" stands for N steps that are not drawn.'
_MAX_WORDS, _MAX_WORD_ROWS, _MAX_FOLDED_ROWS = 1600, 64, 16
_AT_A_GLANCE = 400  # more words are folded, unless the user has zoomed in on them
_MAX_CELLS = 20_000  # padding included: more take long to spell
_SCREEN = 760  # the height that folded rows must fit
# Words on each side of a border, and spans at each end of a row: the first pair that fits.
_FOLDS = (8, 20), (5, 20), (3, 20), (3, 6), (3, 2)
_ZOOM = "To read the words, pass rows=slice(0, 4), times=slice(0, 200)."
_HEIGHT = 33  # of a word, with room for its underline
_NOTE = 16  # the height of a line above or below the words


class Word(NamedTuple):
    face: CellFace
    column: int
    above: str = ""
    below: str = ""


Restyle = Callable[[int, Word], Word]  # from a row's plain word to the one that a view draws


class RowStyle(NamedTuple):
    """How a view draws its rows."""

    word: Restyle
    scored: np.ndarray | None
    note: Callable[[int], tuple[str, Ink]]  # at the end of a row
    pixels: Callable[[np.ndarray, int], np.ndarray]  # for these rows, so many pixels across
    key: tuple[CellFace, ...]  # of those pixels
    word_legend: str
    bar_legend: str


def text_rows(visible: VisibleCells, style: RowStyle) -> Scene:
    def over(scene: Scene, legend: str) -> Scene:
        return stack(scene, prose(legend, ink="muted", width=min(room, 860)), gap=6)

    room, rows = visible.options.width, visible.rows[: _MAX_WORD_ROWS + 1].tolist()
    if not visible.times:
        return over(Scene(), "No row has a step.")
    notes, whole = {row: style.note(row) for row in rows}, None
    most = _MAX_WORDS if visible.options.times else _AT_A_GLANCE
    is_few = len(rows) <= _MAX_WORD_ROWS and len(rows) * len(visible.times) <= _MAX_CELLS
    if is_few and sum(visible.real(row).sum() for row in rows) <= most:
        lines = {row: _words(visible, row, style.word) for row in rows}
        whole = over(flow(lines, notes, room), style.word_legend)
        if whole.height <= _SCREEN or visible.options.times:
            return whole
    for fold in _FOLDS if len(rows) <= _MAX_FOLDED_ROWS else ():
        lines = {row: folded(visible, row, style.scored, style.word, *fold) for row in rows}
        if (scene := flow(lines, notes, room)).height <= _SCREEN:
            hint = visible.options.zoom_hint or "To see them, pass times=."
            return over(scene, f"{style.word_legend}\n{FOLDS} {hint}")
    hint = visible.options.zoom_hint or _ZOOM
    return whole or over(_overview(visible, style), f"{style.bar_legend}\n{hint}")


def _spans(visible: VisibleCells, row: int, scored: np.ndarray | None) -> list[range]:
    """The columns between borders: of padding, of documents, of what is trained or marked."""
    flags = visible.layout.mask, scored, *visible.options.marks.values()
    is_border = np.diff([f[row, visible.columns] for f in flags if f is not None]).any(axis=0)
    if visible.layout.has_documents:
        is_border |= document_starts(visible.layout)[row, visible.columns[1:]]
    return [visible.times[a:b] for a, b in pairwise([0, *np.flatnonzero(is_border) + 1, None])]


def folded(
    visible: VisibleCells, row: int, scored: np.ndarray | None, word: Restyle, kept: int, ends: int
) -> list[Word]:
    """A row with `kept` words at both ends of each span, and so many spans at its own `ends`."""

    def words(times: range) -> list[Word]:
        part = VisibleCells(visible.field, visible.options, times)
        part.addresses = visible.addresses
        return _words(part, row, word)

    pieces, spans = [], list(filter(len, _spans(visible, row, scored)))
    left_out = spans[ends:-ends] if len(spans) > 2 * ends + 1 else []
    for span in spans[:ends] + spans[-ends:] if left_out else spans:
        if not visible.layout.mask[row, span.start] and visible.field.padding_value() is not None:
            (first,) = words(span[:1])
            pieces.append([_with_text(first, first.face.text.replace("1", f"{len(span):,}", 1))])
        elif len(span) > 2 * kept + 3:
            fold = f" … {len(span) - 2 * kept:,} … "
            between = [_with_text(first, fold) for first in words(span[kept : kept + 1])]
            pieces.append(words(span[:kept]) + between + words(span[-kept:]))
        else:
            pieces.append(words(span))
    if left_out:
        start, stop = left_out[0].start, left_out[-1].stop
        face = CellFace(f"… {stop - start:,} in {len(left_out):,} spans …", tint=0.1)
        for ink, cells in reversed(visible.options.marks.items()):
            if cells[row, start:stop].any():
                face = face._replace(ink=ink, marked=True)
        pieces.insert(ends, [Word(face, start)])
    has_spaces = any("␣" in one.face.text for piece in pieces for one in piece)
    glue, room = "" if has_spaces else " ", visible.options.width - 180
    return [one for piece in pieces if piece for one in _run_together(piece, glue, room)]


def _run_together(words: list[Word], glue: str, room: float) -> list[Word]:
    """As running text, unless they bear notes."""
    if any(word.above or word.below for word in words):
        return words
    text = glue.join(word.face.text for word in words)
    text = re.sub("(?<=.)[␣ ]+(?=.)", " ", text)  # at a border, a space stays visible
    return [_with_text(words[0], line) for line in wrap(text, "cell", room)]


def _with_text(word: Word, text: str) -> Word:
    """A word that looks like this one, and stands for no single token."""
    return Word(word.face._replace(text=text, token=None), word.column)


def _words(visible: VisibleCells, row: int, restyle: Restyle) -> list[Word]:
    """A run of equal padding is one word."""
    words, joined, name = [], [], printable(visible.field.name or "batch")
    for column, face in zip(visible.times, visible.padded(row), strict=True):
        visible.note(face, name + index_of(visible, str(row), str(column)))
        if face.padding and face.ink == "muted":  # a step in time must not split the run
            face = CellFace(face.text, padding=True)
        if visible.field.axes or not face.padding:
            words.append(restyle(row, Word(face, column)))
    for _, run in groupby(words, lambda word: (word.face._replace(time=None), word.below)):
        first, *rest = run
        if first.face.padding:
            text = f"{len(rest) + 1:,} × {first.face.text}"
            first = first._replace(face=first.face._replace(text=text))
        joined.append(first)
    return joined


def flow(lines: dict[int, list[Word]], notes: dict[int, tuple[str, Ink]], room: float) -> Scene:
    """Each row's words from left to right, wrapped, between its number and its note."""
    every = [word for words in lines.values() for word in words]
    above = _NOTE * any(word.above for word in every)
    pitch = above + _HEIGHT + _NOTE * any(word.below for word in every) + GAP
    margin = max(text_width(text, "mono") for text, _ in notes.values()) + 20
    left = math.ceil(text_width(f"#{max(lines)}", "mono")) + 10
    if any(sum(_width(word) + GAP for word in w) > room - margin - left for w in lines.values()):
        left = max(left, math.ceil(text_width(f"t{max(w.column for w in every)}", "small")) + 10)
    items: list[Item] = []
    y, right, firsts = above, left, {}
    for row, words in lines.items():
        x, firsts[row] = left, y + _HEIGHT / 2
        items.append(Label(left - 10, y + _HEIGHT / 2, f"#{row}", anchor="end"))
        for word in words:
            width = _width(word)
            if x > left and x + width > room - margin:
                x, y = left, y + pitch
                items.append(
                    Label(x - 10, y + _HEIGHT / 2, f"t{word.column}", "small", "muted", "end")
                )
            items.append(Cell(x, y, width, _HEIGHT, word.face))
            if word.above:
                items.append(Label(x, y - _NOTE / 2, word.above, "strong", anchor="start"))
            if word.below:
                items.append(Label(x + width / 2, y + _HEIGHT + _NOTE / 2, word.below, "small"))
            x += width + GAP
            right = max(right, x)
        y += pitch + 9
    items += [
        Label(right + margin, firsts[r], t, "mono", ink, "end") for r, (t, ink) in notes.items()
    ]
    said = (f"#{row}  {_in_text(words)}   {notes[row][0]}".rstrip() for row, words in lines.items())
    return drawing(items, right + margin, y - above, "\n".join(said))


def _width(word: Word) -> int:
    notes = text_width(word.above, "strong"), text_width(word.below, "small") + 4
    return math.ceil(max(20, text_width(word.face.text, "cell") + 12, *notes))


def _in_text(words: Sequence[Word]) -> str:
    """What is underlined stands in square brackets."""

    def spelled(word: Word) -> str:
        text = word.face.in_text()
        if word.below:
            text += f"/{word.below}"
        return f"{word.above}| {text}" if word.above else text

    parts = groupby(words, lambda word: word.face.underlined)
    return " ".join(
        ("[{}]" if on else "{}").format(" ".join(map(spelled, run))) for on, run in parts
    )


def _in_short(visible: VisibleCells, row: int, scored: np.ndarray | None) -> str:
    """The lengths of a row's first spans, in the brackets that their words would have."""
    parts = []
    for span in _spans(visible, row, scored):
        text = f"{len(span):,}" if visible.layout.mask[row, span.start] else f"({len(span):,})"
        parts.append(f"[{text}]" if scored is not None and scored[row, span.start] else text)
    return listed(parts, 8)[1:-1]


def _overview(visible: VisibleCells, style: RowStyle) -> Scene:
    """An image in which each row is a bar."""
    rows, times, room = visible.rows, visible.times, int(min(visible.options.width - 60, 840))
    said = [
        f"#{row}  {_in_short(visible, row, style.scored)}   {style.note(row)[0]}"
        for row in rows[:8].tolist()
    ]
    if len(rows) > 8:
        said.append(f"and {count(len(rows) - 8, 'more row')}")
    ends = (f"#{rows[0]}", f"#{rows[-1]}"), (f"t{times.start}", f"t{times.stop - 1}")
    pixels = style.pixels(rows, len(times[:: math.ceil(len(times) / room)]))
    return marked(visible, image(pixels, *ends, key=style.key, width=room, words="\n".join(said)))
