"""The query-by-key masks of a record that has been read, each held against its field."""

from __future__ import annotations

from collections.abc import Iterator

from ..layout import Layout
from ..reading import Batch, Entry, Field
from ..records.entries import MASKS
from ..records.names import named
from .entries import read_entry
from .forms import Mask, read_mask
from .visibility import Visibility, declared


def in_record(batch: Batch) -> Iterator[tuple[Entry, Mask, Visibility, Field | None]]:
    """Each query-by-key mask, with the field that holds its keys, if one fits."""
    entries = batch.entries.values()
    for entry in (entry for entry in entries if entry.role == "attention mask"):
        name = named(entry.path[-1])
        sides = (field for field in batch.fields if ("target" in field.traits) == name.is_target)
        for field in (*sorted(sides, key=lambda field: field is not batch.main), batch.main, None):
            layout = field.layout if field else None
            grid = (len(layout.lengths), layout.width) if layout else None
            if mask := read_entry(entry.value, grid, either_way="either way" in name.traits):
                if field and any(e.role in MASKS and e.of == field.path for e in entries):
                    mask = _with_padding(mask, field.layout)
                yield entry, mask, declared(mask, layout), field
                break


def unreadable(batch: Batch) -> Iterator[tuple[Entry, Exception]]:
    """The masks that `in_record` leaves out, and why."""
    for entry in (entry for entry in batch.entries.values() if entry.role == "attention mask"):
        try:
            read_mask(entry.value)
        except (TypeError, ValueError) as error:
            yield entry, error


def _with_padding(mask: Mask, layout: Layout) -> Mask:
    """A model that takes a padding mask as well combines the two."""
    form = f"{mask.form}, with the padding mask"
    return mask._replace(read=lambda row, part: mask.read(row, part) & layout.mask[row], form=form)
