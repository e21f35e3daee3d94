"""Lengths and masks as the user gave them, validated and in NumPy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..errors import MAX_CELLS, Fault, check_size
from ..frameworks import is_array, to_numpy
from ..wording import brief, listed
from .nested import Walker, is_list
from .options import ReadOptions


def numbers_from(value: Any, keyword: str) -> np.ndarray | None:
    """None if the value is not a rectangular block of numbers."""
    if isinstance(value, str | int):
        raise TypeError(
            f"{keyword} is {brief(value)}, which would name an entry, but the batch is not a "
            f"record (a dict or a tuple of entries).\nPass the {keyword} as a list or a tensor."
        )
    if not is_list(value) and not is_array(value):
        return None
    shape = Walker().shape(value, 0, 1)
    if math.prod(shape) > MAX_CELLS:
        check_size(shape[0], math.prod(shape[1:]))
    if is_list(value):
        value = [to_numpy(item) if is_array(item) else item for item in value]
    try:
        array = to_numpy(value)
    except ValueError:  # rows of different lengths
        return None
    return array if array.dtype.kind in "biuf" else None


def lengths_from(value: Any) -> np.ndarray:
    array = numbers_from(value, "lengths")
    if array is None or array.dtype == bool:
        raise TypeError(
            f"lengths is {brief(value)}, but it must hold one whole number for each row.\n"
            "Pass a list or a 1-D tensor such as [2, 4, 3]; a mask goes in mask=."
        )
    if array.ndim != 1:
        column = array.ndim and array.size == max(array.shape)
        raise Fault(
            "length-invalid",
            f"lengths has shape {array.shape}, but it must be 1-D, one number for each row.",
            "Flatten it with reshape."
            if column or not array.ndim
            else "If this is a mask, pass it as mask=.",
        )
    if array.dtype == np.int64 and array.min(initial=0) >= 0:
        return array.copy()
    invalid = ~np.isfinite(array) | (array < 0) | (array != np.floor(array))
    if invalid.any():
        rows = np.flatnonzero(invalid)
        raise Fault(
            "length-invalid",
            f"lengths[{rows[0]}] is {array[rows[0]]:g}, but a length is a whole number, 0 or more."
            + also(rows),
            "Count the steps of each row. After downsampling, round as the layer does, with //.",
            rows,
        )
    return np.minimum(array.astype(np.float64), 2.0**62).astype(np.int64)


def mask_from(how: ReadOptions) -> np.ndarray:
    """True on real steps, whichever keyword brought it. Its shape is not checked here."""
    inverted = how.mask is None
    keyword, value = ("key_padding_mask", how.key_padding_mask) if inverted else ("mask", how.mask)
    array = numbers_from(value, keyword)
    if array is None:
        raise TypeError(
            f"{keyword} is {brief(value)}, but it must be a rectangular array of booleans, or of "
            "0 and 1.\nGive it the shape (batch, time), or pass lengths= instead."
        )
    if array.dtype != bool:
        # torch also takes a key_padding_mask to add to the scores: 0 or -inf.
        on = array == (-np.inf if inverted and np.isneginf(array).any() else 1)
        other = ~on & (array != 0)
        if other.any():
            raise Fault(
                "mask-invalid",
                f"{keyword} holds {array[other][0]:g}, but a mask holds only booleans, or 0 and 1.",
                "For a mask that is added to attention scores, pass as mask= where it is 0. "
                "For token ids, pass pad= instead.",
            )
        array = on
    return ~array if inverted else array


def also(rows: np.ndarray) -> str:
    return f" The same goes for rows {listed(rows[1:])}." if len(rows) > 1 else ""


def disagreement(counted: np.ndarray, lengths: np.ndarray) -> Fault | None:
    """Between a mask's counts of real steps and the lengths."""
    rows = np.flatnonzero(counted != lengths)
    if not len(rows):
        return None
    cause = "One of them is stale"
    if np.ptp(lengths) == 0 and lengths[0] >= counted.max():
        cause = "The lengths seem to count the padding, as a tokenizer's return_length does"
    return Fault(
        "mask-disagrees",
        f"The mask gives row {rows[0]} {counted[rows[0]]} real steps, but its length is "
        f"{lengths[rows[0]]}." + also(rows),
        f"{cause}: make the lengths and the mask from one source.",
        rows,
    )
