"""Shapes and types of nested Python lists, found without copying them."""

from __future__ import annotations

import numbers
from typing import Any, NamedTuple

import numpy as np

from ..errors import MAX_NESTING, Fault
from ..frameworks import dtype_name, is_array, to_numpy
from ..wording import brief

Shape = tuple[int, ...]
_SCALARS = (numbers.Number, str, bytes, np.generic)


class Contents(NamedTuple):
    """What a list holds: the distinct shapes of its items, and of their values the types."""

    shapes: frozenset[Shape]
    dtypes: frozenset[str]
    has_none: bool = False
    regular: bool = True  # every item is rectangular


def is_list(value: Any) -> bool:
    if isinstance(value, list | tuple | range):
        return True
    return getattr(value, "dtype", None) is np.dtype(object) and value.ndim > 0


def size_of(items: Any) -> int:
    """`len`, which overflows on a long enough range."""
    if isinstance(items, range):
        return max(0, -((items.start - items.stop) // items.step))
    return len(items)


def largest(shapes: frozenset[Shape] | set[Shape]) -> Shape:
    """The shape that holds them all, axis by axis. An empty list fits any rank."""
    rank = max(map(len, shapes), default=0)
    return tuple(max(shape[axis] for shape in shapes if axis < len(shape)) for axis in range(rank))


def block(value: Any, shape: Shape) -> np.ndarray:
    """Nested lists and arrays as one array of this shape: cut, or filled with NaN."""
    if is_array(value):
        value = to_numpy(value[tuple(map(slice, shape))] if len(value.shape) else value)
    elif not is_list(value):
        text = isinstance(value, str | bytes)
        value = np.array(np.nan if value is None else value, object if text else None)
    elif set(map(type, value := value[: shape[0]])) <= {int, float, bool}:
        value = np.array(value)
    else:
        value = np.array([block(item, shape[1:]).tolist() for item in value], object)
        numeric = not any(isinstance(item, str | bytes) for item in value.flat)
        value = np.array(value.tolist()) if numeric else value
    if value.shape == shape:
        return value
    filled = np.full(shape, np.nan, np.result_type(value, float) if value.size else float)
    if value.size and value.ndim:
        filled[tuple(map(slice, value.shape))] = value
    return filled


def _type_name(kind: type) -> str:
    """What a scalar holds, whatever its class is called: an IntEnum is an int."""
    if issubclass(kind, np.generic):
        return np.dtype(kind).name
    return next(
        (k for k in (bool, int, float, complex, str, bytes) if issubclass(kind, k)), kind
    ).__name__


class Walker:
    """Remembers each list by identity, so one that is repeated is walked once."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, Contents]] = {}

    def shape(self, value: Any, row: int, depth: int = 3) -> Shape:
        if is_list(value):
            return (size_of(value), *largest(self.contents(value, row, depth).shapes))
        return tuple(value.shape) if is_array(value) else ()

    def contents(self, items: Any, row: int, depth: int = 2) -> Contents:
        if depth > MAX_NESTING:
            raise ValueError(
                f"Row {row} nests lists more than {MAX_NESTING} levels deep, which is the limit.\n"
                "Flatten the steps, and see that no list contains itself."
            )
        if id(items) not in self._seen:
            self._seen[id(items)] = (items, self._walk(items, row, depth))
        return self._seen[id(items)][1]

    def _walk(self, items: Any, row: int, depth: int) -> Contents:
        types = set(map(type, items[:1] if isinstance(items, range) else items))
        scalars = {kind for kind in types if issubclass(kind, _SCALARS)}
        shapes: set[Shape] = {()} if scalars else set()
        dtypes = set(map(_type_name, scalars))
        regular = True
        for item in items if types - scalars - {type(None)} else ():
            if item is None or isinstance(item, _SCALARS):
                continue
            if is_list(item):
                inner = self.contents(item, row, depth + 1)
                dtypes |= inner.dtypes
                regular &= inner.regular and len(inner.shapes) < 2 and not inner.has_none
            elif is_array(item):
                dtypes.add(dtype_name(item))
            else:
                raise TypeError(
                    f"Row {row} holds a {type(item).__name__}: {brief(item)}.\n"
                    "A step must be a number, a string, an array, a list of those, or None."
                )
            shapes.add(self.shape(item, row, depth + 1))
        if clash := ranks_clash(shapes):
            raise Fault(
                "feature-mismatch",
                f"Row {row} holds steps of different ranks: shapes {clash[0]} and {clash[1]}.",
                "Every step needs the same number of axes: reshape the odd ones. If rows are "
                "(sequence, label) pairs, pass the sequences alone.",
                [row],
            )
        return Contents(frozenset(shapes), frozenset(dtypes), type(None) in types, regular)


def ranks_clash(shapes: frozenset[Shape] | set[Shape]) -> tuple[Shape, Shape] | None:
    """Two shapes of different ranks, if there are any."""
    ordered = sorted(shapes - {(0,)} or shapes, key=lambda shape: (len(shape), shape))
    if () in shapes and (0,) in shapes:
        return (), (0,)
    return (ordered[0], ordered[-1]) if ordered and len(ordered[0]) < len(ordered[-1]) else None
