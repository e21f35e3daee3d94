"""Hold one batch against every rule, and draw it with the faulty cells marked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.reading import Batch, Field, ReadOptions
from ...core.wording import printable
from ...drawing.scene import Ink, Scene, prose, stack, unspoken
from ...drawing.views import MAX_LINES, Options, draw
from ..report import LEVELS, Finding
from ..visibility.attention import of_record
from . import fields
from .labels import could_be_ids, end_token, of_labels
from .spots import Spot, from_fault

INKS: dict[str, Ink] = {"error": "fault", "warning": "warn"}
_MOST_ROWS, _MOST_TIMES = 12, 24  # drawn of a large batch, around its faults
Spots = dict[tuple, list[Spot]]  # by the path of the field that they are marked on


def spots_in(batch: Batch, lengths: Any, how: ReadOptions, *, shifted: bool) -> Spots:
    spots = {field.path: list(_of_field(field, batch, lengths, how)) for field in batch.fields}
    for labels in batch.all_labels:
        if not _misread(labels.of):
            name = labels.field.name if labels.field else ""
            found = (s._replace(entry=name) for s in of_labels(labels, batch, how, shifted=shifted))
            spots.get(labels.of.path, spots[batch.main.path]).extend(found)
    if not _misread(batch.main):
        unmarked = np.zeros_like(batch.main.layout.mask)  # the mask's own panel marks them
        spots[batch.main.path] += [Spot(finding, unmarked) for finding in of_record(batch, how)]
    return spots


def _misread(field: Field) -> bool:
    """What follows from a wrong layout would only mislead."""
    doubts = {fault.code for fault in field.doubts}
    return bool(field.faults or doubts & {"mask-inverted", "axes-swapped", "side-disagrees"})


def _of_field(field: Field, batch: Batch, lengths: Any, how: ReadOptions) -> Iterator[Spot]:
    yield from map(from_fault, field.faults + field.doubts)
    counts = [e.value for e in batch.entries.values() if e.role == "lengths" and e.of == field.path]
    yield from fields.of_types(field, [lengths, *counts])
    if _misread(field):
        return
    yield from fields.of_values(field)
    yield from fields.of_ids(field, how)
    main, entry = batch.main, batch.entries.get(field.path)
    follows = entry is not None and entry.of != field.path
    if field is main or (field.role == "values" and not follows):
        yield from fields.of_pad(field, how)
        if field is main or not np.array_equal(field.layout.lengths, main.layout.lengths):
            yield from fields.of_layout(field, from_records=bool(batch.parse_spec))
    if entry and entry.role == "positions" and entry.of == main.path:
        yield from fields.of_positions(field, main)
    yield from fields.of_neighbour(field, main, from_records=bool(batch.parse_spec))


def findings_of(batch: Batch, spots: Spots) -> list[Finding]:
    """The gravest first. Among several fields, each names its own."""
    findings = [
        replace(
            spot.finding, message=f"{printable(spot.entry or field.name)}: {spot.finding.message}"
        )
        if len(batch.fields) > 1
        else spot.finding
        for field in batch.fields
        for spot in spots[field.path]
    ]
    return sorted(findings, key=lambda finding: LEVELS.index(finding.level))


def caveats(batch: Batch, how: ReadOptions) -> Iterator[str]:
    """What the verdict rests on, and what it leaves out."""
    field = batch.main
    if field.faults or field.doubts:
        return
    yield from dict.fromkeys(
        line for f in batch.fields if not f.doubts for line in f.layout.assumptions
    )
    unchecked = (
        how.pad is None and field.basis in ("mask", "lengths") and field.layout.padding_share
    )
    unchecked = unchecked and not (field.tokenized and how.special("pad") is not None)
    if unchecked and field.axes and field.padding_value() is None:
        yield (
            "The padding holds varied values, as a model's output may. If it should hold one, "
            f"the {field.basis} may be wrong: pass pad= to check."
        )
    labels = batch.labels
    if labels and labels.kind == "next-token" and end_token(labels, how) is None:
        yield "Whether the end token is trained was not checked: pass the tokenizer as vocab=."
    if labels and could_be_ids(labels, batch):
        yield (
            f"The labels do not line up with the ids, so they were read as {labels.kind}. For a "
            "causal language model that is a fault."
        )


def marked(batch: Batch, spots: Spots, options: Options, title: str | None) -> Scene:
    """Over a line that names the marks, so that a saved picture can stand alone."""
    findings = [spot.finding for own in spots.values() for spot in own]
    legend = []
    for level, ink in INKS.items():
        if codes := dict.fromkeys(f.code for f in findings if f.level == level):
            words = f"{level.capitalize()}: {', '.join(codes)}"
            legend.append(unspoken(prose(words, "strong", ink)))
    view = "auto" if batch.labels or batch.main.layout.has_documents else "padded"
    each = [_focus(field, spots[field.path], replace(options, view=view)) for field in batch.fields]
    return stack(draw(batch, each, title), *legend, gap=6)


def _focus(field: Field, spots: list[Spot], options: Options) -> Options:
    rows, width = len(field.layout.lengths), field.layout.width
    marks: dict[Ink, np.ndarray] = {}
    for level, ink in INKS.items():
        for finding, cells, _ in (spot for spot in spots if spot.finding.level == level):
            if cells is None or cells.shape != (rows, width):
                cells = np.isin(np.arange(rows), finding.rows)[:, None] & field.layout.mask
            marks[ink] = cells | marks.get(ink, False)
    marks = {ink: cells for ink, cells in marks.items() if cells.any()}
    options = replace(options, marks=marks)
    is_small = rows * width <= 4 * _MOST_ROWS * _MOST_TIMES and max(rows, width) <= MAX_LINES
    if not marks or is_small:
        return options
    worst = next(iter(marks.values()))
    faulty = np.flatnonzero(worst.any(axis=1))[:_MOST_ROWS]
    chosen = faulty if options.rows is None else options.rows
    start = max(0, min(worst[chosen[0]].argmax() - _MOST_TIMES // 2, width - _MOST_TIMES))
    return replace(options, rows=chosen, times=slice(start, start + _MOST_TIMES))
