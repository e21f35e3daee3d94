"""Look inside a Picture."""

from seqviz.core.typeset import FONTS, text_width
from seqviz.drawing.scene import Cell, Label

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
            if isinstance(item, Cell):
                x, y, width, height = item.x, item.y, item.width, item.height
            elif isinstance(item, Label) and item.text:
                width, height = text_width(item.text, item.style), FONTS[item.style].size
                x = item.x - width * {"start": 0, "middle": 0.5, "end": 1}[item.anchor]
                y = item.y - height / 2
            else:
                continue
            yield block.x + x, block.y + y, block.x + x + width, block.y + y + height
