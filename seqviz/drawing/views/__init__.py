"""From a read batch to a Scene. All geometry is in this package, so painters never change."""

from __future__ import annotations

from dataclasses import replace

from ...core.reading import Batch, Labels
from ...core.wording import brief, listed, printable, shorten
from ..fonts import Style
from ..scene import MAX_WIDTH, Scene, drawing, overlay, prose, stack
from . import remarks
from .choice import VIEWS, view_of, views_for
from .layouts import MAX_LABELLED, fits_labels
from .picking import masks_of, sections_of
from .remarks import Remark
from .section import ByField, Section
from .unread import under_question
from .visible import Options, VisibleCells

__all__ = [
    "VIEWS",
    "Options",
    "captions",
    "draw",
    "fits_labels",
    "options_by_field",
    "titled",
    "view_of",
    "views_for",
]

MAX_FIELDS = 24
MAX_TITLE, MAX_TITLE_LINES = 2000, 20
_PROSE = 760


def draw(batch: Batch, options: Options | list[Options], title: str | None = None) -> Scene:
    """A list holds options for each field."""
    each = options_by_field(batch, options)
    first = next(iter(each.values()))
    above, said = titled(title, first.width), set[Remark]()
    if asked := next((field for field in each if field.question), None):
        return stack(above, under_question(asked, each[asked]), gap=2)
    found = sections_of(batch, each)
    drawn = {visible.field.path for section in found for visible in section.all_visible}
    style: Style = "title" if not above.blocks else "heading" if len(found) > 1 else "body"
    parts = [_headed(section, style, said) for section in found]
    parts += masks_of(batch, each.get(batch.main, first))
    lines = [shorten(line, 200) for line in batch.context[:MAX_FIELDS]]
    if left_out := [field.name for field in batch.fields if field.path not in drawn] + [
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
    visible = VisibleCells(batch.main, replace(options, view=view_of(batch.main, options.view)))
    last = min(remarks.duration(visible), visible.times.stop, MAX_LABELLED)
    return [remarks.on_step(visible, now) for now in (None, *range(last))]


def titled(title: str | None, width: float = MAX_WIDTH) -> Scene:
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
    return prose("\n".join(title.strip().splitlines()), "title", width=min(width, _PROSE))


def options_by_field(batch: Batch, options: Options | list[Options]) -> ByField:
    """With the view chosen, and the vocabulary left to the tokens, not the tags beside them."""
    each = options if isinstance(options, list) else [options] * len(batch.fields)
    whole = [field for field in batch.fields if "int" in field.dtype]
    tokens = {replace(batch, fields=whole).main.path} if whole else set()
    tokens |= {
        own.field.path for own in batch.all_labels if own.field and _are_tokens(own, batch, each[0])
    }
    if each[0].tags:
        tokens -= {field.path for field in batch.fields if field.role == "labels"}
    view = view_of(batch, each[0].view)
    return {
        field: replace(
            own,
            view=view_of(field, view if own.view == "auto" else own.view),
            vocab=own.vocab if field.path in tokens else own.tags,
        )
        for field, own in zip(batch.fields[:MAX_FIELDS], each, strict=False)
    }


def _are_tokens(labels: Labels, batch: Batch, options: Options) -> bool:
    """Whether labels are of the ids' vocabulary. A wrong word would be worse than a number."""
    if labels.by_chance and options.vocab:  # sparse tags look the same, but for the mask token
        chosen = set(labels.of.array()[labels.scored].tolist())
        return any("mask" in str(options.vocab(id_)).lower() for id_ in chosen)
    return labels.kind == "next-token" or (labels.kind == "targets" and batch.main.tokenized)


def _headed(section: Section, style: Style, said: set[Remark]) -> Scene:
    """Under its heading, and those remarks that were not yet `said`."""
    heading, all_visible, body = section
    visible, options = all_visible[0], all_visible[0].options
    notes = [note for one in all_visible for note in remarks.on_reading(one) if note not in said]
    said.update(notes)
    width = min(max(body.width, _PROSE), max(options.width, body.width))
    notes = [*dict.fromkeys(notes), *remarks.on_packing(visible)]
    words = [prose(text, ink=ink, width=width) for text, ink in notes]
    if options.step is not None or options.playing:
        words.append(prose(remarks.on_step(visible, options.step), width=width))
    if options.playing:
        longest = prose(remarks.longest_on_step(visible), width=width)
        words[-1] = overlay(words[-1], Scene((), max(width, longest.width), longest.height))
    above = prose(heading, style, "muted" if style == "body" else "text", options.width)
    addresses = {token: text for one in all_visible for token, text in one.addresses.items()}
    return stack(stack(above, *words, gap=2), replace(body, addresses=addresses), gap=14)
