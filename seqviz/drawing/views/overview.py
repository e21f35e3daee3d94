"""A batch too big to label: its mask as an image, and the staircase of batch_sizes."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ...core.layout import mask_of
from ...core.wording import listed
from ..fonts import text_width
from ..scene import Cell, CellFace, Ink, Item, Label, Raster, Scene, drawing, overlay, prose, stack
from .panels import Panel, arranged, shape_caption
from .visible import VisibleCells

ZOOM = "To zoom, pass rows=slice(0, 16), times=slice(0, 24)."
_WIDTH, IMAGE_HEIGHT = 400, 260
_MARK = 5  # the least size of a mark, in pixels


def overview(visible: VisibleCells, *, hint: bool = True) -> Scene:
    layout, times = visible.layout, visible.times
    lengths = layout.lengths[visible.rows]
    turned = visible.field.time_first
    bins = (_WIDTH, IMAGE_HEIGHT) if turned else (IMAGE_HEIGHT, _WIDTH)
    if layout._holes is not None:
        shares = averaged(mask_of(layout, visible.rows, times), bins)
    elif layout.side == "left":
        shares = _runs(lengths - (layout.width - times.stop), len(times), bins)[:, ::-1]
    else:
        shares = _runs(lengths - times.start, len(times), bins)
    ends = [
        (f"#{visible.rows[0]}", f"#{visible.rows[-1]}"),
        (f"t{times.start}", f"t{times.stop - 1}"),
    ]
    mask = image(shares.T, *ends[::-1]) if turned else image(shares, *ends)
    mask = marked(visible, mask, turned=turned)
    stairs = _runs(np.sort(lengths)[::-1] - times.start, len(times), (IMAGE_HEIGHT, _WIDTH))[::-1]
    sizes = f"batch_sizes = {listed(layout.batch_sizes, 3)}"
    if len(lengths) < len(layout.lengths):
        sizes = "counting only the rows shown"
    spread = f"lengths {lengths.min():,} to {lengths.max():,}, median {np.median(lengths):,.10g}"
    panels = [
        Panel("Mask: real steps in blue", f"{shape_caption(visible)}\n{spread}", mask),
        Panel("Rows still running", sizes, image(stairs, (f"{len(lengths):,}", "0"), ends[1])),
    ]
    left_out = "Too big to label: values are left out, and a pixel may stand for many cells. "
    left_out += visible.options.zoom_hint or ZOOM
    words = prose(left_out, ink="muted", width=min(visible.options.width, 900)) if hint else Scene()
    return stack(arranged(panels, visible.options.width), words, gap=12)


def marked(visible: VisibleCells, drawn: Scene, *, turned: bool = False) -> Scene:
    """An `image` of a batch, with its marks."""
    for ink, cells in reversed(visible.options.marks.items()):
        flags = cells[visible.rows, visible.window]
        drawn = with_marks(drawn, flags.T if turned else flags, ink)
    words = "\n".join(visible.marks_in_words())
    return overlay(drawn, drawing((), 0, 0, words)) if words else drawn


def with_marks(drawn: Scene, flags: np.ndarray, ink: Ink) -> Scene:
    """An `image`, with the places where `flags` is True in this ink, each large enough to see."""
    if not flags.any():
        return drawn
    under = next(item for item in drawn.blocks[0].items if isinstance(item, Raster))
    bins = round(under.height) // _MARK, round(under.width) // _MARK
    pixels = (averaged(flags, bins) > 0).astype(np.uint8)
    key = CellFace("", clear=True), CellFace("", ink, tint=1)
    return overlay(drawn, drawing([under._replace(pixels=pixels, key=key)], 0, 0))


def bin_edges(size: int, most: int) -> np.ndarray:
    bins = min(size, most)
    return np.arange(bins + 1) * size // max(bins, 1)


def averaged(mask: np.ndarray, bins: tuple[int, int]) -> np.ndarray:
    rows, times = map(bin_edges, mask.shape, bins)
    lines = [mask[start:stop].sum(axis=0) for start, stop in pairwise(rows)]
    return np.add.reduceat(lines, times[:-1], axis=1) / np.outer(np.diff(rows), np.diff(times))


def _runs(lengths: np.ndarray, width: int, bins: tuple[int, int]) -> np.ndarray:
    """`averaged` for a right-padded mask, without building it."""
    rows, times = bin_edges(len(lengths), bins[0]), bin_edges(width, bins[1])
    heights, widths, lengths = np.diff(rows), np.diff(times), lengths.clip(0, width)
    if not width:
        return np.zeros((len(heights), 1))
    # A row fills the bins before the one that it ends in, and a part of that one.
    line, last = np.repeat(np.arange(len(heights)), heights), np.searchsorted(times[1:], lengths)
    ending, part = np.zeros((2, len(heights), len(widths)))
    np.add.at(ending, (line, last), 1)
    np.add.at(part, (line, last), (lengths - times[last]) / widths[last])
    return (heights[:, None] - ending.cumsum(axis=1) + part) / heights[:, None]


def image(
    pixels: np.ndarray,
    down: tuple[str, str],
    across: tuple[str, str],
    *,
    key: tuple[CellFace, ...] = (),
    width: int = _WIDTH,
    words: str = "",
    keep_thin_lines: bool = False,
) -> Scene:
    """With the names of the ends of its axes. Without `words`, its text is a sketch of it."""
    left, height = round(max(text_width(text, "small") for text in down)) + 8, IMAGE_HEIGHT
    items: list[Item] = [
        Raster(left, 0, width, height, pixels, key),
        Label(left - 8, 7, down[0], "small", "muted", "end"),
        Label(left - 8, height - 7, down[1], "small", "muted", "end"),
        Label(left, height + 12, across[0], "small", "muted", "start"),
        Label(left + width, height + 12, across[1], "small", "muted", "end"),
    ]
    if key:  # some of its colours may be the page's
        items.append(Cell(left, 0, width, height, CellFace("", clear=True)))
    if not words:
        levels = averaged(pixels, (8, 48)) * 3
        coarse = np.maximum(np.rint(levels), (levels > 0) & keep_thin_lines).astype(int)
        lines = ["".join(".:+#"[level] for level in line) for line in coarse]
        words = "\n".join(
            [f"{down[0]} to {down[1]} down, {across[0]} to {across[1]} across", *lines]
        )
    return drawing(items, left + width, height + 20, words)
