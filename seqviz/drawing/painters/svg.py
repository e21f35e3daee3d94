"""A Scene as SVG. All copies of a token share one <g>, so CSS alone links them on hover.

There are no ids, and the style sheet holds no colour, so any number of pictures can share a page.
"""

from __future__ import annotations

import base64
import io
import math
from collections import defaultdict
from functools import lru_cache
from html import escape

from ...core.typeset import FONTS, printable, shorten, text_width
from ..scene import Cell, Label, Link, Raster, Scene, Token
from .palette import Palette, paint_of, shades
from .shapes import CORNER, HATCH_WIDTH, MARGIN, hatching

_ADDRESS_LINE = 24
_FAMILIES = {
    True: "'DejaVu Sans Mono',Menlo,Consolas,monospace",
    False: "'DejaVu Sans','Segoe UI',Helvetica,Arial,sans-serif",
}
_STYLE = (
    ".seqviz text{white-space:pre}"
    ".seqviz .sv-token{cursor:default}"
    ".seqviz .sv-token:hover rect{stroke:currentColor;stroke-width:3.5px}"
    ".seqviz .sv-token:hover text{font-weight:bold}"
    ".seqviz .sv-token:hover .sv-address{display:inline;pointer-events:none}"
) + "".join(
    f".seqviz .sv-{name}{{font-size:{font.size}px;font-family:{_FAMILIES[font.mono]}"
    + (";font-weight:bold}" if font.bold else "}")
    for name, font in FONTS.items()
)


def paint(scene: Scene, palette: Palette, scale: float = 1) -> str:
    top = MARGIN + (_ADDRESS_LINE if scene.addresses else 0)
    groups: dict[Token | None, list[str]] = defaultdict(list)
    for block in scene.blocks:
        x, y = block.x + MARGIN, block.y + top
        for item in block.items:
            if isinstance(item, Cell):
                groups[item.face.token].append(_cell(item, x, y, palette))
            elif isinstance(item, Label):
                groups[None].append(_label(item, x, y, palette.colour(item.ink)))
            elif isinstance(item, Link):
                groups[None].append(_link(item, x, y, palette))
            else:
                groups[None].append(_raster(item, x, y, palette))
    body = groups.pop(None, [])
    addresses = {token: shorten(text, 130) for token, text in scene.addresses.items()}
    for token, cells in groups.items():
        address = escape(addresses.get(token, ""))  # type: ignore[arg-type]
        body.append(
            f'<g class="sv-token"><title>{address}</title>{"".join(cells)}<text display="none" '
            f'class="sv-address sv-mono" x="{MARGIN}" y="{MARGIN + 10}" fill="currentColor">'
            f"{address}</text></g>"
        )
    widest = max([scene.width, *(text_width(text, "mono") for text in addresses.values())])
    width, height = math.ceil(widest + 2 * MARGIN), math.ceil(scene.height + top + MARGIN)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="seqviz" role="img" '
        f'aria-label="{escape(_title(scene))}" viewBox="0 0 {width} {height}" '
        f'width="{width * scale:g}" height="{height * scale:g}" color="{palette.text}" '
        f'style="max-width:100%;height:auto"><style>{_STYLE}</style>'
        f'<rect width="{width}" height="{height}" fill="{palette.background}"/>'
        f"{''.join(body)}</svg>"
    )


def page(scene: Scene, palette: Palette) -> str:
    hint = "<p>Point at a token to follow it through the panels.</p>" if scene.addresses else ""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(_title(scene))}</title>"
        f'<body style="background:{palette.background};color:{palette.muted};font:15px sans-serif">'
        f"{hint}{paint(scene, palette)}</body></html>"
    )


def _title(scene: Scene) -> str:
    return printable(next((block.words for block in scene.blocks if block.words), "seqviz"))


def _cell(cell: Cell, x: float, y: float, palette: Palette) -> str:
    x, y, paint = x + cell.x, y + cell.y, paint_of(cell.face, palette)
    inset = min(paint.edge_width, cell.width, cell.height)
    drawn = (
        f'<rect x="{x + inset / 2:g}" y="{y + inset / 2:g}" width="{cell.width - inset:g}" '
        f'height="{cell.height - inset:g}" rx="{CORNER}" fill="{paint.fill}" '
        f'stroke="{paint.edge}" stroke-width="{inset:g}"/>'
    )
    if cell.face.padding:
        drawn += (
            f'<path transform="translate({x:g} {y:g})" d="{_hatching(cell.width, cell.height)}" '
            f'stroke="{palette.hatching}" stroke-width="{HATCH_WIDTH}"/>'
        )
    middle = Label(cell.width / 2, cell.height / 2, cell.face.text, "cell")
    return drawn + _label(middle, x, y, paint.text)


@lru_cache(maxsize=256)
def _hatching(width: float, height: float) -> str:
    return "".join(f"M{a:g} {b:g} {c:g} {d:g}" for (a, b), (c, d) in hatching(width, height))


def _label(label: Label, x: float, y: float, colour: str) -> str:
    if not label.text:
        return ""
    baseline = y + label.y + 0.35 * FONTS[label.style].size
    return (
        f'<text x="{x + label.x:g}" y="{baseline:g}" class="sv-{label.style}" fill="{colour}" '
        f'text-anchor="{label.anchor}">{escape(printable(label.text))}</text>'
    )


def _link(link: Link, x: float, y: float, palette: Palette) -> str:
    first, *rest = (f"{x + a:g} {y + b:g}" for a, b in link.points)
    return (
        f'<path d="M{first}{"C" if link.curved else "L"}{" ".join(rest)}" fill="none" '
        f'stroke="{palette.colour(link.ink)}" stroke-width="{link.width}" stroke-linecap="round"/>'
    )


def _raster(raster: Raster, x: float, y: float, palette: Palette) -> str:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(shades(raster.shares, palette)).save(file, "png")
    return (
        f'<image x="{x + raster.x:g}" y="{y + raster.y:g}" width="{raster.width:g}" '
        f'height="{raster.height:g}" preserveAspectRatio="none" style="image-rendering:pixelated" '
        f'href="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"/>'
    )
