"""TensorFlow's dense, ragged and sparse tensors, and Keras masks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..errors import check_size
from . import arrays
from .containers import Container, Flat, Padded


def owns(value: Any) -> bool:
    import tensorflow as tf

    return isinstance(value, tf.Tensor | tf.Variable | tf.RaggedTensor | tf.SparseTensor) or (
        type(value).__name__ == "KerasTensor"
    )


def is_array(value: Any) -> bool:
    import tensorflow as tf

    return isinstance(value, tf.Tensor | tf.Variable)


def unwrap(value: Any) -> Container | None:
    import tensorflow as tf

    _refuse_symbolic(value)
    if isinstance(value, tf.RaggedTensor):
        splits = to_numpy(value.row_splits).astype(np.int64)
        check_size(len(splits) - 1, int(np.diff(splits).max(initial=0)))
        if value.ragged_rank > 1:
            return value.to_list()
        return Flat(value.values, splits[:-1], np.diff(splits))
    if isinstance(value, tf.SparseTensor):
        return _densified(value)
    if value.dtype == tf.string and value.shape.rank < 2:
        return np.atleast_1d(np.array(value.numpy(), dtype=object)).tolist()
    return Padded(tf.convert_to_tensor(value), getattr(value, "_keras_mask", None))


def _refuse_symbolic(value: Any) -> None:
    import tensorflow as tf

    inner = getattr(value, "flat_values", getattr(value, "values", value))
    if not isinstance(inner, tf.Variable | tf.Tensor) or tf.is_symbolic_tensor(inner):
        raise TypeError(
            f"This {type(value).__name__} of shape {value.shape} is symbolic and holds no values.\n"
            "Pass a real batch, outside tf.function, Dataset.map and model building."
        )


def _densified(sparse: Any) -> Padded:
    import tensorflow as tf

    shape = to_numpy(sparse.dense_shape).tolist()
    check_size(shape[0], math.prod(shape[1:]))
    mask = np.zeros(shape[:2], bool)
    mask[tuple(to_numpy(sparse.indices)[:, :2].T)] = True
    return Padded(tf.sparse.to_dense(tf.sparse.reorder(sparse)), mask, "sparse")


def to_numpy(value: Any) -> np.ndarray:
    _refuse_symbolic(value)
    dtype = object if value.dtype.name == "string" else None
    return arrays.widened(np.asarray(value.numpy(), dtype))


def take(array: Any, indices: np.ndarray) -> Any:
    import tensorflow as tf

    return tf.gather(array, indices)


def every(flags: Any, axes: tuple[int, ...]) -> np.ndarray:
    import tensorflow as tf

    return to_numpy(tf.reduce_all(flags, axes) if axes else flags)


def widened(array: Any) -> Any:
    import tensorflow as tf

    return tf.cast(array, tf.float32) if array.dtype.name.startswith("float8") else array


def uses_tf32(array: Any) -> bool:
    import tensorflow as tf

    return "GPU" in array.device and tf.config.experimental.tensor_float_32_execution_enabled()


def like(template: Any, values: np.ndarray, cast: bool) -> Any:
    import tensorflow as tf

    return tf.cast(tf.constant(values), template.dtype) if cast else tf.constant(values)


def ragged_rows(value: Any) -> list[Any] | None:
    import tensorflow as tf

    return list(value) if isinstance(value, tf.RaggedTensor) else None


def ragged_like(template: Any, rows: list[Any]) -> Any:
    import tensorflow as tf

    return tf.RaggedTensor.from_row_lengths(tf.concat(rows, 0), [len(row) for row in rows])
