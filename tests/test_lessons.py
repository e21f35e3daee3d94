"""The notebooks as they are stored, and with the data that a learner might put in them.

Running them as they are is nbval's job, and conftest.py at the root has it work their widgets.
"""

import ast
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from seqviz import course, show
from tests.lessons import run, work

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("[0-9][0-9]_*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"
QUESTION = "Which reading is right?"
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


def calls(path, name):
    code = ast.parse("\n".join(cell.source for cell in cells(path, "code")))
    found = (node for node in ast.walk(code) if isinstance(node, ast.Call))
    return [call for call in found if ast.unparse(call.func) == name]


def lesson(number):
    (path,) = FOLDER.glob(f"{number:02}_*.ipynb")
    return path


def links(path):
    text = "\n".join(cell.source for cell in cells(path, "markdown"))
    without_code = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.DOTALL)
    return re.findall(r"\]\(([^)]+)\)", without_code)


def test_the_start_page_leads_to_every_lesson():
    assert len(NOTEBOOKS) >= 12
    assert set(links(NOTEBOOKS[0])) - {"homework.ipynb"} == {path.name for path in NOTEBOOKS[1:]}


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
def test_no_picture_of_a_lesson_asks_how_to_read_its_batch(path):
    assert QUESTION in repr(show(pad_sequence([torch.ones(n) for n in (5, 3, 2)])))
    assert QUESTION not in path.read_text(encoding="utf-8")


@each_notebook
def test_a_lesson_has_a_widget_and_a_picture_that_needs_no_kernel(path):
    bundles = [output.get("data", {}) for output in outputs(path)]
    assert any(WIDGET in bundle for bundle in bundles)
    assert any("image/png" in bundle and WIDGET not in bundle for bundle in bundles)


@each_notebook
def test_every_picture_has_a_title_of_its_own(path):
    titles = []
    for call in calls(path, "sv.show"):
        given = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
        assert "title" in given, ast.unparse(call)
        titles += [given["title"]] if given["title"].startswith(("'", '"')) else []
    assert len(titles) == len(set(titles))
    sets_a_title = r"title[(=]"
    for cell in cells(path, "code"):
        # A figure may get its title from a function of the lesson.
        for node in ast.parse(cell.source).body:
            if isinstance(node, ast.FunctionDef) and re.search(sets_a_title, ast.unparse(node)):
                sets_a_title += rf"|\b{node.name}\("
        if "plt.subplots(" in cell.source or "plt.figure(" in cell.source:
            assert re.search(sets_a_title, cell.source), cell.source


@each_notebook
def test_a_lesson_has_its_own_widget(path):
    assert calls(path, "course.play") or path == lesson(0)
    assert bool(calls(path, "sv.explore")) == (path in (lesson(0), lesson(2)))


@each_notebook
def test_links_lead_to_other_lessons(path):
    # Only the notebooks are installed, so any other relative link would be dead.
    targets = {link.partition("#")[0] for link in links(path) if not link.startswith("https://")}
    assert targets
    assert targets <= {other.name for other in FOLDER.glob("*.ipynb")}


def test_nbval_fails_on_a_changed_layout_and_on_a_widget_that_breaks_at_one_end(tmp_path):
    notebook = read(lesson(2))
    setup, drawn = cells(lesson(2), "code")[:2]
    # The same words in another order: only the picture tells the two cells apart.
    changed = nbformat.from_dict(drawn)
    changed.id, changed.source = "changed", drawn.source.replace('"a", "big"', '"big", "a"')
    assert [output.output_type for output in drawn.outputs] == ["execute_result"]
    widget = nbformat.v4.new_code_cell("course.play(lambda n: sv.show([[6 // n]]), n=(0, 6))")
    notebook.cells = [setup, drawn, changed, widget]
    nbformat.write(notebook, tmp_path / "lesson.ipynb")
    (tmp_path / "conftest.py").symlink_to(FOLDER.parent / "conftest.py")

    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "lesson.ipynb"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 failed, 3 passed" in result.stdout, result.stdout
    assert "lesson.ipynb::Cell 2" in result.stdout
    assert "mismatch 'text/plain'" in result.stdout
    assert "The widget fails at {'n': 0}" in result.stdout


def test_a_widget_may_show_only_the_errors_that_its_cell_names():
    def widget():
        return course.play(lambda n: show([[6 // n]]), n=(0, 6))

    work(widget(), intended=["ZeroDivisionError"])
    with pytest.raises(AssertionError, match="fails at"):
        work(widget(), intended=["KeyError"])


def words(*own):
    return {'["a", "big", "python", "flew"]': repr(list(own))}


def frames(*shapes):
    return {"frame(3, 2), frame(2, 4), frame(1, 3)": ", ".join(f"frame{s}" for s in shapes)}


SORTED, EQUAL = words("python", "flew", "big", "a"), words("cat", "dog", "emu")
MANY = words("to", "be", "or", "not", "a", "i", "see")
NAMES = words("Zoë", "$3 or $4", "東京", r"$\x$", "Wolfeschlegelsteinhausen")
# A lesson, what is changed, and how many lines of its folded cell then name a hidden pitfall.
CHANGES = {
    "1, equal lengths": (1, EQUAL, 1),
    "1, names": (1, NAMES, 0),
    "1, real zeros": (1, {"[-4.0, -8.0]": "[0, 0]", "[-3.0]": "[0]"}, 0),
    "2, sorted": (2, SORTED, 1),
    "2, equal lengths": (2, EQUAL, 3),
    "2, more rows than steps": (2, MANY, 0),
    "3, sorted": (3, SORTED, 2),
    "3, equal lengths": (3, EQUAL, 3),
    "3, a swap": (3, words("a", "big"), 1),
    "3, other sizes": (3, MANY | {"hidden = 3, 5": "hidden = 4, 2"}, 0),
    "4, other shapes": (4, {"= (2, 5)": "= (3, 1, 2)"} | frames((4, 1), (2, 5), (3, 3)), 0),
    "4, equal sizes": (4, {"[3, 1, 4]": "[2, 2]"} | frames((2, 2), (2, 2), (2, 2)), 3),
    "4, no shuffle": (4, {"shuffle=True": "shuffle=False"}, 0),
}
# A lesson's own check that two results agree, with the answer no.
DISAGREES = re.compile(r"(same|agree|equals|is our)[^:\n]*: +False")


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_a_lesson_shows_every_pitfall_and_any_cell_can_be_run_again(number):
    _, text = run(lesson(number), twice=True)
    assert " hide " not in text
    assert not DISAGREES.search(text)


@pytest.mark.parametrize(("number", "changes", "hidden"), CHANGES.values(), ids=CHANGES)
def test_right_code_stays_right_on_other_data_and_a_hidden_pitfall_is_named(
    number, changes, hidden
):
    _, text = run(lesson(number), changes)
    assert len(re.findall(r"^Your \w+ hide ", text, re.MULTILINE)) == hidden, text
    assert QUESTION not in text
    assert not DISAGREES.search(text)


def test_the_closing_test_of_lesson_4_finds_labels_that_have_left_their_rows():
    _, text = run(lesson(4), {"for _, label in items]": "for _, label in items[::-1]]"})
    assert "same as alone: False" in text


@pytest.mark.filterwarnings("error:Glyph")
def test_lesson_3_plots_a_learners_words_as_text():
    names, _ = run(lesson(3), NAMES)
    figure = names["draw_states"]()
    figure.canvas.draw()

    drawn = [text._preprocess_math(text.get_text()) for text in figure.legends[0].get_texts()]
    as_typed = ["#0 Zoë", "#1 $3 or $4", "#2", r"#3 $\x$", "#4 Wolfeschleg…"]
    assert drawn == [(text, False) for text in as_typed]  # False: not as mathematics


@pytest.mark.parametrize("method", ["flatten, then pad", "pad each axis"])
def test_the_widget_of_lesson_4_keeps_the_lstms_input_whole_and_in_one_place(method):
    names, _ = run(lesson(4))
    corners = set()
    for height, width in [(1, 1), (3, 2), (3, 4), (4, 4)]:
        figure = names["draw_input"](height, width, method)
        figure.canvas.draw()
        *frames, features = (ax.get_tightbbox() for ax in figure.axes)
        assert figure.bbox.count_contains(features.corners()) == 4
        assert not features.count_overlaps(frames)
        corners.add(tuple(figure.axes[-1].bbox.min.round()))
        mixes = "none mixes" not in figure.axes[-1].get_title("left")
        assert mixes == (method == "flatten, then pad" and width != 2 and (height, width) != (1, 1))
    assert len(corners) == 1


# What most readers come for, and so must not be left to Going further.
ON_THE_MAIN_LINE = {
    2: [".sort(descending=True)", "enforce_sorted=False", "nn.GRU(", "pad_packed_sequence(packed"],
    3: ["gru(x)", "order.argsort()"],
    4: ["torch.zeros(", "flatten_then_pad(frames)", "pack_sequence(sequences", ".flatten(2)"],
    5: ["parse_single_sequence_example", "padding_values=", '"weights"', ".prefetch(", ".batch(3)"],
    7: ["pack_padded_sequence(x", "race(model"],
}


@pytest.mark.parametrize(("number", "pieces"), ON_THE_MAIN_LINE.items())
def test_the_basics_come_before_the_exercises(number, pieces):
    code = "\n".join(cell.source for cell in cells(lesson(number), "code"))
    main_line = code[: code.index("course.grade(")]
    assert [piece for piece in pieces if piece not in main_line] == []


@each_notebook
def test_no_lesson_makes_a_torch_optimizer_beside_tensorflow(path):
    # With PyPI's Linux torch and TensorFlow 2.21, that is a segmentation fault.
    code = "\n".join(cell.source for cell in cells(path, "code"))
    assert not ("torch.optim" in code and re.search(r"import (tensorflow|keras)", code))
