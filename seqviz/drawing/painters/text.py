"""A Scene as a text grid: (0) is padding, and »7« is a marked cell."""

from __future__ import annotations

from ..fonts import columns
from ..scene import Block, Cell, Label, Scene


def paint(scene: Scene) -> str:
    parts = (block.words if block.words is not None else _table(block) for block in scene.blocks)
    return "\n".join(part for part in parts if part is not None).strip("\n")


def _table(block: Block) -> str | None:
    entries: dict[tuple[int, int], str] = {}
    for item in block.items:
        if isinstance(item, Label):
            entries[round(item.y), round(item.x)] = item.text
        elif isinstance(item, Cell):
            middle = round(item.y + item.height / 2), round(item.x + item.width / 2)
            entries[middle] = item.face.in_text()
    widths: dict[int, int] = {}
    for (_, x), text in sorted(entries.items(), key=lambda entry: entry[0][1]):
        widths[x] = max(widths.get(x, 0), columns(text))
    lines = []
    for y in sorted({y for y, _ in entries}):
        texts = ((entries.get((y, x), ""), width) for x, width in widths.items())
        lines.append("  ".join(" " * (width - columns(text)) + text for text, width in texts))
    return "\n".join(line.rstrip() for line in lines) or None
