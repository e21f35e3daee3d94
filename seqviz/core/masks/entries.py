"""What the reader of a record asks about an entry that may be a query-by-key mask."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..frameworks import dtype_name, is_array, to_numpy
from ..layout import side_of
from .forms import BLOCKS, MAX_STEPS, Mask, looks_inverted, places_in, read_mask


def read_entry(value: Any, grid: tuple[int, int] | None, *, either_way: bool) -> Mask | None:
    """A mask that came without keywords, or None if it cannot be read or does not fit."""
    try:
        mask = read_mask(value, grid)
    except (TypeError, ValueError):
        return None
    return read_mask(value, grid, blocked=True) if either_way and looks_inverted(mask) else mask


def is_query_by_key(value: Any) -> bool:
    """Whether its shape and its values alone show an array to be such a mask."""
    shape = tuple(value.shape) if is_array(value) else ()
    if not (2 <= len(shape) <= 4 and all(shape) and 1 < shape[-1] <= MAX_STEPS):
        return False
    four = len(shape) == 4 and shape[1] == 1
    if shape[-2] != shape[-1] and not (four and shape[2] == 1):
        return False
    dtype = dtype_name(value)
    if "float" not in dtype and not (four and (dtype == "bool" or "int" in dtype)):
        return False
    every = -(-shape[-2] // 64)
    some = to_numpy(value[(*[slice(8)] * (len(shape) - 2), slice(None, None, every))])
    if four and ((some == 0) | (some == 1)).all():
        return True
    if len(shape) == 2 and some[:, ::every].diagonal().any():
        return False  # a square batch's padding mask, where some row ends before its own number
    return bool(((some == 0) | (some < BLOCKS / 2)).all() and some.any() and not some.all())


def seen_keys(value: Any, grid: tuple[int, int], *, either_way: bool) -> np.ndarray | None:
    """Shape (batch, time), False on the keys that no query sees. None unless they end rows."""
    mask = read_entry(value, grid, either_way=either_way)
    if mask is None or looks_inverted(mask):
        return None
    real = np.zeros(grid, bool)
    for row, queries in places_in(mask.shape):
        real[row] |= mask.read(row, queries).any((0, 1))
    return real if real.any() and not real.all() and side_of(~real) else None
