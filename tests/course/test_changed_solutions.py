"""A small change to a printed solution is refused, unless it changes no result."""

import pytest

from tests.course.changes import assert_wrong_changes_are_refused, small_changes
from tests.course.printed import PRINTED

FUNCTIONS = [name for name, printed in PRINTED.items() if "def " in printed.stub]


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
