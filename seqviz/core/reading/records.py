"""Read a record: which fields have a layout of their own, and which follow another's."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..frameworks import is_array
from ..masks.entries import seen_keys
from . import labels, pairing, sharing
from .axes import BATCH_FIRST
from .batch import Batch, Field, precedence
from .documents import with_documents
from .entries import context_line, entry_of
from .keywords import ReadOptions
from .leaves import DOCUMENTS, DRAWN, MASKS, Leaf, batched, is_texts, leaves_of
from .sequences import dense_store
from .structure import Leaves, keys, label_of, matching, name_of, standing, stands_as_read

MAX_FIELDS = 200
_OTHER_WAY = "else pick it with key=, and pass its own lengths= or mask="
_CHOICES = "Read axis 1 of {} as time; if it holds choices, merge each entry's first two axes."


def read_record(record: Any, lengths: Any, how: ReadOptions, *, guess: bool = True) -> Batch:
    """`guess` allows lengths that neither a name nor the padding bears out."""
    values, notes = batched(record, how)
    reader = _Reader(values, lengths, how, guess)
    reader.read()
    fields, leaves = reader.fields, [leaf for leaf in reader.leaves if leaf.path]
    leads = {leaf: fields[lead] for leaf, lead in reader.lead_of.items()}
    leading = reader.leads()
    own = [fields[leaf] for leaf in leading]
    entries = {
        leaf.path: entry_of(leaf, fields.get(leaf), leads.get(leaf), own, how) for leaf in leaves
    }
    chosen = [fields[leaf].noting(*notes) for leaf in reader.chosen if leaf in fields]
    paths = {field.path for field in chosen}
    scored = [
        found
        for lead in leading
        for found in labels.of_group(fields[lead], reader.followers(lead), how)
        if {found.of.path, (found.field or found.of).path} & paths
    ]
    context = [
        context_line(name_of(leaf.path), leaf.value)
        for leaf in leaves
        if entries[leaf.path].role in ("per row", "other") and leaf not in fields
    ]
    source = record if not notes and stands_as_read(record) else None
    return Batch(chosen, tuple(context), "", entries, tuple(scored), source)


class _Reader:
    """A lead is a field with a layout of its own. Any other leaf may describe or follow one."""

    def __init__(self, values: Leaves, lengths: Any, how: ReadOptions, guess: bool) -> None:
        self.leaves, self.guess = leaves_of(values, lengths, how), guess
        self.how = replace(how, mask=None, key_padding_mask=None, key=None, documents=None)
        self.fields: dict[Leaf, Field] = {}
        self.lead_of: dict[Leaf, Leaf] = {}
        drawn = [leaf for leaf in self.leaves if leaf.path and leaf.rank > 1 and leaf.role in DRAWN]
        self.keyed: list[Leaf] = []
        if how.key is not None:
            paths = set(matching(values, how.key, "key"))
            under = [leaf for leaf in self.leaves if leaf.path in paths]
            self.keyed = [leaf for leaf in drawn if leaf.path in paths] or under[:1]
        self.chosen = (
            self.keyed
            or drawn
            or [leaf for leaf in self.leaves if leaf.path and is_texts(leaf.value)]
        )
        if not self.chosen or len(drawn) > MAX_FIELDS:
            raise ValueError(
                f"The record has {len(drawn):,} entries with a batch axis and a time axis; it "
                f"needs from 1 to {MAX_FIELDS}, which is the limit.\nIts entries are "
                f"{keys(list(values))}: pass those that hold the sequences."
            )
        can_lead = any(leaf.role in ("values", "labels") for leaf in drawn)
        for leaf in self.chosen:
            if leaf not in drawn or (not can_lead and leaf is self.chosen[0]):
                leaf.role = "values"
        self.candidates = [leaf for leaf in self.leaves if leaf.role in ("values", "labels")]

    def read(self) -> None:
        guides = self._guides()

        def urgency(leaf: Leaf) -> tuple:
            told = any(guide.asked for guide in guides[leaf])
            wanted = (not told, leaf.role != "values", leaf not in self.keyed)
            return wanted, standing(leaf.path), not guides[leaf], -leaf.rank, repr(leaf.path)

        for leaf in sorted(self.candidates, key=urgency):
            is_input = leaf.role == "values" and not (leaf.is_unnamed and self.fields)
            if leaf.role not in MASKS and (guides[leaf] or is_input or leaf.shape is None):
                self._read_alone(leaf, guides[leaf])
                if leaf in self.fields and self.fields[leaf].basis not in ("pad", "container"):
                    self.lead_of[leaf] = leaf
        for leaf in sorted((leaf for leaf in self.leaves if leaf.path), key=self._turn):
            is_sequence = leaf.rank > 1 or leaf in self.fields
            if is_sequence and leaf not in self.lead_of and leaf.role in (*DRAWN, *MASKS):
                self._place(leaf)

    def leads(self) -> list[Leaf]:
        found = [leaf for leaf, lead in self.lead_of.items() if leaf is lead]
        return sorted(found, key=lambda leaf: precedence(self.fields[leaf]))

    def followers(self, lead: Leaf) -> list[Field]:
        following = (leaf for leaf in self.fields if self.lead_of.get(leaf) is lead)
        return [self.fields[leaf] for leaf in following if leaf is not lead]

    def _guides(self) -> dict[Leaf, list[Leaf]]:
        guides: dict[Leaf, list[Leaf]] = {leaf: [] for leaf in self.candidates}
        chosen = [leaf for leaf in self.chosen if leaf in guides] or self.candidates
        for guide in self.leaves:
            among = chosen if guide.asked else self.candidates
            is_guide = guide.role in ("lengths", *MASKS, *DOCUMENTS)
            if is_guide and (owner := pairing.owner_of(guide, among, self.how)):
                guides[owner].append(guide)
        return guides

    def _turn(self, leaf: Leaf) -> tuple:
        """Inputs are placed first, then labels, and then a decoder's input, which follows them."""
        field = self.fields.get(leaf)
        is_input = leaf.role == "values" and "target" not in leaf.name
        order = precedence(field) if field else ()
        kind = (leaf not in self.candidates, not is_input, leaf.role != "labels")
        return kind, leaf.shape is not None, field is None, order, repr(leaf.path)

    def _how_for(self, leaf: Leaf) -> ReadOptions:
        """The keywords are about the first field. The others must have as many rows."""
        how, shape = self.how, leaf.shape
        stated = how.batch_first is not None or how.time_axis is not None
        if leaf.role not in ("values", "labels"):
            how = replace(how, vocab=None)
        if not self.fields or shape is None or (stated and leaf in self.keyed):
            return how
        if leaf.rank < 3:
            how = replace(how, time_axis=None)
        if how.time_axis is None and shape[:2].count(self._rows) == 1:
            return replace(how, batch_first=shape[0] == self._rows)
        return how

    @property
    def _rows(self) -> int:
        return len(next(iter(self.fields.values())).layout.lengths)

    def _read_alone(self, leaf: Leaf, guides: list[Leaf], pad: Any = None) -> None:
        how = self._how_for(leaf)
        try:
            self.fields[leaf] = self._field(
                leaf, guides, how if pad is None else replace(how, pad=pad)
            )
        except (ValueError, TypeError):
            if leaf in self.chosen:
                raise
            leaf.role = "other"  # nobody asked for it

    def _field(self, leaf: Leaf, guides: list[Leaf], how: ReadOptions) -> Field:
        used = pairing.likeliest(leaf, guides, how)
        sources = [guide for guide in guides if guide.role in DOCUMENTS]
        field = pairing.read_guided(leaf, used, how)
        by_runs = field.basis == "pad" and how.batch_first is None and how.time_axis is None
        if sources and by_runs and field.time_first and not field.layout.lengths.all():
            how = replace(how, batch_first=True)  # those were the end tokens of packed rows
            field = pairing.read_guided(leaf, used, how)
        if not used and field.basis == "pad":
            taken = {leaf, *self.lead_of, *self.keyed}
            others = [other for other in self.leaves if other.path and other not in taken]
            if used := pairing.by_values(leaf, field, others, how, guess=self.guess):
                field = pairing.read_guided(leaf, used, how)
            elif how.pad is None:
                field = self._under_attention(leaf, field, how)
        company = sources or sum("transformer" in other.name for other in self.leaves) > 1
        tokenized = any("transformer" in guide.name for guide in used) or (
            "transformer" in leaf.name and bool(company or how.special("pad") is not None)
        )
        tokenized &= field.holds_ids and leaf.role == "values"
        assumed = BATCH_FIRST in field.layout.assumptions
        if tokenized and assumed and is_array(leaf.value) and field.layout.lengths.all():
            # A tokenizer's axes are no assumption.
            said = tuple(line for line in field.layout.assumptions if line != BATCH_FIRST)
            field = replace(field, layout=replace(field.layout, assumptions=said))
        if {"ids", "transformer"} <= leaf.name.traits and field.axes == (0, 1) and leaf.rank == 3:
            field = field.noting(_CHOICES.format(label_of(leaf.path)))
        field = replace(field, path=leaf.path, role=leaf.role, tokenized=tokenized)
        self.lead_of |= dict.fromkeys([*used, *(s for s in sources if s.role not in DRAWN)], leaf)
        return with_documents(field.noting(*pairing.taken(used)), sources, how)

    def _under_attention(self, leaf: Leaf, field: Field, how: ReadOptions) -> Field:
        """The keys that a query-by-key mask hides from every query are padding."""
        grid = len(field.layout.lengths), field.layout.width
        for other in (other for other in self.leaves if other.role == "attention mask"):
            if ("target" in other.name) == ("target" in leaf.name) and leaf.role == "values":
                real = seen_keys(other.value, grid, either_way="either way" in other.name)
                if real is not None:
                    said = f"Took the padding from {label_of(other.path)}; else pass mask=."
                    return pairing.read_guided(leaf, [Leaf(real, (), "mask")], how).noting(said)
        return field

    def _place(self, leaf: Leaf) -> None:
        """Put a field under a lead, or make it one."""
        stem = leaf.name.text.partition("_")[0]
        leads = sorted(
            (lead for lead in self.leads() if lead in self.candidates),
            key=lambda lead: (
                not lead.name.text.startswith(f"{stem}_"),
                lead.path[:-1] != leaf.path[:-1],
                ("target" in lead.name) != ("target" in leaf.name)
                or lead.role == leaf.role == "labels",
            ),
        )
        if any(self._follow(leaf, lead) for lead in leads) or leaf.role in MASKS:
            return
        if leads and leaf.role in DOCUMENTS and leaf not in self.keyed:  # one row, to broadcast
            self.lead_of[leaf] = leads[0]
            self.fields.pop(leaf, None)
            return
        padded = leads and (self.fields[leads[0]].axes or is_array(leaf.value))
        if padded and leaf not in self.keyed and leaf.is_one_value_a_row(self._rows):
            leaf.role = "per row"
            self.fields.pop(leaf, None)
            return
        self._pad_by_itself(leaf, self.fields[leads[0]] if leads else None)
        if leaf in self.fields:
            self.lead_of[leaf] = leaf

    def _follow(self, leaf: Leaf, lead_leaf: Leaf) -> bool:
        lead = self.fields[lead_leaf]
        if leaf.shape is None or not (lead.axes or is_array(leaf.value)):
            field = self._as_long_as(leaf, lead)
        else:
            field = sharing.under(lead, leaf)
        if field is None:
            return False
        leaf.role = sharing.role_under(lead, field, leaf)
        field = replace(field, role=leaf.role)
        verdict = sharing.verdict(field, lead, self.how)
        if verdict == "its own":
            return False
        self.lead_of[leaf], leaf.guessed = lead_leaf, verdict != "shared"
        mine, theirs = label_of(leaf.path), label_of(lead.path)
        told = any(guide.asked and self.lead_of.get(guide) is lead_leaf for guide in self.leaves)
        if verdict == "perhaps its own" and not (told and leaf in self.chosen):
            self._pad_by_itself(leaf, lead)
            said = f"Assumed that {mine} is not padded like {theirs}; {_OTHER_WAY}."
            field = self.fields.get(leaf, field).noting(said)
        elif leaf.guessed and lead.layout.padding_share and not told:
            field = field.noting(f"Assumed that {mine} is padded like {theirs}; {_OTHER_WAY}.")
        self.fields[leaf] = field
        return True

    def _as_long_as(self, leaf: Leaf, lead: Field) -> Field | None:
        """Rows that know their own lengths, if those are the lead's."""
        if leaf not in self.fields:
            self._read_alone(leaf, [])
        field = self.fields.get(leaf)
        if field is None or not np.array_equal(field.layout.lengths, lead.layout.lengths):
            return None
        alike = np.array_equal(field.layout.mask, lead.layout.mask)
        return (
            replace(field, layout=replace(field.layout, _starts=lead.layout._starts))
            if alike
            else field
        )

    def _pad_by_itself(self, leaf: Leaf, lead: Field | None) -> None:
        store = dense_store(leaf.value, (0, 1)) if leaf.shape and leaf.rank == 2 else None
        ignored, pad = self.how.ignored, None
        if store and "int" in store.dtype:
            if (leaf.role == "labels" or leaf.is_unnamed) and store.equals(ignored).any():
                pad, leaf.role = ignored, "labels"
            elif lead and is_array(leaf.value) and self.how.special("pad") is None:
                pad = sharing.own_pad(store, lead, self.how) or None
        if leaf not in self.fields or (pad is not None and self.fields[leaf].basis == "pad"):
            self._read_alone(leaf, [], pad)
        if (field := self.fields.get(leaf)) is None:
            return
        if pad not in (None, self.how.pad) and field.layout.padding_share:
            field = field.noting(f"Read {pad} as the padding of {label_of(leaf.path)}.")
        decoded = any(other.role == "values" and "target" in other.name for other in self.leaves)
        self.fields[leaf] = (
            labels.held_against(field, lead, self.how) if lead and not decoded else field
        )
