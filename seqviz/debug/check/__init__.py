"""`check`: find what is wrong with a batch, and mark it on the picture."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.errors import Fault
from ...core.layout import Side, summary
from ...core.reading import Batch, Field, How, read_leniently
from ...core.reading.evidence import constant_over
from ...core.reading.records import TOKEN_NAMES
from ...core.reading.stores import Dense
from ...core.typeset import count, printable
from ...drawing.painters.palette import palette_for
from ...drawing.picture import picture_of
from ...drawing.scene import Ink, Scene, prose, stack, unspoken
from ...drawing.views import MAX_LINES, Options, draw
from ...drawing.views.spelling import vocab_from
from ..report import Finding, Report
from . import rules
from .rules import Spot

_LEVELS = ("error", "warning", "note")
_INKS: dict[str, Ink] = {"error": "fault", "warning": "warn"}
_MOST_ROWS, _MOST_TIMES = 12, 24  # drawn of a large batch, around its faults


def check(
    batch: Any,
    lengths: Any = None,
    *,
    vocab: Any = None,
    theme: str = "light",
    mask: Any = None,
    key_padding_mask: Any = None,
    pad: Any = None,
    side: Side | None = None,
    batch_first: bool | None = None,
    time_axis: int | None = None,
    key: Any = None,
) -> Report:
    """Look for faults in a batch, read as `describe` reads it. Pass all that you have.

    >>> report = check([[1, 2, 3], [4, 0, 0]], [2, 1], pad=0)
    >>> report.ok, report.findings[0].code, report.findings[0].rows
    (False, 'data-after-length', (0,))
    """
    how = How(mask, key_padding_mask, pad, side, batch_first, time_axis, key)
    lookup, _ = vocab_from(vocab), palette_for(theme)
    try:
        found = read_leniently(batch, lengths, how)
    except Fault as fault:
        return Report("The batch cannot be read: 1 error.", (rules.from_fault(fault).finding,))
    spots = [list(_spots(field, found, lengths, how)) for field in found.fields]
    findings = [
        replace(spot.finding, message=f"{printable(field.name)}: {spot.finding.message}")
        if len(found.fields) > 1
        else spot.finding
        for field, own in zip(found.fields, spots, strict=True)
        for spot in own
    ]
    findings.sort(key=lambda finding: _LEVELS.index(finding.level))
    options = [
        replace(_focus(field, own), vocab=lookup)
        for field, own in zip(found.fields, spots, strict=True)
    ]
    headline = "\n".join([_headline(found, findings), *_caveats(found.fields[0], how)])

    def scene(missing: frozenset[str]) -> Scene:
        drawn = draw(found, [replace(own, undrawable=missing) for own in options])
        return stack(*_legend(findings), drawn, gap=6)

    return Report(headline, tuple(findings), _picture=picture_of(scene, theme))


def _caveats(field: Field, how: How) -> Iterator[str]:
    """What the verdict rests on."""
    if field.faults or field.doubts:
        return
    store, layout = field.store, field.layout
    yield from layout.assumptions
    unchecked = how.pad is None and field.basis != "pad" and layout.padding_share
    if unchecked and isinstance(store, Dense) and constant_over(store, ~layout.mask) is None:
        yield (
            "The padding holds varied values, as a model's output may. If it should hold one, "
            f"the {field.basis} may be wrong: pass pad= to check."
        )


def _legend(findings: list[Finding]) -> Iterator[Scene]:
    """Names the marks, so that a saved picture can stand alone."""
    for level, ink in _INKS.items():
        if codes := dict.fromkeys(f.code for f in findings if f.level == level):
            yield unspoken(prose(f"{level.capitalize()}: {', '.join(codes)}", "strong", ink))


def _spots(field: Field, batch: Batch, lengths: Any, how: How) -> Iterator[Spot]:
    yield from map(rules.from_fault, field.faults + field.doubts)
    yield from rules.of_types(field, [lengths, *field.guides.values()])
    misread = {fault.code for fault in field.doubts} & {"mask-inverted", "axes-swapped"}
    if field.faults or misread:  # what follows from a wrong layout would only mislead
        return
    yield from rules.of_values(field)
    alike = [other for other in batch.fields if _same_grid(other, field)]
    lead = next((other for other in alike if other.name in TOKEN_NAMES), alike[0])
    if field is lead or field.basis == "pad":  # labels and type ids have pad values of their own
        yield from rules.of_pad(field, how.pad)
    if field is lead and how.pad is None:
        yield from rules.of_uncounted(field)
    if field is lead or not np.array_equal(field.layout.lengths, lead.layout.lengths):
        yield from rules.of_layout(field, from_records=bool(batch.parse_spec))
    yield from rules.of_neighbour(field, batch.fields[0], from_records=bool(batch.parse_spec))


def _same_grid(one: Field, other: Field) -> bool:
    return (one.layout.width, len(one.layout.lengths)) == (
        other.layout.width,
        len(other.layout.lengths),
    )


def _focus(field: Field, spots: list[Spot]) -> Options:
    rows, width = len(field.layout.lengths), field.layout.width
    marks: dict[Ink, np.ndarray] = {}
    for level, ink in _INKS.items():
        for finding, cells in (spot for spot in spots if spot.finding.level == level):
            if cells is None:
                cells = np.isin(np.arange(rows), finding.rows)[:, None] & field.layout.mask
            marks[ink] = cells | marks.get(ink, False)
    marks = {ink: cells for ink, cells in marks.items() if cells.any()}
    if not marks or (
        rows * width <= 4 * _MOST_ROWS * _MOST_TIMES and max(rows, width) <= MAX_LINES
    ):
        return Options("padded", marks=marks)
    worst = next(iter(marks.values()))
    chosen = np.flatnonzero(worst.any(axis=1))[:_MOST_ROWS]
    start = max(0, min(worst[chosen[0]].argmax() - _MOST_TIMES // 2, width - _MOST_TIMES))
    return Options("padded", rows=chosen, times=slice(start, start + _MOST_TIMES), marks=marks)


def _headline(batch: Batch, findings: list[Finding]) -> str:
    levels = [finding.level for finding in findings]
    counted = [count(levels.count(level), level) for level in _LEVELS if level in levels]
    if set(levels) <= {"note"}:
        return ", ".join([f"No fault found in {summary(batch.fields[0].layout)}", *counted]) + "."
    return f"Found {', '.join(counted)}."
