"""Measures and outlines that the graphical painters share."""

from __future__ import annotations

MARGIN = 16
CORNER = 3.5
HATCH_WIDTH, UNDERLINE_WIDTH = 0.8, 2
_HATCH_PITCH = 8

Segment = tuple[tuple[float, float], tuple[float, float]]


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
