"""A small change to a printed solution is refused, unless it changes no result."""

import itertools
import signal

import pytest

from seqviz import course
from seqviz.course import grading
from seqviz.course.attempts import attempt
from tests.course.changes import small_changes
from tests.course.printed import PRINTED, other_cases

FUNCTIONS = [name for name, printed in PRINTED.items() if "def " in printed.stub]


@pytest.fixture(autouse=True)
def endless_loops_raise():
    def stop(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGVTALRM, stop)
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, before)


def first_failure(exercise, answer, cases):
    """As `grade` decides, but it stops at once, and draws nothing."""
    for case in cases:
        signal.setitimer(signal.ITIMER_VIRTUAL, 5)
        if attempt(exercise, answer, case).fault:
            return case
    return None


def assert_wrong_changes_are_refused(name, source, answer_of):
    exercise, refused = grading.find(name), 0
    for changed in small_changes(source):
        try:
            answer = answer_of(changed)
        except Exception:  # the learner would see this in their own cell
            continue
        if first_failure(exercise, answer, itertools.chain(*exercise.rounds())):
            refused += 1
        elif case := first_failure(exercise, answer, other_cases(exercise)):
            assert not course.grade(name, answer).ok, f"Accepted, but wrong on {case}:\n{changed}"
    assert refused


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_change_that_alters_a_result_is_refused(name):
    printed = PRINTED[name]
    assert_wrong_changes_are_refused(name, printed.solution, printed.answer)


def test_the_changes_cover_operators_constants_axes_and_lines():
    changes = small_changes("def f(x):\n    x = x.abs()\n    return x.sum(dim=1) < 2")
    bodies = {" ".join(change.split()[2:]) for change in changes}
    assert bodies >= {
        "x = x.abs() return x.sum(dim=1) <= 2",
        "x = x.abs() return x.sum(dim=1) < 3",
        "x = x.abs() return x.sum(dim=0) < 2",
        "x = x.abs() return x.sum() < 2",
        "x = x return x.sum(dim=1) < 2",
        "pass return x.sum(dim=1) < 2",
    }
