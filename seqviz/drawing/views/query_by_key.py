"""Who sees whom: a line for each query, and a column for each key."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.masks.forms import Mask, read_mask
from ...core.masks.in_batch import in_record, unreadable
from ...core.masks.patterns import pattern_of
from ...core.masks.visibility import PAD, Visibility, declared
from ...core.reading import Batch, Field
from ...core.wording import count, listed, printable
from ..fonts import columns, text_width
from ..scene import Cell, Face, Item, Label, Raster, Scene, drawing, overlay, prose, stack
from .overview import IMAGE_HEIGHT, averaged, bin_edges, image
from .panels import Panel, arranged
from .spelling import spell
from .visible import Options, window

_ROWS, _MOST_STEPS, _MOST_CELLS = 4, 40, 2400  # the last two are for labelled cells
_SIDE, _MARK, _BAR, _COLOURS, _TITLE = IMAGE_HEIGHT, 5, 5, 7, 22
_SKETCH = 12, 36  # the lines and columns of an overview as text
_SHADES = (
    Face("", tint=0.04),  # not seen
    *(Face("", 0, tint=0.2 + sixths / 10) for sixths in range(1, 7)),
    Face("", padding=True),  # not measured
)
_AXES = {False: ("Keys", "Queries"), True: ("Change this step…", "…and this output moves")}


def draw_visibility(visibility: Visibility, field: Field | None, options: Options) -> Scene:
    """`field` holds the keys. `options.times` may be a pair: the queries, and the keys."""
    pair = isinstance(options.times, tuple) and len(options.times) == 2
    asked, times = options.times if pair else (None, options.times)  # type: ignore[misc]
    queries, keys = (
        window(asked, visibility.shape[1], "times"),
        window(times, visibility.shape[2], "times"),
    )
    if visibility.aligned and not pair:
        offset = visibility.shape[2] - visibility.shape[1]
        queries = queries[max(keys.start - offset, 0) : max(keys.stop - offset, 0)] or queries
    labelled = max(len(queries), len(keys)) <= _MOST_STEPS
    rows = _rows(
        visibility, options, _MOST_CELLS // (len(queries) * len(keys)) if labelled else _ROWS
    )
    grids = [_Grid(visibility, field, options, row, queries, keys) for row in rows]
    names = [name for grid in grids for name in grid.names(np.array(keys))] if labelled else []
    longest = round(max((text_width(name, "mono") for name in names), default=0))
    panels = [grid.panel(grid.cells(longest) if labelled else grid.overview()) for grid in grids]
    body = arranged(panels, options.width) if visibility.rows.any() else panels[0].body
    words = " ".join(_notes(visibility, grids, labelled=labelled))
    width = min(options.width, max(body.width, 560))
    return stack(body, prose(words, ink="muted", width=width) if words else Scene(), gap=10)


def _notes(visibility: Visibility, grids: list[_Grid], *, labelled: bool) -> Iterator[str]:
    blocks, rows = visibility.blocks, visibility.rows
    if visibility.tally.faults:
        yield "Faults are vermilion (×)."
    if labelled and visibility.measured:
        yield "A stronger colour moves more."
    if labelled and visibility.tally.heads_differ:
        yield "Only some heads see a faint cell."
    if blocks is not None and (blocks >= 0).sum(1).max() > visibility.starts.shape[1]:
        yield "Steps were changed in blocks."
    if any(grid.unknown.any() for grid in grids):
        yield "Grey steps (?) were not changed."
    if not labelled:
        yield "Too big to label: queries run down, keys across. To zoom, pass times=slice(0, 24)."
    if len(grids) < len(rows):
        drawn = listed(rows[[grid.row for grid in grids]])
        yield f"Drew rows {drawn} of {len(rows):,}: pick others with rows=."


def masks_in(batch: Batch, options: Options) -> Iterator[Scene]:
    """A section for each query-by-key mask of a record, zoomed as its main field is."""
    for entry, mask, visibility, field in in_record(batch):
        own = (
            options if field is batch.main else replace(options, vocab=None, rows=None, times=None)
        )
        yield _headed(printable(entry.name, options.undrawable), mask, visibility, field, own)
    for entry, error in unreadable(batch):
        yield prose(f"{entry.name} is not drawn. {error}", ink="warn", width=options.width)


def bare_mask(value: Any, options: Options) -> Scene:
    mask = read_mask(value)
    body = _headed("Attention mask", mask, declared(mask, None), None, options)
    said = 'Read as queries by keys; if it is a batch, pass view="padded".'
    return stack(body, prose(said, ink="muted"))


def _headed(
    name: str, mask: Mask, visibility: Visibility, field: Field | None, options: Options
) -> Scene:
    heading = ": ".join(filter(None, [name, pattern_of(visibility)]))
    caption = prose(str(mask), "mono", "muted", options.width)
    above = stack(prose(heading, "heading", width=options.width), caption, gap=2)
    return stack(above, draw_visibility(visibility, field, options), gap=10)


def _rows(visibility: Visibility, options: Options, room: int) -> list[int]:
    """Those asked for, or else a few, the faulty ones first."""
    if isinstance(options.rows, np.ndarray):
        return options.rows[: min(room, _ROWS)].tolist()
    if options.rows is not None:
        return list(window(options.rows, len(visibility.rows), "rows")[: 4 * min(room, _ROWS)])
    blind = (visibility.tally.seen == 0) & (visibility.owners != PAD)
    faulty = sum(visibility.tally.faults.values(), blind).any(1)
    return sorted(np.argsort(~faulty, kind="stable")[: min(room, _ROWS)].tolist())


class _Grid:
    """The part of one row that is drawn."""

    def __init__(
        self,
        visibility: Visibility,
        field: Field | None,
        options: Options,
        row: int,
        queries: range,
        keys: range,
    ) -> None:
        self.visibility, self.field, self.options, self.row = visibility, field, options, row
        self.queries, self.keys, self.across = queries, keys, slice(keys.start, keys.stop)
        self.owners, self.documents = (
            visibility.owners[row, queries],
            visibility.documents[row, keys],
        )
        self.ink = 0  # of its first document: colours run on across rows, as in their own view
        if field and field.layout.has_documents:
            self.ink = int((field.layout.documents[: visibility.rows[row]].max(1) + 1).sum())
        self.unknown = ~visibility.by_key(
            row, np.ones(visibility.starts.shape[1], bool), self.across
        )
        # What the findings call an error: a real query to which the mask leaves no key.
        self.blind = (visibility.tally.seen[row, queries] == 0) & (self.owners >= 0)
        self.blind &= visibility.described and not visibility.measured

    def panel(self, body: Scene) -> Panel:
        real = int((self.visibility.documents[self.row] != PAD).sum())
        caption = count(real, "real step" if self.visibility.described else "key")
        return Panel(f"Row {self.visibility.rows[self.row]}", caption, body)

    def cells(self, longest: int) -> Scene:
        """`longest` is the width of a key's name in any row, so that rows line up."""
        visibility, row = self.visibility, self.row
        strips = list(visibility.strips(row, self.queries))
        strengths = np.concatenate(
            [visibility.by_key(row, s[1], self.across).mean(0) for s in strips]
        )
        wrong = np.concatenate([self._wrong(part, seen) for part, _, seen in strips])
        signs = np.select(
            [wrong, self.unknown, strengths == 0, (strengths < 1) & (visibility.heads > 1)],
            [*"×?·+"],
            "#",
        ).tolist()
        tops, sides = self.names(np.array(self.keys)), [f"q{query}" for query in self.queries]
        sides = self.names(visibility.places[row, self.queries]) if visibility.aligned else sides
        pitch = 28 if max(strengths.shape) <= 16 else 20
        size = pitch - 2
        turned = longest > size - 2
        above = longest + 8 if turned else 20
        beside = round(max(text_width(name, "cell") for name in sides)) + 10
        left, top = _TITLE + beside + _BAR + 6, _TITLE + above + _BAR + 4
        items: list[Item] = []
        for n, name in enumerate(tops):
            label = Label(left + n * pitch + size / 2, _TITLE + above / 2, name)
            label = label._replace(ink="muted") if self.documents[n] == PAD else label
            upright = label._replace(y=_TITLE + above - 4, anchor="start", turned=True)
            items.append(upright if turned else label)
        addresses = {}
        for line, (name, owner) in enumerate(zip(sides, self.owners.tolist(), strict=True)):
            token, y = ("sees", row, self.queries[line]), top + line * pitch
            seen = " ".join(tops[n] for n in np.flatnonzero(strengths[line]))
            addresses[token] = f"{name} sees: {seen or 'none of these'}"
            face = Face(name, self.ink + max(owner, 0), owner == PAD, 0.06, token=token)
            own = face._replace(ink="fault", marked=True) if self.blind[line] else face
            items.append(Cell(_TITLE, y, beside, size, own))
            for n, sign in enumerate(signs[line]):
                x, strength = left + n * pitch, float(strengths[line, n])
                if not strength:
                    items.append(Label(x + size / 2, y + size / 2, sign, ink="muted"))
                    continue
                look = Face("", face.ink, tint=0.1 + 0.45 * strength, faded=owner == PAD)
                look = Face("×", "fault", tint=0.1 + 0.25 * strength) if sign == "×" else look
                lit = Face("", clear=True, token=token, pointed=True)
                items.append(Cell(x, y, size, size, look._replace(token=token)))
                items.append(Cell(x, _TITLE, size, above, lit))
        lines = [["", *map(_spoken, tops, self.documents)]]
        if visibility.documents[row].max() > 0:
            lines.insert(0, ["document", *(str(n) * (n >= 0) for n in self.documents.tolist())])
        for name, owner, blind, line_signs in zip(
            sides, self.owners, self.blind, signs, strict=True
        ):
            lines.append([_spoken(name, owner) + "!" * bool(blind), *line_signs])
        box = left, top, len(tops) * pitch - 2, len(sides) * pitch - 2
        return replace(self._framed(items, *box, _table(lines)), addresses=addresses)

    def overview(self) -> Scene:
        shares, wrong = self._binned()
        first, last = (self.visibility.query_name(self.row, self.queries[end]) for end in (0, -1))
        across = f"t{self.keys[0]}", f"t{self.keys[-1]}"
        unknown = np.broadcast_to(averaged(self.unknown[None], (1, _SIDE)) == 1, shares.shape)
        coarse = averaged(shares, _SKETCH)
        cases = averaged(wrong, _SKETCH) > 0, averaged(unknown, _SKETCH) == 1, coarse == 0
        signs = np.select([*cases, coarse < 1], [*"×?·+"], "#")
        span = f"{first} to {last} down, {' to '.join(across)} across; + is partly seen"
        words = "\n".join([span, *map("".join, signs)])

        # Even one seen cell in a pixel shows, and a fault is drawn larger than it is.
        pixels = np.where(unknown, len(_SHADES) - 1, np.ceil(shares * 6)).astype(np.uint8)
        drawn = image(pixels, (first, last), across, key=_SHADES, width=_SIDE, words=words)
        under = next(item for item in drawn.blocks[0].items if isinstance(item, Raster))
        marks = (averaged(wrong, (_SIDE // _MARK, _SIDE // _MARK)) > 0).astype(np.uint8)
        key = Face("", clear=True), Face("", "fault", tint=0.85)
        return overlay(drawn, drawing([under._replace(pixels=marks, key=key)], 0, 0))

    def _binned(self) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel, the share of its cells that are seen, and whether any is a fault."""
        visibility, row, shares, wrong = self.visibility, self.row, [], []
        edges = bin_edges(len(self.keys), _SIDE)
        faulty = sum(
            (n[row] for n in visibility.tally.faults.values()), np.zeros(visibility.shape[1])
        )
        for start, stop in pairwise(bin_edges(len(self.queries), _SIDE)):
            total, marks = (
                np.zeros(visibility.starts.shape[1], np.int32),
                np.zeros(visibility.starts.shape[1], bool),
            )
            for part, _, seen in visibility.strips(row, self.queries[start:stop]):
                total += seen.sum(0, dtype=np.int32)
                for cells in (
                    visibility.faults(row, part, seen).values() if faulty[part].any() else ()
                ):
                    marks |= cells.any(0)
            total, marks = (visibility.by_key(row, line, self.across) for line in (total, marks))
            marks[0] |= self.blind[start:stop].any()
            shares.append(np.add.reduceat(total, edges[:-1]) / np.diff(edges) / (stop - start))
            wrong.append(np.logical_or.reduceat(marks, edges[:-1]))
        return np.array(shares), np.array(wrong)

    def _wrong(self, part: slice, seen: np.ndarray) -> np.ndarray:
        faults = self.visibility.faults(self.row, part, seen).values()
        return self.visibility.by_key(self.row, sum(faults, np.zeros_like(seen)), self.across)

    def names(self, steps: np.ndarray) -> list[str]:
        field, options = self.field, self.options
        if field is None or not (field.holds_ids or "str" in field.dtype):
            return [f"t{step}" for step in steps]
        held = field.steps(int(self.visibility.rows[self.row]), steps)
        return [spell(step, options.vocab, undrawable=options.undrawable) for step in held]

    def _framed(self, items: list[Item], x: int, y: int, wide: int, tall: int, words: str) -> Scene:
        """With the name of each axis, and along it a bar in the colours of the documents."""
        above, beside = _AXES[self.visibility.measured]
        key = *(Face("", ink, tint=1) for ink in range(_COLOURS)), Face("", padding=True)
        top, side = (
            np.where(own == PAD, _COLOURS, (self.ink + own.clip(0)) % _COLOURS)
            for own in (a[bin_edges(len(a), 1024)[:-1]] for a in (self.documents, self.owners))
        )
        bottom = max(y + tall, length := text_width(beside, "body"))
        frame = (
            Label(x, 9, above, "body", "muted", "start"),
            Label(8, min(y + tall / 2, bottom - length / 2), beside, "body", "muted", turned=True),
            Raster(x, y - _BAR - 3, wide, _BAR, top[None], key),
            Raster(x - _BAR - 3, y, _BAR, tall, side[:, None], key),
        )
        return drawing([*items, *frame], x + max(wide, text_width(above, "body")), bottom, words)


def _spoken(name: str, document: int) -> str:
    return f"({name})" if document == PAD else name


def _table(lines: list[list[str]]) -> str:
    widths = [max(map(columns, column)) for column in zip(*lines, strict=True)]
    padded = (zip(line, widths, strict=True) for line in lines)
    return "\n".join(" ".join(" " * (n - columns(s)) + s for s, n in p).rstrip() for p in padded)
