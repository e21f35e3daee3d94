"""What a loader's report counts and shows: the bugs that only a person can judge."""

import weakref

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import tensor
from torch.utils.data import DataLoader

import seqviz as sv
from seqviz.drawing.scene import MAX_WIDTH
from tests.pictures import assert_tidy

transformers = pytest.importorskip("transformers")
chats = pytest.importorskip("tests.chats")

VOCAB = chats.tokenizer()
END, UNKNOWN = VOCAB.eos_token_id, VOCAB.unk_token_id
IDS = tensor([[5, 6, 7, END], [5, END, 0, 0]])
TEXT = {"input_ids": IDS, "attention_mask": (IDS > 0).long()}


def faults(report):
    return {finding.code for finding in report.findings if finding.level != "note"}


def checked(rows, size=4, **how):
    loader = DataLoader(rows, size, collate_fn=transformers.DataCollatorForSeq2Seq(VOCAB))
    return sv.check(loader, vocab=VOCAB, **how)


def test_a_right_loader_is_drawn_and_asks_nothing():
    report = sv.check(chats.loader(), vocab=VOCAB)
    assert report.ok and "cut short" not in str(report)
    assert str(report).count("<s>Report:") == str(report).count("Answer: [␣Sales in") == 3
    assert "Rows that train the end token: 200 of 200" in str(report)


@pytest.mark.parametrize(
    ("bug", "shown"),
    [
        ({"end": ""}, "Rows that train the end token: 0 of 200"),
        ({"prompt_end": " "}, "Answer: Sales [␣in"),
        ({"start": "<s><s>"}, "<s><s>Report:"),
        ({"max_length": 72}, "cut short?"),
    ],
)
def test_a_planted_bug_shows(bug, shown):
    report = sv.check(chats.loader(**bug), vocab=VOCAB)
    assert shown in str(report)
    assert ("cut short?" in str(report)) == ("max_length" in bug)
    assert faults(report) == ({"end-not-trained"} if "end" in bug else set())


def test_prompts_that_are_trained_under_left_padding_show():
    def collate(rows):
        ids = [{"input_ids": row["input_ids"]} for row in rows]
        batch = VOCAB.pad(ids, padding_side="left", return_tensors="pt")
        batch["labels"] = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
        for i, row in enumerate(rows):
            batch["labels"][i, : row["labels"].count(-100)] = -100
        return batch

    report = sv.check(DataLoader(chats.examples(), 8, collate_fn=collate), vocab=VOCAB)
    assert "<pad>) [<s>Report:" in str(report)


ROW = st.tuples(*(st.lists(st.integers(5, 40) | st.just(UNKNOWN), min_size=n) for n in (1, 2)))


@settings(max_examples=25)
@given(st.lists(st.tuples(ROW, st.booleans()), min_size=1, max_size=9), st.integers(1, 4))
def test_the_counts_are_those_of_the_rows(parts, size):
    rows = [
        {
            "input_ids": prompt + answer + [END] * ends,
            "labels": [-100] * len(prompt) + answer + [END] * ends,
        }
        for (prompt, answer), ends in parts
    ]
    lengths = [len(row["input_ids"]) for row in rows]
    batches = [lengths[start : start + size] for start in range(0, len(rows), size)]
    report = checked(rows, size)
    assert report.counts == {
        "rows": len(rows),
        "real": sum(lengths),
        "padding": sum(len(batch) * max(batch) - sum(batch) for batch in batches),
        "longest": max(lengths),
        "as_long": lengths.count(max(lengths)),
        "trained": sum(y != -100 for row in rows for y in row["labels"]),
        "end_trained": sum(ends for _, ends in parts),
        "unknown": sum(row["input_ids"].count(UNKNOWN) for row in rows),
    }
    assert {type(number) for number in report.counts.values()} == {int}
    assert ("end-not-trained" in faults(report)) == (not report.counts["end_trained"])
    assert_tidy(report._picture._scene)


def test_a_count_that_cannot_be_known_is_left_out():
    known = {"rows": 2, "real": 6, "padding": 2, "longest": 4, "as_long": 1}
    labels = IDS.masked_fill(IDS == 0, -100)
    assert sv.check(TEXT).counts == known
    assert sv.check(TEXT | {"labels": labels}).counts == known | {"trained": 4}
    tagged = sv.check(TEXT | {"labels": labels.clamp(max=1)}, vocab=VOCAB)
    assert tagged.counts == known | {"trained": 6, "unknown": 0}
    assert sv.check(IDS, [9, 2]).counts == {}


def test_separate_targets_are_counted_and_drawn_under_their_source():
    source, target = (VOCAB.encode(text) for text in ("Report: The shop", " Sales in Lima keep"))
    rows = [{"input_ids": [*source, UNKNOWN], "labels": [UNKNOWN, *target, END]}] * 6
    report = checked(rows)
    assert report.ok
    assert (report.counts["real"], report.counts["unknown"]) == (6 * (len(target) + 2), 12)
    assert "Report: The shop<unk>\n#0  [<unk> Sales in Lima keep</s>]" in str(report)
    assert faults(checked([row | {"labels": target} for row in rows])) == {"end-not-trained"}


def test_shifted_labels_train_an_end_token_that_the_ids_stop_short_of():
    rows = [{"input_ids": row, "labels": [*row[1:], END]} for row in ([5, 6, 7, 8], [5, 6, 7])]
    report = checked(rows * 3, shifted=True)
    assert report.ok and "cut short" not in str(report)
    assert (report.counts["trained"], report.counts["end_trained"]) == (21, 6)


@pytest.mark.parametrize("end", ["<|end_of_turn|>", "<|end_of_turn|>\n"])
def test_another_special_token_may_end_the_answers(end):
    report = sv.check(chats.loader(end=end), vocab=VOCAB)
    assert report.ok and "cut short" not in str(report)


def test_packed_rows_are_not_asked_about():
    batch = {"input_ids": tensor([[5, 6, END, 7, 8]]), "position_ids": tensor([[0, 1, 2, 0, 1]])}
    report = str(sv.check([batch] * 3, vocab=VOCAB))
    assert "in 2 documents" in report and "cut short" not in report


def test_a_loader_keeps_a_fault_that_one_of_its_batches_has():
    def batch(seed):  # the answer is one token, and two tokens of the template follow it
        ids, labels = np.random.default_rng(seed).integers(5, 99, (4, 12)), np.full((4, 12), -100)
        labels[:, -3] = ids[:, -3]
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "labels": labels}

    batches = list(map(batch, range(10)))
    batches[3]["labels"][:] = -100
    assert faults(sv.check(iter(batches))) == {"nothing-trained"}


def test_a_list_of_batches_is_a_loader():
    assert sv.check([TEXT, TEXT]).ok
    inverted = TEXT | {"attention_mask": (IDS == 0).long()}
    assert [(f.code, f.rows) for f in sv.check([TEXT, inverted, TEXT]).findings] == [
        ("mask-inverted", (2, 3))
    ]


def test_a_loader_is_read_to_its_end_unless_it_has_no_length(monkeypatch):
    monkeypatch.setattr("seqviz.core.loaders.MOST_BATCHES", 20)
    loader = DataLoader([[5, 6]] * 21 + [[]], 1, collate_fn=sv.to_tensor)
    assert faults(sv.check(loader)) == {"empty-sequence"}
    assert faults(sv.check(batch for batch in loader)) == {"stopped-early"}
    assert sv.check(loader, max_batches=3).ok


def test_a_seeded_run_is_the_same_after_it():
    def epoch(look):
        torch.manual_seed(0)
        look(loader := DataLoader([[i + 1] for i in range(8)], 4, True, collate_fn=sv.to_tensor))
        return [x.tolist() for x, _ in loader]

    assert epoch(sv.check) == epoch(len)


def test_only_a_few_batches_are_held_at_once():
    alive = []

    def batches():
        for length in range(2, 40):
            ids = np.ones((2, length), int)
            alive.append(weakref.ref(ids))
            yield {"input_ids": ids, "attention_mask": np.ones_like(ids)}
            assert sum(ref() is not None for ref in alive) <= 5

    sv.check(batches())
    assert len(alive) == 38


@pytest.mark.parametrize("turns", [1, 3, 40])
def test_the_picture_fits_a_screen(turns):
    def chat(start):
        rows = chats.examples()[start : start + turns]
        return {name: [id_ for row in rows for id_ in row[name]] for name in rows[0]}

    scene = checked([chat(start) for start in range(4)], 2)._picture._scene
    assert scene.height < 1000 and scene.width <= MAX_WIDTH
    assert_tidy(scene)
