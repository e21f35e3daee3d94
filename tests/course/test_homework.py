"""The homework as it is handed out, and as a student mends it, one bug at a time."""

import ast
from functools import cache

import nbformat
import pytest

from seqviz import course
from seqviz.course import grading
from tests.course.changes import assert_wrong_changes_are_refused
from tests.course.printed import HOMEWORK, exercises_of
from tests.lessons import text_of_cell

CELLS = [cell.source for cell in nbformat.read(HOMEWORK, 4).cells if cell.cell_type == "code"]
PRINTED = exercises_of(HOMEWORK)

# For each function, each of its bugs: the code as it is handed out, and mended.
REPAIRS = {
    "collate_sentences": {
        "tags in sentences], batch_first=True": "tags in sentences], True, IGNORED",
        "words.count_nonzero(dim=1)": "torch.tensor([len(words) for words, _ in sentences])",
    },
    "tag_scores": {
        "topic = vectors.mean(dim=1, keepdim=True)": (
            "real = torch.arange(words.shape[1]) < lengths[:, None]\n"
            "    topic = (vectors * real[:, :, None]).sum(1, keepdim=True) / lengths[:, None, None]"
        ),
        "out, _ = gru(vectors + topic)": (
            "packed = nn.utils.rnn.pack_padded_sequence(vectors + topic, lengths, True, False)\n"
            "    out, _ = nn.utils.rnn.pad_packed_sequence(gru(packed)[0], batch_first=True)"
        ),
    },
    "accuracy": {
        "(predicted == tags).float()": "(predicted == tags)[tags != IGNORED].float()",
        ".mean())\n    return float(sum(shares) / len(shares))": (
            ".flatten())\n    return float(torch.cat(shares).mean())"
        ),
    },
    "encode": {
        "labels = [*labels[1:], IGNORED]  # each step predicts the next token\n    ": "",
        "ids[:max_length], labels[:max_length]": "ids[-max_length:], labels[-max_length:]",
    },
    "batches_by_length": {
        "[lengths.index(length) for length in sorted(lengths)]": (
            "sorted(range(len(lengths)), key=lambda i: lengths[i])"
        ),
        "len(order) // batch_size": "(len(order) + batch_size - 1) // batch_size",
    },
    "collate_examples": {
        "(input_ids != END).long()": "pad_sequence([torch.ones_like(row) for row in ids], True)",
        "labels.masked_fill(labels == END, IGNORED)": (
            "pad_sequence([torch.tensor(row) for _, row in examples], True, IGNORED)"
        ),
    },
}
BUGS = [(function, bug) for function, bugs in REPAIRS.items() for bug in bugs]


def mended(source, but=None):
    for repairs in REPAIRS.values():
        for bug, repair in repairs.items():
            source = source if bug == but else source.replace(bug, repair)
    return source


def source_of(function, but=None):
    return ast.unparse(ast.parse(mended(PRINTED[f"homework/{function}"].stub, but)).body[0])


def answer(function, source):
    return PRINTED[f"homework/{function}"].answer(f"END, IGNORED = 1, -100\n{source}")


@cache
def run_all(*, mend):
    names = {}
    texts = [text_of_cell(mended(source) if mend else source, names) for source in CELLS]
    return names, texts[-1]


def test_the_notebook_sets_every_exercise_and_holds_no_solution():
    assert set(PRINTED) == set(grading.lesson_exercises("homework"))
    assert {name.partition("/")[2] for name in PRINTED} == set(REPAIRS)
    assert "<details" not in HOMEWORK.read_text(encoding="utf-8")
    for function, bug in BUGS:
        assert bug in PRINTED[f"homework/{function}"].stub


def test_as_it_is_handed_out_it_runs_shows_both_symptoms_and_earns_nothing():
    names, marks = run_all(mend=False)
    assert marks.endswith("0 of 6\n")
    assert max(names["accuracies"].values()) - min(names["accuracies"].values()) > 0.01
    assert not any(reply.endswith("<end>") for reply in names["replies"])


def test_once_it_is_mended_both_programs_work_and_it_earns_every_mark():
    names, marks = run_all(mend=True)
    assert marks.endswith("6 of 6\n")
    assert set(names["accuracies"].values()) == {1}
    assert names["replies"] == [f"{answer} <end>" for _, answer in names["pairs"]]


@pytest.mark.parametrize(("function", "bug"), BUGS)
def test_each_bug_alone_is_refused_with_the_working(function, bug):
    verdict = course.grade(f"homework/{function}", answer(function, source_of(function, but=bug)))
    assert verdict.code not in ("correct", "exception"), verdict
    assert "\nThe working\n" in str(verdict)


@pytest.mark.parametrize("function", REPAIRS)
def test_a_change_to_a_mended_function_that_alters_a_result_is_refused(function):
    assert_wrong_changes_are_refused(
        f"homework/{function}", source_of(function), lambda source: answer(function, source)
    )
