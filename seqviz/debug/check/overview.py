"""The picture of a loader: its counts as bars, the spread of its lengths, and three of its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.wording import count
from ...drawing.fonts import text_width
from ...drawing.scene import (
    Cell,
    CellFace,
    Ink,
    Item,
    Label,
    Raster,
    Scene,
    beside,
    drawing,
    prose,
    stack,
)
from ...drawing.views import Options, options_by_field, titled
from ...drawing.views.labels import LEGEND, trained_ends, underlining
from ...drawing.views.text_rows import FOLDS, Word, flow, folded
from ...drawing.views.visible import VisibleCells
from .batch import INKS, marks_on
from .counts import ShownRow, Tally, counted_field, trained_in
from .loader import LoaderCheck

_BAR, _PITCH = 170, 26
_BINS, _SPREAD, _TALLEST = 16, 160, 84  # of a histogram
_ROOM = 970
_FOLD = 7, 3  # words at each end of a span, and spans at each end of a row


class Share(NamedTuple):
    name: str
    part: int
    whole: int
    ink: Ink = 0
    remark: str = ""


def draw_loader(checked: LoaderCheck, options: Options, title: str | None) -> Scene:
    tally, is_cut = checked.tally, checked.tally.looks_cut()
    read = f"{count(checked.rows, 'row')} in {count(checked.batches, 'batch')}"
    heading = f"What is trained in {read}" if tally.trained else f"What is in {read}"
    faults = [finding.code for finding in checked.findings if finding.level != "note"]
    if faults:
        verdict = prose(f"Found: {', '.join(faults)}", "heading", "fault", _ROOM)
    else:
        verdict = prose("No contradiction was found. Only you can judge the rows below.")
    above = stack(titled(title), prose(heading, "title"), verdict)
    figures = _bars(list(_shares(checked, is_cut)))
    if tally.lengths:
        figures = beside(
            figures, _spread("Row lengths", tally.lengths, "fault" if is_cut else 0), 24
        )
    if tally.trained:
        figures = beside(figures, _spread("Trained per row", tally.trained, 0), 24)
    rows = [_row(row, tally, options) for row in checked.shown_rows()]
    kinds = LEGEND if tally.trained else "Hatched: padding."
    legend = prose(f"{kinds}\n{FOLDS} A line marked t36 starts at step 36.", ink="muted")
    return stack(stack(above, figures, gap=11), *rows, legend if rows else Scene(), gap=16)


def _shares(checked: LoaderCheck, is_cut: bool) -> Iterator[Share]:
    for found in checked.merged:
        code, ink = found.example.code, INKS[found.example.level]
        if found.rows:
            yield Share(f"Rows flagged {code}", len(found.rows), checked.rows, ink)
        elif found.example.level != "note":
            yield Share(f"Batches flagged {code}", found.batches, checked.batches, ink)
    if not (counts := checked.tally.counts()):
        return
    rows, real = counts["rows"], counts["real"]
    if "trained" in counts:
        yield Share("Tokens trained", counts["trained"], real)
    if "end_trained" in counts:
        ending = Share("Rows that train the end token", counts["end_trained"], rows)
        yield (
            ending if checked.tally.trains_a_stop else ending._replace(ink="fault", remark=": none")
        )
    longest = Share(f"Rows of the greatest length ({counts['longest']:,})", counts["as_long"], rows)
    yield longest._replace(ink="fault", remark=": cut short?") if is_cut else longest
    yield Share("Padding", counts["padding"], real + counts["padding"], "muted")
    if "unknown" in counts:
        yield Share("Unknown tokens", counts["unknown"], checked.tally.tokens, "warn")


def _bars(shares: list[Share]) -> Scene:
    left = max(text_width(share.name, "body") for share in shares) + 8
    items: list[Item] = []
    lines, right = [], 0.0
    for line, (name, part, whole, ink, remark) in enumerate(shares):
        y, share = _PITCH * line, part / max(whole, 1)
        filled = (np.arange(_BAR)[None] < _BAR * share).astype(np.uint8)
        figure = f"{part:,} of {whole:,} ({share:.1%}){remark}"
        items += [
            Label(0, y + 10, name, "body", anchor="start"),
            Raster(left, y, _BAR, 20, filled, (CellFace("", tint=0.12), CellFace("", ink, tint=1))),
            Label(left + _BAR + 8, y + 10, figure, "body", ink if remark else "text", "start"),
        ]
        lines.append(f"{name}: {figure}")
        right = max(right, left + _BAR + 8 + text_width(figure, "body"))
    return drawing(items, right, _PITCH * len(shares), "\n".join(lines))


def _spread(name: str, rows_by_size: Counter[int], last_ink: Ink) -> Scene:
    """A histogram, whose last bin ends at the greatest size."""
    sizes, rows = np.array(sorted(rows_by_size.items())).T
    step = sizes[-1] // _BINS + 1
    heights = np.bincount((sizes[-1] - sizes) // step, rows)
    pitch, floor = _SPREAD / (sizes[-1] // step + 1), _TALLEST + 24
    items: list[Item] = [
        Label(0, 10, name, "heading", anchor="start"),
        Label(0, floor + 10, "0", "small", "muted", "start"),
        Label(_SPREAD, floor + 10, f"{sizes[-1]:,}", "small", "muted", "end"),
    ]
    for place in np.flatnonzero(heights):
        height = max(2, _TALLEST * heights[place] / heights.max())
        face = CellFace("", 0 if place else last_ink, tint=1)
        items.append(Cell(_SPREAD - pitch * (place + 1), floor - height, pitch - 1, height, face))
    median = sizes[np.searchsorted(rows.cumsum(), rows.sum() / 2)]
    words = f"{name}: {sizes[0]:,} to {sizes[-1]:,}, median {median:,}"
    return drawing(items, _SPREAD, floor + 20, words)


def _row(row: ShownRow, tally: Tally, options: Options) -> Scene:
    """Under its figures. Of two inputs, or a source and its targets, both are drawn."""
    batch, labels, field = row.batch, row.batch.labels, counted_field(row.batch)
    noun = "token" if field.holds_ids else "step"
    heading = f"{row.name}: {count(field.layout.lengths[row.place], noun)}"
    if field.layout.has_documents:
        heading += f" in {count(field.layout.documents[row.place].max() + 1, 'document')}"
    visible = {
        f.path: VisibleCells(
            f, replace(own, marks=marks_on(f, row.marked[f.path]) if row.marked else {})
        )
        for f, own in options_by_field(batch, options).items()
    }
    scored, tags = {}, None
    if labels:
        heading += f", {trained_in(labels)[row.place]:,} trained"
        if tally.kind == "text" and tally.end is not None:
            heading += (
                "" if trained_ends(labels, tally.end)[row.place].any() else ", but no end token"
            )
        scored[field.path] = labels.scored
        if labels.field and labels.kind == "tags":
            tags = visible.get(labels.field.path)
    inputs = [batch.main, field, *(other for other in batch.fields if other.role == "values")]
    lines, number = [], row.first_row + row.place
    for path in list(dict.fromkeys(drawn.path for drawn in inputs if drawn.path in visible))[:2]:
        own = scored.get(path, np.zeros_like(visible[path].layout.mask))
        words = folded(visible[path], row.place, own, underlining(own, tags), *_FOLD)
        lines.append(flow({number: list(map(_in_blue, words))}, {number: ("", "muted")}, _ROOM))
    return stack(prose(heading, "heading", width=_ROOM), *lines, gap=2)


def _in_blue(word: Word) -> Word:
    """A row's own colour would mean nothing here."""
    return word._replace(face=word.face._replace(ink=0)) if isinstance(word.face.ink, int) else word
