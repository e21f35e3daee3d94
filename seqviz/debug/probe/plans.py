"""Which rows a trial uses, and at what lengths. Equal lengths and sorted rows both hide faults."""

from itertools import cycle, permutations
from typing import Literal, NamedTuple

import numpy as np

FEWEST, MOST, VERY_SHORT = 4, 5, 2


class Row(NamedTuple):
    """One of the caller's rows, cut or repeated to a length. The slot tells copies apart."""

    source: int
    length: int
    slot: int


class Trial(NamedTuple):
    """One batch to call the model on. A nudge is the relative change to its real values."""

    rows: tuple[Row, ...]
    width: int
    change: Literal["layout", "again", "real", "padding", "nudge"] = "layout"
    nudge: float = 0

    @property
    def lengths(self) -> np.ndarray:
        return np.array([row.length for row in self.rows], np.int64)

    def mask(self, left: bool) -> np.ndarray:
        return np.arange(self.width)[:: -1 if left else 1] < self.lengths[:, None]

    def longest_first(self) -> "Trial":
        return self._replace(rows=tuple(sorted(self.rows, key=lambda row: -row.length)))


def alone(row: Row) -> Trial:
    return Trial((row,), row.length)


def plans(lengths: np.ndarray, width: int) -> list[Trial]:
    """Batches to start from: the most revealing first, and last the caller's own."""
    bold, gentle = (_shuffled(_rows(lengths, bold)) for bold in (True, False))
    own = tuple(Row(i, length, i) for i, length in enumerate(lengths.tolist()))
    first = Trial(bold, max(width, *(row.length for row in bold)))
    return [first, Trial(gentle, width), Trial(gentle, width).longest_first(), Trial(own, width)]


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
