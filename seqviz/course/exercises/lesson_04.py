"""Nested arrays."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake, token_rows

torch = require("torch")
pad_sequence = torch.nn.utils.rnn.pad_sequence


class Batch(NamedTuple):
    x: Any
    lengths: Any


class Labelled(NamedTuple):
    x: Any
    lengths: Any
    labels: Any


def _recordings(lengths: list[int], rng: np.random.RandomState, *step: int) -> list[np.ndarray]:
    """Float64 rows whose steps begin with different whole numbers, so that they can be followed."""
    fractions = np.arange(np.prod(step)) / 8
    return [np.add.outer(row, fractions.reshape(step)) for row in token_rows(lengths, rng)]


def _steps_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    # The tallest step is never the widest.
    return {"steps": [np.ones((height, 9 - height)) for height in lengths]}


def _nested_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    return {"data": [list(row) for row in _recordings(lengths, rng, 2, rng.randint(3, 5))]}


def _items_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    recordings = [row.astype(np.float32) for row in _recordings(lengths, rng, 2)]
    return {"items": list(zip(recordings, rng.permutation(9).tolist(), strict=False))}


def _padded(rows: Any) -> Batch:
    tensors = [torch.tensor(np.array(row), dtype=torch.float32) for row in rows]
    return Batch(pad_sequence(tensors, batch_first=True), torch.tensor(list(map(len, rows))))


def _flattened(data: Any) -> Batch:
    return _padded([[step.ravel() for step in row] for row in data])


def _collate(items: Any) -> Labelled:
    rows, labels = zip(*items, strict=True)
    return Labelled(*_padded(rows), torch.tensor(labels))


def _longest_first(items: Any) -> Any:
    return sorted(items, key=lambda item: -len(item[0]))


def _collate_with(*, sort: bool, measure_late: bool) -> Any:
    def answer(items: Any) -> Labelled:
        x, lengths, labels = _collate(items)
        order = lengths.argsort(descending=True) if sort else slice(None)
        return Labelled(x[order], lengths.clamp(min=x.shape[1] * measure_late)[order], labels)

    return answer


_SORTED = "The recordings are sorted but the labels are not, so they no longer belong together."
_LATE = "The lengths are measured after padding, when every row is as long as the longest."

EXERCISES = {
    "common_shape": Exercise(
        case=_steps_case,
        solution=lambda steps: np.max([step.shape for step in steps], axis=0).tolist(),
        mistakes={
            "tuple-max": Mistake(
                lambda steps: list(max(step.shape for step in steps)),
                "max compares tuples like words in a dictionary: the first entry decides, so the "
                "tallest step wins however narrow it is. Take the largest of each axis.",
            ),
            "largest-step": Mistake(
                lambda steps: list(max(steps, key=np.size).shape),
                "That is the shape of the step with the most values, but another step may be "
                "taller or wider. Take the largest of each axis.",
            ),
        },
    ),
    "to_batch": Exercise(
        case=_nested_case,
        solution=_flattened,
        mistakes={
            "four-axes": Mistake(
                _padded,
                "Your x has four axes, and an LSTM takes three. Flatten each step to a vector.",
            ),
            "time-first": Mistake(
                lambda data: Batch(_flattened(data).x.transpose(0, 1), _flattened(data).lengths),
                "Your x has time first, which is pad_sequence's default. Pass batch_first=True.",
            ),
            "time-flattened": Mistake(
                lambda data: Batch(_flattened(data).x.flatten(1), _flattened(data).lengths),
                "You flattened time away too. Flatten each step, and keep the steps apart.",
            ),
        },
    ),
    "collate": Exercise(
        ties=False,
        case=_items_case,
        solution=_collate,
        mistakes={
            "both-bugs": Mistake(
                _collate_with(sort=True, measure_late=True),
                "Both bugs are still there. Compare your x and your lengths with those expected.",
            ),
            "labels-left-behind": Mistake(
                _collate_with(sort=True, measure_late=False), f"One bug down. {_SORTED}"
            ),
            "only-x-sorted": Mistake(
                lambda items: _collate(items)._replace(x=_collate(_longest_first(items)).x),
                "One bug down. The recordings are sorted, but their lengths and labels are not.",
            ),
            "measured-late": Mistake(
                _collate_with(sort=False, measure_late=True), f"One bug down. {_LATE}"
            ),
            "all-sorted": Mistake(
                lambda items: _collate(_longest_first(items)),
                "This would train correctly, since labels are sorted with their recordings. But "
                "the exercise asks to keep the order, so that predictions line up with the "
                "dataset. With enforce_sorted=False nothing needs sorting.",
            ),
        },
    ),
}
