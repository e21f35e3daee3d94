"""The exercises as the notebooks print them.

An exercise is a code cell that ends in `course.grade("NN/name", answer)`, followed by a markdown
cell with a folded hint and solution. Both may use the notebook's imports and `device`, and nothing
else from other cells.
"""

import ast
import re
from pathlib import Path
from typing import NamedTuple

import nbformat

from seqviz import course
from seqviz.course.exercises.cases import FIRST_RANDOM_SEED, random_case

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("[0-9][0-9]_*.ipynb"))[1:]
HOMEWORK = FOLDER / "homework.ipynb"
GRADE = re.compile(r'^course\.grade\(\s*"([^"]+)"', re.MULTILINE)
SOLUTION = re.compile(r"<summary>Solution</summary>.*?```python\n(.*?)```", re.DOTALL)


class Printed(NamedTuple):
    imports: str
    stub: str
    folded: str

    @property
    def solution(self):
        return SOLUTION.search(self.folded)[1]

    def answer(self, solution=""):
        """What the stub's last line hands to the checker, once `solution` has been run."""
        *definitions, call = ast.parse(self.stub).body
        namespace = {"device": course.device()}
        for code in [self.imports, *map(ast.unparse, definitions), solution]:
            exec(code, namespace)
        return eval(ast.unparse(call.value.args[1]), namespace)


def exercises_of(notebook):
    cells, imports, found = nbformat.read(notebook, as_version=4).cells, [], {}
    for cell, following in zip(cells, [*cells[1:], cells[-1]], strict=True):
        if cell.cell_type != "code":
            continue
        if name := GRADE.search(cell.source):
            found[name[1]] = Printed("\n".join(imports), cell.source, following.source)
        statements = ast.parse(cell.source).body
        imports += [ast.unparse(s) for s in statements if type(s) in (ast.Import, ast.ImportFrom)]
    return found


PRINTED = {name: each for notebook in NOTEBOOKS for name, each in exercises_of(notebook).items()}


def other_cases(exercise):
    """Cases that the checker does not try: other seeds, more rows, and any mix of the traps."""
    rows = exercise.rows[0], exercise.rows[1] + 3
    for number in range(3 * exercise.random_cases):
        case = random_case(2 * FIRST_RANDOM_SEED + number, rows, exercise.steps, ties=True)
        rng = case.rng()
        yield case.with_traps([trap for trap in exercise.traps if rng.rand() < 0.4])
