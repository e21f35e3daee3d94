"""Type rows, change how they are padded, and copy the code."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import partial
from string import ascii_lowercase

import ipywidgets as widgets
import numpy as np

from ...core.layout import columns_of
from ...core.reading import Batch, How
from ...core.reading.sequences import read_field
from ...core.reading.stores import Dense
from ...drawing.views import view_of
from . import notation
from .code import Recipe, code_for
from .notation import Typed
from .viewer import FIT, Look, Viewer, button, line

_NEW_WORDS = ("mask", "rows", "of", "batch", "sorted", "in", "time", "ragged")


def editable_rows(batch: Batch) -> Typed | None:
    """The batch as typed rows, if they and a pad value can rebuild it exactly."""
    field, *others = batch.fields
    store, layout = field.store, field.layout
    is_small = len(layout.lengths) <= notation.MAX_ROWS and layout.width <= notation.MAX_STEPS
    is_plain = not (others or batch.parse_spec or field.doubts or store.kind == "packed")
    if not (is_small and is_plain and store.step_shapes <= {()} and layout._holes is None):
        return None
    if not set(store.dtype.split(", ")) <= {"", "str", "int", "float", "int64"}:
        return None
    if isinstance(store, Dense):
        stray = ~layout.mask & ~store.equals(field.pad or 0)
        if stray.any() or layout.lengths.max() < layout.width:
            return None
    rows = []
    for row, length in enumerate(layout.lengths):
        at = np.arange(length)
        at = columns_of(layout, row, at) if isinstance(store, Dense) else at
        rows.append([step and step.first[0] for step in store.steps(row, at)] if length else [])
    tokens = [token for row in rows for token in row]
    unit = "numbers"
    if tokens and all(isinstance(token, str) for token in tokens):
        unit = "letters" if all(len(str(token)) == 1 for token in tokens) else "words"
    typed = Typed(rows, unit)
    try:
        notation.parse_pad(str(0 if field.pad is None else field.pad), unit)
        return typed if repr(notation.parse(notation.write(typed), unit)) == repr(typed) else None
    except ValueError:
        return None


class Playground(Viewer):
    def __init__(self, batch: Batch, typed: Typed, framework: str, look: Look) -> None:
        super().__init__(look)
        field = batch.fields[0]
        self._typed, self._pad = typed, 0 if field.pad is None else field.pad
        self._random = random.Random(0)
        wide = {"style": FIT["style"], "layout": {"width": "22em"}}
        self._text = widgets.Textarea(description="Rows, one a line", rows=4, **wide)
        self._text.layout.width = "26em"
        self._unit = widgets.Dropdown(options=notation.UNITS, description="Split into", **FIT)
        self._lengths = widgets.Text(description="Lengths", continuous_update=False, **wide)
        self._lengths.layout.width = "15em"
        self._row = widgets.Dropdown(description="Row", **FIT)
        self._pad_text = widgets.Text(str(self._pad), description="Pad value", **wide)
        self._pad_text.layout.width = "10em"
        sides = ["right", "left"]
        self._side = widgets.Dropdown(
            options=sides, value=field.layout.side, description="Side", **FIT
        )
        self._batch_first = widgets.Checkbox(
            not field.time_first, description="batch_first", indent=False, **FIT
        )
        names = [("PyTorch", "torch"), ("TensorFlow", "tensorflow")]
        self._framework = widgets.Dropdown(
            options=names, value=framework, description="Code", **FIT
        )
        self._listing = widgets.HTML()
        edits: dict[str, Callable[[], list[list]]] = {
            "Lengthen": partial(self._resized_row, 1),
            "Shorten": partial(self._resized_row, -1),
            "Remove": self._without_row,
            "Add row": self._with_row,
            "Shuffle": self._shuffled,
        }
        buttons = [button(name, partial(self._edit, edit)) for name, edit in edits.items()]
        settings = [
            line(self._unit, self._lengths),
            line(self._row, *buttons),
            line(self._pad_text, self._side, self._batch_first),
        ]
        self._arrange(
            [line(self._text, widgets.VBox(settings))], [line(self._framework), self._listing]
        )
        for control in (self._text, self._unit, self._pad_text):
            self._on_change(control, self._read_text)
        for control in (self._side, self._batch_first):
            self._on_change(control, self._rebuild)
        self._on_change(self._lengths, partial(self._edit, self._with_lengths))
        self._on_change(self._framework, self._redraw)
        self._write_text()
        self._present(batch)

    def _present(self, batch: Batch) -> None:
        rows = self._typed.rows
        chosen = min(self._row.index or 0, len(rows) - 1)
        self._set(self._lengths, value=", ".join(str(len(row)) for row in rows))
        self._set(self._row, options=[f"#{row}" for row in range(len(rows))], index=chosen)
        super()._present(batch)

    def _redraw(self) -> None:
        super()._redraw()
        assert self._batch is not None
        view = view_of(self._batch.fields[0], self._view.value)
        recipe = Recipe(self._typed, self._pad, self._side.value, self._batch_first.value, view)
        self._listing.value = self._code(code_for(recipe, self._framework.value))

    def _rebuild(self) -> None:
        how = How(pad=self._pad, side=self._side.value, batch_first=self._batch_first.value)
        self._present(Batch([read_field(self._typed.rows, None, how, unpadded=True)]))

    def _parsed(self) -> tuple[Typed, notation.Value]:
        typed = notation.parse(self._text.value, self._unit.value)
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
        text = notation.write(self._typed)
        try:
            unit = notation.parse(text, self._unit.value).unit
        except ValueError:
            unit = None
        if unit != self._typed.unit:  # as when every sentence is down to one word
            self._set(self._unit, value=self._typed.unit)
        self._set(self._text, value=text)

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
            pool = sorted(tokens) if self._look.vocab and tokens else list(range(1, 100))
        pool = [token for token in pool if token != self._pad] or pool
        return row[:length] + self._random.choices(pool, k=length - len(row))

    def _resized_row(self, by: int) -> list[list]:
        rows, at = list(self._typed.rows), self._row.index
        rows[at] = self._resized(rows[at], max(len(rows[at]) + by, 0))
        return rows

    def _with_lengths(self) -> list[list]:
        lengths, rows = notation.parse_lengths(self._lengths.value), self._typed.rows
        return [self._resized(rows[i] if i < len(rows) else [], n) for i, n in enumerate(lengths)]

    def _with_row(self) -> list[list]:
        if self._typed.unit == "letters":
            return [*self._typed.rows, list(self._random.choice(_NEW_WORDS))]
        return [*self._typed.rows, self._resized([], self._random.randint(2, 5))]

    def _without_row(self) -> list[list]:
        if len(self._typed.rows) == 1:
            raise ValueError("A batch needs at least one row, so the last one stays.")
        return [row for i, row in enumerate(self._typed.rows) if i != self._row.index]

    def _shuffled(self) -> list[list]:
        rows = self._typed.rows
        shuffled = self._random.sample(rows, len(rows))
        return rows[1:] + rows[:1] if shuffled == rows else shuffled
