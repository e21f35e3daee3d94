"""Where the documents of packed rows begin, from whichever entries say so."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import MAX_CELLS, Fault
from ..layout import Layout, first_steps, offsets, run_lengths
from ..reading import Field, ReadOptions
from ..sequences.containers import read_field
from ..sequences.padding import named_pad
from ..sequences.stores import Dense
from ..wording import brief, listed
from .entries import RawEntry
from .paths import label_of

_OFFSETS = "offsets = np.cumsum([0, *lengths])"


class _NoDocuments(Fault):
    """An entry that may be right for its model, but from which no documents can be read."""


def read_bare_documents(batch: Any, lengths: Any, how: ReadOptions) -> Field:
    """A batch that is no record, with `documents=`."""
    if isinstance(how.documents, str | int):
        raise TypeError(
            f"documents is {how.documents!r}, which would name an entry, but the batch is not a "
            "record.\nPass the id of each step's document, shaped like the mask."
        )
    source = RawEntry(how.documents, role="document ids", is_stated=True)
    return read_with_documents(lambda how: read_field(batch, lengths, how), [source], how)


def read_with_documents(
    read: Callable[[ReadOptions], Field], sources: list[RawEntry], how: ReadOptions
) -> Field:
    """A field with its documents in its layout, or with the fault that prevents that."""
    if not sources:
        return read(how)
    if not how.has_axes:  # packed rows are batch first by convention
        how = replace(how, batch_first=True)
    field = _with_documents(read(how), sources, how)
    if field.question and how.pad is None:
        # The values alone were not clear, but the documents may show what is padding.
        second = _with_documents(read(replace(how, pad=0, side=how.side or "right")), sources, how)
        is_packed = second.layout.has_documents or second.basis == "documents"
        if is_packed and (second.layout.padding_share or second.trailing_value() is None):
            return second
    return field


def _with_documents(field: Field, sources: list[RawEntry], how: ReadOptions) -> Field:
    if field.faults:
        return field
    kinds = list(_READERS)
    sources = sorted(sources, key=lambda e: (not e.is_stated, kinds.index(e.role), repr(e.path)))
    field = _without_padding_documents(field, sources, how)
    real, found = field.layout.mask, []
    for source in sources:
        try:
            starts = _READERS[source.role](source, field, real)
        except Fault as fault:
            overruled = sources[0].is_stated and not source.is_stated
            if overruled or (isinstance(fault, _NoDocuments) and not source.is_stated):
                field = replace(field, conflicts=(*field.conflicts, fault))
                continue
            return replace(field, faults=(fault,))
        if starts is not None:
            found.append((source, (starts | first_steps(real)) & real))
    if not found:
        return field
    (first, starts), *others = found
    for other, own in others:
        if (differ := own != starts).any():
            clash = _disagreement(first, other, differ)
            if not first.is_stated:
                return replace(field, faults=(clash,))
            field = replace(field, conflicts=(*field.conflicts, clash))
    if starts.sum(axis=1).max() < 2:
        return field
    return replace(field, layout=replace(field.layout, _starts=starts))


def _disagreement(one: RawEntry, other: RawEntry, differ: np.ndarray) -> Fault:
    row, column = np.argwhere(differ)[0]
    return Fault(
        "documents-disagree",
        f"The {one.role} in {label_of(one.path)} and the {other.role} in {label_of(other.path)} "
        f"give different documents: only one starts a document at row {row} step {column}.",
        f"Make both from one list of the documents' lengths, after truncating: {_OFFSETS} and "
        "positions = np.concatenate([np.arange(n) for n in lengths]).",
        np.flatnonzero(differ.any(axis=1)),
    )


def _without_padding_documents(field: Field, sources: list[RawEntry], how: ReadOptions) -> Field:
    """Packed rows seldom have a mask. Collators make the padding a document of its own."""
    store, layout = field.store, field.layout
    if field.basis != "pad" or not isinstance(store, Dense) or layout.side == "left":
        return field
    for source in sources:
        if source.role == "document lengths" and (counts := _counts(source)) is not None:
            totals = np.array([row.sum() for row in counts], np.int64)
            if len(totals) == store.rows and (totals <= layout.width).all():
                told = replace(layout, lengths=totals, assumptions=())
                drops_nothing = (totals >= layout.lengths).all()
                if drops_nothing or (~told.mask <= _last_runs(field)).all():
                    return replace(field, layout=told, basis="documents")
            continue
        try:
            starts = _READERS[source.role](source, field, np.ones_like(layout.mask))
        except Fault:
            continue
        if starts is not None and starts[:, 1:].any() and field.holds_ids:
            return _cut_at_last_document(field, store, starts, how)
    return field


def _last_runs(field: Field) -> np.ndarray:
    """The cells at the end of each row that all hold the same."""
    values = field.array().reshape(*field.layout.mask.shape, -1)
    same = (values == values[:, -1:]).all(axis=2)
    return np.logical_and.accumulate(same[:, ::-1], axis=1)[:, ::-1]


def _cut_at_last_document(
    field: Field, store: Dense, starts: np.ndarray, how: ReadOptions
) -> Field:
    last = field.array()[:, -1]
    starts = starts & _last_runs(field)
    padding = np.logical_or.accumulate(starts, axis=1).sum(axis=1)
    if (pad := named_pad(store, how)) is None:
        padding[padding == store.width] = 0  # a row of one value shows no pad value
        # One document of two equal tokens may be chance.
        is_sure = padding.max() > 2 or starts.sum(axis=1).max() > 1
        pad = last[padding.argmax()].item() if is_sure else 0
    padding *= last == pad
    runs = run_lengths(store.equals(pad), "right")
    is_end, said = pad == how.special("eos"), []
    if padding.any():
        said = [f"Read a last document that holds only {pad} as padding; else pass mask=."]
    elif runs.max() > 1 or (how.pad is not None and not is_end):
        return field  # the padding is part of the last document
    elif runs.any() and not is_end:
        said = [f"Read a last {pad} as the end of its document; else pass mask=."]
    layout = Layout(store.width - padding, store.width, "right", tuple(said))
    return replace(field, layout=layout, pad=pad, basis="documents")


def _per_step(source: RawEntry, field: Field, code: str) -> np.ndarray:
    """Whole numbers on the field's grid."""
    grid, values = field.layout.mask.shape, source.numbers
    if values is None and source.rank == 2:
        rows = read_field(source.value, None, ReadOptions(side=field.layout.side))
        fits = np.array_equal(rows.layout.lengths, field.layout.lengths)
        if fits:
            values = np.zeros(grid, rows.array().dtype)
            values[field.layout.mask] = rows.array()[rows.layout.mask]
    elif values is not None and values.shape[1:] == grid:
        values = values[0]  # rotary positions of several kinds: the first are the text's
    elif values is not None and values.shape == grid[::-1] and field.time_first:
        values = values.T
    if values is None or values.shape not in (grid, (1, grid[1]), grid[1:]):
        got = brief(source.value) if values is None else f"of shape {values.shape}"
        raise Fault(
            code,
            f"The {source.role} in {label_of(source.path)} are {got}, but there must be one for "
            f"each step: shape {grid}.",
            "Pad, truncate and slice them along with the batch.",
        )
    _require_whole(values, source, code)
    return np.broadcast_to(values.astype(np.int64), grid)


def _require_whole(values: np.ndarray, source: RawEntry, code: str) -> None:
    whole = values.dtype.kind in "iuf" and (np.isfinite(values) & (values == values.round())).all()
    if not whole:
        message = (
            f"The {source.role} in {label_of(source.path)} must be whole numbers, but are "
            f"{brief(values.ravel()[:6].tolist())}."
        )
        raise Fault(code, message, "Make them as integers.")


def _before(values: np.ndarray, real: np.ndarray) -> np.ndarray:
    """For each real step, the value of the real step before it, row after row."""
    before = np.zeros_like(values)
    before[real] = np.roll(values[real], 1)
    return before


def _from_positions(source: RawEntry, field: Field, real: np.ndarray) -> np.ndarray | None:
    positions = _per_step(source, field, "positions-invalid")
    later = real & ~first_steps(real)
    starts = later & (positions <= _before(positions, real))

    def fault(kind: type[Fault], code: str, problem: str, cells: np.ndarray) -> Fault:
        row, column = np.argwhere(cells)[0]
        message = f"Row {row} step {column} has the position {positions[row, column]}, {problem}."
        rows = np.flatnonzero(cells.any(axis=1))
        return kind(code, message, "Count the steps of each document from 0.", rows)

    if (negative := real & (positions < 0)).any():
        raise fault(Fault, "positions-invalid", "but a real step's is 0 or more", negative)
    if not starts.any():
        return None
    odd = starts if (starts == later).all() else starts & (positions != positions[real].min())
    if odd.any() and source.rank > 2:  # an image's steps share a position
        return None
    if odd.any():
        problem = "which neither goes on nor starts a document, so no documents were read"
        raise fault(_NoDocuments, "positions-unclear", problem, odd)
    return starts


def _from_ids(source: RawEntry, field: Field, real: np.ndarray) -> np.ndarray:
    ids = _per_step(source, field, "documents-invalid")
    starts = real & ((ids != _before(ids, real)) | first_steps(real))
    pairs = np.stack([np.nonzero(starts)[0], ids[starts]], axis=1)
    distinct, counts = np.unique(pairs, axis=0, return_counts=True)
    # Padding that was not told from the last document may repeat the first one's 0.
    if len(repeated := distinct[counts > 1]) and not (real.all() and field.layout.padding_share):
        row, value = repeated[0]
        raise Fault(
            "documents-invalid",
            f"In {label_of(source.path)}, document {value} of row {row} stands in more than one "
            "piece, but a document is one run of steps.",
            "Give each run an id of its own.",
            np.unique(repeated[:, 0]),
        )
    return starts


def _from_offsets(source: RawEntry, field: Field, real: np.ndarray) -> np.ndarray:
    def invalid(problem: str) -> Fault:
        return Fault(
            "offsets-invalid",
            f"The offsets in {label_of(source.path)} {problem}.",
            "Offsets are 0 and then the running total of the documents' lengths, over all rows: "
            f"{_OFFSETS}. Make them after truncating.",
        )

    values = source.numbers
    if values is None or not values.size or values.shape[:-1] not in ((), (1,)):
        raise invalid(f"are {brief(source.value)}, but must be one list of numbers")
    _require_whole(values, source, "offsets-invalid")
    borders = values.ravel().astype(np.int64)
    if borders[0]:
        raise invalid(f"start at {borders[0]}, not at 0")
    if (falls := np.flatnonzero(np.diff(borders) < 0)).size:
        raise invalid(f"fall from {borders[falls[0]]} to {borders[falls[0] + 1]}")
    if borders[-1] not in (real.size, real.sum()):
        cells = "" if real.all() else f" ({real.size:,} with the padding)"
        raise invalid(f"end at {borders[-1]:,}, but there are {real.sum():,} tokens{cells}")
    return _starts_at(borders, real if borders[-1] == real.sum() else np.ones_like(real))


def _starts_at(borders: np.ndarray, counted: np.ndarray) -> np.ndarray:
    flags, starts = np.zeros(borders[-1] + 1, bool), np.zeros_like(counted)
    flags[borders] = True
    starts[counted] = flags[:-1]
    return starts


def _counts(source: RawEntry) -> list[np.ndarray] | None:
    rows = read_field(source.value, None, ReadOptions(batch_first=True, side="right"))
    values = rows.array()
    if values.dtype.kind not in "iu" or ((values < -1) | (values > MAX_CELLS)).any():
        return None
    return [row[row > 0] for row in values]  # a table of them is padded with 0 or -1


def _from_lengths(source: RawEntry, field: Field, real: np.ndarray) -> np.ndarray:
    counts = _counts(source)
    totals = None if counts is None else [int(row.sum()) for row in counts]
    for counted in (real, np.ones_like(real)):
        if counts and totals == counted.sum(axis=1).tolist():
            return _starts_at(offsets(np.concatenate(counts)), counted)
    got = f"are {brief(source.value)}" if totals is None else f"add up to {listed(totals)}"
    raise Fault(
        "documents-invalid",
        f"The documents' lengths in {label_of(source.path)} {got}, but must be whole numbers that "
        f"add up to the rows' lengths, {listed(real.sum(axis=1))}.",
        "If you truncated the rows, cut their last documents' lengths too.",
    )


# Each gives the steps, among the real ones, on which a document starts.
_READERS: dict[str, Callable[[RawEntry, Field, np.ndarray], np.ndarray | None]] = {
    "document lengths": _from_lengths,
    "positions": _from_positions,
    "document ids": _from_ids,
    "offsets": _from_offsets,
}
