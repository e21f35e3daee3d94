"""Hold a field's values against its mask, its lengths and its pad value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.layout import side_of
from ...core.reading import Field, ReadOptions
from ...core.wording import brief, listed
from ..report import Level
from .marks import MarkedFinding, in_cells, in_rows


def of_padding(field: Field, how: ReadOptions) -> Iterator[MarkedFinding]:
    """The gravest disagreement between what the values show and what was stated, if any."""
    named = how.pad
    if named is None and field.holds_ids:
        named = how.special("pad")
    if field.axes and field.basis in ("mask", "lengths"):
        pad = 0 if named is None else named
        if np.array_equal(field.equals(pad), ~field.layout.mask):
            return
        found = _inverted(field, pad) or _against_clean_padding(field, pad, how)
        if found := found or _stray_values(field, named, how):
            yield found
            return
    elif field.basis == "pad" and named is not None and not field.layout.padding_share:
        other = field.trailing_value()
        if other is not None and (how.pad is not None or other == 0):
            yield _unused(named, other, field.equals(other))
    pad = field.padding_value() if how.pad is None else how.pad
    if pad is None or pad == how.special("eos"):
        return
    if (inside := field.equals(pad) & field.layout.mask).any():
        message = (
            f"The pad value {brief(pad)} is also a real step, at {{}}. A mask made from values "
            "would hide it, and so would padding_idx and ignore_index."
        )
        fix = "Make masks from the lengths, or reserve a value for padding alone."
        yield in_cells("pad-inside", "note", message, fix, inside)


def _inverted(field: Field, pad: Any) -> MarkedFinding | None:
    layout, kept = field.layout, field.layout.mask
    if field.basis != "mask" or kept.all():
        return None
    drops_data = field.padding_value() is None
    if not kept.any():
        clue = "it leaves no real step at all"
    elif np.array_equal(field.equals(pad), kept) or (drops_data and _keeps_one_value(field)):
        clue = "it keeps exactly the steps that hold the pad value"
    elif drops_data and not layout.lengths.all() and layout.lengths.max() < layout.width:
        clue = "it drops whole rows, and keeps only a part of the others"
    else:
        return None
    fix = (
        "Invert it. mask= and attention_mask are True on real steps (Keras, Hugging Face); "
        "key_padding_mask= is True on padding (nn.Transformer)."
    )
    message = f"The mask looks inverted: {clue}."
    return in_rows("mask-inverted", "error", message, fix, np.ones(len(kept), bool))


def _keeps_one_value(field: Field) -> bool:
    kept = field.layout.mask
    row, column = divmod(int(kept.argmax()), field.layout.width)
    (step,) = field.steps(row, np.array([column]))
    if step is None or not step.first or kept.sum() < 2:
        return False
    return np.array_equal(field.equals(step.first[0]), kept)


def _against_clean_padding(field: Field, pad: Any, how: ReadOptions) -> MarkedFinding | None:
    layout, stated = field.layout, field.basis
    is_varied = layout.padding_share and field.padding_value() is None
    if is_varied and field.holds_ids and not field.equals(pad).any():
        pad = field.trailing_value()
    if pad in (None, how.special("eos")) or not _is_padded_with(field, pad):
        return None
    is_pad = field.equals(pad)
    lengths, wrong = layout.width - is_pad.sum(axis=1), is_pad == layout.mask
    if not wrong.any():
        return None
    if np.array_equal(lengths, layout.lengths):
        message = (
            f"The pad value {brief(pad)} stands on the {side_of(is_pad)}, but is looked for "
            "elsewhere. Real steps are dropped and padding is kept, at {}."
        )
        fix = "Pad the batch and its mask on the same side, and leave out side=."
        return in_cells("side-disagrees", "error", message, fix, wrong)
    message = (
        f"By the pad value {brief(pad)} the rows have {listed(lengths)} steps, but by the {stated} "
        f"{listed(layout.lengths)}. They disagree at {{}}."
    )
    fix = (
        f"Make the {stated} from the rows before you pad them, and after every other change: "
        f"adding tokens, sorting, shuffling. If {brief(pad)} is a real value, pass the true pad "
        "value as pad= (-1 if there is none), or the tokenizer as vocab=."
    )
    if not (wrong & ~layout.mask).any():
        return in_cells("pad-inside", "warning", message, fix, wrong)
    level: Level = "warning" if how.pad is None else "error"
    return in_cells("data-after-length", level, message, fix, wrong)


def _is_padded_with(field: Field, pad: Any) -> bool:
    """Whether the rows end, or begin, in runs of this value and hold it nowhere else."""
    is_pad, real = field.equals(pad), field.layout.mask
    if field.padding_value() not in (None, pad) and (~real).sum() > 1:
        return False  # another value fills the padding
    if ((is_pad & real).sum(axis=1) == 1).all():
        return False  # once in every row is a start or end token
    least = 1 if field.holds_ids else 2  # a ReLU gives a step of zeros now and then
    return bool(is_pad.sum() >= least and side_of(is_pad))


def _unused(pad: Any, other: Any, cells: np.ndarray) -> MarkedFinding:
    message = (
        f"The pad value is {brief(pad)}, but the rows are padded with {brief(other)}, at {{}}."
    )
    fix = "Pad, mask, and set padding_idx and ignore_index with one and the same value."
    return in_cells("pad-unused", "warning", message, fix, cells)


def _stray_values(field: Field, pad: Any, how: ReadOptions) -> MarkedFinding | None:
    """Unless the user names a pad value, padding may hold any one value."""
    other = field.padding_value()
    if pad is None or (how.pad is None and other is not None):
        return None
    if not (stray := ~field.layout.mask & ~field.equals(pad)).any():
        return None
    if other is not None and stray.sum(axis=1).max() > 1:
        return _unused(pad, other, stray)
    message = (
        f"Values other than the pad value {brief(pad)} stand outside the {field.basis}, at {{}}. "
        "Packing or masking drops them."
    )
    fix = f"Make the {field.basis} after the last change to the rows, such as adding tokens."
    level: Level = "warning" if how.pad is None else "error"
    return in_cells("data-after-length", level, message, fix, stray)
