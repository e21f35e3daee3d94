"""Read a padded tensor: a mask wins over lengths, and lengths over the pad value."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import Fault, Question
from ..layout import Layout, Side, likelier_side, run_lengths, side_of
from ..wording import brief
from . import axes, questions
from .arguments import disagreement, lengths_from, mask_from
from .field import Field
from .options import ReadOptions
from .padding import named_pad, repeated_at_end, support_for_lengths, support_on, usual_pad
from .stores import Dense

TIME_FIRST = "Read as time first, since batch first does not fit."
ON_THE_LEFT = "Read as padded on the left, where the values bear the lengths out."


def read_padded(values: Any, lengths: Any, how: ReadOptions, *, from_torch: bool) -> Field:
    """A question or a fault goes into the field's `faults`, so that it can still be drawn."""
    store = axes.stored(values, axes.stated_axes(tuple(values.shape), how))
    stand_in = np.full(store.rows, store.width)
    try:
        lengths = None if lengths is None else lengths_from(lengths)
        mask = _as_a_matrix(mask_from(how)) if how.has_mask else None
        if not how.has_axes and axes.is_time_first(store, lengths, mask, how, from_torch):
            field = _read(store.turned(), lengths, mask, replace(how, batch_first=False))
            return replace(field.noting(TIME_FIRST), time_first=True)
        field = _read(store, lengths, mask, how)
    except Question as question:
        field = Field(store, Layout(stand_in, store.width), how.pad, "unread", faults=(question,))
    except Fault as fault:
        if fault.code == "length-too-long":
            stand_in = np.minimum(lengths, store.width)
        else:
            stand_in -= run_lengths(store.equals(usual_pad(store, how)), "right")
        field = Field(store, Layout(stand_in, store.width), how.pad, "unread", faults=(fault,))
    return replace(field, time_first=True) if store.time_axis == 0 else field


def _as_a_matrix(mask: np.ndarray) -> np.ndarray:
    """Without the axes that it has only for broadcasting, as in (B, T, 1) or (B, 1, 1, T)."""
    inner = [size for size in mask.shape[1:] if size != 1] or [1]
    return mask.reshape(len(mask), *inner) if mask.ndim > 2 and len(inner) == 1 else mask


def _read(
    store: Dense, lengths: np.ndarray | None, mask: np.ndarray | None, how: ReadOptions
) -> Field:
    if lengths is not None:
        axes.check_fit(store, lengths, how)
    if mask is not None:
        return _by_mask(store, mask, lengths, how)
    if lengths is not None:
        return _by_lengths(store, lengths, how)
    return _by_pad(store, how)


def _by_mask(store: Dense, mask: np.ndarray, lengths: np.ndarray | None, how: ReadOptions) -> Field:
    mask_axes = axes.mask_axes(store, mask, how)
    mask = mask.transpose(mask_axes)
    layout = _layout_of(mask, how.side or "right")
    conflict = None if lengths is None else disagreement(layout.lengths, lengths)
    if how.side not in (None, layout.side) and layout._holes is None:
        message = f"side is {how.side!r}, but the mask puts the padding on the {layout.side}."
        conflict = Fault("side-disagrees", message, "The mask was followed; leave out side=.")
    conflicts = (conflict,) if conflict else ()
    return Field(store, layout, how.pad, "mask", conflicts=conflicts, mask_axes=mask_axes)


def _layout_of(mask: np.ndarray, side_if_full: Side) -> Layout:
    lengths, width, padding = mask.sum(axis=1, dtype=np.int64), mask.shape[1], ~mask
    if not padding.any():
        return Layout(lengths, width, side_if_full)
    if side := side_of(padding):
        return Layout(lengths, width, side)
    return Layout(lengths, width, likelier_side(padding), _holes=mask.copy())


def _by_lengths(store: Dense, lengths: np.ndarray, how: ReadOptions) -> Field:
    conflicts = []
    for other in axes.other_axes(store):
        if (
            support_for_lengths(other, lengths, how).one_value
            and not support_for_lengths(store, lengths, how).one_value
        ):
            if how.time_axis is None and other.time_axis > 1:
                raise questions.which_axis(store, other)
            conflicts.append(questions.which_axis(store, other))  # the user's axes are believed
    layout = Layout(lengths, store.width, how.side or "right")
    if not how.side:
        left = support_on("left", store, lengths, how)
        if left.one_value and left > support_on("right", store, lengths, how):
            layout = Layout(lengths, store.width, "left", (ON_THE_LEFT,))
    return Field(store, layout, how.pad, "lengths", conflicts=tuple(conflicts[:1]))


def _by_pad(store: Dense, how: ReadOptions) -> Field:
    pad = usual_pad(store, how)
    if store.dtype != "object" and isinstance(pad, str | bytes) != (store.dtype == "string"):
        message = f"pad is {brief(pad)}, which a {store.dtype} tensor cannot hold."
        raise Fault("pad-unused", message, "Pass the value that the tensor was padded with.")
    found = store.equals(pad)
    if named_pad(store, how) is None:
        _ask_about_other_pads(store, how)
        layout = _by_default_pad(found, pad, how)
    else:
        layout = _by_named_pad(found, pad, how)
    if not layout.padding_share and how.time_axis is None:
        for other in axes.later_axes(store):
            if other.equals(pad).any() and side_of(other.equals(pad)):
                raise questions.which_axis(store, other)
    return Field(store, layout, pad, "pad")


def _ask_about_other_pads(store: Dense, how: ReadOptions) -> None:
    usual = usual_pad(store, how)
    zeros = store.equals(usual)
    is_padded = (zeros.any(axis=1) > zeros.all(axis=1)).any()
    readings: list[tuple[Dense, Side]] = [(store, "right"), (store, "left")]
    if not is_padded and how.time_axis is None:
        others = axes.other_axes(store) if how.batch_first is None else axes.later_axes(store)
        readings += [(other, "right") for other in others]
    for reading, side in readings:
        for value in repeated_at_end(reading, side):
            found, zeros = reading.equals(value), reading.equals(usual)
            # In a row such as [7, 7, 5, 0] or [0, 0, 2, 2] it is data. -100 and NaN never are.
            fills_a_row = ((found | zeros).all(axis=1) & found.any(axis=1)).any()
            is_data = fills_a_row or (side == "left" and is_padded and side_of(zeros) == "right")
            if (found > zeros).any() and (value == how.ignored or value != value or not is_data):
                raise questions.which_pad(reading, value, side, usual)


def _by_default_pad(found: np.ndarray, pad: Any, how: ReadOptions) -> Layout:
    """Nobody said that this value pads, so it must stand in one run at one end, and only there."""
    side = how.side or side_of(found) or "right"
    runs, width = run_lengths(found, side), found.shape[1]
    layout = Layout(width - runs, width, side)
    if np.count_nonzero(found) > runs.sum():
        raise questions.is_pad_data(pad, found & layout.mask)
    if side == "left" and not how.side and (runs == 1).all():  # as a start token stands
        raise questions.is_pad_data(pad, found)
    return layout


def _by_named_pad(found: np.ndarray, pad: Any, how: ReadOptions) -> Layout:
    side, width = how.side or _side_of_runs(found), found.shape[1]
    if side is None:
        mask = np.logical_or.accumulate(~found, axis=1)
        mask &= np.logical_or.accumulate(~found[:, ::-1], axis=1)[:, ::-1]
        if (found & mask).any():
            raise questions.which_side(pad)
        return _layout_of(mask, "right")
    runs = run_lengths(found, side)
    if pad == how.special("eos") and side == "right" and runs.any():
        said = f"The end token {pad} also pads, so the first of each run was read as real."
        return Layout(width - runs + ((runs > 0) & (runs < width)), width, side, (said,))
    return Layout(width - runs, width, side)


def _side_of_runs(found: np.ndarray) -> Side | None:
    """The end at which the pad value makes runs, or None if it makes them at both."""
    rows = found[~found.all(axis=1)]
    leading, trailing = run_lengths(rows, "left"), run_lengths(rows, "right")
    if not trailing.any():
        return "left" if leading.any() else "right"
    if leading.max() < 2:  # a start token
        return "right"
    return "left" if (trailing == 1).all() else None  # an end token
