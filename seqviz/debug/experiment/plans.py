"""The batches to call a model on. Equal lengths and sorted rows both hide faults."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from ...core.layout import Layout

FEWEST, MOST, VERY_SHORT = 4, 5, 2


class Row(NamedTuple):
    """One of the caller's rows, cut or repeated to a length. The slot tells copies apart."""

    source: int
    length: int
    slot: int
    # Of a document that is taken out of its row: its first step, and which of how many it is.
    start: int = 0
    part: tuple[int, int] = (0, 1)

    def alone(self) -> "Plan":
        return Plan((self,), self.length)


class Plan(NamedTuple):
    """One batch, made of the caller's rows."""

    rows: tuple[Row, ...]
    width: int
    change: Literal["layout", "again", "real", "padding", "steps", "nudge", "others"] = "layout"
    steps: tuple[range, ...] = ()  # the columns to replace, for each row
    nudge: float = 0  # the relative change to the real values
    training: bool = False
    given: Layout | None = None  # the caller's, if the rows stand as they do in that batch

    @property
    def lengths(self) -> np.ndarray:
        return np.array([row.length for row in self.rows], np.int64)

    def rearranges(self, base: "Plan") -> bool:
        """Whether it holds the base's own values, so that only the shapes differ."""
        return self == base or (self.change == "layout" and self.training == base.training)

    @property
    def sources(self) -> list[int]:
        return [row.source for row in self.rows]

    def mask(self, left: bool) -> np.ndarray:
        """True on real steps, with the padding on this side."""
        if self.given:
            return self.given.mask[
                self.sources, :: 1 if left == (self.given.side == "left") else -1
            ]
        return np.arange(self.width)[:: -1 if left else 1] < self.lengths[:, None]

    def longest_first(self) -> "Plan":
        return self._replace(rows=tuple(sorted(self.rows, key=lambda row: -row.length)))

    def wider(self) -> "Plan":
        # A multiple of 8 suits models that stride, and half as much again shows in bfloat16.
        return self._replace(width=self.width + 8 * max(1, self.width // 16), given=None)


def as_given(layout: Layout, sources: Iterable[int]) -> Plan:
    """These rows of the caller's batch, with their padding where and as it is."""
    rows = tuple(Row(i, int(layout.lengths[i]), i) for i in sources)
    return Plan(rows, layout.width, given=layout)


def starting_plans(layout: Layout) -> list[Plan]:
    """Batches to start from: the most revealing first, and last all the caller's rows."""
    lengths, width = layout.lengths, layout.width
    own = as_given(layout, range(len(lengths))).rows
    if layout.has_documents:  # packed rows stay whole: the shortest, and two with most documents
        chosen = {lengths.argmin(), *np.argsort(-layout.documents.max(1), kind="stable")[:2]}
        return [Plan(tuple(own[i] for i in sorted(chosen)), width), Plan(own, width)]
    by_length = sorted((row for row in own if row.length), key=lambda row: row.length)
    count = np.clip(len(by_length), FEWEST, MOST)
    places = np.arange(count)
    spread = [by_length[i * (len(by_length) - 1) // (count - 1)] for i in places]
    # Cut or repeat them until their lengths rise, from one that is very short.
    sizes = np.minimum([row.length for row in spread], spread[-1].length - places[::-1]).clip(1)
    sizes[0] = min(sizes[0], VERY_SHORT)
    sizes = np.maximum.accumulate(sizes - places) + places
    # The sort of this order is not its own inverse, so undoing it wrongly shows.
    order = [*range(1, count, 2), *range(0, count, 2)]
    bold = Plan(
        tuple(Row(spread[i].source, int(sizes[i]), i) for i in order), max(width, int(sizes[-1]))
    )
    uncut = Plan(tuple(spread[i]._replace(slot=i) for i in order), width)
    return [bold, uncut, uncut.longest_first(), Plan(own, width)]


def documents_in(row: Row, layout: Layout) -> list[Row]:
    if not layout.has_documents:
        return [row]
    numbers = layout.documents[row.source][layout.mask[row.source]][row.start :][: row.length]
    _, starts, sizes = np.unique(numbers, return_index=True, return_counts=True)
    return [
        Row(row.source, int(sizes[i]), row.slot, int(start), (i, len(starts)))
        for i, start in enumerate(starts)
    ]
