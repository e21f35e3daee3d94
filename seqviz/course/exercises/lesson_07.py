"""Padding shares, buckets and token budgets."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake
from .cases import Case
from .wording import count, numbers, summed

torch = require("torch")


def _buckets(lengths: list[int], boundaries: list[int]) -> list[int]:
    return torch.bucketize(torch.tensor(lengths), torch.tensor(boundaries), right=True).tolist()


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


def _buckets_working(lengths: list[int], boundaries: list[int]) -> Iterator[str]:
    low, high = boundaries
    yield f"Bucket 0 is for lengths below {low}, and bucket 1 for {low} to {high - 1}."
    yield f"Bucket 2 is for {high} and more."
    yield f"So the lengths {lengths} go to the buckets {_buckets(lengths, boundaries)}."


def _size_of(batch: list[int]) -> str:
    return f"{count(len(batch), 'row')} x {max(batch)} wide = {count(_cells(batch), 'cell')}"


def _share_working(lengths: list[int], batch_size: int) -> Iterator[str]:
    batches = [lengths[i : i + batch_size] for i in range(0, len(lengths), batch_size)]
    for number, batch in enumerate(batches):
        yield f"Batch {number} is {batch}: {_size_of(batch)}."
    if len(batches[-1]) < batch_size:
        yield f"The last batch has fewer than {batch_size} rows. No row of padding is added to it."
    cells, real = sum(map(_cells, batches)), sum(lengths)
    yield f"That is {count(cells, 'cell')} in all. The real ones number {summed(lengths)} = {real}."
    yield f"The share of padding is ({cells} - {real}) / {cells} = {numbers(1 - real / cells)}."


def _budget_working(lengths: list[int], budget: int) -> Iterator[str]:
    batches = _filled(_cells)(lengths, budget)
    for number, batch in enumerate(batches):
        yield f"Batch {number} is {batch}: {_size_of(batch)}, within the budget of {budget}."
        if number + 1 < len(batches):
            grown = [*batch, batches[number + 1][0]]
            yield f"    With the next row it would be {grown}: {_size_of(grown)}, too many."
    yield "No row is left. The last batch is returned too, full or not."


EXERCISES = {
    "buckets": Exercise(
        predict=True,
        lengths=[[3, 8, 4, 12, 7, 1], [6, 2, 9, 3]],
        given=lambda case: {"lengths": case.lengths, "boundaries": case.pick([4, 8], [3, 6])},
        solution=_buckets,
        working=_buckets_working,
        mistakes={
            "boundary-included": Mistake(
                lambda lengths, boundaries: _buckets(lengths, [edge + 1 for edge in boundaries]),
                "A length equal to a boundary goes into the bucket above it.",
            ),
            "from-one": Mistake(
                lambda *given: [bucket + 1 for bucket in _buckets(*given)],
                "The groups are right. Number them from 0.",
            ),
        },
    ),
    "share": Exercise(
        given=lambda case: {"lengths": case.lengths, "batch_size": case.pick(2, 3, 2, 2, 4, 3, 1)},
        solution=_share,
        working=_share_working,
        rows=(2, 9),
        traps=[],
        mistakes={
            "real-share": Mistake(
                lambda *given: 1 - _share(*given), "That is the share of real cells."
            ),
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
        working=_budget_working,
        random_cases=60,
        rows=(3, 9),
        traps=[],
        mistakes={
            "real-steps": Mistake(
                _filled(sum), "You count only real steps. Padding takes memory too: rows x longest."
            ),
            "first-is-longest": Mistake(
                _filled(lambda batch: len(batch) * batch[0]),
                "You take a batch's first length as its width, but a later row may be longer.",
            ),
            "under-budget": Mistake(
                _filled(_cells, slack=1), "A batch of exactly `budget` cells is allowed."
            ),
        },
    ),
}
