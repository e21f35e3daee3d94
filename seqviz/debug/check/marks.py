"""A finding with the cells to mark for it, and the words that say where those are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.errors import Fault
from ...core.wording import count, listed
from ..report import Finding, Level

_MAY_BE_RIGHT = ("positions-unclear", "labels-shape")


class MarkedFinding(NamedTuple):
    finding: Finding
    cells: np.ndarray | None = None  # shaped like the mask; by default a fault marks its rows
    entry: str = ""  # what it is about, if not the field that it is marked on


FindingsByField = dict[tuple, list[MarkedFinding]]  # by the path of the field they are marked on


def from_fault(fault: Fault) -> MarkedFinding:
    level: Level = "warning" if fault.code in _MAY_BE_RIGHT else "error"
    return MarkedFinding(Finding(fault.code, level, fault.message, fault.fix, fault.rows))


def note(code: str, message: str, fix: str) -> MarkedFinding:
    """A remark on the whole batch."""
    return MarkedFinding(Finding(code, "note", message, fix))


def in_rows(code: str, level: Level, message: str, fix: str, rows: np.ndarray) -> MarkedFinding:
    """A finding in the rows that are True. The last {} of the message names them."""
    numbers = np.flatnonzero(rows).tolist()
    place = f"row {numbers[0]}" if len(numbers) == 1 else f"rows {listed(numbers)}"
    return MarkedFinding(Finding(code, level, _filled(message, place), fix, tuple(numbers)))


def in_cells(code: str, level: Level, message: str, fix: str, cells: np.ndarray) -> MarkedFinding:
    """A finding in the cells that are True. The last {} of the message names the first few."""
    rows = np.flatnonzero(cells.any(axis=1)).tolist()
    places = []
    for row in rows[:4]:
        steps = cells[row].nonzero()[0]
        where = f"step {steps[0]}" if len(steps) == 1 else f"steps {listed(steps, 6)}"
        places.append(f"row {row} {where}")
    more = f" and in {count(len(rows) - 4, 'more row')}" if len(rows) > 4 else ""
    message = _filled(message, ", ".join(places) + more)
    return MarkedFinding(Finding(code, level, message, fix, tuple(rows)), cells)


def _filled(message: str, place: str) -> str:
    return place.join(message.rsplit("{}", 1))
