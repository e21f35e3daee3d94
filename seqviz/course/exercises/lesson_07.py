"""Padding shares, buckets and token budgets."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake
from .cases import Case

torch = require("torch")
tf = require("tensorflow")


def _buckets(lengths: list[int], boundaries: list[int]) -> list[int]:
    """Read off real batches: with room for every row, each bucket comes out as one batch."""
    batches = tf.data.Dataset.from_tensor_slices(lengths).bucket_by_sequence_length(
        lambda length: length, boundaries, [len(lengths)] * (len(boundaries) + 1)
    )
    buckets = sorted(batches.as_numpy_iterator(), key=min)
    return [next(k for k, bucket in enumerate(buckets) if n in bucket) for n in lengths]


def _padding(lengths: list[int], batch_size: int) -> list[Any]:
    """For each batch of a real loader, True on its padding."""
    rows, pad = [torch.ones(length) for length in lengths], torch.nn.utils.rnn.pad_sequence
    return [batch == 0 for batch in torch.utils.data.DataLoader(rows, batch_size, collate_fn=pad)]


def _share(lengths: list[int], batch_size: int) -> float:
    return float(np.concatenate(_padding(lengths, batch_size), axis=None).mean())


def _filled(size: Callable[[list[int]], int], slack: int = 0) -> Callable[..., list[list[int]]]:
    def fill(lengths: list[int], budget: int) -> list[list[int]]:
        batches = [lengths[:1]]
        for length in lengths[1:]:
            if size([*batches[-1], length]) + slack > budget:
                batches.append([])
            batches[-1].append(length)
        return batches

    return fill


def _cells(batch: list[int]) -> int:
    return len(batch) * max(batch)


def _budget_case(case: Case) -> dict[str, Any]:
    return {
        "lengths": case.lengths,
        "budget": max(case.lengths) * case.pick(2, 1, 2, 3) + case.seed % 3,
    }


EXERCISES = {
    "buckets": Exercise(
        predict=True,
        lengths=[[3, 8, 4, 12, 7, 1]],
        given=lambda case: {"lengths": case.lengths, "boundaries": [4, 8]},
        solution=_buckets,
        mistakes={
            "boundary-included": Mistake(
                lambda lengths, boundaries: _buckets(lengths, [edge + 1 for edge in boundaries]),
                "A length equal to a boundary goes into the bucket above it.",
            ),
            "from-one": Mistake("one-too-high", "The groups are right. Number them from 0."),
        },
    ),
    "share": Exercise(
        given=lambda case: {"lengths": case.lengths, "batch_size": case.pick(2, 3, 2, 2, 4, 3, 1)},
        solution=_share,
        mistakes={
            "real-share": Mistake("inverted", "That is the share of real cells."),
            "longest-overall": Mistake(
                lambda lengths, size: _share(lengths, len(lengths)),
                "That pads every row to the longest of all. Each batch has its own width.",
            ),
            "mean-of-shares": Mistake(
                lambda lengths, size: np.mean([p.numpy().mean() for p in _padding(lengths, size)]),
                "That is the mean of the batches' shares, in which a small batch counts as much "
                "as a large one. Add up the cells first.",
            ),
        },
    ),
    "budget": Exercise(
        given=_budget_case,
        solution=_filled(_cells),
        mistakes={
            "real-steps": Mistake(
                _filled(sum), "You count only real steps. Padding takes memory too: rows x longest."
            ),
            "first-is-longest": Mistake(
                _filled(lambda batch: len(batch) * batch[0]),
                "You take the first row's length as the width, but these rows are not sorted.",
            ),
            "under-budget": Mistake(
                _filled(_cells, slack=1), "A batch of exactly `budget` cells is allowed."
            ),
        },
    ),
}
