"""What is inside the steps, of one field or of several in lanes: as numbers, or else as colours."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...core.reading import Field, Step
from ...core.wording import count, shorten
from ..fonts import drawable, text_width
from ..scene import CellFace, Scene, prose, stack
from . import scale
from .bars import Bar, bars
from .grid import CELL, GAP, Margin, cell_width, grid
from .overview import ZOOM, overview
from .panels import index_of, shape_caption
from .scale import Scale
from .spelling import spell_value
from .visible import VisibleCells

_MAX_BARS, _UNDER_A_MASK = 16, 300  # in rows, and in pixels
_MAX_NUMBER_LINES, _MAX_WORD_LINES, _MAX_WORDS = 36, 96, 1600
_MAX_PIXELS = 720  # across one bar
_MOST_BY_RANK = {0: 1, 1: 128, 2: 32, 3: 8, 4: 4}  # values drawn along each axis of a step


class Lane:
    """One field's drawn steps, each as a tile: a vector stands upright, and a matrix as it is."""

    def __init__(self, visible: VisibleCells, rows: list[int], stride: int, *, alone: bool) -> None:
        self.visible, self.field, self.rows, self.stride = visible, visible.field, rows, stride
        name = drawable(shorten(self.field.name, 24))
        self.name = name if visible.options.view == "aligned" else ""
        self.height, self.width = _tile_shape(self.field)
        self.pitch = self.width + (self.width > 1)  # matrices stand apart
        self.real = {row: visible.real(row)[::stride] for row in rows}
        self.tiles = {row: list(self._tiles(row)) for row in rows}
        kinds = {tile.dtype.kind for row in rows for tile in self.tiles[row] if tile is not None}
        # Ids and tags are names, not amounts.
        names = "f" not in kinds and not self.field.step_shape
        self.is_amounts = kinds <= set("biuf") and not (
            names and (visible.options.vocab or not alone)
        )
        self.scale: Scale | None = None

    def amounts(self, *, real: bool, rows: Sequence[int] = ()) -> Iterator[np.ndarray]:
        for row in rows or self.rows:
            tiles = zip(self.tiles[row], self.real[row], strict=True)
            if chosen := [t.ravel() for t, is_real in tiles if t is not None and is_real == real]:
                yield np.ma.concatenate(chosen).compressed().astype(float)

    @cached_property
    def finite(self) -> np.ndarray:
        return self.field.finite()

    def _tiles(self, row: int) -> Iterator[np.ndarray | None]:
        columns = self.visible.columns[:: self.stride]
        steps = self.field.steps(row, columns, _most(self.field))
        for column, is_real, step in zip(columns, self.real[row], steps, strict=True):
            if step is None or not step.values.size or not (is_real or self.field.axes):
                yield None
                continue
            tile = _as_tile(step)
            uneven = self.field.kind == "ragged" and tile.dtype.kind == "f" and np.isnan(tile).any()
            yield np.ma.masked_invalid(tile) if uneven and self.finite[row, column] else tile


def lanes_of(all_visible: Sequence[VisibleCells], *, together: bool) -> list[Lane]:
    """Fields whose steps have one shape share a scale, so that their colours can be compared."""
    lanes = []
    for visible in all_visible:
        group, rows, stride = all_visible if together else [visible], visible.rows.tolist(), 1
        if not _is_few(group):
            across = max(len(s.times) * _tile_shape(s.field)[1] for s in group)
            stride = max(1, math.ceil(across / _MAX_PIXELS))
            if len(rows) > _MAX_BARS:  # then the mask of all rows stands above them
                height = sum(max(_tile_shape(one.field)[0], 72) for one in all_visible)
                rows = rows[: max(2, _UNDER_A_MASK // height)]
        lanes.append(Lane(visible, rows, stride, alone=len(all_visible) == 1))
    for shape in {lane.field.step_shape for lane in lanes}:
        alike = [lane for lane in lanes if lane.is_amounts and lane.field.step_shape == shape]
        real = (values for lane in alike for values in lane.amounts(real=True))
        padding = (values for lane in alike for values in lane.amounts(real=False))
        shared = scale.scale_of(real, padding)
        for lane in alike:
            lane.scale = shared
    return lanes


def draw_lanes(lanes: Sequence[Lane]) -> Scene:
    all_visible, room = [lane.visible for lane in lanes], lanes[0].visible.options.width
    times = max((visible.times for visible in all_visible), key=len)
    body = _numbers(lanes, times) if _is_few(all_visible) else None
    if body and len(body.blocks) > 1 and any(lane.field.step_shape for lane in lanes):
        body = None
    as_numbers = body is not None
    body = body or _colours(lanes, times[:: lanes[0].stride])
    scales = {x.scale._replace(pale=as_numbers): x.name for x in lanes[::-1] if x.scale}
    legends = [
        one.legend(name if len(scales) > 1 else "") for one, name in reversed(scales.items())
    ]
    said = [prose(note, ink="muted", width=min(room, 760)) for note in _notes(lanes)]
    caption = prose(_caption(all_visible[0]), "mono", "muted", room) if len(lanes) == 1 else Scene()
    whole = Scene()
    if len(lanes[0].rows) < len(all_visible[0].rows):
        whole = overview(max(all_visible, key=lambda one: bool(one.options.marks)), hint=False)
    return stack(whole, stack(caption, body, *legends, *said, gap=8), gap=20)


def _caption(visible: VisibleCells) -> str:
    field = visible.field
    if field.axes:
        return f"{shape_caption(visible)} {field.dtype}"
    differ = "differ in shape, up to" if len(field.step_shapes) > 1 else "of shape"
    return f"steps {differ} {field.step_shape}" if field.step_shape else field.dtype


def _most(field: Field) -> int:
    return _MOST_BY_RANK.get(max(map(len, field.step_shapes), default=0), 2)


def _as_tile(step: Step) -> np.ndarray:
    return step.values.reshape(-1, step.values.shape[-1] if step.values.ndim > 1 else 1)


def _tile_shape(field: Field) -> tuple[int, int]:
    most = _most(field)
    cut = {tuple(min(size, most) for size in shape) for shape in field.step_shapes}
    tiles = [(math.prod(s[:-1]), s[-1]) if len(s) > 1 else (math.prod(s), 1) for s in cut]
    return max([1, *(h for h, _ in tiles)]), max([1, *(w for _, w in tiles)])


def _is_few(all_visible: Sequence[VisibleCells]) -> bool:
    """Whether every value can be written out."""
    shapes, rows = [_tile_shape(visible.field) for visible in all_visible], len(all_visible[0].rows)
    lines = rows * sum(height for height, _ in shapes)
    across = max(len(s.times) * w for s, (_, w) in zip(all_visible, shapes, strict=True))
    if set(shapes) == {(1, 1)}:  # these may continue underneath, but a tile is never cut in two
        return lines * across <= _MAX_WORDS and lines <= _MAX_WORD_LINES
    return lines <= _MAX_NUMBER_LINES and across * (CELL + GAP) <= all_visible[0].options.width


def _names(lanes: Sequence[Lane], row: int) -> list[str]:
    longest = max(len(lane.name) for lane in lanes)
    tags = [f"#{row}", *[""] * (len(lanes) - 1)]
    return [f"{tag} {lane.name:>{longest}}".strip() for tag, lane in zip(tags, lanes, strict=True)]


def _numbers(lanes: Sequence[Lane], times: range) -> Scene:
    pitch = max(lane.pitch for lane in lanes)
    lines: list[list[CellFace | None]] = []
    names, lengths = [], []
    for row in lanes[0].rows:
        for lane, name in zip(lanes, _names(lanes, row), strict=True):
            faces = dict(_faces(lane, row))
            height = max((down + 1 for _, down, _ in faces), default=1)
            lines += [
                [faces.get((t, down, across)) for t in range(len(times)) for across in range(pitch)]
                for down in range(height)
            ]
            names += [name] + [""] * (height - 1)
            lengths += [str(lane.visible.layout.lengths[row])] + [""] * (height - 1)
            if height > 1 or (lane is lanes[-1] and len(lanes) > 1):
                lines.append([None] * (len(times) * pitch))
                names.append("")
                lengths.append("")
    labels = [f"t{time}" if across == 0 else "" for time in times for across in range(pitch)]
    amounts = (face for line in lines for face in line if face and face.level is not None)
    least = min(cell_width(amounts, ()), 64), 23 if any(x.height > 1 for x in lanes) else CELL
    room = lanes[0].visible.options.width
    return grid(lines, names, labels, right=[Margin("len", lengths)], room=room, least=least)


def _faces(lane: Lane, row: int) -> Iterator[tuple[tuple[int, ...], CellFace]]:
    """By column, and by place in the tile."""
    visible = lane.visible
    pale = lane.scale and lane.scale._replace(pale=True)
    for t, (whole, tile) in enumerate(zip(visible.padded(row), lane.tiles[row], strict=True)):
        visible.note(whole, _address(lane, row, visible.times[t], whole))
        if tile is None:
            yield from () if whole.padding else [((t, 0, 0), whole)]
            continue
        inner = _inner_padding(lane, tile)
        pixels = pale.pixels(np.asarray(tile, float)) if pale else tile
        for place, value in np.ma.ndenumerate(tile):
            face = whole._replace(padding=whole.padding or bool(inner[place]))
            if pale:
                text = pale.spell(float(value)) if tile.dtype.kind == "f" else str(int(value))
                face = face._replace(text=text, level=scale.KEY[pixels[place]].level)
            else:
                face = face._replace(text=spell_value(value, visible.options.vocab))
            yield (t, *place), face


def _address(lane: Lane, row: int, column: int, face: CellFace) -> str:
    if lane.field.axes:
        return (lane.name or "padded") + index_of(lane.visible, str(row), str(column))
    return f"{lane.name or 'rows'}[{row}][{face.token[2] if face.token else column}]"


def _inner_padding(lane: Lane, tile: np.ndarray) -> np.ndarray:
    """The last lines and columns of a step, where they hold nothing but the pad value given."""
    pad = lane.visible.options.pad
    if pad is None or not lane.field.step_shape or not lane.field.axes:
        return np.zeros(tile.shape, bool)
    is_pad = (tile == pad) | ((tile != tile) & (pad != pad))
    down, across = (np.minimum.accumulate(is_pad.all(axis)[::-1])[::-1] for axis in (1, 0))
    return down[:, None] | across


def _colours(lanes: Sequence[Lane], times: range) -> Scene:
    longest = max(text_width(name, "mono") for name in _names(lanes, lanes[0].rows[-1]))
    room = min(lanes[0].visible.options.width - longest - 70, _MAX_PIXELS + 120)
    across = max(lane.pitch for lane in lanes)
    pitch = min(room / max(len(times), 1), 24 if across == 1 else 12 * across)
    worded = {
        (lane, row): lane.visible.padded(row)
        for lane in lanes
        for row in lane.rows
        if not lane.scale and len(times) * CELL <= room
    }
    needed = cell_width((face for faces in worded.values() for face in faces), ()) + GAP
    if worded and needed * len(times) <= room:
        pitch = max(pitch, needed)
    else:
        worded = {}
    lines, words = [], []
    for row in lanes[0].rows:
        for lane, name in zip(lanes, _names(lanes, row), strict=True):
            length, gap = lane.visible.layout.lengths[row], 12 if lane is lanes[0] else GAP + 1
            bar = Bar(lane.visible, row, name, f"{length:,}", gap, CELL)
            if faces := worded.get((lane, row)):
                lines.append(bar._replace(faces=faces))
                said = " ".join(face.text for face in faces if not face.padding)
            else:
                pixel = pitch / across if lane.width > 1 else min(12, max(1, 72 // lane.height))
                height = round(max(lane.height * pixel, 20))
                lines.append(bar._replace(height=height, pixels=_image(lane, row)))
                said = _in_words(lane, row)
            words.append((name, f"{count(int(length), 'step')}{said and ': '}{said}"))
    widest = max(len(name) for name, _ in words)
    drawn = bars(lines, times, pitch, "\n".join(f"{n:>{widest}}  {said}" for n, said in words))
    if worded or all(lane.scale for lane in lanes):
        return drawn
    hint = lanes[0].visible.options.zoom_hint or ZOOM
    words_left_out = f"Too many to spell: ids and words are left out. {hint}"
    return stack(drawn, prose(words_left_out, ink="muted"))


def _image(lane: Lane, row: int) -> np.ndarray:
    values = np.zeros((lane.height, len(lane.tiles[row]) * lane.pitch))
    held, inner = np.zeros((2, *values.shape), bool)
    for t, tile in enumerate(lane.tiles[row]):
        if tile is not None and lane.scale:
            place = np.s_[: len(tile), t * lane.pitch : t * lane.pitch + tile.shape[1]]
            values[place], held[place] = tile, ~np.ma.getmask(tile)
            inner[place] = lane.real[row][t] and _inner_padding(lane, tile)
    pixels = np.where(inner, scale.PADDING, lane.scale.pixels(values) if lane.scale else 0)
    return np.where(held, pixels, scale.NOTHING).astype(np.uint8)


def _in_words(lane: Lane, row: int) -> str:
    if not lane.scale:
        return ""
    parts = []
    for name, real in {"values": True, "padding": False}.items():
        low, high, finite = scale.extent(lane.amounts(real=real, rows=[row]))
        held = [] if finite else ["NaN or inf"]
        if low <= high:
            held.insert(0, " to ".join(dict.fromkeys(map(lane.scale.spell, (low, high)))))
        if held:
            parts.append(f"{name} {' and '.join(held)}")
    return "; ".join(parts)


def _notes(lanes: Sequence[Lane]) -> Iterator[str]:
    """All that the picture leaves out."""
    first, rows = lanes[0], len(lanes[0].visible.rows)
    parts = []
    if len(first.rows) < rows:
        parts.append(f"the first {len(first.rows)} of {rows:,} rows")
    if first.stride > 1:
        parts.append(f"one step in {first.stride:,}")
    if parts:
        yield f"Showing {' and '.join(parts)}. {first.visible.options.zoom_hint or ZOOM}"
    for lane in lanes:
        name, shape, most = lane.name and f"{lane.name}: ", lane.field.step_shape, _most(lane.field)
        if is_cut := max(shape, default=0) > most:
            yield f"{name}Showing the first {most} values along each axis of a step of {shape}."
        if len(shape) > 2:
            yield f"{name}The matrices of a step stand one below another."
        if lane.scale and (parts or is_cut) and len(bad := np.argwhere(~lane.finite)):
            row, column = bad[0]
            yield f"{name}NaN or inf in {count(len(bad), 'step')}, first in #{row} at t{column}."
    if first.visible.options.pad is not None and any(lane.field.step_shape for lane in lanes):
        pad = spell_value(first.visible.options.pad)
        yield f"Inside a step, last lines and columns that hold only {pad} are drawn as padding."
