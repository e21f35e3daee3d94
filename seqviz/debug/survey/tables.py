"""The lengths of the sequences in a Hugging Face Dataset, read from its Arrow columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.reading import ReadOptions
from ...core.records.names import named

_CHUNK = 10_000


def read_table(
    dataset: Any, lengths: Any, how: ReadOptions, most: int
) -> tuple[Any, np.ndarray, np.ndarray, tuple[str, ...]]:
    """The sequences' column, their real lengths, their lengths as stored, and what can be packed.

    That is each column with one value a step, unless it would leave the labels behind.
    """
    if isinstance(dataset, Mapping):
        raise TypeError(
            f"survey takes one split, but got {list(dataset)}.\nPass one, as in dataset['train']."
        )
    table = dataset.with_format("arrow")
    first = next(iter(table.iter(100)), None)
    if first is None:
        raise ValueError("The Dataset has no rows, so there is nothing to survey.")
    names = first.column_names
    lists = [name for name in names if hasattr(first[name].chunk(0), "value_lengths")]
    key, mask = how.key, how.mask
    if key is None and (len(lists) == 1 or "input_ids" in lists):
        key = lists[0] if len(lists) == 1 else "input_ids"
    if mask is None and "attention_mask" in lists and "foreign" not in named(key).traits:
        mask = "attention_mask"
    numbers = [name for name in names if name not in lists]
    for keyword, name, choices in (
        ("key", key, lists),
        ("mask", mask, lists),
        ("lengths", lengths, numbers),
    ):
        if name is not None and not (isinstance(name, str) and name in choices):
            raise ValueError(f"{keyword}= must name one of the Dataset's columns {choices}.")
    if key is None and lengths is None:
        raise ValueError(
            f"Of the Dataset's columns {names}, {len(lists) or 'none'} hold sequences.\n"
            "Tokenize it first, or name a column: of sequences with key=, of counts with lengths=."
        )
    real, stored = [], []
    wanted = table.select_columns(list({key, mask, lengths} - {None}))
    for chunk in wanted.iter(min(_CHUNK, most)):
        if mask is None and lengths is not None:
            real.append(chunk[lengths].to_numpy())
        else:
            real.append(_steps(chunk[key]) if mask is None else _ones(chunk[mask]))
        stored.append(real[-1] if key is None else _steps(chunk[key]))
        if sum(map(len, real)) >= most:
            break
    packable = [
        name
        for name in lists
        if key and name != mask and np.array_equal(_steps(first[name]), _steps(first[key]))
    ]
    if any(named(name).role == "labels" and name not in packable for name in names):
        packable = []
    return key, np.concatenate(real)[:most], np.concatenate(stored)[:most], tuple(packable)


def _steps(column: Any) -> np.ndarray:
    """NaN for a missing row."""
    return column.combine_chunks().value_lengths().to_numpy(zero_copy_only=False)


def _ones(column: Any) -> np.ndarray:
    rows = column.combine_chunks()
    flags = rows.flatten().to_numpy(zero_copy_only=False) != 0
    return np.bincount(rows.value_parent_indices().to_numpy()[flags], minlength=len(rows))
