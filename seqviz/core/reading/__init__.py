"""From any batch to fields, each with a Layout. Outside `core`, only these names are used."""

from __future__ import annotations

from typing import Any

from ..layout import Layout, Side
from .batch import Batch, Entry, Field, Labels
from .keywords import ReadOptions
from .pages import LoaderReader
from .reader import read, read_leniently, read_one
from .stores import Step
from .structure import key_of, label_of

__all__ = [
    "Batch",
    "Entry",
    "Field",
    "Labels",
    "LoaderReader",
    "ReadOptions",
    "Step",
    "describe",
    "key_of",
    "label_of",
    "read",
    "read_leniently",
    "read_one",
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
    how it is laid out, and `key` picks an entry of a dict or tuple. `documents` takes the id of
    each step's document, `ignore_index` is what pads labels, and a tokenizer as `vocab` supplies
    the pad id. Whatever had to be assumed is in the result's `assumptions`.
    """
    return read_one(batch, lengths, ReadOptions.among(locals())).layout
