"""Every exercise of every notebook: its printed solution, its stub, and other answers.

An exercise is a code cell that ends in `course.grade("NN/name", answer)`, followed by a markdown
cell with a folded hint and solution. Both may use the notebook's imports and `device`, and nothing
else from other cells. Other answers are `ANSWERS["NN/name"]` in `answers_NN.py`, as (code, answer).
"""

import ast
import re
import runpy
from functools import cache
from pathlib import Path

import nbformat
import pytest

from seqviz import course
from seqviz.course import exercises, grading

HERE = Path(__file__).parent
NOTEBOOKS = sorted((HERE.parents[1] / "notebooks").glob("[0-9][0-9]_*.ipynb"))[1:]
LESSONS = sorted(path.stem[-2:] for path in Path(exercises.__path__[0]).glob("lesson_*.py"))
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


def run_cell(imports, stub, solution=""):
    *definitions, call = ast.parse(stub).body
    namespace = {"device": course.device()}
    for code in [imports, *map(ast.unparse, definitions), solution]:
        exec(code, namespace)
    return eval(ast.unparse(call), namespace)


def run_exercise(name, solution=""):
    *earlier, stub, _ = CELLS[name]
    code = [ast.parse(cell.source).body for cell in earlier if cell.cell_type == "code"]
    imports = [s for body in code for s in body if isinstance(s, ast.Import | ast.ImportFrom)]
    return run_cell("\n".join(map(ast.unparse, imports)), stub.source, solution)


@cache
def answers_of(lesson):
    return runpy.run_path(str(HERE / f"answers_{lesson}.py"))["ANSWERS"]


def assert_is_a_fair_start(verdict):
    assert not verdict.ok
    assert verdict.code != "exception", verdict
    assert "return missing" not in str(verdict)


@each_exercise
def test_the_printed_solution_passes(name):
    folded = CELLS[name][-1].source
    assert "<summary>Hint</summary>" in folded
    verdict = run_exercise(name, SOLUTION.search(folded)[1])
    assert verdict.ok, verdict


@each_exercise
def test_the_stub_fails_without_an_exception(name):
    assert_is_a_fair_start(run_exercise(name))


@pytest.mark.parametrize("name", [n for each in LESSONS for n in grading.lesson_exercises(each)])
def test_answers_get_their_code(name):
    codes, answers = zip(*answers_of(name[:2])[name], strict=True)
    verdicts = [course.grade(name, answer) for answer in answers]
    assert tuple(verdict.code for verdict in verdicts) == codes, verdicts
    assert len(set(codes) - {"correct"}) >= 2
    assert set(grading.find(name).mistakes) <= set(codes), "a Mistake has no wrong answer"


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_lesson_sets_all_of_its_two_to_four_exercises(notebook):
    names = set(exercises_of(notebook))
    assert names == set(grading.lesson_exercises(notebook.name[:2]))
    assert 2 <= len(names) <= 4
