"""Record one lesson's widgets: python -m tools.recorder.lesson NOTEBOOK FOLDER

FOLDER gets the frames, and widgets.json: for each cell's number, its widgets' recordings.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from seqviz.widgets.live import WIDGET, LivePicture

from .cells import run_cell
from .recording import record

INDEX = "widgets.json"


def shows_a_widget(cell: NotebookNode) -> bool:
    return any(WIDGET in output.get("data", {}) for output in cell.get("outputs", []))


def cells_to_run(lesson: Path) -> dict[int, NotebookNode]:
    """The code cells by number, as far as the last widget."""
    cells = nbformat.read(lesson, as_version=4).cells
    last = max((n for n, cell in enumerate(cells) if shows_a_widget(cell)), default=-1)
    return {n: cell for n, cell in enumerate(cells[: last + 1]) if cell.cell_type == "code"}


def record_lesson(lesson: Path, folder: Path) -> None:
    recordings = {}
    for number, cell in cells_to_run(lesson).items():
        try:
            displayed = run_cell(cell.source).displayed
        except Exception:
            if any(output.output_type == "error" for output in cell.outputs):
                continue  # the lesson shows this error
            raise
        # At once, since a later cell may rebind the names that a widget reads.
        recordings[number] = [
            record(
                widget,
                folder,
                choices=cell.metadata.get("choices"),
                intended_errors=cell.metadata.get("intended_errors", ()),
            )
            for widget in displayed
            if isinstance(widget, LivePicture)
        ]
    (folder / INDEX).write_text(json.dumps(recordings))


if __name__ == "__main__":
    record_lesson(Path(sys.argv[1]), Path(sys.argv[2]))
