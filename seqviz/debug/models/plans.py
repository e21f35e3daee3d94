"""Which rows a trial uses, and at what lengths. Equal lengths and sorted rows both hide faults."""

from __future__ import annotations

from collections.abc import Iterator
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


def alone(row: Row, width: int = 0) -> Trial:
    return Trial((row,), width or row.length)


def plans(lengths: np.ndarray, width: int) -> Iterator[Trial]:
    """Batches to start from: the most revealing first, and last the caller's own."""
    bold, gentle = _rows(lengths, bold=True), _rows(lengths, bold=False)
    descending = sorted(gentle, key=lambda row: -row.length)
    own = [Row(i, length, i) for i, length in enumerate(lengths.tolist())]
    for rows in (_shuffled(bold), _shuffled(gentle), descending, own):
        yield Trial(tuple(rows), max(width, *(row.length for row in rows)))


def _rows(lengths: np.ndarray, bold: bool) -> list[Row]:
    distinct, first = np.unique(lengths, return_index=True)
    distinct, first = distinct[distinct > 0], first[distinct > 0]
    shortest, longest = int(distinct[0]), int(distinct[-1])
    added = [VERY_SHORT] if bold and shortest > VERY_SHORT else []
    spread = np.linspace(0, len(first) - 1, min(len(first), MOST - len(added))).round()
    chosen = [(int(first[k]), int(distinct[k])) for k in spread.astype(int)]

    kept = [source for source, _ in chosen]
    others = [i for i in np.flatnonzero(lengths)[: 2 * MOST].tolist() if i not in kept]
    spare = cycle(others + kept[::-1])
    chosen += [(next(spare), length) for length in added]
    while len(chosen) < FEWEST:
        source = next(spare)
        taken = np.array([length for _, length in chosen])
        options = np.arange(VERY_SHORT if bold else (longest + 1) // 2, longest + 1)
        room = np.abs(options[:, None] - taken).min(1)
        if not bold and shortest < longest:
            chosen.append((source, int(lengths[source])))
        elif room.any() or not bold:
            chosen.append((source, int(options[room.argmax()])))
        else:
            chosen.append((source, int(taken.max()) + 1))
    return [Row(source, length, slot) for slot, (source, length) in enumerate(sorted(chosen))]


def _shuffled(rows: list[Row]) -> list[Row]:
    """An order whose sort is not its own inverse, so that undoing it wrongly shows."""
    for order in permutations(rows):
        lengths = np.array([row.length for row in order])
        sorts = [np.argsort(sign * lengths, kind="stable") for sign in (1, -1)]
        if not any(np.array_equal(sort, sort.argsort()) for sort in sorts):
            return list(order)
    return rows
