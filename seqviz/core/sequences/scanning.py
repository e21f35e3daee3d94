"""Test every value of a batch on its own device, a piece at a time."""

from __future__ import annotations

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from ..frameworks import adapter_for, dtype_name, is_array, widened
from .nested import is_list

_CHUNK = 1 << 18  # values compared at once, which bounds the memory of a scan


class Equals(NamedTuple):
    value: Any

    def on_array(self, array: Any) -> Any:
        value = comparable(self.value, array)
        if value is None:
            return False
        with np.errstate(over="ignore"):
            return array == value if value == value else array != array

    def on_value(self, value: Any) -> bool:
        return value == self.value or (value != value and self.value != self.value)


class Finite:
    def on_array(self, array: Any) -> Any:
        return abs(array) < math.inf if is_inexact(dtype_name(array)) else True

    def on_value(self, value: Any) -> bool:
        return not isinstance(value, float | complex) or cmath.isfinite(value)


Test = Equals | Finite


def is_inexact(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype


def comparable(value: Any, array: Any) -> Any:
    """The value as this array would hold it, or None if it cannot."""
    dtype = dtype_name(array)
    if dtype == "object":
        return value
    if isinstance(value, str | bytes) != (dtype == "string"):
        return None
    if isinstance(value, str | bytes):
        wants_text = isinstance(array, np.ndarray | np.generic) and array.dtype.kind != "S"
        text = value.decode(errors="surrogateescape") if isinstance(value, bytes) else value
        return text if wants_text else text.encode(errors="surrogateescape")
    if "complex" in dtype or value is None:
        return value
    if isinstance(value, complex):
        return None
    if "float" in dtype:
        return float(value)
    if dtype == "bool":
        return bool(value) if value in (0, 1) else None
    limits = np.iinfo(dtype)
    return int(value) if limits.min <= value <= limits.max and value == int(value) else None


def scan(array: Any, axes: tuple[int, ...], test: Test) -> np.ndarray:
    """Whether all values pass, for each index along `axes`."""
    shape = tuple(array.shape)
    others = tuple(axis for axis in range(len(shape)) if axis not in axes)
    if not others and 0 < math.prod(shape) <= _CHUNK and isinstance(array, np.ndarray):
        flags = test.on_array(widened(array))
        return (np.full(shape, flags) if isinstance(flags, bool) else flags).transpose(axes)
    passed = np.empty([shape[axis] for axis in sorted(axes)], bool)
    split = max(axes, key=lambda axis: (shape[axis] * _CHUNK >= math.prod(shape), -axis))
    stride = max(1, _CHUNK * shape[split] // max(math.prod(shape), 1))
    for start in range(0, shape[split], stride):
        cut = slice(start, start + stride)
        flags = test.on_array(widened(array[(slice(None),) * split + (cut,)]))
        target = (slice(None),) * sorted(axes).index(split) + (cut,)
        passed[target] = (
            flags if isinstance(flags, bool) else adapter_for(flags).every(flags, others)
        )
    return passed if list(axes) == sorted(axes) else passed.T


def passes(step: Any, test: Test) -> bool:
    if type(step) in (int, float, str):
        return test.on_value(step)
    if is_list(step):
        return all(passes(item, test) for item in step)
    return bool(scan(step[None], (0,), test)[0]) if is_array(step) else test.on_value(step)
