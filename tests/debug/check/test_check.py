import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import given, settings
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pack_sequence

import seqviz as sv
from tests.containers import CONTAINERS, LENGTHS, example, numbered, padded, ragged, tensors
from tests.pictures import assert_tidy, cells

X = [[1, 2, 3], [4, 0, 0]]
NAN = float("nan")
WRAPPERS = {
    "numpy": np.array,
    "torch": torch.tensor,
    "tensorflow": tf.constant,
    "lists": lambda rows: rows,
    "record": lambda rows: {"input_ids": torch.tensor(rows), "id": torch.zeros(len(rows))},
}
# code, level, padded batch, keywords, rows named
PADDED = [
    ("length-count", "error", [[1, 2, 3, 4]] * 3, {"lengths": [2, 1]}, ()),
    ("length-too-long", "error", X, {"lengths": [5, 1]}, (0,)),
    ("length-invalid", "error", X, {"lengths": [2.9, 1]}, (0,)),
    ("length-invalid", "error", X, {"lengths": [3, -1]}, (1,)),
    ("length-invalid", "error", X, {"lengths": [[3], [1]]}, ()),
    (
        "axes-swapped",
        "error",
        [[1, 3, 7], [2, 4, 8], [0, 5, 9], [0, 6, 0]],
        {"lengths": [2, 4, 3], "batch_first": True},
        (),
    ),
    (
        "axes-swapped",
        "error",
        [[1, 4, 6], [2, 5, 0], [3, 0, 0], [7, 0, 0]],
        {"lengths": [4, 2, 1], "batch_first": True},
        (),
    ),
    ("axes-swapped", "error", [[[1, 2, 3, 4]] * 2, [[5, 0, 0, 0]] * 2], {"lengths": [4, 1]}, (0,)),
    ("axes-swapped", "error", [[[1, 2, 3]] * 5, [[5, 0, 0]] * 5], {"lengths": [3, 1]}, ()),
    ("data-after-length", "error", X, {"lengths": [2, 1], "pad": 0}, (0,)),
    ("data-after-length", "error", [[1, 2, 9], [4, 5, 9]], {"lengths": [2, 2], "pad": 0}, (0, 1)),
    ("data-after-length", "error", X, {"mask": [[1, 1, 0], [1, 0, 0]], "pad": 0}, (0,)),
    ("pad-inside", "note", [[5, 0, 8, 2], [7, 3, 0, 0]], {"pad": 0}, (0,)),
    ("pad-inside", "note", [[5, 6, 2], [7, 2, 2]], {"pad": 2, "lengths": [3, 2]}, (0, 1)),
    ("pad-unused", "warning", [[4, 6, 8, 2], [9, 2, 0, 0]], {"pad": 1}, (1,)),
    ("pad-unused", "warning", [[4, 6, 8, 2], [9, 2, 0, 0]], {"pad": 1, "lengths": [4, 2]}, (1,)),
    ("mask-inverted", "error", X, {"mask": [[0, 0, 0], [0, 1, 1]]}, (0, 1)),
    ("mask-inverted", "error", X, {"key_padding_mask": [[1, 1, 1], [1, 0, 0]]}, (0, 1)),
    ("mask-inverted", "error", [[1, 2, 3], [4, 9, 9]], {"mask": [[0, 0, 0], [0, 1, 1]]}, (0, 1)),
    ("mask-inverted", "error", [[1, 2, 3], [4, 5, 6]], {"mask": [[0, 0, 0], [0, 1, 1]]}, (0, 1)),
    ("mask-holes", "warning", [[1, 0, 3], [4, 5, 6]], {"mask": [[1, 0, 1], [1, 1, 1]]}, (0,)),
    ("mask-disagrees", "error", X, {"mask": [[1, 1, 0], [1, 0, 0]], "lengths": [3, 1]}, (0,)),
    ("side-disagrees", "error", [[1, 2, 3], [0, 0, 4]], {"mask": [[1, 1, 1], [1, 0, 0]]}, (1,)),
    (
        "side-disagrees",
        "error",
        [[5, 6, 7, 8], [7, 3, 9, 9]],
        {"lengths": [4, 2], "mask": [[1, 1, 1, 1], [0, 0, 1, 1]]},
        (1,),
    ),
    ("mask-shape", "error", X, {"mask": [[1, 1], [1, 0]]}, ()),
    ("left-padded", "note", [[1, 2, 3], [0, 0, 4]], {"mask": [[1, 1, 1], [0, 0, 1]]}, (1,)),
    ("left-padded", "warning", [[1, 2, 3], [0, 0, 4]], {"lengths": [3, 1]}, (1,)),
    ("non-finite", "warning", [[1.0, NAN], [2.0, 0.0]], {"lengths": [2, 1]}, (0,)),
    ("non-finite", "warning", [[1.0, 2.0], [2.0, NAN]], {"lengths": [2, 1]}, (1,)),
    ("non-finite", "warning", [[1.0, 2.0], [2.0, -np.inf]], {"pad": -np.inf}, (1,)),
    (
        "mostly-padding",
        "note",
        [[1, 2, 3, 4], [1, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]],
        {"pad": 0},
        (),
    ),
]
too_long = pack_padded_sequence(padded(numbered([2, 4, 3])), [2, 5, 3], True, False)
jagged = torch.nested.nested_tensor([torch.tensor([1.0, NAN]), torch.ones(1)], layout=torch.jagged)
OTHERS = [
    ("empty-sequence", "error", torch.tensor([[1, 2, 3], [0, 0, 0]]), {"lengths": [3, 0]}, (1,)),
    ("empty-sequence", "error", [[1], []], {}, (1,)),
    ("empty-sequence", "error", np.array([[1, 2], [0, 0]]), {"mask": [[1, 1], [0, 0]]}, (1,)),
    ("empty-sequence", "warning", ragged([[1], []]), {}, (1,)),
    ("empty-sequence", "warning", tf.constant([[1], [0]]), {"lengths": [1, 0]}, (1,)),
    ("empty-sequence", "warning", [example(a=[1]), example(a=[])], {}, (1,)),
    ("empty-batch", "error", [], {}, ()),
    ("length-count", "error", [[1, 2], [3]], {"lengths": [2]}, ()),
    ("length-too-long", "error", ragged([[1, 2], [3]]), {"lengths": [2, 2]}, (1,)),
    ("pad-inside", "note", [[5, 0, 8], [7]], {"pad": 0}, (0,)),
    ("pad-inside", "note", pack_sequence(tensors([[5, 8], [0]])), {"pad": 0}, (1,)),
    ("pad-inside", "note", [["a", "<pad>"], ["b"]], {"pad": "<pad>"}, (0,)),
    ("mask-holes", "warning", CONTAINERS["keras mask"]([[1, 0, 3], [4]])[0], {}, (0,)),
    ("mixed-dtypes", "warning", [torch.tensor([1, 2]), torch.tensor([0.75])], {}, (1,)),
    ("mixed-dtypes", "warning", [[1, 2], [0.75]], {}, (1,)),
    ("feature-mismatch", "error", [np.ones((2, 3), "f"), np.ones((4, 1), "f")], {}, (1,)),
    ("feature-mismatch", "error", [[[1, 2], [3]]], {}, (0,)),
    ("feature-mismatch", "error", [np.ones(2), np.ones((4, 1))], {}, (0, 1)),
    ("labels-shape", "warning", {"words": [[1, 2], [3]], "tags": [[1], [1]]}, {}, (0,)),
    ("non-finite", "warning", jagged, {}, (0,)),
    ("non-finite", "warning", [[np.ones(2, "f")], [np.array([1, NAN], "f")]], {}, (1,)),
    ("corrupt-packed", "error", too_long, {}, (1,)),
    ("corrupt-packed", "error", PackedSequence(torch.ones(3), torch.tensor([1, 2])), {}, ()),
    ("unsorted", "note", torch.tensor([[1, 0, 0], [2, 3, 4]]), {"lengths": [1, 3]}, (1,)),
    ("float64", "note", [np.ones((2, 3))], {}, ()),
    ("float64", "note", torch.ones(2, 3, dtype=torch.float64), {}, ()),
]


def assert_finds(code, level, batch, how, rows):
    report = sv.check(batch, **how)
    found = [(f.level, f.rows) for f in report.findings if f.code == code]
    assert found == [(level, rows)], report
    assert report.ok == bool(report) == (level == "note")
    assert sv.check(batch, strict=False, **how).ok == (level != "error")
    assert [f.code for f in report.findings if f.level != "note"] == [code] * (level != "note"), (
        report
    )


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(("code", "level", "batch", "how", "rows"), PADDED)
def test_each_fault_of_a_padded_batch_is_found_alone(wrapper, code, level, batch, how, rows):
    if wrapper == "torch" and "lengths" not in how:
        how = {"batch_first": True} | how
    assert_finds(code, level, WRAPPERS[wrapper](batch), how, rows)


@pytest.mark.parametrize(("code", "level", "batch", "how", "rows"), OTHERS)
def test_each_fault_of_another_container_is_found_alone(code, level, batch, how, rows):
    assert_finds(code, level, batch, how, rows)


@pytest.mark.parametrize("container", sorted(set(CONTAINERS) - {"nan"}))
@settings(max_examples=6)
@given(LENGTHS)
def test_a_correct_batch_gets_only_notes(container, lengths):
    batch, how = CONTAINERS[container](numbered(lengths))
    report = sv.check(batch, **how)
    assert {finding.level for finding in report.findings} <= {"note"}, report


@pytest.mark.parametrize("container", sorted(set(CONTAINERS) - {"nan"}))
def test_a_loader_of_any_container_is_counted_and_drawn(container):
    batch, how = CONTAINERS[container](numbered([2, 30, 3]))
    if any(name in how for name in ("lengths", "mask", "key_padding_mask")):
        guides = {name: how[name] for name in how if name.endswith(("lengths", "mask"))}
        batch, how = {"x": batch, **guides}, how | {name: name for name in guides}
    report = sv.check(iter([batch] * 3), **how)
    assert report.ok, str(report)
    assert (report.counts["rows"], report.counts["real"], report.counts["as_long"]) == (9, 105, 3)
    assert "… 16 …" in str(report)
    assert_tidy(report._picture._scene)


IDS = torch.tensor([[101, 7, 8, 102], [101, 9, 102, 0]])


@pytest.mark.parametrize(
    ("batch", "how"),
    [
        (torch.randn(3, 4, 5), {"lengths": [4, 2, 1]}),  # a model's output
        (
            torch.ones(2, 3, 2) * torch.tensor([[1, 2, 3], [4, 5, 0]])[..., None],
            {"lengths": [3, 1]},
        ),
        ((IDS, torch.tensor([[0, 1, 0, 0], [2, 0, 0, 0]]), torch.tensor([4, 3])), {}),
        (torch.tensor([[0, 5, 0], [3, 0, 0]]), {"lengths": [3, 1]}),  # 0 is also a class
        (torch.tensor([[4, 6], [9, 2]]), {"pad": 1}),
        (
            {
                "input_ids": IDS,
                "attention_mask": IDS > 0,
                "token_type_ids": IDS * 0,
                "labels": IDS.where(IDS > 0, -100),
            },
            {"pad": 0},
        ),
        ({"src": padded(numbered([4, 2, 3])), "tgt": padded(numbered([2, 5, 1]))}, {}),
        ({"src": padded(numbered([4, 2, 3])), "tgt": padded(numbered([2, 4, 1]))}, {}),
        (
            {"tokens": IDS, "tags": torch.tensor([[0, 1, 0, 0], [2, 0, 0, -100]])},
            {"batch_first": True},
        ),
        ({"tokens": tf.constant(IDS), "tags": tf.constant([[0, 1, 0, 0], [2, 0, 0, 0]])}, {}),
    ],
)
def test_ordinary_batches_raise_no_alarm(batch, how):
    report = sv.check(batch, **how)
    assert {finding.level for finding in report.findings} <= {"note"}, report


def test_the_cells_at_fault_are_marked_even_in_a_large_batch():
    for size, row, step in ((3, 1, 2), (500, 321, 400)):
        batch = torch.ones(size, size)
        batch[row, step] = NAN
        marked = [cell.face for cell in cells(sv.check(batch)._picture) if cell.face.marked]
        assert [(face.text, face.token[1:]) for face in marked] == [("nan", (row, step))]


def test_rows_with_time_last_are_told_to_transpose():
    assert "transpose" in sv.check([np.ones((8, 5)), np.ones((8, 3))]).findings[0].fix


@pytest.mark.parametrize("container", [list, np.array, torch.tensor, tf.constant])
def test_a_complex_nan_is_found(container):
    report = sv.check(container([[1j, complex("nan")], [2j, 3j]]))
    assert [(f.code, f.rows) for f in report.findings] == [("non-finite", (0,))]


STALE = torch.tensor([[7, 2, 0, 0], [5, 9, 4, 1], [3, 0, 0, 0]])


@pytest.mark.parametrize("how", [{"lengths": [4, 4, 4]}, {"mask": torch.ones_like(STALE)}])
def test_lengths_or_a_mask_made_after_padding(how):
    assert [(f.code, f.rows) for f in sv.check(STALE, **how).findings] == [("pad-inside", (0, 2))]


def test_the_verdict_says_what_it_rests_on():
    def words(*arguments):
        return str(sv.check(*arguments)).split("\n\n")[0]

    assert "pass pad= to check" in words(STALE, [4, 2, 1])
    assert "pad=" not in words(STALE, [2, 4, 1])
    assert words(STALE, [2, 4, 1]) == "The ids and lengths agree."
    assert "no mask or lengths" in words(STALE)


def test_the_readers_question_is_an_error():
    batch = torch.tensor([[0, 713, 16, 2, 1, 1], [0, 100, 101, 102, 103, 2]])
    with pytest.raises(ValueError, match="pad=") as asked:
        sv.describe(batch)
    (finding,) = sv.check(batch).findings
    assert (finding.level, f"{finding.message}\n{finding.fix}") == ("error", str(asked.value))
    assert sv.check(batch, pad=1).ok


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("pad", [0, 1])
def test_an_inverted_mask_when_no_row_is_full(pad, side):
    keep = (np.arange(16) < np.array([[5], [9], [7]]))[:, ::side]
    ids = np.where(keep, np.random.default_rng(0).integers(5, 999, keep.shape), pad)
    assert sv.check({"input_ids": ids, "attention_mask": keep}).ok
    report = sv.check({"input_ids": ids, "attention_mask": ~keep})
    assert [finding.code for finding in report.findings] == ["mask-inverted"]


def test_lengths_that_count_the_padding_are_told_the_right_ones():
    ids = np.where(np.arange(12) < np.array([[3], [7], [2], [5]]), np.arange(3, 15), 1)
    report = sv.check(ids, (ids != 0).sum(1), pad=1)
    assert not report.ok and "[3, 7, 2, 5]" in report.findings[0].message


def test_the_lengths_of_other_rows():
    x, lengths = sv.to_tensor([[5, 6, 7, 8], [5, 6], [4, 3, 2]])
    assert sv.check(x, lengths).ok and not sv.check(x, lengths[[1, 2, 0]]).ok


def tagged(rows, longest):
    lengths = torch.linspace(longest, 3, rows).long()
    words = torch.arange(1, longest + 1) * (torch.arange(longest) < lengths[:, None])
    return words, (words % 3).masked_fill(words == 0, -100), lengths


@pytest.mark.parametrize("longest", [20, 60, 600])
@pytest.mark.parametrize("record", ["tagger", "translation", "tokenizer", "bare"])
def test_one_picture_fits_one_screen(record, longest):
    words, tags, lengths = tagged(16, longest)
    batch = {
        "tagger": (words, tags, lengths),
        "translation": {"src": words.flip(0), "tgt": words[:, :-1]},
        "tokenizer": {"input_ids": words, "token_type_ids": words * 0, "attention_mask": words > 0},
        "bare": (words, lengths),
    }[record]
    report = sv.check(batch, vocab="word{}".format, tags="ABC" if record == "tagger" else None)
    assert report.ok and report._picture._scene.height < 900
    assert_tidy(report._picture._scene)
    assert record != "tagger" or "word1/B word2/C word3/A" in str(report)


def test_words_were_sorted_and_their_tags_were_not():
    words, tags, lengths = tagged(6, 9)
    (finding,) = sv.check((words, tags.flip(0), lengths)).findings
    assert (finding.code, finding.level) == ("labels-of-other-rows", "warning")


@pytest.mark.parametrize("pad", [None, 0])
def test_labels_may_be_padded_with_the_ignored_index(pad):
    labels = torch.tensor([[4, 1, -100], [6, -100, -100], [2, 8, 1]])
    record = {"input_ids": STALE, "attention_mask": STALE != 0, "labels": labels}
    assert {finding.level for finding in sv.check(record, pad=pad).findings} <= {"note"}
    assert sv.describe(record, key="labels", pad=pad).lengths.tolist() == [2, 1, 3]


def test_a_saved_picture_names_its_faults(tmp_path):
    sv.check(STALE, [4, 2, 1], pad=0).save(tmp_path / "check.svg")
    assert "Error: data-after-length" in (tmp_path / "check.svg").read_text()
