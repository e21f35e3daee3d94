"""Which axis of a padded tensor is the batch and which is time."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..errors import MAX_VALUES, Fault, check_size
from ..layout import side_of
from ..wording import count, listed
from .keywords import ReadOptions, also
from .padding import constant_over, filling, fillings, only_time_first_fits, usual_pad
from .stores import Dense

TIME_FIRST = "Read as time first, which fits the {}; else pass batch_first=True."
BATCH_FIRST = "Assumed batch first; if time comes first, pass batch_first=False."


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


def check_values(store: Dense) -> None:
    check_size(store.rows, store.width)
    if math.prod(store.shape) > MAX_VALUES:
        raise ValueError(
            f"The batch has shape {store.shape}, past the limit of {MAX_VALUES:,} values.\n"
            "Slice it first; a few features are enough to draw."
        )


def oriented(
    values: Any, lengths: np.ndarray | None, mask: np.ndarray | None, how: ReadOptions
) -> tuple[Dense, list[str]]:
    """The tensor with its axes named, and what was assumed on the way."""
    shape = tuple(values.shape)
    if len(shape) < 2:
        if shape == (0,):
            check_size(0, 0)
        raise ValueError(
            f"The batch has shape {shape}, but a padded batch needs a batch axis and a time "
            "axis.\nFor a single sequence, pass [sequence]."
        )
    axes = stated_axes(shape, how)
    store = Dense(values, *(axes or (0, 1)))
    check_values(store)
    if axes:
        return store, []
    other = Dense(values, 1, 0)
    if mask is not None:
        basis, certain = "mask", False
        turned = mask.shape != shape[:2] and mask.shape == shape[1::-1]
        swap = turned or (mask.shape == shape[:2] and only_time_first_fits(~mask))
        if lengths is not None and shape[0] != shape[1]:
            swap = len(lengths) == shape[1]
        elif mask.shape == shape[:2]:
            certain = shape[0] != shape[1] and not side_of(~mask.T)
    elif lengths is not None:
        basis, certain = "lengths", shape[0] != shape[1]
        swap = _lengths_want_time_first(store, other, lengths, how)
    else:
        padding = store.equals(usual_pad(store, how))
        # In one row, any pad value that stands inside would pass for an empty sequence.
        basis, swap, certain = "pad runs", store.rows > 1 and only_time_first_fits(padding), False
    if swap:
        return other, [TIME_FIRST.format(basis)]
    return store, [] if certain else [BATCH_FIRST]


def _lengths_want_time_first(
    store: Dense, other: Dense, lengths: np.ndarray, how: ReadOptions
) -> bool:
    if len(lengths) != other.rows or lengths.max(initial=0) > other.width or not other.rows:
        return False
    if filling(other, lengths, how):
        return not filling(store, lengths, how)
    # The count alone fits. Pad runs along the rows show that it is a wrong count instead.
    padding = store.equals(usual_pad(store, how))
    along_rows = side_of(padding) and not side_of(padding.T) and not fillings(other, lengths, how)
    return store.rows != other.rows and not along_rows


def _order(store: Dense) -> str:
    named = {(0, 1): "batch first", (1, 0): "time first"}
    order = named.get((store.batch_axis, store.time_axis), f"time on axis {store.time_axis}")
    return f"shape {store.shape}, {order}"


def _other_readings(store: Dense) -> list[tuple[Dense, str]]:
    """Each other way to name the axes, with the advice that selects it."""
    found = []
    for time in range(len(store.shape)):
        batch = int(time == 0) if time < 2 else store.batch_axis
        if time == store.time_axis:
            continue
        keyword = f"time_axis={time}" if time > 1 else f"batch_first={time == 1}"
        advice = f"Axis {time} has {store.shape[time]} entries: if that is time, pass {keyword}."
        found.append((Dense(store.values, batch, time), advice))
    return found


def swapped(store: Dense, lengths: np.ndarray, how: ReadOptions) -> Fault | None:
    """For lengths that fit the shape but not the values, when they fit another axis's values."""
    for other, advice in _other_readings(store):
        if filling(other, lengths, how):
            message = (
                f"The lengths do not match the padding as read ({_order(store)}), but match it "
                f"with time on axis {other.time_axis}."
            )
            return Fault("axes-swapped", message, advice)
    return None


def check_fit(store: Dense, lengths: np.ndarray, how: ReadOptions) -> None:
    longest = lengths.max(initial=0)
    if len(lengths) == store.rows and longest <= store.width:
        return
    rows = np.flatnonzero((lengths > store.width) & (len(lengths) == store.rows))
    if len(rows):
        code = "length-too-long"
        message = (
            f"lengths[{rows[0]}] is {lengths[rows[0]]}, but the batch has only "
            f"{count(store.width, 'step')} ({_order(store)}).{also(rows)}"
        )
        fix = "If you truncated the batch, recompute the lengths after truncating."
    else:
        code = "length-count"
        message = (
            f"lengths is {listed(lengths)}: {count(len(lengths), 'length')} for "
            f"{count(store.rows, 'row')} ({_order(store)})."
        )
        fix = "Pass one length for each row; filter or slice the lengths along with the rows."
    for other, advice in _other_readings(store):
        if len(lengths) == other.rows and longest <= other.width:
            padding = store.equals(usual_pad(store, how))
            runs_fit = padding.any() and side_of(padding) and not side_of(padding.T)
            snug = longest == other.width or other.batch_axis != store.batch_axis
            likely = filling(other, lengths, how) or (snug and not runs_fit)
            raise Fault("axes-swapped" if likely else code, message, f"{advice}\n{fix}", rows)
    raise Fault(code, message, fix, rows)


def mask_axes(
    store: Dense, mask: np.ndarray, how: ReadOptions
) -> tuple[tuple[int, int], list[str]]:
    """Those of the batch and of time: a time-first tensor may come with a mask in either order."""
    wanted = (store.rows, store.width)
    if store.time_axis == 0 and mask.shape == wanted[::-1]:
        if store.rows != store.width:
            return (1, 0), []
        if how.mask is not None and (mask != mask.T).any():
            return _square_mask_axes(store, mask)
    if mask.shape == wanted:
        return (0, 1), []
    message = (
        f"The mask has shape {mask.shape}, but this batch ({_order(store)}) needs {wanted}: "
        "one entry for each row and step."
    )
    for other, advice in _other_readings(store):
        if mask.shape == (other.rows, other.width):
            raise Fault("axes-swapped", message, advice)
    raise Fault("mask-shape", message, "Pad, truncate and slice the mask along with the batch.")


def _square_mask_axes(store: Dense, mask: np.ndarray) -> tuple[tuple[int, int], list[str]]:
    def fit(padding: np.ndarray) -> tuple[bool, bool, bool]:
        pad = constant_over(store, padding)
        clean = pad is not None and not (store.equals(pad) > padding).any()
        return side_of(padding) is not None, clean, pad is not None

    turned, straight = fit(~mask.T), fit(~mask)
    if turned != straight:
        return (1, 0) if turned > straight else (0, 1), []
    return (1, 0), [
        "Assumed that the square mask is (time, batch), like its batch; if it is (batch, time), "
        "pass its inverse as key_padding_mask=."
    ]
