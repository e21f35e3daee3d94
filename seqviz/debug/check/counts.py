"""Count what batches hold and train, and keep a few of their rows to show."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ...core.reading import Batch, Field, Labels
from ...drawing.views.labels import trained_ends
from .labels import are_masked_lm
from .marks import FindingsByField


class ShownRow(NamedTuple):
    name: str
    batch: Batch
    place: int  # in that batch
    first_row: int  # the batch's, in the loader
    marked: FindingsByField | None = None


class Tally:
    """Totals over the batches that it is given. Its size does not grow with their number."""

    def __init__(self, tokenizer: Any) -> None:
        self.end, pad, self._unknown = (
            getattr(tokenizer, f"{name}_token_id", None) for name in ("eos", "pad", "unk")
        )
        added = getattr(tokenizer, "added_tokens_decoder", {})
        special = {id_ for id_, token in added.items() if token.special}
        self._closing: list = list(special - {self._unknown} | {self.end})  # or the end of a turn
        if self._unknown in (self.end, pad):
            self._unknown = None
        if "CTC" in type(tokenizer).__name__:  # it has an end token, and no use for it
            self.end = None
        self.totals = Counter[str]()
        self.lengths, self.trained = Counter[int](), Counter[int]()  # how many rows have so many
        self.kinds = Counter[str]()  # of the labels, in the batches that score something
        self.shortest: ShownRow | None = None
        self.longest: ShownRow | None = None
        self.trains_a_stop = False
        self.tokens = 0  # among which the unknown ones were counted
        self._least, self._most = math.inf, (0, False)

    def add(self, batch: Batch, first_row: int) -> None:
        labels, field = batch.labels, counted_field(batch)
        layout, lengths = field.layout, field.layout.lengths.tolist()
        ends = [False] * len(lengths)
        if labels:
            self.trained.update(trained := trained_in(labels).tolist())
            if any(trained):
                self.kinds[_kind_of(labels)] += 1
            if self.end is not None:
                ends = np.asarray(trained_ends(labels, self.end).any(axis=1)).tolist()
                self.totals["end_trained"] += sum(ends)
                self.trains_a_stop = self.trains_a_stop or any(ends) or self._stops(labels)
        for ids in {batch.main.path: batch.main, field.path: field}.values():
            if ids.holds_ids and self._unknown is not None:
                unknown = ids.equals(self._unknown) & ids.layout.mask
                self.totals["unknown"] += int(np.count_nonzero(unknown))
                self.tokens += int(np.count_nonzero(ids.layout.mask))
        if min(lengths) < self._least:
            self._least = min(lengths)
            self.shortest = ShownRow(
                "The shortest row", batch, lengths.index(self._least), first_row
            )
        # Of equally long rows, keep one that may have been cut.
        length, is_open, row = max((n, not ends[row], row) for row, n in enumerate(lengths))
        if (length, is_open) > self._most:
            self._most = length, is_open
            self.longest = ShownRow("One of the longest", batch, row, first_row)
        self.lengths.update(lengths)
        self.totals["padding"] += len(lengths) * layout.width - sum(lengths)

    @property
    def kind(self) -> str | None:
        """What most batches train: "text", "masked" or "tags"."""
        return max(self.kinds, key=self.kinds.__getitem__, default=None)

    def counts(self) -> dict[str, int]:
        if not self.lengths:
            return {}
        longest = max(self.lengths)
        counts = {
            "rows": self.lengths.total(),
            "real": _sum(self.lengths),
            "longest": longest,
            "as_long": self.lengths[longest],
            **self.totals,
        }
        if self.trained:
            counts["trained"] = _sum(self.trained)
        if self.kind in ("masked", "tags"):
            counts.pop("end_trained", None)
        return counts

    def looks_cut(self) -> bool:
        """Whether the longest rows lack an end token, and are too many or alone in that."""
        if self.end is None or self.longest is None:
            return False
        field, row = counted_field(self.longest.batch), self.longest.place
        labels = self.longest.batch.labels
        if labels and labels.shifted and labels.field:  # the ids may stop short of the end token
            field = labels.field
        if field.layout.has_documents or not field.holds_ids:
            return False
        last_two = field.array()[row, field.layout.mask[row]][-2:]  # a line break may follow it
        piles_up = self.lengths[max(self.lengths)] == max(self.lengths.values()) > 1
        return (self.trains_a_stop or piles_up) and not np.isin(last_two, self._closing).any()

    def _stops(self, labels: Labels) -> bool:
        """Whether a special token is the last of a trained span, or the last but one."""
        scored = labels.scored & labels.of.layout.mask
        ahead = np.pad(scored, [(0, 0), (0, 2)])
        closes = scored & ~(ahead[:, 1:-1] & ahead[:, 2:])
        return labels.of.holds_ids and bool(np.isin(labels.of.array()[closes], self._closing).any())


def counted_field(batch: Batch) -> Field:
    """The field that is trained, or else the main one."""
    return batch.labels.of if batch.labels else batch.main


def trained_in(labels: Labels) -> np.ndarray:
    """How many steps each row scores."""
    return labels.scored.sum(axis=1) + labels.past_end


def _kind_of(labels: Labels) -> str:
    if are_masked_lm(labels):
        return "masked"
    return "tags" if labels.kind == "tags" and not labels.by_chance else "text"


def _sum(rows_by_size: Counter[int]) -> int:
    return sum(size * rows for size, rows in rows_by_size.items())
