"""Read every batch of a loader the same way."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from dataclasses import replace
from operator import length_hint
from typing import Any

from ..frameworks import adapter_for, arrays, dtype_name, is_array
from ..layout import Layout, side_of
from ..wording import brief
from .axes import TIME_FIRST
from .batch import Batch, Field
from .dense import LEFT
from .keywords import ReadOptions
from .pairing import TAKEN
from .reader import only_field, raising_faults, read_leniently
from .structure import is_record, label_of


class LoaderReader:
    """What the loader says of itself, and what its earlier pages showed, count as evidence."""

    def __init__(self, loader: Any, lengths: Any, how: ReadOptions) -> None:
        self._lengths, self._how, self._first = lengths, how, True
        self._name = type(loader).__name__
        size = getattr(loader, "batch_size", None)
        self._batch_size = size if isinstance(size, int) else None
        if self._batch_size and isinstance(sampler := getattr(loader, "sampler", None), Sized):
            self._batch_size = min(self._batch_size, len(sampler))
        self._stacked = _stacks(loader)
        self._guess, self._guessed = not self._stacked, set[tuple]()
        self._is_record: bool | None = None
        self._time_first: bool | None = None
        self._said: tuple[str, ...] = ()  # about what is no longer guessed anew for each page

    def require_names(self) -> None:
        """Refuse lengths or a mask that could only be those of one batch."""
        how = self._how
        given = {
            "lengths": self._lengths,
            "mask": how.mask,
            "key_padding_mask": how.key_padding_mask,
            "documents": how.documents,
        }
        for keyword, value in given.items():
            if not isinstance(value, str | int | tuple | None):
                raise TypeError(
                    f"{keyword} is {brief(value)}, but each batch has its own.\nName the entry "
                    f'of a batch that holds it, as in {keyword}=1 or {keyword}="name".'
                )

    def none_came(self) -> ValueError:
        return ValueError(
            f"The {self._name} gave no batch.\nSee that it has data, and that drop_last or "
            "drop_remainder does not drop it all. An iterator is read only once."
        )

    def rows_in(self, batch: Any) -> int:
        """Of a batch that could not be read, so that later rows keep their numbers."""
        if self._is_record and len(batch):
            batch = next(iter(batch.values() if isinstance(batch, Mapping) else batch))
        shape = tuple(batch.shape) if is_array(batch) else (length_hint(batch),)
        time_first = self._how.batch_first is False and len(shape) > 1
        return int(shape[time_first]) if shape else 0

    def read(self, batch: Any) -> Batch:
        return raising_faults(self.read_leniently(batch))

    def read_one(self, batch: Any) -> Field:
        return only_field(self.read(batch))

    def read_leniently(self, batch: Any) -> Batch:
        if self._is_record is None:
            self._is_record = self._holds_entries(batch)
        found = self._read(batch)
        if self._first and self._rows_are_columns(found.main):
            self._how = replace(self._how, batch_first=found.main.time_first)
            order = "batch" if found.main.time_first else "time"
            self._said += (f"Read as {order} first, which fits the loader's batch_size.",)
            found = self._read(batch)
        said, self._first = self._said, False
        self._learn(found)
        return replace(found, fields=[field.noting(*said) for field in found.fields])

    def _read(self, batch: Any) -> Batch:
        as_record = self._is_record and isinstance(batch, tuple | list)
        return read_leniently(
            batch, self._lengths, self._how, as_record=as_record, guess=self._guess
        )

    def _holds_entries(self, batch: Any) -> bool:
        """Whether a list of whole tensors is a record, such as (x, y), and not rows."""
        if not isinstance(batch, tuple | list) or adapter_for(batch) is not arrays:
            return False
        if not batch or not all(is_array(part) and len(part.shape) > 1 for part in batch):
            return is_record(batch)
        is_tuple, size = isinstance(batch, tuple), self._batch_size
        could_be_rows = len({(tuple(part.shape)[1:], dtype_name(part)) for part in batch}) == 1
        fits = all(size in tuple(part.shape)[:2] for part in batch)
        if len(batch) == size:  # as many as there should be rows
            is_ids = "int" in dtype_name(batch[0])
            return fits and (self._stacked or is_tuple or is_ids or not could_be_rows)
        as_tall = len({part.shape[0] for part in batch}) == 1
        return fits or ((is_tuple or as_tall) and not (could_be_rows and len(batch) > 3))

    def _axes_are_open(self) -> bool:
        return self._how.batch_first is None and self._how.time_axis is None

    def _rows_are_columns(self, field: Field) -> bool:
        rows, width = len(field.layout.lengths), field.layout.width
        stated_by_data = field.basis == "lengths" or (field.tokenized and is_array(field.source))
        movable = field.axes or (self._stacked and field.kind == "ragged")
        return bool(
            self._axes_are_open()
            and movable
            and not stated_by_data
            and rows != self._batch_size == width
        )

    def _learn(self, found: Batch) -> None:
        main, layout = found.main, found.main.layout
        if main.faults or main.doubts:
            return
        self._hold_lengths(found)
        if self._axes_are_open() and main.axes:
            if self._time_first is False and main.time_first:
                raise ValueError(
                    "This batch looks time-first, but those before it were read as batch-first.\n"
                    "Pass batch_first=True or batch_first=False."
                )
            self._time_first = main.time_first
            # A batch without padding fits either order, so one that shows its order speaks for all.
            rows = len(layout.lengths)
            if main.time_first or rows == self._batch_size != layout.width:
                self._how = replace(self._how, batch_first=not main.time_first)
                self._keep(layout, TIME_FIRST)
        # So does its side, where a real step might otherwise pass for padding.
        if self._how.side is None and main.basis == "pad" and len(found.fields) == 1:
            padding = main.equals(main.pad)
            if padding.sum() > 1 and side_of(padding) == layout.side:
                self._how = replace(self._how, side=layout.side)
                self._keep(layout, LEFT)

    def _hold_lengths(self, found: Batch) -> None:
        taken = [e for e in found.entries.values() if e.role == "lengths" and e.of is not None]
        if refuted := self._guessed - {entry.path for entry in taken}:
            raise ValueError(
                f"Earlier batches were read with {label_of(min(refuted))} as the lengths, but it "
                "does not fit this one.\nName the right entry with lengths=, or pass pad=."
            )
        self._guessed |= {entry.path for entry in taken if entry.guessed}
        self._guess &= bool(taken)
        main = found.main
        shown = main.basis == "lengths" and main.layout.padding_share and not self._guessed
        if self._lengths is None and shown and len(taken) == len(found.fields) == 1:
            self._lengths = taken[0].path
            self._keep(main.layout, TAKEN.format("lengths", "{}"))

    def _keep(self, layout: Layout, template: str) -> None:
        opening = template.partition("{}")[0]
        self._said += tuple(s for s in layout.assumptions if s.startswith(opening))


def _stacks(loader: Any) -> bool:
    """Whether it stacks items that all have one width, which their lengths need not reach."""
    spec = getattr(loader, "element_spec", None)  # tf.data
    if isinstance(spec, tuple) and (shape := getattr(spec[0], "shape", None)):
        return shape.rank > 1 and shape[1] is not None
    return getattr(getattr(loader, "collate_fn", None), "__name__", "") == "default_collate"
