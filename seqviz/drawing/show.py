"""`show`: draw any batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..core.layout import Side
from ..core.reading import Batch, ReadOptions, read_to_draw
from .painters.page import PHONE_WIDTH, Page
from .picture import Picture, picture_of
from .scene import stack
from .views import Options, captions, draw, titled
from .views.picking import as_a_mask
from .views.spelling import vocab_from


def show(
    batch: Any,
    lengths: Any = None,
    *,
    title: str | None = None,
    view: str = "auto",
    vocab: Any = None,
    tags: Any = None,
    theme: str = "light",
    rows: slice | int | Sequence[int] | None = None,
    times: slice | None = None,
    step: int | None = None,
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

    `title` says what the picture shows. `view` is "ragged", "padded", "mask", "sorted", "packed",
    "flat", "values", "aligned", "labels" or "documents"; "auto" draws what the object is. `vocab`
    turns ids into text, and `tags` names tags: each a list, a dict, a function or a tokenizer.
    `rows` and `times` zoom: slices, or the numbers of rows. `step` marks what an RNN reads at
    that time. A batch that is not clear is drawn as it lies, under the question.
    """
    how = ReadOptions.among(locals())
    stated = any(value is not None for value in (lengths, step, *vars(how).values()))
    if view == "auto" and not stated and (mask_scene := as_a_mask(batch, rows, times)):
        return picture_of(lambda: stack(titled(title), mask_scene), theme)
    found, lookup = read_to_draw(batch, lengths, how), vocab_from(vocab)
    names, end = vocab_from(tags, "tags"), how.special("eos")
    options = Options(view, lookup, rows, times, step, pad=how.pad, tags=names, end=end)
    picture = picture_of(partial(draw, found, options, title), theme)
    if not found.question:
        picture._page = partial(_page, found, options, title)
    return picture


def _page(batch: Batch, options: Options, title: str | None) -> Page:
    unmarked = replace(options, step=None)  # the page marks each step itself
    narrow = draw(batch, replace(unmarked, width=PHONE_WIDTH), title)
    return Page(draw(batch, unmarked, title), narrow, captions(batch, options), options.step)
