"""How many batches and cells an epoch takes under each way of batching. Lengths come ascending."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .boundaries import best_boundaries


class Cost(NamedTuple):
    batches: int
    cells: float  # real steps and padding

    def padding_share(self, real: int) -> float:
        return max(0.0, 1 - real / self.cells) if self.cells else 0.0


class Comparison(NamedTuple):
    batch_size: int
    budget: int  # cells in a batch of the "token budget" strategy
    boundaries: list[int]
    buckets: list[np.ndarray]  # the lengths in each
    costs: dict[str, Cost]


def compare(ascending: np.ndarray, batch_size: int, buckets: int) -> Comparison:
    boundaries = best_boundaries(ascending, buckets)
    groups = np.split(ascending, ascending.searchsorted(boundaries))
    # As many real steps as an average batch holds, and room for any one row.
    budget = max(-(-batch_size * int(ascending.sum()) // len(ascending)), ascending.item(-1))
    costs = {
        "shuffled": shuffled(ascending, batch_size),
        "sorted": consecutive(ascending, batch_size),
        "bucketed": bucketed(groups, batch_size),
        "token budget": budgeted(ascending, budget),
    }
    return Comparison(batch_size, budget, boundaries, groups, costs)


def consecutive(lengths: np.ndarray, batch_size: int) -> Cost:
    """Batches of neighbours, in whatever order the lengths are; the last may be smaller."""
    starts = np.arange(0, len(lengths), min(batch_size, len(lengths)))
    rows = np.diff(starts, append=len(lengths))
    return Cost(len(starts), int(rows @ np.maximum.reduceat(lengths, starts)))


def shuffled(ascending: np.ndarray, batch_size: int) -> Cost:
    """The mean over all orders, so that no seed and no luck is in the figure."""
    full, rest = divmod(len(ascending), batch_size)
    sizes = [(batch_size, full * batch_size), (rest, rest)]
    cells = sum(rows * _expected_longest(ascending, size) for size, rows in sizes if rows)
    return Cost(full + bool(rest), cells)


def _expected_longest(ascending: np.ndarray, draws: int) -> float:
    # The chance that the k longest rows are all missed is a running product. It is below
    # exp(-k * draws / rows), so past `most` it is too small to matter or to be quick.
    rows = len(ascending)
    most = min(rows - draws, 80 * rows // draws)
    missed = np.cumprod(1 - draws / np.arange(rows, rows - most, -1))
    steps_down = np.diff(ascending[::-1][: most + 1])
    return float(ascending[-1] + (missed * steps_down).sum())


def bucketed(buckets: list[np.ndarray], batch_size: int) -> Cost:
    """Shuffled within each bucket, each batch padded to its own longest row."""
    costs = [shuffled(bucket, batch_size) for bucket in buckets]
    return Cost(sum(cost.batches for cost in costs), sum(cost.cells for cost in costs))


def budgeted(ascending: np.ndarray, budget: int) -> Cost:
    """Longest first, each batch taking as many rows as keep rows x longest within the budget."""
    left, batches, cells = len(ascending), 0, 0
    budget = min(budget, left * ascending.item(-1))
    while left:
        longest = ascending.item(left - 1)
        if not longest:
            return Cost(batches + 1, cells)
        # One turn for all the batches with room for this many rows.
        room = min(budget // longest, left)
        roomier = min(int(ascending.searchsorted(budget // (room + 1), "right")), left - 1)
        widths = ascending[roomier:left][::-room]
        left -= len(widths) * room
        batches += len(widths)
        cells += int(widths.sum()) * room + min(left, 0) * widths.item(-1)
        left = max(left, 0)
    return Cost(batches, cells)
