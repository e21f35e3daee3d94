"""Read every batch of a loader the same way: its first batches settle the reading."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from dataclasses import replace
from operator import length_hint
from typing import Any

from ..errors import Question
from ..frameworks import dtype_name, is_array
from ..reading import Batch, Field, ReadOptions, only_field, raising_faults, read_leniently
from ..sequences.rows import are_torch_vectors
from ..structure import is_plain_sequence, is_record
from ..wording import brief
from .record import read_record
from .roles import Settled

_FIRST_BATCHES = 16  # if so many show no padding, the later ones are not asked about


class LoaderReader:
    def __init__(self, loader: Any, lengths: Any, how: ReadOptions) -> None:
        self._lengths, self._how = lengths, how
        self._name = type(loader).__name__
        size = getattr(loader, "batch_size", None)
        self._batch_size = size if isinstance(size, int) else None
        if self._batch_size and isinstance(sampler := getattr(loader, "sampler", None), Sized):
            self._batch_size = min(self._batch_size, len(sampler))
        collate = getattr(getattr(loader, "collate_fn", None), "__name__", "")
        self._is_stacked = collate == "default_collate"
        self._is_record: bool | None = None
        self._roles: Settled = {}
        self._said: tuple[str, ...] = ()  # about what was settled
        self._count, self._is_settled = 0, False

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
        if not self._count and (batch_first := self._order_by_batch_size(found.main)) is not None:
            self._set_order(batch_first)
            self._roles.clear()
            found = self._read(batch)
        said = self._said
        if not self._is_settled and not found.main.faults:
            self._settle(found)
        if not said:
            return found
        return replace(found, fields=[field.noting(*said) for field in found.fields])

    def _read(self, batch: Any) -> Batch:
        if self._is_record and (is_plain_sequence(batch) or is_record(batch)):
            return read_record(batch, self._lengths, self._how, self._roles)
        if isinstance(batch, tuple) and is_plain_sequence(batch):
            batch = list(batch)  # its rows, which would be asked about as entries
        return read_leniently(batch, self._lengths, self._how)

    def _holds_entries(self, batch: Any) -> bool:
        """Whether a list of whole tensors is a record, such as (x, y), and not rows."""
        if not is_plain_sequence(batch):
            return is_record(batch)
        if not batch or not all(is_array(part) and len(part.shape) > 1 for part in batch):
            return is_record(batch)
        is_tuple, size = isinstance(batch, tuple), self._batch_size
        could_be_rows = len({(tuple(part.shape)[1:], dtype_name(part)) for part in batch}) == 1
        fits = all(size in tuple(part.shape)[:2] for part in batch)
        if len(batch) == size:  # as many as there should be rows
            is_ids = "int" in dtype_name(batch[0])
            return fits and (self._is_stacked or is_tuple or is_ids or not could_be_rows)
        as_tall = len({part.shape[0] for part in batch}) == 1
        return fits or ((is_tuple or as_tall) and not (could_be_rows and len(batch) > 3))

    def _order_by_batch_size(self, main: Field) -> bool | None:
        """Whether the batch comes first, if only the loader's batch_size can tell."""
        is_transposed = self._is_stacked and are_torch_vectors(main.source)
        is_shown = main.basis == "lengths" or (main.tokenized and is_array(main.source))
        if self._how.has_axes or is_shown or not (main.axes or is_transposed):
            return None
        sizes = [len(main.layout.lengths), main.layout.width]
        if main.time_first:
            sizes.reverse()
        return sizes[0] == self._batch_size if sizes.count(self._batch_size) == 1 else None  # type: ignore[arg-type]

    def _set_order(self, batch_first: bool) -> None:
        self._how = replace(self._how, batch_first=batch_first)
        if not batch_first:
            self._said += ("Read as time first, as the loader's first batches show.",)

    def _settle(self, found: Batch) -> None:
        """Keep for all later batches what this one shows. One without padding shows little."""
        main, how = found.main, self._how
        self._count += 1
        if main.time_first and self._count > 1 and not how.has_axes:
            message = "This batch is time first, but those before it were read as batch first."
            raise Question("unclear", message, "Pass batch_first=True or batch_first=False.")
        is_padded = main.layout.padding_share > 0
        self._is_settled = is_padded or self._count == _FIRST_BATCHES
        if main.axes and not how.has_axes and (self._is_settled or main.time_first):
            self._set_order(not main.time_first)
        if not self._is_settled or main.basis != "pad":
            return
        if how.pad is None and how.special("pad") is None:
            self._how = replace(self._how, pad=main.pad)
            if not is_padded:
                self._said += (
                    f"The first {_FIRST_BATCHES} batches showed no padding, so only runs of "
                    f"{main.pad!r} count as padding in the rest; else pass pad=.",
                )
        if how.side is None and is_padded and len(found.fields) == 1:
            self._how = replace(self._how, side=main.layout.side)
