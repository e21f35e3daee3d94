"""Under nbval, follow each widget of a lesson with a test that works its controls.

The test runs in the lesson's own kernel, so no lesson is run a second time for it.
"""

from collections import defaultdict
from pathlib import Path

WORK_THE_WIDGET = """\
import runpy
work_cell = runpy.run_path({helper!r})["work_cell"]
work_cell({source!r}, globals(), {intended!r})"""


def pytest_collection_modifyitems(items):
    items[:] = [test for item in items for test in (item, *widget_test(item))]


def widget_test(item):
    cell = getattr(item, "cell", None)
    if cell and "course.play(" in cell.source:
        source = WORK_THE_WIDGET.format(
            helper=str(Path(__file__).resolve().parent / "tests" / "lessons.py"),
            source=cell.source,
            intended=cell.metadata.get("intended_errors", []),
        )
        yield type(item).from_parent(
            item.parent,
            name=f"{item.name}, every control",
            cell_num=item.cell_num,
            cell=type(cell)(cell, source=source, outputs=[]),
            options=defaultdict(bool, check=False),
        )
