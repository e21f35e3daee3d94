"""Move values between NumPy and whichever framework the caller uses, importing none."""

import dataclasses
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.frameworks import is_array, to_numpy

FLOAT32, FLOAT16, BFLOAT16 = 2.0**-23, 2.0**-10, 2.0**-7  # the gap between 1 and the next number


class Ragged(list):
    """Rows that came in a ragged container."""


def is_a(value: Any, name: str) -> bool:
    module, _, kind = name.rpartition(".")
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def like(template: Any, values: np.ndarray, cast: bool = True) -> Any:
    """A copy of values in the template's framework and device, and by default its dtype."""
    if is_a(template, "torch.Tensor"):
        tensor = sys.modules["torch"].from_numpy(values.copy())
        return tensor.to(template.device, template.dtype if cast else None)
    if is_a(template, "tensorflow.Tensor") or is_a(template, "tensorflow.Variable"):
        tf = sys.modules["tensorflow"]
        return tf.cast(tf.constant(values), template.dtype) if cast else tf.constant(values)
    if hasattr(template, "dtype") or not cast:
        return values.astype(template.dtype if cast else values.dtype, order="C")
    if len(template) and is_array(first := next(iter(template))):
        return [like(first, np.asarray(step)) for step in values]
    return "".join(values) if isinstance(template, str) else values.tolist()


def ragged_rows(value: Any) -> list[Any] | None:
    """The rows of one of the frameworks' ragged containers."""
    if is_a(value, "torch.nn.utils.rnn.PackedSequence"):
        return sys.modules["torch"].nn.utils.rnn.unpack_sequence(value)
    if is_a(value, "torch.Tensor") and value.is_nested:
        return list(value.unbind())
    return list(value) if is_a(value, "tensorflow.RaggedTensor") else None


def ragged_like(template: Any, rows: list[Any]) -> Any:
    if is_a(template, "torch.nn.utils.rnn.PackedSequence"):
        return sys.modules["torch"].nn.utils.rnn.pack_sequence(rows, enforce_sorted=False)
    if is_a(template, "torch.Tensor"):
        return sys.modules["torch"].nested.nested_tensor(rows, layout=template.layout)
    if is_a(template, "tensorflow.RaggedTensor"):
        values = sys.modules["tensorflow"].concat(rows, 0)
        return type(template).from_row_lengths(values, [len(row) for row in rows])
    return tuple(rows) if isinstance(template, tuple) else rows


def plain(value: Any) -> Any:
    """A copy made of dicts, lists and NumPy arrays. What is none of those becomes None."""
    if is_a(value, "tensorflow.Tensor") and not hasattr(value, "numpy"):
        return None  # Keras is tracing a graph
    if (rows := ragged_rows(value)) is not None:
        return Ragged(map(plain, rows))
    if is_array(value) or isinstance(value, int | float | str):
        return np.array(to_numpy(value))
    if isinstance(value, Mapping):
        return {key: plain(entry) for key, entry in value.items()}
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, list) and all(isinstance(item, int | float | str) for item in value):
        return np.array(value)
    return [plain(item) for item in value] if isinstance(value, list | tuple) else None


def precision(value: Any) -> float:
    """How coarsely a tensor was computed; 0 for anything finer than float32, or not a float."""
    if isinstance(value, tuple):
        return max(map(precision, value), default=0)
    dtype, device = (str(getattr(value, name, "")).lower() for name in ("dtype", "device"))
    if "float32" in dtype:
        # A GPU may multiply float32 as TF32, which has the digits of float16.
        return FLOAT16 if "cuda" in device or "gpu" in device else FLOAT32
    return BFLOAT16 if "bfloat16" in dtype else FLOAT16 if "float16" in dtype else 0
