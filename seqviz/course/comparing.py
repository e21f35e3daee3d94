"""Compare an answer's result with the expected one. The expected one says how to read both."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.frameworks import is_array, to_numpy
from .exercises import Wrong

Value = np.ndarray | list[np.ndarray]  # one array, or rows of different lengths

_KINDS = {"b": "booleans", "i": "integers", "u": "integers", "f": "floats", "U": "text"}


class Part(NamedTuple):
    """One array of a result, or one list of rows."""

    name: str
    expected: Value
    yours: Value
    is_tensor: bool  # both came as arrays, so their precision was chosen, not Python's


def as_array(value: Any, name: str = "the result") -> np.ndarray:
    if is_array(value):
        array = to_numpy(value)
    elif isinstance(value, list | tuple | range) and not hasattr(value, "_fields"):
        items = [as_array(item, f"an item of {name}") for item in value]
        if len({item.shape for item in items}) > 1:
            raise Wrong(
                "wrong-shape",
                f"I expected one rectangular tensor as {name}, but got a {type(value).__name__} "
                f"of items with shapes {', '.join(str(item.shape) for item in items)}.",
            )
        array = np.array(items)
    elif isinstance(value, int | float | str | bytes | np.generic):
        array = np.array(value)
    else:
        raise Wrong(
            "wrong-type", f"I expected a tensor or a number as {name}, but got {_kind_of(value)}."
        )
    if array.dtype.kind in "SO":  # TensorFlow's strings are bytes
        texts = [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in array.flat]
        return np.array(texts, str).reshape(array.shape)
    return array


def as_rows(value: Any, name: str = "the result") -> list[np.ndarray]:
    if is_array(value) and len(value.shape):
        return list(as_array(value))
    if not isinstance(value, list | tuple) or hasattr(value, "_fields"):
        raise Wrong("wrong-type", f"I expected a list as {name}, but got {_kind_of(value)}.")
    return [as_array(row, f"a row of {name}") for row in value]


def is_rows(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(v, list) or is_array(v) for v in value)


def _kind_of(value: Any) -> str:
    if value is None or value is ...:
        return "None" if value is None else "`...`"
    size = f" of {len(value)}" if type(value) in (list, tuple) else ""
    return f"a value of type {type(value).__name__}{size}"


def pair(expected: Any, yours: Any, name: str = "") -> list[Part]:
    """Both results, part by part. Raises Wrong where they are not built alike."""
    called = name or "the result"
    if isinstance(expected, Mapping):
        if not isinstance(yours, Mapping) or set(yours) != set(expected):
            got = f"the keys {list(yours)}" if isinstance(yours, Mapping) else _kind_of(yours)
            raise Wrong(
                "wrong-type",
                f"I expected a dict with the keys {list(expected)} as {called}, but got {got}.",
            )
        return [part for key in expected for part in pair(expected[key], yours[key], str(key))]
    if isinstance(expected, tuple):
        names = getattr(expected, "_fields", [f"{name or 'result'}[{i}]" for i in range(9)])
        if not isinstance(yours, tuple | list) or len(yours) != len(expected):
            raise Wrong(
                "wrong-type",
                f"I expected {len(expected)} things back ({', '.join(names[: len(expected)])}), "
                f"but got {_kind_of(yours)}.",
            )
        return [part for each in zip(expected, yours, names, strict=False) for part in pair(*each)]
    read = as_rows if is_rows(expected) else as_array
    if isinstance(yours, str) and not isinstance(expected, str | bytes):
        raise Wrong(
            "wrong-type", f"I expected numbers as {called}, but got the text {yours[:40]!r}."
        )
    is_tensor = is_array(expected) and is_array(yours)
    return [Part(name, read(expected), read(yours, called), is_tensor)]


def shape_of(value: Value) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(str(row.shape) for row in value) + "]"
    return str(value.shape)


def written(entry: Any, digits: int) -> str:
    value = np.asarray(entry).item()
    return f"{value + 0.0:.{digits}g}" if isinstance(value, float) else str(value)[:20]


def differs(expected: np.ndarray, yours: np.ndarray, tolerance: float) -> np.ndarray:
    """Entry by entry, for arrays of one shape."""
    if "U" in (expected.dtype.kind, yours.dtype.kind):
        return np.asarray(expected.astype(str) != yours.astype(str))
    slack = tolerance if expected.dtype.kind == "f" else 0
    return np.asarray(~np.isclose(yours, expected, rtol=slack, atol=slack, equal_nan=True))


def _arrays(part: Part) -> list[tuple[np.ndarray, np.ndarray]]:
    if isinstance(part.expected, list):
        return list(zip(part.expected, part.yours, strict=True))
    return [(part.expected, np.asarray(part.yours))]


def compare_values(parts: list[Part], tolerance: float) -> None:
    for part in parts:
        called = part.name or "the result"
        wanted, got = shape_of(part.expected), shape_of(part.yours)
        if wanted != got:
            raise Wrong("wrong-shape", f"The shape of {called} should be {wanted}, but is {got}.")
        for row, (expected, yours) in enumerate(_arrays(part)):
            if (wrong := differs(expected, yours, tolerance)).any():
                index = np.unravel_index(wrong.argmax(), wrong.shape)
                place = [row] * isinstance(part.expected, list) + list(map(int, index))
                where = f"The first wrong value in {called} is at {place}: it"
                raise Wrong(
                    "wrong-values",
                    f"{where if place else called.capitalize()} should be "
                    f"{written(expected[index], 6)}, and is {written(yours[index], 6)}.",
                )


def compare_dtypes(parts: list[Part]) -> None:
    for part in parts:
        for expected, yours in _arrays(part):
            wanted, got = (_KINDS.get(a.dtype.kind, str(a.dtype)) for a in (expected, yours))
            if wanted == got == "floats" and part.is_tensor:
                wanted, got = str(expected.dtype), str(yours.dtype)
            if wanted != got and yours.size and (part.is_tensor or got != "integers"):
                raise Wrong(
                    "wrong-dtype",
                    f"The values are right, but {part.name or 'the result'} should hold "
                    f"{wanted}, not {got}.",
                )
