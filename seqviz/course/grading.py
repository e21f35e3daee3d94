"""Run a learner's answer beside the framework's, on seeded cases from small to large."""

from __future__ import annotations

import contextlib
import difflib
import importlib
import inspect
import io
import pkgutil
import sys
import textwrap
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import NOISE
from ..core.frameworks import is_array
from ..core.typeset import wrapped
from ..drawing.picture import Illustrated, Picture
from . import exercises
from .comparing import Part, compare_dtypes, compare_values, pair
from .drawing import draw_case
from .exercises import Exercise, Wrong

_NOT_STARTED = "Not started yet. Replace the ... and run this cell again."


@dataclass(frozen=True, repr=False, eq=False)
class Grade(Illustrated):
    """A verdict. `code` is "correct", or names what went wrong."""

    code: str
    _message: str
    _picture: Picture | None = None

    @property
    def ok(self) -> bool:
        return self.code == "correct"

    def __bool__(self) -> bool:
        return self.ok

    def _words(self) -> str:
        return wrapped(self._message)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display({"text/plain": self._words()}, raw=True)
        if self._picture:
            display(self._picture)


class Run(NamedTuple):
    arguments: dict[str, Any]
    result: Any
    error: Exception | None
    printed: str


def grade(name: str, answer: Any) -> Grade:
    """Check your answer to a lesson's exercise. A wrong answer never raises.

    >>> grade("02/unsort", lambda order: order).code
    'permutation'
    >>> grade("02/unsort", lambda order: order.argsort()).ok
    True
    """
    exercise = find(name)
    if answer is None or answer is ...:
        return Grade("not-started", _NOT_STARTED)
    if exercise.predict == callable(answer):
        wanted = "a value, such as a list" if exercise.predict else "the function itself, uncalled"
        got = type(answer).__name__
        return Grade("wrong-type", f"Not yet. Pass {wanted}; this is of type {got}.")
    attempt = (lambda *_: answer) if exercise.predict else answer

    cases = case_lengths(exercise)
    expected = _run_quietly(exercise, exercise.solution, cases)
    yours = [_run(exercise, attempt, case, seed) for seed, case in enumerate(cases)]
    if all(_is_blank(run) for run in yours):
        if yours[0].result is None and not yours[0].error:
            return Grade("not-started", "Not yet. Your function gives None: is a return missing?")
        return Grade("not-started", _NOT_STARTED)
    for seed, (right, run) in enumerate(zip(expected, yours, strict=True)):
        if right.error:
            raise right.error
        with _seeded(seed) as rng:
            given = exercise.case(list(cases[seed]), rng)
        parts: list[Part] = []
        try:
            if run.error:
                raise _explained(run.error, answer, given)
            parts = pair(right.result, run.result)
            compare_values(parts, exercise.tolerance)
            compare_dtypes(parts)
            _require_unchanged(given, run.arguments)
        except Wrong as wrong:
            fault = _recognise(exercise, cases, yours) or wrong
            message = f"Not yet. {fault}"
            if run.printed:
                printed = textwrap.indent(run.printed[:2000].rstrip(), "    ")
                message += f"\nOn this case your code printed:\n{printed}"
            title = "The case" if exercise.predict else "The smallest case that fails"
            drawn = parts or pair(right.result, right.result)
            scene = draw_case(title, given, drawn, exercise.tolerance, answered=bool(parts))
            return Grade(fault.code, message, Picture(scene))

    if exercise.predict:
        return Grade("correct", "Correct! That is what the framework gives.")
    message = f"Correct! Your answer gives the expected result on all {len(cases)} cases."
    if is_array(expected[0].result) and isinstance(yours[0].result, list):
        message += "\nYou return a list. The values are right; in a model you would want a tensor."
    return Grade("correct", message)


def lesson_exercises(lesson: str) -> dict[str, Exercise]:
    module = importlib.import_module(f"{exercises.__name__}.lesson_{lesson}")
    return {f"{lesson}/{name}": exercise for name, exercise in module.EXERCISES.items()}


def find(name: str) -> Exercise:
    lessons = [m.name.removeprefix("lesson_") for m in pkgutil.iter_modules(exercises.__path__)]
    lesson = name.partition("/")[0] if isinstance(name, str) else None
    if lesson is None or lesson not in lessons:
        raise ValueError(
            f"There is no exercise {name!r}. A name starts with its lesson "
            f'({", ".join(lessons)}), as in grade("02/pack", pack).'
        )
    known = lesson_exercises(lesson)
    if name not in known:
        closest = difflib.get_close_matches(name, known, n=len(known), cutoff=0)
        raise ValueError(f"There is no exercise {name!r}. That lesson has {', '.join(closest)}.")
    return known[name]


def case_lengths(exercise: Exercise) -> list[list[int]]:
    if exercise.lengths:
        return list(exercise.lengths)
    rng = np.random.RandomState(0)
    drawn = [rng.choice(7, rows, replace=exercise.ties) + 1 for rows in rng.randint(3, 7, 14)]
    cases = [[1, 3], [3, 1], [2, 1, 4], [2, 3, 1], [3], [1], *(case.tolist() for case in drawn)]
    cases += [[2, 2, 2]] if exercise.ties else []

    def clarity(lengths: list[int]) -> tuple[bool, int]:
        # Square and unpadded batches hide most faults, and so explain them badly.
        rows, longest = len(lengths), max(lengths)
        return longest in (rows, min(lengths)), rows * longest

    return sorted(cases, key=clarity)


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[np.random.RandomState]:
    """Seed torch too, and give the learner's own random state back afterwards."""
    torch = sys.modules.get("torch")
    with torch.random.fork_rng(devices=[]) if torch else contextlib.nullcontext():
        if torch:
            torch.default_generator.manual_seed(seed)
        yield np.random.RandomState(seed)


def _run(exercise: Exercise, answer: Callable[..., Any], lengths: list[int], seed: int) -> Run:
    with _seeded(seed) as rng, contextlib.redirect_stdout(io.StringIO()) as printed:
        arguments = exercise.case(list(lengths), rng)
        try:
            result = exercise.call(answer, *arguments.values())
            result = list(result) if inspect.isgenerator(result) else result
        except Exception as error:
            return Run(arguments, None, error, printed.getvalue())
        return Run(arguments, result, None, printed.getvalue())


def _run_quietly(exercise: Exercise, answer: Any, cases: list[list[int]]) -> list[Run]:
    with warnings.catch_warnings(action="ignore"):
        return [_run(exercise, answer, case, seed) for seed, case in enumerate(cases)]


def _is_blank(run: Run) -> bool:
    if run.error:
        return isinstance(run.error, NotImplementedError) and not run.error.args
    results = run.result if isinstance(run.result, tuple) and run.result else [run.result]
    return all(result is None or result is ... for result in results)


def _explained(error: Exception, answer: Any, given: dict[str, Any]) -> Wrong:
    if isinstance(error, Wrong):
        return error
    text = NOISE.sub("", str(error))
    message = f"Your code raised {type(error).__name__}: {text.strip()[:600]}"
    own_file = getattr(getattr(answer, "__code__", None), "co_filename", None)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == own_file]
    if frames and frames[-1].line:
        message += f"\nin the line\n    {frames[-1].line}"
    elif own_file and not frames and isinstance(error, TypeError):
        message += f"\nIt is called with ({', '.join(given)})."
    return Wrong("exception", message)


def _require_unchanged(given: dict[str, Any], after: dict[str, Any]) -> None:
    for name, value in given.items():
        if _changed(value, after[name]):
            raise Wrong(
                "changed-input",
                f"The result is right, but your code changed its argument `{name}`, which the "
                "caller still needs. Work on a copy, or avoid in-place operations.",
            )


def _changed(before: Any, after: Any) -> bool:
    if type(before) is not type(after):
        return True
    if isinstance(before, dict):
        return _changed(list(before.items()), list(after.items()))
    if isinstance(before, list | tuple):
        return len(before) != len(after) or any(map(_changed, before, after))
    return (is_array(before) or np.isscalar(before)) and not _same(before, after, 0)


def _same(first: Any, second: Any, tolerance: float) -> bool:
    try:
        compare_values(pair(first, second), tolerance)
    except Wrong:
        return False
    return True


def _recognise(exercise: Exercise, cases: list[list[int]], yours: list[Run]) -> Wrong | None:
    def alike(known: Run, run: Run) -> bool:
        if known.error or run.error:
            return type(known.error) is type(run.error) and str(known.error) == str(run.error)
        return _same(known.result, run.result, exercise.tolerance)

    for code, mistake in exercise.mistakes.items():
        # Lazily, since most mistakes are ruled out by the first case.
        runs = (_run(exercise, mistake.answer, case, seed) for seed, case in enumerate(cases))
        with warnings.catch_warnings(action="ignore"):
            if all(map(alike, runs, yours)):
                return Wrong(code, mistake.message)
    return None
