"""Read the fields of a record one after another, once each entry has its role and its owner.

A field with a mask, lengths or documents of its own is read with them. One on the grid of an
earlier field shares that layout, unless it has padding of its own. Any other is read by its pad
value. A field with a layout of its own is a lead, and is its own owner.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..errors import Question
from ..frameworks import is_array
from ..masks.entries import seen_keys
from ..reading import Field, ReadOptions
from ..sequences.containers import dense_store
from ..structure import name_of
from . import sharing
from .batch_axis import following
from .documents import read_with_documents
from .entries import DOCUMENTS, MASKS, RawEntry
from .labels import held_against
from .owners import guides_of, read_under
from .paths import label_of


class FieldReader:
    def __init__(self, entries: list[RawEntry], wanted: list[RawEntry], how: ReadOptions) -> None:
        """Only the `wanted` entries, which are the main one or those of `key`, are asked about."""
        self._entries, self._wanted, self._how = entries, wanted, how
        self.fields: dict[RawEntry, Field] = {}
        self.notes: dict[RawEntry, str] = {}  # on those that were left out

    @property
    def leads(self) -> list[RawEntry]:
        return [entry for entry in self.fields if entry.owner is entry]

    def read(self, entry: RawEntry, precedence: int) -> None:
        is_described = any(other.owner is entry for other in self._entries)
        field = None if is_described else self._shared(entry)
        if field is None and not (entry.role in MASKS or entry.owner):
            field = self._alone(entry)
        if field is not None:
            self.fields[entry] = replace(field, precedence=precedence) if precedence else field

    def _shared(self, entry: RawEntry) -> Field | None:
        """The entry under the layout of the first lead that suits it."""
        for lead_entry in [entry.owner] if entry.owner else self._leads_for(entry):
            if (lead := self.fields.get(lead_entry)) is None:
                continue
            if entry.shape is None or not (lead.axes or is_array(entry.value)):
                field = self._as_long_as(entry, lead)
            else:
                field = sharing.under(lead, entry)
            if field is None:
                continue
            field = _labelled(field, entry)
            is_covered = any(guide.covers_grid for guide in guides_of(lead_entry, self._entries))
            is_moot = bool(lead.faults) and entry not in self._wanted
            if is_covered or is_moot or not sharing.has_own_padding(field, lead, self._how):
                entry.owner = lead_entry
                return replace(field, faults=lead.faults) if entry in self._wanted else field
        return None

    def _leads_for(self, entry: RawEntry) -> list[RawEntry]:
        stem = entry.name.text.partition("_")[0]

        def distance(lead: RawEntry) -> tuple[bool, bool, bool]:
            other_stem = not lead.name.text.startswith(f"{stem}_")
            other_parent = lead.path[:-1] != entry.path[:-1]
            other_side = lead.name.is_target != entry.name.is_target
            return other_stem, other_parent, other_side or lead.role == entry.role == "labels"

        leads = [lead for lead in self.leads if lead.role in ("values", "labels")]
        return sorted(leads, key=distance)

    def _as_long_as(self, entry: RawEntry, lead: Field) -> Field | None:
        """Rows that know their own lengths, if those are the lead's."""
        field = self._tried(entry, following(entry, lead, self._how), unpadded=True)
        if field is None or not np.array_equal(field.layout.lengths, lead.layout.lengths):
            return None
        if not np.array_equal(field.layout.mask, lead.layout.mask):
            return field
        return replace(field, layout=replace(field.layout, _starts=lead.layout._starts))

    def _alone(self, entry: RawEntry) -> Field | None:
        """The entry as a lead, or None if it is no sequence or is left out."""
        first = next(iter(self.fields.values()), None)
        is_wanted = entry in self._wanted
        how = following(entry, first, self._how) if first else self._how
        is_ragged = first is not None and not first.axes and not is_wanted
        field = self._tried(entry, self._with_pad(entry, first, how), unpadded=is_ragged)
        if field is None or (first and not is_wanted and _is_no_sequence(entry, field, first)):
            return None
        if first and field.question and not is_wanted:
            self.notes[entry] = f"Left out {label_of(entry.path)}, which is not clear: pass key=."
            return None
        entry.owner = entry
        has_decoder = any(e.role == "values" and e.name.is_target for e in self._entries)
        return held_against(field, first, how) if first and not has_decoder else field

    def _with_pad(self, entry: RawEntry, first: Field | None, how: ReadOptions) -> ReadOptions:
        """Labels are padded with the ignored value, and other ids like the main field."""
        if entry.role not in ("values", "labels"):
            return replace(how, vocab=None)
        if guides_of(entry, self._entries) or entry.integers(2) is None:
            return how
        store = dense_store(entry.value, (0, 1))
        if store is None:
            return how
        if (entry.role == "labels" or entry.is_unnamed) and store.equals(how.ignored).any():
            return replace(how, pad=how.ignored)
        if first and is_array(entry.value) and how.special("pad") is None:
            pad = sharing.pad_like(first, store, how)
            return replace(how, pad=pad) if pad == first.padding_value() else how
        return how

    def _tried(self, entry: RawEntry, how: ReadOptions, *, unpadded: bool) -> Field | None:
        try:
            return self._read(entry, how, unpadded)
        except (ValueError, TypeError) as error:
            if entry in self._wanted:
                raise
            self.notes[entry] = f"Left out {label_of(entry.path)}: {str(error).splitlines()[0]}"
            return None

    def _read(self, entry: RawEntry, how: ReadOptions, unpadded: bool) -> Field:
        guides = [self._on_own_steps(guide, entry) for guide in guides_of(entry, self._entries)]
        if not guides and how.pad is None:
            guides = self._keys_seen(entry)
        sources = [e for e in self._entries if e.owner is entry and e.role in DOCUMENTS]
        # Time is last in Whisper's input_features, and after the choices in input_ids.
        shape = entry.shape if "hugging face" in entry.name.traits else None
        has_two_ways = how.time_axis is None and shape is not None and len(shape) == 3
        fits_last = shape and any(guide.shape == shape[::2] != shape[:2] for guide in guides)
        if has_two_ways and fits_last:
            how = replace(how, time_axis=2)
        field = read_with_documents(
            lambda how: read_under(entry, guides, how, unpadded=unpadded and not guides),
            sources,
            how,
        )
        if has_two_ways and field.basis == "pad" and not field.layout.padding_share:
            field = replace(field, faults=(_which_axis(entry),))
        if entry.question:
            field = replace(field, faults=(entry.question,))
        is_hugging_face = any("hugging face" in e.name.traits for e in (entry, *guides))
        tokenized = is_hugging_face and field.holds_ids and entry.role == "values"
        return _labelled(field, entry, tokenized=tokenized)

    def _on_own_steps(self, guide: RawEntry, field: RawEntry) -> RawEntry:
        """The mask of a cached step also covers the cache: its last columns are the ids'."""
        if guide.role not in MASKS or guide.rank != 2 or not guide.shape or not field.shape:
            return guide
        width = field.shape[1]
        if guide.shape[0] != field.shape[0] or not 0 < width < guide.shape[1]:
            return guide
        for other in self._entries:
            positions = other.integers(2) if other.role == "positions" else None
            goes_on = positions is not None and positions[:, -1].max() >= width
            if goes_on or ("cache" in other.name.traits and other.value is not None):
                return RawEntry(np.asarray(guide.numbers)[:, -width:], guide.path, guide.role)
        return guide

    def _keys_seen(self, field: RawEntry) -> list[RawEntry]:
        """The keys that a query-by-key mask hides from every query are padding."""
        if field.role != "values" or not field.shape:
            return []
        rows, width = field.shape[1::-1] if self._how.batch_first is False else field.shape[:2]
        for mask in self._entries:
            if mask.role == "attention mask" and mask.name.is_target == field.name.is_target:
                either_way = "either way" in mask.name.traits
                real = seen_keys(mask.value, (rows, width), either_way=either_way)
                if real is not None:
                    return [RawEntry(~real, role="key padding mask")]
        return []


def _labelled(field: Field, entry: RawEntry, *, tokenized: bool = False) -> Field:
    name, traits = name_of(entry.path), entry.name.traits
    return replace(
        field, path=entry.path, name=name, role=entry.role, traits=traits, tokenized=tokenized
    )


def _is_no_sequence(entry: RawEntry, field: Field, main: Field) -> bool:
    """A column of labels, a score for each class or a row's own features have no time axis."""
    if entry.is_stated or not field.axes or field.basis in ("mask", "lengths"):
        return False
    could_be_labels = entry.rank == 2 and (entry.role == "labels" or entry.is_unnamed)
    values = entry.numbers if could_be_labels else None
    if values is not None and (values.shape[1] == 1 or ((values >= 0) & (values <= 1)).all()):
        return len(values) == len(main.layout.lengths)
    is_named_input = entry.name.role is not None and entry.rank > 2
    return "float" in field.dtype and not field.layout.padding_share and not is_named_input


def _which_axis(entry: RawEntry) -> Question:
    return Question(
        "unclear",
        f"The {label_of(entry.path)} has shape {entry.shape}, and neither a mask nor any padding "
        "shows which axis is time.",
        "Pass time_axis=1, or time_axis=2 as for Whisper's features. If axis 1 holds several "
        "choices for each row, merge each entry's first two axes.",
    )
