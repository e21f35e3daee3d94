"""Check every batch of a loader, and merge the findings by their code."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.errors import Fault
from ...core.loaders import announced_length, batch_limit, saved_state
from ...core.reading import Batch
from ...core.records.loaders import LoaderReader
from ...core.wording import count, listed
from ..progress import MOST_NOTES, first_notes, walk
from ..report import Finding, gravity
from .batch import Given, caveats, examine, findings_of, verdict
from .counts import ShownRow, Tally, counted_field
from .marks import FindingsByField, from_fault

# A masked language model's few labels can look like any of these in one batch.
_BY_CHANCE = ("nothing-trained", "end-not-trained", "labels-shifted", "labels-cross-documents")
_NEVER_ENDS = Finding(
    "end-not-trained",
    "warning",
    "No row trains the end token, so the model never learns to stop.",
    "Append it to each row, as most tokenizers do not. See that truncation leaves it, and that it "
    "has a label.",
)


@dataclass
class Merged:
    """One code across the loader, with its gravest instance."""

    example: Finding
    number: int  # of the batch that has it
    shown: ShownRow | None
    rows: list[int] = field(default_factory=list)
    batches: int = 0

    def finding(self, batches: int) -> Finding:
        if batches == 1:
            return self.example
        where = f"In {self.batches:,} of {count(batches, 'batch')}"
        if self.rows:
            where += f", {count(len(self.rows), 'row')} of the loader: {listed(self.rows, 8)}"
        message = f"{where}. In batch {self.number}:\n{self.example.message}"
        return replace(self.example, message=message, rows=tuple(self.rows))


class LoaderCheck:
    """One pass over a loader. It keeps a batch for each fault, and three to show rows of."""

    def __init__(self, loader: Any, given: Given, tally: Tally, max_batches: int | None) -> None:
        self._reader = LoaderReader(loader, given.lengths, given.how)
        self._reader.require_names()
        self._given, self.tally = given, tally
        self._merged: dict[str, Merged] = {}
        self._caveats: dict[str, None] = {}
        self.batches = self.rows = 0
        self._typical: ShownRow | None = None
        self._total, limit = announced_length(loader), batch_limit(loader, max_batches)
        with saved_state(loader):
            for _ in walk(self._add, loader, self._total, limit, "check"):
                self.batches += 1
        if not self.batches:
            raise self._reader.none_came()

        skipped = _BY_CHANCE if tally.kind == "masked" else ()
        self.merged = [found for code, found in self._merged.items() if code not in skipped]
        self.merged.sort(key=lambda found: (gravity(found.example), -len(found.rows)))
        self.findings = [found.finding(self.batches) for found in self.merged]
        can_stop = tally.kind != "text" or tally.end is None or tally.trains_a_stop
        if not can_stop and _NEVER_ENDS.code not in self._merged:
            self.findings.append(_NEVER_ENDS)
        if self.batches == limit != self._total:
            self.findings.append(
                Finding(
                    "stopped-early",
                    "note" if max_batches else "warning",
                    f"Only the first {count(limit, 'batch')} of the loader were checked.",
                    "Say how many to check, with max_batches=.",
                )
            )
        self.findings.sort(key=gravity)
        self.verdict = verdict(self.findings, self._typical and self._typical.batch)
        self.caveats = first_notes(self._caveats)

    def shown_rows(self) -> list[ShownRow]:
        """A row with the gravest fault takes the place of the typical one. None comes twice."""
        faulty = self.merged[0].shown if self.merged else None
        rows = filter(None, [self.tally.shortest, faulty or self._typical, self.tally.longest])
        shown: dict[int, ShownRow] = {}
        for row in rows:
            if row is faulty or row.first_row + row.place not in shown:
                shown[row.first_row + row.place] = row
        return list(shown.values())

    def _add(self, raw: Any) -> None:
        try:
            batch = self._reader.read_leniently(raw)
        except Fault as fault:
            self._merge([from_fault(fault).finding], None, {})
            self.rows += self._reader.rows_in(raw)
            return
        marked = examine(batch, self._given)
        self._merge(findings_of(batch, marked), batch, marked)
        if len(self._caveats) <= MOST_NOTES:
            self._caveats |= dict.fromkeys(caveats(batch, self._given))
        counted = counted_field(batch)
        if not counted.faults:
            self.tally.add(batch, self.rows)
            if not self._typical or self.batches == (self._total or 0) // 2:
                by_length = np.argsort(counted.layout.lengths)
                place = int(by_length[len(by_length) // 2])
                self._typical = ShownRow("A row from the middle", batch, place, self.rows)
        self.rows += len(batch.main.layout.lengths)

    def _merge(self, findings: list[Finding], batch: Batch | None, marked: FindingsByField) -> None:
        rows: dict[str, set[int]] = {}
        for finding in findings:
            code, shown = finding.code, None
            own = finding.rows if finding.level != "note" else ()  # or they would be most rows
            rows.setdefault(code, set()).update(own)
            if batch and own:
                shown = ShownRow(f"A row flagged {code}", batch, own[0], self.rows, marked)
            old = self._merged.setdefault(code, Merged(finding, self.batches, shown))
            if gravity(finding) < gravity(old.example):
                old.example, old.number, old.shown = finding, self.batches, shown
        for code, places in rows.items():
            self._merged[code].rows += [self.rows + place for place in sorted(places)]
            self._merged[code].batches += 1
