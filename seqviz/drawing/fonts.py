"""Measure and wrap text without loading a font, so that all painters share one geometry."""

from __future__ import annotations

import re
import unicodedata
from contextvars import ContextVar
from typing import Literal, NamedTuple

from ..core.wording import printable

Style = Literal["title", "heading", "body", "mono", "strong", "small", "cell"]


class Font(NamedTuple):
    size: float
    mono: bool
    bold: bool = False


FONTS: dict[Style, Font] = {
    "title": Font(17, mono=False, bold=True),
    "heading": Font(14, mono=False, bold=True),
    "body": Font(13, mono=False),
    "mono": Font(13, mono=True),
    "strong": Font(13, mono=True, bold=True),
    "small": Font(11.5, mono=True),
    "cell": Font(14, mono=True),
}
# The characters for which the painter has no font, while `picture_of` lays a scene out for it.
UNDRAWABLE = ContextVar("undrawable", default=frozenset[str]())
_MONO_ADVANCE = 0.603
# Upper bounds for DejaVu Sans, in ems. Other sans fonts are narrower.
_ADVANCES = {
    **dict.fromkeys("abcdeghknopqsuvxyz0123456789_", 0.635),
    **dict.fromkeys(" ijl.,:;'|", 0.33),
    **dict.fromkeys("ftr()[]!-", 0.42),
    **dict.fromkeys("mwMW@%", 1.0),
}


def drawable(text: str) -> str:
    """With an escape for each character that is invisible, or that the painter cannot draw."""
    return printable(text, UNDRAWABLE.get())


def columns(text: str) -> int:
    """Terminal columns: two for CJK and emoji, none for combining marks."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def aligned(lines: list[list[str]], gap: str) -> str:
    """A table for a terminal, with each column aligned on the right."""
    widths = [max(map(columns, column)) for column in zip(*lines, strict=True)]
    table = []
    for line in lines:
        cells = zip(line, widths, strict=True)
        table.append(gap.join(" " * (width - columns(text)) + text for text, width in cells))
    return "\n".join(map(str.rstrip, table))


def text_width(text: str, style: Style) -> float:
    font = FONTS[style]
    if font.mono:
        return columns(text) * _MONO_ADVANCE * font.size
    ems = sum(_ADVANCES.get(c, 0.84 if c.isascii() else 1.25) for c in text)
    return ems * font.size * (1.12 if font.bold else 1)


def is_plain(text: str) -> bool:
    """Whether the fonts that come with matplotlib draw this, one glyph after another."""
    return text.isascii() or all(c < "\u0180" or c in "…␣✓•→" for c in text)


def wrap(text: str, style: Style, width: float) -> list[str]:
    lines, used = [""], 0.0
    for word in re.findall(r"\S+\s*|\s+", text):
        too_long = text_width(word, style) > width
        for piece in word if too_long else [word]:
            if used and used + text_width(piece.rstrip(), style) > width:
                lines.append("")
                used = 0
            lines[-1] += piece
            used += text_width(piece, style)
    return [line.rstrip() for line in lines]
