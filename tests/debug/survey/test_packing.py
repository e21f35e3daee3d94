"""The "packed" strategy against TRL, its printed recipes, and Hugging Face Datasets."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader

import seqviz as sv
from seqviz import course

datasets = pytest.importorskip("datasets")
LENGTHS = course.sentence_lengths()[:300]
ROWS = [list(range(1, n + 1)) for n in LENGTHS]


def dataset_of(**columns):
    return datasets.Dataset.from_dict(columns)


def code_of(found, **names):
    exec(found._words(), names)
    return names


@given(st.lists(st.integers(0, 40), min_size=1, max_size=80).filter(any), st.integers(1, 64))
def test_takes_as_many_rows_as_trl(lengths, max_length):
    trl = pytest.importorskip("trl")
    rows = trl.pack_dataset(dataset_of(input_ids=[[1] * n for n in lengths]), max_length)
    kept = sum(map(len, rows["input_ids"]))
    found = sv.survey(lengths, max_length=max_length)
    assert found.packed_rows == len(rows)
    assert found.too_long == sum(n > max_length for n in lengths)
    assert found.strategies["packed"] == pytest.approx(1 - kept / (len(rows) * max_length))


def test_says_what_is_cut_and_changes_no_other_strategy():
    found, plain = sv.survey([2, 9, 1, 12, 2, 15], max_length=10), sv.survey([2, 9, 1, 12, 2, 15])
    assert "2 sequences are longer than a row" in str(found)
    assert "loses 7 of the 41" in str(found)
    assert found.strategies == plain.strategies | {"packed": pytest.approx(6 / 40)}
    assert plain.packed_rows is plain.too_long is None
    assert sv.survey([0, 0], max_length=4).packed_rows == 0


@pytest.mark.parametrize(("has", "lacks"), [("torch", "tensorflow"), ("tensorflow", "torch")])
def test_the_recipe_is_for_the_installed_framework_and_gives_the_promised_rows(
    has, lacks, monkeypatch
):
    pytest.importorskip(has)
    with monkeypatch.context() as patched:
        patched.setitem(sys.modules, lacks, None)
        found, bucketed = sv.survey(LENGTHS, max_length=40), sv.survey(LENGTHS)
    assert f"import {lacks}" not in f"{found}{bucketed}"
    names = code_of(found, sequences=ROWS, labels=ROWS)
    batches = list(names["loader" if has == "torch" else "batches"])
    ids, positions, labels = (
        np.concatenate([batch[key] for batch in batches])
        for key in ("input_ids", "position_ids", "labels")
    )
    assert ids.shape == (found.packed_rows, 40)
    assert (ids == 0).mean() == pytest.approx(found.strategies["packed"])
    assert sorted(ids[ids > 0]) == sorted(token for row in ROWS for token in row[:40])
    assert (positions == ids - 1)[ids > 0].all()
    assert (labels == np.where(ids > 1, ids, -100)).all()


def test_a_dataset_gets_trls_recipe():
    pytest.importorskip("trl")
    dataset = dataset_of(input_ids=ROWS * 4, text=["a"] * len(ROWS) * 4)
    found = sv.survey(dataset, max_length=40)
    assert len(code_of(found, dataset=dataset)["packed"]) == found.packed_rows


@pytest.mark.parametrize("source", ["dataset", "lists", "tensors"])
def test_the_packed_rows_give_the_loss_of_the_rows_alone(source):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 8, "num_attention_heads": 2}
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=20, num_hidden_layers=1, use_cache=False, **sizes)
    )
    rows = [torch.randint(20, (n,)).tolist() for n in (5, 2, 4, 3, 6)]
    labels = [[-100] * (len(row) // 3 * 2) + row[len(row) // 3 * 2 :] for row in rows]

    def summed_loss(**batch):
        return model(**batch, num_items_in_batch=1).loss.item()

    if source == "dataset":
        trainer = pytest.importorskip("trl.trainer.sft_trainer")
        ones = [[1] * len(row) for row in rows]
        dataset = dataset_of(input_ids=rows, attention_mask=ones, labels=labels, text=["a"] * 5)
        packed = code_of(sv.survey(dataset, max_length=8), dataset=dataset)["packed"]
        assert "attention_mask" not in packed.column_names
        batch = trainer.DataCollatorForLanguageModeling(0, padding_free=True)(list(packed))
        batch = {name: batch[name] for name in ("input_ids", "position_ids", "labels")}
    else:
        make = list if source == "lists" else torch.tensor
        given = {"sequences": [*map(make, rows)], "labels": [*map(make, labels)]}
        loader = DataLoader(rows, 5, collate_fn=sv.to_tensor)
        (batch,) = code_of(sv.survey(loader, max_length=8), **given)["loader"]
    alone = [
        summed_loss(input_ids=torch.tensor([row]), labels=torch.tensor([own]))
        for row, own in zip(rows, labels, strict=True)
    ]
    assert summed_loss(**batch) == pytest.approx(sum(alone), rel=1e-5)


def test_trl_is_given_each_column_with_a_value_a_step_and_never_drops_the_labels():
    pytest.importorskip("trl")
    masked = dataset_of(input_ids=ROWS, completion_mask=ROWS, spans=[[0]] * 300)
    assert "(['input_ids', 'completion_mask'])" in str(sv.survey(masked, max_length=40))
    for labels in (LENGTHS, [[1]] * 300):  # a class, and a translation
        assert "trl" not in str(sv.survey(dataset_of(input_ids=ROWS, labels=labels), max_length=40))


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda: dataset_of(input_ids=ROWS, labels=[[1]] * 300), {}),
        (lambda: dataset_of(words=[list(map(str, row)) for row in ROWS], label=LENGTHS), {}),
        (lambda: dataset_of(source=[[1]] * 300, target=ROWS), {"key": "target"}),
        (lambda: dataset_of(text=["a"] * 300, n=LENGTHS), {"lengths": "n"}),
        (lambda: dataset_of(input_ids=ROWS).with_format("numpy"), {}),
        (lambda: dataset_of(input_ids=ROWS[::-1] + ROWS).select(range(299, -1, -1)), {}),
        (lambda: dataset_of(input_ids=ROWS, attention_mask=ROWS).to_iterable_dataset(), {}),
    ],
)
def test_a_dataset_gives_what_its_lengths_give(make, options):
    found, plain = sv.survey(make(), max_length=40, **options), sv.survey(LENGTHS, max_length=40)
    assert (found.padding_share, found.strategies) == (plain.padding_share, plain.strategies)


def test_a_datasets_own_padding_is_counted():
    mask = (np.arange(100) < LENGTHS[:, None]).astype(int)
    found = sv.survey(dataset_of(input_ids=mask + 5, attention_mask=mask))
    assert found.padding_share == pytest.approx(1 - mask.mean())
    assert found.strategies == sv.survey(LENGTHS).strategies


def test_a_streamed_dataset_stops_and_says_so():
    stream = dataset_of(input_ids=ROWS).to_iterable_dataset()
    text = str(sv.survey(stream, batch_size=4, max_batches=6))
    assert "24 sequences" in text and "Stopped at max_batches=6" in text


@pytest.mark.parametrize(
    ("make", "options", "words"),
    [
        (lambda: dataset_of(text=["a"]), {}, "Tokenize it first"),
        (lambda: dataset_of(a=[[1]], b=[[1]]), {}, "key="),
        (lambda: dataset_of(a=[[1]]), {"key": "b"}, r"\['a'\]"),
        (lambda: dataset_of(a=[[1]]), {"pad": 0}, "pad="),
        (lambda: dataset_of(a=[[1], None]), {}, "position 1"),
        (lambda: dataset_of(a=[]), {}, "no rows"),
        (lambda: datasets.DatasetDict(train=dataset_of(a=[[1]])), {}, "one split"),
    ],
)
def test_a_dataset_that_cannot_be_read_is_refused_in_words(make, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        sv.survey(make(), **options)


def test_the_documents_of_packed_batches_are_the_sequences():
    positions = np.array([[0, 1, 2, 0, 1, 2], [0, 1, 0, 1, 2, 3]])
    found = sv.survey([{"input_ids": positions + 3, "position_ids": positions}], max_length=4)
    assert (found.padding_share, found.too_long, found.packed_rows) == (0, 0, 4)
