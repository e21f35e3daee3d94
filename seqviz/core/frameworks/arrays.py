"""NumPy, and whatever turns into it, such as pandas."""

from __future__ import annotations

from typing import Any

import numpy as np

from .containers import Container, Padded


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "dtype") and value.dtype != object


def is_loader(value: Any) -> bool:
    return False


def unwrap(value: Any) -> Container | None:
    if isinstance(value, np.ma.MaskedArray) and value.ndim >= 2:
        hidden = np.ma.getmaskarray(value)
        return Padded(value.data, ~every(hidden, tuple(range(2, value.ndim))))
    if isinstance(value, list | tuple):
        return list(value)
    if not hasattr(value, "__array__"):
        return None
    array = np.asarray(value)
    holds_rows = array.ndim == 1 and array.dtype.kind in "OUTS"
    return list(array) if holds_rows or (array.dtype == object and array.ndim) else Padded(array)


def to_numpy(value: Any) -> np.ndarray:
    return np.asarray(value)


def take(array: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return array[indices]


def every(flags: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return np.asarray(flags.all(axis=axes))
