"""Every colour in seqviz. Rows follow Okabe and Ito's palette for colour-blind readers."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.typeset import brief
from ..scene import Face, Ink


class Palette(NamedTuple):
    background: str
    text: str
    muted: str
    fault: str
    warn: str
    good: str
    padding: str
    hatching: str
    rows: tuple[str, ...]

    def colour(self, ink: Ink) -> str:
        return getattr(self, ink) if isinstance(ink, str) else self.rows[ink % len(self.rows)]


class Paint(NamedTuple):
    fill: str
    edge: str
    edge_width: float
    text: str


# Vermilion is kept out of the rows, so that it always means a fault.
_THEMES = {
    "light": Palette(
        *("#ffffff", "#1f2933", "#5b6876", "#c84a00", "#8a6100", "#007a59", "#f5f7f9", "#ccd3db"),
        rows=("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#b8ab12", "#6b7280"),
    ),
    "dark": Palette(
        *("#15191e", "#eef2f6", "#a3afbd", "#ff8a4c", "#f0c050", "#3fd0a4", "#1b2027", "#3b4450"),
        rows=("#3d97d6", "#e69f00", "#1db88c", "#d98cb7", "#8fd0f5", "#f0e442", "#a9b1bc"),
    ),
}


def palette_for(theme: str) -> Palette:
    if not isinstance(theme, str) or theme not in _THEMES:
        raise ValueError(f'theme is {brief(theme)}, but it must be "light" or "dark".')
    return _THEMES[theme]


@lru_cache(maxsize=1024)
def mix(base: str, colour: str, share: float) -> str:
    pairs = zip(bytes.fromhex(base[1:]), bytes.fromhex(colour[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


def paint_of(face: Face, palette: Palette) -> Paint:
    ink, back = palette.colour(face.ink), palette.background
    if face.padding and not face.marked:
        return Paint(palette.padding, palette.hatching, 1, palette.muted)
    if face.faded:
        return Paint(mix(back, ink, 0.06), mix(back, ink, 0.4), 1, palette.muted)
    fill = palette.padding if face.padding else mix(back, ink, face.tint)
    return Paint(fill, ink, 3 if face.marked else 1.5, palette.text)


def shades(shares: np.ndarray, palette: Palette) -> np.ndarray:
    """RGB for a Raster. Few levels keep files small, and only 0 and 1 take the end ones."""
    empty, full = mix(palette.padding, palette.hatching, 0.6), palette.rows[0]
    levels = np.array([[*bytes.fromhex(mix(empty, full, n / 15)[1:])] for n in range(16)], np.uint8)
    return levels[np.ceil(shares * 14).astype(np.uint8) + (shares >= 1)]
