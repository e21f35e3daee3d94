"""Name the mistake behind a wrong result, but only by what holds on every case tried."""

from __future__ import annotations

import contextlib
import dis
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from ..core.frameworks import is_array, is_loader
from .attempts import Attempt, attempt
from .exercises import Exercise, Wrong
from .exercises.cases import NOISY_PADDING, Case
from .results import as_array, is_rows, same
from .runs import run

_NOT_SORTED = (
    "Your answer is right when the rows come longest first, but these do not. If you sort the "
    "lengths, the rows must move with them, and move back if the task keeps their order."
)
# These faults say all that there is to say: the values are right, or cannot be read.
_PLAIN_FAULTS = ("wrong-type", "wrong-dtype", "changed-input", "forbidden-function")


def name_the_mistake(
    exercise: Exercise, answer: Any, shown: Attempt, cases: list[Case]
) -> Wrong | None:
    """The most particular account of why `shown` fails, or None if only the working can tell."""
    if shown.fault and shown.fault.code in _PLAIN_FAULTS:
        return None
    cases = [shown.case, *cases]  # the quickest to rule a mistake out
    for code, (like, words) in exercise.mistakes.items():
        if all(_alike(exercise, like, answer, case) for case in cases):
            return Wrong(code, words)
    if traps := shown.case.traps:
        return Wrong(*traps[0]) if len(traps) == 1 else None
    found = _notebook_variable(answer)
    if found or not shown.parts:
        return found
    return _rearranged(exercise, answer, cases) or _misread_batch(exercise, answer, shown, cases)


def _alike(exercise: Exercise, mistake: Any, answer: Any, case: Case) -> bool:
    known, yours = run(exercise, mistake, case), run(exercise, answer, case)
    if known.error or yours.error:
        return type(known.error) is type(yours.error) and str(known.error) == str(yours.error)
    return same(known.result, yours.result, exercise.parts)


def _rearranged(exercise: Exercise, answer: Any, cases: list[Case]) -> Wrong | None:
    def right_after(repair: Callable[[Any], Any]) -> bool:
        tried = (attempt(exercise, answer, case) for case in cases)
        with contextlib.suppress(Wrong, ValueError, TypeError):  # it needs another kind of result
            return all(same(a.right.result, repair(a.yours.result), exercise.parts) for a in tried)
        return False

    if exercise.parts and right_after(lambda yours: yours[::-1]):
        return Wrong("swapped", f"The parts are right, but return {', '.join(exercise.parts)}.")
    if right_after(lambda yours: 1 - as_array(yours)):
        return Wrong("inverted", "Your result is the opposite of the right one.")
    if right_after(lambda yours: as_array(yours).swapaxes(0, 1)):
        return Wrong("transposed", "The first two axes of your result have changed places.")
    return None


def _misread_batch(
    exercise: Exercise, answer: Any, shown: Attempt, cases: list[Case]
) -> Wrong | None:
    if NOISY_PADDING not in exercise.traps:  # with it, the answer takes a padded batch and lengths
        return None
    in_order = (case._replace(lengths=sorted(case.lengths, reverse=True)) for case in cases)
    if not any(attempt(exercise, answer, case).fault for case in in_order):
        return Wrong("not-sorted", _NOT_SORTED)
    again = run(exercise, answer, shown.case.with_traps([NOISY_PADDING]))
    if not same(shown.yours.result, again.result, exercise.parts):
        return Wrong(*NOISY_PADDING)
    return None


def _notebook_variable(answer: Any) -> Wrong | None:
    """A batch of the notebook's that the function reads, perhaps in place of its argument."""
    for name in _globals_read(answer.__code__) if inspect.isfunction(answer) else ():
        value = answer.__globals__.get(name)
        if is_rows(value) or is_loader(value) or (is_array(value) and len(value.shape)):
            words = f"Your function reads `{name}`, a variable from elsewhere in the notebook."
            return Wrong("notebook-variable", f"{words} Work from the arguments alone.")
    return None


def _globals_read(code: Any) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if inspect.iscode(step.argval):
            yield from _globals_read(step.argval)
        elif step.opname == "LOAD_GLOBAL":
            yield step.argval
