"""Text as outlines. Joining cached glyphs is many times faster than matplotlib's Text."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
from matplotlib import font_manager
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from ...core.wording import printable
from ..fonts import FONTS, Style, is_plain, text_width

_EM = 100
_ANCHORS = {"start": 0, "middle": 0.5, "end": 1}


def undrawable(characters: Iterable[str]) -> frozenset[str]:
    """Those for which no installed font has an outline."""
    return frozenset(c for c in characters if not is_plain(c) and _family_with(c) is None)


@lru_cache(maxsize=8192)
def outline(text: str, style: Style, anchor: str) -> Path:
    """With y downwards, centred on y = 0, and never wider than `text_width` promised."""
    room, size = text_width(text, style), FONTS[style].size / _EM
    text = printable(text, undrawable(text))
    if is_plain(text):
        glyphs = [_glyph(character, style) for character in text]
        edges = np.cumsum([0, *(advance for _, advance in glyphs)])
        moved = (
            path.vertices + np.array([x, 0])
            for (path, _), x in zip(glyphs, edges[:-1], strict=True)
        )
        vertices = np.concatenate(list(moved))
        codes, width = np.concatenate([np.asarray(path.codes) for path, _ in glyphs]), edges[-1]
    else:  # other scripts need fallback fonts, and shaping
        families = dict.fromkeys(filter(None, map(_family_with, text)))
        path = _text_path(text, _properties(style, *families))
        vertices, codes = np.asarray(path.vertices), np.asarray(path.codes)
        width = vertices[:, 0].max(initial=0)
    size = min(size, room / width) if width and room else size
    return Path((vertices - (width * _ANCHORS[anchor], 0.35 * _EM)) * (size, -size), codes)


def _properties(style: Style, *fallbacks: str) -> font_manager.FontProperties:
    font = FONTS[style]
    family = ["DejaVu Sans Mono" if font.mono else "DejaVu Sans", *fallbacks]
    # Few other fonts have a bold face.
    weight = "bold" if font.bold and {*fallbacks} <= {"DejaVu Sans"} else "normal"
    return font_manager.FontProperties(
        family=family, style="normal", variant="normal", weight=weight, stretch="normal"
    )


def _text_path(text: str, properties: font_manager.FontProperties) -> Path:
    # An escaped dollar sign keeps matplotlib from reading mathematics.
    return TextPath((0, 0), text.replace("$", r"\$"), _EM, properties)


@cache
def _glyph(character: str, style: Style) -> tuple[Path, float]:
    properties = _properties(style)
    font = font_manager.get_font(font_manager.findfont(properties))
    font.set_size(_EM, 72)
    advance = font.load_char(ord(character)).linearHoriAdvance / 65536
    if character == " ":
        return Path(np.zeros((1, 2)), [Path.MOVETO]), advance
    return _text_path(character, properties), advance


@cache
def _fallbacks() -> list[tuple[str, str]]:
    upright = (
        f for f in font_manager.fontManager.ttflist if (f.style, f.weight) == ("normal", 400)
    )
    # Last Resort draws a placeholder for everything; colour emoji have no plain outline.
    usable = {(f.name, f.fname) for f in upright if not ("Last Res" in f.name or "Color" in f.name)}
    return sorted(usable, key=lambda font: (font[0] != "DejaVu Sans", "Sans" not in font[0], font))


@lru_cache(maxsize=8192)
def _family_with(character: str) -> str | None:
    for family, file in _fallbacks():
        try:
            if font_manager.get_font(file).get_char_index(ord(character)):
                return family
        except (OSError, RuntimeError):  # matplotlib's list outlives uninstalled fonts
            continue
    return None
