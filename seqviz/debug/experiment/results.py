"""Keep what a model returns as NumPy arrays, small enough to keep many of."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ...core.frameworks import is_array, ragged_rows, to_numpy
from ...core.structure import parts_of
from .plans import Plan

Results = dict[Plan, Any]  # the first plan is the base
Features = set[int]  # the sizes of the last axes that are folded
FOLD, _LARGE, _LONG = 31, 1 << 20, 256  # a prime, so that no sum is one whole softmax


class Ragged(list):
    """Rows that came in a ragged container."""


def plain(value: Any, each: Callable[[Any], Any] = lambda array: np.array(to_numpy(array))) -> Any:
    """Dicts and lists of what `each` makes of every array. Anything else becomes None."""
    with suppress(TypeError):  # a tensor that is being traced, or a sparse one
        if (rows := value if isinstance(value, Ragged) else ragged_rows(value)) is not None:
            return Ragged(plain(row, each) for row in rows)
        scalars = isinstance(value, list) and all(isinstance(v, int | float | str) for v in value)
        if scalars or isinstance(value, int | float | str) or is_array(value):
            return each(value)
    if isinstance(value, Mapping) or dataclasses.is_dataclass(type(value)):
        return {key: plain(entry, each) for key, entry in parts_of(value).items()}
    return [plain(item, each) for item in value] if isinstance(value, list | tuple) else None


def leaves(results: Results, name: str = "output") -> Iterator[tuple[str, Results]]:
    """Take nested results apart in step, down to arrays and lists of rows."""
    first = next(iter(results.values()))
    alike = {plan: result for plan, result in results.items() if type(result) is type(first)}
    if isinstance(first, dict):
        for key in first:
            yield from leaves({p: r[key] for p, r in alike.items() if key in r}, f"{name}[{key!r}]")
    elif type(first) is list and not all(one_a_row(p, r) for p, r in results.items()):
        if all(len(r) == len(first) for p, r in alike.items() if not p.training):
            for i in range(len(first)):
                found = {p: r[i] for p, r in alike.items() if len(r) == len(first)}
                yield from leaves(found, f"{name}[{i}]")
        else:
            yield name, alike
    elif first is not None:
        yield name, {p: r for p, r in results.items() if isinstance(r, list | np.ndarray)}


def one_a_row(plan: Plan, result: Any) -> bool:
    is_list = isinstance(result, list) and all(type(item) is np.ndarray for item in result)
    if is_list and type(result) is list and len(result) > 1:  # or each item may hold all rows
        is_list = len({item.shape for item in result}) == 1 or any(
            item.shape[:1] != (len(result),) for item in result
        )
    return (is_list or bool(getattr(result, "ndim", 0))) and len(result) == len(plan.rows)


def feature_sizes(results: Results) -> Features:
    """The last axis of each large array, if it is long and follows neither rows nor steps."""
    found = Features()
    for _, each in leaves(results):
        first, *others = (getattr(result, "shape", ()) for result in each.values())
        if math.prod(first) > _LARGE and all(shape[-1:] == first[-1:] for shape in others):
            found.update(first[-1:])
    return {size for size in found if size >= _LONG} - {plan.width for plan in results}


def folded(features: Features, array: Any) -> np.ndarray:
    """A copy, with every FOLD features summed into one: a change in any of them still shows."""
    values = to_numpy(array)
    if not features.intersection(values.shape[-1:]) or values.dtype.kind not in "iuf":
        return values.copy()
    parts = np.array_split(values, FOLD, -1)
    total = np.zeros(parts[0].shape, np.result_type(values, np.float32))
    for part in parts:  # a score that is masked with -inf must not swallow the others
        total[..., : part.shape[-1]] += np.where(np.abs(part) > 1e30, np.sign(part), part)
    return total
