"""Turn what the user hands to `survey` into lengths, and the cost of its batches as they come."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain, islice
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np

from ...core.frameworks import is_array, to_numpy
from ...core.layout import document_offsets
from ...core.loaders import announced_length, batch_limit, saved_state
from ...core.reading import ReadOptions
from ...core.records.loaders import LoaderReader
from ...core.wording import brief
from ..progress import first_notes, walk
from .strategies import Cost
from .tables import read_table

MAX_CELLS = 2**60  # rows x longest; a few such counts must add up within int64
MAX_LENGTHS = 100_000_000  # a survey holds a few int64 copies of them
BATCH_SIZE = 32  # for a source that is not batched
_WANTED = "survey takes an iterable of batches, a Hugging Face Dataset or a 1-D array of lengths"
_HINT = "For one batch, pass [batch]. For sequences not yet batched, pass [len(s) for s in rows]."


class Measured(NamedTuple):
    lengths: np.ndarray
    stopped_at: int = 0  # batches, if there may be more
    cost: Cost | None = None  # of a loader's batches
    batch_size: int = BATCH_SIZE
    notes: tuple[str, ...] = ()
    path: tuple = ()  # of the sequences, in a record
    axis: int = 0  # of time, in one sequence
    widths: np.ndarray | None = None  # of sequences that are stored with padding
    columns: tuple[str, ...] = ()  # those of a Dataset that can be packed
    package: str = ""  # that the source came from


def measure(
    source: Any, lengths: Any, how: ReadOptions, batch_size: int | None, max_batches: int | None
) -> Measured:
    packages = [str(kind.__module__).partition(".")[0] for kind in type(source).__mro__]
    package = next((p for p in packages if p in ("datasets", "torch", "tensorflow")), "")
    if isinstance(source, range):
        source = source[: MAX_LENGTHS + 1]  # or len() may overflow
    total, limit = announced_length(source), batch_limit(source, max_batches)
    rows = min(limit * (batch_size or BATCH_SIZE), MAX_LENGTHS + 1) if total is None else total
    with saved_state(source):
        if package == "datasets":
            _refuse(vars(how) | {"key": None, "mask": None}, "a Dataset")
            _within_limit(rows)
            key, real, stored, columns = read_table(source, lengths, how, rows)
            widths = None if np.array_equal(real, stored) else _whole(stored)
            found = Measured(_whole(real), path=(key,), widths=widths, columns=columns)
        else:
            if is_array(source):
                _within_limit(math.prod(source.shape))
                values = source.tolist() if np.ma.isMA(source) else to_numpy(source)
            else:
                first, items = _peek(source)
                if not isinstance(first, numbers.Number) and getattr(first, "shape", None) != ():
                    return _of_loader(source, items, lengths, how, limit)._replace(package=package)
                _within_limit(total or 0)
                values = list(islice(items, rows))
            _refuse({"lengths": lengths, **vars(how)}, "lengths")
            found = Measured(_whole(values))
    is_whole = total is not None or len(found.lengths) < rows
    return found._replace(package=package, stopped_at=0 if is_whole else limit)


def _peek(source: Any) -> tuple[Any, Iterator[Any]]:
    """Its first item, and all its items."""
    if isinstance(source, str | bytes | Mapping | Set) or not isinstance(source, Iterable):
        raise TypeError(f"{_WANTED}, not a {type(source).__name__}.\n{_HINT}")
    items = iter(source)
    for first in items:
        return first, chain([first], items)
    raise ValueError(f"{_WANTED}, but this one is empty.\nAn iterator is read only once.")


def _refuse(keywords: dict[str, Any], source: str) -> None:
    for name, value in keywords.items():
        if value is not None:
            raise ValueError(
                f"{name}= says how to read a loader's batches, but survey was given {source}.\n"
                "Leave it out."
            )


def _of_loader(loader: Any, batches: Any, lengths: Any, how: ReadOptions, limit: int) -> Measured:
    reader, total = LoaderReader(loader, lengths, how), announced_length(loader)
    reader.require_names()
    seen, rows, widths, notes = [], [], [], list[str]()
    for field in walk(reader.read_one, batches, total, limit, "survey", f"\n{_WANTED}. {_HINT}"):
        layout = field.layout
        seen.append(np.diff(document_offsets(layout)) if layout.has_documents else layout.lengths)
        rows.append(len(layout.lengths))
        widths.append(layout.width)
        notes += layout.assumptions
        if layout.has_documents:
            notes.append("The rows are packed. The strategies batch their documents anew.")
        if field.kind != "dense":
            notes.append("These batches hold no padding. Each is counted as if it were padded.")
    joined = np.concatenate(seen)
    one_width = joined.min() == max(widths)
    if one_width and len(set(rows)) > 2 and field.basis == "pad" and not how.has_axes:
        raise ValueError(
            f"Axis 1 always has {widths[0]} entries and no padding, while axis 0 has {min(rows)} "
            f"to {max(rows)}: these look like single sequences, not batches.\nPass "
            "[len(s) for s in rows]. If they are batches, say which axis is which: batch_first=."
        )
    return Measured(
        joined,
        stopped_at=limit if len(rows) == limit != total else 0,
        cost=Cost(len(rows), int(np.dot(rows, widths))),
        batch_size=median_high(rows),  # the last batch, or that of each bucket, may be short
        notes=tuple(first_notes(dict.fromkeys(notes))),
        path=field.path,
        axis=field.axis_in_row,
    )


def _within_limit(size: int) -> None:
    if size > MAX_LENGTHS:
        raise ValueError(
            f"There are more lengths than survey's limit of {MAX_LENGTHS:,}.\n"
            "Survey a random sample: a million lengths give nearly the same shares."
        )


def _whole(source: Any) -> np.ndarray:
    try:
        lengths = np.asarray(source)
        if lengths.dtype == object:
            lengths = lengths.astype(float)  # None becomes NaN
    except (ValueError, TypeError):
        raise TypeError(f"{_WANTED}, not {brief(source)}.\n{_HINT}") from None
    if lengths.ndim != 1 or not lengths.size:
        raise ValueError(f"{_WANTED}, not an array of shape {lengths.shape}.\n{_HINT}")
    if lengths.dtype.kind not in "iuf":
        raise TypeError(f"{_WANTED}, not values of dtype {lengths.dtype}.\n{_HINT}")
    _within_limit(len(lengths))
    valid = lengths >= 0
    if lengths.dtype.kind == "f":
        valid &= np.isfinite(lengths) & (lengths == np.floor(lengths))
    if not valid.all():
        at = valid.argmin()
        raise ValueError(
            f"The length at position {at} is {lengths[at]}, but a length is a whole number, 0 or "
            "more.\nDrop missing rows, and turn durations into counts of frames."
        )
    if (longest := int(lengths.max())) * len(lengths) >= MAX_CELLS:
        raise ValueError(
            f"{len(lengths):,} rows of up to {longest:,} steps are over the limit of 2**60 cells.\n"
            "Count the lengths in a coarser unit."
        )
    return lengths.astype(np.int64, copy=False)
