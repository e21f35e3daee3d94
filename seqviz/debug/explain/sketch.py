"""Describe a value found in a traceback, without running its code."""

from __future__ import annotations

from itertools import islice
from typing import Any

from ...core.frameworks import dtype_name, is_a
from ...core.wording import brief

_MOST = 12  # items of a list or dict


def is_tensor(value: Any) -> bool:
    """By class: `frameworks.is_array` asks the value, which may run a user's __getattr__."""
    return is_a(value, "Tensor", "KerasTensor", "ndarray")


def sketch(value: Any, depth: int = 0) -> str:
    """A few words for a value. It never calls a user's __repr__."""
    if is_a(value, "PackedSequence"):
        return f"a PackedSequence whose data has shape {tuple(value.data.shape)}"
    if is_a(value, "TypeSpec", "FixedLenFeature", "FixedLenSequenceFeature", "DType", "dtype"):
        return repr(value).replace(", name=None", "")
    if is_a(value, "DatasetV2"):
        return f"a dataset of {sketch(value.element_spec, depth)}"
    if is_tensor(value):
        dtype, noun = dtype_name(value), "array" if is_a(value, "ndarray") else "tensor"
        return f"{'an' if dtype[0] in 'io' else 'a'} {dtype} {noun} of shape {tuple(value.shape)}"
    if value is None or type(value) in (bool, int, float) or is_a(value, "number"):
        return str(value)
    if type(value) is str:
        return brief(value)
    if type(value) is dict and depth < 3:
        parts = [f"{sketch(k, 3)}: {sketch(v, depth + 1)}" for k, v in islice(value.items(), _MOST)]
        return f"{{{', '.join(parts)}{', …' if len(value) > _MOST else ''}}}"
    if type(value) in (list, tuple) and depth < 3:
        parts = [sketch(item, depth + 1) for item in value[:_MOST]]
        if len(value) > 2 and len(parts[0]) > 20:
            return f"a {type(value).__name__} of {len(value)}, the first {parts[0]}"
        inside = ", ".join([*parts, "…"] if len(value) > _MOST else parts)
        if type(value) is list:
            return f"[{inside}]"
        return f"({inside},)" if len(value) == 1 else f"({inside})"
    return f"<{type(value).__name__}>"
