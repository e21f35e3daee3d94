"""A Scene as a text grid: (0) is padding, and »7« is a marked cell."""

from __future__ import annotations

from ..fonts import aligned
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
    ys, xs = sorted({y for y, _ in entries}), sorted({x for _, x in entries})
    return aligned([[entries.get((y, x), "") for x in xs] for y in ys], "  ") or None
