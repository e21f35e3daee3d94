"""Who sees whom, as a mask declares it or a model was measured, and the cells that are faults."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import MAX_CELLS
from ..layout import Layout
from .forms import Mask
from .strips import Reader, strips

PAD, ANY = -1, -2  # in place of a document: a pad step, and a query that belongs to no one document


class QueryCounts(NamedTuple):
    """All that one pass finds. Arrays are (rows, queries), and count columns."""

    seen: np.ndarray
    first: np.ndarray
    last: np.ndarray
    empty: np.ndarray  # some head has no key for it
    faults: dict[str, np.ndarray]
    live: np.ndarray  # (rows, keys): some real query sees it
    heads_differ: bool


@dataclass(frozen=True, eq=False)
class Visibility:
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
    def tally(self) -> QueryCounts:
        counts, first, last = np.zeros((3, *self.owners.shape), np.int32)
        faults: dict[str, np.ndarray] = defaultdict(lambda: np.zeros_like(counts))
        live, empty, differ = np.zeros(self.starts.shape, bool), counts > 0, False
        for row in range(len(self.rows)):
            for part, heads, seen in self.strips(row, range(self.shape[1])):
                counts[row, part] = seen.sum(1, dtype=np.uint32)
                first[row, part] = seen.argmax(1)
                last[row, part] = seen.shape[1] - 1 - seen[:, ::-1].argmax(1)
                empty[row, part] = ~heads.any(2).all(0)
                live[row] |= seen[self.owners[row, part] != PAD].any(0)
                differ = differ or (len(heads) > 1 and bool((heads != seen).any()))
                for code, cells in self.faults(row, part, seen).items():
                    if cells.any():
                        faults[code][row, part] = cells.sum(1, dtype=np.uint32)
        return QueryCounts(counts, first, last, empty, dict(faults), live, differ)

    @cached_property
    def real_queries(self) -> np.ndarray:
        """Shape (rows, queries): False on padding, and on what may be padding if no batch says."""
        real, asking = self.owners != PAD, ~self.tally.empty
        if (self.owners == ANY).all():  # empty lines at either end
            real = (asking.cumsum(1) > 0) & (asking[:, ::-1].cumsum(1) > 0)[:, ::-1]
        elif self.aligned and not self.described:  # a step that no query sees
            real = np.take_along_axis(self.tally.live, self.places, 1)
        return real | ((self.owners != PAD) & ~asking.any(1, keepdims=True))

    @cached_property
    def blind(self) -> np.ndarray:
        """Shape (rows, queries): the real ones to which a mask leaves no key."""
        return self.tally.empty & self.real_queries & (not self.measured)

    @cached_property
    def faulty(self) -> np.ndarray:
        """Shape (rows, queries): True where a query breaks any rule."""
        return sum(self.tally.faults.values(), self.blind) > 0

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


def declared(mask: Mask, layout: Layout | None, *, causal: bool = False) -> Visibility:
    """Queries line up with the last keys. If they are fewer and not causal, they may be any."""
    rows, heads, queries, keys = mask.shape
    documents = layout.documents if layout else np.broadcast_to(0, (rows, keys))
    places = np.broadcast_to(np.arange(keys - queries, keys), (rows, queries))
    aligned = queries == keys or (causal and 1 < queries < keys)
    owners = documents[:, keys - queries :] if aligned else np.broadcast_to(ANY, places.shape)
    if queries == 1:  # the newest step, or one line that stands for every query
        owners = documents.max(1, keepdims=True)
    numbers, described = np.arange(rows), layout is not None
    return Visibility(
        mask.read, numbers, documents, owners, places, aligned, causal, described, heads
    )
