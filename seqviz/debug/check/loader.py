"""Check every batch of a loader, and merge the findings. Only the worst batch is kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import Fault
from ...core.reading import Batch, LoaderReader, ReadOptions
from ...core.wording import count, listed
from ...drawing.fonts import text_width
from ...drawing.scene import Cell, Face, Item, Label, Scene, drawing, prose, stack
from ...drawing.views import Options, titled
from ..progress import MOST_NOTES, announced_length, first_notes, walk
from ..report import LEVELS, Finding
from .batch import INKS, Spots, caveats, findings_of, marked, spots_in
from .spots import from_fault, headline

_BAR = 320  # pixels, for all rows
# A masked language model's few labels can look like any of these in one batch.
_BY_CHANCE = ("nothing-trained", "end-not-trained", "labels-shifted", "labels-cross-documents")


class Page(NamedTuple):
    number: int
    first_row: int
    batch: Batch | None  # None if it could not be read
    spots: Spots


@dataclass
class Merged:
    """One code across the loader, with its gravest instance."""

    example: Finding
    page: Page
    rows: list[int] = field(default_factory=list)
    batches: int = 0
    last_page: int = -1

    def finding(self, pages: int) -> Finding:
        rows = sorted(set(self.rows))
        where = f"{count(len(rows), 'row')} of the loader, {listed(rows, 8)}, in " if rows else ""
        message = (
            f"In {where}{self.batches:,} of {count(pages, 'batch')}. Batch "
            f"{self.page.number}, whose row 0 is the loader's row {self.page.first_row:,}:\n"
            f"{self.example.message}"
        )
        return replace(self.example, message=message, rows=tuple(rows))


def check_loader(
    loader: Any, lengths: Any, how: ReadOptions, max_batches: int, *, shifted: bool
) -> tuple[str, list[Finding], Callable[[Options, str | None], Scene]]:
    """The headline, the findings, and how to draw them."""
    reader = LoaderReader(loader, lengths, how)
    reader.require_names()
    merged: dict[str, Merged] = {}
    said: dict[str, None] = {}
    pages = rows = labelled = by_chance = 0
    total = announced_length(loader)

    def read_page(raw: Any) -> tuple[Page, list[Finding], int]:
        try:
            batch = reader.read_leniently(raw)
        except Fault as fault:
            return Page(pages, rows, None, {}), [from_fault(fault).finding], reader.rows_in(raw)
        spots = spots_in(batch, lengths, how, shifted=shifted)
        size = len(batch.main.layout.lengths)
        return Page(pages, rows, batch, spots), findings_of(batch, spots), size

    for page, findings, size in walk(read_page, loader, total, max_batches, "check"):
        for finding in findings:
            _merge(merged, finding, page)
        if page.batch and len(said) <= MOST_NOTES:
            said |= dict.fromkeys(caveats(page.batch, how))
        if page.batch and (labels := page.batch.labels) and labels.scored.any():
            labelled, by_chance = labelled + 1, by_chance + labels.by_chance
        pages, rows = pages + 1, rows + size
    if not pages:
        raise reader.none_came()
    if 2 * by_chance > labelled:
        merged = {code: found for code, found in merged.items() if code not in _BY_CHANCE}
    ranked = sorted(merged.values(), key=lambda m: (LEVELS.index(m.example.level), -len(m.rows)))
    findings = [found.finding(pages) for found in ranked]
    read = f"{count(rows, 'row')} in {count(pages, 'batch')}"
    lines = [headline(findings, read)]
    if pages == max_batches != total:
        lines[0] = headline(findings, f"the first {read}")
        lines.append(f"Stopped at max_batches={max_batches:,}, so later batches were not checked.")
    lines += first_notes(said)
    faults = [found for found in ranked if found.example.level != "note"]
    return "\n".join(lines), findings, partial(_scene, faults, rows, read)


def _merge(merged: dict[str, Merged], finding: Finding, page: Page) -> None:
    kept = page if finding.level != "note" else page._replace(batch=None, spots={})
    found = merged.setdefault(finding.code, Merged(finding, kept))
    if LEVELS.index(finding.level) < LEVELS.index(found.example.level):
        found.example, found.page = finding, kept
    if finding.level != "note":  # a note's rows would be most of the loader's
        found.rows += [page.first_row + row for row in finding.rows]
    found.batches += found.last_page != page.number
    found.last_page = page.number


def _scene(
    faults: list[Merged], rows: int, read: str, options: Options, title: str | None
) -> Scene:
    """A bar for each fault, and the worst row of the gravest."""
    counted = prose(f"{'Rows' if faults else 'No row'} at fault, of {read}", "title")
    above = stack(titled(title, options.undrawable), counted)
    if not faults:
        return above
    items: list[Item] = []
    left = max(text_width(found.example.code, "mono") for found in faults) + 12
    for line, found in enumerate(faults):
        y, ink, held = 26 * line, INKS[found.example.level], len(set(found.rows))
        width = max(3, _BAR * held / max(rows, 1))
        share = (
            f"{count(held, 'row')} ({held / max(rows, 1):.1%})"
            if held
            else f"{found.batches:,} of the batches"
        )
        items += [
            Label(0, y + 10, found.example.code, ink=ink, anchor="start"),
            Cell(left, y, _BAR, 20, Face("", tint=0.08)),
            Cell(left, y, width, 20, Face("", ink, tint=0.8)),
            Label(left + _BAR + 10, y + 10, share, anchor="start"),
        ]
    bars = stack(above, drawing(items, left + _BAR + 210, 26 * len(faults)), gap=8)
    example, page = faults[0].example, faults[0].page
    if page.batch is None:
        return bars
    heading = f"Batch {page.number}"
    if example.rows:
        cells = [
            s.cells for own in page.spots.values() for s in own if s.finding.code == example.code
        ]
        row = example.rows[0] if cells[0] is None else int(cells[0].sum(axis=1).argmax())
        heading = (
            f"The loader's row {page.first_row + row:,}, which is #{row} of batch {page.number}"
        )
        options = replace(options, rows=np.array([row]))
    return stack(bars, marked(page.batch, page.spots, options, heading), gap=22)
