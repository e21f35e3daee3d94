"""Read a batch in whichever form it came: rows, a tensor, a record or serialized examples."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..frameworks import adapter_for, arrays, sequence_examples
from .batch import Batch, Entry, Field
from .documents import with_documents
from .entries import context_line, more_padding
from .keywords import ReadOptions
from .leaves import Leaf
from .records import read_record
from .sequences import read_field, unwrapped
from .structure import are_pairs, is_record, keys, label_of, matching

_ONE_STEP = (
    "Each record holds one step of several values. If those values are the sequence, parse the "
    "batch with tf.io.RaggedFeature and show feature.merge_dims(1, 2)."
)


def read(batch: Any, lengths: Any, how: ReadOptions) -> Batch:
    return raising_faults(read_leniently(batch, lengths, how))


def read_one(batch: Any, lengths: Any, how: ReadOptions) -> Field:
    return only_field(read(batch, lengths, how))


def read_leniently(
    batch: Any, lengths: Any, how: ReadOptions, *, as_record: bool | None = None, guess: bool = True
) -> Batch:
    """Like `read`, but a field that can still be drawn keeps its faults instead of raising."""
    guides = (lengths, how.mask, how.key_padding_mask, how.documents)
    names_entries = how.key is not None or any(isinstance(value, str | int) for value in guides)
    is_plain = isinstance(batch, tuple | list) and adapter_for(batch) is arrays
    if sequence_examples.is_example(batch):
        result = _read_examples([batch], lengths, how)
    elif is_plain and batch and sequence_examples.is_example(batch[0]):
        result = _read_examples(list(batch), lengths, how)
    elif is_record(batch) or are_pairs(batch) or (is_plain and (names_entries or as_record)):
        result = read_record(batch, lengths, how, guess=guess)
    elif (
        isinstance(rows := unwrapped(batch), list)
        and rows
        and sequence_examples.is_example(rows[0])
    ):
        result = _read_examples(rows, lengths, how)
    elif how.key is not None:
        raise TypeError(
            f"key is {how.key!r}, but a {type(batch).__name__} has no entries.\n"
            "key= picks from a dict, a tuple or SequenceExamples; leave it out here."
        )
    else:
        result = _read_bare(batch, lengths, how)
    fields = [
        f.noting(*(f"{doubt.message} {doubt.fix}" for doubt in f.doubts)) for f in result.fields
    ]
    return replace(result, fields=fields)


def raising_faults(batch: Batch) -> Batch:
    for field in batch.fields:
        if field.faults:
            raise field.faults[0]
    return batch


def only_field(batch: Batch) -> Field:
    """The field that stands for the batch. Sequences of other lengths make that a choice."""
    main = batch.main
    others = [
        field
        for field in batch.fields
        if field.layout is not main.layout
        and not np.array_equal(field.layout.mask, main.layout.mask)
    ]
    for other in others:
        entry = batch.entries.get(other.path)
        by_the_way = entry and (entry.guessed or entry.role == "labels")
        if not by_the_way or other.layout.mask.shape != main.layout.mask.shape:
            raise ValueError(
                "This record has several fields, and their lengths differ: "
                f"{keys([field.path for field in batch.fields])}.\nPick one with key=."
            )
    differ = keys([field.path for field in others])
    said = f"Read {label_of(main.path)}; {differ} have lengths of their own: pick one with key=."
    return main.noting(said) if others else main


def _read_bare(batch: Any, lengths: Any, how: ReadOptions) -> Batch:
    field = read_field(batch, lengths, how)
    if isinstance(how.documents, str | int):
        raise TypeError(
            f"documents is {how.documents!r}, which would name an entry, but the batch is not a "
            "record.\nPass the id of each step's document, shaped like the mask."
        )
    if how.documents is not None:
        field = with_documents(field, [Leaf(how.documents, (), "document ids", asked=True)], how)
    axes, pad = field.axes, more_padding(field, how)
    entry = Entry((), batch, "values", (), True, axes, pad, batch_axis=(axes or (0,))[0])
    return Batch([field], entries={(): entry}, source=batch)


def _read_examples(rows: list, lengths: Any, how: ReadOptions) -> Batch:
    if how.documents is not None:
        raise TypeError("documents= does not apply to SequenceExamples.\nParse them first.")
    records = sequence_examples.read(rows)
    entries = {(name,): value for name, value in records.feature_lists.items()}
    paths = list(entries) if how.key is None else matching(entries, how.key, "key")
    if isinstance(lengths, str):
        context = {(name,): value for name, value in records.context.items()}
        lengths = context[matching(context, lengths, "lengths")[0]]
    fields = [
        replace(read_field(entries[path], lengths, how, unpadded=True), path=path) for path in paths
    ]
    if all((f.layout.lengths == 1).all() and f.store.step_shapes != {()} for f in fields):
        fields = [replace(f, layout=replace(f.layout, assumptions=(_ONE_STEP,))) for f in fields]
    lines = tuple(context_line(name, values) for name, values in records.context.items())
    return Batch(fields, lines, records.parse_spec)
