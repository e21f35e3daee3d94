"""What the values of a padded tensor say about where its padding is."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ..layout import Layout, Side, run_lengths, side_of
from .stores import Dense


class Filling(NamedTuple):
    side: Side
    value: Any


def usual_pad(store: Dense, pad: Any) -> Any:
    if pad is not None:
        return pad
    return "" if store.dtype == "string" else 0


def constant_over(store: Dense, padding: np.ndarray) -> Any:
    """The one value in all these steps, or None."""
    if not padding.any():
        return None
    value = store.value_at(*divmod(int(padding.argmax()), store.width))
    return None if (padding > store.equals(value)).any() else value


def filling(store: Dense, lengths: np.ndarray, pad: Any) -> Filling | None:
    """The side on which these lengths leave nothing but one value, if either does."""
    if len(lengths) != store.rows or not lengths.min() < store.width >= lengths.max():
        return None
    right = ~Layout(lengths, store.width).mask
    paddings: dict[Side, np.ndarray] = {"right": right, "left": right[:, ::-1]}
    usual = usual_pad(store, pad)
    for side, padding in paddings.items():
        if not (padding > store.equals(usual)).any():
            return Filling(side, usual)
    # One scalar cell is constant whatever it holds, which is no evidence.
    if right.sum() > 1 or store.step_shapes != {()}:
        for side, padding in paddings.items():
            value = constant_over(store, padding)
            if value is not None and (side == "right" or not (store.equals(value) > padding).any()):
                return Filling(side, value)
    return None


def only_time_first_fits(padding: np.ndarray) -> bool:
    """Whether the padding forms runs down the columns, and not along the rows."""
    if side_of(padding):
        return False
    side = side_of(padding.T)
    # A few single cells at the top are likelier to be holes than time-first left padding.
    return side == "right" or (side == "left" and run_lengths(padding.T, "left").max() > 1)


def unnamed_pad(store: Dense) -> Any:
    """A value that runs out the end of some rows and stands nowhere else."""
    if store.width < 3:
        return None
    some_rows = range(0, store.rows, -(-store.rows // 32))
    ends = [store.steps(row, np.array([store.width - 2, store.width - 1])) for row in some_rows]
    repeated = Counter(repr(last) for before, last in ends if repr(before) == repr(last))
    if not repeated:
        return None
    step = next(last for _, last in ends if repr(last) == repeated.most_common(1)[0][0])
    value = step.first[0] if step and step.first else None
    found = store.equals(value)
    return value if found.any() and side_of(found) == "right" and not found[:, 0].any() else None
