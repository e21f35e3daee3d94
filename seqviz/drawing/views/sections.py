"""The views of values and of records: which fields each draws together, under what heading."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ...core.layout import summary
from ...core.reading import Batch, Field, Labels
from ...core.wording import listed, printable
from ..scene import Ink
from . import labels, values
from .choice import same_grid, view_of
from .documents import draw_documents
from .section import ByField, Section, layout_section, named
from .visible import Options, VisibleCells, window


def sections(batch: Batch, each: ByField) -> list[Section]:
    view = next(iter(each.values())).view
    if view not in _TOGETHER:
        return list(_one_by_one(each))
    together = list(_TOGETHER[view](batch, each))
    drawn = {
        visible.field.path: visible.field for section in together for visible in section.all_visible
    }
    # Of the rest, those on the same grid add little, unless something on them is marked.
    rest = {
        field: replace(options, view=view_of(field, "auto"))
        for field, options in each.items()
        if field.path not in drawn
        and (options.marks or not any(same_grid(field, other) for other in drawn.values()))
    }
    return [*_one_by_one(rest), *together]


def _one_by_one(each: ByField) -> Iterator[Section]:
    all_visible = [VisibleCells(field, options) for field, options in each.items()]
    lanes = values.lanes_of([s for s in all_visible if s.options.view == "values"], together=False)
    for visible in all_visible:
        if visible.options.view != "values":
            yield layout_section(visible, len(all_visible))
            continue
        field = visible.field
        body = values.draw_lanes([lane for lane in lanes if lane.visible is visible])
        yield Section(named(field, summary(field.layout, padded=bool(field.axes))), [visible], body)


def _aligned(batch: Batch, each: ByField) -> Iterator[Section]:
    if len({len(field.layout.lengths) for field in each}) > 1:
        rows = listed([f"{printable(f.name)}: {len(f.layout.lengths):,}" for f in each])
        raise ValueError(
            f'view="aligned" draws the fields under each row, but their rows differ: {rows}.\n'
            "Pass fields of one batch, or leave out view=."
        )
    lead, zoom = next((field for field in each if field.axes), batch.main), _zoom([*each.values()])
    times = window(zoom.times, max(field.layout.width for field in each), "times")
    all_visible = []
    for field, options in each.items():
        if not field.axes and np.array_equal(field.layout.lengths, lead.layout.lengths):
            # It has no columns of its own, so its steps stand under those of the padded field.
            field = replace(
                field, layout=replace(lead.layout, assumptions=field.layout.assumptions)
            )
        own = range(field.layout.width)[times.start : times.stop]
        all_visible.append(VisibleCells(field, replace(options, rows=zoom.rows), own))
    body = values.draw_lanes(values.lanes_of(all_visible, together=True))
    yield Section(summary(lead.layout, padded=bool(lead.axes)), all_visible, body)


def _labels(batch: Batch, each: ByField) -> Iterator[Section]:
    if not batch.labels:
        raise ValueError(
            'view="labels" shows which tokens are trained, but this batch has no labels.\n'
            'Pass a record such as {"input_ids": ids, "labels": labels}, or with a "loss_mask".'
        )
    for own in batch.all_labels:
        visible, *others = all_visible = _with_labels(own.of, own, each)
        tags = others[0] if own.kind == "tags" and own.field else None
        heading = labels.heading(own, visible.options.end)
        if own.kind == "targets" or len(batch.all_labels) > 1:
            heading = named(own.field or own.of, heading)
        yield Section(heading, all_visible, labels.draw_labels(visible, own, tags))


def _documents(batch: Batch, each: ByField) -> Iterator[Section]:
    main = batch.main
    own = next((own for own in batch.all_labels if own.of.path == main.path), None)
    all_visible = _with_labels(main, own, each)
    sources = [field for field in each if field.role in ("positions", "document ids")]
    all_visible += [
        VisibleCells(f, all_visible[0].options)
        for f in sources
        if same_grid(f, main) and not each[f].marks
    ]
    heading = summary(main.layout, padded=bool(main.axes))
    heading += f"\n{labels.heading(own, all_visible[0].options.end)}" if own else ""
    yield Section(heading, all_visible, draw_documents(all_visible[0], own.scored if own else None))


_TOGETHER: dict[str, Callable[[Batch, ByField], Iterator[Section]]] = {
    "aligned": _aligned,
    "labels": _labels,
    "documents": _documents,
}


def _with_labels(tokens: Field, own: Labels | None, each: ByField) -> list[VisibleCells]:
    """The tokens, bearing the marks of the fields that say which are trained; then those fields."""
    fields = {tokens.path: tokens} | ({own.field.path: own.field} if own and own.field else {})
    fields |= {f.path: f for f in each if own and f.role == "loss mask" and same_grid(f, tokens)}
    by_path = {field.path: options for field, options in each.items()}
    options = [by_path.get(path, next(iter(each.values()))) for path in fields]
    marks: dict[Ink, np.ndarray] = {}
    for ink, cells in sorted((m for o in options for m in o.marks.items()), key=lambda m: m[0]):
        marks[ink] = cells | marks.get(ink, False)
    zoom = _zoom(options)
    return [
        VisibleCells(field, replace(given, rows=zoom.rows, times=zoom.times, marks=marks))
        for field, given in zip(fields.values(), options, strict=True)
    ]


def _zoom(options: list[Options]) -> Options:
    """Fields that are drawn together follow the one that has something to point at."""
    return min(options, key=lambda own: ("fault" not in own.marks, not own.marks))
