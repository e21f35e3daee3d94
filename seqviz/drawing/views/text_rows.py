"""Rows as running text, with a note above or below a word; or, past what can be read, as bars."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..fonts import text_width
from ..scene import Cell, Face, Ink, Item, Label, Scene, drawing, prose, stack
from .bars import Bar, bars
from .grid import GAP
from .overview import image, marked
from .panels import index_of
from .visible import VisibleCells

_MAX_WORDS, _MAX_WORD_ROWS, _MAX_BARS = 1600, 64, 24
_AT_A_GLANCE = 400  # more words than this come under their overview
_ZOOM = "To read the words, pass rows=slice(0, 8), times=slice(0, 48)."
_HEIGHT = 33  # of a word, with room for its underline
_NOTE = 16  # the height of a line above or below the words


class Word(NamedTuple):
    face: Face
    column: int
    above: str = ""
    below: str = ""


class Telling(NamedTuple):
    """How a view tells its rows."""

    word: Callable[[int, Word], Word]  # restyles a row's plain word
    note: Callable[[int], tuple[str, Ink]]  # at the end of a row
    pixels: Callable[[np.ndarray, int], np.ndarray]  # for these rows, so many pixels across
    key: tuple[Face, ...]  # of those pixels
    in_short: Callable[[int], str]  # what a row's bar shows
    word_legend: str
    bar_legend: str


def text_rows(visible: VisibleCells, telling: Telling) -> Scene:
    def legend(text: str) -> Scene:
        return prose(text, ink="muted", width=min(visible.options.width, 860))

    steps = sum(int(visible.real(row).sum()) for row in visible.rows[: _MAX_WORD_ROWS + 1])
    lines = {}
    if steps <= _MAX_WORDS and len(visible.rows) <= _MAX_WORD_ROWS and len(visible.times) <= 10_000:
        lines = {row: list(_words(visible, row, telling)) for row in visible.rows.tolist()}
    if not visible.times:
        return legend("No row has a step.")
    if not lines or sum(map(len, lines.values())) > 2 * _MAX_WORDS:
        visible.addresses.clear()
        return stack(_overview(visible, telling), legend(f"{telling.bar_legend}\n{_ZOOM}"), gap=8)
    words = stack(_flow(lines, telling, visible.options.width), legend(telling.word_legend), gap=4)
    return stack(_overview(visible, telling), words, gap=16) if steps > _AT_A_GLANCE else words


def _words(visible: VisibleCells, row: int, telling: Telling) -> Iterator[Word]:
    """A run of equal padding is one word."""
    words = []
    for column, face in zip(visible.times, visible.padded(row), strict=True):
        visible.note(
            face, (visible.field.name or "batch") + index_of(visible, str(row), str(column))
        )
        if face.padding and face.ink == "muted":  # a step in time must not split the run
            face = Face(face.text, padding=True)
        if visible.field.axes or not face.padding:
            words.append(telling.word(row, Word(face, column)))
    for _, run in groupby(words, lambda word: (word.face._replace(time=None), word.below)):
        first, *rest = run
        times = f"{len(rest) + 1:,} × " * first.face.padding
        yield first._replace(face=first.face._replace(text=times + first.face.text))


def _flow(lines: dict[int, list[Word]], telling: Telling, room: float) -> Scene:
    every = [word for words in lines.values() for word in words]
    above = _NOTE * any(word.above for word in every)
    pitch = above + _HEIGHT + _NOTE * any(word.below for word in every) + GAP
    notes = {row: telling.note(row) for row in lines}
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
    said = (f"#{row}  {_in_text(words)}   {notes[row][0]}" for row, words in lines.items())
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


def _overview(visible: VisibleCells, telling: Telling) -> Scene:
    rows, times = visible.rows, visible.times
    notes = {row: telling.note(row) for row in rows[:_MAX_BARS].tolist()}
    said = [f"#{row}  {telling.in_short(row)}   {text}" for row, (text, _) in notes.items()]
    room = min(
        visible.options.width - max(text_width(t, "mono") for t, _ in notes.values()) - 60, 840
    )
    times = times[:: max(1, math.ceil(len(times) / room))]
    if len(rows) > _MAX_BARS:
        words = "\n".join([*said[:8], f"and {len(rows) - 8:,} more rows"])
        ends = (f"#{rows[0]}", f"#{rows[-1]}"), (f"t{times.start}", f"t{times.stop - 1}")
        pixels = telling.pixels(rows, len(times))
        return marked(visible, image(pixels, *ends, key=telling.key, width=int(room), words=words))
    lines = [
        Bar(
            visible,
            row,
            f"#{row}",
            22,
            telling.pixels(np.array([row]), len(times)),
            telling.key,
            (),
            *note,
            gap=8,
            ink="muted",
        )
        for row, note in notes.items()
    ]
    return bars(lines, times, min(room / max(len(times), 1), 24), "\n".join(said))
