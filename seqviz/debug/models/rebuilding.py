"""Build a trial's batch in the caller's own containers, from copies of the caller's rows."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...adapters import is_array, to_numpy
from ...reading import Field
from .plans import Row, Trial

IGNORED_LABEL = -100
_TARGETS = ("label", "labels", "target", "targets", "tags", "y")


def is_a(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def like(template: Any, values: np.ndarray, cast: bool = True) -> Any:
    """A copy of values in the template's framework and device, and by default its dtype."""
    if is_a(template, "torch", "Tensor"):
        tensor = sys.modules["torch"].from_numpy(values.copy())
        return tensor.to(template.device, template.dtype if cast else None)
    if is_a(template, "tensorflow", "Tensor") or is_a(template, "tensorflow", "Variable"):
        tf = sys.modules["tensorflow"]
        return tf.cast(tf.constant(values), template.dtype) if cast else tf.constant(values)
    if isinstance(template, np.ndarray) or not cast:
        return values.astype(template.dtype if cast else values.dtype, order="C")
    if isinstance(template, str):
        return "".join(values)
    if len(template) and is_array(first := next(iter(template))):
        return [like(first, np.asarray(step)) for step in values]
    return values.tolist()


def ragged_rows(value: Any) -> list[Any] | None:
    """The rows of one of the frameworks' ragged containers."""
    if is_a(value, "torch.nn.utils.rnn", "PackedSequence"):
        return sys.modules["torch"].nn.utils.rnn.unpack_sequence(value)
    if is_a(value, "torch", "Tensor") and value.is_nested:
        return list(value.unbind())
    return list(value) if is_a(value, "tensorflow", "RaggedTensor") else None


def _array(value: Any) -> np.ndarray:
    if is_array(value):
        return to_numpy(value)
    return np.array([_array(item) if is_array(item) else item for item in value])


class Steps:
    """An entry with a value at every step: dense if it has (batch, time) axes, else ragged."""

    def __init__(self, name: str, source: Any, axes: tuple[int, int] | None, field: Field) -> None:
        self.source, self.axes, self.layout = source, axes, field.layout
        self.is_main, self.is_mask = source is field.store.source, "mask" in name.lower()
        self.left = field.layout.side == "left"
        self.rows: Any = ragged_rows(source) or list(source) if axes is None else None
        self.template = source if axes else self.rows[int(self.layout.lengths.argmax())]
        if axes:
            self.rows = np.moveaxis(_array(source), axes, (0, 1))
        step = self.real(int(self.layout.lengths.argmax()))[:1]
        self.pad = np.zeros_like(step)
        if axes and not self.layout.mask.all():
            row, time = np.unravel_index(self.layout.mask.argmin(), self.layout.mask.shape)
            self.pad = self.rows[row, time : time + 1]
        elif self.is_mask:
            self.pad = (step == 0).astype(step.dtype)
        elif self.is_main and field.pad is not None:
            self.pad = np.full_like(step, field.pad)
        elif name in _TARGETS and step.dtype.kind == "i" and not self.is_main:
            self.pad = np.full_like(step, IGNORED_LABEL)

    def real(self, source: int) -> np.ndarray:
        row = _array(self.rows[source])
        return row if len(row) == self.layout.lengths[source] else row[self.layout.mask[source]]

    def _resized(self, row: Row) -> np.ndarray:
        # The last step stays last: it may be an end token that the model looks for.
        steps = self.real(row.source)
        picks = np.arange(row.length) % max(len(steps) - 1, 1)
        picks[-1:] = -1
        return steps[picks]

    def build(self, trial: Trial, as_tensor: Any) -> Any:
        rng = np.random.default_rng(0)
        rows = [self._resized(row) for row in trial.rows]
        pool = np.concatenate([row for row in rows if len(row)])
        if trial.change == "real" and not self.is_mask:
            rows = [_fresh(row, pool, rng) for row in rows]
        if trial.nudge and pool.dtype.kind == "f":
            inexact = (pool != pool.round()).any(0)  # whole numbers may be ids or flags
            signs = [rng.choice([-1, 1], row.shape) * inexact for row in rows]
            rows = [
                (r * (1 + trial.nudge * s)).astype(r.dtype)
                for r, s in zip(rows, signs, strict=True)
            ]
        if self.axes is None and as_tensor is None:
            return self._ragged([like(self.template, row) for row in rows])

        shape = (len(rows), trial.width)
        if trial.change == "padding" and self.is_main:
            dense = pool[rng.integers(len(pool), size=shape)]
        else:
            dense = self.pad.astype(pool.dtype)[np.zeros(shape, int)]
        dense[mask_of(trial, self.left)] = np.concatenate([row for row in rows if len(row)])
        dense = np.moveaxis(dense, (0, 1), self.axes or (0, 1))
        if as_tensor is not None:
            return as_tensor(self.template, dense)
        made = like(self.template, dense)
        if getattr(self.source, "_keras_mask", None) is not None:
            made._keras_mask = like(made, mask_of(trial, self.left), cast=False)
        return made

    def _ragged(self, rows: list[Any]) -> Any:
        if is_a(self.source, "torch.nn.utils.rnn", "PackedSequence"):
            return sys.modules["torch"].nn.utils.rnn.pack_sequence(rows, enforce_sorted=False)
        if is_a(self.source, "torch", "Tensor"):
            return sys.modules["torch"].nested.nested_tensor(rows, layout=self.source.layout)
        if is_a(self.source, "tensorflow", "RaggedTensor"):
            tf = sys.modules["tensorflow"]
            return tf.RaggedTensor.from_row_lengths(tf.concat(rows, 0), [len(r) for r in rows])
        return tuple(rows) if isinstance(self.source, tuple) else rows


def _fresh(row: np.ndarray, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other real values, drawn from the batch so that they stay valid."""
    drawn = pool[rng.integers(len(pool), size=len(row))]
    if pool.dtype.kind != "f" or (len(np.unique(pool)) > 1 and (pool == pool.round()).all()):
        return drawn
    return (drawn * rng.uniform(0.25, 1, row.shape)).astype(pool.dtype)


def mask_of(trial: Trial, left: bool) -> np.ndarray:
    mask = np.arange(trial.width) < np.array([row.length for row in trial.rows])[:, None]
    return np.ascontiguousarray(mask[:, ::-1]) if left else mask


class Sample:
    """The caller's batch, as a source of trial batches."""

    def __init__(self, batch: Any, field: Field) -> None:
        self.batch, self.field, self.lengths = batch, field, field.layout.lengths
        self.steps: dict[tuple, Steps] = {}
        self.length_paths: set[tuple] = set()
        self._sort_out(batch, ())
        self.main = self.steps[field.path]

    def _entries(self, value: Any, path: tuple) -> Mapping | None:
        if path == self.field.path:
            return None
        if isinstance(value, Mapping):
            return value
        return dict(enumerate(value)) if path == self.field.path[: len(path)] else None

    def _sort_out(self, value: Any, path: tuple) -> None:
        store, (count, width) = self.field.store, self.field.layout.mask.shape
        name = str(path[-1]) if path else ""
        own = (store.batch_axis, store.time_axis) if store.kind == "dense" else None
        if (entries := self._entries(value, path)) is not None:
            for key, entry in entries.items():
                self._sort_out(entry, (*path, key))
        elif path == self.field.path:
            self.steps[path] = Steps(name, store.source, own, self.field)
        elif (rows := ragged_rows(value)) is not None or isinstance(value, list | tuple):
            sizes = [_size(row) for row in rows or value]
            if sizes == self.lengths.tolist() and not (own and min(sizes) == width):
                self.steps[path] = Steps(name, value, None, self.field)
            elif sizes == [width] * count:
                self.steps[path] = Steps(name, value, (0, 1), self.field)
            elif set(sizes) == {None} and list(value) == self.lengths.tolist():
                self.length_paths.add(path)
        elif is_array(value):
            shape = dict(enumerate(value.shape))
            for axes in (own or (0, 1), (0, 1), (1, 0)):
                if (shape.get(axes[0]), shape.get(axes[1])) == (count, width):
                    self.steps[path] = Steps(name, value, axes, self.field)
                    return
            if len(shape) == 1 and np.array_equal(to_numpy(value), self.lengths):
                self.length_paths.add(path)

    def build(self, trial: Trial, as_tensor: Any = None) -> Any:
        """The trial's batch. `as_tensor(template, values)` converts what it holds, padded."""
        return self._build(self.batch, (), trial, as_tensor)

    def _build(self, value: Any, path: tuple, trial: Trial, as_tensor: Any) -> Any:
        if path in self.steps:
            return self.steps[path].build(trial, as_tensor)
        if (entries := self._entries(value, path)) is not None:
            made = {k: self._build(v, (*path, k), trial, as_tensor) for k, v in entries.items()}
            if isinstance(value, Mapping):
                return made
            return getattr(value, "_make", type(value))(made.values())
        convert = as_tensor or like
        if path in self.length_paths:
            return convert(value, np.array([row.length for row in trial.rows]))
        sources = [row.source for row in trial.rows]
        if isinstance(value, list | tuple) and len(value) == len(self.lengths):
            return [value[source] for source in sources]
        if not is_array(value):
            return value
        values = to_numpy(value)
        for axis in ((self.main.axes or (0, 1))[0], 0, 1):
            if values.ndim > axis and values.shape[axis] == len(self.lengths):
                return convert(value, values.take(sources, axis))
        return convert(value, values)


def _size(row: Any) -> int | None:
    return len(row) if isinstance(row, list | tuple) or (is_array(row) and row.shape) else None
