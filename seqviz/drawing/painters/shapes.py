"""Measures and outlines that the graphical painters share."""

from __future__ import annotations

MARGIN = 16
CORNER = 3.5
HATCH_WIDTH = 0.8
_HATCH_PITCH = 8

Segment = tuple[tuple[float, float], tuple[float, float]]


def hatching(width: float, height: float) -> list[Segment]:
    """Diagonals that stay inside a box, so that no painter needs to clip."""
    width, height = width - 2, height - 2
    sums = range(_HATCH_PITCH // 2, int(width + height) - 2, _HATCH_PITCH) if width > 0 else ()
    return [
        ((1 + max(s - height, 0), 1 + min(s, height)), (1 + min(s, width), 1 + max(s - width, 0)))
        for s in sums
    ]
