"""Build a plan's batch in the caller's own containers, from copies of the caller's rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.frameworks import is_array, like, ragged_like, ragged_rows, to_numpy
from ...core.layout import Layout, offsets
from ...core.reading import Batch, Entry
from .plans import Plan, documents_in

_CONTENT = ("values", "other")  # what changes along with the main entry's steps


def _array(value: Any) -> np.ndarray:
    if is_array(value):
        return to_numpy(value)
    return np.array([to_numpy(item) if is_array(item) else item for item in value])


def _padded_rows(entry: Entry, layout: Layout) -> np.ndarray:
    """All the caller's rows of an entry, as (batch, time, ...)."""
    if entry.axes:
        return np.moveaxis(_array(entry.value), entry.axes, (0, 1))
    real = np.concatenate(
        [_array(row) for row in ragged_rows(entry.value) or entry.value if len(row)]
    )
    rows = np.zeros((*layout.mask.shape, *real.shape[1:]), real.dtype)
    rows[layout.mask] = real
    return rows


def _jittered(steps: np.ndarray, share: Any) -> np.ndarray:
    """With each value moved up or down by a share of itself. Whole numbers may be ids, and stay."""
    if steps.dtype.kind != "f":
        return steps
    signs = np.random.default_rng(0).choice([-1, 1], steps.shape)
    return steps * (1 + share * signs * (steps != steps.round()).any(0))


def _are_alike(steps: np.ndarray) -> bool:
    return bool(((steps == steps[:1]) | (steps != steps)).all())


class Rebuilder:
    """The main field is cut and padded, along with every entry that describes its steps."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.field, self.layout = batch, batch.main, batch.main.layout
        field, self.main = self.field, batch.entries[batch.main.path]
        self.axes, self.left = field.axes, field.layout.side == "left"
        uneven = len(field.step_shapes) > 1 or (not field.axes and field.axis_in_row)
        if uneven or field.kind == "sparse" or batch.source is None:
            raise ValueError(
                "The rows of this batch cannot be cut and padded.\nPass it collated and padded, "
                "as the model takes it. For lists, sv.to_tensor does that."
            )
        self.own = {e.path: e for e in batch.entries.values() if e.of == self.main.of}
        self._rows = {
            path: _padded_rows(e, self.layout)
            for path, e in self.own.items()
            if e.per_step or e.axes
        }
        self._padding = ~self.layout.mask
        # The other fields that hold padding, such as the targets of a translation.
        self.others = [
            f for f in batch.fields if f.path not in self.own and f.axes and f.layout.padding_share
        ]
        self.loosened: dict[tuple, Entry] = {}
        self.template = self._template(self.main)
        self._refuse_misplaced_padding(self._rows[field.path])

    def _refuse_misplaced_padding(self, values: np.ndarray) -> None:
        """Refuse a batch whose data stands where it is said to be padded: it would go untested."""
        if _are_alike(values[self._padding]):
            return
        # Inverted, a full row is empty, and then no row is full.
        is_emptied = not (self.layout.lengths.all() or self.layout.mask.all(1).any())
        if is_emptied or _are_alike(values[self.layout.mask]):
            raise ValueError(
                "The mask looks inverted: what it calls padding varies, while its real steps are "
                "all alike or a row has none.\nInvert it, or pass it by the other keyword: mask= "
                "is True on real steps, and key_padding_mask= on padding."
            )
        if _are_alike(values[self._padding[:, ::-1]]):
            raise ValueError(
                f"The padding was taken to be on the {self.layout.side}, but the values vary "
                "there, and are all alike at the other end.\nPass the side= that holds the "
                "padding, or a mask that marks it."
            )

    def loosen(self) -> bool:
        """Stop cutting the entries that may fit the batch by chance. Return whether there are any.

        One that is as wide but not padded alike then only follows the rows. One that is as long
        as the batch, where another axis has that size too, is passed whole.
        """
        rows = len(self.layout.lengths)
        for path, entry in self.batch.entries.items():
            if entry.axes and not entry.per_step:
                self.loosened[path] = entry
            elif entry.role == "per row" and rows in self.field.step_shape:
                self.loosened[path] = replace(entry, batch_axis=None)
        return bool(self.loosened)

    def build(self, plan: Plan) -> dict[tuple, Any]:
        """Each entry, by its path."""
        cut = self.own.keys() - self.loosened.keys()
        return {
            path: (self._cut if path in cut else self._picked)(entry, plan)
            for path, entry in (self.batch.entries | self.loosened).items()
        }

    def main_values(self, plan: Plan) -> np.ndarray:
        return self._dense(self.main, plan)

    def _template(self, entry: Entry) -> Any:
        """The tensor, or one of the ragged rows, whose like the model gets."""
        if entry.axes:
            return entry.value
        return (ragged_rows(entry.value) or entry.value)[self.layout.lengths.argmax()]

    def _columns(self, plan: Plan) -> np.ndarray:
        """Shape (rows, width): the caller's column that each cell is a copy of; -1 on padding."""
        columns = np.full((len(plan.rows), plan.width), -1)
        for line, row, real in zip(columns, plan.rows, plan.mask(self.left), strict=True):
            own = np.flatnonzero(self.layout.mask[row.source])
            if not self.layout.has_documents and len(own) > 1:
                # The last step stays last: it may be an end token that the model looks for.
                own = np.append(np.resize(own[:-1], row.length - 1), own[-1])
            line[real] = np.resize(own[row.start :], row.length)
        return columns

    def _padded(self, entry: Entry, plan: Plan) -> np.ndarray:
        """The plan's rows of an entry, as (batch, time, ...)."""
        rows, mask, pad = self._rows[entry.path], plan.mask(self.left), entry.pad
        if plan.given:
            return rows[plan.sources]
        if self.layout.padding_share and entry.role != "labels":
            row = self.layout.lengths.argmin()
            pad = rows[row, self._padding[row]][0 if self.left else -1]  # a step: maybe a vector
        dense = rows[np.vstack(plan.sources), self._columns(plan)]
        if entry.axes:
            dense[~mask] = pad
        if entry.role == "positions" and dense.dtype.kind == "i":
            return self._positions(rows, dense, mask)
        if entry.role == "document ids" and not _are_alike(rows[self._padding]):
            dense[~mask] = rows.max() + 1
        return dense

    def _dense(self, entry: Entry, plan: Plan) -> np.ndarray:
        """The same, with the plan's change made."""
        dense, mask, rng = self._padded(entry, plan), plan.mask(self.left), np.random.default_rng(0)
        real, is_content = dense[mask], entry is self.main or entry.role in _CONTENT
        if plan.change == "padding" and entry is self.main:
            dense[~mask] = real[rng.integers(len(real), size=(~mask).sum())]
        if plan.change == "nudge" and is_content:
            dense[mask] = _jittered(real, plan.nudge)
        is_content |= plan.change == "real" and entry.role == "labels"
        if plan.change in ("real", "steps") and is_content:
            cells, picks = self._replacements(plan)
            dense[cells] = _jittered(real, rng.uniform(0.1, 0.5, real.shape))[picks]
        return dense

    def _replacements(self, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The cells to change, and for each a real step that differs from it, if there is one."""
        chosen, dense = plan.mask(self.left), self._padded(self.main, plan)
        real = dense[chosen]
        if plan.steps:
            chosen = np.array([np.isin(range(plan.width), columns) for columns in plan.steps])
        picks = np.random.default_rng(0).integers(len(real), size=chosen.sum())
        # Of two steps that differ, one differs from any other.
        within = tuple(range(1, real.ndim))
        for pick in (0, (real != real[0]).any(within).argmax()):
            picks[(real[picks] == dense[chosen]).all(within)] = pick
        return chosen, picks

    def _positions(self, rows: np.ndarray, dense: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """By the caller's own rule: counting every column, the real steps, or each document's."""
        if self.layout.has_documents:
            runs_on = len(np.unique(rows[self._padding])) != 1
            return np.where(mask | (not runs_on), dense, (~mask).cumsum(1) - 1)
        if (np.diff(rows) == 1).all() and (rows == rows[0]).all():
            return np.broadcast_to(rows[0, 0] + np.arange(mask.shape[1]), mask.shape)
        first = np.take_along_axis(dense, mask.argmax(1)[:, None], 1)
        return np.where(mask, first + mask.cumsum(1) - 1, dense)

    def _cut(self, entry: Entry, plan: Plan) -> Any:
        value = entry.value
        sizes = [[d.length for d in documents_in(row, self.layout)] for row in plan.rows]
        if entry.role == "lengths":
            return like(value, plan.lengths.reshape(-1, *np.shape(value)[1:]))
        if entry.role == "offsets":
            if _array(value).max() > self.layout.lengths.sum():  # they count the padding too
                pads = [[n] if n else [] for n in plan.width - plan.lengths]
                sizes = [p + r if self.left else r + p for r, p in zip(sizes, pads, strict=True)]
            return like(value, offsets(np.concatenate(sizes)).reshape(*np.shape(value)[:-1], -1))
        if entry.role == "document lengths":
            table = np.array([row + [0] * (max(map(len, sizes)) - len(row)) for row in sizes])
            return (
                like(value, table)
                if is_array(value)
                else [like(value[0], np.array(r)) for r in sizes]
            )
        if entry.role == "attention mask" and not plan.given:
            return like(value, self._query_by_key(entry, plan))
        if entry.path not in self._rows:
            return self._picked(entry, plan)
        dense, mask = self._dense(entry, plan), plan.mask(self.left)
        if not entry.axes:
            template = self._template(entry)
            rows = zip(dense, mask, strict=True)
            return ragged_like(value, [like(template, steps[real]) for steps, real in rows])
        if isinstance(value, np.ma.MaskedArray):
            dense = np.ma.masked_array(dense)
            dense[~mask] = np.ma.masked
        made = like(value, np.moveaxis(dense, (0, 1), entry.axes))
        if getattr(value, "_keras_mask", None) is not None:
            made._keras_mask = like(made, mask, cast=False)
        return made

    def _query_by_key(self, entry: Entry, plan: Plan) -> np.ndarray:
        """New pad columns are treated as the caller's mask treats its own, or else blocked."""
        masks, padding = _array(entry.value), self._padding
        if masks.shape[-1] != self.layout.width:
            return masks
        if entry.batch_axis is None and len(self.layout.lengths) > 1:  # one for all rows
            ahead = np.subtract.outer(*[np.arange(plan.width)] * 2)
            last = masks.shape[-1] - 1
            return masks[..., ahead.clip(0, last), (-ahead).clip(0, last)]
        is_additive = masks.dtype.kind == "f" and masks.max() <= 0
        blocked = min(masks.min(), -1e4) if is_additive else 0
        if padding.any():
            source, column = np.argwhere(padding)[0]
            query = (~padding[source]).argmax() % masks.shape[-2]
            blocked = masks[source, ..., query, column].flat[0]
        made = []
        for mask, columns in zip(masks[plan.sources], self._columns(plan), strict=True):
            lines = mask[..., columns, :] if mask.shape[-2] > 1 else mask
            made.append(np.where(columns < 0, blocked, lines[..., columns]))
        return np.array(made, masks.dtype)

    def _picked(self, entry: Entry, plan: Plan) -> Any:
        """An entry that is not cut: its items for the plan's rows, or all of it."""
        value, sources = entry.value, plan.sources
        if is_array(value):
            values, axis = to_numpy(value), entry.batch_axis
            if entry.role == "positions" and values.size == self.layout.width:  # for every row
                values, axis = values[..., :1] + np.arange(plan.width), None
            if plan.change == "others" and entry.axes:
                values = self._widened(entry, values)
            return like(value, values if axis is None else values.take(sources, axis))
        rows = ragged_rows(value) or value
        if isinstance(rows, list | tuple) and len(rows) == len(self.layout.lengths):
            return ragged_like(value, [rows[source] for source in sources])
        return value

    def _widened(self, entry: Any, values: np.ndarray) -> np.ndarray:
        """With more pad columns, if the entry lies on the steps of one of the other fields."""
        time, added = entry.axes[1], np.zeros((values.ndim, 2), int)
        for field in self.others:
            if field.layout.width == values.shape[time]:
                added[time] = (8, 0) if field.layout.side == "left" else (0, 8)
        return np.pad(values, added, constant_values=entry.pad)
