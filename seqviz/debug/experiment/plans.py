"""The batches to call a model on. Equal lengths and sorted rows both hide faults."""

from itertools import cycle, permutations
from typing import Literal, NamedTuple

import numpy as np

from ...core.layout import Layout

FEWEST, MOST, VERY_SHORT = 4, 5, 2


class Row(NamedTuple):
    """One of the caller's rows, cut or repeated to a length. The slot tells copies apart."""

    source: int
    length: int
    slot: int
    start: int = 0  # of a document that is taken out of its row


class Plan(NamedTuple):
    """One batch, made of the caller's rows."""

    rows: tuple[Row, ...]
    width: int
    change: Literal["layout", "again", "real", "padding", "steps", "nudge"] = "layout"
    steps: tuple[range, ...] = ()  # of each row, to replace; 0 is its first real step
    separators: bool = False  # replace even a token that stands between all documents
    nudge: float = 0  # the relative change to the real values
    training: bool = False
    unshared: bool = False  # entries that follow the steps only by a guess are left uncut

    @property
    def lengths(self) -> np.ndarray:
        return np.array([row.length for row in self.rows], np.int64)

    def rearranges(self, base: "Plan") -> bool:
        """Whether it holds the base's own values, so that only the shapes differ."""
        return self == base or (self.change == "layout" and self.training == base.training)

    def mask(self, left: bool) -> np.ndarray:
        return np.arange(self.width)[:: -1 if left else 1] < self.lengths[:, None]

    def longest_first(self) -> "Plan":
        return self._replace(rows=tuple(sorted(self.rows, key=lambda row: -row.length)))

    def alone(self, row: Row) -> "Plan":
        return Plan((row,), row.length, unshared=self.unshared)

    def wider(self) -> "Plan":
        # A multiple of 8 suits models that stride, and half as much again shows in bfloat16.
        return self._replace(width=self.width + 8 * max(1, self.width // 16))


def plans(layout: Layout) -> list[Plan]:
    """Batches to start from: the most revealing first, and last the caller's own."""
    lengths, width = layout.lengths, layout.width
    own = tuple(Row(i, length, i) for i, length in enumerate(lengths.tolist()))
    if layout.has_documents:  # packed rows stay whole: the shortest, and two with most documents
        chosen = {lengths.argmin(), *np.argsort(-layout.documents.max(1), kind="stable")[:2]}
        return [Plan(tuple(own[i] for i in sorted(chosen)), width), Plan(own, width)]
    bold, gentle = (_shuffled(_rows(lengths, bold)) for bold in (True, False))
    first = Plan(bold, max(width, *(row.length for row in bold)))
    return [first, Plan(gentle, width), Plan(gentle, width).longest_first(), Plan(own, width)]


def documents_in(row: Row, layout: Layout) -> list[Row]:
    if not layout.has_documents:
        return [row]
    numbers = layout.documents[row.source][layout.mask[row.source]][row.start :][: row.length]
    _, starts, sizes = np.unique(numbers, return_index=True, return_counts=True)
    return [row._replace(start=int(a), length=int(n)) for a, n in zip(starts, sizes, strict=True)]


def _rows(lengths: np.ndarray, bold: bool) -> list[Row]:
    """Bold rows have distinct lengths, one very short. Others are cut only if all are equal."""
    filled = np.flatnonzero(lengths)
    distinct, first = np.unique(lengths[filled], return_index=True)
    shortest, longest = int(distinct[0]), int(distinct[-1])
    added = [VERY_SHORT] if bold and shortest > VERY_SHORT else []
    spread = np.linspace(0, len(first) - 1, min(len(first), MOST - len(added))).round()
    kept = filled[first[spread.astype(int)]].tolist()
    spare = cycle([i for i in filled[: 2 * MOST].tolist() if i not in kept] + kept[::-1])
    chosen = [(i, int(lengths[i])) for i in kept] + [(next(spare), length) for length in added]
    while len(chosen) < FEWEST:
        source, taken = next(spare), [length for _, length in chosen]
        options = np.arange(min(VERY_SHORT if bold else (longest + 1) // 2, longest), longest + 1)
        room = np.abs(options[:, None] - taken).min(1)
        length = options[room.argmax()] if room.any() or not bold else max(taken) + 1
        chosen.append((source, int(length if bold or shortest == longest else lengths[source])))
    return [Row(source, length, slot) for slot, (source, length) in enumerate(sorted(chosen))]


def _shuffled(rows: list[Row]) -> tuple[Row, ...]:
    """An order whose sort is not its own inverse, so that undoing it wrongly shows."""
    for order in permutations(rows):
        sorts = [np.argsort([sign * r.length for r in order], kind="stable") for sign in (1, -1)]
        if not any(np.array_equal(sort, sort.argsort()) for sort in sorts):
            return order
    return tuple(rows)
