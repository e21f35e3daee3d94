"""All that seqviz needs from a framework. One is consulted only if the user has imported it.

An adapter is a module with `owns`, `is_array`, `is_loader`, `unwrap`, `to_numpy`, `take` and
`every`. Slicing, `.shape` and comparisons are the same in all frameworks and are used directly.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from . import arrays, pytorch, tensorflow

_BY_FRAMEWORK = {"torch": pytorch, "tensorflow": tensorflow}
_PACKAGES = (*_BY_FRAMEWORK, "keras", "numpy", "pandas")


def is_a(value: Any, *names: str) -> bool:
    """isinstance for the frameworks' classes, by name, so that none is imported.

    >>> is_a(np.zeros(1), "Tensor", "ndarray"), is_a(np.zeros(1), "torch.ndarray")
    (True, False)
    """
    for kind in type(value).__mro__:
        package = str(kind.__module__).partition(".")[0]
        if package in _PACKAGES and {kind.__name__, f"{package}.{kind.__name__}"} & {*names}:
            return True
    return False


def adapter_for(value: Any) -> ModuleType:
    for framework, adapter in _BY_FRAMEWORK.items():
        if sys.modules.get(framework) and adapter.owns(value):
            return adapter
    return arrays


def is_array(value: Any) -> bool:
    """True for a rectangular array or tensor."""
    return adapter_for(value).is_array(value)


def is_loader(value: Any) -> bool:
    return isinstance(value, Iterator) or adapter_for(value).is_loader(value)


def to_numpy(value: Any) -> np.ndarray:
    """The values on the CPU. It may share memory with the user's array: never write to it."""
    return adapter_for(value).to_numpy(value)


def dtype_name(array: Any) -> str:
    name = getattr(array.dtype, "name", None) or str(array.dtype).removeprefix("torch.")
    return re.sub(r"^(str|bytes)\d*$", "string", name)
