"""Lessons 14 to 16: what their text says of each picture, and what other data does to them."""

import itertools
import re
from functools import cache
from pathlib import Path

import nbformat
import pytest

from tests.lessons import run, run_cell

FOLDER = Path(__file__).parents[1] / "notebooks"


def lesson(number):
    (path,) = FOLDER.glob(f"{number}_*.ipynb")
    return path


@cache
def as_given(number):
    return run(lesson(number), twice=number == 15)


def title(figure):
    return figure.axes[0].get_title(loc="left")


def test_every_picture_of_lesson_14_has_the_score_that_its_text_gives():
    """nbval compares no image, and these scores stand only in the images."""
    names = dict(as_given(14)[0])
    sources = [c.source for c in nbformat.read(lesson(14), 4).cells if c.cell_type == "code"]
    drawing = [s for s in sources if s.splitlines()[-1].startswith(("plot_pieces(", "read("))]
    scores = [title(run_cell(source, names)).rpartition(": ")[2] for source in drawing]
    pairs = [(10, 12), (8, 14), (13, 14), (18, 20), (20, 20), (18, 20)]
    assert scores == [f"{right} of {count} right" for right, count in pairs]


def test_windows_score_each_token_once_with_the_context_that_lesson_14_promises():
    cut = as_given(14)[0]["cut"]
    for length, size in itertools.product(range(1, 12), range(1, 6)):
        for stride in range(1, size + 1):
            pairs = list(zip(*cut(length, size, stride), strict=True))
            assert [t for window, new in pairs for t in window[new].tolist()] == [*range(length)]
            assert all(len(w) <= size and (~new).sum() == size - stride for w, new in pairs[1:])


def test_the_windows_of_tf_data_are_those_of_torch():
    names = as_given(14)[0]
    expected = [
        (row[window].tolist(), row[window][new].tolist())
        for row in names["rows"]
        for window, new in zip(*names["cut"](len(row), 6, 3), strict=True)
    ]
    pairs = zip(names["tf_ids"].numpy(), names["tf_new"].numpy(), strict=True)
    assert [(ids[ids != 0].tolist(), ids[new].tolist()) for ids, new in pairs] == expected


def test_in_lesson_15_a_loss_is_infinite_exactly_where_a_letter_has_no_frame():
    import matplotlib.pyplot as plt

    draw, outcomes = as_given(15)[0]["draw_frames"], set()
    for settings in [(3, 1, 1), (3, 2, 2), (3, 3, 1), (4, 3, 1), (5, 3, 3)]:
        figure = draw(*settings)
        for ax, needed in zip(figure.axes, (3, 5, 3), strict=True):
            text = ax.get_title(loc="left")
            assert ("loss inf" in text) == (int(text.split()[-1]) < needed), text
            outcomes.add("loss inf" in text)
        plt.close(figure)
    assert outcomes == {False, True}


@pytest.mark.parametrize("eagerly", [True, False])
def test_lesson_16_is_right_about_a_mask_in_fit_and_in_a_graph(eagerly):
    names = as_given(16)[0]
    keras, layers = names["keras"], names["keras"].layers
    masked = keras.Sequential(
        [layers.Embedding(len(names["vocab"]), 2, mask_zero=True), layers.Dense(2)]
    )
    masked.build((None, None))
    masked.set_weights(names["model"].get_weights())
    loss = names["Loss"](from_logits=True)
    masked.compile(keras.optimizers.SGD(0.0), loss, metrics=["accuracy"], run_eagerly=eagerly)
    history = masked.fit(names["test"].padded_batch(8), shuffle=False, verbose=0).history
    assert history["accuracy"] == pytest.approx([names["true_accuracy"]])
    assert history["loss"] == pytest.approx([names["true_loss"]], abs=1e-5)


@pytest.mark.parametrize("number", [14, 15, 16])
def test_the_data_as_given_hides_no_pitfall(number):
    assert "show every pitfall" in as_given(number)[1]


SCENE = "Ann: shall we go Bob: not in all this rain Ann: then make tea"
OTHER_SCENE = "knock knock Bob: who is it"
RECORDINGS, TEXTS = "[269, 9, 13]", '["cat", "moon", "sky"]'
SENTENCES = '["Isabella met Ann", "we saw Bob and Rose in town", "Benjamin left"]'
# A lesson, what is changed, how many pitfalls that hides, and what the lesson must still print.
CHANGES = {
    "14, a short scene": (14, {SCENE: "Zoë: $3 or $4", OTHER_SCENE: "Jo: no"}, 2, r"4 of 4 right"),
    "15, other rows": (15, {RECORDINGS: "[0, 68]", TEXTS: '["hi", "a ball"]'}, 1, "alone: True"),
    "15, equal rows": (15, {RECORDINGS: "[9, 11, 15]", "moon": "sun"}, 2, "alone: True"),
    "16, other words": (16, {SENTENCES: '["Zoë sang", "go Ann"]'}, 1, r"loss (\S+), and truly \1"),
}


@pytest.mark.parametrize(("number", "changes", "hidden", "sign"), CHANGES.values(), ids=CHANGES)
def test_a_lesson_works_on_other_data_and_names_a_hidden_pitfall(number, changes, hidden, sign):
    _, text = run(lesson(number), changes)
    assert len(re.findall(r"^Your \w+ hide ", text, re.MULTILINE)) == hidden, text
    assert re.search(sign, text), text
