"""Look inside a Picture."""

import base64
import io

import numpy as np
from PIL import Image

from seqviz.drawing.fonts import FONTS, text_width
from seqviz.drawing.painters.shapes import MARGIN
from seqviz.drawing.scene import Cell, Label, Link

AWKWARD = [
    ["<script>alert(1)</script>", "$x$", "$\\frac$", "a\nb", "\x00\x1b[31m"],
    ["日本語", "🚀", "😀", "x" * 500, "\u202eabc"],
    ["</text></svg>", "&amp;", '"', "", " "],
    ["مرحبا", "e\u0301", "\ud800", "語" * 500, "\uffff"],
]


def cells(picture):
    blocks = picture._scene.blocks
    return [item for block in blocks for item in block.items if isinstance(item, Cell)]


def tokens(picture):
    """The text of each real step, by (row, step)."""
    return {cell.face.token[1:]: cell.face.text for cell in cells(picture) if cell.face.token}


def boxes(scene):
    """Left, top, right and bottom of every cell and label."""
    for block in scene.blocks:
        for item in block.items:
            if isinstance(item, Cell) and not (item.face.clear or item.face.pointed):
                x, y, width, height = item.x, item.y, item.width, item.height
            elif isinstance(item, Label) and item.text:
                width, height = text_width(item.text, item.style), FONTS[item.style].size
                x = item.x - width * {"start": 0, "middle": 0.5, "end": 1}[item.anchor]
                y = item.y - height / 2
                if item.turned:
                    x, y = item.x - height / 2, item.y - (x - item.x) - width
                    width, height = height, width
            else:
                continue
            yield block.x + x, block.y + y, block.x + x + width, block.y + y + height


def placed(picture, kind):
    """The items of one kind, where they stand in the whole picture."""
    for block in picture._scene.blocks:
        for item in block.items:
            if isinstance(item, Link) and kind is Link:
                yield item._replace(points=[(x + block.x, y + block.y) for x, y in item.points])
            elif isinstance(item, kind):
                yield item._replace(x=item.x + block.x, y=item.y + block.y)


def pixels_of(picture):
    """The PNG that a notebook gets, cut to the scene, at two pixels to one of the scene's."""
    png = base64.b64decode(picture._repr_mimebundle_()[0]["image/png"])
    return np.array(Image.open(io.BytesIO(png)).convert("RGB"), int)[2 * MARGIN :, 2 * MARGIN :]


def assert_tidy(scene):
    """Nothing overlaps, and nothing is cut off."""
    left, top, right, bottom = np.array(list(boxes(scene))).T
    assert left.min() > -1 and top.min() > -1
    assert right.max() < scene.width + 1 and bottom.max() < scene.height + 1
    across = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    down = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
    assert not np.triu((across > 0.5) & (down > 0.5), 1).any()
