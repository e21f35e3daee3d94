"""Read a batch, in whichever form it came, into Fields that each have a Layout.

A batch is read right, or a Question names the keyword that would settle it. This is the one place
that tells a record from rows, and the only way from here into `records`, which is imported late.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .batch import Batch, Entry, Labels, entry_of_steps
from .errors import Question
from .frameworks import dtype_name, is_array, sequence_examples, to_numpy
from .layout import Layout, Side
from .sequences import questions
from .sequences.containers import read_field, unwrapped
from .sequences.field import Field, Role
from .sequences.options import IGNORED_LABEL, ReadOptions
from .sequences.stores import Step
from .structure import are_equally_tall, are_pairs, is_plain_sequence, is_record, key_of, size
from .wording import brief, listed

__all__ = [
    "IGNORED_LABEL",
    "Batch",
    "Entry",
    "Field",
    "Labels",
    "ReadOptions",
    "Role",
    "Step",
    "describe",
    "only_field",
    "raising_faults",
    "read",
    "read_leniently",
    "read_to_draw",
]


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
    roles: dict[Any, str] | None = None,
    documents: Any = None,
    ignore_index: int | None = None,
    vocab: Any = None,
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
    how it is laid out. `key` picks an entry of a dict or tuple, and `roles` says what entries are.
    `documents` takes the id of each step's document, `ignore_index` is what pads labels, and a
    tokenizer as `vocab` supplies the pad id. A batch that is not clear raises a ValueError that
    names the keyword to pass.
    """
    return only_field(read(batch, lengths, ReadOptions.among(locals()))).layout


def read(batch: Any, lengths: Any, how: ReadOptions) -> Batch:
    return raising_faults(read_leniently(batch, lengths, how))


def read_to_draw(batch: Any, lengths: Any, how: ReadOptions) -> Batch:
    """Like `read`, but a question stays in the batch, which is drawn under it."""
    found = read_leniently(batch, lengths, how)
    return found if found.question else raising_faults(found)


def read_leniently(batch: Any, lengths: Any, how: ReadOptions) -> Batch:
    """Like `read`, but a field that can still be drawn keeps its faults instead of raising."""
    if is_record(batch) or are_pairs(batch) or _holds_entries(batch, lengths, how):
        from .records.record import read_record

        return read_record(batch, lengths, how)
    if examples := _sequence_examples(batch):
        from .records.examples import read_examples

        return read_examples(examples, lengths, how)
    for keyword, value in {"key": how.key, "roles": how.roles}.items():
        if value is not None:
            raise TypeError(
                f"{keyword} is {brief(value)}, but a {type(batch).__name__} has no entries.\n"
                f"{keyword}= is for a dict, a tuple or a dataclass; leave it out here."
            )
    if how.documents is None:
        field = read_field(batch, lengths, how)
    else:
        from .records.documents import read_bare_documents

        field = read_bare_documents(batch, lengths, how)
    if _could_be_entries(batch, lengths, how):
        field = replace(field, faults=(questions.rows_or_entries(batch),))
    entries = {(): entry_of_steps(batch, field, (), how)}
    return Batch([field.noting_conflicts()], entries=entries, source=batch)


def raising_faults(batch: Batch) -> Batch:
    for field in batch.fields:
        if field.faults:
            raise field.faults[0]
    return batch


def only_field(batch: Batch) -> Field:
    """The field that stands for the batch. Inputs of other lengths make that a choice."""
    main = batch.main
    others = [
        field
        for field in batch.fields
        if field.layout is not main.layout
        and not np.array_equal(field.layout.mask, main.layout.mask)
    ]
    if not others:
        return main
    if all(
        (f.role == "labels" or "target" in f.traits) and f.layout.width == main.layout.width
        for f in others
    ):
        return main.noting("The targets have lengths of their own: pick them with key=.")
    keys = listed([brief(key_of(field.path)) for field in batch.fields], 20)
    message = f"This record has several fields, and their lengths differ: {keys}."
    raise Question("unclear", message, "Pick one with key=.")


def _holds_entries(batch: Any, lengths: Any, how: ReadOptions) -> bool:
    """Whether a keyword, or a mask in second place, shows that these parts are not rows."""
    if not is_plain_sequence(batch) or (batch and sequence_examples.is_example(batch[0])):
        return False
    guides = (lengths, how.mask, how.key_padding_mask, how.documents)
    names_an_entry = any(isinstance(guide, str | int) for guide in guides)
    if names_an_entry or how.key is not None or how.roles is not None:
        return True
    if not _could_be_entries(batch, lengths, how) or "int" not in dtype_name(batch[0]):
        return False
    return to_numpy(batch[1]).max(initial=0) == 1 < to_numpy(batch[0]).max(initial=0)  # (ids, mask)


def _sequence_examples(batch: Any) -> list:
    rows = [batch] if sequence_examples.is_example(batch) else unwrapped(batch)
    return rows if isinstance(rows, list) and rows and sequence_examples.is_example(rows[0]) else []


def _could_be_entries(batch: Any, lengths: Any, how: ReadOptions) -> bool:
    """A few matrices may be the entries of a batch, such as (words, tags), and not its rows."""
    if not (is_plain_sequence(batch) and 1 < len(batch) < 5 and all(map(is_array, batch))):
        return False
    if len(batch[0].shape) < 2 or how.time_axis is not None or size(lengths) == len(batch):
        return False
    has_ids = any("int" in dtype_name(part) for part in batch)
    if isinstance(batch, list):
        return has_ids and are_equally_tall(batch)
    return has_ids or are_equally_tall(batch) or len(batch[0].shape) > 2
