"""Measures and outlines that the graphical painters share."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..scene import Item, Scene

MARGIN = 16
CORNER = 3.5
HATCH_WIDTH, UNDERLINE_WIDTH = 0.8, 2
_HATCH_PITCH = 8

Segment = tuple[tuple[float, float], tuple[float, float]]
Placed = tuple[Item, float, float]  # with the place on the page that its own x and y count from


def page_size(scene: Scene) -> tuple[int, int]:
    return math.ceil(scene.width) + 2 * MARGIN, math.ceil(scene.height) + 2 * MARGIN


def placed(scene: Scene) -> Iterator[Placed]:
    for block in scene.blocks:
        x, y = block.x + MARGIN, block.y + MARGIN
        for item in block.items:
            yield item, x, y


def underline(width: float, height: float) -> Segment:
    return (6, height - 5), (width - 6, height - 5)


def hatching(width: float, height: float, edge: float) -> list[Segment]:
    """Diagonals that stay inside a box's edge, so that no painter needs to clip."""
    width, height = width - 2 * edge, height - 2 * edge
    sums = range(_HATCH_PITCH // 2, int(width + height) - 2, _HATCH_PITCH) if width > 0 else ()
    return [
        (
            (edge + max(s - height, 0), edge + min(s, height)),
            (edge + min(s, width), edge + max(s - width, 0)),
        )
        for s in sums
    ]
