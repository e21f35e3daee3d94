"""Where the real steps of a batch are. All index arithmetic is here, in NumPy alone."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from .wording import count, listed

Side = Literal["right", "left"]


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """The lengths of a batch and all that follows from them, rows in the caller's order."""

    lengths: np.ndarray
    width: int  # steps in a row, padding included
    side: Side = "right"
    assumptions: tuple[str, ...] = ()
    _holes: np.ndarray | None = None  # the mask, where lengths and side cannot rebuild it
    _order: np.ndarray | None = None  # a PackedSequence's own, as torch's sort is not stable
    _starts: np.ndarray | None = None  # shaped like the mask: where a row's documents begin
    # Every array that is handed out is made from private ones, so writing to it changes no other.
    _lengths: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_lengths", self.lengths.copy())

    @cached_property
    def mask(self) -> np.ndarray:
        """Shape (batch, time), True on real steps."""
        return _whole_mask(self)

    @cached_property
    def documents(self) -> np.ndarray:
        """Shape (batch, time): 0, 1, 2... for the documents of each row, and -1 on padding."""
        return np.where(_whole_mask(self), document_starts(self).cumsum(axis=1) - 1, -1)

    @property
    def has_documents(self) -> bool:
        """Whether any row holds more than one."""
        return self._starts is not None

    @cached_property
    def sorted_indices(self) -> np.ndarray:
        """The row that stands in each slot once rows are sorted, longest first."""
        return _sorting(self).copy()

    @cached_property
    def unsorted_indices(self) -> np.ndarray:
        """The slot that each row was sorted into."""
        return np.argsort(_sorting(self))

    @cached_property
    def batch_sizes(self) -> np.ndarray:
        """How many rows are still running at each step."""
        return transposed_counts(self._lengths)

    @property
    def padding_share(self) -> float:
        """The fraction of cells that are padding."""
        cells = len(self._lengths) * self.width
        return (cells - int(self._lengths.sum())) / cells if cells else 0.0

    def __repr__(self) -> str:
        names = ("lengths", "sorted_indices", "unsorted_indices", "batch_sizes")
        lines = [summary(self), *(f"{name:17}{listed(getattr(self, name), 20)}" for name in names)]
        if self.assumptions:
            lines += ["assumptions", textwrap.indent("\n".join(self.assumptions), "  ")]
        return "\n".join(lines)


def _whole_mask(layout: Layout) -> np.ndarray:
    return mask_of(layout, np.arange(len(layout._lengths)), range(layout.width))


def _sorting(layout: Layout) -> np.ndarray:
    return np.argsort(-layout._lengths, kind="stable") if layout._order is None else layout._order


def summary(layout: Layout, *, padded: bool = True) -> str:
    rows, real = len(layout._lengths), int(layout._lengths.sum())
    held = count(rows, "sequence")
    if layout._starts is not None:
        held = f"{count(layout._starts.sum(), 'document')} in {count(rows, 'row')}"
    if not padded:
        return f"{held}, {count(real, 'step')}"
    padding = f"{rows * layout.width - real:,} padded ({layout.padding_share:.0%})"
    return f"{held}, {count(real, 'real step')}, {padding}"


def transposed_counts(counts: np.ndarray) -> np.ndarray:
    """How many counts exceed 0, 1, 2...: lengths to batch_sizes, and batch_sizes back again.

    >>> transposed_counts(np.array([2, 4, 3])).tolist()
    [3, 3, 2, 1]
    """
    return len(counts) - np.cumsum(np.bincount(counts), dtype=np.int64)[:-1]


def offsets(counts: np.ndarray) -> np.ndarray:
    """Where each run starts when runs are laid end to end, and then the total."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def mask_of(layout: Layout, rows: np.ndarray, times: range) -> np.ndarray:
    """Part of the mask, without building the rest."""
    columns = np.arange(times.start, times.stop, times.step)
    if layout._holes is not None:
        return layout._holes[np.ix_(rows, columns)]
    if layout.side == "left":
        return columns >= layout.width - layout._lengths[rows, None]
    return columns < layout._lengths[rows, None]


def columns_of(layout: Layout, row: int, steps: np.ndarray) -> np.ndarray:
    """The padded columns that hold these real steps of a row."""
    if layout._holes is not None:
        return np.flatnonzero(layout._holes[row])[steps]
    return steps + (layout.width - layout.lengths[row] if layout.side == "left" else 0)


def steps_of(layout: Layout, row: int, columns: np.ndarray) -> np.ndarray:
    """The inverse of `columns_of`, for columns that are real."""
    if layout._holes is not None:
        return np.cumsum(layout._holes[row])[columns] - 1
    return columns - (layout.width - layout.lengths[row] if layout.side == "left" else 0)


def first_steps(mask: np.ndarray) -> np.ndarray:
    """True on the first real step of each row."""
    first = np.zeros_like(mask)
    if mask.size:
        first[np.arange(len(mask)), mask.argmax(axis=1)] = True
    return first & mask


def document_starts(layout: Layout) -> np.ndarray:
    """Shape (batch, time): True on the first step of each document. Never write to it."""
    return first_steps(_whole_mask(layout)) if layout._starts is None else layout._starts


def document_offsets(layout: Layout) -> np.ndarray:
    """Where each document starts among all real steps, and then their total: cu_seqlens."""
    starts = document_starts(layout)[layout.mask]
    return np.append(np.flatnonzero(starts), len(starts))


def positions_of(layout: Layout) -> np.ndarray:
    """Shape (batch, time): each real step's position in its document, and 0 on padding."""
    borders, positions = document_offsets(layout), np.zeros(layout.mask.shape, np.int64)
    positions[layout.mask] = np.arange(borders[-1]) - np.repeat(borders[:-1], np.diff(borders))
    return positions


def run_lengths(flags: np.ndarray, side: Side) -> np.ndarray:
    """For each row, how many flags in a row are set at that end."""
    if not flags.shape[1]:
        return np.zeros(len(flags), np.int64)
    inwards = flags if side == "left" else flags[:, ::-1]
    return np.where(flags.all(axis=1), flags.shape[1], inwards.argmin(axis=1))


def side_of(padding: np.ndarray) -> Side | None:
    """The one end that holds all the padding, if there is one."""
    if not (padding[:, :-1] > padding[:, 1:]).any():
        return "right"
    return None if (padding[:, :-1] < padding[:, 1:]).any() else "left"


def likelier_side(padding: np.ndarray) -> Side:
    leading, trailing = run_lengths(padding, "left"), run_lengths(padding, "right")
    # One step that every row starts or ends with is a token, not padding.
    before, after = (0 if (runs == 1).all() else runs.sum() for runs in (leading, trailing))
    return "left" if before > after else "right"
