"""A case as torch tensors, and what the solutions in torch share."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.optional import require
from .cases import NOISY_PADDING, Case

torch = require("torch")
rnn = torch.nn.utils.rnn


def tensors(rows: list[np.ndarray]) -> list[Any]:
    return [torch.tensor(row, dtype=torch.float32 if row.ndim > 1 else None) for row in rows]


def padded(case: Case, rows: list[np.ndarray], pad_value: int = 0) -> Any:
    pad_value += 3 * (NOISY_PADDING in case.traps)
    return rnn.pad_sequence(tensors(rows), batch_first=True, padding_value=pad_value)


def with_lengths(case: Case, **arguments: Any) -> dict[str, Any]:
    return {**arguments, "lengths": torch.tensor(case.lengths)}


def real_steps(batch: Any, lengths: Any) -> Any:
    """The (batch, time) mask, on the batch's device."""
    return torch.arange(batch.shape[1], device=batch.device) < lengths.to(batch.device)[:, None]
