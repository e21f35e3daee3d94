"""Read an answer's result, and compare it with the expected one, which says how to read both."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.frameworks import is_array, to_numpy
from ..core.wording import listed, shorten
from .exercises import Wrong
from .exercises.wording import numbers

MAX_VALUES = 100_000
TOLERANCE = 1e-4

Value = np.ndarray | list[np.ndarray]  # one array, or rows of different lengths

_KINDS = {"b": "booleans", "i": "integers", "u": "integers", "f": "floats"}


class Part(NamedTuple):
    """One array of a result, or one list of rows."""

    name: str
    expected: Value
    yours: Value
    tensor_type: type | None  # where the task asks for a framework's tensor
    your_type: type


def as_array(value: Any, name: str = "the result", room: int = MAX_VALUES) -> np.ndarray:
    def too_large(size: int) -> None:
        if size > room:
            raise Wrong("wrong-shape", f"There are over {MAX_VALUES:,} values in {name}.")

    if isinstance(value, list | tuple | range) and not hasattr(value, "_fields"):
        too_large(len(value))
        items = [as_array(item, name, room // len(value)) for item in value]
        if len({item.shape for item in items}) > 1:
            shapes = listed([item.shape for item in items])
            words = f"I expected one rectangular tensor as {name}, but got items with shapes"
            raise Wrong("wrong-shape", f"{words} {shapes}.")
        return np.array(items)
    if isinstance(value, int | float) or is_array(value):
        too_large(math.prod(getattr(value, "shape", ())))
        if (array := to_numpy(value)).dtype.kind in _KINDS:
            return array
    raise Wrong("wrong-type", f"I expected a tensor or numbers as {name}, but got {kind(value)}.")


def as_rows(value: Any, name: str = "the result") -> list[np.ndarray]:
    if is_array(value) and len(value.shape):
        return list(as_array(value))
    if not isinstance(value, list | tuple) or hasattr(value, "_fields"):
        raise Wrong("wrong-type", f"I expected a list as {name}, but got {kind(value)}.")
    return [as_array(row, name, MAX_VALUES // len(value)) for row in value]


def is_rows(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(v, list) or is_array(v) for v in value)


def kind(value: Any) -> str:
    if value is None or value is ...:
        return "None" if value is None else "`...`"
    if isinstance(value, str | bytes):
        return f"the text {value[:40]!r}"
    if getattr(value, "is_nested", None) is True:
        return "a nested tensor"
    size = f" of {len(value)}" if type(value) in (list, tuple) else ""
    holding = f" that holds {value.dtype}" if is_array(value) else ""
    return f"a value of type {type(value).__name__}{size}{holding}"


def pair(expected: Any, yours: Any, names: Sequence[str] = (), name: str = "") -> list[Part]:
    """Both results, part by part. Raises Wrong where they are not built alike."""
    called = name or "the result"
    try:
        if isinstance(expected, Mapping):
            if not isinstance(yours, Mapping) or set(yours) != set(expected):
                got = f"the keys {list(yours)}" if isinstance(yours, Mapping) else kind(yours)
                words = f"I expected a dict with the keys {list(expected)}, but got {got}."
                raise Wrong("wrong-type", words)
            return [part for key in expected for part in pair(expected[key], yours[key], (), key)]
        if isinstance(expected, tuple):
            if not isinstance(yours, tuple | list) or len(yours) != len(expected):
                words = f"I expected {len(names)} things back ({', '.join(names)}), but got"
                raise Wrong("wrong-type", f"{words} {kind(yours)}.")
            named = [dict(zip(names, result, strict=True)) for result in (expected, yours)]
            return pair(named[0], named[1])
        read = as_rows if is_rows(expected) else as_array
        is_tensor = is_array(expected) and not isinstance(expected, np.ndarray | np.generic)
        tensor_type = type(expected) if is_tensor else None
        return [Part(name, read(expected), read(yours, called), tensor_type, type(yours))]
    except Wrong:
        raise
    except Exception as error:  # sparse, meta, symbolic, a list within itself...
        words = f"I expected an ordinary, dense tensor as {called}, but cannot read this"
        raise Wrong("wrong-type", f"{words} {type(yours).__name__}: {error!s:.200}") from error


def shape_of(value: Value) -> tuple[int, ...] | list[tuple[int, ...]]:
    if isinstance(value, list):
        return [row.shape for row in value]
    return value.shape


def differs(expected: np.ndarray, yours: np.ndarray) -> np.ndarray:
    """Entry by entry, for arrays of one shape."""
    slack = TOLERANCE if expected.dtype.kind == "f" else 0
    return np.asarray(~np.isclose(yours, expected, rtol=slack, atol=slack, equal_nan=True))


def _arrays(part: Part) -> list[tuple[np.ndarray, np.ndarray]]:
    if isinstance(part.expected, list):
        return list(zip(part.expected, part.yours, strict=True))
    return [(part.expected, np.asarray(part.yours))]


def wrong_value(part: Part) -> Wrong | None:
    called = part.name or "the result"
    wanted, got = shape_of(part.expected), shape_of(part.yours)
    if wanted != got and isinstance(wanted, list):
        rows = numbers(part.expected), shorten(numbers(part.yours[:50]), 200)
        return Wrong("wrong-shape", f"I expected {rows[0]} as {called}, but got {rows[1]}.")
    if wanted != got:
        return Wrong("wrong-shape", f"The shape of {called} should be {wanted}, but is {got}.")
    for row, (expected, yours) in enumerate(_arrays(part)):
        if (wrong := differs(expected, yours)).any():
            index = tuple(np.argwhere(wrong)[0].tolist())
            place = [row, *index] if isinstance(wanted, list) else list(index)
            it = f"The first wrong value in {called} is at {place}: it" if place else ""
            words = f"should be {_precisely(expected[index])}, and is {_precisely(yours[index])}."
            return Wrong("wrong-values", f"{it or called.capitalize()} {words}")
    return None


def _precisely(entry: np.generic) -> str:
    """With enough digits to show any difference beyond the tolerance."""
    value = entry.item()
    return f"{round(value, 4) + 0.0:g}" if isinstance(value, float) else str(value)


def wrong_type(part: Part) -> Wrong | None:
    should = f"Here the values are right, but {part.name or 'the result'} should"
    if part.tensor_type and not issubclass(part.your_type, part.tensor_type):
        wanted, got = (t.__module__.partition(".")[0] for t in (part.tensor_type, part.your_type))
        got = f"{got}.{part.your_type.__name__}".removeprefix("builtins.")
        return Wrong("wrong-type", f"{should} be a {wanted} tensor. Its type is {got}.")
    for expected, yours in _arrays(part):
        wanted, got = _KINDS[expected.dtype.kind], _KINDS[yours.dtype.kind]
        if got == "floats" and expected.dtype == np.float32 and hasattr(part.your_type, "dtype"):
            wanted, got = str(expected.dtype), str(yours.dtype)
        if wanted != got and yours.size and (part.tensor_type or got != "integers"):
            return Wrong("wrong-dtype", f"{should} hold {wanted}, not {got}.")
    return None


def distance(expected: Any, yours: Any, names: Sequence[str] = ()) -> float:
    """How many entries differ. It is infinite between results that are not built alike."""
    try:
        parts = pair(expected, yours, names)
    except Wrong:
        return math.inf
    if any(shape_of(part.expected) != shape_of(part.yours) for part in parts):
        return math.inf
    return sum(differs(*both).sum() for part in parts for both in _arrays(part))


def same(expected: Any, yours: Any, names: Sequence[str] = ()) -> bool:
    return distance(expected, yours, names) == 0
