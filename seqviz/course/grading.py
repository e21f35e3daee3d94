"""Grade a learner's answer against the framework's, on seeded cases."""

from __future__ import annotations

import difflib
import importlib
import pkgutil
import textwrap
from dataclasses import dataclass
from typing import Any

from ..core.wording import wrapped
from ..drawing.picture import Illustrated, Picture
from ..drawing.scene import Scene
from . import exercises
from .attempts import Attempt, attempt
from .case_picture import draw_case, draw_prediction, mark_prediction
from .exercises import Exercise, Wrong
from .exercises.cases import Case
from .results import pair, wrong_value
from .runs import Run, run
from .symptoms import name_the_mistake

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
    function = (lambda *_: answer) if exercise.predict else answer

    cases: list[Case] = []
    for latest in exercise.rounds():
        cases += latest
        for case in sorted(latest, key=Case.size):
            tried = attempt(exercise, function, case)
            if _is_blank(tried.yours) and case is min(cases, key=Case.size):
                if tried.yours.result is None and not tried.yours.error:
                    return Grade("not-started", "Not yet. You return None: is a return missing?")
                return Grade("not-started", _NOT_STARTED)
            if tried.fault:
                mistake = name_the_mistake(exercise, function, tried, cases)
                return _refusal(exercise, tried, tried.fault, mistake)
    if exercise.predict:
        return Grade("correct", "Correct! That is what the framework gives.")
    return Grade("correct", f"Correct! Your answer is right on all {len(cases)} cases.")


def lessons() -> dict[str, str]:
    """The file of each lesson's exercises, by the start of their names: "02", or "homework"."""
    files = [module.name for module in pkgutil.iter_modules(exercises.__path__)]
    return {f.removeprefix("lesson_"): f for f in files if f.startswith(("lesson_", "homework"))}


def lesson_exercises(lesson: str) -> dict[str, Exercise]:
    module = importlib.import_module(f"{exercises.__name__}.{lessons()[lesson]}")
    return {f"{lesson}/{name}": exercise for name, exercise in module.EXERCISES.items()}


def find(name: str) -> Exercise:
    lesson = str(name).partition("/")[0]
    if lesson not in lessons():
        raise ValueError(
            f"There is no exercise {name!r}. A name starts with its lesson "
            f'({", ".join(sorted(lessons()))}), as in grade("02/pack", pack).'
        )
    known = lesson_exercises(lesson)
    if name not in known:
        closest = difflib.get_close_matches(name, known, n=len(known), cutoff=0)
        raise ValueError(f"There is no exercise {name!r}. That lesson has {', '.join(closest)}.")
    return known[name]


def _is_blank(run: Run) -> bool:
    if run.error:
        return isinstance(run.error, NotImplementedError) and not run.error.args
    results = run.result if type(run.result) is tuple and run.result else [run.result]
    return all(result is None or result is ... for result in results)


def _refusal(exercise: Exercise, shown: Attempt, fault: Wrong, mistake: Wrong | None) -> Grade:
    _, right, yours, parts, _ = shown
    place, guess = str(fault), Scene()
    if exercise.predict:
        if parts and wrong_value(parts[0]):
            place, guess = mark_prediction(parts[0])
        example = run(exercise, exercise.solution, Case(exercise.lengths[1], seed=1))
        scene = draw_prediction(exercise, example.arguments, guess)
    else:
        drawn = parts or pair(right.result, right.result, exercise.parts)
        scene = draw_case(exercise, right.arguments, drawn, answered=bool(parts))

    lines = [str(mistake), place] if mistake else [place]
    if yours.forbidden:
        lines.append(f"You call `{yours.forbidden[0]}`, and the task is to do without it.")
    if yours.printed:
        printed = textwrap.indent(yours.printed[:2000].rstrip(), "    ")
        lines.append(f"On this case your code printed:\n{printed}")
    return Grade((mistake or fault).code, "Not yet. " + "\n".join(lines), Picture(scene))
