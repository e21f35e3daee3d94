"""Build a plan's batch in the caller's own containers, from copies of the caller's rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ...core.frameworks import is_array, like, ragged_like, ragged_rows, to_numpy
from ...core.layout import offsets
from ...core.reading import Batch, Entry
from .plans import Plan, Row, documents_in

Convert = Callable[[Any, np.ndarray], Any]  # as `like`
_CONTENT = ("values", "other")  # what changes along with the main entry's steps


def _array(value: Any) -> np.ndarray:
    if is_array(value):
        return to_numpy(value)
    return np.array([to_numpy(item) if is_array(item) else item for item in value])


class Rebuilder:
    """The main field is cut and padded, along with every entry that describes its steps."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.field, self.layout = batch, batch.main, batch.main.layout
        field, self.main = self.field, batch.entries[batch.main.path]
        self.axes, self.left = field.axes, field.layout.side == "left"
        uneven = len(field.step_shapes) > 1 or (not field.axes and field.axis_in_row)
        if uneven or field.kind == "sparse" or batch.source is None:
            raise ValueError(
                "probe cannot cut and pad the rows of this batch.\nPass it collated and padded, "
                "as the model takes it. For lists, sv.to_tensor does that."
            )
        self.own = [e for e in batch.entries.values() if e.of == self.main.of]
        self._rows = {e.path: self._rows_of(e) for e in self.own if e.per_step}
        self.guessed: list[Entry] = []
        # Those with padding of their own.
        self.unvaried = [
            e
            for e in batch.entries.values()
            if e.of == e.path != self.main.of and e.role != "positions"
        ]
        longest = int(self.layout.lengths.argmax())
        self.template = self.main.value if self.axes else self._rows[field.path][longest]
        self.steps = self._real(self.main, Row(longest, int(self.layout.lengths[longest]), 0))
        self.is_inexact = self.steps.dtype.kind == "f" and (self.steps != self.steps.round()).any()

    def build(self, plan: Plan, convert: Convert | None = None) -> dict[tuple, Any]:
        """Each entry, by its path. With `convert`, ragged rows are padded too."""
        uncut = {entry.path for entry in self.guessed if plan.unshared}
        own = {entry.path for entry in self.own} - uncut
        return {
            path: (self._cut if path in own else self._picked)(entry, plan, convert)
            for path, entry in self.batch.entries.items()
        }

    def main_values(self, plan: Plan) -> np.ndarray:
        return self._dense(self.main, plan)

    def _rows_of(self, entry: Entry) -> Any:
        if entry.axes:
            return np.moveaxis(_array(entry.value), entry.axes, (0, 1))
        return ragged_rows(entry.value) or list(entry.value)

    def _picks(self, row: Row) -> np.ndarray:
        """Which of its source's real steps a row holds."""
        if self.layout.has_documents:
            return row.start + np.arange(row.length)
        own = int(self.layout.lengths[row.source])
        picks = np.arange(row.length) % max(own - 1, 1)
        picks[-1:] = own - 1  # it may be an end token that the model looks for
        return picks

    def _real(self, entry: Entry, row: Row) -> np.ndarray:
        steps = _array(self._rows[entry.path][row.source])
        return (steps[self.layout.mask[row.source]] if entry.axes else steps)[self._picks(row)]

    def _dense(self, entry: Entry, plan: Plan) -> np.ndarray:
        """As (batch, time, ...)."""
        real = np.concatenate([self._real(entry, row) for row in plan.rows if row.length])
        mask, rng, pad = plan.mask(self.left), np.random.default_rng(0), entry.pad
        rows, padding = self._rows[entry.path], ~self.layout.mask
        if entry.axes and padding.any() and entry.role != "labels":
            pad = rows[padding][0 if self.left else -1]  # a whole step, which may be a vector
        dense = np.full((*mask.shape, *real.shape[1:]), pad, real.dtype)
        dense[mask] = real
        if entry.role == "positions" and entry.axes and real.dtype.kind == "i":
            return self._positions(rows, dense, mask)
        if entry.role == "document ids" and not (padding.any() and (rows[padding] == pad).all()):
            dense[~mask] = max(map(np.max, rows)) + 1
        is_content = entry is self.main or entry.role in _CONTENT
        # Whole numbers may be ids or flags, which must stay valid.
        inexact = (real != real.round()).any(0) * is_content if real.dtype.kind == "f" else False
        shares = np.zeros(dense.shape)
        shares[mask] = plan.nudge
        if plan.change == "padding" and entry is self.main:
            dense[~mask] = real[rng.integers(len(real), size=(~mask).sum())]
        is_content |= plan.change == "real" and entry.role == "labels"
        if plan.change in ("real", "steps") and is_content:
            cells, picks = self._replacements(plan)
            dense[cells], shares[cells] = real[picks], rng.uniform(0.1, 0.5, real[picks].shape)
        if np.any(inexact) and shares.any():
            dense *= 1 + shares * inexact * rng.choice([-1, 1], dense.shape)
        return dense

    @cached_property
    def _separators(self) -> list[Any]:
        """A model may find the documents by a token that each of them starts or ends with."""
        if not self.layout.has_documents or self.steps.ndim > 1:
            return []
        numbers, ids = self.layout.documents, self.field.array()
        borders = (numbers[:, 1:] > numbers[:, :-1]) & (numbers[:, :-1] >= 0)
        edges = (np.unique(side[borders]) for side in (ids[:, :-1], ids[:, 1:]))
        return [tokens[0] for tokens in edges if len(tokens) == 1]

    def _replacements(self, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The cells to change, and for each a real step that differs from it, if there is one."""
        plain = plan._replace(change="layout")
        mask, dense = plan.mask(self.left), self._dense(self.main, plain)
        steps = np.arange(plan.width) - self.left * (plan.width - plan.lengths[:, None])
        cells = [np.isin(*pair) for pair in zip(steps, plan.steps, strict=False)]
        chosen, free = np.array(cells) if cells else mask, np.ones_like(mask)
        for token in self._separators:
            free &= dense != token
        chosen = chosen & (free | plan.separators)
        pool = np.flatnonzero(free[mask] if free[mask].any() else mask[mask])
        rng, real = np.random.default_rng(0), dense[mask]
        picks = rng.choice(pool, chosen.sum())
        # Of two steps that differ, one differs from any other.
        within = tuple(range(1, real.ndim))
        for pick in (pool[0], pool[(real[pool] != real[pool[0]]).any(within).argmax()]):
            picks[(real[picks] == dense[chosen]).all(within)] = pick
        return chosen, picks

    def _positions(self, rows: np.ndarray, dense: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """By the caller's own rule: counting every column, the real steps, or each document's."""
        if self.layout.has_documents:
            runs_on = len(np.unique(rows[~self.layout.mask])) != 1
            return np.where(mask | (not runs_on), dense, (~mask).cumsum(1) - 1)
        if (np.diff(rows) == 1).all() and (rows == rows[0]).all():
            return np.broadcast_to(rows[0, 0] + np.arange(mask.shape[1]), mask.shape)
        first = np.take_along_axis(dense, mask.argmax(1)[:, None], 1)
        return np.where(mask, first + mask.cumsum(1) - 1, dense)

    def _cut(self, entry: Entry, plan: Plan, convert: Convert | None) -> Any:
        value, make = entry.value, convert or like
        sizes = [[d.length for d in documents_in(row, self.layout)] for row in plan.rows]
        if entry.role == "lengths":
            return make(value, plan.lengths.reshape(-1, *np.shape(value)[1:]))
        if entry.role == "offsets":
            if _array(value).max() > self.layout.lengths.sum():  # they count the padding too
                pads = [[plan.width - sum(row)] * (plan.width > sum(row)) for row in sizes]
                sizes = [p + r if self.left else r + p for r, p in zip(sizes, pads, strict=True)]
            return make(value, offsets(np.concatenate(sizes)).reshape(*np.shape(value)[:-1], -1))
        if entry.role == "document lengths":
            table = np.array([row + [0] * (max(map(len, sizes)) - len(row)) for row in sizes])
            return (
                make(value, table)
                if is_array(value)
                else [like(value[0], np.array(r)) for r in sizes]
            )
        if entry.role == "attention mask":
            return make(value, self._query_by_key(entry, plan))
        if not entry.per_step:
            return self._picked(entry, plan, convert)
        dense, mask = self._dense(entry, plan), plan.mask(self.left)
        template = value if entry.axes else self._rows[entry.path][self.layout.lengths.argmax()]
        if not entry.axes and not convert:
            rows = zip(dense, mask, strict=True)
            return ragged_like(value, [like(template, steps[real]) for steps, real in rows])
        if isinstance(value, np.ma.MaskedArray):
            dense = np.ma.masked_array(dense)
            dense[~mask] = np.ma.masked
        axes = entry.axes or ((1, 0) if self.field.time_first else (0, 1))
        made = make(template, np.moveaxis(dense, (0, 1), axes))
        if getattr(value, "_keras_mask", None) is not None:
            made._keras_mask = like(made, mask, cast=False)
        return made

    def _query_by_key(self, entry: Entry, plan: Plan) -> np.ndarray:
        """New pad columns are treated as the caller's mask treats its own, or else blocked."""
        masks, padding = _array(entry.value), ~self.layout.mask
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
            query = np.flatnonzero(~padding[source])[-1:].sum() % masks.shape[-2]
            blocked = masks[source, ..., query, column].flat[0]
        made = []
        for row, real in zip(plan.rows, plan.mask(self.left), strict=True):
            columns = np.full(plan.width, padding[row.source].argmax())
            columns[real] = np.flatnonzero(~padding[row.source])[self._picks(row)]
            own = masks[row.source][..., columns]
            own = own[..., columns, :] if own.shape[-2] > 1 else own
            made.append(np.where(real | padding[row.source].any(), own, blocked))
        return np.array(made, masks.dtype)

    def _picked(self, entry: Entry, plan: Plan, convert: Convert | None) -> Any:
        """An entry that is not cut: its items for the plan's rows, or all of it."""
        value, sources = entry.value, [row.source for row in plan.rows]
        if is_array(value):
            values, axis = to_numpy(value), entry.batch_axis
            if entry.role == "positions" and values.size == self.layout.width:  # for every row
                values, axis = values[..., :1] + np.arange(plan.width), None
            return (convert or like)(value, values if axis is None else values.take(sources, axis))
        rows = ragged_rows(value) or value
        if isinstance(rows, list | tuple) and len(rows) == len(self.layout.lengths):
            return ragged_like(value, [rows[source] for source in sources])
        return value
