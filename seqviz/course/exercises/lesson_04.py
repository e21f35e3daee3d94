"""Nested arrays."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import Exercise, Mistake
from .cases import ODD_ROWS, Case
from .torch_cases import rnn, tensors
from .wording import count, numbers


def _items_case(case: Case) -> dict[str, Any]:
    labels = case.rng().permutation(len(case.lengths) + 5).tolist()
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


def _shapes_case(case: Case) -> dict[str, Any]:
    widths = case.rng().randint(1, 10, len(case.lengths))
    return {"steps": [np.zeros(shape) for shape in zip(case.lengths, widths, strict=True)]}


def _shape_working(steps: list[np.ndarray]) -> Iterator[str]:
    for axis, name in enumerate(["heights", "widths"]):
        sizes = [step.shape[axis] for step in steps]
        yield f"The {name} are {sizes}, and the largest is {max(sizes)}."


def _batch_working(data: Any) -> Iterator[str]:
    x, lengths = _flattened(data)
    first = data[0][0]
    yield f"Each step has the shape {first.shape}, and is flattened to {first.size} features."
    yield f"The first, {numbers(first)}, becomes {numbers(first.ravel())}."
    yield f"The lengths are {lengths}, so steps of zeros fill each row to {max(lengths)}."
    yield f"x is (batch, time, features), which is {tuple(x.shape)}, in float32."


def _collate_working(items: Any) -> Iterator[str]:
    for i, (recording, label) in enumerate(items):
        yield (
            f"Item {i} is row {i}: it begins with {numbers(recording[0, 0])}, has "
            f"{count(len(recording), 'step')} before it is padded, and has the label {label}."
        )


EXERCISES = {
    "common_shape": Exercise(
        given=_shapes_case,
        solution=lambda steps: np.max([step.shape for step in steps], axis=0).tolist(),
        working=_shape_working,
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
        working=_batch_working,
        parts=["x", "lengths"],
        forbidden=["to_tensor"],
        traps=ODD_ROWS,
        mistakes={
            "time-first": Mistake(
                lambda data: (_flattened(data)[0].transpose(0, 1), _flattened(data)[1]),
                "Your x has time first, as pad_sequence gives it unless it is told not to.",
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
        working=_collate_working,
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
