"""The name of what a mask lets queries see, such as "causal, window 3"."""

from __future__ import annotations

import numpy as np

from ..wording import count
from .visibility import PAD, Visibility


def pattern_of(visibility: Visibility) -> str:
    """Such as "causal, window 3", if every real query sees an unbroken run of keys. Else ""."""
    tally = visibility.tally
    asking = visibility.real_queries & (tally.seen > 0)
    if visibility.blocks is not None or not asking.any():
        return ""
    # Rows are laid end to end, so that each is one more block.
    shift = np.nonzero(asking)[0] * visibility.shape[2]
    first, last, place = (a[asking] + shift for a in (tally.first, tally.last, visibility.places))
    rank = tally.live.cumsum()
    if (rank[last] - rank[first] + 1 != tally.seen[asking]).any():
        return ""
    rows = np.diff(shift, prepend=-1) > 0
    apart = np.maximum.accumulate(last)[:-1] < np.minimum.accumulate(first[::-1])[::-1][1:]
    hidden = int((~tally.live & (visibility.documents != PAD)).sum())
    for opens in (rows, np.append(True, apart)):
        if name := _name(first, last, place, opens):
            if opens is not rows:
                own = np.array_equal(
                    opens, rows | (np.diff(visibility.owners[asking], prepend=0) > 0)
                )
                name += ", within each document" if own else f", within {opens.sum():,} blocks"
            return f"{name}; no query sees {count(hidden, 'key')}" if hidden else name
    return ""


def _name(first: np.ndarray, last: np.ndarray, place: np.ndarray, opens: np.ndarray) -> str:
    """`opens` is True on the first query of each block."""
    heads, block = np.flatnonzero(opens), opens.cumsum() - 1
    start, end = np.minimum.reduceat(first, heads)[block], np.maximum.reduceat(last, heads)[block]
    back, ahead = int((place - first).max()), int((last - place).max())
    from_start, to_end = (first == start).all(), (last == end).all()
    if from_start and to_end:
        return "full"
    if (first != np.maximum(place - back, start)).any():
        return ""
    if (last != np.minimum(place + ahead, end)).any():
        prefix = from_start and (last == np.maximum(place, last[heads][block])).all()
        return "causal after a prefix" if prefix else ""
    if ahead == 0:
        return "causal" if from_start else f"causal, window {back + 1}" if back else "only itself"
    if from_start:
        return {-1: "earlier steps only"}.get(ahead, f"all steps up to t{ahead:+}")
    if to_end:
        names = {0: "itself and later steps", -1: "later steps only"}
        return names.get(back, f"all steps from t{-back:+}")
    return f"window from t{-back:+} to t{ahead:+}"
