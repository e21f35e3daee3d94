"""Every colour in seqviz. Rows follow Okabe and Ito's palette for colour-blind readers."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.wording import brief
from ..scene import CellFace, Ink, Raster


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
    scale: tuple[str, ...]  # evenly spaced, from level -1 to level 1

    def colour(self, ink: Ink) -> str:
        return getattr(self, ink) if isinstance(ink, str) else self.rows[ink % len(self.rows)]


class Paint(NamedTuple):
    fill: str  # empty, if the face is clear
    edge: str
    edge_width: float
    text: str
    hatching: str


# Vermilion is kept out of the rows, so that it always means a fault.
_THEMES = {
    "light": Palette(
        *("#ffffff", "#1f2933", "#5b6876", "#c84a00", "#8a6100", "#007a59", "#f5f7f9", "#ccd3db"),
        rows=("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#b8ab12", "#6b7280"),
        scale=("#3b1a70", "#7463ab", "#bcb6dc", "#f4f3f1", "#fccb88", "#e8921e", "#94500a"),
    ),
    "dark": Palette(
        *("#15191e", "#eef2f6", "#a3afbd", "#ff8a4c", "#f0c050", "#3fd0a4", "#1b2027", "#3b4450"),
        rows=("#3d97d6", "#e69f00", "#1db88c", "#d98cb7", "#8fd0f5", "#f0e442", "#a9b1bc"),
        scale=("#d6ccff", "#9783dd", "#52458c", "#23272e", "#7d5216", "#d9922a", "#ffdc9c"),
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


def paint_of(face: CellFace, palette: Palette) -> Paint:
    ink, back = palette.colour(face.ink), palette.background
    fill, edge, text, hatching = mix(back, ink, face.tint), ink, palette.text, palette.hatching
    edge_width = 3 if face.marked else 1.5
    if face.padding:
        fill = palette.padding
    if face.padding and not face.marked:
        edge, edge_width, text = palette.hatching, 1, palette.muted
    elif face.faded:
        fill, edge, edge_width, text = (
            mix(back, ink, face.tint / 4),
            mix(back, ink, 0.4),
            1,
            palette.muted,
        )
    if face.level is not None and not face.faded:
        fill = _on_scale(face.level, palette)
        text = "#000000" if _luminance(fill) > 0.18 else "#ffffff"
        hatching = mix(fill, text, 0.5)
        edge_width = edge_width if face.padding or face.marked else 2
    if face.clear:
        fill, hatching = "", mix(palette.muted, back, 0.25)
    return Paint(fill, edge, edge_width, text, hatching)


def _on_scale(level: float, palette: Palette) -> str:
    if math.isnan(level):
        return palette.text  # far from both ends, and not the green that means right
    place = (level + 1) / 2 * (len(palette.scale) - 1)
    below = min(int(place), len(palette.scale) - 2)
    return mix(palette.scale[below], palette.scale[below + 1], place - below)


@lru_cache(maxsize=1024)
def _luminance(colour: str) -> float:
    red, green, blue = ((value / 255) ** 2.2 for value in bytes.fromhex(colour[1:]))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def shades(raster: Raster, palette: Palette) -> np.ndarray:
    """RGBA. Shares get few levels, to keep files small, and only 0 and 1 take the end ones."""
    empty, pixels = mix(palette.padding, palette.hatching, 0.6), raster.pixels
    fills = [empty if face.padding else paint_of(face, palette).fill for face in raster.key]
    if not fills:
        fills = [mix(empty, palette.rows[0], n / 15) for n in range(16)]
        pixels = np.ceil(pixels * 14).astype(np.uint8) + (pixels >= 1)
    rgba = bytes.fromhex("".join(f"{fill[1:]}ff" if fill else "00000000" for fill in fills))
    return np.frombuffer(rgba, np.uint8).reshape(-1, 4)[pixels]
