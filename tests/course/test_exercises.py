"""Every exercise of every notebook: its printed solution, its stub, its working, and other answers.

Other answers are `ANSWERS["NN/name"]` in `answers_NN.py`, as (code, answer).
"""

import itertools
import re
import runpy
from functools import cache
from pathlib import Path

import pytest

from seqviz import course
from seqviz.course import grading
from seqviz.course.exercises.cases import Case
from seqviz.course.runs import run
from tests.course.printed import NOTEBOOKS, PRINTED, exercises_of, other_cases

HERE = Path(__file__).parent
NAMES = [name for lesson in grading.lessons() for name in grading.lesson_exercises(lesson)]
BAD_WORDING = re.compile(r"(?<![\d.,])1 (row|step|token|cell)s\b|tensor\(|array\(|np\.\w+\(")


@cache
def answers_of(lesson):
    return runpy.run_path(str(HERE / f"answers_{lesson}.py"))["ANSWERS"]


@pytest.mark.parametrize("name", PRINTED)
def test_the_printed_solution_passes(name):
    printed = PRINTED[name]
    assert "<summary>Hint</summary>" in printed.folded
    verdict = course.grade(name, printed.answer(printed.solution))
    assert verdict.ok, verdict


@pytest.mark.parametrize("name", PRINTED)
def test_the_stub_fails_without_an_exception(name):
    verdict = course.grade(name, PRINTED[name].answer())
    assert not verdict.ok
    assert verdict.code != "exception", verdict
    assert "return missing" not in str(verdict)


@pytest.mark.parametrize("name", PRINTED)
def test_answers_get_their_code_and_every_refusal_shows_the_working(name):
    codes, answers = zip(*answers_of(name[:2])[name], strict=True)
    verdicts = [course.grade(name, answer) for answer in answers]
    assert tuple(verdict.code for verdict in verdicts) == codes, verdicts
    assert len(set(codes) - {"correct"}) >= 2
    assert set(grading.find(name).mistakes) <= set(codes), "a Mistake has no wrong answer"
    for verdict in verdicts:
        assert verdict.ok or "\nThe working\n" in str(verdict)


@pytest.mark.parametrize("name", NAMES)
def test_the_working_is_written_from_each_cases_own_numbers(name):
    exercise = grading.find(name)
    if exercise.predict:
        cases = [Case(lengths, seed) for seed, lengths in enumerate(exercise.lengths)]
    else:
        cases = [*itertools.chain(*exercise.rounds()), *other_cases(exercise)][::3]
    workings = set()
    for case in cases:
        given = run(exercise, lambda *_: None, case).arguments
        working = "\n".join(exercise.working(*given.values()))
        assert not BAD_WORDING.search(working), working
        workings.add(working)
    assert len(workings) > 1


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_lesson_sets_all_of_its_two_to_four_exercises(notebook):
    names = set(exercises_of(notebook))
    assert names == set(grading.lesson_exercises(notebook.name[:2]))
    assert 2 <= len(names) <= 4
