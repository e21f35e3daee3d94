"""From any batch to fields, each with a Layout and a store of values."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..frameworks import adapter_for, arrays, sequence_examples
from ..layout import Layout, Side
from .entries import is_record, keys, matching
from .fields import Batch, Field, How
from .records import context_line, read_record
from .sequences import read_field, unwrapped
from .stores import Step

__all__ = ["Batch", "Field", "How", "Step", "describe", "read", "read_leniently", "read_one"]

_ONE_STEP = (
    "Each record holds one step of several values. If those values are the sequence, parse the "
    "batch with tf.io.RaggedFeature and show feature.merge_dims(1, 2)."
)


def describe(
    batch: Any,
    lengths: Any = None,
    *,
    mask: Any = None,
    key_padding_mask: Any = None,
    pad: Any = None,
    side: Side | None = None,
    batch_first: bool | None = None,
    time_axis: int | None = None,
    key: Any = None,
) -> Layout:
    """The lengths of any batch, with its mask, sort permutations and batch_sizes.

    >>> describe([[1, 2], [3, 4, 5, 6], [7, 8, 9]])
    3 sequences, 9 real steps, 3 padded (25%)
    lengths          [2, 4, 3]
    sorted_indices   [1, 2, 0]
    unsorted_indices [2, 0, 1]
    batch_sizes      [3, 3, 2, 1]

    In a padded batch, `mask` (True on real steps) or `key_padding_mask` (True on padding) wins
    over `lengths`, and `lengths` over the `pad` value. `side`, `batch_first` and `time_axis` say
    how it is laid out, and `key` picks an entry of a dict or tuple. Whatever had to be assumed is
    in the result's `assumptions`.
    """
    how = How(mask, key_padding_mask, pad, side, batch_first, time_axis, key)
    return read_one(batch, lengths, how).layout


def read_leniently(batch: Any, lengths: Any, how: How, *, from_loader: bool = False) -> Batch:
    """Like `read`, but a field that can still be drawn keeps its faults instead of raising."""
    names_entries = how.key is not None or any(
        isinstance(value, str | int) for value in (lengths, how.mask, how.key_padding_mask)
    )
    is_plain = isinstance(batch, tuple | list) and adapter_for(batch) is arrays
    if sequence_examples.is_record(batch):
        result = _read_examples([batch], lengths, how)
    elif is_plain and batch and sequence_examples.is_record(batch[0]):
        result = _read_examples(list(batch), lengths, how)
    elif is_record(batch) or (is_plain and (names_entries or (from_loader and _collated(batch)))):
        result = read_record(batch, lengths, how)
    elif (
        isinstance(rows := unwrapped(batch), list) and rows and sequence_examples.is_record(rows[0])
    ):
        result = _read_examples(rows, lengths, how)
    elif how.key is not None:
        raise TypeError(
            f"key is {how.key!r}, but a {type(batch).__name__} has no entries.\n"
            "key= picks from a dict, a tuple or SequenceExamples; leave it out here."
        )
    else:
        result = Batch([read_field(batch, lengths, how)])
    fields = [
        f.noting(*(f"{doubt.message} {doubt.fix}" for doubt in f.doubts)) for f in result.fields
    ]
    return replace(result, fields=fields)


def read(batch: Any, lengths: Any, how: How, *, from_loader: bool = False) -> Batch:
    result = read_leniently(batch, lengths, how, from_loader=from_loader)
    for field in result.fields:
        if field.faults:
            raise field.faults[0]
    return result


def read_one(batch: Any, lengths: Any, how: How, *, from_loader: bool = False) -> Field:
    first, *others = fields = read(batch, lengths, how, from_loader=from_loader).fields
    for other in others:
        if other.layout is not first.layout and not np.array_equal(
            other.layout.mask, first.layout.mask
        ):
            raise ValueError(
                "This record has several fields, and their lengths differ: "
                f"{keys([field.path for field in fields])}.\nPick one with key=."
            )
    return first


def _collated(batch: tuple | list) -> bool:
    """Whether a loader's batch is a tuple of whole tensors, such as (x, y), and not rows."""
    shapes = [tuple(getattr(part, "shape", ())) for part in batch]
    if not shapes or min(map(len, shapes)) < 2:
        return False
    return isinstance(batch, tuple) or len({shape[0] for shape in shapes}) == 1


def _read_examples(rows: list, lengths: Any, how: How) -> Batch:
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
