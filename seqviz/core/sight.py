"""Who sees whom, declared or measured: the cells that are faults, and the name of the pattern."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .attention import Mask, Reader, read_mask, read_unexplained, strips
from .errors import MAX_CELLS
from .layout import Layout
from .reading import Batch, Entry, Field
from .roles import named
from .wording import count

PAD, ANY = -1, -2  # in place of a document: a pad step, and a query that belongs to no one document
_PADDING = ("mask", "key padding mask")


class Tally(NamedTuple):
    """All that one pass finds. Arrays are (rows, queries), and count columns."""

    seen: np.ndarray
    first: np.ndarray
    last: np.ndarray
    faults: dict[str, np.ndarray]
    live: np.ndarray  # (rows, keys): some real query sees it
    heads_differ: bool


@dataclass(frozen=True, eq=False)
class Sight:
    """It is read in strips of queries, so that no large one is ever built.

    A column is one key or, with `blocks`, keys that were measured together.
    """

    read: Reader  # as (heads, queries, columns), from 0 for not seen to 1
    rows: np.ndarray  # the caller's numbers
    documents: np.ndarray  # (rows, keys)
    owners: np.ndarray  # (rows, queries): the document of each query
    places: np.ndarray  # (rows, queries): the key at which each query stands
    aligned: bool  # each query is the step at its place
    causal: bool = False
    described: bool = True  # a batch says where padding and documents are
    heads: int = 1
    measured: bool = False
    blocks: np.ndarray | None = None  # (rows, keys): each key's column, or -1 if it has none

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.rows), self.owners.shape[1], self.documents.shape[1]

    def strips(self, row: int, queries: range) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Some queries, what each of their heads sees, and what any does."""
        columns = self.shape[2] if self.blocks is None else len(self.starts[row])
        for part in strips(queries, self.heads * columns):
            heads = self.read(row, part)
            yield part, heads, np.asarray(heads.any(0) if len(heads) > 1 else heads[0], bool)

    @cached_property
    def starts(self) -> np.ndarray:
        """Shape (rows, columns): the first key of each."""
        keys = np.arange(self.shape[2], dtype=np.int32)
        if self.blocks is None:
            return np.broadcast_to(keys, self.documents.shape)
        return np.stack([(self.blocks == n).argmax(1) for n in range(self.blocks.max() + 1)], 1)

    def query_name(self, row: int, query: int) -> str:
        return f"t{self.places[row, query]}" if self.aligned else f"q{query}"

    def by_key(self, row: int, columns: np.ndarray, keys: slice = slice(None)) -> np.ndarray:
        if self.blocks is None:
            return columns[..., keys]
        return columns[..., self.blocks[row, keys]] * (self.blocks[row, keys] >= 0)

    def faults(self, row: int, queries: slice, seen: np.ndarray) -> dict[str, np.ndarray]:
        """The rules: for each code, the cells of a strip that break it."""
        starts, owners = self.starts[row], self.owners[row, queries, None].astype(np.int32)
        documents = self.documents[row, starts].astype(np.int32)
        real, found = documents != PAD, {}
        if not real.all():
            found["sees-padding"] = seen & ~real & (owners != PAD)
        if self.documents[row].max() > 0:
            found["sees-other-document"] = seen & real & (owners >= 0) & (documents != owners)
        if self.causal:
            places = np.where(owners == PAD, self.shape[2], self.places[row, queries, None])
            found["sees-future"] = seen & real & (starts > places.astype(np.int32))
        return found

    @cached_property
    def tally(self) -> Tally:
        counts, first, last = np.zeros((3, *self.owners.shape), np.int32)
        faults: dict[str, np.ndarray] = defaultdict(lambda: np.zeros_like(counts))
        live, differ = np.zeros(self.starts.shape, bool), False
        for row in range(len(self.rows)):
            for part, heads, seen in self.strips(row, range(self.shape[1])):
                counts[row, part] = seen.sum(1, dtype=np.uint32)
                first[row, part] = seen.argmax(1)
                last[row, part] = seen.shape[1] - 1 - seen[:, ::-1].argmax(1)
                live[row] |= seen[self.owners[row, part] != PAD].any(0)
                differ = differ or (len(heads) > 1 and bool((heads != seen).any()))
                for code, cells in self.faults(row, part, seen).items():
                    if cells.any():
                        faults[code][row, part] = cells.sum(1, dtype=np.uint32)
        return Tally(counts, first, last, dict(faults), live, differ)

    def array(self) -> np.ndarray:
        if np.prod(self.shape, dtype=float) > MAX_CELLS:
            raise ValueError(
                f"sees would have shape {self.shape}, past the limit of {MAX_CELLS:,} cells.\n"
                "Read the findings, zoom with times=, or pass fewer rows or steps."
            )
        sees = np.empty(self.shape, bool)
        for row in range(len(self.rows)):
            for part, _, seen in self.strips(row, range(self.shape[1])):
                sees[row, part] = self.by_key(row, seen)
        return sees


def declared(mask: Mask, layout: Layout | None, *, causal: bool = False) -> Sight:
    """Queries line up with the last keys. If they are fewer and not causal, they may be any."""
    rows, heads, queries, keys = mask.shape
    documents = layout.documents if layout else np.broadcast_to(0, (rows, keys))
    places = np.broadcast_to(np.arange(keys - queries, keys), (rows, queries))
    aligned = queries == keys or (causal and 1 < queries < keys)
    owners = documents[:, keys - queries :] if aligned else np.broadcast_to(ANY, places.shape)
    if queries == 1:  # the newest step, or one line that stands for every query
        owners = documents.max(1, keepdims=True)
    numbers, described = np.arange(rows), layout is not None
    return Sight(mask.read, numbers, documents, owners, places, aligned, causal, described, heads)


def in_record(batch: Batch) -> Iterator[tuple[Entry, Mask, Sight, Field | None]]:
    """Each query-by-key mask, with the field that holds its keys, if one fits."""
    entries = batch.entries.values()
    for entry in (entry for entry in entries if entry.role == "attention mask"):
        name = named(entry.path[-1])
        sides = (field for field in batch.fields if ("target" in field.named) == ("target" in name))
        for field in (*sorted(sides, key=lambda field: field is not batch.main), batch.main, None):
            layout = field.layout if field else None
            grid = (len(layout.lengths), layout.width) if layout else None
            if mask := read_unexplained(entry.value, grid, either_way="either way" in name):
                if field and any(e.role in _PADDING and e.of == field.path for e in entries):
                    mask = _with_padding(mask, field.layout)
                yield entry, mask, declared(mask, layout), field
                break


def unreadable(batch: Batch) -> Iterator[tuple[Entry, Exception]]:
    """The masks that `in_record` leaves out, and why."""
    for entry in (entry for entry in batch.entries.values() if entry.role == "attention mask"):
        try:
            read_mask(entry.value)
        except (TypeError, ValueError) as error:
            yield entry, error


def _with_padding(mask: Mask, layout: Layout) -> Mask:
    """A model that takes a padding mask as well combines the two."""
    form = f"{mask.form}, with the padding mask"
    return mask._replace(read=lambda row, part: mask.read(row, part) & layout.mask[row], form=form)


def pattern_of(sight: Sight) -> str | None:
    """Such as "causal, window 3", if every real query sees an unbroken run of keys."""
    tally = sight.tally
    asking = (sight.owners != PAD) & (tally.seen > 0)
    if sight.aligned and not sight.described:  # a key that no query sees is taken for padding
        asking &= np.take_along_axis(tally.live, sight.places, 1)
    if sight.blocks is not None or not asking.any():
        return None
    # Rows are laid end to end, so that each is one more block.
    shift = np.nonzero(asking)[0] * sight.shape[2]
    first, last, place = (a[asking] + shift for a in (tally.first, tally.last, sight.places))
    rank = tally.live.cumsum()
    if (rank[last] - rank[first] + 1 != tally.seen[asking]).any():
        return None
    rows = np.diff(shift, prepend=-1) > 0
    apart = np.maximum.accumulate(last)[:-1] < np.minimum.accumulate(first[::-1])[::-1][1:]
    hidden = int((~tally.live & (sight.documents != PAD)).sum())
    for opens in (rows, np.append(True, apart)):
        if name := _name(first, last, place, opens):
            if opens is not rows:
                own = np.array_equal(opens, rows | (np.diff(sight.owners[asking], prepend=0) > 0))
                name += ", within each document" if own else f", within {opens.sum():,} blocks"
            return name + f"; no query sees {count(hidden, 'key')}" * (hidden > 0)
    return None


def _name(first: np.ndarray, last: np.ndarray, place: np.ndarray, opens: np.ndarray) -> str | None:
    """`opens` is True on the first query of each block."""
    heads, block = np.flatnonzero(opens), opens.cumsum() - 1
    start, end = np.minimum.reduceat(first, heads)[block], np.maximum.reduceat(last, heads)[block]
    back, ahead = int((place - first).max()), int((last - place).max())
    from_start, to_end = (first == start).all(), (last == end).all()
    if from_start and to_end:
        return "full"
    if (first != np.maximum(place - back, start)).any():
        return None
    if (last != np.minimum(place + ahead, end)).any():
        prefix = from_start and (last == np.maximum(place, last[heads][block])).all()
        return "causal after a prefix" if prefix else None
    if ahead == 0:
        return "causal" if from_start else f"causal, window {back + 1}" if back else "only itself"
    if from_start:
        return {-1: "earlier steps only"}.get(ahead, f"all steps up to t{ahead:+}")
    if to_end:
        names = {0: "itself and later steps", -1: "later steps only"}
        return names.get(back, f"all steps from t{-back:+}")
    return f"window from t{-back:+} to t{ahead:+}"
