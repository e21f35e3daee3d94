"""Every lesson has the same parts, takes the time that it states, and lets a pitfall be skipped."""

import re
import symtable
from pathlib import Path

import nbformat
import pytest

LESSONS = sorted((Path(__file__).parents[1] / "notebooks").glob("[0-9][0-9]_*.ipynb"))[1:]
TIMES = re.compile(r"\*\*Time:\*\* about (\d+) minutes, and (\d+) more for the exercises\.")
LONGEST_MAIN_LINE = 25
SKIPPABLE = ("## Pitfall", "## Play", "## Exercises", "## Going further")

each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def sections(path):
    """Each `##` heading, and the title before them, with the cells or parts of cells under it."""
    found = {"title": []}
    under = found["title"]
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            under.append(cell)
            continue
        for text in re.split(r"^(?=## )", cell.source, flags=re.MULTILINE):
            if text.startswith("## "):
                under = found.setdefault(text.splitlines()[0], [])
            under.append(nbformat.v4.new_markdown_cell(text))
    return found


def is_folded(cell):
    return cell.metadata.get("jupyter", {}).get("source_hidden", False)


def minutes(cell):
    """A rule of thumb, for which no person was timed.

    A minute for 200 words, for 10 lines of code that is not folded, or for a prediction, and three
    for a widget.
    """
    if cell.cell_type == "markdown":
        return len(cell.source.split()) / 200 + cell.source.count("**Predict")
    lines = [] if is_folded(cell) else [line for line in cell.source.splitlines() if line.strip()]
    for_a_widget = 3 if re.search(r"\b(play|explore)\(", cell.source) else 0
    return len(lines) / 10 + for_a_widget


@each_lesson
def test_a_lesson_ends_with_exercises_key_points_and_perhaps_going_further(path):
    headings = list(sections(path))
    ending = headings[headings.index("## Exercises") + 1 :]
    assert ending in (["## Key points"], ["## Key points", "## Going further"])


@each_lesson
def test_a_lesson_states_the_times_of_its_short_main_line_and_of_its_exercises(path):
    parts = sections(path)
    headings = list(parts)
    main_line = headings[: headings.index("## Exercises")]
    taken = sum(minutes(cell) for heading in main_line for cell in parts[heading])
    exercises = sum("course.grade(" in cell.source for cell in parts["## Exercises"])

    for_main_line, for_exercises = map(int, TIMES.search(parts["title"][0].source).groups())
    assert taken <= LONGEST_MAIN_LINE
    assert abs(for_main_line - taken) < 1
    assert for_exercises == 4 * exercises


@each_lesson
def test_only_one_cell_says_what_the_learners_data_would_hide(path):
    code = [c.source for cells in sections(path).values() for c in cells if c.cell_type == "code"]
    assert sum(bool(re.search(r"Your \w+ hides? ", source)) for source in code) <= 1


def globals_read(scope):
    names = {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    return names.union(*map(globals_read, scope.get_children()))


@each_lesson
def test_nothing_needs_a_section_that_a_learner_may_skip(path):
    last_set_under = {}
    for heading, cells in sections(path).items():
        for cell in cells:
            if cell.cell_type != "code":
                continue
            scope = symtable.symtable(cell.source, "<cell>", "exec")
            for symbol in scope.get_symbols():
                if symbol.is_assigned() or symbol.is_imported():
                    last_set_under[symbol.get_name()] = heading
            for name in globals_read(scope):
                source = last_set_under.get(name, heading)
                skippable = source != heading and source.startswith(SKIPPABLE)
                assert not skippable, f"{heading} takes `{name}` from {source}"
