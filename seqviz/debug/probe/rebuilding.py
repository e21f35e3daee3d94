"""Build a trial's batch in the caller's own containers, from copies of the caller's rows."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...core.frameworks import dtype_name, is_array, to_numpy
from ...core.reading import Field, How
from ...core.reading.records import IGNORED_LABEL
from .plans import Row, Trial
from .tensors import like, plain, ragged_like, ragged_rows

_TARGET = re.compile(r"\w*(label|target|tag)s?|y|\d+")  # a number is a place in a tuple
Convert = Callable[[Any, np.ndarray], Any]  # as `like`


def _array(value: Any) -> np.ndarray:
    if is_array(value):
        return to_numpy(value)
    return np.array([to_numpy(item) if is_array(item) else item for item in value])


class Steps:
    """An entry with a value at every step: dense if it has (batch, time) axes, else ragged."""

    def __init__(self, path: tuple, source: Any, axes: tuple | None, field: Field) -> None:
        self.source, self.axes, self.field, self.layout = source, axes, field, field.layout
        self.is_main, self.is_mask = path == field.path, "mask" in str(path[-1:]).lower()
        self.left, lengths = field.layout.side == "left", field.layout.lengths
        rows: Any = np.moveaxis(_array(source), axes, (0, 1)) if axes else ragged_rows(source)
        rows = list(source) if rows is None else rows
        self.rows: Any = rows
        self.template = source if axes else self.rows[lengths.argmax()]
        step = self.real(int(lengths.argmax()))[0]
        padded = axes and lengths.min() < field.layout.width
        is_target = not self.is_main and step.dtype.kind == "i" and _TARGET.fullmatch(str(path[-1]))
        if is_target and (not padded or (self.rows == IGNORED_LABEL).any()):
            self.pad: Any = IGNORED_LABEL
        elif padded:
            columns = np.flatnonzero(~self.layout.mask[lengths.argmin()])
            self.pad = self.rows[lengths.argmin(), columns[0 if self.left else -1]]
        elif self.is_mask and not any(_array(row).any() for row in self.rows):
            self.pad = -np.inf if step.dtype.kind == "f" else True  # it is on for padding
        else:
            given = self.is_main and field.pad is not None
            self.pad = field.pad if given else np.zeros_like(step)

    def real(self, source: int) -> np.ndarray:
        row = _array(self.rows[source])
        return row[self.layout.mask[source]] if self.axes else row

    def _resized(self, row: Row) -> np.ndarray:
        # The last step stays last: it may be an end token that the model looks for.
        steps = self.real(row.source)
        picks = np.arange(row.length) % max(len(steps) - 1, 1)
        picks[-1:] = -1
        return steps[picks]

    def build(self, trial: Trial, convert: Convert | None) -> Any:
        rng = np.random.default_rng(0)
        real = np.concatenate([self._resized(row) for row in trial.rows if row.length])
        # Whole numbers may be ids or flags, which must stay valid.
        inexact = (real != real.round()).any(0) if real.dtype.kind == "f" else False
        if trial.change == "real" and not self.is_mask:
            real = real[rng.integers(len(real), size=len(real))]
        if np.any(inexact) and (trial.nudge or trial.change == "real"):
            shares = (trial.nudge or rng.uniform(0, 0.5, real.shape)) * inexact
            real = (real * (1 + shares * rng.choice([-1, 1], real.shape))).astype(real.dtype)
        if not self.axes and not convert:
            rows = np.split(real, trial.lengths.cumsum()[:-1])
            return ragged_like(self.source, [like(self.template, row) for row in rows])

        mask = trial.mask(self.left)
        dense = real[rng.integers(len(real), size=mask.shape)]
        if not (trial.change == "padding" and self.is_main):
            dense = np.full(dense.shape, self.pad, real.dtype)
        dense[mask] = real
        if isinstance(self.source, np.ma.MaskedArray):
            dense = np.ma.masked_array(dense)
            dense[~mask] = np.ma.masked
        axes = self.axes or ((1, 0) if self.field.time_first else (0, 1))
        made = (convert or like)(self.template, np.moveaxis(dense, (0, 1), axes))
        if getattr(self.source, "_keras_mask", None) is not None:
            made._keras_mask = like(made, mask, cast=False)
        return made


class Sample:
    """The caller's batch, as a source of trial batches. A path is the keys down to an entry."""

    def __init__(self, batch: Any, field: Field, how: How) -> None:
        self.batch, self.field, self.how, self.lengths = batch, field, how, field.layout.lengths
        store: Any = field.store
        axes = (store.batch_axis, store.time_axis) if store.kind == "dense" else None
        uneven = len(store.step_shapes) > 1 or not (axes or how.time_axis in (None, 1))
        if uneven or store.kind == "sparse" or self.entry(field.path) is not store.source:
            raise ValueError(
                f"probe cannot cut and pad the rows of this {type(batch).__name__}.\nPass it "
                "collated and padded, as the model takes it. For lists, sv.to_tensor does that."
            )
        self.main = Steps(field.path, store.source, axes, field)
        self.steps, self.length_paths = {field.path: self.main}, set[tuple]()
        self.unvaried: list[tuple] = []  # entries that may have padding of their own
        self._sort_out(batch, ())

    def entry(self, path: tuple) -> Any:
        return self.entries(self.entry(path[:-1]), path[:-1]).get(path[-1]) if path else self.batch

    def entries(self, value: Any, path: tuple = ()) -> Mapping:
        """Empty for anything but a record."""
        is_above_main = path != self.field.path and path == self.field.path[: len(path)]
        if is_above_main and isinstance(value, tuple | list):
            return value._asdict() if hasattr(value, "_asdict") else dict(enumerate(value))
        return value if isinstance(value, Mapping) else {}

    def _sort_out(self, value: Any, path: tuple) -> None:
        """Find the entries that follow the main one step by step, and those with its lengths."""
        for key, entry in (entries := self.entries(value, path)).items():
            self._sort_out(entry, (*path, key))
        rows = ragged_rows(value) or (value if isinstance(value, list | tuple) else [])
        if entries or path in self.steps or not (rows or is_array(value)):
            return
        sizes = [len(row) if isinstance(row, list | tuple) or np.shape(row) else 0 for row in rows]
        shape = (len(rows), *set(sizes)) if rows else tuple(value.shape)
        orders = [self.main.axes or (0, 1), (0, 1), (1, 0), (0, -1 if "mask" in str(path) else 1)]
        orders = [axes for axes in orders if max(axes) < len(shape) and len(set(sizes)) < 2]
        fits = [(b, t) for b, t in orders if (shape[b], shape[t]) == self.field.layout.mask.shape]
        if sizes == self.lengths.tolist() and not (self.main.axes and fits):
            self.steps[path] = Steps(path, value, None, self.field)
        elif fits:
            steps = Steps(path, value, fits[0], self.field)
            padding = steps.rows[~self.field.layout.mask]
            # The other side of a translation pair may have the same width by chance.
            has_own_lengths = ((padding != steps.pad) & (padding == padding)).any()
            if self.how.key is None or not has_own_lengths or "pos" in str(path[-1]):
                self.steps[path] = steps
        elif not any(shape[1:]) and np.array_equal(plain(value), self.lengths):
            self.length_paths.add(path)
        is_sequence = len(shape) > 1 and path not in self.steps and "mask" not in str(path)
        holds_ids = is_array(value) and "int" in dtype_name(value)
        if is_sequence and holds_ids and self.how.key is not None:
            self.unvaried.append(path)

    def build(self, value: Any, path: tuple, trial: Trial, convert: Convert | None) -> Any:
        """What an entry becomes in a trial. With `convert`, ragged rows are padded too."""
        if path in self.steps:
            return self.steps[path].build(trial, convert)
        if entries := self.entries(value, path):
            made = {k: self.build(v, (*path, k), trial, convert) for k, v in entries.items()}
            remake = getattr(value, "_make", type(value))
            return made if isinstance(value, Mapping) else remake(made.values())
        if path in self.length_paths:
            return (convert or like)(value, trial.lengths)
        sources, rows = [row.source for row in trial.rows], ragged_rows(value) or value
        if isinstance(rows, list | tuple) and len(rows) == len(self.lengths):
            return ragged_like(value, [rows[source] for source in sources])
        if not is_array(value):
            return value
        values = to_numpy(value)
        for axis in ((self.main.axes or (0, 1))[0], 0, 1):
            if values.shape[axis : axis + 1] == self.lengths.shape:
                return (convert or like)(value, values.take(sources, axis))
        return (convert or like)(value, values)
