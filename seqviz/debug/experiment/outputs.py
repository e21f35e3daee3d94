"""Find each row's real steps in whatever a model returns.

Nothing is declared: the batch axis and the time axes show in how shapes change between plans.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from .plans import Plan, Row
from .results import Ragged, Results, one_a_row

WHOLE = Row(-1, 1, -1)  # stands for every row, in an output such as a loss
Pieces = dict[Row, np.ndarray]
Cut = Callable[[Plan, Any], Pieces]  # empty if the result does not fit


class Output(NamedTuple):
    """One returned array: for each plan and row, its values as (real steps, features)."""

    name: str
    kind: Literal["steps", "generated", "rows", "whole"]
    values: dict[Plan, Pieces]
    cut: Cut
    rate: float = 1  # output steps for each input step
    trimmed: bool = False  # it has more columns than the input, and they are left out


def sources_of(rows: Iterable[Row]) -> tuple[int, ...]:
    return tuple(sorted({row.source for row in rows if row != WHOLE}))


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


def largest(values: np.ndarray) -> float:
    return np.abs(values[np.isfinite(values)]).max(initial=0)


def line_up(name: str, results: Results, left: bool) -> Output | None:
    """The reading of an output under which the plans agree best."""
    best, least = None, math.inf
    # A model may move the padding to the other side, or reverse time.
    for reading in readings(name, results, (left, not left)):
        base = reading.values[first := next(iter(results))]
        others = [pieces for plan, pieces in reading.values.items() if plan.rearranges(first)]
        gaps = (gap(base[row], p[row]) for p in others for row in p if row in base)
        # Earlier readings are likelier, so a later one must be clearly better.
        if (total := sum(np.minimum(g, 1e100).sum() for g in gaps)) < least / 2:
            best, least = reading, total
    return best


def generated(name: str, results: Results, inputs: Callable, left: bool) -> Output | None:
    """An output that repeats the padded input, and goes on from its last column."""
    for plan, result in results.items():
        if getattr(result, "ndim", 0) < 2 or len(result) != len(plan.rows):
            return None
        if result.shape[1] <= plan.width or gap(result[:, : plan.width], inputs(plan)).any():
            return None

    def cut(plan: Plan, result: np.ndarray) -> Pieces:
        kept = np.pad(
            plan.mask(left), [(0, 0), (0, result.shape[1] - plan.width)], constant_values=True
        )
        rows = zip(plan.rows, result.reshape(*kept.shape, -1), kept, strict=True)
        return {row: steps[real] for row, steps, real in rows}

    return Output(name, "generated", {p: cut(p, r) for p, r in results.items()}, cut)


def readings(name: str, results: Results, sides: tuple[bool, ...]) -> Iterator[Output]:
    """Every way to divide an output among the rows that its shapes allow.

    `sides` says where the padding may be: True for the left.
    """
    base, first = next(iter(results.items()))
    if any(isinstance(result, list) for result in results.values()):
        if one_a_row(base, first):
            uneven = len({row.shape for row in first}) > 1 and not isinstance(first, Ragged)
            unpadded = uneven or all(isinstance(result, Ragged) for result in results.values())
            yield from _real_steps(name, results, _listed, () if unpadded else sides)
        return
    found = False
    axes = sorted(range(first.ndim), key=lambda axis: first.shape[axis] != len(base.rows))
    for axis, order in product(axes, ("by row", "by step", "joined", "packed")):
        # A model that ends in squeeze() loses the batch axis of a single row.
        arrays = {
            p: r if r.ndim == first.ndim else np.expand_dims(r, axis)
            for p, r in results.items()
            if r.ndim == first.ndim or (r.ndim == first.ndim - 1 and len(p.rows) == 1)
        }
        divide = partial(_divide, {p: a.shape[axis] for p, a in arrays.items()}, axis, order)
        if all(divide(p, a) for p, a in arrays.items() if p.rearranges(base)):
            for reading in _real_steps(name, arrays, divide, sides * order.startswith("by")):
                found = True
                yield reading
    if not found and all(result.shape == first.shape for result in results.values()):
        yield Output(name, "whole", {p: _whole(p, r) for p, r in results.items()}, _whole)


def _listed(plan: Plan, result: Any) -> Pieces:
    return dict(zip(plan.rows, result, strict=True)) if one_a_row(plan, result) else {}


def _whole(plan: Plan, result: np.ndarray) -> Pieces:
    return {WHOLE: result.reshape(1, -1)}


def _divide(known: dict[Plan, int], axis: int, order: str, plan: Plan, array: Any) -> Pieces:
    """Share one axis among the rows, if its size allows. Joined and packed rows have no padding."""
    count, size = len(plan.rows), array.shape[axis]
    sizes = np.full(count, size // count)
    if order in ("joined", "packed"):
        guesses = zip(plan.rows, plan.lengths + (size - plan.lengths.sum()) // count, strict=True)
        sizes = np.array([known.get(row.alone(), guess) for row, guess in guesses])
        if sizes.min() < 0 or 1 < count == size:
            return {}
    if sizes.sum() != size or not size:
        return {}
    if order in ("by row", "joined"):
        return dict(zip(plan.rows, np.split(array, sizes.cumsum()[:-1], axis), strict=True))
    owners, steps = np.repeat(np.arange(count), sizes), np.concatenate([*map(np.arange, sizes)])
    slots = np.arange(count)
    if order == "packed" and (torch := sys.modules.get("torch")):  # whose sort is not stable
        slots = torch.from_numpy(sizes).sort(descending=True).indices.argsort().numpy()
    owners = owners[np.lexsort((slots[owners], steps))]
    return {row: array.compress(owners == i, axis) for i, row in enumerate(plan.rows)}


def _real_steps(name: str, results: Results, divide: Cut, sides: tuple) -> Iterator[Output]:
    """Drop the padding from each row's piece, on each of the sides. No sides: there is none."""
    base, pieces = next(iter(results)), {p: divide(p, r) for p, r in results.items()}
    rank = pieces[base][base.rows[0]].ndim
    pieces = {p: rows for p, rows in pieces.items() if {a.ndim for a in rows.values()} == {rank}}
    layouts = {p: rows for p, rows in pieces.items() if p.rearranges(base)}
    shapes = {p: np.max([a.shape for a in rows.values()], 0) for p, rows in layouts.items()}
    if base not in shapes:
        return
    full, other = shapes[base], max(shapes, key=lambda plan: abs(plan.width - base.width))
    times = [a for a in range(rank) if any(shape[a] != full[a] for shape in shapes.values())]
    grows = any((s > full).any() for p, s in shapes.items() if p.width <= base.width)
    # Either this was not the batch axis, or rows stand against rows, as in similarities.
    if (sides and grows) or any(all(s[a] == len(p.rows) for p, s in shapes.items()) for a in times):
        return
    if other.width == base.width and (sides or divide is _listed):
        width = base.width if sides else base.lengths.max()
        times = [axis for axis in range(rank) if full[axis] == width][:1] or times
    rates = (shapes[other] - full) / ((other.width - base.width) or math.inf)

    def count(row: Row, axis: int, extra: int) -> int:
        """How many of the steps along a time axis are real, whatever the model's stride."""
        most, rate = row.length * max(1, full[axis] // base.width) + extra, rates[axis]
        if not rate:
            return min(full[axis], row.length)
        if row.alone() in shapes:
            return min(shapes[row.alone()][axis], most)
        lost = math.ceil((base.width - row.length) * rate) + (rate != 1)
        return max(0, min(most, full[axis] - lost))

    def cut(left: bool, extra: int, plan: Plan, result: Any) -> Pieces:
        found = divide(plan, result)
        for (row, piece), real in zip(found.items(), plan.mask(left), strict=False):
            for axis in times if sides else ():
                # The caller's own mask may have holes, or padding at both ends.
                size = piece.shape[axis]
                if plan.given and (size == plan.width or (size < plan.width and rates[axis] == 1)):
                    piece = piece.compress(real[-size:] if left else real[:size], axis)
                kept = min(piece.shape[axis], count(row, axis, extra))
                start = (piece.shape[axis] - kept) * left
                piece = piece[(slice(None),) * axis + (slice(start, start + kept),)]
            piece = np.moveaxis(piece, times[0], 0) if times else piece[None]
            found[row] = piece.reshape(len(piece), math.prod(piece.shape[1:]))
        return found

    rate = (times and rates[times[0]]) or 1
    added = max(0, full[times[0]] - base.width) if times and sides and rates[times[0]] == 1 else 0
    for left, extra in product(sides if times and sides else (False,), sorted({added, 0})[::-1]):
        values = {plan: cut(left, extra, plan, results[plan]) for plan in pieces}
        kind: Any = "steps" if times else "rows"
        yield Output(name, kind, values, partial(cut, left, extra), rate, extra < added)
