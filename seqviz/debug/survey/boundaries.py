"""Bucket boundaries that minimise the sum, over buckets, of count x longest length.

A cut of the sorted lengths has `rows` rows below it, the last of them `longest` steps long. The
least cost of the rows below a cut, with one bucket more, is

    min over earlier cuts of cost[earlier] + (rows[cut] - rows[earlier]) * longest[cut]

That is the lowest of some lines, and likewise for the rows above a cut. The middle boundary is
where the two costs add up to the least, and each side is then cut in the same way.
"""

from __future__ import annotations

import numpy as np

MAX_BUCKETS = 256


def best_boundaries(ascending: np.ndarray, buckets: int) -> list[int]:
    """One more than the longest length of each bucket but the last.

    >>> best_boundaries(np.array([1, 1, 2, 2, 9, 10]), 2)
    [3]
    """
    rows = np.append(np.flatnonzero(ascending[1:] != ascending[:-1]) + 1, len(ascending))
    if MAX_BUCKETS < buckets < len(rows):
        raise ValueError(
            f"buckets is {buckets:,}, but the search is limited to {MAX_BUCKETS}.\n"
            "Ask for fewer: each bucket ends an epoch on a batch that is not full."
        )
    return [length + 1 for length in _tops(rows, ascending[rows - 1], buckets)[:-1]]


def _tops(rows: np.ndarray, longest: np.ndarray, buckets: int) -> list[int]:
    """The longest length of each bucket."""
    if buckets == 1 or buckets >= len(rows):
        return longest[-buckets:].tolist()
    lower, upper = buckets // 2, buckets - buckets // 2
    below = cells = rows * longest
    for _ in range(lower - 1):
        below = cells + _lowest(below, rows, longest)
    above = (rows[-1] - rows) * longest[-1]
    for _ in range(upper - 1):
        above = _lowest(above + cells, longest, rows)
    cut = (below + above).argmin() + 1
    tops = _tops(rows[:cut], longest[:cut], lower)
    return tops + _tops(rows[cut:] - rows[cut - 1], longest[cut:], upper)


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
