"""Faults in labels, each beside its right twin, and batches from the real collators."""

import functools
import re

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

import seqviz as sv

tokenizers = pytest.importorskip("tokenizers")
transformers = pytest.importorskip("transformers")

END = 2
ROWS = [[5, 9, 4, 11, END], [8, 3, 12, 6, 14, 9, 10, END], [15, 6, END]]
ANSWERS = [[-100] * (len(row) - 2) + row[-2:] for row in ROWS]


def padded(rows, value=0, side="right"):
    return pad_sequence([tensor(row) for row in rows], True, value, padding_side=side)


def text(rows=ROWS, side="right", pad=0):
    ones = [[1] * len(row) for row in rows]
    return {"input_ids": padded(rows, pad, side), "attention_mask": padded(ones, 0, side)}


def tokenizer(pad="<pad>", **options):
    words = ["<pad>", "<s>", "</s>", *(f"w{i}" for i in range(3, 31)), "<mask>"]
    model = tokenizers.models.WordLevel({word: i for i, word in enumerate(words)}, unk_token="w30")
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(model),
        **{"eos_token": "</s>", "pad_token": pad, "mask_token": "<mask>", **options},
    )


def items(rows=ROWS, **entries):
    return [
        {"input_ids": row, **{name: make(row) for name, make in entries.items()}} for row in rows
    ]


def faults(report):
    return {f.code: (f.level, f.rows) for f in report.findings if f.level != "note"}


VOCAB, PAD_IS_END = tokenizer(), tokenizer(pad="</s>")
FLAT = dict(transformers.DataCollatorWithFlattening()(items()))
UNENDED = dict(transformers.DataCollatorForLanguageModeling(PAD_IS_END, mlm=False)(items()))
OFFSETS = {"input_ids": FLAT["input_ids"], "cu_seqlens": tensor([0, 5, 13, 16])}
AHEAD = padded([[*row[1:], -100] for row in ROWS], -100)
TAGS = padded([[i % 3 for i in row] for row in ROWS])

# The code, the batch, its keywords, the rows named, and the labels of its right twin.
TWINS = {
    "pad is end": (
        "end-not-trained",
        UNENDED,
        {"vocab": PAD_IS_END},
        (0, 1, 2),
        padded(ROWS, -100),
    ),
    "pad is end, no vocab": ("end-not-trained", UNENDED, {}, (0, 1, 2), padded(ROWS, -100)),
    "copied": (
        "labels-on-padding",
        {**text(), "labels": padded(ROWS)},
        {},
        (0, 2),
        padded(ROWS, -100),
    ),
    "copied, no mask": (
        "labels-on-padding",
        {"input_ids": padded(ROWS), "labels": padded(ROWS)},
        {},
        (0, 2),
        padded(ROWS, -100),
    ),
    "tags": (
        "labels-on-padding",
        {**text(), "labels": TAGS},
        {},
        (0, 2),
        TAGS.where(padded(ROWS) > 0, -100),
    ),
    "tags, lengths": (
        "labels-on-padding",
        {"x": padded(ROWS, 9), "lengths": tensor([5, 8, 3]), "labels": TAGS},
        {},
        (0, 2),
        TAGS.where(padded(ROWS) > 0, -100),
    ),
    "targets": (
        "labels-on-padding",
        {**text(pad=1), "labels": padded([[7, 2], [4, 5, 2], [2]], 1)},
        {},
        (0, 2),
        padded([[7, 2], [4, 5, 2], [2]], -100),
    ),
    "shifted": (
        "labels-shifted",
        {**text(), "labels": AHEAD},
        {},
        (0, 1, 2),
        padded([[-100, *row[1:]] for row in ROWS], -100),
    ),
    "documents": (
        "labels-cross-documents",
        {**FLAT, "labels": FLAT["input_ids"]},
        {},
        (0,),
        FLAT["labels"],
    ),
    "offsets": (
        "labels-cross-documents",
        {**OFFSETS, "labels": FLAT["input_ids"]},
        {},
        (0,),
        FLAT["labels"],
    ),
}


@pytest.mark.parametrize("framework", ["torch", "numpy", "tensorflow", "jax.numpy"])
@pytest.mark.parametrize("name", TWINS)
def test_the_fault_is_found_alone_and_not_in_its_right_twin(name, framework):
    code, batch, how, rows, expected = TWINS[name]
    module = pytest.importorskip(framework)
    make = module.constant if framework == "tensorflow" else module.asarray
    batch = {key: make(value.numpy().copy()) for key, value in batch.items()}
    report = sv.check(batch, **how)
    assert faults(report) == {code: ("warning", rows)}
    assert not report.ok and sv.check(batch, strict=False, **how).ok
    assert not re.search(r"\n|sv\.", report.findings[0].fix), "a fix is words"
    assert sv.check(batch | {"labels": make(expected.numpy())}, **how).ok


@pytest.mark.parametrize("label_rows", [ANSWERS, ROWS])
def test_labels_padded_on_the_other_side(label_rows):
    report = sv.check({**text(side="left"), "labels": padded(label_rows, -100)})
    assert faults(report)["labels-on-padding"] == ("warning", (0, 2))
    assert sv.check({**text(side="left"), "labels": padded(label_rows, -100, "left")}).ok


def test_labels_that_slip_onto_other_real_steps():
    rows = [ROWS[1], ROWS[1][1:]]
    labels = padded([[-100] * (len(row) - 2) + row[-2:] for row in rows], -100)
    report = sv.check({**text(rows, "left"), "labels": labels})
    assert faults(report) == {"labels-on-padding": ("warning", (1,))}


@settings(max_examples=40)
@given(st.lists(st.integers(-1, 3), min_size=3, max_size=3), st.booleans(), st.booleans())
def test_labels_that_copy_the_ids_out_of_place(ahead, shifted, with_vocab):
    rows = [[*range(3, 3 + n), END] for n in (6, 8, 7)]
    moved = [[-100] * -k + row[max(k, 0) :] for row, k in zip(rows, ahead, strict=True)]
    labels = padded([*moved, [0] * 11], -100)[:3, :9]
    report = sv.check(
        {**text(rows), "labels": labels}, shifted=shifted, vocab=VOCAB if with_vocab else None
    )
    wrong = tuple(row for row, k in enumerate(ahead) if k != shifted)
    code = "labels-unshifted" if set(ahead) == {0} else "labels-shifted"
    assert faults(report) == ({code: ("warning", wrong)} if wrong else {})


def test_labels_of_other_rows_are_not_passed_in_silence():
    assert "do not line up" in str(sv.check({**text(), "labels": padded(ROWS[::-1], -100)}))
    assert "do not line up" not in str(sv.check({**text(), "labels": padded(ROWS, -100)}))


def test_a_shifted_row_may_train_only_the_token_past_its_end():
    batch = {
        **text([row[:-1] for row in ROWS]),
        "labels": padded([ROWS[0][1:], ROWS[1][1:], [-100, END]], -100),
    }
    assert faults(sv.check(batch, shifted=True)) == {}
    batch["labels"][2] = -100
    assert faults(sv.check(batch, shifted=True)) == {"nothing-trained": ("warning", (2,))}


def test_left_padded_targets_as_wide_as_their_sources_are_no_fault():
    targets = [[token + 10 for token in row] for row in (ROWS[1], ROWS[2], ROWS[0])]
    assert faults(sv.check({**text(side="left"), "labels": padded(targets, -100, "left")})) == {}


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(("pad", "vocab"), [(0, None), (1, tokenizer(pad="<s>"))])
def test_a_mask_of_ones_over_padding(side, pad, vocab):
    batch = {"input_ids": padded(ROWS, pad, side), "attention_mask": torch.ones(3, 8).long()}
    assert faults(sv.check(batch, vocab=vocab)) == {"pad-inside": ("warning", (0, 2))}


def test_the_tokenizers_pad_id_is_held_against_the_mask():
    batch = text()
    batch["attention_mask"][0, 4] = 0
    assert faults(sv.check(batch, vocab=VOCAB)) == {"data-after-length": ("warning", (0,))}
    assert "varied values" in str(sv.check(batch))


@pytest.mark.parametrize(("value", "level"), [(-100, "error"), (-200, "warning")])
def test_an_id_that_no_embedding_has(value, level):
    assert faults(sv.check(text(pad=value))) == {"ids-invalid": (level, (0, 2))}
    assert faults(sv.check(text(pad=value), pad=value)) == {}


def test_a_fault_among_many_documents_is_marked_on_the_fold_that_hides_it():
    batch = transformers.DataCollatorWithFlattening()(items([ROWS[1]] * 200))
    batch["labels"][0, 800] = batch["input_ids"][0, 800]
    report = sv.check(batch)
    assert set(faults(report)) == {"labels-cross-documents"} and "spans …«" in str(report)


def test_positions_that_run_on_across_documents():
    batch = {**OFFSETS, "position_ids": torch.arange(16)[None]}
    assert faults(sv.check(batch)) == {"positions-run-on": ("warning", (0,))}
    assert faults(sv.check({**OFFSETS, "position_ids": FLAT["position_ids"]})) == {}


def test_an_id_that_the_tokenizer_lacks():
    batch = text([[5, 500, END], ROWS[0]])
    assert faults(sv.check(batch, vocab=VOCAB)) == {"ids-invalid": ("warning", (0,))}


def test_left_padded_ids_need_a_mask():
    batch = text(side="left")
    assert sv.check(batch, vocab=VOCAB).ok
    del batch["attention_mask"]
    assert faults(sv.check(batch, vocab=VOCAB)) == {"left-padded": ("warning", (0, 2))}


def test_padding_at_both_ends_is_a_note():
    ids = torch.cat([padded(ROWS, side="left"), padded(ROWS)], dim=1)
    report = sv.check({"input_ids": ids, "attention_mask": ids > 0})
    assert [(f.code, f.level) for f in report.findings] == [("left-padded", "note")]


def test_a_first_token_that_is_predicted_from_padding_is_a_marked_note():
    batch = {**text(side="left"), "labels": padded(ROWS, -100, "left")}
    report = sv.check(batch)
    assert report.ok and "[»5« 9 4" in str(report) and "[»15« 6" in str(report)
    assert [f.rows for f in report.findings if f.code == "predicted-from-padding"] == [(0, 2)]


def test_targets_may_outnumber_the_frames_outside_ctc():
    batch = {
        "frames": torch.randn(2, 4, 5),
        "frame_lengths": tensor([3, 4]),
        "targets": tensor([[1, 2, 3, 4, 5, 6], [1, 2, 3, 0, 0, 0]]),
        "target_lengths": tensor([6, 3]),
    }
    report = sv.check(batch)
    assert report.ok and "too-few-frames" in str(report)


def test_tags_that_stop_short_of_their_words_are_found_once_they_are_called_tags():
    batch = {**text(), "labels": padded([[1] * (len(row) - 1) for row in ROWS], -100)}
    batch["labels"] = torch.nn.functional.pad(batch["labels"], (0, 1), value=-100)
    assert "read as the targets" in str(sv.check(batch))
    assert set(faults(sv.check(batch, tags="OX"))) == {"labels-shape"}


def test_truncation_cuts_off_the_answer():
    whole = {**text(), "labels": padded(ANSWERS, -100)}
    report = sv.check({name: entry[:, :5] for name, entry in whole.items()})
    assert faults(report) == {"nothing-trained": ("warning", (1,))}


@pytest.mark.parametrize(
    "entry",
    [
        {"labels": torch.full((3, 8), -100)},
        {"labels": torch.full((3, 2), -100)},
        {"loss_mask": torch.zeros(3, 8)},
        {"labels": padded(ROWS), "completion_mask": torch.zeros(3, 8).long()},
    ],
)
def test_a_batch_that_trains_nothing_is_an_error(entry):
    assert faults(sv.check({**text(), **entry})) == {"nothing-trained": ("error", (0, 1, 2))}


def test_a_loss_mask_decides_what_is_scored():
    batch = {**text(), "labels": padded(ROWS)}
    assert faults(sv.check({**batch, "loss_mask": batch["attention_mask"]})) == {}
    assert set(faults(sv.check({**text(), "loss_mask": torch.ones(3, 8)}))) == {"labels-on-padding"}


def test_a_loss_of_ones_own_can_be_declared():
    assert faults(sv.check({**text(), "labels": padded(ROWS)}, ignore_index=0)) == {}
    assert faults(sv.check({**text(), "labels": AHEAD}, shifted=True)) == {}
    assert faults(sv.check({**text(), "targets": AHEAD})) == {}
    unshifted = sv.check({**text(), "labels": padded(ROWS, -100)}, shifted=True)
    assert set(faults(unshifted)) == {"labels-unshifted"}
    cut = {**text([row[:-1] for row in ROWS]), "y": padded([row[1:] for row in ROWS], -100)}
    assert faults(sv.check(cut, vocab=VOCAB)) == {}


@pytest.mark.parametrize(
    ("code", "labels"),
    [
        ("labels-invalid", padded(ANSWERS, -100)[:2]),
        ("labels-invalid", padded(ANSWERS, -100).float()),
        ("labels-invalid", padded(ANSWERS, -100).clamp(min=-1).where(padded(ROWS) > 0, -100)),
        ("labels-shape", padded(ANSWERS, -100)[:, :6]),
        ("labels-shape", padded(ROWS, -100)[:, 1:]),
    ],
)
def test_malformed_labels_get_a_finding(code, labels):
    assert code in faults(sv.check({**text(), "labels": labels}))


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize("time_first", [False, True])
def test_ctc_needs_a_frame_for_each_label_and_one_between_repeats(joined, time_first):
    scores, targets = torch.randn(6, 2, 5).log_softmax(-1), tensor([[1, 2, 3], [4, 4, 1]])
    lengths = {"input_lengths": tensor([6, 3]), "target_lengths": tensor([3, 3])}
    batch = {
        "log_probs": scores if time_first else scores.transpose(0, 1),
        "targets": targets.ravel() if joined else targets,
        **lengths,
    }
    report = sv.check(batch)
    assert faults(report) == {"too-few-frames": ("error", (1,))}
    assert torch.nn.CTCLoss(reduction="none")(scores, targets, **lengths).isinf().tolist() == [0, 1]
    assert faults(sv.check({**batch, "input_lengths": tensor([6, 4])})) == {}


@pytest.mark.parametrize(
    "entry",
    [
        {"labels": torch.where(padded(ROWS) > 0, 0, -100)},  # every tag is class 0
        {"special_tokens_mask": (padded(ROWS) <= END).long()},
        {"labels": tensor([[0.0], [1], [1]])},
        {"labels": tensor([[0.0, 1], [0, 0], [1, 0]])},
        {"labels": tensor([[0, 1], [0, 0], [1, 0]])},
        {"start_positions": tensor([0, 8, 2]), "end_positions": tensor([5, 8, 3])},
        {"offset_mapping": torch.zeros(3, 8, 2).long()},
    ],
)
def test_what_else_a_tokenizers_batch_holds_is_no_fault(entry):
    assert faults(sv.check({**text(), **entry})) == {}


def test_a_tokenizers_batch_gets_no_advice_about_rnns():
    report = sv.check(text(side="left"))
    assert [(f.code, f.level) for f in report.findings] == [("left-padded", "note")]
    assert not re.search("enforce_sorted|pack_padded|batch_first", str(report))


def test_a_tokenizer_supplies_the_pad_and_end_ids():
    ids = padded(ROWS, END)
    assert sv.describe(ids, vocab=PAD_IS_END).lengths.tolist() == [5, 8, 3]
    assert sv.describe(padded(ROWS, END, "left"), vocab=PAD_IS_END).lengths.tolist() == [5, 8, 3]
    assert sv.describe(padded(ROWS, 1), vocab=tokenizer(pad="<s>")).lengths.tolist() == [5, 8, 3]
    assert faults(sv.check(text(pad=END), pad=END, vocab=PAD_IS_END)) == {}


# The real collators


def trl(module):
    return pytest.importorskip(f"trl.trainer.{module}_trainer")


def prompted(row):
    return [-100] * (len(row) // 2) + row[len(row) // 2 :]


def masked(rows, vocab):
    """Without a single label it is a fault, so the last row always gets some."""
    collate = transformers.DataCollatorForLanguageModeling(vocab, seed=sum(map(sum, rows)))
    return collate(items([*rows, [*range(3, 30), *range(3, 30), END]]))


@functools.cache
def t5():
    return transformers.T5ForConditionalGeneration(
        transformers.T5Config(
            vocab_size=32,
            d_model=2,
            d_ff=2,
            d_kv=1,
            num_layers=1,
            num_heads=1,
            decoder_start_token_id=0,
        )
    )


def translated(rows, vocab):
    pairs = [
        {"input_ids": a, "labels": [*(t % 9 + 20 for t in b[:-1]), END]}
        for a, b in zip(rows, rows[::-1], strict=True)
    ]
    return transformers.DataCollatorForSeq2Seq(vocab, t5() if len(rows) % 2 else None)(pairs)


def packed(rows, vocab, **options):
    from datasets import Dataset

    dataset = pytest.importorskip("trl").pack_dataset(Dataset.from_list(items(rows)), 12)
    collate = trl("sft").DataCollatorForLanguageModeling(vocab.pad_token_id, **options)
    return collate(list(dataset))


def preferred(rows, vocab):
    pairs = [
        {"prompt_ids": a[:-1], "chosen_ids": a, "rejected_ids": b}
        for a, b in zip(rows, rows[::-1], strict=True)
    ]
    return trl("dpo").DataCollatorForPreference(vocab.pad_token_id)(pairs)


COLLATORS = {
    "padding": lambda rows, vocab: transformers.DataCollatorWithPadding(
        vocab, pad_to_multiple_of=4
    )(items(rows, label=len)),
    "causal": lambda rows, vocab: transformers.DataCollatorForLanguageModeling(vocab, mlm=False)(
        items(rows)
    ),
    "completion": lambda rows, vocab: transformers.DataCollatorForSeq2Seq(vocab)(
        items(rows, labels=prompted)
    ),
    "masked": masked,
    "tokens": lambda rows, vocab: transformers.DataCollatorForTokenClassification(vocab)(
        items(rows, labels=lambda row: [-100, *(t % 3 for t in row[1:-1]), -100])
    ),
    "translation": translated,
    "flattened": lambda rows, vocab: transformers.DataCollatorWithFlattening(
        return_flash_attn_kwargs=True, return_seq_idx=True
    )(items(rows)),
    "trl": lambda rows, vocab: trl("sft").DataCollatorForLanguageModeling(vocab.pad_token_id)(
        items(rows, labels=prompted)
    ),
    "trl packed": packed,
    "trl padding-free": lambda rows, vocab: packed(
        rows, vocab, padding_free=True, pad_to_multiple_of=8
    ),
    "trl preference": preferred,
}
VOCABS = [VOCAB, tokenizer(pad="<s>"), tokenizer(padding_side="left"), PAD_IS_END]
TEXTS = st.lists(
    st.lists(st.integers(3, 29), min_size=2, max_size=7)
    .filter(lambda row: row[0] != row[1])  # without a mask, such a run is asked about
    .map(lambda row: [*row, END]),
    min_size=1,
    max_size=5,
)


@pytest.mark.parametrize("name", COLLATORS)
@settings(max_examples=20)
@given(TEXTS, st.sampled_from(VOCABS))
def test_a_right_batch_from_a_real_collator_has_no_fault(name, rows, vocab):
    if (name, vocab) == ("causal", PAD_IS_END) or (
        name == "translation" and vocab.padding_side == "left"
    ):
        vocab = VOCAB  # those are real faults
    batch = COLLATORS[name](rows, vocab)
    assert faults(report := sv.check(batch, vocab=vocab)) == {}, str(report)
    # Without the tokenizer or a mask, a pad id other than 0 may be asked about.
    may_ask = vocab.pad_token_id != 0 and "attention_mask" not in batch
    assert set(faults(report := sv.check(batch))) <= ({"unclear"} if may_ask else set()), str(
        report
    )


@pytest.mark.parametrize("vocab", [VOCAB, VOCABS[1], PAD_IS_END])
def test_the_padding_of_trls_packed_rows_is_no_document(vocab):
    layout = sv.describe(packed(ROWS, vocab))
    assert sorted(layout.documents.tolist()) == [[0] * 5 + [-1] * 6, [0] * 8 + [1] * 3]


def test_whispers_features_run_on_past_their_mask():
    audios = [np.random.default_rng(0).normal(size=n) for n in (16000, 8000)]
    extract = transformers.WhisperFeatureExtractor(chunk_length=2)
    batch = extract(audios, sampling_rate=16000, return_attention_mask=True, return_tensors="pt")
    assert sv.check(batch).ok


# Loaders


def collate(rows):
    return {**text(rows), "labels": padded([[-100] * 2 + row[2:] for row in rows], -100)}


RARE = DataLoader(ROWS * 50 + [[4, 7]] + ROWS * 3, 8, collate_fn=collate)


def test_a_rare_fault_in_a_loader_is_found_and_drawn():
    report = sv.check(RARE, vocab=VOCAB)
    assert faults(report) == {"nothing-trained": ("warning", (150,))}
    assert "Rows flagged nothing-trained: 1 of 160" in str(report) and "#150  »w4 w7«" in str(
        report
    )
    assert "stopped-early" not in str(report) + str(sv.check(RARE, max_batches=len(RARE)))


def test_a_loader_that_was_not_read_to_its_end_says_so():
    batches = iter(RARE)
    report = sv.check(batches, max_batches=18)
    assert faults(report) == {}
    assert "note stopped-early\n  Only the first 18 batches" in str(report)
    assert faults(sv.check(batches)) == {"nothing-trained": ("warning", (6,))}


@pytest.mark.parametrize("record", [dict, lambda entries: list(entries.values())])
def test_rows_keep_their_numbers_after_a_batch_that_cannot_be_read(record):
    def batch(*lengths):
        return record({"x": tensor([[1, 2], [3, 0], [4, 0]]), "lengths": tensor(lengths)})

    batches = [batch(2, 1, 1), batch(2, -1, 1), batch(2, 1, 0)]
    report = sv.check(iter(batches), "lengths" if record is dict else 1)
    assert faults(report)["length-invalid"] == ("error", (4,))
    assert faults(report)["empty-sequence"] == ("error", (8,))


def test_lengths_that_a_tokenizer_counted_with_their_padding_are_named():
    words = [["w3", "w4", "w5"], ["w6"]]
    batch = VOCAB(words, is_split_into_words=True, padding=True, return_length=True)
    (finding,) = (f for f in sv.check(batch).findings if f.code == "mask-disagrees")
    assert "return_length" in finding.fix


def test_a_tf_dataset_is_checked_and_the_gravest_instance_counts():
    tf = pytest.importorskip("tensorflow")
    rows = tf.ragged.constant([[1.0, 2.0], [3.0], [4.0, 5.0], [np.nan], [6.0], [np.inf, 1.0]])
    dataset = tf.data.Dataset.from_tensor_slices(rows).map(lambda row: row).padded_batch(2)
    assert faults(sv.check(dataset)) == {"non-finite": ("warning", (3, 5))}
    later = iter([collate([[4, 7], ROWS[0]]), collate([[4, 7]])])
    assert faults(sv.check(later)) == {"nothing-trained": ("error", (0, 2))}


def test_masked_labels_are_told_across_batches():
    def loader(probability):
        collate = transformers.DataCollatorForLanguageModeling(
            VOCAB, mlm_probability=probability, seed=1
        )
        return DataLoader(items() * 40, 2, collate_fn=collate)

    assert any((batch["labels"] == -100).all() for batch in loader(0.15))
    assert faults(sv.check(loader(0.15))) == {}
    assert faults(sv.check(loader(0.0))) == {"nothing-trained": ("error", tuple(range(120)))}


@pytest.mark.parametrize(
    ("loader", "how", "words"),
    [
        (iter([]), {}, "gave no batch"),
        (RARE, {"max_batches": 0}, "1 or more"),
        (RARE, {"lengths": [1, 2]}, "each batch has its own"),
        (RARE, {"strict": "yes"}, "True or False"),
        (iter([text(), "text"]), {}, "In batch 1 of the loader"),
    ],
)
def test_bad_input_is_named(loader, how, words):
    with pytest.raises((ValueError, TypeError), match=words):
        sv.check(loader, **how)
