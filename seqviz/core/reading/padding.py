"""What the values of a padded tensor say about where its padding is."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ..layout import Side, run_lengths, side_of
from .keywords import ReadOptions
from .stores import Dense


class Filling(NamedTuple):
    """One value in all the steps that some lengths leave over on one side."""

    side: Side
    value: Any
    clean: bool  # no real step holds it


def known_pad(store: Dense, how: ReadOptions) -> Any:
    """The pad value that the user or a tokenizer gave, or None."""
    ids = "int" in store.dtype and not store.step_shape
    return how.special("pad") if how.pad is None and ids else how.pad


def usual_pad(store: Dense, how: ReadOptions) -> Any:
    pad = known_pad(store, how)
    return pad if pad is not None else "" if store.dtype == "string" else 0


def constant_over(store: Dense, padding: np.ndarray) -> Any:
    """The one value in all these steps, or None."""
    if not padding.any():
        return None
    value = store.value_at(*divmod(int(padding.argmax()), store.width))
    return None if (padding > store.equals(value)).any() else value


def fillings(store: Dense, lengths: np.ndarray, how: ReadOptions) -> list[Filling]:
    """Each side on which these lengths leave nothing but one value, the likelier first."""
    if len(lengths) != store.rows or not lengths.min() < store.width >= lengths.max():
        return []
    right = np.arange(store.width) >= lengths[:, None]
    paddings: dict[Side, np.ndarray] = {"right": right, "left": right[:, ::-1]}
    usual, known, found = usual_pad(store, how), known_pad(store, how), []
    # One scalar cell is constant whatever it holds, so only a usual pad value counts there.
    one_cell = right.sum() == 1 and not store.step_shape
    for side, padding in paddings.items():
        is_usual = not (padding > store.equals(usual)).any()
        value = usual if is_usual else constant_over(store, padding)
        if is_usual or value == how.ignored or (value is not None and not one_cell):
            found.append(Filling(side, value, not (store.equals(value) > padding).any()))
    return sorted(found, key=lambda f: (f.value != known, not f.clean, f.value != usual))


def filling(store: Dense, lengths: np.ndarray, how: ReadOptions) -> Filling | None:
    """The padding that bears these lengths out. A start token that all rows share does not."""
    seen = next(iter(fillings(store, lengths, how)), None)
    weak = seen and seen.side == "left" and not seen.clean and seen.value != usual_pad(store, how)
    return None if weak else seen


def only_time_first_fits(padding: np.ndarray) -> bool:
    """Whether the padding forms runs down the columns, and not along the rows."""
    if side_of(padding):
        return False
    side = side_of(padding.T)
    # A few single cells at the top are likelier to be holes than time-first left padding.
    return side == "right" or (side == "left" and run_lengths(padding.T, "left").max() > 1)


def unnamed_pad(store: Dense) -> Any:
    """A value that runs out the end of some rows and stands nowhere else."""
    if store.width < 3:
        return None
    some_rows = range(0, store.rows, -(-store.rows // 32))
    ends = [store.steps(row, np.array([store.width - 2, store.width - 1])) for row in some_rows]
    repeated = Counter(repr(last) for before, last in ends if repr(before) == repr(last))
    if not repeated:
        return None
    step = next(last for _, last in ends if repr(last) == repeated.most_common(1)[0][0])
    value = step.first[0] if step and step.first else None
    found = store.equals(value)
    return value if found.any() and side_of(found) == "right" and not found[:, 0].any() else None
