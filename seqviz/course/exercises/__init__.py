"""What an exercise is made of. "02/pack" is `EXERCISES["pack"]` of `lesson_02.py` here.

A lesson's file is imported only when one of its exercises is graded, so it may load a framework.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .cases import FIRST_RANDOM_SEED, LENGTHS, TIES, Case, Trap, random_case


class Mistake(NamedTuple):
    """A usual wrong answer. Its words must be true of any case on which it is wrong."""

    like: Callable[..., Any]
    words: str


class Wrong(Exception):
    """An answer's fault, as a short code and in words."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True, kw_only=True)
class Exercise:
    # The answer's arguments, by name and in order. Called afresh for every run, with torch seeded.
    # The picture hatches padding by one called attention_mask or mask, or on the right by lengths.
    given: Callable[[Case], dict[str, Any]]
    # A right answer. It returns an array, a number, a list of rows, or a tuple or dict of these.
    # Where it returns a framework's tensor, so must the learner.
    solution: Callable[..., Any]
    # From the same arguments, a few lines that lead from their numbers to the right result.
    working: Callable[..., Iterable[str]]
    parts: Sequence[str] = ()  # the names of a tuple's items
    axes: Sequence[str] = ()  # the names of the result's axes, where they are easily confused
    also_right: Callable[..., Iterable[Any]] = lambda *_: ()  # where the task leaves a choice
    mistakes: Mapping[str, Mistake] = field(default_factory=dict)
    forbidden: Sequence[str] = ()  # names of library functions that would do the learner's work
    # Runs any of the answers above or the learner's, and returns what is compared. May raise Wrong.
    call: Callable[..., Any] = operator.call
    lengths: Sequence[list[int]] = tuple(LENGTHS)  # of the fixed cases
    random_cases: int = 12
    rows: tuple[int, int] = (2, 5)  # the fewest and the most in a random case
    steps: tuple[int, int] = (1, 9)  # likewise, in one of its rows
    traps: Sequence[Trap] = (TIES,)
    # The learner gives the result for lengths[0], not a function. So that a refusal keeps that
    # result back, it shows the working for lengths[1].
    predict: bool = False

    def rounds(self) -> Iterator[list[Case]]:
        """The cases: all of them plain, then with each trap, then random ones with several."""
        fixed = [Case(lengths, seed) for seed, lengths in enumerate(self.lengths)]
        if self.predict:
            yield fixed[:1]
            return
        seeds = range(FIRST_RANDOM_SEED, FIRST_RANDOM_SEED + self.random_cases)
        ties = TIES not in self.traps  # as a trap, they have a round of their own
        drawn = [random_case(seed, self.rows, self.steps, ties=ties) for seed in seeds]
        yield fixed + drawn
        for trap in self.traps:
            yield [case.with_traps([trap]) for case in fixed + drawn]
        if len(self.traps) > 1:
            yield [case.with_some_of(self.traps) for case in drawn]
