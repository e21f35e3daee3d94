"""Hold one batch against every rule, say what was tested, and draw it with its faults marked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import Fault
from ...core.reading import Batch, Field, ReadOptions
from ...core.wording import count, printable
from ...drawing.scene import Ink, Scene, prose, stack, unspoken
from ...drawing.views import Options, draw, fits_labels, view_of
from ...drawing.views.spelling import Vocab
from ..report import LEVELS, Finding, gravity
from ..visibility.attention import of_record
from . import fields
from .labels import could_be_ids, end_token, of_labels
from .marks import FindingsByField, MarkedFinding, from_fault
from .padding import of_padding

INKS: dict[str, Ink] = {"error": "fault", "warning": "warn", "note": "text"}
_MOST_TEXTS, _MOST_LINES, _MOST_TIMES = 8, 10, 18  # drawn of a large batch, around its faults
_MISREAD = ("mask-inverted", "mask-disagrees", "side-disagrees", "axes-swapped")


class Given(NamedTuple):
    """What the user passed beside the batch."""

    lengths: Any
    how: ReadOptions
    vocab: Vocab | None
    shifted: bool
    are_tags: bool


def examine(batch: Batch, given: Given) -> FindingsByField:
    """Every finding in a batch. A field that is misread gets none of those that would follow."""
    found: FindingsByField = {}
    misread = set()
    for field in batch.fields:
        own = found[field.path] = list(map(from_fault, _readers_faults(field)))
        if not own and _has_own_padding(field, batch):
            own += of_padding(field, given.how)
        if field.faults or any(marked.finding.code in _MISREAD for marked in own):
            misread.add(field.path)
        else:
            own += _of_field(field, batch, given)
    main = found[batch.main.path]
    for labels in batch.all_labels:
        if labels.of.path not in misread:
            name = labels.field.name if labels.field else ""
            new = of_labels(
                labels, batch, given.how, shifted=given.shifted, are_tags=given.are_tags
            )
            found.get(labels.of.path, main).extend(one._replace(entry=name) for one in new)
    if batch.main.path not in misread:
        for finding in of_record(batch, given.how):  # the mask's own panel marks them
            main.append(MarkedFinding(finding, np.zeros_like(batch.main.layout.mask)))
    return found


def _readers_faults(field: Field) -> tuple[Fault, ...]:
    return field.faults + field.conflicts


def _has_own_padding(field: Field, batch: Batch) -> bool:
    return field is batch.main or (field.role == "values" and field.basis != "lead")


def _of_field(field: Field, batch: Batch, given: Given) -> Iterator[MarkedFinding]:
    main = batch.main
    lengths = [entry.value for entry in batch.entries.values() if entry.role == "lengths"]
    yield from fields.of_types(field, [given.lengths, *lengths] if field is main else [])
    yield from fields.of_values(field)
    yield from fields.of_ids(field, given.how, given.vocab if field is main else None)
    if field is main or (
        _has_own_padding(field, batch)
        and not np.array_equal(field.layout.lengths, main.layout.lengths)
    ):
        yield from fields.of_layout(field, from_records=bool(batch.parse_spec))
    if field.role == "positions" and batch.entries[field.path].of == main.path:
        yield from fields.of_positions(field, main)


def findings_of(batch: Batch, found: FindingsByField) -> list[Finding]:
    """The gravest first. Among several fields, each names its own."""
    findings = []
    for field in batch.fields:
        for finding, _, entry in found[field.path]:
            if len(batch.fields) > 1:
                message = f"{printable(entry or field.name)}: {finding.message}"
                finding = replace(finding, message=message)
            findings.append(finding)
    return sorted(findings, key=gravity)


def verdict(findings: list[Finding], batch: Batch | None) -> str:
    """How many faults there are, or with none, what was held against what."""
    levels = [finding.level for finding in findings]
    if batch is None or set(levels) - {"note"}:
        tally = (count(levels.count(level), level) for level in LEVELS if level in levels)
        return f"Found {', '.join(tally)}."
    main = batch.main
    parts = ["ids" if main.holds_ids else "values"]
    if main.basis in ("mask", "lengths"):
        parts.append(main.basis)
    if main.layout.has_documents:
        parts.append("documents")
    if batch.labels and batch.labels.kind != "targets":
        parts.append("labels")
    if len(parts) == 1:
        return "No row is empty or malformed. There was no mask or lengths to hold them against."
    return f"The {', '.join(parts[:-1])} and {parts[-1]} agree."


def caveats(batch: Batch, given: Given) -> Iterator[str]:
    """What the verdict rests on, and what it leaves out."""
    main, labels, how = batch.main, batch.labels, given.how
    if _readers_faults(main):
        return
    for field in batch.fields:
        if not _readers_faults(field):
            yield from field.layout.assumptions
    is_named = how.pad is not None or (main.holds_ids and how.special("pad") is not None)
    if not is_named and main.axes and main.layout.padding_share and main.padding_value() is None:
        yield (
            "The padding holds varied values, as a model's output may. If it should hold one, "
            f"the {main.basis} may be wrong: pass pad= to check."
        )
    if labels and labels.kind == "next-token" and end_token(labels, how) is None:
        yield "Whether the end token is trained was not checked: pass the tokenizer as vocab=."
    if not labels or given.are_tags:
        return
    if labels.kind == "tags" and could_be_ids(labels, batch):
        yield "The labels are not the ids, so they were read as tags: wrong for a causal model."
    if labels.kind == "targets" and main.holds_ids:
        yield (
            "The labels do not line up with the ids, so they were read as the targets of a "
            "translation. For a tagger or a causal model that is a fault."
        )


def draw_marked(batch: Batch, found: FindingsByField, options: Options, title: str | None) -> Scene:
    """The batch over a line that names its marks, so that a saved picture can stand alone."""
    drawn = [one.finding for own in found.values() for one in own if _is_drawn(one)]
    legend = []
    for level, ink in INKS.items():
        if codes := dict.fromkeys(finding.code for finding in drawn if finding.level == level):
            words = f"{level.capitalize()}: {', '.join(codes)}"
            legend.append(unspoken(prose(words, "strong", ink)))
    options = replace(options, zoom_hint="To see more, use sv.show with rows= and times=.")
    each = _focused(batch, [marks_on(field, found[field.path]) for field in batch.fields], options)
    return stack(draw(batch, each, title), *legend, gap=6)


def marks_on(field: Field, found: list[MarkedFinding]) -> dict[Ink, np.ndarray]:
    """The cells to mark in each ink, the gravest first."""
    marks: dict[Ink, np.ndarray] = {}
    real = field.layout.mask
    for level, ink in INKS.items():
        for finding, cells, _ in filter(_is_drawn, found):
            if cells is None or cells.shape != real.shape:
                cells = np.isin(np.arange(len(real)), finding.rows)[:, None] & real
            if finding.level == level and cells.any():
                marks[ink] = cells | marks.get(ink, False)
    return marks


def _is_drawn(marked: MarkedFinding) -> bool:
    return marked.finding.level != "note" or marked.cells is not None


def _focused(batch: Batch, marks: list[dict[Ink, np.ndarray]], options: Options) -> list[Options]:
    """For each field, the part that fits a screen: where the gravest fault is."""
    view, fields = _view_for(batch), batch.fields
    if view == "padded" and not any(marks) and not fits_labels(batch.main, len(fields)):
        return [replace(options, view=view)] * len(fields)  # an overview says more than a corner
    most, as_text = _MOST_LINES // len(fields), []
    if view in ("labels", "documents"):
        most = _MOST_TEXTS // len({field.layout.mask.tobytes() for field in fields})
        as_text = [field.path for field in fields if field.role in ("labels", "loss mask")]
        as_text += [own.of.path for own in batch.all_labels] or [batch.main.path]
    rows = min(len(field.layout.lengths) for field in fields)
    gravest = (own[ink] for ink in INKS.values() for own in marks if ink in own)
    worst = next(gravest, np.zeros((rows, 1), bool))[:rows]
    faulty_first = np.argsort(~worst.any(axis=1), kind="stable")
    options = replace(options, view=view, rows=np.sort(faulty_first[: max(most, 3)]))
    column, each = worst[faulty_first[0]].argmax(), []
    for field, own in zip(fields, marks, strict=True):
        start = max(0, min(column - _MOST_TIMES // 2, field.layout.width - _MOST_TIMES))
        times = None if field.path in as_text else slice(start, start + _MOST_TIMES)
        each.append(replace(options, marks=own, times=times))
    return each


def _view_for(batch: Batch) -> str:
    view = view_of(batch, "auto")
    if view != "documents" and batch.labels and not batch.labels.of.step_shape:
        return "labels"
    return view if view in ("documents", "aligned") else "padded"
