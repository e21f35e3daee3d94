"""Describe a value found in a traceback, without running its code."""

from __future__ import annotations

from typing import Any

from ...core.frameworks import dtype_name, is_a

BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")"), dict: ("{", "}")}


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
        dtype = dtype_name(value)
        noun = "array" if is_a(value, "ndarray") else "tensor"
        return f"{'an' if dtype[0] in 'io' else 'a'} {dtype} {noun} of shape {tuple(value.shape)}"
    if value is None or type(value) in (bool, int, float) or is_a(value, "number"):
        return str(value)
    if type(value) is str:
        return repr(value if len(value) <= 40 else value[:40] + "…")
    if type(value) in BRACKETS and depth < 3:
        keys = list(value)[:12] if type(value) is dict else range(min(len(value), 12))
        parts = [sketch(value[key], depth + 1) for key in keys]
        if type(value) is dict:
            parts = [f"{sketch(key, 3)}: {part}" for key, part in zip(keys, parts, strict=True)]
        elif len(value) > 2 and any(len(part) > 20 for part in parts):
            return f"a {type(value).__name__} of {len(value)}, the first {parts[0]}"
        opening, closing = BRACKETS[type(value)]
        more = ", …" if len(value) > 12 else "," if type(value) is tuple and len(value) == 1 else ""
        return opening + ", ".join(parts) + more + closing
    return f"<{type(value).__name__}>"
