"""A mask is read a few queries at a time, so that no large one is ever built."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

_STRIP = 1 << 20  # cells that are read at once
Shape = tuple[int, int, int, int]  # rows, heads, queries, keys
Reader = Callable[[int, slice], np.ndarray]  # some queries of a row, as (heads, queries, keys)


def strips(queries: range, cells_each: int) -> Iterator[slice]:
    most = max(1, _STRIP // cells_each)
    return (slice(start, min(start + most, queries.stop)) for start in queries[::most])
