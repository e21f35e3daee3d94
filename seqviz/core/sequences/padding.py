"""What the values of a padded tensor say about where its padding is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..layout import Side, side_of
from .options import ReadOptions
from .scanning import Equals
from .stores import Dense


class Support(NamedTuple):
    """How well the values bear out that some cells are padding. The greater is the better."""

    one_value: bool = False  # all those cells hold the same; without this, nothing is borne out
    is_named: bool = False  # and that is the pad value of the user or the tokenizer
    nowhere_else: bool = False
    is_usual: bool = False


def named_pad(store: Dense, how: ReadOptions) -> Any:
    """The pad value that the user or a tokenizer gave, or None."""
    ids = "int" in store.dtype and not store.step_shape
    return how.special("pad") if how.pad is None and ids else how.pad


def usual_pad(store: Dense, how: ReadOptions) -> Any:
    if (pad := named_pad(store, how)) is not None:
        return pad
    return "" if store.dtype == "string" else 0


def constant_over(store: Dense, padding: np.ndarray) -> Any:
    """The one value in all these steps, or None."""
    if not padding.any():
        return None
    value = store.value_at(*divmod(int(padding.argmax()), store.width))
    return None if (padding > store.equals(value)).any() else value


def support_for(store: Dense, padding: np.ndarray, how: ReadOptions) -> Support:
    if (value := constant_over(store, padding)) is None:
        return Support()
    usual = usual_pad(store, how)
    is_usual = value == usual or not (padding > store.equals(usual)).any()
    # One number is constant whatever it is, so there only a usual pad value counts.
    if not (is_usual or value == how.ignored or store.step_shape or padding.sum() > 1):
        return Support()
    is_named = is_usual and named_pad(store, how) is not None
    return Support(True, is_named, not (store.equals(value) > padding).any(), is_usual)


def support_on(side: Side, store: Dense, lengths: np.ndarray, how: ReadOptions) -> Support:
    """For the padding that these lengths leave on one side."""
    if len(lengths) != store.rows or lengths.max() > store.width or lengths.min() == store.width:
        return Support()
    # Two cells refute most readings, without a scan of the whole tensor.
    row = int(np.where(lengths, lengths, store.width - 0.5).argmin())  # the shortest with a step
    run = store.width - int(lengths[row])
    start = store.width - run if side == "right" else 0
    if not Equals(store.value_at(row, start)).on_value(store.value_at(row, start + run - 1)):
        return Support()
    padding = np.arange(store.width) >= lengths[:, None]
    if side == "right":
        return support_for(store, padding, how)
    found = support_for(store, padding[:, ::-1], how)
    is_start_token = run == 1 and not (found.nowhere_else or found.is_usual)
    return Support() if is_start_token else found


def support_for_lengths(store: Dense, lengths: np.ndarray, how: ReadOptions) -> Support:
    return max(support_on("right", store, lengths, how), support_on("left", store, lengths, how))


def repeated_at_end(store: Dense, side: Side) -> Iterator[Any]:
    """Values that some rows repeat at this end, and that stand nowhere else and fill no row."""
    if store.width < 3 or 0 in store.shape:
        return
    columns = (store.width - 1, store.width - 2) if side == "right" else (0, 1)
    outer, inner = (store.first_values(slice(None), column) for column in columns)
    are_nan = (outer != outer) & (inner != inner)
    values, counts = np.unique(outer[(outer == inner) | are_nan], return_counts=True)
    for value in values[np.argsort(-counts)[:3]].tolist():  # each costs a scan
        found = store.equals(value)
        if found[:, columns[1]].any() and side_of(found) == side and not found.all(axis=1).any():
            yield value
