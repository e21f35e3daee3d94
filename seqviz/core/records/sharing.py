"""Fields on one grid share a layout, unless the later one has padding of its own."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..layout import side_of
from ..reading import Field, ReadOptions
from ..sequences.containers import dense_store
from ..sequences.padding import constant_over, usual_pad
from ..sequences.stores import Dense
from .entries import RawEntry
from .labels import lead_over

_CHANCE = 4  # targets may have their sources' lengths by chance, up to so many distinct ones


def under(lead: Field, entry: RawEntry) -> Field | None:
    """The entry under the lead's layout, if its shape allows that."""
    grid, shape = (len(lead.layout.lengths), lead.layout.width), entry.shape or ()
    orders = [lead.axes or (0, 1), (0, 1), (1, 0)]
    fits = [(b, t) for b, t in orders if max(b, t) < len(shape) and (shape[b], shape[t]) == grid]
    if not fits or (store := dense_store(entry.value, fits[0])) is None:
        return None
    pad = constant_over(store, ~lead.layout.mask)
    layout = replace(lead.layout, _order=None) if lead.kind == "packed" else lead.layout
    return Field(store, layout, pad, "lead", store.time_axis == 0)


def has_own_padding(field: Field, lead: Field, how: ReadOptions) -> bool:
    """Whether a field that was read `under` the lead is padded differently.

    >>> from seqviz import describe
    >>> ids = np.array([[5, 6, 7], [5, 0, 0]])
    >>> def lengths(labels):
    ...     return describe({"ids": ids, "y": np.array(labels)}, key="y").lengths.tolist()
    >>> lengths([[1, 0, 2], [0, 0, 0]])  # tags, among which 0 is a class
    [3, 1]
    >>> lengths([[-100, 6, 7], [-100, -100, -100]])  # the ids, where they are trained
    [3, 1]
    >>> lengths([[8, 0, 0], [9, 4, 0]])  # a translation
    [1, 2]
    """
    store, padding = field.store, ~lead.layout.mask
    is_target = "target" in field.traits
    # A decoder's input is its labels moved by one, and may start with the pad id.
    decodes = is_target and field.role == "values" and lead.role == "labels"
    if field.role not in ("values", "labels") or "per step" in field.traits or decodes:
        return False
    if not isinstance(store, Dense):
        return False
    are_ids = field.holds_ids and lead.holds_ids
    if are_ids:
        ahead = lead_over(field.array(), lead.array(), ~padding, how.ignored)
        if ahead == 1 or (ahead == 0 and field.role == "labels"):
            return False
    if field.holds_ids and store.equals(how.ignored).any():
        return _is_padded_with_ignored(field, lead, how)
    found = store.equals(pad_like(lead, store, how))
    if found.any() and side_of(found) in ("right", lead.layout.side) and not found.all(1).any():
        are_flags = not is_target and (store.equals(0) | store.equals(1)).all()
        return not np.array_equal(found, padding) and not are_flags
    # Targets that all reach the width hold tokens where their sources are padded.
    is_full = padding.any() and (padding > found).any() and not _pads_with_one_value(field)
    return bool(is_full and are_ids and is_target and "target" not in lead.traits)


def _is_padded_with_ignored(field: Field, lead: Field, how: ReadOptions) -> bool:
    ignored, padding = field.equals(how.ignored), ~lead.layout.mask
    lengths = (~ignored).sum(axis=1)
    if side_of(ignored) == "left" == lead.layout.side:
        return bool((padding > ignored).any())  # some targets are longer than their sources
    if side_of(ignored) != "right" or (lengths > 0).mean() <= 0.5:
        return False
    if not np.array_equal(lengths, lead.layout.lengths):
        return True
    if np.array_equal(ignored, padding):
        return False
    # The lead's lengths on the other side: a fault for `check` to find, unless it is chance.
    are_copies = np.array_equal(field.array()[~ignored], lead.array()[~padding])
    return not are_copies and len(set(lengths.tolist())) < _CHANCE


def _pads_with_one_value(field: Field) -> bool:
    if field.pad is None:
        return False
    found = field.equals(field.pad)
    return found.sum() > 1 and not (found & field.layout.mask).any()


def pad_like(lead: Field, store: Dense, how: ReadOptions) -> Any:
    """What would pad these values by themselves: ids are padded like the lead's."""
    if how.pad is None and lead.holds_ids and "int" in store.dtype:
        pad = lead.padding_value()
        ends = store.equals(pad)[:, -1:] if pad is not None else np.zeros(1, bool)
        if ends.any() and not ends.all():  # what ends every row is an end token
            return pad
    return usual_pad(store, how)
