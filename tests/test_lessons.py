"""The notebooks as they are stored. Running them is nbval's job."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("[0-9][0-9]_*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"
NOISE = re.compile(
    r"\w*Warning:|^WARNING|^[IWEF]\d{4} |oneDNN custom|/site-packages/", re.MULTILINE
)

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def cells(path, kind):
    return [cell for cell in read(path).cells if cell.cell_type == kind]


def outputs(path):
    return [output for cell in cells(path, "code") for output in cell.outputs]


def links(path):
    text = "\n".join(cell.source for cell in cells(path, "markdown"))
    without_code = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.DOTALL)
    return re.findall(r"\]\(([^)]+)\)", without_code)


def test_the_start_page_leads_to_every_lesson():
    assert len(NOTEBOOKS) >= 9
    assert set(links(NOTEBOOKS[0])) == {path.name for path in NOTEBOOKS[1:]}


@each_notebook
def test_a_lesson_is_stored_as_run_from_top_to_bottom(path):
    counts = [cell.execution_count for cell in cells(path, "code")]
    assert counts == list(range(1, len(counts) + 1))


@each_notebook
def test_a_lesson_is_valid_small_and_free_of_widget_state(path):
    notebook = read(path)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert "widgets" not in notebook.metadata
    assert path.stat().st_size < 1_000_000


@each_notebook
def test_a_lesson_shows_no_error_warning_or_log_noise(path):
    for output in outputs(path):
        assert output.output_type != "error", output
        assert output.get("name") != "stderr", output
        assert not NOISE.search(output.get("text") or output.data.get("text/plain", "")), output


@each_notebook
def test_a_lesson_has_a_widget_and_a_picture_that_needs_no_kernel(path):
    bundles = [output.get("data", {}) for output in outputs(path)]
    assert any(WIDGET in bundle for bundle in bundles)
    assert any("image/png" in bundle and WIDGET not in bundle for bundle in bundles)


@each_notebook
def test_links_lead_to_other_lessons(path):
    # Only the notebooks are installed, so any other relative link would be dead.
    targets = {link.partition("#")[0] for link in links(path) if not link.startswith("https://")}
    assert targets
    assert targets <= {other.name for other in NOTEBOOKS}


def test_strict_nbval_fails_when_a_drawn_layout_changes(tmp_path):
    notebook = read(FOLDER / "02_sorting_and_packing.ipynb")
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    setup, drawn = code[:2]
    # The same words in another order: only the picture tells the two cells apart.
    changed = nbformat.from_dict(drawn)
    changed.id, changed.source = "changed", drawn.source.replace('"a", "big"', '"big", "a"')
    assert [output.output_type for output in drawn.outputs] == ["execute_result"]
    notebook.cells = [setup, drawn, changed]
    nbformat.write(notebook, tmp_path / "lesson.ipynb")

    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "lesson.ipynb"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 2 passed" in result.stdout, result.stdout
    assert "lesson.ipynb::Cell 2" in result.stdout
    assert "mismatch 'text/plain'" in result.stdout
