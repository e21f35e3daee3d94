"""Every exercise of every notebook: its printed solution, its stub, and wrong answers.

An exercise is a code cell that ends in `course.grade("NN/name", answer)`, followed by a markdown
cell with a folded hint and solution. Both may use the notebook's imports, and nothing else from
other cells. Wrong answers are `WRONG["NN/name"]` in `wrong_NN.py`, as (diagnosis, answer).
"""

import ast
import re
import runpy
from functools import cache
from pathlib import Path

import nbformat
import pytest

from seqviz import course
from seqviz.course import grading

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("[0-9][0-9]_*.ipynb"))[1:]
GRADE = re.compile(r'^course\.grade\(\s*"([^"]+)"', re.MULTILINE)
SOLUTION = re.compile(r"<summary>Solution</summary>.*?```python\n(.*?)```", re.DOTALL)


def exercises_of(notebook):
    cells = nbformat.read(notebook, as_version=4).cells
    return {
        found[1]: cells[: i + 2]
        for i, cell in enumerate(cells)
        if cell.cell_type == "code" and (found := GRADE.search(cell.source))
    }


CELLS = {name: cells for notebook in NOTEBOOKS for name, cells in exercises_of(notebook).items()}
each_exercise = pytest.mark.parametrize("name", CELLS)


def run_exercise(name, solution=""):
    *earlier, stub, _ = CELLS[name]
    code = [ast.parse(cell.source).body for cell in earlier if cell.cell_type == "code"]
    imports = [s for body in code for s in body if isinstance(s, ast.Import | ast.ImportFrom)]
    *definitions, call = ast.parse(stub.source).body
    namespace = {}
    for statement in [*imports, *definitions, *ast.parse(solution).body]:
        exec(ast.unparse(statement), namespace)
    return eval(ast.unparse(call), namespace)


@cache
def wrong_answers(lesson):
    return runpy.run_path(str(Path(__file__).with_name(f"wrong_{lesson}.py")))["WRONG"]


@each_exercise
def test_the_printed_solution_passes(name):
    folded = CELLS[name][-1].source
    assert "<summary>Hint</summary>" in folded
    verdict = run_exercise(name, SOLUTION.search(folded)[1])
    assert verdict.ok, verdict


@each_exercise
def test_the_stub_fails_without_an_exception(name):
    verdict = run_exercise(name)
    assert not verdict.ok
    assert verdict.code != "exception", verdict
    assert "return missing" not in str(verdict)


@each_exercise
def test_wrong_answers_get_their_diagnosis(name):
    diagnoses, answers = zip(*wrong_answers(name[:2])[name], strict=True)
    verdicts = [course.grade(name, answer) for answer in answers]
    assert tuple(verdict.code for verdict in verdicts) == diagnoses, verdicts
    assert len(verdicts) >= 2
    assert not any(verdicts)
    assert set(grading.find(name).mistakes) <= set(diagnoses), "a Mistake has no wrong answer"


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_lesson_sets_all_of_its_two_to_four_exercises(notebook):
    names = set(exercises_of(notebook))
    assert names == set(grading.lesson_exercises(notebook.name[:2]))
    assert 2 <= len(names) <= 4
