"""From a read batch to a Scene. All geometry is in this package, so painters never change."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.layout import summary
from ...core.reading import Batch, Field
from ...core.typeset import Style, brief, listed, printable, shorten
from ..scene import MAX_WIDTH, Scene, drawing, overlay, prose, stack
from . import panels, remarks, values
from .overview import overview
from .panels import Panel, arranged
from .remarks import Remark
from .sheet import Options, Sheet, window

__all__ = ["VIEWS", "Options", "captions", "draw", "fits_labels", "titled", "view_of", "views_for"]

# Past any of these, a field becomes an overview.
MAX_LINES, MAX_LABELLED, MAX_HEIGHT = 64, 1600, 12_000
MAX_FIELDS = 24
MAX_TITLE, MAX_TITLE_LINES = 2000, 20
_PROSE = 760


def _numbered(*parts: Panel) -> list[Panel]:
    return [part._replace(heading=f"{n}  {part.heading}") for n, part in enumerate(parts, 1)]


def _sorted(sheet: Sheet) -> Scene:
    parts = panels.padded(sheet), panels.by_length(sheet, to_pack=False), panels.restored(sheet)
    return arranged(_numbered(*parts), sheet.options.width, linked=True)


def _packed(sheet: Sheet) -> Scene:
    parts = panels.padded(sheet), panels.by_length(sheet, to_pack=True), panels.packed(sheet)
    return replace(_ending_in_a_strip(sheet, _numbered(*parts), linked=True), travels=True)


def _ending_in_a_strip(sheet: Sheet, parts: list[Panel], *, linked: bool = False) -> Scene:
    """The strip goes underneath, unless the picture is for a wide, low window."""
    room = sheet.options.width
    shelves = [parts] if room > MAX_WIDTH else [parts[:-1], parts[-1:]]
    return stack(*(arranged(shelf, room, linked=linked) for shelf in shelves), gap=20)


def _of(*parts: Callable[[Sheet], Panel]) -> Callable[[Sheet], Scene]:
    return lambda sheet: arranged([part(sheet) for part in parts], sheet.options.width)


LAYOUTS: dict[str, Callable[[Sheet], Scene]] = {
    "ragged": _of(panels.ragged),
    "padded": _of(panels.padded),
    "mask": _of(panels.padded, panels.mask),
    "sorted": _sorted,
    "packed": _packed,
    "flat": lambda sheet: _ending_in_a_strip(sheet, [panels.ragged(sheet), panels.flat(sheet)]),
}
VIEWS = (*LAYOUTS, "values", "aligned")


def views_for(batch: Batch) -> list[str]:
    """Those that have something to show."""
    suits = {"aligned": len(batch.fields) > 1 and len(set(map(_rows, batch.fields))) == 1}
    return [view for view in VIEWS if suits.get(view, True)]


def view_of(drawn: Batch | Field, view: str) -> str:
    """What "auto" stands for. It stays "auto" for a batch whose fields each need their own."""
    if not isinstance(view, str) or view not in ("auto", *VIEWS):
        raise ValueError(
            f"view is {brief(view)}, which is not a view.\n"
            f"Choose from {', '.join(map(repr, ['auto', *VIEWS]))}."
        )
    if view != "auto":
        return view
    if isinstance(drawn, Field):
        return _own_view(drawn)
    if "aligned" in views_for(drawn) and all(_lines_up(f, drawn) for f in drawn.fields):
        return "aligned"
    views = set(map(_own_view, drawn.fields))
    return views.pop() if len(views) == 1 else "auto"


def _own_view(field: Field) -> str:
    shape = field.step_shape
    spelled = np.prod(shape) <= 1 or (
        len(shape) == 1 and "float" not in field.dtype and shape[0] < 4
    )
    own = field.kind == "packed" or (field.kind == "flat" and len(shape) < 2)
    if spelled or own or not any(kind in field.dtype for kind in ("int", "float", "bool")):
        return field.kind if field.kind in LAYOUTS else "padded"
    return "values"


def _lines_up(field: Field, batch: Batch) -> bool:
    one, other = field.layout, batch.main.layout
    small = fits_labels(field, len(batch.fields)) and _rows(field) * len(batch.fields) <= MAX_LINES
    return small and field.kind in ("dense", "ragged") and np.array_equal(one.mask, other.mask)


def _rows(field: Field) -> int:
    return len(field.layout.lengths)


def fits_labels(field: Field, fields: int) -> bool:
    """Whether the whole field is drawn cell by cell, in a picture of so many fields."""
    return _fits(_rows(field), field.layout.width, field.time_first, fields)


def _fits(rows: int, times: int, time_first: bool, fields: int) -> bool:
    room = MAX_LABELLED * min(max(2 / fields, 0.25), 1)
    return (times if time_first else rows) <= MAX_LINES and rows * max(times, 1) <= room


def draw(batch: Batch, options: Options | list[Options], title: str | None = None) -> Scene:
    """A list holds options for each field."""
    each = _options_by_field(batch, options)
    first = next(iter(each.values()))
    above, said = titled(title, first.undrawable, first.width), set[Remark]()
    sections = list(_aligned(each) if first.view == "aligned" else _one_by_one(each))
    style: Style = "title" if not above.blocks else "heading" if len(sections) > 1 else "body"
    parts = [_headed(*section, style, said) for section in sections]
    lines = [shorten(line, 200) for line in batch.context[:MAX_FIELDS]]
    if left_out := [field.name for field in batch.fields if field not in each] + [
        line.split(":")[0] for line in batch.context[MAX_FIELDS:]
    ]:
        lines.append(f"Not drawn (pick one with key=): {shorten(listed(left_out), 400)}")
    if lines:
        context = prose("\n".join(map(printable, lines)), "mono", width=first.width)
        parts.append(stack(prose("Other entries", "heading"), context))
    if batch.parse_spec:
        parts.append(drawing((), 0, 0, f"To parse one record:\n{batch.parse_spec}"))
    return stack(above, stack(*parts, gap=22), gap=2)


def captions(batch: Batch, options: Options) -> list[str]:
    """What an RNN has read before t0, and then what it reads at each step that is drawn."""
    sheet = Sheet(batch.main, replace(options, view=view_of(batch.main, options.view)))
    last = min(remarks.duration(sheet), sheet.times.stop, MAX_LABELLED)
    return [remarks.on_step(sheet, now) for now in (None, *range(last))]


def titled(title: str | None, undrawable: Container[str] = (), width: float = MAX_WIDTH) -> Scene:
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
    return prose("\n".join(lines), "title", width=min(width, _PROSE))


def _options_by_field(batch: Batch, options: Options | list[Options]) -> dict[Field, Options]:
    """With the view chosen, and the vocabulary left to the tokens, not the tags beside them."""
    fields = batch.fields[:MAX_FIELDS]
    each = options if isinstance(options, list) else [options] * len(fields)
    whole = [field for field in fields if "int" in field.dtype]
    tokens = replace(batch, fields=whole).main if whole else None
    automatic = view_of(batch, "auto") if any(own.view == "auto" for own in each) else "auto"
    return {
        field: replace(
            own,
            view=view_of(field, automatic if own.view == "auto" else own.view),
            vocab=own.vocab if field is tokens else own.tags,
        )
        for field, own in zip(fields, each, strict=False)
    }


Section = tuple[str, Sequence[Sheet], Scene]  # a heading, what is drawn under it, and the drawing


def _one_by_one(each: dict[Field, Options]) -> Iterator[Section]:
    sheets = [Sheet(field, options) for field, options in each.items()]
    lanes = values.lanes_of([s for s in sheets if s.options.view == "values"], together=False)
    for sheet in sheets:
        field, view = sheet.field, sheet.options.view
        padded = bool(field.axes) if view == "values" else view not in ("ragged", "flat")
        name = field.name and f"{shorten(field.name, 60)}: "
        if view == "values":
            body = values.draw_lanes([lane for lane in lanes if lane.sheet is sheet])
        else:
            body = _laid_out(sheet, len(sheets))
        yield name + summary(field.layout, padded=padded), [sheet], body


def _laid_out(sheet: Sheet, fields: int) -> Scene:
    if _fits(len(sheet.rows), len(sheet.times), sheet.field.time_first, fields):
        body = LAYOUTS[sheet.options.view](sheet)
        if body.height <= MAX_HEIGHT * min(1, 2 / fields) and body.width <= 2 * MAX_WIDTH:
            return body
    sheet.addresses.clear()
    return overview(sheet)


def _aligned(each: dict[Field, Options]) -> Iterator[Section]:
    if len(set(map(_rows, each))) > 1:
        sizes = listed([f"{printable(field.name)}: {_rows(field):,}" for field in each])
        raise ValueError(
            f'view="aligned" draws the fields under each row, but their rows differ: {sizes}.\n'
            "Pass fields of one batch, or leave out view=."
        )
    lead = next((field for field in each if field.axes), next(iter(each)))
    widest = max(each, key=lambda field: field.layout.width)
    times = window(each[widest].times, widest.layout.width, "times")
    sheets = []
    for field, options in each.items():
        if not field.axes and np.array_equal(field.layout.lengths, lead.layout.lengths):
            # It has no columns of its own, so its steps stand under those of the padded field.
            own = replace(lead.layout, assumptions=field.layout.assumptions)
            field = replace(field, layout=own)
        sheets.append(Sheet(field, options, range(field.layout.width)[times.start : times.stop]))
    body = values.draw_lanes(values.lanes_of(sheets, together=True))
    yield summary(lead.layout, padded=bool(lead.axes)), sheets, body


def _headed(
    heading: str, sheets: Sequence[Sheet], body: Scene, style: Style, said: set[Remark]
) -> Scene:
    """Under its heading, and those remarks that were not yet `said`."""
    sheet, options = sheets[0], sheets[0].options
    notes = [note for one in sheets for note in remarks.on_reading(one) if note not in said]
    said.update(notes)
    width = min(max(body.width, _PROSE), max(options.width, body.width))
    words = [prose(text, ink=ink, width=width) for text, ink in dict.fromkeys(notes)]
    words += [prose(text, ink=ink, width=width) for text, ink in remarks.on_packing(sheet)]
    if options.step is not None or options.playing:
        words.append(prose(remarks.on_step(sheet, options.step), width=width))
    if options.playing:
        longest = prose(remarks.longest_on_step(sheet), width=width)
        words[-1] = overlay(words[-1], Scene((), max(width, longest.width), longest.height))
    heading = printable(heading, options.undrawable)
    above = prose(heading, style, "muted" if style == "body" else "text", options.width)
    addresses = {token: text for one in sheets for token, text in one.addresses.items()}
    return stack(stack(above, *words, gap=2), replace(body, addresses=addresses), gap=14)
