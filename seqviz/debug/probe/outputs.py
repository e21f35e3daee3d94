"""Find each row's real steps in whatever a model returns.

Nothing is declared: the batch axis and the time axes show in how shapes change between trials.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from .plans import Row, Trial, alone
from .tensors import Ragged

WHOLE = Row(-1, 1, -1)  # stands for every row, in an output such as a loss
Results = dict[Trial, Any]  # the first trial is the base
Pieces = dict[Trial, dict[Row, np.ndarray]]


class Output(NamedTuple):
    """One returned array: for each trial and row, its values as (real steps, features)."""

    name: str
    kind: Literal["steps", "rows", "whole"]
    values: Pieces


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


def leaves(results: Results, name: str) -> Iterator[tuple[str, Results]]:
    """Take nested results apart in step, down to arrays and lists of rows."""
    first = next(iter(results.values()))
    alike = {trial: result for trial, result in results.items() if type(result) is type(first)}
    if isinstance(first, dict):
        for key in first:
            yield from leaves({t: r[key] for t, r in alike.items() if key in r}, f"{name}[{key!r}]")
    elif type(first) is list and not all(_one_a_row(t, r) for t, r in results.items()):
        if all(len(r) == len(first) for r in alike.values()):
            for i in range(len(first)):
                yield from leaves({t: r[i] for t, r in alike.items()}, f"{name}[{i}]")
        elif all(len({getattr(item, "shape", ()) for item in r}) == 1 for r in alike.values()):
            yield name, {t: np.array(r) for t, r in alike.items()}  # one entry a step
    elif first is not None:
        yield name, {t: r for t, r in results.items() if isinstance(r, list | np.ndarray)}


def _one_a_row(trial: Trial, result: Any) -> bool:
    is_list = isinstance(result, list) and all(type(item) is np.ndarray for item in result)
    return (is_list or bool(getattr(result, "ndim", 0))) and len(result) == len(trial.rows)


def line_up(name: str, results: Results, left: bool) -> Output | None:
    """The reading of an output under which the trials agree best."""
    best, least = None, math.inf
    # A model may move the padding to the other side, or reverse time.
    for reading in readings(name, results, (left, not left)):
        base = reading.values[next(iter(results))]
        pieces = [
            p for t, rows in reading.values.items() if t.change == "layout" for p in rows.items()
        ]
        total = sum(np.minimum(gap(base[row], piece), 1e100).sum() for row, piece in pieces)
        if (
            total < least / 2
        ):  # earlier readings are likelier, so a later one must be clearly better
            best, least = reading, total
    return best


def readings(name: str, results: Results, sides: tuple[bool, ...]) -> Iterator[Output]:
    """Every way to divide an output among the rows that its shapes allow.

    `sides` says where the padding may be: True for the left.
    """
    base, first = next(iter(results.items()))
    if any(isinstance(result, list) for result in results.values()):
        rows = {
            t: dict(zip(t.rows, r, strict=True)) for t, r in results.items() if _one_a_row(t, r)
        }
        if base in rows:
            uneven = len({row.shape for row in first}) > 1 and not isinstance(first, Ragged)
            unpadded = uneven or all(isinstance(result, Ragged) for result in results.values())
            yield from _real_steps(name, rows, () if unpadded else sides)
        return
    found = False
    axes = sorted(range(first.ndim), key=lambda axis: first.shape[axis] != len(base.rows))
    for axis, order in product(axes, ("by row", "by step", "joined", "packed")):
        arrays = {
            # A model that ends in squeeze() loses the batch axis of a single row.
            t: r if r.ndim == first.ndim else np.expand_dims(r, axis)
            for t, r in results.items()
            if r.ndim == first.ndim or (r.ndim == first.ndim - 1 and len(t.rows) == 1)
        }
        pieces = {t: p for t in arrays if (p := _divide(t, arrays, axis, order))}
        if all(t in pieces for t in arrays if t.change == "layout"):
            for reading in _real_steps(name, pieces, sides if order.startswith("by") else ()):
                found = True
                yield reading
    if not found and all(result.shape == first.shape for result in results.values()):
        yield Output(name, "whole", {t: {WHOLE: r.reshape(1, -1)} for t, r in results.items()})


def _divide(trial: Trial, arrays: Results, axis: int, order: str) -> dict[Row, np.ndarray]:
    """Share one axis among the rows, if its size allows. Joined and packed rows have no padding."""
    count, size = len(trial.rows), arrays[trial].shape[axis]
    sizes = np.full(count, size // count)
    if order in ("joined", "packed"):
        guesses = trial.lengths + (size - trial.lengths.sum()) // count
        singles = [arrays.get(alone(row)) for row in trial.rows]
        sizes = np.array(
            [g if a is None else a.shape[axis] for g, a in zip(guesses, singles, strict=True)]
        )
        if sizes.min() < 0 or 1 < count == size:
            return {}
    if sizes.sum() != size or not size:
        return {}
    owners = np.repeat(np.arange(count), sizes)
    if order in ("by step", "packed"):
        steps = np.concatenate([np.arange(n) for n in sizes])
        owners = owners[np.lexsort((-sizes[owners], steps))]
    return {row: arrays[trial].compress(owners == i, axis) for i, row in enumerate(trial.rows)}


def _real_steps(name: str, pieces: Pieces, sides: tuple[bool, ...]) -> Iterator[Output]:
    """Drop the padding from each row's piece, on each of the sides. No sides: there is none."""
    base = next(iter(pieces))
    rank = pieces[base][base.rows[0]].ndim
    pieces = {t: p for t, p in pieces.items() if all(a.ndim == rank for a in p.values())}
    layouts = {t: p for t, p in pieces.items() if t.change == "layout"}
    shapes = {t: np.max([a.shape for a in p.values()], 0) for t, p in layouts.items()}
    if base not in shapes:
        return
    full = shapes[base]
    times = [a for a in range(rank) if any(shape[a] != full[a] for shape in shapes.values())]
    grows = any((s > full).any() for t, s in shapes.items() if t.width <= base.width)
    # Either this was not the batch axis, or rows stand against rows, as in similarities.
    if (sides and grows) or any(all(s[a] == len(t.rows) for t, s in shapes.items()) for a in times):
        return
    if sides and len({trial.width for trial in shapes}) == 1:
        times = [axis for axis in range(rank) if full[axis] == base.width][:1]
    elif sides and not times:
        times, sides = [axis for axis in range(rank) if _is_filled_up(layouts, axis)][:1], (False,)

    def count(row: Row, axis: int) -> int:
        """How many of the steps along a time axis are real, whatever the model's stride."""
        most = row.length * max(1, full[axis] // base.width)
        other = max(shapes, key=lambda trial: abs(trial.width - base.width))
        if shapes[other][axis] == full[axis] or other.width == base.width:
            return min(full[axis], row.length)
        if alone(row) in shapes:
            return min(shapes[alone(row)][axis], most)
        rate = (shapes[other][axis] - full[axis]) / (other.width - base.width)
        return max(
            0, min(most, full[axis] - math.ceil((base.width - row.length) * rate) - (rate != 1))
        )

    def real(piece: np.ndarray, row: Row, left: bool) -> np.ndarray:
        for axis in times if sides else ():
            kept = min(piece.shape[axis], count(row, axis))
            piece = piece.take(np.arange(kept) + (piece.shape[axis] - kept) * left, axis)
        piece = np.moveaxis(piece, times[0], 0) if times else piece[None]
        return piece.reshape(len(piece), math.prod(piece.shape[1:]))

    for left in sides if times and sides else (False,):
        values = {t: {row: real(a, row, left) for row, a in p.items()} for t, p in pieces.items()}
        yield Output(name, "steps" if times else "rows", values)


def _is_filled_up(pieces: Pieces, axis: int) -> bool:
    """Whether the model itself pads this axis to one size: a row alone ends in a constant."""
    singles = [
        (t.width, np.moveaxis(p[t.rows[0]], axis, 0))
        for t, p in pieces.items()
        if t == alone(t.rows[0])
    ]
    return len(singles) > 2 and all(
        len(a) > n and len(np.unique(a[n:])) == 1 and np.any(a[n - 1] != a[n]) for n, a in singles
    )
