"""What an exercise is made of. "02/pack" is `EXERCISES["pack"]` of `lesson_02.py` here.

A lesson's file is imported only when one of its exercises is graded, so it may load a framework.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .cases import TIES, Case, Trap


class Mistake(NamedTuple):
    """A usual wrong answer, which the learner's is compared with. Or the code of one of the
    general symptoms, which this exercise calls by its own code and adds its own words to."""

    like: Callable[..., Any] | str
    words: str


class Wrong(Exception):
    """An answer's fault, as a short code and in words."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True, kw_only=True)
class Exercise:
    # The answer's arguments, by name and in order. Called afresh for every run, with torch seeded.
    given: Callable[[Case], dict[str, Any]]
    # A right answer. It returns an array, a number, a list of rows, or a tuple or dict of these.
    # Where it returns a framework's tensor, so must the learner.
    solution: Callable[..., Any]
    parts: Sequence[str] = ()  # the names of a tuple's items
    also_right: Callable[..., Iterable[Any]] = lambda *_: ()  # where the task leaves a choice
    mistakes: Mapping[str, Mistake] = field(default_factory=dict)
    forbidden: Sequence[str] = ()  # names of library functions that would do the learner's work
    # Runs any of the answers above or the learner's, and returns what is compared. May raise Wrong.
    call: Callable[..., Any] = operator.call
    lengths: Sequence[list[int]] = ()  # of the cases, smallest first, in place of the usual ones
    traps: Sequence[Trap] = (TIES,)
    predict: bool = False  # the learner gives the result for the first case, not a function
