"""The panels that views are made of, and the links between them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.layout import offsets
from ...core.wording import listed
from ..fonts import text_width
from ..scene import MAX_WIDTH, Face, Label, Link, Scene, drawing, overlay, prose, stack
from .grid import Margin, grid, line_middle
from .strip import Group, StripCell, strip
from .visible import VisibleCells

_LINK_ROOM, _CAPTION_ROOM = 100, 290


class Panel(NamedTuple):
    heading: str
    caption: str
    body: Scene
    lanes: Sequence[int] = ()  # the row on each line, if links can reach them


def ragged(visible: VisibleCells) -> Panel:
    rows = visible.rows.tolist()
    lines: list[list[Face | None]] = [[*visible.unpadded(row)] for row in rows]
    times = visible.times[: max(map(len, lines))]
    for row, line in zip(rows, lines, strict=True):
        for time, face in zip(times, line, strict=False):
            visible.note(face, f"rows[{row}][{time}]")
        line += [None] * (len(times) - len(line))
    body = grid(
        lines,
        _tags(rows),
        [f"t{t}" for t in times],
        right=_margins(visible, rows),
        room=visible.options.width,
    )
    return Panel("Ragged", _typed(visible, f"lengths = {listed(visible.layout.lengths)}"), body)


def padded(visible: VisibleCells) -> Panel:
    rows = visible.rows.tolist()
    heading = "Padded on the left" if visible.layout.side == "left" else "Padded"
    lines = [visible.padded(row) for row in rows]
    table = _table(visible, "padded", lines, rows, rows, margins=_margins(visible, rows)[:1])
    return table._replace(heading=heading, caption=_typed(visible, shape_caption(visible)))


def mask(visible: VisibleCells) -> Panel:
    rows = visible.rows.tolist()
    lines = [[f._replace(text="0" if f.padding else "1") for f in visible.padded(r)] for r in rows]
    for row, line in zip(rows, lines, strict=True):
        for time, face in zip(visible.times, line, strict=True):
            visible.note(face, f"mask[{row}, {time}]")
    sums = Margin("sum", [str(length) for length in visible.layout.lengths[rows]])
    body = grid(
        lines,
        _tags(rows),
        [f"t{time}" for time in visible.times],
        right=[sums],
        room=visible.options.width,
    )
    shape = f"(batch={len(visible.layout.lengths)}, time={visible.layout.width})"
    return Panel("Mask: 1 on real steps", f"{shape}\nkey_padding_mask is the inverse", body)


def by_length(visible: VisibleCells, *, to_pack: bool) -> Panel:
    layout, rows = visible.layout, _sorted_rows(visible)
    lines, counts = [visible.padded(row) for row in rows], []
    if to_pack:
        if visible.is_shifted:
            lines = [visible.unpadded(row) for row in rows]
            lines = [line + [visible.filler()] * (len(visible.times) - len(line)) for line in lines]
        sizes = [str(size) for size in layout.batch_sizes[visible.times.start : visible.times.stop]]
        counts = [Margin("batch_sizes", sizes + [""] * (len(visible.times) - len(sizes)), "strong")]
    slots = layout.unsorted_indices[rows].tolist()
    table = _table(visible, "sorted", lines, rows, slots, _margins(visible, rows), counts)
    caption = f"sorted_indices = {listed(layout.sorted_indices)}"
    if not to_pack:
        caption += (
            f"\nsorted = padded{index_of(visible, 'sorted_indices', ':').replace(', :]', ']')}"
        )
    return table._replace(heading="Sorted, longest first", caption=caption)


def restored(visible: VisibleCells) -> Panel:
    rows = visible.rows.tolist()
    lines = [visible.padded(row) for row in rows]
    table = _table(visible, "", lines, rows, rows, _margins(visible, rows)[:1])
    caption = (
        f"unsorted_indices = {listed(visible.layout.unsorted_indices)}\n"
        f"sorted{index_of(visible, 'unsorted_indices', ':').replace(', :]', ']')}"
    )
    return table._replace(heading="Back in the first order", caption=caption)


def packed(visible: VisibleCells) -> Panel:
    sizes, slots = visible.layout.batch_sizes, visible.layout.unsorted_indices
    starts, groups = offsets(sizes), []
    lines = {row: visible.unpadded(row) for row in _sorted_rows(visible)}
    for i, time in enumerate(range(visible.times.start, min(visible.times.stop, len(sizes)))):
        live = ((row, line[i]) for row, line in lines.items() if i < len(line))
        entries = [StripCell(starts[time] + slots[row], face, f"#{row}") for row, face in live]
        groups.append(Group(f"t{time}", starts[time], sizes[time], entries))
    direction = "along each line" if visible.field.time_first else "down each column"
    caption = f"batch_sizes = {listed(sizes, 20)}"
    return _joined(visible, "data", groups, f"Packed: read {direction}, skip the padding", caption)


def flat(visible: VisibleCells) -> Panel:
    starts, groups = offsets(visible.layout.lengths), []
    for row in visible.rows.tolist():
        cells = zip(visible.times, visible.unpadded(row), strict=False)
        entries = [StripCell(starts[row] + time, face, f"t{time}") for time, face in cells]
        groups.append(Group(f"#{row}", starts[row], visible.layout.lengths[row], entries))
    caption = f"offsets = {listed(starts, 20)}"
    return _joined(visible, "values", groups, "Flat: one row after another", caption)


def arranged(panels: list[Panel], room: float = MAX_WIDTH, *, linked: bool = False) -> Scene:
    """Side by side as far as they fit, then underneath."""
    shelves: list[list[Panel]] = [[]]
    for panel in panels:
        if shelves[-1] and _lefts([*shelves[-1], panel], linked)[-1] > room:
            shelves.append([])
        shelves[-1].append(panel)
    return stack(*(_shelf(shelf, room, linked) for shelf in shelves), gap=20)


def _header(panel: Panel, room: float) -> Scene:
    width = max(panel.body.width, room)
    caption = prose(panel.caption, "mono", "muted", width)
    return stack(prose(panel.heading, "heading", width=width), caption, gap=2)


def _lefts(panels: list[Panel], linked: bool) -> list[float]:
    """Where each panel of a shelf starts, and then where the last one ends."""
    lefts, end = [0.0], 0.0
    for panel, following in zip(panels, [*panels[1:], panels[-1]], strict=True):
        gap = _LINK_ROOM if linked and panel.lanes and following.lanes else 40
        end = lefts[-1] + max(panel.body.width, _header(panel, _CAPTION_ROOM).width)
        lefts.append(round(max(lefts[-1] + panel.body.width + gap, end + 30)))
    return [*lefts[:-1], end]


def _shelf(panels: list[Panel], room: float, linked: bool) -> Scene:
    headers = [_header(panel, _CAPTION_ROOM) for panel in panels[:-1]]
    lefts = _lefts(panels, linked)
    headers.append(_header(panels[-1], min(room - lefts[-2], 760)))
    top = max(header.height for header in headers) + 8
    parts: list[Scene] = []
    for panel, header, left in zip(panels, headers, lefts, strict=False):
        parts += [drawing((), 0, 0, "")] if parts else []
        parts += [header.moved(left, 0), panel.body.moved(left, top)]
    for (one, left), (other, right) in pairwise(zip(panels, lefts, strict=False)):
        if linked and one.lanes and other.lanes:
            parts.append(_links(one, other, left + one.body.width, right).moved(0, top))
    return overlay(*parts)


def _links(one: Panel, other: Panel, start: float, end: float) -> Scene:
    # Reach over the room that a title below the grid adds to the row labels.
    labels = other.body.blocks[0].items[: len(other.lanes)]
    end += min(i.x - text_width(i.text, "mono") for i in labels if isinstance(i, Label)) - 8
    middle, links = (start + end) / 2, []
    for line, row in enumerate(one.lanes):
        a, b = line_middle(line), line_middle(other.lanes.index(row))
        links.append(Link(((start, a), (middle, a), (middle, b), (end, b)), row, 2.2, curved=True))
    return drawing(links, end, 0)


def _table(
    visible: VisibleCells,
    name: str,
    lines: list[list[Face]],
    rows: list[int],
    places: list[int],
    margins: list[Margin],
    counts: Sequence[Margin] = (),
) -> Panel:
    """A padded tensor's cells, with time running down if it is time-first."""
    pattern = name + index_of(visible, "{0}", "{1}")
    for place, line in zip(places, lines, strict=True) if name else ():
        for time, face in zip(visible.times, line, strict=True):
            visible.note(face, pattern.format(place, time))
    times, room = [f"t{time}" for time in visible.times], visible.options.width
    if visible.field.time_first:
        turned = list(zip(*lines, strict=True))
        return Panel(
            "", "", grid(turned, times, _tags(rows), right=counts, below=margins, room=room)
        )
    body = grid(lines, _tags(rows), times, right=margins, below=counts, room=room)
    return Panel("", "", body, rows if len(body.blocks) == 1 else ())


def _joined(
    visible: VisibleCells, name: str, groups: list[Group], heading: str, caption: str
) -> Panel:
    for entry in (entry for group in groups for entry in group.entries):
        visible.note(entry.face, f"{name}[{entry.place}]")
    shape = (int(visible.layout.lengths.sum()), *visible.field.step_shape)
    return Panel(heading, f"{name} {shape}   {caption}", strip(name, groups, visible.options.width))


def _tags(rows: list[int]) -> list[str]:
    return [f"#{row}" for row in rows]


def _sorted_rows(visible: VisibleCells) -> list[int]:
    return visible.rows[np.argsort(visible.layout.unsorted_indices[visible.rows])].tolist()


def _margins(visible: VisibleCells, rows: list[int]) -> list[Margin]:
    lengths, now = visible.layout.lengths[rows].tolist(), visible.options.step
    margins = [Margin("len", [str(length) for length in lengths])]
    if now is not None or visible.options.playing:
        lasts = [length - 1 for length in lengths]
        if visible.reads_columns:
            lasts = [visible.layout.width - 1] * len(rows)
        final = [f"t{t}{' ' if now is None or now < t else '✓'}" if t >= 0 else "" for t in lasts]
        margins.append(Margin("h_n", final, "small" if visible.field.time_first else "mono"))
    return margins


def _axes(visible: VisibleCells) -> tuple[int, int]:
    return visible.field.axes or ((1, 0) if visible.field.time_first else (0, 1))


def index_of(visible: VisibleCells, row: str, time: str) -> str:
    named = dict(zip(_axes(visible), (row, time), strict=True))
    return f"[{', '.join(named.get(axis, ':') for axis in range(max(named) + 1))}]"


def shape_caption(visible: VisibleCells) -> str:
    sizes = [str(size) for size in visible.field.step_shape]
    named = (f"batch={len(visible.layout.lengths)}", f"time={visible.layout.width}")
    for axis, text in sorted(zip(_axes(visible), named, strict=True)):
        sizes.insert(axis, text)
    return f"({', '.join(sizes)})"


def _typed(visible: VisibleCells, caption: str) -> str:
    field, step = visible.field, visible.field.step_shape
    caption += "" if field.kind == "ragged" else f" {field.dtype}"
    if len(field.step_shapes) > 1:
        return f"{caption}\nsteps differ in shape, up to {step}"
    return f"{caption}\neach cell is a step of shape {step}" if step else caption
