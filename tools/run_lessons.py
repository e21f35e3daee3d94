"""Run lessons and store their outputs: `python tools/run_lessons.py [NOTEBOOK ...]`.

Only outputs change. The cells' text, a learner's edits included, is kept.
"""

import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def run(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        kernel_name="python3",
        store_widget_state=False,
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.output_type == "error":
                # Tracebacks hold paths of the machine that ran them.
                output.traceback = [f"{output.ename}: {output.evalue}"]
    nbformat.write(notebook, path)


if __name__ == "__main__":
    everything = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
    for lesson in [Path(name) for name in sys.argv[1:]] or everything:
        start = time.perf_counter()
        run(lesson)
        print(f"{lesson.name}: {time.perf_counter() - start:.0f} s")
