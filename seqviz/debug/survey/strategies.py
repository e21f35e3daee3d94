"""How many batches and cells an epoch takes under each way of batching. Lengths come ascending."""

from __future__ import annotations

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from .boundaries import best_boundaries


class Cost(NamedTuple):
    batches: int
    cells: float  # real steps and padding
    lost: int = 0  # real steps that were cut off

    def padding_share(self, real: int) -> float:
        return max(0.0, 1 - (real - self.lost) / self.cells) if self.cells else 0.0


class Packing(NamedTuple):
    max_length: int
    rows: int
    too_long: int  # sequences
    lost: int  # their steps past max_length


class Strategies(NamedTuple):
    batch_size: int
    budget: int  # cells in a batch of the "token budget" strategy
    boundaries: list[int]
    buckets: list[np.ndarray]  # the lengths in each
    costs: dict[str, Cost]
    packing: Packing | None


def compare(
    ascending: np.ndarray, batch_size: int, buckets: int, max_length: int | None
) -> Strategies:
    boundaries = best_boundaries(ascending, buckets)
    groups = np.split(ascending, ascending.searchsorted(boundaries))
    # As many real steps as an average batch holds, and room for any one row.
    budget = max(-(-batch_size * int(ascending.sum()) // len(ascending)), ascending.item(-1))
    in_buckets = [shuffled(group, batch_size) for group in groups]
    costs = {
        "shuffled": shuffled(ascending, batch_size),
        "sorted": consecutive(ascending, batch_size),
        "bucketed": Cost(*map(sum, zip(*in_buckets, strict=True))),
        "token budget": budgeted(ascending, budget),
    }
    packing = packed(ascending, max_length) if max_length else None
    if packing:
        batches = -(-packing.rows // batch_size)
        costs["packed"] = Cost(batches, packing.rows * packing.max_length, packing.lost)
    return Strategies(batch_size, budget, boundaries, groups, costs, packing)


def consecutive(lengths: np.ndarray, batch_size: int) -> Cost:
    """Batches of neighbours, in whatever order the lengths are; the last may be smaller."""
    starts = np.arange(0, len(lengths), min(batch_size, len(lengths)))
    rows = np.diff(starts, append=len(lengths))
    return Cost(len(starts), int(rows @ np.maximum.reduceat(lengths, starts)))


def shuffled(ascending: np.ndarray, batch_size: int) -> Cost:
    """The mean over all orders, so that no seed and no luck is in the figure."""
    full, rest = divmod(len(ascending), batch_size)
    cells = full * _expected_cells(ascending, batch_size) if full else 0
    if rest:
        return Cost(full + 1, cells + _expected_cells(ascending, rest))
    return Cost(full, cells)


def _expected_cells(ascending: np.ndarray, draws: int) -> float:
    """Of one batch of rows that are drawn at random."""
    # The chance that the k longest rows are all missed is a running product. It is below
    # exp(-k * draws / rows), so past `most` it is too small to matter or to be quick.
    rows = len(ascending)
    most = min(rows - draws, 80 * rows // draws)
    missed = np.cumprod(1 - draws / np.arange(rows, rows - most, -1))
    steps_down = np.diff(ascending[::-1][: most + 1])
    return draws * float(ascending[-1] + missed @ steps_down)


def budgeted(ascending: np.ndarray, budget: int) -> Cost:
    """Longest first, each batch taking as many rows as keep rows x longest within the budget."""
    left, batches, cells = len(ascending), 0, 0
    while left:
        longest = ascending.item(left - 1)
        rows = min(budget // longest, left) if longest else left
        left -= rows
        batches += 1
        cells += rows * longest
    return Cost(batches, cells)


def packed(ascending: np.ndarray, max_length: int) -> Packing:
    """Best fit, longest first, of sequences that are cut to `max_length`."""
    most = min(max_length, ascending.item(-1))
    empty, fitting = ascending.searchsorted([0, most], "right")
    over = ascending[fitting:] - most
    kept = np.minimum(ascending[empty:], most)
    starts = np.flatnonzero(np.diff(kept, prepend=0))
    counts = np.diff(starts, append=len(kept))
    rows = _rows_needed(kept[starts][::-1].tolist(), counts[::-1].tolist(), max_length)
    return Packing(max_length, rows, len(over), int(over.sum()))


def _rows_needed(descending: list[int], counts: list[int], max_length: int) -> int:
    """Rows with the same free space are alike, so each turn fills a whole group of them."""
    most = sum(counts)
    roomy = [(max_length, most)]  # (free space, rows) where this length fits, the tightest last
    tight: list[tuple[int, int]] = []  # the others, as a heap of (-free space, rows)
    for length, left in zip(descending, counts, strict=True):
        while tight and -tight[0][0] >= length:
            key, rows = heappop(tight)
            while tight and tight[0][0] == key:
                rows += heappop(tight)[1]
            roomy.append((-key, rows))
        while left:
            space, rows = roomy.pop()
            # The best fit stays the best until it has no room for another.
            filled, rest = divmod(min(left, rows * (space // length)), space // length)
            left -= filled * (space // length) + rest
            if filled and space % length:
                heappush(tight, (-(space % length), filled))
            if untouched := rows - filled - bool(rest):
                roomy.append((space, untouched))
            if rest:
                roomy.append((space - rest * length, 1))
    return most - (roomy[0][1] if roomy and roomy[0][0] == max_length else 0)
