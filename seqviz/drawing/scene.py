"""A picture as plain geometry, in CSS pixels with y downwards. Views build it; painters read it.

Colours are named by role (an "ink") and become real colours only in `painters.palette`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from .fonts import Style, drawable, text_width, wrap

MAX_WIDTH = 1060  # wider pictures shrink in a notebook, so grids and prose wrap here
PROSE_WIDTH = 680

# An int is a row, which keeps one colour in every panel.
Ink = int | Literal["text", "muted", "fault", "warn", "good"]
Token = tuple[str, int, int]  # field, row, position among that row's real steps


class CellFace(NamedTuple):
    """What a cell shows, wherever it is put: its text, colour and marks."""

    text: str
    ink: Ink = "muted"
    padding: bool = False  # hatched
    tint: float = 0.25  # how much of the ink is in the fill
    marked: bool = False  # heavy outline in the picture, »guillemets« in the text
    faded: bool = False
    token: Token | None = None  # cells that share one light up together
    time: int | None = None  # when an RNN reads it
    level: float | None = None  # its place on the colour scale, from -1 to 1, or NaN
    clear: bool = False  # no fill, so that the image below shows
    underlined: bool = False
    pointed: bool = False  # drawn only while its token is pointed at or focused

    def in_text(self) -> str:
        """The cell as a terminal shows it."""
        text = f"({self.text})" if self.padding else self.text
        return f"»{text}«" if self.marked else text


class Cell(NamedTuple):
    """A rounded box with its top left corner at x, y. With no text it serves as a bar."""

    x: float
    y: float
    width: float
    height: float
    face: CellFace


class Label(NamedTuple):
    """One line of text, centred on y."""

    x: float
    y: float
    text: str
    style: Style = "mono"
    ink: Ink = "text"
    anchor: Literal["start", "middle", "end"] = "middle"
    turned: bool = False  # reads upwards


class Link(NamedTuple):
    """A line through points; if curved, one cubic Bezier with four of them."""

    points: tuple[tuple[float, float], ...]
    ink: Ink = "muted"
    width: float = 1
    curved: bool = False


class Raster(NamedTuple):
    """An image, under all other items.

    Each pixel is the index of a face in `key`, or with no key a share from 0 to 1, drawn in blue.
    """

    x: float
    y: float
    width: float
    height: float
    pixels: np.ndarray
    key: tuple[CellFace, ...] = ()


Item = Cell | Label | Link | Raster


class Block(NamedTuple):
    """Items that belong together, offset by x, y.

    As text, a block is a table with a line for each y and a column for each x, unless it brings
    its own `words`.
    """

    items: tuple[Item, ...]
    words: str | None = None
    x: float = 0
    y: float = 0


@dataclass(frozen=True)
class Scene:
    blocks: tuple[Block, ...] = ()
    width: float = 0
    height: float = 0
    addresses: Mapping[Token, str] = field(default_factory=dict)  # shown where one points
    travels: bool = False  # its tokens are drawn padded, sorted and packed

    def moved(self, x: float, y: float) -> Scene:
        blocks = tuple(block._replace(x=block.x + x, y=block.y + y) for block in self.blocks)
        return replace(self, blocks=blocks, width=self.width + x, height=self.height + y)


def drawing(items: Iterable[Item], width: float, height: float, words: str | None = None) -> Scene:
    return Scene((Block(tuple(items), words),), width, height)


def prose(text: str, style: Style = "body", ink: Ink = "text", width: float = PROSE_WIDTH) -> Scene:
    """Text wrapped to a width. Line breaks and indents are kept, so it can hold code."""
    paragraphs = [drawable(line) for line in text.split("\n")]
    lines = [line for paragraph in paragraphs for line in wrap(paragraph, style, width)]
    pitch = {"title": 26, "heading": 23}.get(style, 19)
    labels = [Label(0, (i + 0.5) * pitch, s, style, ink, "start") for i, s in enumerate(lines)]
    widest = max(text_width(line, style) for line in lines)
    return drawing(labels, widest, pitch * len(lines), "\n".join(paragraphs))


def overlay(*scenes: Scene) -> Scene:
    return Scene(
        tuple(block for scene in scenes for block in scene.blocks),
        max((scene.width for scene in scenes), default=0),
        max((scene.height for scene in scenes), default=0),
        {token: text for scene in scenes for token, text in scene.addresses.items()},
        any(scene.travels for scene in scenes),
    )


def stack(*scenes: Scene, gap: float = 4) -> Scene:
    """One below another. A wide gap is also a blank line in the text."""
    placed: list[Scene] = []
    y = 0.0
    for scene in (scene for scene in scenes if scene.blocks):
        if placed and gap >= 12:
            placed.append(drawing((), 0, 0, ""))
        placed.append(scene.moved(0, y))
        y += scene.height + gap
    return overlay(*placed)


def beside(left: Scene, right: Scene, gap: float = 40) -> Scene:
    return overlay(left, drawing((), 0, 0, ""), right.moved(left.width + gap, 0))


def unspoken(scene: Scene) -> Scene:
    """Left out of the text, where a report's own words say it."""
    return replace(scene, blocks=tuple(block._replace(words="") for block in scene.blocks))
