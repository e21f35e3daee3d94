"""Rows of different lengths, on their way into one array."""

from __future__ import annotations

import re
from collections import UserDict
from typing import Any

from ....core.frameworks import is_a
from ....core.records.names import role_of
from ....drawing.show import show
from ..evidence import Evidence
from ..sketch import is_tensor, sketch
from . import Clue, Seen, inputs, named, where

CONSTRUCTORS = {"tensor", "as_tensor", "asarray", "Tensor", "LongTensor", "FloatTensor"}


def _is_list(value: Any) -> bool:
    return type(value) in (list, tuple) or (is_a(value, "ndarray") and value.dtype == object)


def _shape(row: Any) -> tuple[int, ...]:
    """A list's shape is read down its first entries."""
    shape: list[int] = []
    while _is_list(row) and len(shape) < 8:
        shape.append(len(row))
        row = row[0] if len(row) else None
    return (*shape, *row.shape) if is_tensor(row) else tuple(shape)


def _rows(e: Evidence) -> Any:
    """The innermost list of rows that the failing call was given."""
    names = ("sequences", "batch", "value")
    inner = {k: v for call in e.calls for k, v in call.values.items() if k in names}
    values = [*inner.values(), *inputs(e).values()]
    lists = [value for value in values if _is_list(value) and any(map(_shape, value))]
    return next((rows for rows in lists if len(set(map(_shape, rows))) > 1), lists[0])


def _shapes(e: Evidence) -> list[tuple[int, ...]]:
    """The rows' shapes: the two that the message quotes, if it does."""
    quoted = re.findall(r"\[([\d, ]*)\] at entry", e.message)
    return [tuple(map(int, re.findall(r"\d+", s))) for s in quoted] or list(map(_shape, _rows(e)))


def row_lengths(e: Evidence) -> Clue:
    rows = _rows(e)
    lengths = [_shape(row)[0] for row in rows]
    if len(set(lengths)) == 1:  # or the variable has changed since the error
        return False
    name = next((name for name, value in e.operands.items() if value is rows), "the batch")
    text = f"Here {name} has {len(rows)} rows, of lengths {sketch(lengths)}."
    return Seen(text, draw=lambda: show(list(rows), view="ragged"))


def time_axis_later(e: Evidence) -> Clue:
    shapes = _shapes(e)
    varying = where(len(set(sizes)) > 1 for sizes in zip(*shapes, strict=True))
    last = varying == (len(shapes[0]) - 1,) != (0,)
    return last and _like_sequences(e) and Seen(f"Here the rows have shapes {sketch(shapes)}.")


def step_shapes(e: Evidence) -> Clue:
    if re.search(r"at dim [2-9]", e.message) and not any(map(_is_list, e.operands.values())):
        return True
    rows = _rows(e)
    steps = [set(map(_shape, row)) if _is_list(row) else {_shape(row)[1:]} for row in rows]
    odd = where(shapes - {_shape(rows[0])[1:]} for shapes in steps)
    text = f"Here the steps have shapes {sketch(sorted(set().union(*steps)))}."
    return bool(odd) and _like_sequences(e) and Seen(text, odd)


def _like_sequences(e: Evidence) -> bool:
    """Stacking images of different sizes fails with the same words, and is not our business."""
    if "at entry" not in e.message:
        return True
    first, second = _shapes(e)
    if len(first) != len(second):
        return False
    images = len(first) == 3 and {1} != {first[0], second[0]} <= {1, 3, 4} and min(first[1:]) >= 8
    return not images and sum(a != b for a, b in zip(first, second, strict=True)) < 2


def ragged(e: Evidence) -> Clue:
    try:
        return _like_sequences(e) and (row_lengths(e) or True)
    except IndexError:  # no rows in sight, but the message is enough
        return True


def ragged_rows(e: Evidence) -> Clue:
    if re.search("at (dim|entry)|inhomogeneous", e.message):
        return ragged(e)
    # Any tensors may be joined along an axis that they have. Rows are joined along a new one.
    joined = re.search("Sizes of tensors|concatenation axis", e.message)
    return (not joined or "vstack" in e.words or "unsqueeze" in e.mentions) and row_lengths(e)


def list_of_tensors(e: Evidence) -> Clue:
    # float(tensor) and range(tensor) fail with the same words.
    return bool(e.words & CONSTRUCTORS) and not e.words & {"float", "int", "range"} and ragged(e)


def boxed_rows(e: Evidence) -> Clue:
    boxes = [value for value in inputs(e).values() if is_a(value, "ndarray") and _is_list(value)]
    tables = [value for value in e.operands.values() if is_a(value, "DataFrame", "Series")]
    boxes += [table.head().to_numpy(object) for table in tables]
    # A table with a column of text is an object array too.
    return (not boxes or any(_shape(item) for item in boxes[0].flat)) and ragged(e)


def not_rows(e: Evidence) -> Clue:
    rows = _rows(e)
    odd = where(not _shape(row) for row in rows)
    builds = bool(e.words & CONSTRUCTORS) or any("sequences" in call.values for call in e.calls)
    return builds and bool(odd) and Seen(f"Here row {odd[0]} is {sketch(rows[odd[0]])}.", odd)


def rows_of_text(e: Evidence) -> Clue:
    return type(_rows(e)[0][0]) is str and ragged(e)


def missing_row(e: Evidence) -> Clue:
    """A field that is None in every item has nothing to do with sequences."""
    return not e.given or any(map(_shape, e.given["batch"]))


def _ragged_entries(e: Evidence) -> dict[str, str]:
    """The lengths of each entry that a collator was handed, or has left, as uneven rows."""
    if refused := re.search(r"features \(`(.*)` in this case", e.message):
        if "value" not in e.nearby:  # in a worker
            return {refused[1]: "that differ"}
        columns = {refused[1]: e.nearby["value"]}
    else:
        columns = {name: rows for name, rows in e.operands.items() if _is_list(rows)}
        for items in [call.values.get("batch", ()) for call in e.calls] + [*columns.values()]:
            if _is_list(items) and len(items) and isinstance(items[0], dict | UserDict):
                columns = {key: [item[key] for item in items] for key in items[0]}
                break
    lengths = {key: [(*_shape(row), 0)[0] for row in rows] for key, rows in columns.items()}
    return {key: sketch(counts) for key, counts in lengths.items() if len(set(counts)) > 1}


def _uneven(entries: dict[str, str]) -> Clue:
    facts = "; ".join(f"the rows of {key} have lengths {text}" for key, text in entries.items())
    return bool(facts) and Seen(f"Here {facts}.")


def ragged_labels(e: Evidence) -> Clue:
    entries = _ragged_entries(e)
    return named(entries, "labels") == entries and _uneven(entries)


def labels_left_by_collator(e: Evidence) -> Clue:
    entries = _ragged_entries(e)
    in_transformers = "in this case" in e.message or e.package == "transformers"
    return in_transformers and "labels" in entries and _uneven(entries)


def entry_left_by_collator(e: Evidence) -> Clue:
    entries = _ragged_entries(e)
    return "values" not in map(role_of, entries) and _uneven(entries)
