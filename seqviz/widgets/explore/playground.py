"""Type rows, change how they are padded, and copy the code."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from string import ascii_lowercase

import ipywidgets as widgets
import numpy as np

from ...core.layout import columns_of
from ...core.reading import Batch, ReadOptions, read_leniently
from ...drawing.views.layouts import LAYOUTS
from ..live import line
from . import notation
from .code import CodeSettings, code_for
from .notation import TypedRows
from .packing import packed_documents
from .viewer import Appearance, Viewer, button, checkbox, reveal

_NEW_WORDS = ("mask", "rows", "of", "batch", "sorted", "in", "time", "ragged")
_LONGEST_ROW = 64


def editable_rows(batch: Batch) -> TypedRows | None:
    """The batch as typed rows, if they and a pad value can rebuild it exactly."""
    field, *others = batch.fields
    layout = field.layout
    if len(layout.lengths) > notation.MAX_ROWS or layout.width > notation.MAX_STEPS:
        return None
    if others or batch.parse_spec or field.conflicts or field.faults or field.kind == "packed":
        return None
    if layout.has_documents or layout._holes is not None or field.step_shape:
        return None
    if not set(field.dtype.split(", ")) <= {"", "str", "int", "float", "int64"}:
        return None
    if field.axes:
        stray = ~layout.mask & ~field.equals(field.pad or 0)
        if stray.any() or layout.lengths.max() < layout.width:
            return None
    rows = []
    for row, length in enumerate(layout.lengths):
        steps = field.steps(row, columns_of(layout, row, np.arange(length)))
        rows.append([step and step.first[0] for step in steps])
    tokens = [token for row in rows for token in row]
    unit = "numbers"
    if tokens and all(isinstance(token, str) for token in tokens):
        unit = "letters" if all(len(str(token)) == 1 for token in tokens) else "words"
    typed = TypedRows(rows, unit)
    try:
        notation.parse_pad(str(0 if field.pad is None else field.pad), unit)
        return typed if repr(notation.parse(notation.write(typed), unit)) == repr(typed) else None
    except ValueError:
        return None


class Playground(Viewer):
    def __init__(
        self, batch: Batch, typed: TypedRows, framework: str, appearance: Appearance
    ) -> None:
        field = batch.fields[0]
        self._typed, self._pad = typed, 0 if field.pad is None else field.pad
        self._text = widgets.Textarea(description="Rows, one a line", rows=5)
        self._unit = widgets.Dropdown(options=notation.UNITS, description="Split into")
        self._lengths = widgets.Text(description="Lengths", continuous_update=False)
        self._row = widgets.Dropdown(description="Row")
        self._pad_text = widgets.Text(str(self._pad), description="Pad value")
        sides, names = ["right", "left"], [("PyTorch", "torch"), ("TensorFlow", "tensorflow")]
        self._side = widgets.Dropdown(options=sides, value=field.layout.side, description="Side")
        self._batch_first = checkbox("batch_first", not field.time_first)
        row_length = min(max(2 * int(field.layout.lengths.max()) - 2, 1), _LONGEST_ROW)
        self._row_length = widgets.IntSlider(
            row_length, min=1, max=_LONGEST_ROW, description="Row length"
        )
        self._framework = widgets.Dropdown(options=names, value=framework, description="Framework")
        # In a browser, live.js adds this row itself and selects it, ready to be typed over.
        self._next_row = widgets.Label().add_class("seqviz-next-row")
        self._random = random.Random(0)
        super().__init__(batch, appearance)
        edits: dict[str, Callable[[], list[list]]] = {
            "Lengthen": partial(self._resized_row, 1),
            "Shorten": partial(self._resized_row, -1),
            "Remove": self._without_row,
            "Add row": lambda: [*self._typed.rows, self._new_row],
            "Shuffle": self._shuffled,
        }
        *of_row, add, shuffle = (button(name, partial(self._edit, e)) for name, e in edits.items())
        self._arrange(
            first=[self._text, line(add.add_class("seqviz-add-row"), shuffle, self._next_row)],
            of_view=[self._row_length],
            more=[
                *(self._pad_text, self._side, self._batch_first),
                *(self._unit, self._lengths, self._row, line(*of_row)),
            ],
            of_code=[self._framework],
        )
        for control in (self._text, self._unit, self._pad_text):
            self._on_change(control, self._read_text)
        for control in (self._side, self._batch_first):
            self._on_change(control, self._rebuild)
        self._on_change(self._lengths, partial(self._edit, self._with_lengths))
        for control in (self._framework, self._row_length):
            self._on_change(control, self._refit)
        self._write_text()

    def _present(self, batch: Batch | Exception) -> None:
        rows, unit = self._typed
        chosen = min(self._row.index or 0, len(rows) - 1)
        self._set(self._lengths, value=", ".join(str(len(row)) for row in rows))
        self._set(self._row, options=[f"#{row}" for row in range(len(rows))], index=chosen)
        word, length = self._random.choice(_NEW_WORDS), self._random.randint(2, 5)
        self._new_row = list(word) if unit == "letters" else self._resized([], length)
        self._next_row.value = notation.write(TypedRows([self._new_row], unit))
        self._unpacked = batch
        super()._present(batch)

    def _refit(self) -> None:
        packs = self._view.value == "documents"
        reveal(self._row_length, packs)
        reveal(self._side, not packs)
        reveal(self._batch_first, not packs)
        self._batch = self._unpacked
        if packs:
            try:
                self._batch = packed_documents(self._typed, self._row_length.value, self._pad)
            except ValueError as mistake:
                self._batch = mistake
        super()._refit()

    def _views(self, batch: Batch) -> list[str]:
        views = [*LAYOUTS, "documents"]
        return [*views, "values"] if self._typed.unit == "numbers" else views

    def _source(self) -> str:
        controls = self._side, self._batch_first, self._view, self._row_length
        settings = CodeSettings(self._typed, self._pad, *(control.value for control in controls))
        return code_for(settings, self._framework.value)

    def _rebuild(self) -> None:
        # Read without the pad value, which would make rows of one length a padded batch.
        batch = read_leniently(self._typed.rows, None, ReadOptions(side=self._side.value))
        layout, time_first = replace(batch.main.layout, assumptions=()), not self._batch_first.value
        field = replace(batch.main, layout=layout, pad=self._pad, time_first=time_first, faults=())
        self._present(replace(batch, fields=[field]))

    def _parsed(self) -> tuple[TypedRows, notation.Value]:
        text, unit = self._text.value, self._unit.value
        if unit == "auto" and text == self._written[0]:
            unit = self._written[1]  # sentences that a button cut down to one word stay words
        typed = notation.parse(text, unit)
        return typed, notation.parse_pad(self._pad_text.value, typed.unit)

    def _read_text(self) -> None:
        try:
            self._typed, self._pad = self._parsed()
        except ValueError as mistake:
            self._say(f"{mistake} The picture shows the last rows that worked.")
            return
        self._say()
        self._rebuild()

    def _write_text(self) -> None:
        self._written = notation.write(self._typed), self._typed.unit
        self._set(self._text, value=self._written[0])

    def _edit(self, edit: Callable[[], list[list]]) -> None:
        try:
            # A button must not write over typing that is not finished.
            self._parsed()
            rows = edit()
            notation.check_limits([len(row) for row in rows])
        except ValueError as mistake:
            self._say(str(mistake))
            return
        self._typed = self._typed._replace(rows=rows)
        self._write_text()
        self._read_text()

    def _resized(self, row: list, length: int) -> list:
        tokens = {token for row in self._typed.rows for token in row}
        pool: list = list(_NEW_WORDS if self._typed.unit == "words" else ascii_lowercase)
        if self._typed.unit == "numbers":
            # With a vocabulary, only the ids in use are sure to mean something.
            pool = sorted(tokens) if self._options.vocab and tokens else list(range(1, 100))
        pool = [token for token in pool if token != self._pad] or pool
        return row[:length] + self._random.choices(pool, k=length - len(row))

    def _resized_row(self, by: int) -> list[list]:
        rows, at = list(self._typed.rows), self._row.index
        rows[at] = self._resized(rows[at], max(len(rows[at]) + by, 0))
        return rows

    def _with_lengths(self) -> list[list]:
        lengths, rows = notation.parse_lengths(self._lengths.value), self._typed.rows
        return [self._resized(rows[i] if i < len(rows) else [], n) for i, n in enumerate(lengths)]

    def _without_row(self) -> list[list]:
        if len(self._typed.rows) == 1:
            raise ValueError("A batch needs at least one row, so the last one stays.")
        return [row for i, row in enumerate(self._typed.rows) if i != self._row.index]

    def _shuffled(self) -> list[list]:
        rows = self._typed.rows
        shuffled = self._random.sample(rows, len(rows))
        return rows[1:] + rows[:1] if shuffled == rows else shuffled
