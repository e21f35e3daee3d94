"""Who sees whom: a line for each query, and a column for each key."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ...core.reading import Field
from ...core.sight import PAD, Sight
from ...core.typeset import columns, listed, text_width
from ..scene import Cell, Face, Item, Label, Raster, Scene, Token, drawing, prose, stack
from .panels import Panel, arranged
from .sheet import Options, window
from .spelling import spell

_MOST_ROWS, _MOST_STEPS, _MOST_CELLS = 4, 40, 2400  # the last two are for labelled cells
_SIDE, _MARK, _BAR, _COLOURS = 384, 6, 5, 7
_AXES = {
    False: ("Keys", "Queries"),
    True: ("Change this step…", "…and this output moves"),
}


def draw_sight(sight: Sight, field: Field | None, options: Options, *, measured: bool) -> Scene:
    """`field` holds the keys. `options.times` may be a pair: the queries, and the keys."""
    pair = isinstance(options.times, tuple) and len(options.times) == 2
    asked, times = options.times if pair else (None, options.times)  # type: ignore[misc]
    keys = window(times, sight.shape[2], "times")
    queries = window(asked, sight.shape[1], "times")
    if sight.aligned and not pair:
        offset = sight.shape[2] - sight.shape[1]
        queries = queries[max(keys.start - offset, 0) : max(keys.stop - offset, 0)] or queries
    labelled = max(len(queries), len(keys)) <= _MOST_STEPS
    rows = _rows(sight, options, _MOST_CELLS // (len(queries) * len(keys)) if labelled else 4)
    panels = []
    for row in rows:
        grid = _Grid(sight, field, options, row, queries, keys)
        body = grid.cells(*_AXES[measured]) if labelled else grid.overview(*_AXES[measured])
        panels.append(Panel(f"Row {sight.rows[row]}" if len(sight.rows) > 1 else "", "", body))
    notes = ["× is a fault."] * bool(sight.tally.faults) if labelled else []
    if not labelled:
        notes.append(
            f"Too big to label: a pixel may stand for many cells{_fault_words(sight)}. "
            "To zoom, pass times=slice(0, 24)."
        )
    elif measured or sight.tally.heads_differ:
        notes.append("Darker moves more." if measured else "Paler (+): only some heads see it.")
    if sight.blocks is not None and (sight.blocks < 0).any():
        notes.append("Grey (?) was not changed.")
    if len(rows) < len(sight.rows):
        notes.append(f"Drew rows {listed(rows)} of {len(sight.rows):,}: choose others with rows=.")
    body = panels[0].body if len(sight.rows) == 1 else arranged(panels, options.width)
    width = min(options.width, max(body.width, 520))
    return stack(body, prose(" ".join(notes), ink="muted", width=width) if notes else Scene())


def _fault_words(sight: Sight) -> str:
    return ", and faults are vermilion (×)" if sight.tally.faults else ""


def _rows(sight: Sight, options: Options, room: int) -> list[int]:
    """Those asked for, or else a few, the faulty ones first."""
    if options.rows is not None:
        return list(window(options.rows, len(sight.rows), "rows")[: 4 * max(room, 1)][:16])
    blind = (sight.tally.seen == 0) & (sight.owners != PAD)
    faulty = sum(sight.tally.faults.values(), blind).any(1)
    return sorted(np.argsort(~faulty, kind="stable")[: min(room, _MOST_ROWS)].tolist())


class _Grid:
    """One row of the batch."""

    def __init__(
        self,
        sight: Sight,
        field: Field | None,
        options: Options,
        row: int,
        queries: range,
        keys: range,
    ) -> None:
        self.sight, self.field, self.options, self.row = sight, field, options, row
        self.queries, self.keys, self.across = queries, keys, slice(keys.start, keys.stop)
        self.owners = sight.owners[row, queries.start : queries.stop]
        self.documents = sight.documents[row, self.across]
        self.blind = sight.tally.seen[row, queries.start : queries.stop] == 0
        blocks = sight.blocks
        self.unknown = np.zeros(len(keys), bool) if blocks is None else blocks[row, self.across] < 0

    def cells(self, above: str, beside: str) -> Scene:
        sight, row = self.sight, self.row
        strips = list(sight.strips(row, self.queries))
        strengths = np.concatenate([sight.by_key(row, s[1], self.across).mean(0) for s in strips])
        wrong = np.concatenate([self._wrong(part, seen) for part, _, seen in strips])
        tops = self._names(np.array(self.keys))
        sides = [f"q{query}" for query in self.queries]
        if sight.aligned:
            sides = self._names(sight.places[row, self.queries])
        pitch = 28 if max(strengths.shape) <= 16 else 20
        label = round(max(text_width(name, "cell") for name in sides)) + 10
        left, top = 22 + label + _BAR + 5, 38 + _BAR + 7
        size = len(tops) * pitch - 2, len(sides) * pitch - 2
        items = self._frame(left, top, *size, above, beside)
        for n, (name, document) in enumerate(zip(tops, self.documents, strict=True)):
            x, ink = left + n * pitch + pitch / 2 - 1, "muted" if document == PAD else "text"
            items.append(Label(x, top - _BAR - 14, name[:3], "mono", ink))  # type: ignore[arg-type]
        addresses: dict[Token, str] = {}
        lines = [["", *map(_spoken, tops, self.documents)]]
        if sight.documents[row].max() > 0:
            lines.insert(0, ["document", *(str(n) if n >= 0 else "" for n in self.documents)])
        for line, (name, owner) in enumerate(zip(sides, self.owners.tolist(), strict=True)):
            token, y = ("sight", row, self.queries[line]), top + line * pitch
            seen = [tops[n] for n in np.flatnonzero(strengths[line])]
            addresses[token] = f"{name} sees {' '.join(seen) or 'nothing here'}"
            face = Face(name, max(owner, 0), owner == PAD, 0.08, token=token)
            blind = bool(self.blind[line]) and owner != PAD and not self.unknown.any()
            own = face._replace(ink="fault", marked=True) if blind else face
            items.append(Cell(22, y, label, pitch - 2, own))
            lines.append([_spoken(name, owner) + "!" * blind])
            for n, strength in enumerate(strengths[line].tolist()):
                x, sign = left + n * pitch, "?" if self.unknown[n] else "·"
                if strength:
                    sign = "×" if wrong[line, n] else "+" if sight.heads > 1 > strength else "#"
                    look = Face("", face.ink, tint=0.1 + 0.5 * strength, faded=owner == PAD)
                    look = Face("×", "fault", tint=0.1 + 0.25 * strength) if sign == "×" else look
                    items.append(Cell(x, y, pitch - 2, pitch - 2, look._replace(token=token)))
                else:
                    items.append(Label(x + pitch / 2 - 1, y + pitch / 2 - 1, sign, ink="muted"))
                lines[-1].append(sign)
        scene = self._scene(items, left + size[0], top + size[1], above, beside, _table(lines))
        return Scene(scene.blocks, scene.width, scene.height, addresses)

    def overview(self, above: str, beside: str) -> Scene:
        shares, wrong = self._binned()
        down, across = (
            [f"{letter}{steps[0]}", f"{letter}{steps[-1]}"]
            for letter, steps in (("qt"[self.sight.aligned], self.queries), ("t", self.keys))
        )
        left, top = 36 + round(text_width(down[1], "small")), 48
        tall = min(_SIDE, 28 * len(self.queries))
        key = [Face("", tint=0.04), *(Face("", 0, tint=0.2 + n / 10) for n in range(1, 7))]
        pixels = np.ceil(shares * 6).astype(np.uint8)
        pixels[:, _pooled(self.unknown[None], 1, _SIDE)[0] == 1] = len(key)
        items = self._frame(left, top, _SIDE, tall, above, beside)
        items.append(Raster(left, top, _SIDE, tall, pixels, (*key, Face("", padding=True))))
        if wrong.any():
            marks = (_pooled(wrong, _SIDE // _MARK, _SIDE // _MARK) > 0).astype(np.uint8)
            key = [Face("", clear=True), Face("", "fault", tint=0.85)]
            items.append(Raster(left, top, _SIDE, tall, marks, tuple(key)))
        items += [
            Label(left - 12, top + 7, down[0], "small", "muted", "end"),
            Label(left - 12, top + tall - 7, down[1], "small", "muted", "end"),
            Label(left, top - 17, across[0], "small", "muted", "start"),
            Label(left + _SIDE, top - 17, across[1], "small", "muted", "end"),
        ][len(self.queries) == 1 :]
        coarse = _pooled(shares, 12, 36)
        signs = np.array([*"·+#"])[(coarse > 0).astype(int) + (coarse == 1)]
        signs[:, _pooled(self.unknown[None], 1, 36)[0] == 1] = "?"
        signs[_pooled(wrong, 12, 36) > 0] = "×"
        span = f"{down[0]} to {down[1]} down, {across[0]} to {across[1]} across"
        words = "\n".join([span, *map("".join, signs)])
        return self._scene(items, left + _SIDE, top + tall, above, beside, words)

    def _binned(self) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel, the share of its cells that are seen, and whether any is a fault."""
        sight, row, shares, wrong = self.sight, self.row, [], []
        edges = _edges(len(self.keys), _SIDE)
        faulty = sum((n[row] for n in sight.tally.faults.values()), np.zeros(sight.shape[1]))
        for start, stop in pairwise(self.queries.start + _edges(len(self.queries), _SIDE)):
            total, marks = np.zeros((2, len(self.keys)), np.int32)
            for part, _, seen in sight.strips(row, range(start, stop)):
                total += sight.by_key(row, seen.sum(0, dtype=np.int32), self.across)
                marks += self._wrong(part, seen, pooled=True) if faulty[part].any() else 0
            shares.append(np.add.reduceat(total, edges[:-1]) / np.diff(edges) / (stop - start))
            wrong.append(np.add.reduceat(marks, edges[:-1]) > 0)
        return np.array(shares), np.array(wrong)

    def _wrong(self, part: slice, seen: np.ndarray, pooled: bool = False) -> np.ndarray:
        cells = np.zeros_like(seen)
        for faults in self.sight.faults(self.row, part, seen).values():
            cells |= faults
        return self.sight.by_key(self.row, cells.any(0) if pooled else cells, self.across)

    def _names(self, steps: np.ndarray) -> list[str]:
        field, options = self.field, self.options
        if field is None or not (field.holds_ids or "str" in field.dtype):
            return [f"t{step}" for step in steps]
        held = field.steps(int(self.sight.rows[self.row]), steps)
        return [spell(step, options.vocab, undrawable=options.undrawable) for step in held]

    def _frame(self, x: int, y: int, wide: int, tall: int, above: str, beside: str) -> list[Item]:
        """The names of the axes, and along each a bar in the colours of the documents."""
        key = (*(Face("", ink, tint=1) for ink in range(_COLOURS)), Face("", padding=True))
        top, side = (
            np.where(own == PAD, _COLOURS, own.clip(0) % _COLOURS)[_edges(len(own), 1024)[:-1]]
            for own in (self.documents, self.owners)
        )
        return [
            Label(x, 9, above, "body", "muted", "start"),
            Raster(x, y - _BAR - 3, wide, _BAR, top[None], key),
            Raster(x - _BAR - 3, y, _BAR, tall, side[:, None], key),
        ]

    def _scene(
        self, items: list[Item], wide: float, tall: float, above: str, beside: str, words: str
    ) -> Scene:
        wide = max(wide, items[0].x + text_width(above, "body"))  # type: ignore[union-attr]
        return drawing(items, wide, tall, words)


def _spoken(name: str, document: int) -> str:
    return f"({name})" if document == PAD else name


def _table(lines: list[list[str]]) -> str:
    widths = [max(map(columns, column)) for column in zip(*lines, strict=True)]
    padded = (zip(line, widths, strict=True) for line in lines)
    return "\n".join(" ".join(" " * (n - columns(s)) + s for s, n in p).rstrip() for p in padded)


def _edges(size: int, most: int) -> np.ndarray:
    return np.arange(min(size, most) + 1) * size // min(size, most)


def _pooled(values: np.ndarray, down: int, across: int) -> np.ndarray:
    rows, keys = _edges(len(values), down), _edges(values.shape[1], across)
    sums = np.add.reduceat(np.add.reduceat(values * 1.0, rows[:-1]), keys[:-1], 1)
    return sums / np.outer(np.diff(rows), np.diff(keys))
