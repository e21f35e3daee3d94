"""`describe` and `show`."""

from __future__ import annotations

from typing import Any

from .layout import Layout, Side
from .picture import Picture, picture_of
from .reading import How, read, read_one
from .views import Options, draw
from .views.spelling import vocab_from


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


def show(
    batch: Any,
    lengths: Any = None,
    *,
    view: str = "auto",
    vocab: Any = None,
    theme: str = "light",
    rows: slice | None = None,
    times: slice | None = None,
    step: int | None = None,
    mask: Any = None,
    key_padding_mask: Any = None,
    pad: Any = None,
    side: Side | None = None,
    batch_first: bool | None = None,
    time_axis: int | None = None,
    key: Any = None,
) -> Picture:
    """Draw any batch, read as `describe` reads it.

    >>> show(["to", "pack", "a"], view="padded")
    3 sequences, 7 real steps, 5 padded (42%)
    <BLANKLINE>
    Padded
    (batch=3, time=4)
        t0   t1   t2   t3  len
    #0   t    o  (0)  (0)    2
    #1   p    a    c    k    4
    #2   a  (0)  (0)  (0)    1

    `view` is "ragged", "padded", "mask", "sorted", "packed" or "flat"; "auto" draws what the
    object is. `vocab` turns ids into text: a list, a dict, a function or a tokenizer. `rows` and
    `times` take slices, to zoom. `step` marks what an RNN reads at that time.
    """
    how = How(mask, key_padding_mask, pad, side, batch_first, time_axis, key)
    found, lookup = read(batch, lengths, how), vocab_from(vocab)
    return picture_of(
        lambda missing: draw(found, Options(view, lookup, rows, times, step, undrawable=missing)),
        theme,
    )
