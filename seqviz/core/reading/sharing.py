"""Fields of one shape share a mask, unless one has padding of its own that says otherwise."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..layout import side_of
from ..roles import Role
from .batch import Field
from .keywords import ReadOptions
from .labels import lead_over
from .leaves import MASKS, Leaf
from .padding import constant_over, usual_pad
from .sequences import dense_store
from .stores import Dense
from .structure import standing

Verdict = Literal["shared", "perhaps shared", "perhaps its own", "its own"]


def under(lead: Field, leaf: Leaf) -> Field | None:
    """The leaf under the lead's layout, if its shape allows that."""
    grid, shape = (len(lead.layout.lengths), lead.layout.width), leaf.shape or ()
    orders = [lead.axes or (0, 1), (0, 1), (1, 0)]
    fits = [(b, t) for b, t in orders if max(b, t) < len(shape) and (shape[b], shape[t]) == grid]
    if not fits or (store := dense_store(leaf.value, fits[0])) is None:
        return None
    pad = constant_over(store, ~lead.layout.mask)
    layout = replace(lead.layout, _order=None) if lead.kind == "packed" else lead.layout
    return Field(store, layout, pad, "lead", store.time_axis == 0, path=leaf.path, role=leaf.role)


def role_under(lead: Field, field: Field, leaf: Leaf) -> Role:
    """The leaf's role, now that it is known to have a value for each step of the lead."""
    is_later = standing(lead.path) < standing(leaf.path)
    if leaf.is_unnamed and leaf.role == "values" and field.holds_ids and is_later:
        return "labels"  # in a tuple, whole numbers after the input are what it should give
    if leaf.role in MASKS and field.axes:
        real = field.equals(0) != (leaf.role == "mask")
        return leaf.role if np.array_equal(real, lead.layout.mask) else "other"
    return leaf.role


def verdict(field: Field, lead: Field, how: ReadOptions) -> Verdict:
    """Whose padding a field has, which was read `under` its lead."""
    store, name, padding = field.store, field.named, ~lead.layout.mask
    if not isinstance(store, Dense) or lead.faults:
        return "shared"
    if field.role not in ("values", "labels") or "per step" in name or _decodes(field, lead):
        return "shared"
    if field.holds_ids and lead.holds_ids:
        ahead = lead_over(field.array(), lead.array(), ~padding, how.ignored)
        if ahead == 1 or (ahead == 0 and field.role == "labels"):
            return "shared"
    if field.holds_ids and (ignored := store.equals(how.ignored)).any():
        lengths = (~ignored).sum(axis=1)
        shorter = set((lead.layout.lengths - lengths).tolist())
        if side_of(ignored) == "left" == lead.layout.side and (padding > ignored).any():
            return "perhaps its own"  # left-padded targets, some longer than their sources
        if side_of(ignored) != "right" or lengths.astype(bool).mean() <= 0.5 or shorter == {0}:
            return "shared"
        return "perhaps its own" if shorter == {1} else "its own"  # tags may skip the end token

    found = store.equals(own_pad(store, lead, how))
    if found.any() and np.array_equal(found, padding):
        return "shared"
    is_target = "target" in name and "target" not in lead.named
    if _is_padding(found, lead) and (is_target or not _are_flags(field)):
        return "its own" if is_target and "transformer" not in name else "perhaps its own"
    if padding.any() and not (padding > found).any():
        return "shared"
    if (
        field.pad is not None
        and padding.sum() > 1
        and not (store.equals(field.pad) > padding).any()
    ):
        return "shared"
    if padding.any() and field.holds_ids and lead.holds_ids and is_target:
        return "perhaps its own"  # targets that all reach the width
    return "perhaps shared" if padding.any() or field.role == "values" else "shared"


def own_pad(store: Dense, lead: Field, how: ReadOptions) -> Any:
    """What a field that is padded by itself would hold: ids are padded like the lead's."""
    if how.pad is None and lead.holds_ids and "int" in store.dtype:
        pad = lead.padding_value()
        ends = store.equals(pad)[:, -1:] if pad is not None else np.zeros(1, bool)
        if ends.any() and not ends.all():  # what ends every row is an end token
            return pad
    return usual_pad(store, how)


def _decodes(field: Field, lead: Field) -> bool:
    """A decoder's input is its labels moved by one, and may start with the pad id."""
    return lead.role == "labels" and "target" in field.named and field.role == "values"


def _is_padding(found: np.ndarray, lead: Field) -> bool:
    """Whether a value stands only in runs at the end of rows, and leaves each row a step."""
    return bool(
        found.any() and side_of(found) in ("right", lead.layout.side) and not found.all(1).any()
    )


def _are_flags(field: Field) -> bool:
    return bool((field.equals(0) | field.equals(1)).all())
