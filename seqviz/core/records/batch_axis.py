"""Settle which axis of a record's fields is the batch, once, from all its entries."""

from __future__ import annotations

from dataclasses import replace

from ..frameworks import is_array
from ..reading import Field, ReadOptions
from ..sequences.rows import are_torch_vectors
from ..structure import size
from .entries import RawEntry


def settled_for(main: RawEntry, entries: list[RawEntry], how: ReadOptions) -> ReadOptions:
    """The options for the main field, with `batch_first` set if the other entries show it."""
    if how.has_axes or main.shape is None or are_torch_vectors(main.value):
        return how
    if any("hugging face" in e.name.traits and e.name.role != "labels" for e in entries):
        return replace(how, batch_first=True)
    first, second = main.shape[:2]
    votes = {_vote(entry, first, second) for entry in entries} - {None}
    return replace(how, batch_first=votes.pop()) if len(votes) == 1 and first != second else how


def _vote(entry: RawEntry, first: int, second: int) -> bool | None:
    """True for batch first and False for time first, by the size that the entry shares."""
    if entry.rank == 1 and entry.role in ("per row", "lengths"):
        if size(entry.value) == first:
            return True
        # Under another name, a value for each column may be a time or a position.
        is_per_row = entry.is_unnamed or entry.role == "lengths" or entry.name.role == "labels"
        return False if is_per_row and size(entry.value) == second else None
    if entry.role in ("values", "labels") and entry.shape and is_array(entry.value):
        same_first, same_second = entry.shape[0] == first, entry.shape[1] == second
        if same_first != same_second and entry.shape[0] > 1:
            return same_first
    return None


def following(entry: RawEntry, earlier: Field, how: ReadOptions) -> ReadOptions:
    """The options for a later field, which must have as many rows as the earlier one."""
    if entry.rank < 3:
        how = replace(how, time_axis=None)
    rows, sizes = len(earlier.layout.lengths), (entry.shape or ())[:2]
    if how.time_axis is None and not earlier.faults and sizes.count(rows) == 1:
        return replace(how, batch_first=sizes[0] == rows)
    return how
