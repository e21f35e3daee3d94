"""Who sees whom: a line for each query, and a column for each key."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.masks.forms import Mask, read_mask
from ...core.masks.in_batch import in_record, unreadable
from ...core.masks.patterns import pattern_of
from ...core.masks.visibility import PAD, Visibility, declared
from ...core.reading import Batch, Field
from ...core.wording import count, listed, printable
from ..fonts import aligned, text_width
from ..scene import Cell, CellFace, Ink, Item, Label, Raster, Scene, drawing, prose, stack
from .overview import IMAGE_HEIGHT, averaged, bin_edges, image, with_marks
from .panels import Panel, arranged
from .spelling import spell
from .visible import Options, window

_ROWS, _MOST_STEPS, _MOST_CELLS = 4, 40, 2400  # the last two are for labelled cells
_SIDE, _BAR, _COLOURS, _TITLE = IMAGE_HEIGHT, 5, 7, 22
_FAINTEST = 0.35  # of a pixel in which any cell is seen
_AXES = {False: ("Keys", "Queries"), True: ("Change this step…", "…and this output moves")}


def draw_visibility(visibility: Visibility, field: Field | None, options: Options) -> Scene:
    """`field` holds the keys. `options.times` may be a pair: the queries, and the keys."""
    pair = isinstance(options.times, tuple) and len(options.times) == 2
    asked, times = options.times if pair else (None, options.times)  # type: ignore[misc]
    _, tall, wide = visibility.shape
    queries, keys = window(asked, tall, "times"), window(times, wide, "times")
    if visibility.aligned and not pair:
        offset = wide - tall
        queries = queries[max(keys.start - offset, 0) : max(keys.stop - offset, 0)] or queries
    labelled = max(len(queries), len(keys)) <= _MOST_STEPS
    room = min(_MOST_CELLS // (len(queries) * len(keys)), _ROWS) if labelled else _ROWS
    rows = _rows(visibility, options, room)
    grids = [_Grid(visibility, field, options, row, queries, keys) for row in rows]
    if labelled:
        longest = max(text_width(name, "mono") for grid in grids for name in grid.names(keys))
        panels = [grid.panel(grid.cells(round(longest))) for grid in grids]
    else:
        panels = [grid.panel(grid.overview()) for grid in grids]
    body = arranged(panels, options.width) if visibility.rows.any() else panels[0].body
    words = " ".join(_notes(visibility, grids, labelled=labelled))
    width = min(options.width, max(body.width, 560))
    return stack(body, prose(words, ink="muted", width=width) if words else Scene(), gap=10)


def _notes(visibility: Visibility, grids: list[_Grid], *, labelled: bool) -> Iterator[str]:
    blocks, rows = visibility.blocks, visibility.rows
    if visibility.tally.faults:
        yield "Faults are vermilion (×)." if labelled else "Faults are vermilion."
    if labelled and visibility.measured:
        yield "A stronger colour moves more."
    if labelled and visibility.tally.heads_differ:
        yield "Only some heads see a faint cell."
    if blocks is not None and (blocks >= 0).sum(1).max() > visibility.starts.shape[1]:
        yield "Steps were changed in blocks."
    if any(grid.unknown.any() for grid in grids):
        yield f"{'Steps with a ?' if labelled else 'Dark grey steps'} were not changed."
    if not labelled:
        yield "Queries run down, keys across; blue is seen. For labels, pass times=slice(0, 24)."
    if len(grids) < len(rows):
        drawn = listed(rows[[grid.row for grid in grids]])
        yield f"Drew rows {drawn} of {len(rows):,}: pick others with rows=."


def masks_in(batch: Batch, options: Options) -> Iterator[Scene]:
    """A section for each query-by-key mask of a record, zoomed as its main field is."""
    for entry, mask, visibility, field in in_record(batch):
        own = (
            options if field is batch.main else replace(options, vocab=None, rows=None, times=None)
        )
        yield _headed(printable(entry.name), mask, visibility, field, own)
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
        return options.rows[:room].tolist()
    if options.rows is not None:
        return list(window(options.rows, len(visibility.rows), "rows")[: 4 * room])
    return sorted(np.argsort(~visibility.faulty.any(1), kind="stable")[:room].tolist())


@dataclass
class _Grid:
    """The part of one row that is drawn."""

    visibility: Visibility
    field: Field | None
    options: Options
    row: int
    queries: range
    keys: range

    def __post_init__(self) -> None:
        visibility, row = self.visibility, self.row
        self.number = int(visibility.rows[row])  # in the caller's batch
        self.owners = visibility.owners[row, self.queries]
        self.documents = visibility.documents[row, self.keys]
        self.blind = visibility.blind[row, self.queries]
        self.unknown = ~self._by_key(np.ones(visibility.starts.shape[1], bool))
        self.ink = 0  # of its first document: colours run on across rows, as in their own view
        if self.field and self.field.layout.has_documents:
            self.ink = int((self.field.layout.documents[: self.number].max(1) + 1).sum())

    def panel(self, body: Scene) -> Panel:
        real = int((self.visibility.documents[self.row] != PAD).sum())
        caption = count(real, "real step" if self.visibility.described else "key")
        return Panel(f"Row {self.number}", caption, body)

    def names(self, steps: Any) -> list[str]:
        field = self.field
        if field is None or not (field.holds_ids or "str" in field.dtype):
            return [f"t{step}" for step in steps]
        held = field.steps(self.number, np.array(steps))
        return [spell(step, self.options.vocab) for step in held]

    def cells(self, longest: int) -> Scene:
        """`longest` is the width of a key's name in any row, so that rows line up."""
        strengths, signs = self._signs()
        tops, sides = self.names(self.keys), [f"q{query}" for query in self.queries]
        if self.visibility.aligned:
            sides = self.names(self.visibility.places[self.row, self.queries])
        pitch = 28 if max(strengths.shape) <= 16 else 20
        size = pitch - 2
        turned = longest > size - 2
        above = longest + 8 if turned else 20
        beside = round(max(text_width(name, "cell") for name in sides)) + 10
        left, top = _TITLE + beside + _BAR + 6, _TITLE + above + _BAR + 4
        items: list[Item] = []
        y = _TITLE + (above - 4 if turned else above / 2)
        table = [[""]]
        for n, name in enumerate(tops):
            is_pad, x = self.documents[n] == PAD, left + n * pitch + size / 2
            ink: Ink = "muted" if is_pad else "text"
            items.append(Label(x, y, name, "mono", ink, "start" if turned else "middle", turned))
            table[0].append(CellFace(name, padding=is_pad).in_text())
        addresses = {}
        for line, (name, owner) in enumerate(zip(sides, self.owners.tolist(), strict=True)):
            token, y = ("sees", self.row, self.queries[line]), top + line * pitch
            seen = " ".join(tops[n] for n in np.flatnonzero(strengths[line]))
            addresses[token] = f"{name} sees: {seen or 'none of these'}"
            own = self.ink + max(owner, 0)
            query = CellFace(name, own, owner == PAD, 0.06, token=token)
            if self.blind[line]:
                query = query._replace(ink="fault", marked=True)
            items.append(Cell(_TITLE, y, beside, size, query))
            table.append([query.in_text(), *signs[line]])
            for n, sign in enumerate(signs[line]):
                x, strength = left + n * pitch, float(strengths[line, n])
                if not strength:
                    items.append(Label(x + size / 2, y + size / 2, sign, ink="muted"))
                    continue
                look = CellFace(
                    "", own, tint=0.1 + 0.45 * strength, faded=owner == PAD, token=token
                )
                if sign == "×":
                    look = CellFace("×", "fault", tint=0.1 + 0.25 * strength, token=token)
                lit = CellFace("", clear=True, token=token, pointed=True)
                items += [Cell(x, y, size, size, look), Cell(x, _TITLE, size, above, lit)]
        if self.visibility.documents[self.row].max() > 0:
            table.insert(0, ["document", *("" if n == PAD else str(n) for n in self.documents)])
        box = left, top, len(tops) * pitch - 2, len(sides) * pitch - 2
        return replace(self._framed(items, *box, aligned(table, " ")), addresses=addresses)

    def _signs(self) -> tuple[np.ndarray, list[list[str]]]:
        """For each cell, how strongly it is seen, and its sign in the text."""
        part = slice(self.queries.start, self.queries.stop)
        heads = self.visibility.read(self.row, part)
        strengths = self._by_key(heads).mean(0)
        some_heads = (strengths < 1) & (self.visibility.heads > 1)
        cases = [self._wrong(part, heads.any(0)), self.unknown, strengths == 0, some_heads]
        return strengths, np.select(cases, ["×", "?", "·", "+"], "#").tolist()

    def overview(self) -> Scene:
        """Each line of pixels stands for a run of queries."""
        visibility, row, shares, wrong = self.visibility, self.row, [], []
        for start, stop in pairwise(bin_edges(len(self.queries), _SIDE)):
            total, marks = np.int32(0), np.zeros(len(self.keys), bool)
            for part, _, seen in visibility.strips(row, self.queries[start:stop]):
                total += seen.sum(0, dtype=np.int32)
                if visibility.faulty[row, part].any():
                    marks |= self._wrong(part, seen).any(0)
            marks[0] |= self.blind[start:stop].any()
            shares.append(averaged(self._by_key(total)[None] / (stop - start), (1, _SIDE))[0])
            wrong.append(marks)
        pixels = np.array(shares)
        pixels = np.where(pixels > 0, pixels.clip(_FAINTEST), 0)
        first, last = (visibility.query_name(row, self.queries[end]) for end in (0, -1))
        across = f"t{self.keys[0]}", f"t{self.keys[-1]}"
        drawn = image(pixels, (first, last), across, width=_SIDE, keep_thin_lines=True)
        drawn = with_marks(drawn, averaged(self.unknown[None], (1, _SIDE // 5)) == 1, "muted")
        return with_marks(drawn, np.array(wrong), "fault")

    def _by_key(self, columns: Any) -> np.ndarray:
        return self.visibility.by_key(self.row, columns, slice(self.keys.start, self.keys.stop))

    def _wrong(self, part: slice, seen: Any) -> np.ndarray:
        faults = self.visibility.faults(self.row, part, seen).values()
        return self._by_key(sum(faults, np.zeros_like(seen)))

    def _framed(self, items: list[Item], x: int, y: int, wide: int, tall: int, words: str) -> Scene:
        """With the name of each axis, and along it a bar in the colours of the documents."""
        above, beside = _AXES[self.visibility.measured]
        key = *(CellFace("", ink, tint=1) for ink in range(_COLOURS)), CellFace("", padding=True)
        top, side = (
            np.where(own == PAD, _COLOURS, (self.ink + own) % _COLOURS)[:: len(own) // 1024 + 1]
            for own in (self.documents, self.owners)
        )
        bottom = max(y + tall, length := text_width(beside, "body"))
        frame = (
            Label(x, 9, above, "body", "muted", "start"),
            Label(8, min(y + tall / 2, bottom - length / 2), beside, "body", "muted", turned=True),
            Raster(x, y - _BAR - 3, wide, _BAR, top[None], key),
            Raster(x - _BAR - 3, y, _BAR, tall, side[:, None], key),
        )
        return drawing([*items, *frame], x + max(wide, text_width(above, "body")), bottom, words)
