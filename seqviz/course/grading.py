"""Grade a learner's answer against the framework's, on seeded cases from small to large."""

from __future__ import annotations

import difflib
import importlib
import pkgutil
import textwrap
import traceback
from dataclasses import dataclass
from typing import Any

from ..core.errors import NOISE
from ..core.frameworks import is_array
from ..core.wording import wrapped
from ..drawing.picture import Illustrated, Picture
from . import exercises
from .case_picture import draw_case, draw_prediction
from .exercises import Exercise, Wrong
from .exercises.cases import Case, rounds
from .results import Part, pair, same, wrong_type, wrong_value
from .runs import Run, run
from .symptoms import notebook_variable, symptom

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

    passed = 0
    for cases in rounds(exercise.lengths, () if exercise.predict else exercise.traps):
        runs = [_run_both(exercise, attempt, case) for case in cases]
        if all(_is_blank(yours) for _, yours in runs):
            if runs[0][1].result is None and not runs[0][1].error:
                return Grade("not-started", "Not yet. You return None: is a return missing?")
            return Grade("not-started", _NOT_STARTED)
        for right, yours in runs:
            parts, fault = _examine(exercise, attempt, right, yours)
            if fault:
                cause = _diagnose(exercise, attempt, runs, fault)
                return _refusal(exercise, right, yours, parts, fault, cause)
        passed += len(cases)
    if exercise.predict:
        return Grade("correct", "Correct! That is what the framework gives.")
    return Grade("correct", f"Correct! Your answer is right on all {passed} cases.")


def lesson_exercises(lesson: str) -> dict[str, Exercise]:
    module = importlib.import_module(f"{exercises.__name__}.lesson_{lesson}")
    return {f"{lesson}/{name}": exercise for name, exercise in module.EXERCISES.items()}


def find(name: str) -> Exercise:
    files = [module.name for module in pkgutil.iter_modules(exercises.__path__)]
    lessons = [file.removeprefix("lesson_") for file in files if file.startswith("lesson_")]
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


def _run_both(exercise: Exercise, answer: Any, case: Case) -> tuple[Run, Run]:
    right, yours = run(exercise, exercise.solution, case), run(exercise, answer, case)
    if right.error:
        raise right.error
    others = exercise.also_right(*right.arguments.values())
    chosen = (other for other in others if same(other, yours.result, exercise.parts))
    return right._replace(result=next(chosen, right.result)), yours


def _is_blank(run: Run) -> bool:
    if run.error:
        return isinstance(run.error, NotImplementedError) and not run.error.args
    results = run.result if type(run.result) is tuple and run.result else [run.result]
    return all(result is None or result is ... for result in results)


def _examine(
    exercise: Exercise, answer: Any, right: Run, yours: Run
) -> tuple[list[Part], Wrong | None]:
    """The result's parts, if it can be read, and the first thing that is wrong with the run."""
    if yours.error:
        return [], _explained(yours.error, answer, right.arguments)
    try:
        parts = pair(right.result, yours.result, exercise.parts)
    except Wrong as wrong:
        return [], wrong
    faults = [*map(wrong_value, parts)]
    if not any(faults):
        faults = [*map(wrong_type, parts)]
    for name, value in right.arguments.items():
        if _changed(value, yours.arguments[name]):
            words = f"The result is right, but your code changed its argument `{name}`, which the "
            words += "caller still needs. Work on a copy, or avoid in-place operations."
            faults.append(Wrong("changed-input", words))
    if yours.forbidden:
        faults.append(Wrong("forbidden-function", "The result is right."))
    return parts, next(filter(None, faults), None)


def _explained(error: BaseException, answer: Any, given: dict[str, Any]) -> Wrong:
    if isinstance(error, Wrong):
        return error
    text = NOISE.sub("", traceback.format_exception_only(error)[0].partition(": ")[2])
    message = f"Your code raised {type(error).__name__}: {text.strip()[:600]}"
    own_file = getattr(getattr(answer, "__code__", None), "co_filename", None)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == own_file]
    if frames and frames[-1].line:
        message += f"\nin the line\n    {frames[-1].line}"
    elif own_file and not frames and isinstance(error, TypeError):
        message += f"\nIt is called with ({', '.join(given)})."
    return Wrong("exception", message)


def _changed(before: Any, after: Any) -> bool:
    if type(before) is not type(after):
        return True
    if isinstance(before, dict):
        return _changed(list(before.items()), list(after.items()))
    if isinstance(before, list | tuple):
        return len(before) != len(after) or any(map(_changed, before, after))
    return (is_array(before) or isinstance(before, int | float)) and not same(before, after)


def _diagnose(
    exercise: Exercise, answer: Any, runs: list[tuple[Run, Run]], fault: Wrong
) -> Wrong | None:
    """The mistake behind a fault, from the most particular account of it to the most general."""
    if fault.code not in ("wrong-shape", "wrong-values", "exception", "batch-count"):
        return None

    def behaves_like(mistake: Any, yours: Run) -> bool:
        known = run(exercise, mistake, yours.case)
        if known.error or yours.error:
            return type(known.error) is type(yours.error) and str(known.error) == str(yours.error)
        return same(known.result, yours.result, exercise.parts)

    for code, (like, words) in exercise.mistakes.items():
        if callable(like) and all(behaves_like(like, yours) for _, yours in runs):
            return Wrong(code, words)
    if trap := runs[0][0].case.trap:
        return Wrong(*trap)
    found = notebook_variable(answer, runs[0][0].arguments)
    if not found and fault.code != "exception":
        found = symptom(exercise, answer, runs)
    for code, (like, words) in exercise.mistakes.items():
        if found and like == found.code:
            return Wrong(code, f"{found} {words}")
    return found


def _refusal(
    exercise: Exercise, right: Run, yours: Run, parts: list[Part], fault: Wrong, cause: Wrong | None
) -> Grade:
    place, scene = str(fault), None
    if not exercise.predict and fault.code != "forbidden-function":
        drawn = parts or pair(right.result, right.result, exercise.parts)
        scene = draw_case(right.arguments, right.case.lengths, drawn, answered=bool(parts))
    elif parts and wrong_value(parts[0]):
        place, scene = draw_prediction(right.arguments, parts[0])
    lines = [str(cause), place] if cause else [place]
    if yours.forbidden:
        lines.append(f"You call `{yours.forbidden[0]}`, and the task is to do without it.")
    if yours.printed:
        printed = textwrap.indent(yours.printed[:2000].rstrip(), "    ")
        lines.append(f"On this case your code printed:\n{printed}")
    message = "Not yet. " + "\n".join(lines)
    return Grade((cause or fault).code, message, Picture(scene) if scene else None)
