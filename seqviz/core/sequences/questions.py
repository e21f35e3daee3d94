"""What the reader asks. Each question gives the rival readings, and the keyword for each."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import Question
from ..layout import Side
from ..wording import brief, count, listed
from .stores import Dense

_UNPADDED = "pad=-1, a value that is absent, if nothing is padded"


def which_order(store: Dense, padding: np.ndarray) -> Question:
    by_row, by_column = (~padding).sum(axis=1), (~padding).sum(axis=0)
    return Question(
        "unclear",
        f"This batch of shape {store.shape} can be read batch first, as {count(store.rows, 'row')} "
        f"of lengths {listed(by_row)}, or time first, which is pad_sequence's default, as "
        f"{count(store.width, 'row')} of lengths {listed(by_column)}.",
        "Pass batch_first=True for the first reading, or batch_first=False for the second.",
    )


def axis_advice(other: Dense) -> str:
    time = other.time_axis
    keyword = f"time_axis={time}" if time > 1 else f"batch_first={time == 1}"
    return f"Axis {time} has {other.width:,} entries: if that is time, pass {keyword}."


def which_axis(store: Dense, other: Dense) -> Question:
    return Question(
        "axes-swapped",
        f"This batch of shape {store.shape} shows padding along axis {other.time_axis}, and not "
        f"along axis {store.time_axis}.",
        f"{axis_advice(other)} If axis {store.time_axis} is time, pass "
        f"time_axis={store.time_axis}.",
    )


def which_pad(store: Dense, value: Any, side: Side, usual: Any) -> Question:
    spelled = brief(value) if value == value else 'float("nan")'
    rows = np.flatnonzero(store.equals(value).any(axis=1))
    runs = "end" if side == "right" else "begin"
    lines = "Rows" if store.time_axis == 1 else f"With time on axis {store.time_axis}, rows"
    return Question(
        "unclear",
        f"{lines} {listed(rows)} {runs} in runs of {brief(value)}, which stands nowhere else. "
        "Those steps may be padding, or data.",
        f"Pass pad={spelled} if they are padding, or pad={usual!r} if they are data. Or pass "
        "lengths= or mask=.",
        rows,
    )


def is_pad_data(pad: Any, cells: np.ndarray) -> Question:
    """`cells` hold the pad value, and are not in the padding."""
    row, column = np.unravel_index(cells.argmax(), cells.shape)
    return Question(
        "unclear",
        f"{pad!r} also stands where it does not look like padding, as at [{row}, {column}]. So a "
        f"{pad!r} at the end of a row may be padding, or data.",
        f"Pass lengths= or mask=. Or pass pad={pad!r} if such runs are padding, or {_UNPADDED}.",
        np.flatnonzero(cells.any(axis=1)),
    )


def which_side(pad: Any) -> Question:
    return Question(
        "unclear",
        f"The pad value {brief(pad)} stands in runs at both ends of the rows, and between real "
        "steps too. The padding may be on the right, or on the left.",
        'Pass side="right" or side="left". Or pass lengths= or mask=.',
    )


def are_lists_padded() -> Question:
    return Question(
        "unclear",
        "These rows are equally long, and some end or begin in 0. They may be a padded batch that "
        "was written out as lists, or rows in which 0 is data.",
        f"Pass pad=0 if 0 is padding, or {_UNPADDED}. Or pass lengths= or mask=.",
    )


def rows_or_entries(parts: Any) -> Question:
    shapes = listed([tuple(part.shape) for part in parts])
    return Question(
        "unclear",
        f"These arrays of shapes {shapes} may be the entries of one batch, such as (words, tags), "
        f"or {len(parts)} sequences of vectors.",
        'If they are entries, pass key=0 for the first, or roles={0: "values"} for all. If they '
        "are sequences, pass time_axis=1.",
    )
