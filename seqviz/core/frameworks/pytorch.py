"""PyTorch tensors, PackedSequences and nested tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..wording import listed
from .containers import Container, Flat, Packed, Padded


def owns(value: Any) -> bool:
    import torch

    return isinstance(value, torch.Tensor | torch.nn.utils.rnn.PackedSequence)


def is_array(value: Any) -> bool:
    import torch

    return isinstance(value, torch.Tensor) and not value.is_nested


def unwrap(value: Any) -> Container | None:
    import torch

    if isinstance(value, tuple):
        data, batch_sizes, order, _ = value
        order = None if order is None else to_numpy(order).copy()
        return Packed(data.detach(), to_numpy(batch_sizes), order)
    if value.layout == torch.jagged:
        return _flat(value)
    if value.is_nested:
        return list(value.unbind())
    if value.is_meta or value.layout != torch.strided:
        raise TypeError(
            f"Cannot read the values of a {value.layout} tensor on {value.device}.\n"
            "Pass an ordinary tensor that holds data; a sparse one has .to_dense()."
        )
    return Padded(value.detach(), getattr(value, "_keras_mask", None))


def _flat(jagged: Any) -> Flat:
    if isinstance(jagged.shape[1], int):
        raise ValueError(
            f"This jagged tensor varies along a later axis (shape {tuple(jagged.shape)}).\n"
            "Time must be axis 1: transpose it back."
        )
    values, offsets = jagged.values().detach(), to_numpy(jagged.offsets()).astype(np.int64)
    # Only a narrowed tensor has lengths of its own.
    lengths = np.diff(offsets) if jagged.lengths() is None else to_numpy(jagged.lengths())
    starts, ends = offsets[:-1], offsets[:-1] + lengths
    if (wrong := np.flatnonzero((starts < 0) | (ends < starts) | (ends > len(values)))).size:
        row = wrong[0]
        raise ValueError(
            f"Row {row} of this jagged tensor runs from offset {starts[row]} to {ends[row]}, in "
            f"{len(values):,} steps (offsets {listed(offsets)}).\nOffsets must not fall, or pass "
            "the number of steps: they are 0, and then the running sum of the lengths."
        )
    return Flat(values, starts, lengths.astype(np.int64))


def to_numpy(value: Any) -> np.ndarray:
    import torch

    # NumPy has no bfloat16 or float8; float32 holds them exactly.
    return (value.float() if value.dtype == torch.bfloat16 else widened(value)).numpy(force=True)


def take(array: Any, indices: np.ndarray) -> Any:
    return array[indices.tolist()]


def every(flags: Any, axes: tuple[int, ...]) -> np.ndarray:
    return to_numpy(flags.all(dim=axes) if axes else flags)


def widened(array: Any) -> Any:
    return array.float() if array.is_floating_point() and array.element_size() == 1 else array


def uses_tf32(array: Any) -> bool:
    from torch.backends import cuda, cudnn

    kernels = (cuda.matmul, cudnn.conv, cudnn.rnn)
    return array.is_cuda and any(kernel.fp32_precision == "tf32" for kernel in kernels)


def like(template: Any, values: np.ndarray, cast: bool) -> Any:
    import torch

    return torch.from_numpy(values.copy()).to(template.device, template.dtype if cast else None)


def ragged_rows(value: Any) -> list[Any] | None:
    import torch

    if isinstance(value, tuple):
        return torch.nn.utils.rnn.unpack_sequence(value)
    return list(value.unbind()) if getattr(value, "is_nested", False) else None


def ragged_like(template: Any, rows: list[Any]) -> Any:
    import torch

    if isinstance(template, tuple):
        return torch.nn.utils.rnn.pack_sequence(rows, enforce_sorted=False)
    return torch.nested.nested_tensor(rows, layout=template.layout)
