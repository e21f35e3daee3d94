"""Surveys of real loaders, and the code that a survey prints, run for real."""

import re
from itertools import repeat

import numpy as np
import pytest
import tensorflow as tf
import torch
from torch.nn.utils.rnn import pack_sequence, pad_sequence
from torch.utils.data import DataLoader, IterableDataset

import seqviz as sv
from seqviz import course

LENGTHS = course.sentence_lengths()
ROWS = [torch.arange(1, length + 1) for length in LENGTHS]


def pad(rows, **options):
    return pad_sequence(rows, batch_first=True, **options)


def measure(rows):
    return torch.tensor([len(row) for row in rows])


def labels(rows):
    return torch.arange(len(rows)) % 3


def tf_rows(lengths=LENGTHS):
    return tf.data.Dataset.from_tensor_slices(lengths).map(lambda n: tf.range(1, n + 1))


def counted(batches):
    values = np.concatenate([np.asarray(batch).ravel() for batch in batches])
    return (values == 0).mean()


def recipe(found, framework, **names):
    code = re.search(rf"^# {framework}:.*?^(loader = [^\n]*|\))$", str(found), re.M | re.S)[0]
    exec(code, names)
    return names


COLLATES = {
    "bare": (pad, {}),
    "time-first": (pad_sequence, {}),
    "left": (lambda rows: pad(rows, padding_side="left"), {}),
    "other pad value": (lambda rows: pad(rows, padding_value=-1), {"pad": -1}),
    "x, lengths, labels": (lambda rows: (pad(rows), measure(rows), labels(rows)), {}),
    "named lengths": (lambda rows: (pad(rows) * 0, labels(rows), measure(rows)), {"lengths": 2}),
    "x, tags": (lambda rows: (pad(rows), pad(rows, padding_value=-100)), {}),
    "x, one-hot": (lambda rows: [pad(rows), torch.eye(99)[: len(rows)]], {"key": 0}),
    "tokenizer": (lambda rows: {"input_ids": pad(rows) + 1, "attention_mask": pad(rows) > 0}, {}),
    "channels first": (lambda rows: pad(rows)[:, None].repeat(1, 2, 1), {"time_axis": 2}),
    "packed": (lambda rows: pack_sequence(rows, enforce_sorted=False), {}),
    "rows": (list, {}),
}


@pytest.mark.parametrize("name", COLLATES)
def test_a_dataloader_gives_the_figures_counted_from_its_batches(name):
    collate, how = COLLATES[name]
    found = sv.survey(DataLoader(ROWS[:201], 8, collate_fn=collate), **how)
    assert found.padding_share == pytest.approx(counted(DataLoader(ROWS[:201], 8, collate_fn=pad)))
    assert found.strategies == sv.survey(LENGTHS[:201], batch_size=8).strategies
    assert "Stopped" not in str(found)
    assert ("hold no padding" in str(found)) == (name in ("packed", "rows"))


def test_shuffled_and_sorted_match_real_dataloaders():
    strategies = sv.survey(LENGTHS).strategies
    generator = torch.Generator().manual_seed(0)
    shuffled = DataLoader(ROWS, 32, shuffle=True, collate_fn=pad, generator=generator)
    ordered = DataLoader(ROWS, 32, sampler=LENGTHS.argsort(), collate_fn=pad)
    epochs = [batch for _ in range(20) for batch in shuffled]
    assert strategies["shuffled"] == pytest.approx(counted(epochs), abs=0.003)
    assert strategies["sorted"] == pytest.approx(counted(ordered))


@pytest.mark.parametrize("buckets", [1, 4])
def test_the_pytorch_code_gives_the_promised_padding(buckets):
    found = sv.survey(LENGTHS, buckets=buckets)
    torch.manual_seed(0)
    names = recipe(found, "PyTorch", lengths=LENGTHS, dataset=ROWS, collate=pad)
    batches = list(names["sampler"])
    assert len(batches) == len(names["loader"])
    assert sorted(row for batch in batches for row in batch) == list(range(len(ROWS)))
    assert all(len(set(np.digitize(LENGTHS[batch], found.boundaries))) == 1 for batch in batches)
    assert batches != list(names["sampler"])
    epochs = [batch for _ in range(10) for batch in names["loader"]]
    assert counted(epochs) == pytest.approx(found.strategies["bucketed"], abs=0.005)


@pytest.mark.parametrize("buckets", [1, 4])
def test_the_tensorflow_code_gives_the_promised_padding(buckets):
    found = sv.survey(LENGTHS, buckets=buckets)
    tf.random.set_seed(0)
    batches = recipe(found, "TensorFlow", dataset=tf_rows().cache())["batches"]
    epochs = list(batches.repeat(10).as_numpy_iterator())
    assert counted(epochs) == pytest.approx(found.strategies["bucketed"], abs=0.005)
    assert re.search(rf"bucketed .* {len(epochs) // 10} batches", str(found))


@pytest.mark.parametrize(
    "element",
    [
        lambda row: row,
        lambda row: (row, 7),
        lambda row: (7, row),
        lambda row: {"label": 7, "it's": row},
        lambda row: ({"tokens": row}, 7),
    ],
)
def test_the_tensorflow_code_fits_the_elements_that_were_surveyed(element):
    dataset = tf_rows(LENGTHS[:100]).map(element)
    before = sv.survey(dataset.padded_batch(8), batch_size=8)
    after = sv.survey(recipe(before, "TensorFlow", dataset=dataset)["batches"], batch_size=8)
    assert after.strategies == before.strategies
    assert after.padding_share < before.padding_share / 2


def test_a_tf_dataset_gives_the_figures_counted_from_its_batches():
    boundaries = sv.survey(LENGTHS, buckets=3).boundaries
    for batches in [
        tf_rows().padded_batch(32, [80]),
        tf_rows().bucket_by_sequence_length(tf.size, boundaries, [64, 32, 16]),
    ]:
        found = sv.survey(batches, buckets=3)
        assert found.padding_share == pytest.approx(counted(batches))
        assert found.boundaries == boundaries
    ragged = sv.survey(tf_rows().ragged_batch(32))
    assert ragged.padding_share == sv.survey(LENGTHS).padding_share


class Endless(IterableDataset):
    def __iter__(self):
        while True:
            yield from ROWS


@pytest.mark.parametrize(
    "make",
    [
        lambda: DataLoader(Endless(), 4, collate_fn=pad),
        lambda: DataLoader(ROWS, 4, collate_fn=pad),
        lambda: tf_rows().repeat().padded_batch(4),
        lambda: repeat(pad(ROWS[:4])),
        lambda: tf.data.Dataset.counter(),
    ],
)
def test_a_long_or_endless_source_stops_and_says_so(make):
    text = str(sv.survey(make(), batch_size=4, max_batches=6))
    assert "24 sequences" in text
    assert "Stopped at max_batches=6" in text


def test_no_batch_is_read_past_the_limit_and_a_whole_epoch_is_not_called_cut():
    loader = DataLoader(ROWS[:24], 4, collate_fn=pad)
    assert "Stopped" not in str(sv.survey(loader, max_batches=6))
    batches = iter(loader)
    sv.survey(batches, max_batches=2)
    assert len(list(batches)) == 4


def test_a_loader_is_read_to_its_end_unless_it_has_no_length():
    rows = [[1] * 5] * 1000 + [[1] * 90] * 50
    loader = DataLoader(rows, 1, collate_fn=sv.to_tensor)
    found = sv.survey(loader, max_length=64)
    assert found.too_long == 50 and "Stopped" not in str(found)
    assert "Stopped at max_batches=1,000" in str(sv.survey(batch for batch in loader))


@pytest.mark.parametrize(
    "make",
    [
        lambda: DataLoader(ROWS[:13], 8, collate_fn=pad),
        lambda: DataLoader(ROWS, batch_sampler=[range(8), [8], range(9, 17)], collate_fn=pad),
        lambda: tf_rows(LENGTHS[:99]).bucket_by_sequence_length(tf.size, [9, 20], [8] * 3),
    ],
)
def test_the_strategies_take_the_loaders_own_batch_size_unless_one_is_passed(make):
    assert "take 8 rows a batch" in str(sv.survey(make()))
    assert "take 5 rows a batch" in str(sv.survey(make(), batch_size=5))


@pytest.mark.parametrize("own_generator", [False, True])
def test_a_survey_leaves_a_seeded_run_the_same(own_generator):
    def epoch(look):
        torch.manual_seed(0)
        generator = torch.Generator().manual_seed(1) if own_generator else None
        look(loader := DataLoader(ROWS[:12], 4, True, collate_fn=pad, generator=generator))
        return [batch.tolist() for batch in loader], torch.rand(1).item()

    assert epoch(sv.survey) == epoch(lambda loader: None) != epoch(list)


def test_no_figure_rests_on_a_guess():
    rows = [[0] + [7] * n + [2] for n in [1, 3, 30, 5] * 8]
    loader = DataLoader(rows, 8, collate_fn=lambda rows: sv.to_tensor(rows, pad=1)[0])
    with pytest.raises(ValueError, match="pad="):
        sv.survey(loader)
    assert sv.survey(loader, pad=1).padding_share == 1 - (3 + 5 + 32 + 7) / (4 * 32)


def test_a_batch_without_padding_never_turns_the_axes():
    uneven, even = [torch.ones(n) for n in (2, 7, 4)], [torch.ones(5)] * 3
    batches = [pad_sequence(uneven), pad_sequence(even)]
    assert "6 sequences, 28 real steps" in str(sv.survey(batches))
    with pytest.raises(ValueError, match=r"(?i)batch 1.* is time first"):
        sv.survey(batches[::-1])
    assert "6 sequences, 28 real steps" in str(sv.survey(batches[::-1], batch_first=False))


def test_a_faulty_batch_is_named():
    good = {"x": torch.ones(2, 3), "lengths": torch.tensor([3, 1])}
    with pytest.raises(ValueError, match=r"In batch 1 of the loader: lengths\[0\] is 9"):
        sv.survey([good, {**good, "lengths": torch.tensor([9, 1])}])


def test_the_tensorflow_code_measures_the_time_axis():
    dataset = tf_rows(LENGTHS[:100]).map(lambda row: tf.stack([row, row]))
    before = sv.survey(dataset.padded_batch(8), batch_size=8, time_axis=2)
    batches = recipe(before, "TensorFlow", dataset=dataset)["batches"]
    assert sv.survey(batches, time_axis=2).padding_share < before.padding_share / 2
