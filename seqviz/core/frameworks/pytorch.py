"""PyTorch tensors, PackedSequences, nested tensors and DataLoaders."""

from __future__ import annotations

from typing import Any

import numpy as np

from .containers import Container, Flat, Packed, Padded


def owns(value: Any) -> bool:
    import torch

    packed = torch.nn.utils.rnn.PackedSequence
    return isinstance(value, torch.Tensor | packed) or is_loader(value)


def is_array(value: Any) -> bool:
    import torch

    return isinstance(value, torch.Tensor) and not value.is_nested


def is_loader(value: Any) -> bool:
    import torch

    return isinstance(value, torch.utils.data.DataLoader | torch.utils.data.IterableDataset)


def unwrap(value: Any) -> Container | None:
    import torch

    if is_loader(value):
        return None
    if isinstance(value, tuple):
        data, batch_sizes, order, _ = value
        order = None if order is None else to_numpy(order).copy()
        return Packed(data.detach(), to_numpy(batch_sizes), order)
    if value.layout == torch.jagged:
        if isinstance(value.shape[1], int):
            raise ValueError(
                f"This jagged tensor varies along a later axis (shape {tuple(value.shape)}).\n"
                "Time must be axis 1: transpose it back."
            )
        offsets = to_numpy(value.offsets()).astype(np.int64)
        # Only a narrowed tensor has lengths of its own.
        lengths = np.diff(offsets) if value.lengths() is None else to_numpy(value.lengths())
        return Flat(value.values().detach(), offsets[:-1], lengths.astype(np.int64))
    if value.is_nested:
        return list(value.unbind())
    if value.is_meta or value.layout != torch.strided:
        raise TypeError(
            f"Cannot read the values of a {value.layout} tensor on {value.device}.\n"
            "Pass an ordinary tensor that holds data; a sparse one has .to_dense()."
        )
    return Padded(value.detach(), getattr(value, "_keras_mask", None))


def to_numpy(value: Any) -> np.ndarray:
    import torch

    if value.is_floating_point() and value.dtype not in (torch.half, torch.float, torch.double):
        value = value.float()  # NumPy has no bfloat16 or float8; float32 holds them exactly
    return value.numpy(force=True)


def take(array: Any, indices: np.ndarray) -> Any:
    return array[indices.tolist()]


def every(flags: Any, axes: tuple[int, ...]) -> np.ndarray:
    return to_numpy(flags.all(dim=axes) if axes else flags)
