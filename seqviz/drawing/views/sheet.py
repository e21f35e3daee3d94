"""The part of one field that is drawn, and the face of each of its cells."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.layout import columns_of, mask_of, steps_of
from ...core.reading import Field
from ...core.reading.stores import Dense, Step
from ...core.typeset import brief
from ..scene import Face, Ink, Token
from .spelling import Vocab, spell


@dataclass(frozen=True, eq=False)
class Options:
    view: str = "auto"
    vocab: Vocab | None = None
    rows: Any = None  # a slice; `check` picks rows with an array
    times: slice | None = None
    step: int | None = None
    marks: Mapping[Ink, np.ndarray] = field(default_factory=dict)  # shaped like the mask
    undrawable: Container[str] = ()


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


class Sheet:
    """A step is a position among a row's real steps; a column is a position in the padded row."""

    def __init__(self, field: Field, options: Options) -> None:
        self.field, self.layout, self.options = field, field.layout, options
        self.rows = options.rows
        if not isinstance(self.rows, np.ndarray):
            picked = window(options.rows, len(self.layout.lengths), "rows")
            self.rows = np.arange(picked.start, picked.stop, picked.step)
        self.times = window(options.times, self.layout.width, "times")
        self.addresses: dict[Token, str] = {}
        self._faces: dict[tuple[int, int], Face] = {}

    def padded(self, row: int) -> list[Face]:
        """The row as it stands in the padded tensor."""
        columns = np.arange(self.times.start, self.times.stop)
        real = mask_of(self.layout, np.array([row]), self.times)[0]
        if isinstance(self.field.store, Dense) and len(columns):
            held = self.field.store.steps(row, columns)  # one copy serves both kinds of cell
            values = [step for step, is_real in zip(held, real, strict=True) if is_real]
        else:
            held, values = [self._pad_step()] * len(columns), None
        steps = iter(self._real(row, steps_of(self.layout, row, columns[real]), values))
        return [
            next(steps) if is_real else self._marked(self._padding(value), row, column)
            for column, is_real, value in zip(columns.tolist(), real.tolist(), held, strict=True)
        ]

    def unpadded(self, row: int) -> list[Face]:
        """The row's real steps."""
        stop = min(self.times.stop, self.layout.lengths[row])
        return self._real(row, np.arange(self.times.start, stop))

    def filler(self) -> Face:
        """Padding that the batch does not hold."""
        return self._padding(self._pad_step())

    def note(self, face: Face | None, address: str) -> None:
        """Record one more place in which a token is drawn."""
        if face and face.token:
            self.addresses[face.token] += f"   {address}"

    def _real(self, row: int, steps: np.ndarray, values: list | None = None) -> list[Face]:
        if any((row, step) not in self._faces for step in steps.tolist()):
            columns, store = columns_of(self.layout, row, steps), self.field.store
            values = values or store.steps(row, columns if isinstance(store, Dense) else steps)
            for step, column, value in zip(steps.tolist(), columns.tolist(), values, strict=True):
                token, text = (self.field.name, row, step), self._spell(value)
                whole = self._spell(value, longest=48) if "…" in text else text
                self.addresses.setdefault(token, whole)
                face = self._timed(Face(text, row, token=token), step)
                self._faces[row, step] = self._marked(face, row, column)
        return [self._faces[row, step] for step in steps.tolist()]

    def _spell(self, step: Step | None, **options: Any) -> str:
        as_shape = len(self.field.store.step_shapes) > 1 and bool(step and step.shape)
        vocab, undrawable = self.options.vocab, self.options.undrawable
        return spell(step, vocab, as_shape=as_shape, undrawable=undrawable, **options)

    def _pad_step(self) -> Step:
        pad, shapes = 0 if self.field.pad is None else self.field.pad, self.field.store.step_shapes
        # As in the padded tensor, a step of padding has the shape of a real one.
        return Step([pad] * 3, next(iter(shapes)) if len(shapes) == 1 else ())

    def _padding(self, step: Step | None) -> Face:
        return Face(self._spell(step), padding=True)

    def _timed(self, face: Face, step: int) -> Face:
        now = self.options.step
        if now is None or step < now:
            return face
        return face._replace(marked=True, tint=0.5) if step == now else face._replace(faded=True)

    def _marked(self, face: Face, row: int, column: int) -> Face:
        for ink, cells in self.options.marks.items():
            if cells[row, column]:
                return face._replace(ink=ink, marked=True)
        return face
