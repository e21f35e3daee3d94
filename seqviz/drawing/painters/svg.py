"""A Scene as SVG. All copies of a token share one <g>, so CSS alone links them on hover.

There are no ids, and the style sheet holds nothing of one picture, so any number can share a page.
"""

from __future__ import annotations

import base64
import io
from collections import defaultdict
from functools import lru_cache
from html import escape
from importlib.resources import files

from ...core.wording import printable, shorten
from ..fonts import FONTS
from ..scene import Cell, Ink, Label, Link, Raster, Scene, Token
from .palette import Palette, paint_of, palette_for, shades
from .shapes import (
    CORNER,
    HATCH_WIDTH,
    UNDERLINE_WIDTH,
    hatching,
    page_size,
    placed,
    underline,
)

# For the page that holds pictures: addresses at the pointer, arrow keys, and seqviz.travel(svg).
SCRIPT = (files(__package__) / "tokens.js").read_text("utf-8")

_DARK_HOST = 'body[data-jp-theme-light="false"] .seqviz'
_FAMILIES = {
    True: "'DejaVu Sans Mono',Menlo,Consolas,monospace",
    False: "'DejaVu Sans','Segoe UI',Helvetica,Arial,sans-serif",
}
_STYLE = (
    ".seqviz text{white-space:pre}"
    ".seqviz .sv-token{cursor:default;outline:none!important}"
    ".seqviz .sv-token:is(:hover,:focus) rect{stroke:currentColor;stroke-width:3.5px}"
    ".seqviz .sv-token:is(:hover,:focus) text{font-weight:bold}"
    ".seqviz .sv-pointed{display:none;pointer-events:none}"
    ".seqviz .sv-token:is(:hover,:focus) .sv-pointed{display:inline}"
    ".seqviz .sv-away{opacity:.15}"
    f".seqviz .sv-dark,{_DARK_HOST} .sv-light{{display:none}}"
    f"{_DARK_HOST} .sv-dark{{display:inline}}"
) + "".join(
    f".seqviz .sv-{name}{{font-size:{font.size}px;font-family:{_FAMILIES[font.mono]}"
    + (";font-weight:bold}" if font.bold else "}")
    for name, font in FONTS.items()
)


def paint(scene: Scene, palette: Palette, scale: float = 1, *, follow: bool = False) -> str:
    """With `follow`, the picture is light or dark as JupyterLab is, whatever the palette."""
    pen = _Pen((palette_for("light"), palette_for("dark")) if follow else (palette,))
    groups: dict[Token | None, list[str]] = defaultdict(list)
    images = []
    for item, x, y in placed(scene):
        if isinstance(item, Cell):
            groups[item.face.token].append(pen.cell(item, x, y))
        elif isinstance(item, Label):
            groups[None].append(_text(item, x, y, pen.ink(item.ink)))
        elif isinstance(item, Link):
            groups[None].append(pen.link(item, x, y))
        else:
            images.append(pen.raster(item, x, y))
    body = images + groups.pop(None, [])
    for number, (token, cells) in enumerate(groups.items()):
        address = escape(shorten(scene.addresses.get(token, ""), 130))  # type: ignore[arg-type]
        # One stop for the Tab key, which would otherwise take a thousand presses to get past.
        body.append(
            f'<g class="sv-token" role="img" tabindex="{-1 if number else 0}" '
            f'aria-label="{address}"><title>{address}</title>{"".join(cells)}</g>'
        )
    width, height = page_size(scene)
    classes = "seqviz sv-travels" if scene.travels else "seqviz"
    text, background = pen.ink("text"), pen.either(*(p.background for p in pen.palettes))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="{classes}" '
        f'role="{"group" if groups else "img"}" aria-label="{escape(title_of(scene))}" '
        f'viewBox="0 0 {width} {height}" preserveAspectRatio="xMinYMin" '
        f'width="{width * scale:g}" height="{height * scale:g}" color="{text}" '
        f'style="max-width:100%;height:auto"><style>{_STYLE}{pen.dark_colours()}</style>'
        f'<rect width="{width}" height="{height}" fill="{background}"/>{"".join(body)}</svg>'
    )


def title_of(scene: Scene) -> str:
    return printable(next((block.words for block in scene.blocks if block.words), "seqviz"))


class _Pen:
    """Writes items in one palette, or in a light one that a dark host overrides."""

    def __init__(self, palettes: tuple[Palette, ...]) -> None:
        self.palettes, self._dark = palettes, set[str]()

    def either(self, light: str, dark: str | None = None) -> str:
        if dark is None:
            return light
        self._dark.add(dark)
        return f"var(--sv{dark[1:]},{light})"

    def dark_colours(self) -> str:
        variables = ";".join(f"--sv{colour[1:]}:{colour}" for colour in sorted(self._dark))
        return variables and f"{_DARK_HOST}{{{variables}}}"

    def ink(self, ink: Ink) -> str:
        return self.either(*(palette.colour(ink) for palette in self.palettes))

    def cell(self, cell: Cell, x: float, y: float) -> str:
        face, width, height = cell.face, cell.width, cell.height
        paints = [paint_of(face, palette) for palette in self.palettes]
        fill = "none" if face.clear else self.either(*(paint.fill for paint in paints))
        edge = self.either(*(paint.edge for paint in paints))
        text = self.either(*(paint.text for paint in paints))
        edge_width = min(paints[0].edge_width, width, height)
        inset = 0 if face.clear else edge_width
        drawn = (
            f'<rect x="{inset / 2:g}" y="{inset / 2:g}" width="{width - inset:g}" '
            f'height="{height - inset:g}" rx="{0 if face.clear else CORNER}" fill="{fill}" '
            f'stroke="{edge}" stroke-width="{edge_width:g}"/>'
        )
        if face.padding:
            hatch = self.either(*(paint.hatching for paint in paints))
            drawn += (
                f'<path d="{_hatching(width, height, edge_width)}" stroke="{hatch}" '
                f'stroke-width="{HATCH_WIDTH}"/>'
            )
        if face.underlined:
            (a, b), (c, d) = underline(width, height)
            drawn += (
                f'<path d="M{a} {b} {c} {d}" stroke="{edge}" stroke-width="{UNDERLINE_WIDTH}"/>'
            )
        drawn += _text(Label(width / 2, height / 2, face.text, "cell"), 0, 0, text)
        traits = "" if face.time is None else f' data-time="{face.time}"'
        if face.pointed:
            traits += ' class="sv-pointed"'
        return f'<g transform="translate({x + cell.x:g} {y + cell.y:g})"{traits}>{drawn}</g>'

    def link(self, link: Link, x: float, y: float) -> str:
        first, *rest = (f"{x + a:g} {y + b:g}" for a, b in link.points)
        return (
            f'<path d="M{first}{"C" if link.curved else "L"}{" ".join(rest)}" fill="none" '
            f'stroke="{self.ink(link.ink)}" stroke-width="{link.width}" stroke-linecap="round"/>'
        )

    def raster(self, raster: Raster, x: float, y: float) -> str:
        from PIL import Image

        names, drawn = ("sv-light", "sv-dark") if len(self.palettes) > 1 else ("",), ""
        for name, palette in zip(names, self.palettes, strict=True):
            file = io.BytesIO()
            Image.fromarray(shades(raster, palette)).save(file, "png")
            drawn += (
                f'<image class="{name}" x="{x + raster.x:g}" y="{y + raster.y:g}" '
                f'width="{raster.width:g}" height="{raster.height:g}" preserveAspectRatio="none" '
                f'style="image-rendering:pixelated" '
                f'href="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"/>'
            )
        return drawn


@lru_cache(maxsize=256)
def _hatching(width: float, height: float, edge: float) -> str:
    return "".join(f"M{a:g} {b:g} {c:g} {d:g}" for (a, b), (c, d) in hatching(width, height, edge))


def _text(label: Label, x: float, y: float, colour: str) -> str:
    if not label.text:
        return ""
    baseline = y + label.y + 0.35 * FONTS[label.style].size
    turn = f' transform="rotate(-90 {x + label.x:g} {y + label.y:g})"' if label.turned else ""
    return (
        f'<text x="{x + label.x:g}" y="{baseline:g}" class="sv-{label.style}" fill="{colour}" '
        f'text-anchor="{label.anchor}"{turn}>{escape(printable(label.text))}</text>'
    )
