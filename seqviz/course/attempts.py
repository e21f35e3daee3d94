"""Hold an answer against the solution on one case, and say what is wrong with it."""

from __future__ import annotations

import traceback
from typing import Any, NamedTuple

from ..core.errors import NOISE
from ..core.frameworks import is_array
from ..core.wording import shorten
from .exercises import Exercise, Wrong
from .exercises.cases import Case
from .results import Part, distance, pair, same, wrong_type, wrong_value
from .runs import Run, run


class Attempt(NamedTuple):
    case: Case
    right: Run
    yours: Run
    parts: list[Part]  # none, if the result cannot be read
    fault: Wrong | None


def attempt(exercise: Exercise, answer: Any, case: Case) -> Attempt:
    right, yours = run(exercise, exercise.solution, case), run(exercise, answer, case)
    if right.error:
        raise right.error
    if yours.error:
        return Attempt(case, right, yours, [], _explained(yours.error, answer, right.arguments))
    # Of several right results the nearest, so that only what is really wrong is marked.
    choices = [right.result, *exercise.also_right(*right.arguments.values())]
    nearest = min(choices, key=lambda choice: distance(choice, yours.result, exercise.parts))
    right = right._replace(result=nearest)
    try:
        parts = pair(right.result, yours.result, exercise.parts)
    except Wrong as wrong:
        return Attempt(case, right, yours, [], wrong)

    faults = [*map(wrong_value, parts)]
    if not any(faults):
        faults = [*map(wrong_type, parts)]
    for name, value in right.arguments.items():
        if _changed(value, yours.arguments[name]):
            words = f"This result is right, but your code changed its argument `{name}`, which the "
            words += "caller still needs. Work on a copy, or avoid in-place operations."
            faults.append(Wrong("changed-input", words))
    if yours.forbidden:
        faults.append(Wrong("forbidden-function", "This result is right."))
    return Attempt(case, right, yours, parts, next(filter(None, faults), None))


def _explained(error: BaseException, answer: Any, given: dict[str, Any]) -> Wrong:
    if isinstance(error, Wrong):
        return error
    text = NOISE.sub("", traceback.format_exception_only(error)[0].partition(": ")[2])
    reason = text.partition("; NodeDef:")[0]  # TensorFlow goes on to define the whole op
    message = f"Your code raised {type(error).__name__}: {shorten(reason.strip(), 600)}"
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
