"""The start page and the README say of each lesson what the lesson says of itself."""

import re
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]
START, *LESSONS = sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))
OPENINGS = {path.name: nbformat.read(path, as_version=4).cells[0].source for path in LESSONS}
START_TEXT = "\n".join(cell.source for cell in nbformat.read(START, as_version=4).cells)


def minutes(name):
    return [int(n) for n in re.search(r"about (\d+) minutes, and (\d+)", OPENINGS[name]).groups()]


def test_both_tables_have_every_lessons_title_and_question():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for name, opening in OPENINGS.items():
        title, question = re.match(r"# (.*)\n\n\*\*(.*)\*\*", opening).groups()
        assert f"| [{title}]({name}) | {question} |" in START_TEXT
        assert f"| [{title}](notebooks/{name}) | {question} |" in readme


def test_the_minutes_of_a_lesson_or_a_path_are_those_of_its_lessons():
    rows = re.findall(r"^\|(.*)\| (\d+) \+ (\d+) \|$", START_TEXT, re.MULTILINE)
    on_a_path = set()
    for row, *stated in rows:
        names = re.findall(r"\((\w+\.ipynb)\)", row)
        totals = map(sum, zip(*map(minutes, names), strict=True))
        assert list(totals) == list(map(int, stated)), row
        on_a_path.update(names if len(names) > 1 else ())
    assert on_a_path == set(OPENINGS) and len(rows) > len(OPENINGS)
