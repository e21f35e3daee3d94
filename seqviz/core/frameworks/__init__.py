"""All that seqviz needs from a framework. One is consulted only if the user has imported it.

An adapter is a module that takes tensors apart (`owns`, `is_array`, `unwrap`, `to_numpy`,
`take`, `every`) and builds them again (`like`). Where `arrays` has the right
function, an adapter leaves its own out. Slicing, `.shape` and comparisons are the same in all
frameworks and are used directly.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np

from . import arrays, jax, pytorch, tensorflow

_BY_FRAMEWORK = {"torch": pytorch, "tensorflow": tensorflow, "jax": jax}
_BY_TYPE: dict[type, ModuleType] = {}
PACKAGES = (*_BY_FRAMEWORK, "keras", "numpy", "pandas")
FLOAT32, FLOAT16, BFLOAT16 = 2.0**-23, 2.0**-10, 2.0**-7  # the gap between 1 and the next number
_GAPS = {"float32": FLOAT32, "float16": FLOAT16, "bfloat16": BFLOAT16}


def is_a(value: Any, *names: str) -> bool:
    """isinstance for the frameworks' classes, by name, so that none is imported.

    >>> is_a(np.zeros(1), "Tensor", "ndarray"), is_a(np.zeros(1), "torch.ndarray")
    (True, False)
    """
    kind: Any = value.__class__  # as isinstance sees it: accelerate's loaders pose as torch's
    return not _class_names(kind).isdisjoint(names)


@lru_cache(maxsize=512)
def _class_names(kind: Any) -> frozenset[str]:
    bases = [(str(base.__module__).partition(".")[0], base.__name__) for base in kind.__mro__]
    known = [(package, name) for package, name in bases if package in PACKAGES]
    return frozenset(form for package, name in known for form in (name, f"{package}.{name}"))


def adapter_for(value: Any) -> ModuleType:
    if (kind := type(value)) not in _BY_TYPE:
        imported = (adapter for name, adapter in _BY_FRAMEWORK.items() if sys.modules.get(name))
        _BY_TYPE[kind] = next((adapter for adapter in imported if adapter.owns(value)), arrays)
    return _BY_TYPE[kind]


def _function(name: str, value: Any) -> Any:
    return getattr(adapter_for(value), name, getattr(arrays, name))


def is_array(value: Any) -> bool:
    """True for a rectangular array or tensor."""
    return adapter_for(value).is_array(value)


def is_loader(value: Any) -> bool:
    kinds = "torch.DataLoader", "torch.IterableDataset", "tensorflow.DatasetV2"
    return isinstance(value, Iterator) or is_a(value, *kinds)


def to_numpy(value: Any) -> np.ndarray:
    """The values on the CPU. It may share memory with the user's array: never write to it."""
    return adapter_for(value).to_numpy(value)


def dtype_name(array: Any) -> str:
    return _name_of(array.dtype)


@lru_cache(maxsize=256, typed=True)  # NumPy builds a dtype's name anew each time
def _name_of(dtype: Any) -> str:
    name = getattr(dtype, "name", None) or str(dtype).removeprefix("torch.")
    return re.sub(r"^(str|bytes)\d*$", "string", name)


def widened(array: Any) -> Any:
    """The same values, in a dtype that the framework can compare."""
    return _function("widened", array)(array)


def precision(array: Any) -> float:
    """How coarsely an array is computed: 0 for anything finer than float32, or not a float."""
    dtype = dtype_name(array)
    if dtype == "float32" and _function("uses_tf32", array)(array):
        return FLOAT16  # TF32 has the digits of float16
    return 2.0**-2 if dtype.startswith("float8") else _GAPS.get(dtype, 0)


def like(template: Any, values: np.ndarray, *, cast: bool = True) -> Any:
    """A copy of values in the template's framework and device, and by default its dtype.

    >>> like([0, 0], np.array([4, 5, 6])), like(np.zeros(1), np.array([4, 5]))
    ([4, 5, 6], array([4., 5.]))
    """
    if hasattr(template, "dtype") or not cast:
        return adapter_for(template).like(template, values, cast)
    if len(template) and is_array(first := next(iter(template))):
        return [like(first, np.asarray(item)) for item in values]
    return "".join(values) if isinstance(template, str) else values.tolist()


def ragged_rows(value: Any) -> list[Any] | None:
    """The rows of a packed, nested or ragged tensor, and None for anything else."""
    return _function("ragged_rows", value)(value)


def ragged_like(template: Any, rows: list[Any]) -> Any:
    """The rows in the template's kind of container."""
    return _function("ragged_like", template)(template, rows)
