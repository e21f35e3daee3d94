"""What an exercise is made of. "02/pack" is `EXERCISES["pack"]` of `lesson_02.py` here.

A lesson's file is imported only when one of its exercises is graded, so it may load a framework.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


class Mistake(NamedTuple):
    """A usual wrong answer, recognised when the learner's behaves like it on every case."""

    answer: Callable[..., Any]
    message: str


class Wrong(Exception):
    """An answer's fault, as a short code and in words."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def _call(answer: Callable[..., Any], *arguments: Any) -> Any:
    return answer(*arguments)


@dataclass(frozen=True, kw_only=True)
class Exercise:
    # The answer's arguments, by name and in order, for rows of these lengths. Called afresh for
    # every run, with torch's generator seeded like the NumPy one.
    case: Callable[[list[int], np.random.RandomState], dict[str, Any]]
    # A right answer. It returns an array or a number, or a list of rows, or a tuple or dict of
    # these. A named tuple labels its parts.
    solution: Callable[..., Any]
    mistakes: Mapping[str, Mistake] = field(default_factory=dict)
    # Runs any of the answers above or the learner's, and returns what is compared. May raise Wrong.
    call: Callable[..., Any] = _call
    # The lengths of the cases, smallest first. Default: random ones, ties and edge cases included.
    lengths: Sequence[list[int]] = ()
    ties: bool = True  # False where the order of equally long rows would be anyone's choice
    predict: bool = False  # the learner gives the result for the first case, not a function
    tolerance: float = 1e-4


def token_rows(lengths: Sequence[int], rng: np.random.RandomState) -> list[np.ndarray]:
    """Rows of int64 ids from 10 to 99. The tens tell the row and the units the step."""
    tens = np.resize(rng.permutation(9) + 1, len(lengths))
    rows = zip(tens, lengths, strict=True)
    return [10 * ten + np.arange(length, dtype=np.int64) % 10 for ten, length in rows]
