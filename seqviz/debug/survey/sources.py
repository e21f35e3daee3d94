"""Turn what the user hands to `survey` into lengths, and the cost of its batches as they come."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping, Set
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from ...core.frameworks import is_array, to_numpy
from ...core.layout import document_offsets
from ...core.reading import Field, ReadOptions
from ...core.records.loaders import LoaderReader
from ...core.wording import brief
from ..progress import announced_length, first_notes, walk
from .strategies import Cost
from .tables import column_lengths

MAX_CELLS = 2**60  # rows x longest; a few such counts must add up within int64
MAX_LENGTHS = 100_000_000  # a survey holds a few int64 copies of them
_WANTED = "survey takes an iterable of batches, a Hugging Face Dataset or a 1-D array of lengths"
_STOPPED = "Stopped at max_batches={:,}; raise it to read more."
_HINT = "For one batch, pass [batch]. For sequences not yet batched, pass [len(s) for s in rows]."


class Measured(NamedTuple):
    lengths: np.ndarray
    cost: Cost | None  # of a loader's batches
    notes: list[str]
    path: tuple = ()  # of the sequences, in a record
    axis: int = 0  # of time, in one sequence
    widths: np.ndarray | None = None  # of sequences that are stored with padding
    package: str = ""  # that the source came from


def measure(
    source: Any, lengths: Any, how: ReadOptions, batch_size: int, max_batches: int
) -> Measured:
    packages = [str(kind.__module__).partition(".")[0] for kind in type(source).__mro__]
    package = next((p for p in packages if p in ("datasets", "torch", "tensorflow")), "")
    if package != "datasets":
        return _measure(source, lengths, how, batch_size, max_batches)._replace(package=package)
    total = announced_length(source)
    _within_limit(most := max_batches * batch_size if total is None else total)
    path, real, stored = column_lengths(source, lengths, how, most)
    notes = [_STOPPED.format(max_batches)] * (total is None and len(real) == most)
    widths = None if np.array_equal(real, stored, equal_nan=True) else _whole(stored)
    return Measured(_whole(real), None, notes, path, 0, widths, package)


def _measure(
    source: Any, lengths: Any, how: ReadOptions, batch_size: int, max_batches: int
) -> Measured:
    stopped = _STOPPED.format(max_batches)
    notes = []
    if isinstance(source, range) and source:
        _within_limit((source[-1] - source[0]) // source.step + 1)  # len() overflows
        source = np.arange(source.start, source.stop, source.step)
    elif is_array(source):
        _within_limit(math.prod(source.shape))
        source = source if np.ma.isMA(source) else to_numpy(source)
    elif isinstance(source, str | bytes | Mapping | Set) or not isinstance(source, Iterable):
        raise TypeError(f"{_WANTED}, not a {type(source).__name__}.\n{_HINT}")
    else:
        items = iter(source)
        if not (head := list(islice(items, 1))):
            raise ValueError(f"{_WANTED}, but this one is empty.\nAn iterator is read only once.")
        if not isinstance(head[0], numbers.Number) and getattr(head[0], "shape", None) != ():
            total, pages = announced_length(source), LoaderReader(source, lengths, how)
            pages.require_names()
            hint = f"\n{_WANTED}. {_HINT}"
            fields = walk(pages.read_one, chain(head, items), total, max_batches, "survey", hint)
            found = _stream(fields, guessed=how.batch_first is None and how.time_axis is None)
            cut_short = found.cost is not None and found.cost.batches == max_batches != total
            return found._replace(notes=[stopped] * cut_short + found.notes)
        total, most = announced_length(source), max_batches * batch_size
        _within_limit(total or 0)
        if not isinstance(source, list | tuple | np.ndarray):  # it may never end
            most = min(most, MAX_LENGTHS + 1)
            source = list(islice(chain(head, items), total or most))
            _within_limit(len(source))
            notes = [stopped] * (not total and len(source) == most)
    if given := [name for name, v in {"lengths": lengths, **vars(how)}.items() if v is not None]:
        raise ValueError(
            f"{given[0]}= says how to read a loader's batches, but survey was given lengths.\n"
            "Leave it out."
        )
    return Measured(_whole(source), None, notes)


def _within_limit(size: int) -> None:
    if size > MAX_LENGTHS:
        raise ValueError(
            f"{size:,} lengths are over survey's limit of {MAX_LENGTHS:,}.\n"
            "Survey a random sample: a million lengths give nearly the same shares."
        )


def _whole(source: Any) -> np.ndarray:
    try:
        lengths = np.ma.filled(source.astype(float), np.nan) if np.ma.isMA(source) else source
        lengths = np.asarray(lengths)
        if lengths.dtype == object:
            lengths = np.array([np.nan if n is None else n for n in lengths.tolist()], float)
    except (ValueError, TypeError):
        raise TypeError(f"{_WANTED}, not {brief(source)}.\n{_HINT}") from None
    if lengths.ndim != 1 or not lengths.size:
        raise ValueError(f"{_WANTED}, not an array of shape {lengths.shape}.\n{_HINT}")
    if lengths.dtype.kind not in "iuf":
        raise TypeError(f"{_WANTED}, not values of dtype {lengths.dtype}.\n{_HINT}")
    valid = lengths >= 0
    if lengths.dtype.kind == "f":
        valid &= np.isfinite(lengths) & (lengths == np.floor(lengths))
    if not valid.all():
        at = int(valid.argmin())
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


def _stream(fields: Iterable[Field], *, guessed: bool) -> Measured:
    """`guessed` says that the user named no axis."""
    seen, counts, widths = [], [], []
    notes: dict[str, None] = {}
    for field in fields:
        guessed &= field.basis == "pad"
        packed = field.layout.has_documents
        seen.append(np.diff(document_offsets(field.layout)) if packed else field.layout.lengths)
        counts.append(len(field.layout.lengths))
        if packed:
            notes["The rows are packed. The strategies batch their documents anew."] = None
        widths.append(field.layout.width)
        notes |= dict.fromkeys(field.layout.assumptions)
        if field.kind != "dense":
            notes["These batches hold no padding. Each is counted as if it were padded."] = None
    rows, joined = np.array(counts), np.concatenate(seen)
    if guessed and len(set(widths)) == 1 and (joined == widths[0]).all() and len(set(rows)) > 2:
        raise ValueError(
            f"Axis 1 always has {widths[0]} entries and no padding, while axis 0 has {rows.min()} "
            f"to {rows.max()}: these look like single sequences, not batches.\nPass "
            "[len(s) for s in rows]. If they are batches, say which axis is which: batch_first=."
        )
    cost = Cost(len(seen), int(rows @ widths))
    return Measured(joined, cost, first_notes(notes), field.path, field.axis_in_row)
