"""Nested arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import Exercise, Mistake
from .cases import ODD_ROWS, Case
from .torch_cases import rnn, tensors


def _items_case(case: Case) -> dict[str, Any]:
    labels = np.random.RandomState(case.seed).permutation(9).tolist()
    return {"items": [(row.astype(np.float32), labels.pop()) for row in case.steps(2)]}


def _padded(rows: Any) -> tuple[Any, list[int]]:
    return rnn.pad_sequence(tensors([np.array(row) for row in rows]), True), list(map(len, rows))


def _flattened(data: Any) -> tuple[Any, list[int]]:
    return _padded([[step.ravel() for step in row] for row in data])


def _collate(items: Any) -> tuple[Any, ...]:
    return *_padded([row for row, _ in items]), [label for _, label in items]


def _collate_with(*sorted_parts: int, measure_late: bool = False) -> Any:
    def answer(items: Any) -> tuple[Any, ...]:
        both = _collate(items), _collate(sorted(items, key=lambda item: -len(item[0])))
        x, lengths, labels = (both[part in sorted_parts][part] for part in range(3))
        return x, list(map(len, x)) if measure_late else lengths, labels

    return answer


EXERCISES = {
    "common_shape": Exercise(
        given=lambda case: {
            "steps": [np.zeros((n, case.pick(9 - n, 9 - n, n + 1))) for n in case.lengths]
        },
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
        given=lambda case: {
            "data": list(map(list, case.steps(*case.pick((2, 3), (4, 2), (1, 5)))))
        },
        solution=_flattened,
        parts=["x", "lengths"],
        forbidden=["to_tensor"],
        traps=ODD_ROWS,
        mistakes={
            "time-first": Mistake(
                "transposed", "pad_sequence puts time first, unless told not to."
            ),
            "four-axes": Mistake(
                _padded,
                "Your x has four axes, and an LSTM takes three. Flatten each step to a vector.",
            ),
            "time-flattened": Mistake(
                lambda data: _padded([np.ravel(row) for row in data])[:1] + _flattened(data)[1:],
                "You flattened time away too. Flatten each step, and keep the steps apart.",
            ),
        },
    ),
    "collate": Exercise(
        given=_items_case,
        solution=_collate,
        parts=["x", "lengths", "labels"],
        traps=ODD_ROWS,
        mistakes={
            "both-bugs": Mistake(
                _collate_with(0, measure_late=True),
                "Both bugs are still there. Compare your x and your lengths with those expected.",
            ),
            "labels-left-behind": Mistake(
                _collate_with(0, 1), "One bug down. The recordings are sorted, but not the labels."
            ),
            "only-x-sorted": Mistake(
                _collate_with(0), "One bug down. The recordings are sorted, and nothing else is."
            ),
            "measured-late": Mistake(
                _collate_with(measure_late=True),
                "One bug down. You measure after padding, when all rows are equally long.",
            ),
            "all-sorted": Mistake(
                _collate_with(0, 1, 2),
                "This would train correctly, but the task is to keep the order, so that results "
                "line up with the dataset. With enforce_sorted=False nothing needs sorting.",
            ),
        },
    ),
}
