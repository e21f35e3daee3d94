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
    Face,
    Ink,
    Item,
    Label,
    Raster,
    Scene,
    beside,
    drawing,
    prose,
    stack,
    unspoken,
)
from ...drawing.views import Options, options_by_field, titled
from ...drawing.views.labels import LEGEND, trained_ends, underlining
from ...drawing.views.text_rows import FOLDS, Word, flow, folded, spans_of
from ...drawing.views.visible import VisibleCells
from .batch import INKS, FindingsByField, marks_on
from .counts import Row, counted_field, trained_in
from .loader import LoaderCheck

_BAR, _PITCH = 170, 26
_BINS, _SPREAD, _TALLEST = 16, 160, 84  # of a histogram
_PROSE = 1000
_KEPT, _SPANS = 7, 3  # words at each end of a span, and spans at each end of a row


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
    verdict = unspoken(prose(checked.verdict, ink="muted", width=_PROSE))
    above = stack(titled(title, options.undrawable), prose(heading, "title"), verdict)
    figures = _bars(list(_shares(checked, is_cut)))
    for name, sizes, ink in ("Lengths", tally.lengths, "fault"), ("Trained", tally.trained, 0):
        if sizes:
            figures = beside(figures, _spread(name, sizes, ink if is_cut else 0), gap=24)
    rows = [_row(checked, *shown, options) for shown in _shown_rows(checked)]
    legend = prose(
        f"{LEGEND if tally.trained else 'Hatched: padding.'} {FOLDS}", "body", "muted", _PROSE
    )
    return stack(stack(above, figures, gap=11), *rows, legend if rows else Scene(), gap=16)


def _shares(checked: LoaderCheck, is_cut: bool) -> Iterator[Share]:
    for found in checked.merged:
        code, ink = found.example.code, INKS[found.example.level]
        if found.rows:
            yield Share(f"Rows with {code}", len(found.rows), checked.rows, ink)
        elif found.example.level != "note":
            yield Share(f"Batches with {code}", found.batches, checked.batches, ink)
    if not (counts := checked.tally.counts()):
        return
    rows, real = counts["rows"], counts["real"]
    if "trained" in counts:
        yield Share("Tokens trained", counts["trained"], real)
    if "end_trained" in counts:
        yield Share("Rows that train the end token", counts["end_trained"], rows)
    longest = Share(f"Rows as long as the longest, {counts['longest']:,}", counts["as_long"], rows)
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
            Raster(left, y, _BAR, 20, filled, (Face("", tint=0.12), Face("", ink, tint=1))),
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
        face = Face("", 0 if place else last_ink, tint=1)
        items.append(Cell(_SPREAD - pitch * (place + 1), floor - height, pitch - 1, height, face))
    median = sizes[np.searchsorted(rows.cumsum(), rows.sum() / 2)]
    words = f"{name}: {sizes[0]:,} to {sizes[-1]:,} a row, median {median:,}"
    return drawing(items, _SPREAD, floor + 20, words)


def _shown_rows(checked: LoaderCheck) -> list[tuple[str, Row, FindingsByField]]:
    """A row with the gravest fault takes the place of the typical one. None comes twice."""
    named = {
        "The shortest row": checked.tally.shortest,
        "A row from the middle": checked.typical,
        "One of the longest": checked.tally.longest,
    }
    shown: dict[int, tuple[str, Row, FindingsByField]] = {}
    for found in checked.merged[:1]:
        if found.batch and found.example.rows:
            row = Row(found.batch, found.example.rows[0], found.first_row + found.example.rows[0])
            shown[row.number] = f"A row with {found.example.code}", row, found.marked
            del named["A row from the middle"]
    for name, other in named.items():
        if other:
            shown.setdefault(other.number, (name, other, {}))
    return list(shown.values())


def _row(
    checked: LoaderCheck, name: str, row: Row, marked: FindingsByField, options: Options
) -> Scene:
    """Under its figures. Of two inputs, or a source and its targets, both are drawn."""
    labels, field = row.batch.labels, counted_field(row.batch)
    noun = "token" if field.holds_ids else "step"
    heading = f"{name}: {count(field.layout.lengths[row.index], noun)}"
    if field.layout.has_documents:
        heading += f" in {count(field.layout.documents[row.index].max() + 1, 'document')}"
    if labels:
        heading += f", {trained_in(labels)[row.index]:,} trained"
        end = checked.tally.end
        if checked.tally.kind == "text" and end is not None:
            heading += "" if trained_ends(labels, end)[row.index].any() else ", but no end token"
    batch = row.batch
    inputs = [batch.main, field, *(other for other in batch.fields if other.role == "values")]
    each = {
        f.path: VisibleCells(f, replace(own, marks=marks_on(f, marked.get(f.path, []))))
        for f, own in options_by_field(batch, options).items()
    }
    lines = []
    for path in list(dict.fromkeys(drawn.path for drawn in inputs if drawn.path in each))[:2]:
        if labels and path == field.path:
            tags = each.get(labels.field.path) if labels.field and labels.kind == "tags" else None
            lines.append(_words(each[path], labels.scored, tags, row))
        else:
            lines.append(_words(each[path], np.zeros_like(each[path].layout.mask), None, row))
    return stack(prose(heading, "heading", width=_PROSE), *lines, gap=2)


def _words(visible: VisibleCells, scored: np.ndarray, tags: VisibleCells | None, row: Row) -> Scene:
    spans, style = spans_of(visible, row.index, scored), underlining(scored, tags)
    left_out = spans[_SPANS:-_SPANS] if len(spans) > 2 * _SPANS + 1 else []
    words = folded(visible, row.index, spans[:_SPANS] if left_out else spans, style, _KEPT)
    if left_out:
        text = f"… {sum(map(len, left_out)):,} in {len(left_out):,} spans …"
        words.append(Word(Face(text, tint=0.1), left_out[0].start))
        words += folded(visible, row.index, spans[-_SPANS:], style, _KEPT)
    for place, word in enumerate(words):
        if isinstance(word.face.ink, int):  # a row's colour would mean nothing here
            words[place] = word._replace(face=word.face._replace(ink=0))
    return flow({row.number: words}, {row.number: ("", "muted")}, visible.options.width - 90)
