"""A finding with the cells to mark for it, and the words that say where those are."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...core.errors import Fault
from ...core.wording import count, listed
from ..report import LEVELS, Finding, Level

_MAY_BE_RIGHT = ("pad-unused", "positions-unclear", "labels-shape")


class Spot(NamedTuple):
    finding: Finding
    cells: np.ndarray | None = None  # shaped like the mask; by default the finding's rows
    entry: str = ""  # what it is about, if not the field that it is marked on


def from_fault(fault: Fault) -> Spot:
    level: Level = "warning" if fault.code in _MAY_BE_RIGHT else "error"
    return Spot(Finding(fault.code, level, fault.message, fault.fix, fault.rows))


def named_rows(flags: np.ndarray) -> str:
    rows = np.flatnonzero(flags)
    return f"row {rows[0]}" if len(rows) == 1 else f"rows {listed(rows)}"


def in_rows(
    code: str, level: Level, message: str, fix: str, rows: np.ndarray, cells: Any = None
) -> Spot:
    return Spot(Finding(code, level, message, fix, tuple(np.flatnonzero(rows).tolist())), cells)


def in_cells(code: str, level: Level, message: str, fix: str, cells: np.ndarray) -> Spot:
    """The last {} of the message becomes a list of the cells."""
    rows = np.asarray(cells.any(axis=1))
    places = []
    for row in np.flatnonzero(rows)[:4]:
        steps = np.flatnonzero(cells[row])
        where = f"step {steps[0]}" if len(steps) == 1 else f"steps {listed(steps, 6)}"
        places.append(f"row {row} {where}")
    more = f" and in {count(rows.sum() - 4, 'more row')}" if rows.sum() > 4 else ""
    before, _, after = message.rpartition("{}")
    return in_rows(code, level, before + ", ".join(places) + more + after, fix, rows, cells)


def tally(findings: list[Finding]) -> str:
    """Such as "1 error, 2 notes"."""
    levels = [finding.level for finding in findings]
    return ", ".join(count(levels.count(level), level) for level in LEVELS if level in levels)


def headline(findings: list[Finding], read: str) -> str:
    if any(finding.level != "note" for finding in findings):
        return f"Found {tally(findings)}."
    return f"No fault found in {read}{', ' * bool(findings)}{tally(findings)}."
