"""From a read batch to a Scene. All geometry is in this package, so painters never change."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import replace

import numpy as np

from ...core.layout import summary
from ...core.reading import Batch, Field
from ...core.reading.guides import is_target
from ...core.reading.records import TOKEN_NAMES
from ...core.typeset import Style, brief, listed, printable, shorten
from ..scene import MAX_WIDTH, Scene, drawing, prose, stack
from . import panels, remarks
from .overview import overview
from .panels import Panel, arranged
from .sheet import Options, Sheet

__all__ = ["VIEWS", "Options", "draw", "fits_labels", "view_of"]

# Past any of these, a field becomes an overview.
MAX_LINES, MAX_LABELLED, MAX_HEIGHT = 64, 1600, 12_000
MAX_FIELDS = 24
MAX_TITLE, MAX_TITLE_LINES = 2000, 20


def _numbered(*parts: Panel) -> list[Panel]:
    return [part._replace(heading=f"{n}  {part.heading}") for n, part in enumerate(parts, 1)]


def _sorted(sheet: Sheet) -> Scene:
    parts = panels.padded(sheet), panels.by_length(sheet, to_pack=False), panels.restored(sheet)
    return arranged(_numbered(*parts), linked=True)


def _packed(sheet: Sheet) -> Scene:
    parts = panels.padded(sheet), panels.by_length(sheet, to_pack=True), panels.packed(sheet)
    *tables, data = _numbered(*parts)
    return stack(arranged(tables, linked=True), arranged([data]), gap=20)


def _flat(sheet: Sheet) -> Scene:
    return stack(arranged([panels.ragged(sheet)]), arranged([panels.flat(sheet)]), gap=20)


VIEWS: dict[str, Callable[[Sheet], Scene]] = {
    "ragged": lambda sheet: arranged([panels.ragged(sheet)]),
    "padded": lambda sheet: arranged([panels.padded(sheet)]),
    "mask": lambda sheet: arranged([panels.padded(sheet), panels.mask(sheet)]),
    "sorted": _sorted,
    "packed": _packed,
    "flat": _flat,
}


def view_of(field: Field, view: str) -> str:
    if not isinstance(view, str) or view not in ("auto", *VIEWS):
        raise ValueError(
            f"view is {brief(view)}, which is not a view.\n"
            f"Choose from {', '.join(map(repr, ['auto', *VIEWS]))}."
        )
    if view != "auto":
        return view
    return field.store.kind if field.store.kind in VIEWS else "padded"


def draw(batch: Batch, options: Options | list[Options], title: str | None = None) -> Scene:
    """One panel a field. A list holds options for each."""
    fields, others = batch.fields[:MAX_FIELDS], batch.fields[MAX_FIELDS:]
    each = options if isinstance(options, list) else [options] * len(fields)
    tokens, heading = _token_field(fields), titled(title, each[0].undrawable if each else ())
    parts, said = [], set[remarks.Remark]()
    for field, own in zip(fields, each, strict=False):
        sheet = Sheet(field, own if field is tokens else replace(own, vocab=None))
        parts.append(_field(sheet, len(fields), said, titled=bool(heading.blocks)))
    lines = [shorten(line, 200) for line in batch.context[:MAX_FIELDS]]
    if left_out := [field.name for field in others] + [
        line.split(":")[0] for line in batch.context[MAX_FIELDS:]
    ]:
        lines.append(f"Not drawn (pick one with key=): {shorten(listed(left_out), 400)}")
    if lines:
        context = prose("\n".join(map(printable, lines)), "mono", width=MAX_WIDTH)
        parts.append(stack(prose("Other entries", "heading"), context))
    if batch.parse_spec:
        parts.append(drawing((), 0, 0, f"To parse one record:\n{batch.parse_spec}"))
    return stack(heading, stack(*parts, gap=22), gap=2)


def titled(title: str | None, undrawable: Container[str] = ()) -> Scene:
    """A user's title, to stand above a picture. None is an empty scene."""
    if title is not None and not isinstance(title, str):
        raise TypeError(
            f"title is {brief(title)}, but it must be a string.\n"
            'Say what the picture shows, as in title="Three names, padded".'
        )
    if not title or title.isspace():
        return Scene()
    if len(title) > MAX_TITLE or title.count("\n") >= MAX_TITLE_LINES:
        raise ValueError(
            f"title is {brief(title)}, past the limit of {MAX_TITLE:,} characters in "
            f"{MAX_TITLE_LINES} lines.\nShorten it, and print the rest."
        )
    lines = (printable(line, undrawable) for line in title.strip().splitlines())
    return prose("\n".join(lines), "title", width=760)


def _token_field(fields: list[Field]) -> Field | None:
    """The one that a vocabulary is for, rather than the tags or type ids beside it."""
    whole = [field for field in fields if "int" in field.store.dtype]
    return min(whole, key=lambda f: (f.name not in TOKEN_NAMES, is_target(f.path)), default=None)


def fits_labels(field: Field, fields: int) -> bool:
    """Whether the whole field is drawn cell by cell, in a picture of so many fields."""
    return _fits(len(field.layout.lengths), field.layout.width, field.time_first, fields)


def _fits(rows: int, times: int, time_first: bool, fields: int) -> bool:
    room = MAX_LABELLED * min(max(2 / fields, 0.25), 1)
    return (times if time_first else rows) <= MAX_LINES and rows * max(times, 1) <= room


def _field(sheet: Sheet, fields: int, said: set[remarks.Remark], *, titled: bool) -> Scene:
    field, step = sheet.field, sheet.options.step
    view = view_of(field, sheet.options.view)
    if step is not None and not (isinstance(step, int | np.integer) and step >= 0):
        raise ValueError(f"step is {brief(step)}; pass a time step, counted from 0.")
    title = summary(field.layout, padded=view not in ("ragged", "flat"))
    title = printable(f"{shorten(field.name, 60)}: {title}") if field.name else title
    notes = [note for note in remarks.on_reading(sheet) if note not in said]
    said.update(notes)
    notes += remarks.on_packing(sheet, view) + remarks.on_step(sheet)
    body, share = None, min(1, 2 / fields)
    if _fits(len(sheet.rows), len(sheet.times), field.time_first, fields):
        body = replace(VIEWS[view](sheet), addresses=sheet.addresses)
    if body is None or body.height > MAX_HEIGHT * share or body.width > 2 * MAX_WIDTH:
        body = overview(sheet)
    words = (prose(text, ink=ink, width=max(body.width, 760)) for text, ink in notes)
    style: Style = "title" if not titled else "heading" if fields > 1 else "body"
    heading = prose(title, style, "muted" if style == "body" else "text", MAX_WIDTH)
    return stack(stack(heading, *words, gap=2), body, gap=14)
