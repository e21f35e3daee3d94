"""Lessons 5 to 8 on a learner's own data, and the claims that their stored outputs cannot hold."""

import itertools
import re
from pathlib import Path

import pytest
import torch

from tests.lessons import run

FOLDER = Path(__file__).parents[1] / "notebooks"
NOUNS = '{"big": 0, "python": 1, "a": 0, "flew": 0, "duck": 1}'
FEW_RECORDINGS = {'course.vowels("train")': '(part[:12] for part in course.vowels("train"))'}
NO_TRAINING = {
    "epochs=40": "epochs=0",
    'course.vowels("test"), strict=True))': 'course.vowels("test"), strict=True))[::15]',
}


def lesson(number, changes=None, twice=False):
    names, text = run(next(FOLDER.glob(f"{number:02}_*.ipynb")), changes, twice)
    assert "Which reading is right?" not in text
    return names, text


@pytest.fixture(autouse=True, scope="module")
def keep_threads():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def test_lesson_5_takes_other_words_and_any_cell_twice():
    words = ["Emma", "Venkataramanan", "my_name", "Jo", "Zoë", "Al", "Kim"]
    names, text = lesson(5, {NOUNS: f"dict.fromkeys({words}, 1)"} | FEW_RECORDINGS, twice=True)

    assert [batch["letters"].shape for batch in names["batches"]] == [(3, 14), (3, 3), (1, 3)]
    assert "all the words: InvalidArgumentError" in text
    assert "as they are: DataLossError" in text and "cut first: no error" in text
    assert "same letters: True" in text
    assert "hide" not in text


def test_lesson_5_says_that_equal_words_hide_a_bug():
    _, text = lesson(5, {NOUNS: '{"cat": 1, "big": 0}'} | FEW_RECORDINGS)
    assert "all the words: no error" in text and "Your words hide" in text


def test_lesson_6_takes_other_words_and_sizes_and_any_cell_twice():
    changes = {'["a", "big", "python", "flew"]': '["Emma", "a_b", "Jo"]', "= 3, 5": "= 4, 2"}
    names, text = lesson(6, changes, twice=True)

    for right in ["Keras, masked", "final state, zeros", "mask passed"]:
        assert re.search(f"{right}: +Emma ✓   a_b ✓   Jo ✓", text)
    for wrong in ["torch, not packed", r"out\[:, -1\], zeros", "mask lost"]:
        assert re.search(f"{wrong}: +Emma ✓   a_b ✗   Jo ✗", text)
    assert "hide" not in text

    # What the text under the widget says: only a convolution that reaches padding stays wrong.
    wrong = {
        (layer, side)
        for layer, side in itertools.product(names["between"], ["left", "right"])
        if "✗" in str(names["draw_outputs"](layer, side, pass_mask=True))
    }
    centred = {("centred Conv1D", "left"), ("centred Conv1D", "right")}
    assert wrong == {("causal Conv1D", "left"), *centred}


def test_lesson_6_says_that_equal_words_hide_its_bugs():
    _, text = lesson(6, {'["a", "big", "python", "flew"]': '["cat", "dog"]'})
    assert "Your words hide" in text and "✗" not in text


@pytest.fixture(scope="module")
def other_lengths():
    changes = {
        "course.sentence_lengths()": "[3, 25, 7, 12, 1] * 3",
        "batch_size = 32": "batch_size = 4",
        "time.perf_counter()": "0",  # so that a cell shows the same twice
        "np.median(packed) / np.median(padded)": "1",
    }
    return lesson(7, changes, twice=True)


def test_lesson_7_takes_other_lengths_and_any_cell_twice(other_lengths):
    names, text = other_lengths

    assert "same states: True" in text
    assert max(rows * width for rows, width in names["shapes"]) <= names["budget"]
    for epoch in ["first", "second", "budgeted", "buckets"]:
        assert sorted(torch.cat(names[epoch]).tolist()) == list(range(15))
    for batches, _ in names["more_lanes"].values():
        raced = [row[:n].tolist() for batch in batches for row, n in zip(*batch, strict=True)]
        assert sorted(raced) == sorted(row.tolist() for row in names["sentences"])


def test_the_race_of_lesson_7_takes_turns_and_leaves_out_the_warm_up(other_lengths, monkeypatch):
    names, _ = other_lengths
    model, calls = names["Reader"](torch.nn.GRU, hidden=2).to(names["device"]), []
    model.register_forward_hook(lambda _, args, out: calls.append(args[2]))
    monkeypatch.setitem(names, "clock", lambda: len(calls) ** 2)
    batch = names["sample"][:1]

    seconds = names["race"](model, {"padded": (batch, False), "packed": (batch, True)}, rounds=2)

    assert calls == [False, True] * 3
    assert seconds == {"padded": [9 - 4, 25 - 16], "packed": [16 - 9, 36 - 25]}


@pytest.mark.parametrize(
    ("packed", "verdict"),
    [([1, 2], "Packing wins"), ([2, 4], "A draw"), ([6, 7], "Packing loses")],
)
def test_the_widget_of_lesson_7_names_a_winner_only_if_no_rounds_overlap(
    other_lengths, packed, verdict
):
    names, _ = other_lengths
    figure = names["plot_one_batch"](names["sample"][0], {"padded": [3, 5], "packed": packed})
    assert figure.axes[1].get_title().startswith(verdict)


def test_lesson_8_shows_what_its_text_says_in_the_cells_that_nbval_ignores():
    names, text = lesson(8, {"train(PackedListener)": "train(PackedListener, epochs=2)"})
    assert int(re.search(r"batches of 32: (\d+)% right", text)[1]) > 50
    assert len(names["changed"]) > 20 and not names["still_changed"]

    lengths = names["lengths"]
    report = names["sv"].probe(names["model"], names["x"], lengths)
    rows = {finding.code: finding.rows for finding in report.findings}["depends-on-batch"]
    assert report.layer == "lstm"
    assert list(rows) == (lengths < lengths.max()).nonzero()[:, 0].tolist()

    settings = itertools.product(names["bugs"], [False, True], [False, True])
    reports = {setting: names["draw_probe"](*setting) for setting in settings}
    by_order = {
        bug
        for (bug, *_), report in reports.items()
        if "depends-on-order" in [finding.code for finding in report.findings]
    }
    assert by_order == {"sorted, never unsorted"}
    passing = [setting for setting, report in reports.items() if report.ok]
    assert passing == [("none", False, False), ("none", True, False), ("none", True, True)]


def test_lesson_8_takes_sorted_words_and_a_fixed_model_and_any_cell_twice():
    changes = {
        '["big", "python", "a", "flew"]': '["Emma", "Kim", "Jo"]',
        "self.head(out[:, -1])": "self.head(out[torch.arange(len(out)), lengths - 1])",
    }
    _, text = lesson(8, changes | NO_TRAINING, twice=True)

    assert "\n0 of 25 answers changed" in text
    assert "Your words hide" in text
    assert "pack-too-long" in text
