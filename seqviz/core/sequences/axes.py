"""Which axis of a padded tensor is the batch and which is time."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..errors import MAX_VALUES, Fault, Question, check_size
from ..layout import run_lengths, side_of
from ..wording import count, listed
from . import questions
from .arguments import also
from .options import ReadOptions
from .padding import named_pad, support_for, support_for_lengths, usual_pad
from .stores import Dense


def stated_axes(shape: tuple[int, ...], how: ReadOptions) -> tuple[int, int] | None:
    if how.time_axis is None:
        return None if how.batch_first is None else (0, 1) if how.batch_first else (1, 0)
    if not -len(shape) <= how.time_axis < len(shape):
        raise ValueError(
            f"time_axis is {how.time_axis}, but the batch has {len(shape)} axes (shape {shape}).\n"
            f"Pass an axis from 0 to {len(shape) - 1}."
        )
    time = int(how.time_axis) % len(shape)
    batch = int(time == 0 if how.batch_first is None else not how.batch_first)
    if batch == time:
        raise ValueError(
            f"batch_first={how.batch_first} puts the batch on axis {batch}, and "
            f"time_axis={how.time_axis} puts time there too.\nPass only time_axis."
        )
    return batch, time


def stored(values: Any, axes: tuple[int, int] | None) -> Dense:
    """The tensor under these axes, or batch first, if its shape is within the limits."""
    shape = tuple(values.shape)
    if len(shape) < 2:
        if shape == (0,):
            check_size(0, 0)
        raise ValueError(
            f"The batch has shape {shape}, but a padded batch needs a batch axis and a time "
            "axis.\nFor a single sequence, pass [sequence]."
        )
    store = Dense(values, *(axes or (0, 1)))
    check_size(store.rows, store.width)
    if math.prod(shape) > MAX_VALUES:
        raise ValueError(
            f"The batch has shape {shape}, past the limit of {MAX_VALUES:,} values.\n"
            "Slice it first; a few features are enough to draw."
        )
    return store


def is_time_first(
    store: Dense,
    lengths: np.ndarray | None,
    mask: np.ndarray | None,
    how: ReadOptions,
    from_torch: bool,
) -> bool:
    """Whether a tensor that is stored batch first fits only the other way round.

    Only torch pads time first by default, so only there is a tensor that fits both asked about.
    """
    if lengths is not None:
        return _lengths_are_time_first(store, lengths, how)
    if mask is None:
        padding = store.equals(usual_pad(store, how))
        is_sure = bool(store.step_shape) or named_pad(store, how) is not None
        return _padding_is_time_first(store, padding, is_sure=is_sure, may_ask=from_torch)
    if mask.shape != (store.rows, store.width):
        return mask.shape == (store.width, store.rows)
    if store.rows == store.width:
        if support_for(store, ~mask.T, how) > support_for(store, ~mask, how):
            return side_of(~mask) is not None  # time-first values under a batch-first mask
        if how.mask is None:  # nn.Transformer takes its key_padding_mask as (batch, time)
            return False
    may_ask = from_torch and how.mask is not None
    return _padding_is_time_first(store, ~mask, is_sure=True, may_ask=may_ask)


def _lengths_are_time_first(store: Dense, lengths: np.ndarray, how: ReadOptions) -> bool:
    if not store.width or len(lengths) != store.width or lengths.max() > store.rows:
        return False
    turned = support_for_lengths(store.turned(), lengths, how)
    if store.rows == store.width:
        return turned > support_for_lengths(store, lengths, how)
    if turned.one_value:
        return True
    # The count alone fits. Padding that runs along the rows shows that it is a wrong count.
    padding = store.equals(usual_pad(store, how))
    return not side_of(padding) or bool(side_of(padding.T))


def _padding_is_time_first(
    store: Dense, padding: np.ndarray, *, is_sure: bool, may_ask: bool
) -> bool:
    """`is_sure` says that a single marked cell cannot be a token that happens to be 0."""
    fits_batch_first = side_of(padding) is not None
    if not padding.any() or (fits_batch_first and not may_ask):
        return False
    if (side := side_of(padding.T)) is None:
        return False
    runs = run_lengths(padding.T, side)
    like_pad_sequence = side == "right" and runs.max() < store.rows
    if not fits_batch_first:
        return (is_sure and like_pad_sequence) or runs[runs < store.rows].max(initial=0) > 1
    if like_pad_sequence:
        raise questions.which_order(store, padding)
    return False


def later_axes(store: Dense) -> list[Dense]:
    """The tensor with time on each axis past the first two, but for its own."""
    axes = [axis for axis in range(2, len(store.shape)) if axis != store.time_axis]
    return [Dense(store.values, store.batch_axis, axis) for axis in axes]


def other_axes(store: Dense) -> list[Dense]:
    """The tensor with time on each other axis."""
    first_two = [Dense(store.values, 1 - axis, axis) for axis in (0, 1) if axis != store.time_axis]
    return first_two + later_axes(store)


def _described(store: Dense) -> str:
    orders = {(0, 1): "batch first", (1, 0): "time first"}
    return f"shape {store.shape}, {orders.get(store.axes, f'time on axis {store.time_axis}')}"


def check_fit(store: Dense, lengths: np.ndarray, how: ReadOptions) -> None:
    """Raise a Fault unless there is a length for each row, and none is past the width."""
    longest = lengths.max(initial=0)
    if len(lengths) == store.rows and longest <= store.width:
        return
    rows = np.flatnonzero((lengths > store.width) & (len(lengths) == store.rows))
    if len(rows):
        code = "length-too-long"
        message = (
            f"lengths[{rows[0]}] is {lengths[rows[0]]}, but the batch has only "
            f"{count(store.width, 'step')} ({_described(store)}).{also(rows)}"
        )
        fix = "If you truncated the batch, recompute the lengths after truncating."
    else:
        code = "length-count"
        message = (
            f"lengths is {listed(lengths)}: {count(len(lengths), 'length')} for "
            f"{count(store.rows, 'row')} ({_described(store)})."
        )
        fix = "Pass one length for each row; filter or slice the lengths along with the rows."
    for other in other_axes(store):
        if len(lengths) == other.rows and longest <= other.width:
            padding = store.equals(usual_pad(store, how))
            is_padded_here = padding.any() and side_of(padding) and not side_of(padding.T)
            is_snug = longest == other.width or other.batch_axis != store.batch_axis
            is_borne_out = support_for_lengths(other, lengths, how).one_value
            fix = f"{questions.axis_advice(other)}\n{fix}"
            if is_borne_out or (is_snug and not is_padded_here):
                raise Question("axes-swapped", message, fix, rows)
            break
    raise Fault(code, message, fix, rows)


def mask_axes(store: Dense, mask: np.ndarray, how: ReadOptions) -> tuple[int, int]:
    """Those of the batch and of time: a time-first tensor may come with a mask in either order."""
    wanted = (store.rows, store.width)
    if store.time_axis == 0 and mask.shape == wanted[::-1]:
        if store.rows != store.width:
            return (1, 0)
        if how.mask is not None:
            straight, turned = (
                (side_of(padding) is not None, support_for(store, padding, how))
                for padding in (~mask, ~mask.T)
            )
            return (0, 1) if straight > turned else (1, 0)
    if mask.shape == wanted:
        return (0, 1)
    message = (
        f"The mask has shape {mask.shape}, but this batch ({_described(store)}) needs {wanted}: "
        "one entry for each row and step."
    )
    for other in other_axes(store):
        if mask.shape == (other.rows, other.width):
            raise Question("axes-swapped", message, questions.axis_advice(other))
    raise Fault("mask-shape", message, "Pad, truncate and slice the mask along with the batch.")
