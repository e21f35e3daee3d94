"""Name a mistake by what is wrong with its results, whatever the exercise and the code."""

from __future__ import annotations

import contextlib
import dis
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..core.frameworks import is_array, is_loader
from .exercises import Exercise, Wrong
from .exercises.cases import FALLING, NOISY_PADDING, Trap
from .results import is_rows, pair, same, wrong_value
from .runs import Run, run

_ONLY_PADDING = "Your result depends on the padding, and on no real step. Is your mask inverted?"
_NOT_SORTED = (
    "Your answer is right only when the rows come longest first, and these do not. If you sort the "
    "lengths, the rows must move with them, in the same order."
)


def _other_side(right: Any, yours: Any, lengths: Any) -> bool:
    rows = list(zip(right, right.shape[1] - lengths, strict=True))
    return any(same(np.array([np.roll(r, way * n, 0) for r, n in rows]), yours) for way in (1, -1))


def _refilled(right: Any, yours: Any, _: Any) -> bool:
    wrong = right != yours
    return set(right[wrong]) in ({0}, {-1}, {-100}) and len(set(yours[wrong])) == 1 < right.ndim


def _shuffled(right: Any, yours: Any, _: Any) -> bool:
    return same(np.sort(right, axis=None), np.sort(yours, axis=None))


# Code, words, and a test of the right array, the learner's and the case's lengths. The first that
# holds wherever the answer is wrong names the mistake.
Symptom = tuple[str, str, Callable[[Any, Any, Any], bool]]
_OF_ANY_ARRAY: list[Symptom] = [
    ("inverted", "Your result is the opposite of the right one.", lambda r, y, n: same(1 - r, y)),
    (
        "transposed",
        "Your result is transposed: its first two axes have changed places.",
        lambda r, y, n: y.shape[:2] == r.shape[1::-1] and same(r.ravel(), y.swapaxes(0, 1).ravel()),
    ),
    (
        "wrong-shape",
        "The values are right, and in the right order, but the axes are not.",
        lambda r, y, n: same(r.ravel(), y.ravel()),
    ),
    (
        "still-sorted",
        "Every row is right, but they are sorted by length, not in the order given.",
        lambda r, y, n: len(r) == len(n) > 1 and same(r[np.argsort(-n, kind="stable")], y),
    ),
    ("wrong-side", "The padding is on the wrong side.", _other_side),
]
_OF_NUMBERS: list[Symptom] = [  # booleans fit these by chance
    ("one-too-high", "Every value is 1 too high.", lambda r, y, n: same(r + 1, y)),
    ("one-too-low", "Every value is 1 too low.", lambda r, y, n: same(r - 1, y)),
    (
        "not-divided",
        "That is a sum over the real steps. A mean also divides by their number.",
        lambda r, y, n: same(r * (n[:, None] if r.ndim else n.sum()), y),
    ),
    ("wrong-padding", "The real steps are right, but the padding has the wrong value.", _refilled),
    (
        "wrong-axis",
        "All the right values are there, but joined or stacked along the wrong axis. Check `dim`.",
        lambda r, y, n: r.shape != y.shape and _shuffled(r, y, n),
    ),
    ("reordered", "All the right values are there, but in another order.", _shuffled),
    (
        "padded-rows",
        "Only rows that have padding are wrong, so look at where each row ends.",
        lambda r, y, n: r.dtype.kind == "f" and same(r[n == n.max()], y[n == n.max()]),
    ),
]


def symptom(exercise: Exercise, answer: Any, runs: list[tuple[Run, Run]]) -> Wrong | None:
    """From pairs of the solution's run and the answer's."""

    def alike(first: Run, second: Any) -> bool:
        return same(first.result, second, exercise.parts)

    def depends_on(trap: Trap) -> bool:
        again = (run(exercise, answer, yours.case._replace(trap=trap)) for _, yours in runs)
        return any(
            not alike(a, b.result) for a, (_, b) in zip(again, runs, strict=True) if not b.error
        )

    if all(type(y.result) is tuple and alike(r, y.result[::-1]) for r, y in runs):
        return Wrong("swapped", f"The parts are right, but return {', '.join(exercise.parts)}.")
    arrays = list(_wrong_arrays(exercise, runs))
    if found := _first(_OF_ANY_ARRAY, arrays):
        return found
    if NOISY_PADDING in exercise.traps:  # it takes a padded batch and its lengths
        in_order = [(r, y) for r, y in runs if r.case.lengths == sorted(r.case.lengths)[::-1]]
        if all(alike(right, yours.result) for right, yours in in_order):
            return Wrong("not-sorted", _NOT_SORTED)
        if depends_on(NOISY_PADDING):
            return (
                Wrong(*NOISY_PADDING) if depends_on(FALLING) else Wrong("inverted", _ONLY_PADDING)
            )
    return _first(_OF_NUMBERS, [each for each in arrays if each[0].dtype != bool])


def _wrong_arrays(exercise: Exercise, runs: list[tuple[Run, Run]]) -> Iterator[tuple[Any, ...]]:
    for right, yours in runs:
        with contextlib.suppress(Wrong):
            part = next(filter(wrong_value, pair(right.result, yours.result, exercise.parts)), None)
            if part and isinstance(part.expected, np.ndarray):
                yield part.expected, part.yours, np.array(right.case.lengths)


def _first(symptoms: list[Symptom], arrays: list[tuple[Any, ...]]) -> Wrong | None:
    for code, words, holds in symptoms:
        with contextlib.suppress(ValueError, IndexError, TypeError):  # it needs other axes
            if arrays and all(holds(*each) for each in arrays):
                return Wrong(code, words)
    return None


def notebook_variable(answer: Any, given: dict[str, Any]) -> Wrong | None:
    """A global that holds a batch, or the like of an argument that the function never reads."""
    if not inspect.isfunction(answer):
        return None
    loads = list(_loads(answer.__code__))
    passed = zip(inspect.signature(answer).parameters, given.values(), strict=False)
    unused = {name: type(value) for name, value in passed if (False, name) not in loads}
    for name in (name for is_global, name in loads if is_global):
        value: Any = answer.__globals__.get(name)
        is_batch = (
            is_rows(value) or is_loader(value) or (is_array(value) and (unused or len(value.shape)))
        )
        if is_batch or type(value) in unused.values():
            ignored = f", and never uses its argument `{next(iter(unused))}`" if unused else ""
            words = f"Your function reads `{name}`, a variable from elsewhere in the notebook"
            return Wrong("notebook-variable", f"{words}{ignored}. Work from the arguments alone.")
    return None


def _loads(code: Any) -> Iterator[tuple[bool, str]]:
    """Each name that the code reads, and whether it is a global."""
    for step in dis.get_instructions(code):
        if inspect.iscode(step.argval):
            yield from _loads(step.argval)
        elif any(f"LOAD_{where}" in step.opname for where in ("GLOBAL", "FAST", "DEREF")):
            names = step.argval if isinstance(step.argval, tuple) else [step.argval]
            yield from ((step.opname == "LOAD_GLOBAL", name) for name in names)
