"""NumPy, and whatever turns into it, such as pandas."""

from __future__ import annotations

from typing import Any

import numpy as np

from .containers import Container, Padded


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "dtype") and value.dtype != object


def unwrap(value: Any) -> Container | None:
    if isinstance(value, np.ma.MaskedArray) and value.ndim >= 2:
        return Padded(value.data, ~np.ma.getmaskarray(value))
    if isinstance(value, list | tuple):
        return list(value)
    if not hasattr(value, "__array__"):
        return None
    array = np.asarray(value)
    holds_rows = array.ndim == 1 and array.dtype.kind in "OUTS"
    return list(array) if holds_rows or (array.dtype == object and array.ndim) else Padded(array)


def to_numpy(value: Any) -> np.ndarray:
    return widened(np.asarray(value))


def take(array: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return array[indices]


def every(flags: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return np.asarray(flags.all(axis=axes))


def widened(array: Any) -> Any:
    """bfloat16 and float8 are strangers to NumPy, and float32 holds them exactly."""
    dtype = array.dtype
    is_foreign = isinstance(dtype, np.dtype) and dtype.isbuiltin == 2 and "float" in dtype.name
    return array.astype(np.float32) if is_foreign else array


def uses_tf32(array: Any) -> bool:
    return False


def like(template: Any, values: np.ndarray, cast: bool) -> np.ndarray:
    return values.astype(template.dtype if cast else values.dtype, order="C")


def ragged_rows(value: Any) -> list[Any] | None:
    return None


def ragged_like(template: Any, rows: list[Any]) -> Any:
    return tuple(rows) if isinstance(template, tuple) else rows
