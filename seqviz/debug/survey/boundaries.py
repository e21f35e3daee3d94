"""Bucket boundaries that minimise the sum, over buckets, of count x longest length.

A cut of the sorted lengths has `rows` rows below it, the last of them `longest` steps long. Then

    cost[next cut] = min over cuts of cost[cut] + (rows[next cut] - rows[cut]) * longest[next cut]

Millions of distinct lengths are too many cuts to try, so neighbours stand together in blocks. A
block is given the rows of its last cut and the length of its first, and so never costs more than
any cut in it. Blocks that lose even so are left alone and the rest are split, until the best path
holds only single cuts. That path is optimal, and all arithmetic is on integers.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

MAX_BUCKETS = 256


class Cuts(NamedTuple):
    """The choices for one boundary. Both arrays ascend."""

    rows: np.ndarray
    longest: np.ndarray


def best_boundaries(ascending: np.ndarray, buckets: int) -> list[int]:
    """One more than the longest length of each bucket but the last.

    >>> best_boundaries(np.array([1, 1, 2, 2, 9, 10]), 2)
    [3]
    """
    rows = np.flatnonzero(ascending[1:] != ascending[:-1])
    longest = ascending[rows]
    rows += 1
    if buckets <= len(rows):
        if buckets > MAX_BUCKETS:
            raise ValueError(
                f"buckets is {buckets:,}, but the search is limited to {MAX_BUCKETS}.\n"
                "Ask for fewer: each bucket ends an epoch on a batch that is not full."
            )
        end = Cuts(np.array([len(ascending)]), ascending[-1:])
        longest = longest[_search(Cuts(rows, longest), end, buckets - 1)]
    return (longest + 1).tolist()


def _search(cuts: Cuts, end: Cuts, wanted: int) -> np.ndarray:
    """The indices of the best cuts."""
    start = Cuts(np.zeros(1, np.int64), np.zeros(1, np.int64))
    edges = np.array([0, len(cuts.rows)])  # block b is the cuts from edges[b] to edges[b + 1]
    windows = np.tile(edges, (wanted, 1))  # where each boundary can still be
    while True:
        first, last = edges[:-1], edges[1:] - 1
        blocks = Cuts(cuts.rows[last], cuts.longest[first])
        spans = edges.searchsorted(windows)
        layers = [Cuts(blocks.rows[a:b], blocks.longest[a:b]) for a, b in spans]
        ahead = _costs_ahead([*layers, end])
        path = spans[:, 0] + _best_path(layers, ahead)
        if (first[path] == last[path]).all():
            return first[path]

        real = np.sort(last[path])
        sizes = np.diff(cuts.rows[real], prepend=0, append=end.rows)
        to_beat = sizes @ np.append(cuts.longest[real], end.longest)
        hopeful, behind = np.zeros(len(first), bool), start.rows
        for k, (before, layer) in enumerate(pairwise([start, *layers])):
            behind = layer.rows * layer.longest + _lowest(behind, before.rows, layer.longest)
            kept = spans[k, 0] + np.flatnonzero(behind + ahead[k] <= to_beat)
            hopeful[kept] = True
            windows[k] = edges[kept[0]], edges[kept[-1] + 1]
        first, last = first[hopeful], last[hopeful]
        # Halving by length too sets outliers apart, which would make every block look hopeful.
        middle = cuts.longest.searchsorted((cuts.longest[first] + cuts.longest[last]) // 2, "right")
        edges = np.sort(np.concatenate([edges, (first + last + 1) // 2, middle]))
        edges = edges[np.diff(edges, prepend=-1) > 0]


def _costs_ahead(layers: list[Cuts]) -> list[np.ndarray]:
    """For each cut of each layer, the least that the rows above it can cost."""
    costs = [np.zeros(1, np.int64)]
    for after, layer in pairwise(reversed(layers)):
        costs.append(_lowest(costs[-1] + after.rows * after.longest, after.longest, layer.rows))
    return costs[::-1]


def _best_path(layers: list[Cuts], ahead: list[np.ndarray]) -> np.ndarray:
    path, below = np.zeros(len(layers), np.int64), 0
    for k, layer in enumerate(layers):
        path[k] = ((layer.rows - below) * layer.longest + ahead[k]).argmin()
        below = layer.rows[path[k]]
    return path


def _lowest(heights: np.ndarray, slopes: np.ndarray, x: np.ndarray) -> np.ndarray:
    """At each x, the lowest of the lines `height - slope * x`. The slopes ascend."""
    while len(heights) > 1:
        takeovers = -(-np.diff(heights) // np.diff(slopes))  # the x from which the next is lower
        useful = np.concatenate([[True], takeovers[:-1] < takeovers[1:], [True]])
        if useful.all():
            line = takeovers.searchsorted(x, "right")
            return heights[line] - slopes[line] * x
        # Sweeps drop most lines at NumPy's speed, but can stall on a long curve.
        kept = _envelope(heights.tolist(), slopes.tolist()) if useful.mean() > 0.97 else useful
        heights, slopes = heights[kept], slopes[kept]
    return heights - slopes * x


def _envelope(heights: list[int], slopes: list[int]) -> list[int]:
    """The lines that are lowest somewhere."""
    kept, takeovers = [0], [-np.inf]
    for line in range(1, len(heights)):
        while True:
            takeover = -((heights[kept[-1]] - heights[line]) // (slopes[line] - slopes[kept[-1]]))
            if takeover > takeovers[-1]:
                break
            del kept[-1], takeovers[-1]
        kept.append(line)
        takeovers.append(takeover)
    return kept
