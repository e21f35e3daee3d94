"""Find each row's real steps in whatever a model returns.

Nothing is declared: the batch axis and the time axes show in how shapes change between trials.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from ...adapters import is_array, to_numpy
from .plans import Row, Trial, alone
from .rebuilding import is_a, ragged_rows

WHOLE = Row(-1, 0, -1)  # stands for every row, in an output such as a loss
Pieces = dict[Trial, dict[Row, np.ndarray]]


class Output(NamedTuple):
    """One returned array: for each trial and row, its values as (real steps, features)."""

    name: str
    kind: Literal["steps", "rows", "whole"]
    values: Pieces


class Ragged(list):
    """Rows that came in a ragged container."""


def plain(value: Any) -> Any:
    """A copy made of dicts, lists and NumPy arrays. What is none of those becomes None."""
    if (rows := ragged_rows(value)) is not None:
        return Ragged(map(plain, rows))
    if is_a(value, "tensorflow", "Tensor") and not hasattr(value, "numpy"):
        return None  # Keras is tracing a graph
    if isinstance(value, bool | int | float | str | np.generic):
        return np.array(value)
    if is_array(value):
        return np.array(to_numpy(value))
    if isinstance(value, Mapping):
        return {key: plain(entry) for key, entry in value.items()}
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if not isinstance(value, list | tuple):
        return None
    if isinstance(value, list) and all(isinstance(item, int | float | str) for item in value):
        return np.array(value)
    return [plain(item) for item in value]


def leaves(results: dict[Trial, Any], name: str) -> Iterator[tuple[str, dict[Trial, Any]]]:
    """Take nested results apart in step, down to arrays and lists of rows."""
    first = next(iter(results.values()))
    if isinstance(first, dict):
        for key in first:
            inner = {t: r[key] for t, r in results.items() if isinstance(r, dict) and key in r}
            yield from leaves(inner, f"{name}[{key!r}]")
    elif type(first) is list and not _one_a_row(results):
        lists = {t: r for t, r in results.items() if isinstance(r, list)}
        if all(len(r) == len(first) for r in lists.values()):
            for i in range(len(first)):
                yield from leaves({t: r[i] for t, r in lists.items()}, f"{name}[{i}]")
        elif all(len({getattr(item, "shape", None) for item in r}) == 1 for r in lists.values()):
            yield name, {t: np.array(r) for t, r in lists.items()}  # one entry a step
    elif first is not None:
        yield name, {t: r for t, r in results.items() if isinstance(r, list | np.ndarray)}


def _one_a_row(results: dict[Trial, Any]) -> bool:
    return all(
        isinstance(r, list) and len(r) == len(t.rows) and all(type(a) is np.ndarray for a in r)
        for t, r in results.items()
    )


def line_up(name: str, results: dict[Trial, Any], left: bool) -> Output | None:
    """The reading of an output under which the trials agree best. The first trial is the base."""
    base = next(iter(results))
    best, least = None, math.inf
    # A model may move the padding to the other side, or reverse time.
    for reading in readings(name, results, (left, not left)):
        rows = reading.values[base]
        gaps = [
            np.minimum(gap(rows[row], values), 1e100).sum()
            for trial, pieces in reading.values.items()
            for row, values in pieces.items()
            if trial.change == "layout" and row in rows
        ]
        # Earlier readings are likelier, so a later one must be clearly better.
        if best is None or sum(gaps) < least / 2:
            best, least = reading, sum(gaps)
    return best


def gap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How far apart two arrays are, in the shape of the first. NaN equals NaN and nothing else."""
    if a.shape != b.shape:
        return np.full(a.shape if a.size else (1, 1), np.inf)
    if not {a.dtype.kind, b.dtype.kind} <= set("biufc"):
        return (a != b).astype(float)
    distance = np.abs(a.astype(np.result_type(a, b, np.float64)) - b)
    distance[np.isnan(distance)] = np.inf
    distance[(a == b) | (np.isnan(a) & np.isnan(b))] = 0
    return distance


def readings(name: str, results: dict[Trial, Any], sides: tuple[bool, ...]) -> Iterator[Output]:
    """Every way to divide an output among the rows that its shapes allow.

    `sides` says where the padding may be: True for the left.
    """
    base, first = next(iter(results.items()))
    found = False
    if any(isinstance(result, list) for result in results.values()):
        listed = {t: dict(zip(t.rows, r, strict=True)) for t, r in results.items() if _fits(t, r)}
        uneven = len({np.shape(row) for row in first}) > 1 and not isinstance(first, Ragged)
        exact = uneven or all(isinstance(result, Ragged) for result in results.values())
        if base in listed:
            yield from _real_steps(name, listed, None, sides, exact)
        return
    for axis in sorted(range(first.ndim), key=lambda a: first.shape[a] != len(base.rows)):
        arrays = {
            # A model that ends in squeeze() loses the batch axis of a single row.
            t: np.expand_dims(r, axis) if len(t.rows) == 1 and r.ndim == first.ndim - 1 else r
            for t, r in results.items()
        }
        arrays = {t: array for t, array in arrays.items() if array.ndim == first.ndim}
        for order in ("rows", "steps", "joined", "packed"):
            divided = {t: _divide(t, arrays, axis, order) for t in arrays}
            pieces = {t: rows for t, rows in divided.items() if rows}
            if all(t in pieces for t in arrays if t.change == "layout"):
                for reading in _real_steps(
                    name, pieces, axis, sides, order in ("joined", "packed")
                ):
                    found = True
                    yield reading
    if not found and all(result.shape == first.shape for result in results.values()):
        yield Output(name, "whole", {t: {WHOLE: r.reshape(1, -1)} for t, r in results.items()})


def _fits(trial: Trial, result: Any) -> bool:
    return getattr(result, "ndim", 1) > 0 and len(result) == len(trial.rows)


def _divide(
    trial: Trial, arrays: dict[Trial, np.ndarray], axis: int, order: str
) -> dict[Row, np.ndarray] | None:
    """Share one axis among the rows: evenly, by rows or by steps, or with the padding removed."""
    array, count = arrays[trial], len(trial.rows)
    size = array.shape[axis]
    if order in ("rows", "steps"):
        if size % count or not size:
            return None
        owners = np.arange(size) // (size // count) if order == "rows" else np.arange(size) % count
    else:
        singles = {
            t.rows[0]: a.shape[axis]
            for t, a in arrays.items()
            if len(t.rows) == 1 and t.change == "layout"
        }
        shift = (size - sum(row.length for row in trial.rows)) // count
        sizes = np.array([singles.get(row, row.length + shift) for row in trial.rows])
        if sizes.sum() != size or sizes.min() < 0 or (count > 1 and size == count):
            return None
        owners = np.repeat(np.arange(count), sizes)
        if order == "packed":
            steps = np.concatenate([np.arange(n) for n in sizes])
            owners = owners[np.lexsort((-sizes[owners], steps))]
    return {row: array.compress(owners == i, axis) for i, row in enumerate(trial.rows)}


def _real_steps(
    name: str, pieces: Pieces, batch_axis: int | None, sides: tuple[bool, ...], exact: bool
) -> Iterator[Output]:
    """Drop the padding from each row's piece, on either side. `exact` pieces have none."""
    base = next(iter(pieces))
    full = np.array([piece.shape for piece in pieces[base].values()]).max(0, initial=0)
    pieces = {t: p for t, p in pieces.items() if all(a.ndim == len(full) for a in p.values())}
    shapes = {
        t: np.array([piece.shape for piece in rows.values()]).max(0, initial=0)
        for t, rows in pieces.items()
        if t.change == "layout"
    }
    singles = {t.rows[0]: s for t, s in shapes.items() if t == alone(t.rows[0])}
    times = [a for a in range(len(full)) if any(s[a] != full[a] for s in shapes.values())]
    if batch_axis is not None:
        if any((s > full).any() for t, s in shapes.items() if t.width <= base.width) and not exact:
            return
        if any(all(s[a] == len(t.rows) for t, s in shapes.items()) for a in times):
            return  # rows against rows, as in a matrix of similarities
    if len({t.width for t in shapes}) == 1 and not exact:
        times = [a for a, size in enumerate(full) if size == base.width][:1]

    def count(row: Row, axis: int) -> int:
        most = row.length * max(1, full[axis] // base.width)
        if row in singles:
            return min(singles[row][axis], most)
        other = max(shapes, key=lambda t: abs(t.width - base.width))
        grown = other.width - base.width
        rate = (shapes[other][axis] - full[axis]) / grown if grown else 1
        steps = full[axis] - math.ceil((base.width - row.length) * rate) - (rate != 1)
        return max(0, min(steps, most)) if rate else min(full[axis], row.length)

    def real(piece: np.ndarray, row: Row, at_end: bool) -> np.ndarray:
        for axis in [] if exact else times:
            size = piece.shape[axis]
            kept = min(size, count(row, axis))
            piece = piece.take(np.arange(kept) + (size - kept) * at_end, axis)
        piece = np.moveaxis(piece, times[0], 0) if times else piece[None]
        return piece.reshape(len(piece), math.prod(piece.shape[1:]))

    for at_end in sides if times and not exact else sides[:1]:
        values = {t: {r: real(a, r, at_end) for r, a in p.items()} for t, p in pieces.items()}
        yield Output(name, "steps" if times else "rows", values)
