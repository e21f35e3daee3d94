"""Read a record in one pass: roles, then owners, then the batch axis, then each field."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..batch import entry_of_steps
from ..frameworks import is_array
from ..loaders import is_loader
from ..reading import Batch, Entry, Field, ReadOptions
from ..sequences.containers import LOADER_ADVICE
from ..structure import Path, are_pairs, name_of, stands_as_read
from . import labels
from .batch_axis import settled_for
from .entries import DOCUMENTS, DRAWN, GUIDES, MASKS, RawEntry, context_line
from .fields import FieldReader
from .owners import guides_of, owner_of
from .paths import flatten, keys, label_of
from .roles import Settled, entries_with_roles, picked_by_key, try_open_entries

MAX_FIELDS = 200


def read_record(
    record: Any, lengths: Any, how: ReadOptions, settled: Settled | None = None
) -> Batch:
    """`settled` is for a loader, whose batches must all give their entries the same roles."""
    if is_loader(record):
        raise TypeError(f"This list holds {len(record):,} batches, like a loader.\n{LOADER_ADVICE}")
    values, notes = _batched(record, how)
    entries = entries_with_roles(values, lengths, how)
    keyed = picked_by_key(entries, values, how)
    fields = _fields_in_order(entries)
    for guide in entries:
        if guide.role in (*GUIDES, *DOCUMENTS) and guide not in fields:
            guide.owner = owner_of(guide, (keyed if guide.covers_grid else []) or fields)
    # The keywords are about the field that lengths= or mask= describe.
    fields.sort(key=lambda field: not any(g.covers_grid for g in guides_of(field, entries)))
    how = replace(how, mask=None, key_padding_mask=None, key=None, documents=None)
    stated, how = how, settled_for(fields[0], entries, how)
    try_open_entries(entries, fields, how, {} if settled is None else settled)

    reader = FieldReader(entries, keyed or fields[:1], how)
    fields = [field for field in fields if field.role not in GUIDES]
    others = [e for e in entries if e.path and e.rank > 1 and e not in fields]
    in_order = fields + [entry for entry in others if entry.role in (*DRAWN, *MASKS)]
    for entry in sorted(in_order, key=lambda entry: _turn(entry, fields, entries)):
        reader.read(entry, precedence=in_order.index(entry))
    source = record if not notes and stands_as_read(record) else None
    if how.batch_first is False and not stated.has_axes:
        notes.append("Read as time first, which fits the other entries.")
    batch = _batch_of(reader, entries, keyed, [*notes, *reader.notes.values()], source, how)
    for entry in entries:
        entry.owner = None  # a lead owns itself, and that cycle would keep a loader's batches alive
    return batch


def _batched(record: Any, how: ReadOptions) -> tuple[dict[Path, Any], list[str]]:
    """The record's values, each with a batch axis, and what had to be done to give them one."""
    if are_pairs(record) and not isinstance(how.key, tuple):
        columns = {(i,): list(column) for i, column in enumerate(zip(*record, strict=True))}
        return columns, ["Read each tuple as an item like (x, y); if it is a row, make it a list."]
    values = flatten(record)
    entries = [RawEntry(value, path) for path, value in values.items()]
    ranks = {entry.rank for entry in entries if "ids" in entry.name.traits}
    if ranks == {1} and all(entry.rank < 2 or "per step" in entry.name.traits for entry in entries):
        said = "The ids have one axis, so this was read as a batch of one row."
        return {path: [value] for path, value in values.items()}, [said]
    # CTC also takes its targets end to end, in one vector.
    vectors = {e.name.role: e for e in entries if e.name.is_target and e.integers(1) is not None}
    if (joined := vectors.get("labels")) and (counts := vectors.get("lengths")):
        ids, lengths = np.asarray(joined.numbers), np.asarray(counts.numbers)
        if len(lengths) != len(ids) == lengths.sum() and lengths.min() >= 0:
            said = f"Split {label_of(joined.path)} into rows by {label_of(counts.path)}."
            return {**values, joined.path: np.split(ids, lengths.cumsum()[:-1])}, [said]
    return values, []


def _fields_in_order(entries: list[RawEntry]) -> list[RawEntry]:
    """The values and labels, the likeliest input first. Only a tuple's own order counts."""
    drawn = [entry for entry in entries if entry.path and entry.role in DRAWN]
    fields = [entry for entry in drawn if entry.role in ("values", "labels")] or drawn[:1]
    if not fields or len(drawn) > MAX_FIELDS:
        raise ValueError(
            f"The record has {len(drawn):,} entries with a batch axis and a time axis; it needs "
            f"from 1 to {MAX_FIELDS}, which is the limit.\nIts entries are "
            f"{keys([entry.path for entry in entries if entry.path])}: pass those that hold the "
            "sequences. For one example, pass [example]."
        )
    # Under lengths= or mask= all share one layout, so there a dict's order may pick the lead.
    if not any(entry.covers_grid for entry in entries):
        fields.sort(key=lambda entry: (-entry.rank, repr(entry.path)))
    return sorted(fields, key=_standing)


def _standing(entry: RawEntry) -> tuple:
    traits = entry.name.traits
    is_output = entry.role == "labels" or entry.name.is_target
    places = [part if type(part) is int else 0 for part in entry.path]
    return (
        is_output,
        "ids" not in traits,
        places,
        "hugging face" not in traits,
        "input" not in traits,
    )


def _turn(entry: RawEntry, fields: list[RawEntry], entries: list[RawEntry]) -> int:
    """Fields are read after those whose layout they may share."""
    if entry is fields[0]:
        return 0
    if guides_of(entry, entries):
        return 1
    if entry not in fields:
        return 5
    if entry.role == "labels":
        return 3
    return 4 if entry.name.is_target else 2  # a decoder's input follows its labels


def _batch_of(
    reader: FieldReader,
    entries: list[RawEntry],
    keyed: list[RawEntry],
    notes: list[str],
    source: Any,
    how: ReadOptions,
) -> Batch:
    fields, entries = reader.fields, [entry for entry in entries if entry.path]
    drawn = [e for e in keyed or entries if e in fields and (keyed or e.role not in MASKS)]
    paths = {entry.path for entry in drawn}
    scored = []
    for lead in reader.leads:
        followers = [fields[e] for e in fields if e.owner is lead and e is not lead]
        for found in labels.of_group(fields[lead], followers, how):
            if {found.of.path, (found.field or found.of).path} & paths:
                scored.append(found)
    described = {entry.path: _described(entry, fields, how) for entry in entries}
    context = [
        context_line(name_of(entry.path), entry.value)
        for entry in entries
        if described[entry.path].role == "per row"
    ]
    chosen = [fields[entry].noting(*notes).noting_conflicts() for entry in drawn]
    return Batch(chosen, tuple(context), "", described, tuple(scored), source)


def _described(entry: RawEntry, fields: dict[RawEntry, Field], how: ReadOptions) -> Entry:
    """The entry for those who rebuild the batch, or list it."""
    main, field = next(iter(fields.values())), fields.get(entry)
    lead = fields.get(entry.owner) if entry.owner else None
    if lead and entry.role in MASKS:
        axes = lead.mask_axes if entry.shape else None
        if entry.shape and len(entry.shape) > 2 and axes == (0, 1):  # shaped for broadcasting
            axes = (0, int(np.argmax(entry.shape[1:])) + 1)
        first, pad = axes[0] if axes else 0, partial(_mask_padding, entry)
        return Entry(entry.path, entry.value, entry.role, lead.path, True, axes, first, pad)
    if field and lead:
        made = entry_of_steps(entry.value, field, lead.path, how)
        return replace(made, per_step=False) if _fits_by_chance(entry, field, lead) else made
    role = "per row" if entry.role in DRAWN and not lead else entry.role
    sizes = tuple(entry.value.shape)[:2] if is_array(entry.value) else ()
    if isinstance(entry.value, list | tuple):
        sizes = (len(entry.value),)
    rows = len(main.layout.lengths)
    is_for_all_rows = role == "offsets" or (role == "attention mask" and entry.rank < 3)
    batch_axis = sizes.index(rows) if rows in sizes and not is_for_all_rows else None
    if role == "positions" and entry.rank == 3 and lead:  # (kinds, batch, time)
        return Entry(entry.path, entry.value, "other", lead.path, True, (1, 2), 1, lambda: 0)
    owner = main if role == "attention mask" else lead
    return Entry(
        entry.path, entry.value, role, owner.path if owner else None, batch_axis=batch_axis
    )


def _fits_by_chance(entry: RawEntry, field: Field, lead: Field) -> bool:
    """Features of a whole row may be as many as the frames. They show no padding."""
    if field.basis != "lead" or entry.is_stated or entry.role != "values" or entry.rank > 2:
        return False
    shows_none = lead.layout.padding_share > 0 and field.pad is None
    return bool(lead.step_shape) and "float" in field.dtype and shows_none


def _mask_padding(entry: RawEntry) -> Any:
    if entry.role == "mask":
        return 0
    mask = entry.numbers
    is_additive = mask is not None and mask.dtype.kind == "f" and not (mask == 1).any()
    return -np.inf if is_additive else True
