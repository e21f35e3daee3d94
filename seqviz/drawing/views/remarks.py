"""What a picture says in words: how the batch was read, and what to beware of."""

from __future__ import annotations

import numpy as np

from ...core.layout import mask_of, offsets
from ..scene import Ink
from .visible import VisibleCells

Remark = tuple[str, Ink]


def on_reading(visible: VisibleCells) -> list[Remark]:
    layout, conflicts = visible.layout, len(visible.field.conflicts)
    said: list[Remark] = [
        (text, "warn" if i < conflicts else "muted") for i, text in enumerate(layout.assumptions)
    ]
    parts = []
    if len(visible.rows) < len(layout.lengths):
        parts.append(f"{len(visible.rows):,} of {len(layout.lengths):,} rows")
    if 0 < len(visible.times) < layout.width:
        parts.append(
            f"t{visible.times.start} to t{visible.times.stop - 1} of {layout.width:,} steps"
        )
    return [*said, (f"Showing {' and '.join(parts)}.", "muted")] if parts else said


def on_packing(visible: VisibleCells) -> list[Remark]:
    layout, view = visible.layout, visible.options.view
    said: list[Remark] = []
    if view == "packed" and len(empty := np.flatnonzero(layout.lengths == 0)):
        said.append((f"torch refuses to pack empty rows: drop {_tags(empty)} first.", "warn"))
    if view == "packed" and visible.is_shifted:
        text = (
            "The real steps were moved to the start of each row. pack_padded_sequence does not do "
            "that: it would keep padding and drop real steps. Pad on the right to pack."
        )
        said.append((text, "warn"))
    rows = len(layout.lengths)
    may_differ = view in ("sorted", "packed") and layout._order is None and rows > 16
    if may_differ and (np.diff(np.sort(layout.lengths)) == 0).any():
        text = "Equally long rows keep their order here; torch may order them otherwise."
        said.append((text, "muted"))
    return said


def on_step(visible: VisibleCells, now: int | None) -> str:
    layout = visible.layout
    if now is None:
        return "Choose a time step to see what an RNN reads."
    if now >= duration(visible):
        return f"At t{now} every row has ended."
    if visible.reads_columns:
        real = mask_of(layout, np.arange(len(layout.lengths)), range(now, now + 1))[:, 0]
        padding = "no padding" if real.all() else f"padding for {_tags(np.flatnonzero(~real))}"
        return f"At t{now} an RNN on the padded batch reads column t{now}: {padding}."
    start, stop = offsets(layout.batch_sizes)[now : now + 2]
    live = layout.sorted_indices[: stop - start]
    ending = live[layout.lengths[live] == now + 1]
    final = f"h_n is now final for {_tags(ending)}." if len(ending) else "No row ends here."
    return f"At t{now} the RNN reads data[{start}:{stop}], for {_tags(live)}. {final}"


def longest_on_step(visible: VisibleCells) -> str:
    """No step's sentence takes more room than this."""
    lengths = visible.layout.lengths
    ending = np.unique(lengths, return_counts=True)[1].max()
    tags, place = np.full(len(lengths), len(lengths)), lengths.sum()
    return (
        f"At t{visible.layout.width} the RNN reads data[{place}:{place}], for {_tags(tags)}. "
        f"h_n is now final for {_tags(tags[:ending])}."
    )


def duration(visible: VisibleCells) -> int:
    """How many steps an RNN takes."""
    return visible.layout.width if visible.reads_columns else len(visible.layout.batch_sizes)


def _tags(rows: np.ndarray) -> str:
    more = f" and {len(rows) - 8:,} more" if len(rows) > 8 else ""
    return ", ".join(f"#{row}" for row in rows[:8]) + more
