"""The panels that views are made of, and the links between them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.layout import offsets
from ...core.wording import listed
from ..fonts import text_width
from ..scene import MAX_WIDTH, CellFace, Label, Link, Scene, drawing, overlay, prose, stack
from .grid import Margin, grid, line_middle
from .strip import Group, StripCell, strip
from .visible import VisibleCells

_LINK_ROOM, _CAPTION_ROOM = 100, 290
Lines = dict[int, list[CellFace]]  # by row, in the order in which they are drawn


class Panel(NamedTuple):
    heading: str
    caption: str
    body: Scene
    lanes: Sequence[int] = ()  # the row on each line, if links can reach them


def ragged(visible: VisibleCells) -> Panel:
    lines = {row: visible.unpadded(row) for row in visible.rows.tolist()}
    _note(visible, "rows[{}][{}]", lines)
    caption = _typed(visible, f"lengths = {listed(visible.layout.lengths)}")
    return Panel("Ragged", caption, _time_across(visible, lines, _margins(visible, lines)))


def padded(visible: VisibleCells) -> Panel:
    lines = _padded(visible)
    _note(visible, "padded" + index_of(visible, "{0}", "{1}"), lines)
    heading = "Padded on the left" if visible.layout.side == "left" else "Padded"
    caption = _typed(visible, shape_caption(visible))
    return _tensor(visible, heading, caption, lines, [_lengths(visible, lines)])


def mask(visible: VisibleCells) -> Panel:
    lines = {
        row: [face._replace(text="0" if face.padding else "1") for face in line]
        for row, line in _padded(visible).items()
    }
    _note(visible, "mask[{}, {}]", lines)
    body = _time_across(visible, lines, [_lengths(visible, lines, "sum")])
    shape = f"(batch={len(visible.layout.lengths)}, time={visible.layout.width})"
    return Panel("Mask: 1 on real steps", f"{shape}\nkey_padding_mask is the inverse", body)


def by_length(visible: VisibleCells, *, to_pack: bool) -> Panel:
    layout, times, lines, counts = visible.layout, visible.times, {}, []
    for row in _sorted_rows(visible):
        line = visible.unpadded(row) if to_pack and visible.is_shifted else visible.padded(row)
        lines[row] = line + [visible.filler()] * (len(times) - len(line))
    by_slot = {layout.unsorted_indices[row]: line for row, line in lines.items()}
    _note(visible, "sorted" + index_of(visible, "{0}", "{1}"), by_slot)
    caption = f"sorted_indices = {listed(layout.sorted_indices)}"
    if to_pack:
        sizes = [str(size) for size in layout.batch_sizes[visible.window]]
        counts = [Margin("batch_sizes", sizes + [""] * (len(times) - len(sizes)), "strong")]
    else:
        caption += (
            f"\nsorted = padded{index_of(visible, 'sorted_indices', ':').replace(', :]', ']')}"
        )
    margins = _margins(visible, lines)
    return _tensor(visible, "Sorted, longest first", caption, lines, margins, counts)


def restored(visible: VisibleCells) -> Panel:
    lines = _padded(visible)
    caption = (
        f"unsorted_indices = {listed(visible.layout.unsorted_indices)}\n"
        f"sorted{index_of(visible, 'unsorted_indices', ':').replace(', :]', ']')}"
    )
    return _tensor(visible, "Back in the first order", caption, lines, [_lengths(visible, lines)])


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


def _padded(visible: VisibleCells) -> Lines:
    return {row: visible.padded(row) for row in visible.rows.tolist()}


def _note(visible: VisibleCells, address: str, lines: Lines) -> None:
    """Record where each token stands. The address has a place for its line and for its time."""
    for place, line in lines.items():
        for time, face in zip(visible.times, line, strict=False):
            visible.note(face, address.format(place, time))


def _time_across(
    visible: VisibleCells, lines: Lines, right: list[Margin], below: Sequence[Margin] = ()
) -> Scene:
    times = [f"t{time}" for time in visible.times[: max(map(len, lines.values()))]]
    faces = [line + [None] * (len(times) - len(line)) for line in lines.values()]
    return grid(faces, _tags(lines), times, right=right, below=below, room=visible.options.width)


def _tensor(
    visible: VisibleCells,
    heading: str,
    caption: str,
    lines: Lines,
    margins: list[Margin],
    counts: Sequence[Margin] = (),
) -> Panel:
    """A padded tensor's cells, with time running down if it is time-first."""
    if not visible.field.time_first:
        body = _time_across(visible, lines, margins, counts)
        return Panel(heading, caption, body, list(lines) if len(body.blocks) == 1 else ())
    turned, times = list(zip(*lines.values(), strict=True)), [f"t{time}" for time in visible.times]
    body = grid(
        turned, times, _tags(lines), right=counts, below=margins, room=visible.options.width
    )
    return Panel(heading, caption, body)


def _joined(
    visible: VisibleCells, name: str, groups: list[Group], heading: str, caption: str
) -> Panel:
    for entry in (entry for group in groups for entry in group.entries):
        visible.note(entry.face, f"{name}[{entry.place}]")
    shape = (int(visible.layout.lengths.sum()), *visible.field.step_shape)
    return Panel(heading, f"{name} {shape}   {caption}", strip(name, groups, visible.options.width))


def _tags(rows: Lines) -> list[str]:
    return [f"#{row}" for row in rows]


def _sorted_rows(visible: VisibleCells) -> list[int]:
    return visible.rows[np.argsort(visible.layout.unsorted_indices[visible.rows])].tolist()


def _lengths(visible: VisibleCells, rows: Lines, title: str = "len") -> Margin:
    return Margin(title, [str(visible.layout.lengths[row]) for row in rows])


def _margins(visible: VisibleCells, rows: Lines) -> list[Margin]:
    """The lengths and, beside a time step, where each row's state becomes final."""
    layout, now, margins = visible.layout, visible.options.step, [_lengths(visible, rows)]
    if now is not None or visible.options.playing:
        ends = (layout.width if visible.reads_columns else layout.lengths[row] for row in rows)
        final = [f"t{n - 1}{' ' if now is None or now < n - 1 else '✓'}" if n else "" for n in ends]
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
