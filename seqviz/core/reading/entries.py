"""Describe each leaf of a record that was read, for those who rebuild it or list it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..frameworks import is_array, to_numpy
from ..wording import brief, listed
from .batch import Entry, Field
from .keywords import ReadOptions
from .leaves import MASKS, Leaf
from .structure import rank


def entry_of(
    leaf: Leaf, field: Field | None, lead: Field | None, leads: list[Field], how: ReadOptions
) -> Entry:
    """`field` is the leaf's own, and `lead` the one that it describes or follows."""
    entry = Entry(
        leaf.path, leaf.value, leaf.role, lead.path if lead else None, guessed=leaf.guessed
    )
    if field and lead:
        axes, pad = field.axes, more_padding(field, how)
        return entry._replace(per_step=True, axes=axes, pad=pad, batch_axis=(axes or (0,))[0])
    if lead and leaf.role in MASKS:
        axes = lead.mask_axes if leaf.shape else None
        if leaf.shape and len(leaf.shape) > 2 and axes == (0, 1):  # shaped for broadcasting
            axes = (0, int(np.argmax(leaf.shape[1:])) + 1)
        pad = _mask_padding(leaf.numbers, leaf.role)
        return entry._replace(per_step=True, axes=axes, pad=pad, batch_axis=(axes or (0,))[0])
    if leaf.role == "attention mask":
        entry = entry._replace(of=leads[0].path)
    elif not lead and leaf.name.role != "labels" and (numbers := leaf.whole_numbers) is not None:
        counted = [own for own in leads if np.array_equal(own.layout.lengths, numbers)]
        entry = entry._replace(role="lengths", of=counted[0].path) if counted else entry
    rows = len(leads[0].layout.lengths)
    sizes = tuple(leaf.value.shape)[:2] if is_array(leaf.value) else ()
    if isinstance(leaf.value, list | tuple):
        sizes = (len(leaf.value),)
    shared = leaf.role == "offsets" or (leaf.role == "attention mask" and leaf.rank < 3)
    return entry._replace(batch_axis=sizes.index(rows)) if rows in sizes and not shared else entry


def more_padding(field: Field, how: ReadOptions) -> Any:
    """What further pad columns would hold."""
    are_classes = field.role == "labels" and field.holds_ids
    if are_classes and field.equals(how.ignored).any():
        return how.ignored
    if field.role in MASKS:
        return _mask_padding(field.array(), field.role)
    usual = (
        (how.ignored,)
        if are_classes
        else (field.pad, how.special("pad") if field.tokenized else None)
    )
    known = (field.padding_value(), *usual, 0)
    return next(pad for pad in known if pad is not None)


def _mask_padding(mask: np.ndarray | None, role: str) -> Any:
    if role == "mask":
        return 0
    additive = mask is not None and mask.dtype.kind == "f" and not (mask == 1).any()
    return -np.inf if additive else True


def context_line(name: str, value: Any) -> str:
    if not rank(value):
        is_number = is_array(value) and not len(value.shape)
        return f"{name}: {brief(to_numpy(value).item() if is_number else value)}"
    if is_array(value) and len(value.shape) > 2:
        return f"{name}: shape {tuple(value.shape)}"
    if not (is_array(value) or hasattr(value, "__getitem__")):
        return f"{name}: {brief(value)}"
    total = value.shape[0] if is_array(value) else len(value)
    first = [to_numpy(item).tolist() if is_array(item) else item for item in value[:8]]
    shown = [f"{item:.3g}" if isinstance(item, float) else brief(item) for item in first]
    more = f", … {total - len(shown):,} more" if total > len(shown) else ""
    return f"{name}: {listed(shown)[:-1]}{more}]"
