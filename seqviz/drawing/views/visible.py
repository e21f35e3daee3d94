"""The part of one field that is drawn, and the face of each of its cells."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.layout import columns_of, mask_of, steps_of
from ...core.reading import Field, Step
from ...core.wording import brief, count, listed
from ..scene import MAX_WIDTH, CellFace, Ink, Token
from .spelling import LONGEST_WORD, Vocab, spell, spell_value


@dataclass(frozen=True, eq=False)
class Options:
    view: str = "auto"
    vocab: Vocab | None = None
    rows: Any = None  # a slice, a row's number, or several
    times: slice | None = None
    step: int | None = None
    marks: dict[Ink, np.ndarray] = field(default_factory=dict)  # shaped like the mask
    width: float = MAX_WIDTH  # the room that panels are arranged in
    playing: bool = False  # keep the room that any step needs, so that the size never changes
    pad: Any = None  # as the user gave it: "values" looks for it inside the steps too
    tags: Vocab | None = None  # spells the fields that `vocab` is not for
    end: int | None = None  # the id of the end token
    zoom_hint: str = ""  # from a widget, in place of the advice to pass rows= and times=

    def __post_init__(self) -> None:
        if self.step is not None and not (
            isinstance(self.step, int | np.integer) and self.step >= 0
        ):
            raise ValueError(f"step is {brief(self.step)}; pass a time step, counted from 0.")


def window(chosen: Any, size: int, keyword: str) -> range:
    if chosen is None:
        return range(size)
    if not isinstance(chosen, slice | range):
        raise TypeError(f"{keyword} is {brief(chosen)}; pass a slice, as in {keyword}=slice(0, 8).")
    picked = range(size)[chosen.start : chosen.stop : chosen.step]
    if picked.step < 1 or (keyword == "times" and picked.step > 1):
        raise ValueError(f"{keyword} is {chosen}; leave out its step, as in slice(0, 8).")
    if size and not picked:
        raise ValueError(
            f"{keyword} is {chosen}, which selects nothing; choose from 0 to {size - 1}."
        )
    return picked


def _rows(chosen: Any, size: int) -> np.ndarray:
    if not isinstance(chosen, int | np.integer | list | tuple | np.ndarray):
        picked = window(chosen, size, "rows")
        return np.arange(picked.start, picked.stop, picked.step)
    rows = np.atleast_1d(chosen)
    are_numbers = rows.ndim == 1 and rows.dtype.kind in "iu" and rows.size
    if not are_numbers or rows.min() < -size or rows.max() >= size:
        raise ValueError(
            f"rows is {brief(chosen)}, but the batch has the rows 0 to {size - 1}.\n"
            "Pass a row's number, a list of them, or a slice."
        )
    return np.unique(rows % size)


class VisibleCells:
    """A step is a position among a row's real steps; a column is a position in the padded row."""

    def __init__(self, field: Field, options: Options, times: range | None = None) -> None:
        self.field, self.layout, self.options = field, field.layout, options
        self.rows = _rows(options.rows, len(self.layout.lengths))
        self.times = window(options.times, self.layout.width, "times") if times is None else times
        self.window = slice(self.times.start, self.times.stop)
        self.columns = np.arange(self.times.start, self.times.stop)
        is_left = self.layout.side == "left" and self.layout.padding_share > 0
        self.is_shifted = is_left or self.layout._holes is not None
        # An RNN that is given the padded tensor reads a column at a time, whatever it holds.
        self.reads_columns = self.is_shifted and options.view not in ("ragged", "packed", "flat")
        # In running text a long word widens no column.
        self._longest = (
            2 * LONGEST_WORD if options.view in ("labels", "documents") else LONGEST_WORD
        )
        self.addresses: dict[Token, str] = {}
        self._faces: dict[tuple[int, int], CellFace] = {}

    def padded(self, row: int) -> list[CellFace]:
        """The row as it stands in the padded tensor."""
        real = self.real(row)
        steps = iter(steps_of(self.layout, row, self.columns[real]).tolist())
        held = self.field.steps(row, self.columns)
        return [
            self._real(row, next(steps), column, value)
            if is_real
            else self._padding(row, column, value)
            for column, is_real, value in zip(self.times, real.tolist(), held, strict=True)
        ]

    def unpadded(self, row: int) -> list[CellFace]:
        """The row's real steps."""
        steps = np.arange(self.times.start, min(self.times.stop, self.layout.lengths[row]))
        columns = columns_of(self.layout, row, steps)
        places = zip(steps.tolist(), columns.tolist(), self.field.steps(row, columns), strict=True)
        return [self._real(row, *place) for place in places]

    def real(self, row: int) -> np.ndarray:
        """Which of the row's drawn columns are real."""
        return mask_of(self.layout, np.array([row]), self.times)[0]

    def filler(self) -> CellFace:
        """Padding that the batch does not hold."""
        pad = 0 if self.field.pad is None else self.field.pad
        return CellFace(spell_value(pad, self.options.vocab), padding=True)

    def marks_in_words(self) -> list[str]:
        """For the text of an image, which has no cell to mark."""
        said = []
        for ink, cells in self.options.marks.items():
            if (flags := cells[self.rows, self.window]).any():
                rows = listed(self.rows[flags.any(axis=1)], 8)
                said.append(f"» {count(int(flags.sum()), 'cell')} marked ({ink}), in rows {rows}")
        return said

    def note(self, face: CellFace, address: str) -> None:
        """Record one more place in which a token is drawn."""
        if face.token:
            self.addresses[face.token] += f"   {address}"

    def _real(self, row: int, step: int, column: int, value: Step | None) -> CellFace:
        if (row, step) not in self._faces:
            token, text = (self.field.name, row, step), self._spell(value)
            self.addresses[token] = self._spell(value, longest=48) if "…" in text else text
            face = CellFace(text, row, token=token, time=column if self.reads_columns else step)
            self._faces[row, step] = self._marked(face, row, column)
        return self._faces[row, step]

    def _padding(self, row: int, column: int, value: Step | None) -> CellFace:
        if value and len(value.shape) > 1:  # what it holds says more than its shape
            value = Step(value.values, (math.prod(value.shape),))
        face = CellFace(
            self._spell(value), padding=True, time=column if self.reads_columns else None
        )
        return self._marked(face, row, column)

    def _spell(self, step: Step | None, longest: int = 0) -> str:
        as_shape = len(self.field.step_shapes) > 1 and bool(step and step.shape)
        return spell(step, self.options.vocab, as_shape=as_shape, longest=longest or self._longest)

    def _marked(self, face: CellFace, row: int, column: int) -> CellFace:
        for ink, cells in self.options.marks.items():
            if cells[row, column]:
                return face._replace(ink=ink, marked=True)
        now = self.options.step
        if now is None or face.time is None or face.time < now:
            return face
        return (
            face._replace(marked=True, tint=0.5) if face.time == now else face._replace(faded=True)
        )
