"""Each entry of a record gets its role once, and what is not clear is asked about."""

import contextlib
import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, TensorDataset

import seqviz as sv
from seqviz.core.errors import Question
from seqviz.core.reading import ReadOptions, read
from seqviz.core.records.loaders import LoaderReader

IDS = tensor([[7, 2, 0, 0], [5, 9, 4, 1], [3, 8, 6, 0]])
MASK, LENGTHS = (IDS != 0).long(), tensor([2, 4, 3])
TEXT = {"input_ids": IDS, "attention_mask": MASK}
TARGETS = tensor([[4, 1, 3, 2], [6, -100, -100, -100], [2, 8, -100, -100]])
NARROW = tensor([[4, 1, -100], [6, -100, -100], [2, 8, 1]])
FIRST_ONLY = torch.zeros_like(MASK).index_fill(1, tensor(0), 1)
SQUARE = pad_sequence([tensor([1, 2, 3]), tensor([4, 5, 6]), tensor([7])])
NOISY = torch.randn(3, 4, 5, generator=torch.Generator().manual_seed(0))
PAIR = {"src": tensor([[5, 6, 7, 9], [5, 9, 8, 0]]), "tgt": tensor([[3, 4, 5, 6], [3, 0, 0, 0]])}
TIME_LAST = np.ma.masked_equal([[[1, 2, 0]] * 3, [[1, 0, 0]] * 3], 0)
Frames = dataclasses.make_dataclass("Frames", ["x", "lengths"], frozen=True)

READINGS = {
    "square mask": (SQUARE, {"mask": SQUARE != 0, "batch_first": False}, [3, 3, 1]),
    "square mask, batch first": (SQUARE, {"mask": SQUARE.T != 0, "batch_first": False}, [3, 3, 1]),
    "square key_padding_mask": (
        SQUARE + 1,
        {"key_padding_mask": SQUARE.T == 0, "time_axis": 0},
        [3, 3, 1],
    ),
    "target as wide as its source": (PAIR, {"key": "tgt", "pad": 0, "batch_first": True}, [4, 1]),
    "the same in a tuple": (tuple(PAIR.values()), {"key": 1, "batch_first": True}, [4, 1]),
    "target under a full source": ({**PAIR, "src": PAIR["src"] + 1}, {"key": "tgt"}, [4, 1]),
    "translation labels": ({**TEXT, "labels": TARGETS}, {"key": "labels"}, [4, 1, 2]),
    "their source": ({**TEXT, "labels": TARGETS}, {}, [2, 4, 3]),
    "a decoder's mask": (
        {**TEXT, "decoder_attention_mask": FIRST_ONLY, "labels": IDS + 1},
        {"key": "labels"},
        [1, 1, 1],
    ),
    "ner_tags": ({"input_ids": IDS, "ner_tags": NARROW}, {"key": "ner_tags"}, [2, 1, 3]),
    "lm_labels": ({"input_ids": IDS, "lm_labels": NARROW}, {"key": "lm_labels"}, [2, 1, 3]),
    "another ignore_index": (
        {"x": IDS, "y": NARROW.clamp(min=-1)},
        {"key": "y", "ignore_index": -1},
        [2, 1, 3],
    ),
    "a global mask first": (
        {"global_attention_mask": FIRST_ONLY, **TEXT},
        {"key": "input_ids"},
        [2, 4, 3],
    ),
    "a second mask": ({"mask": FIRST_ONLY, **TEXT}, {}, [2, 4, 3]),
    "a scalar entry": ({**TEXT, "seq_len": 4}, {}, [2, 4, 3]),
    "a scalar width": ({"x": NOISY * MASK[..., None], "length": tensor(4)}, {}, [2, 4, 3]),
    "a tokenizer's output for one text": (
        {name: x[0].tolist() for name, x in TEXT.items()},
        {},
        [2],
    ),
    "the length of something else": ({**TEXT, "prompt_len": tensor([2, 1, 1])}, {}, [2, 4, 3]),
    "seq_len in a column": ({"x": NOISY, "seq_len": LENGTHS[:, None]}, {}, [2, 4, 3]),
    "a search engine's documents": (
        {"query_ids": IDS + 1, "document_ids": IDS},
        {"key": "document_ids", "pad": 0},
        [2, 4, 3],
    ),
    "a row's own features": (
        {"x": NOISY, "lengths": LENGTHS, "static": NOISY[:, 0]},
        {},
        [2, 4, 3],
    ),
    "a cached step": (
        {
            "input_ids": IDS[:, :1],
            "attention_mask": MASK.flip(1),
            "position_ids": LENGTHS[:, None] - 1,
        },
        {},
        [1, 1, 1],
    ),
    "a step beside a cache": (
        {"input_ids": IDS[:, :1], "attention_mask": MASK.flip(1), "cache_position": tensor([3])},
        {},
        [1, 1, 1],
    ),
    "Whisper's features": ({"input_features": NOISY.mT, "attention_mask": MASK}, {}, [2, 4, 3]),
    "others' features": ({"input_features": NOISY, "attention_mask": MASK}, {}, [2, 4, 3]),
    "completions beside prompts": (
        {
            "prompt_ids": IDS.flip(1) + 1,
            "prompt_mask": MASK.flip(1),
            "completion_ids": IDS.flip(0) + 1,
            "completion_mask": MASK.flip(0),
        },
        {"key": "completion_ids"},
        [3, 4, 2],
    ),
    "a mask of something else": ({"x": NOISY, "answer_mask": MASK}, {}, [4, 4, 4]),
    "a dataclass": (Frames(NOISY, LENGTHS), {}, [2, 4, 3]),
    "a list of arrays": ([NOISY.numpy() * MASK.numpy()[..., None], LENGTHS.numpy()], {}, [2, 4, 3]),
    "a stated mask": ({"x": NOISY, "keep": MASK}, {"roles": {"keep": "mask"}}, [2, 4, 3]),
    "stated classes": ((NOISY, LENGTHS), {"roles": {1: "labels"}}, [4, 4, 4]),
    "the sizes of images": ({**TEXT, "image_grid_thw": IDS[:2, :3]}, {}, [2, 4, 3]),
    "texts": ({"text": ["ab", "c"], "label": [0, 1]}, {}, [2, 1]),
    "batch-first targets beside time-first scores": (
        {"log_probs": NOISY.transpose(0, 1), "input_lengths": LENGTHS, "targets": IDS[:, :2] % 7},
        {"key": "targets", "side": "left", "pad": 0},
        [1, 2, 2],
    ),
    "stated lengths": ((NOISY, LENGTHS), {"roles": {1: "lengths"}}, [2, 4, 3]),
    "a mask that is stated to be none": (
        {"x": NOISY, "mask": MASK},
        {"roles": {"mask": "other"}},
        [4, 4, 4],
    ),
    "sorted, with a label for each row": ((IDS[[1, 2, 0]], tensor([0, 1, 0])), {}, [4, 3, 2]),
    "the same time first": ((IDS[[1, 2, 0]].T, tensor([0, 1, 0])), {}, [4, 3, 2]),
    "sorted, under a Hugging Face name": ({"input_ids": IDS[[1, 2, 0]]}, {}, [4, 3, 2]),
    "classes far below the lengths": ((IDS, tensor([1, 2, 1])), {}, [2, 4, 3]),
    "a masked array with time last": (TIME_LAST, {"time_axis": 2}, [2, 1]),
    "a masked array with time first": (
        np.ma.masked_equal(SQUARE, 0),
        {"batch_first": False},
        [3, 3, 1],
    ),
    "pairs": (
        [(tensor([1, 2, 3]), tensor([0, 1, 0])), (tensor([1, 2]), tensor([1, 1]))],
        {},
        [3, 2],
    ),
    "labelled rows": ([([1, 2, 3], 0), ([1, 2], 1)], {}, [3, 2]),
    "a mask in a tuple": ((IDS + 1, MASK, tensor([0, 1, 0])), {}, [2, 4, 3]),
    "padding_mask, True on padding": ({"x": NOISY, "padding_mask": MASK == 0}, {}, [2, 4, 3]),
    "padding_mask, True on real steps": ({"x": NOISY, "padding_mask": MASK == 1}, {}, [2, 4, 3]),
    "lengths under any name": ({"x": IDS + 1, "n_frames": LENGTHS}, {}, [2, 4, 3]),
    "lengths in a column": ({"x": NOISY, "lengths": LENGTHS[:, None]}, {}, [2, 4, 3]),
    "a mask beats lengths from a keyword": (TEXT, {"lengths": [1, 1, 1]}, [2, 4, 3]),
    "nested records": (
        {"a": {**TEXT, "attention_mask": FIRST_ONLY}, "b": TEXT},
        {"key": "b"},
        [2, 4, 3],
    ),
    "a time-first tuple": ((IDS.T, MASK.T, LENGTHS), {}, [2, 4, 3]),
    "class labels": ((NOISY, tensor([0, 4, 2])), {}, [4, 4, 4]),
    "outputs under one keyword": (
        {"one": NOISY, "other": NOISY + 1},
        {"lengths": LENGTHS},
        [2, 4, 3],
    ),
    "tags beside time last": (
        {"x": NOISY.mT, "tags": IDS, "lengths": LENGTHS},
        {"time_axis": 2},
        [2, 4, 3],
    ),
}


@pytest.mark.parametrize("name", READINGS)
def test_a_batch_is_read_right(name):
    batch, how, lengths = READINGS[name]
    assert sv.describe(batch, **how).lengths.tolist() == lengths
    assert str(sv.show(batch, **how))


def test_the_pad_value_that_no_real_step_holds_shows_the_side():
    tags = tensor([[0, 1, 2, 0], [0, 0, -100, -100], [0, 3, 0, -100]])
    assert sv.describe(tags, [4, 2, 3]).side == "right"
    assert sv.describe(tags.flip(1), [4, 2, 3]).side == "left"


@pytest.mark.parametrize(
    "items",
    [
        [
            dict(zip(TEXT, (i.tolist(), m.tolist()), strict=True))
            for i, m in zip(IDS, MASK, strict=True)
        ],
        IDS.tolist(),
    ],
)
def test_lists_that_the_default_collate_transposed(items):
    loader = DataLoader(items, 3)
    with contextlib.suppress(Question):
        assert sv.describe(next(iter(loader))).lengths.tolist() == [2, 4, 3]
    paged = LoaderReader(loader, None, ReadOptions()).read_one(next(iter(loader)))
    assert paged.layout.lengths.tolist() == [2, 4, 3]


def test_rows_that_are_said_to_be_rows_are_not_doubted():
    assert sv.describe([tensor([1, 2]), tensor([2, 1])], batch_first=True).assumptions == ()


def test_every_entry_has_a_role_and_says_what_extends_it():
    batch = {
        **TEXT,
        "labels": IDS.where(MASK == 1, -100),
        "special_tokens_mask": 1 - MASK,
        "position_ids": torch.arange(4).expand(3, 4),
        "loss_mask": MASK,
        "length": LENGTHS,
        "static": NOISY[..., 0],
        "class": tensor([0, 1, 0]),
        "epoch": 3,
    }
    entries = read(batch, None, ReadOptions()).entries
    assert {path[0]: (e.role, e.per_step, e.pad) for path, e in entries.items()} == {
        "input_ids": ("values", True, 0),
        "attention_mask": ("mask", True, 0),
        "labels": ("labels", True, -100),
        "special_tokens_mask": ("other", True, 1),
        "position_ids": ("positions", True, 0),
        "loss_mask": ("loss mask", True, 0),
        "length": ("lengths", False, None),
        "static": ("values", True, 0),
        "class": ("per row", False, None),
        "epoch": ("per row", False, None),
    }


def test_a_mask_shaped_like_its_ids_is_not_one_of_queries_and_keys():
    choices = {name: entry.expand(2, 3, 4) for name, entry in TEXT.items()}
    assert read(choices, None, ReadOptions(time_axis=1)).entries["attention_mask",].role == "other"


def test_a_mask_from_a_keyword_covers_every_entry_of_its_shape():
    letters = tensor([[0, 0, 2, 9], [3, 4, 5, 6]])
    lanes = {
        "letter": letters,
        "column": torch.arange(4).expand(2, 4),
        "count": (letters > 0).cumsum(1),
    }
    batch = read(lanes, None, ReadOptions(mask=letters != 0))
    assert [field.layout.lengths.tolist() for field in batch.fields] == [[2, 4]] * 3
    assert batch.main.name == "letter"


def test_roles_beat_names():
    counts = tensor([[0, 1, 0, 1]] * 3)
    batch = {"a": IDS, "b": IDS.where(IDS > 0, -100), "c": counts}
    found = read(batch, None, ReadOptions(roles={"a": "values", "b": "labels", "c": "positions"}))
    assert found.main.layout.documents[1].tolist() == [0, 0, 1, 1]
    assert found.labels.kind == "next-token"
    restarting = {**TEXT, "position_ids": counts}
    assert sv.describe(restarting, roles={"position_ids": "other"}).documents.max() == 0


def test_parts_of_speech_are_not_positions():
    entries = read({**TEXT, "pos_ids": IDS % 5 * 3}, None, ReadOptions()).entries
    assert (entries["pos_ids",].role, entries["pos_ids",].of) == ("values", ("input_ids",))


def test_a_dataclass_is_rebuilt_as_one():
    batch = Frames(NOISY, LENGTHS)
    made = read(batch, None, ReadOptions()).rebuilt({("x",): NOISY[:1]})
    assert (type(made), len(made.x), made.lengths is LENGTHS, len(batch.x)) == (Frames, 1, True, 3)


def test_a_square_attn_mask_is_one_of_queries_and_keys():
    batch = {"input_ids": IDS, "attn_mask": torch.ones(4, 4).triu(1).bool()}
    assert read(batch, None, ReadOptions()).entries["attn_mask",].role == "attention mask"


def test_two_masks_that_could_both_be_the_mask_are_named():
    batch = {"x": NOISY, "a_attention_mask": MASK, "b_attention_mask": MASK.flip(0)}
    with pytest.raises(ValueError, match=r"'a_attention_mask', 'b_attention_mask'.*\n.*mask="):
        sv.describe(batch)


@pytest.mark.parametrize("how", [{}, {"key": "x0"}])
def test_a_key_does_not_lift_the_limit_on_fields(how):
    with pytest.raises(ValueError, match="from 1 to 200"):
        sv.describe({f"x{i}": IDS for i in range(201)}, **how)


@pytest.mark.parametrize("written", ["lengths", "mask", "sorted_indices", "documents"])
def test_writing_to_one_array_of_a_layout_changes_no_other(written):
    names = "lengths mask sorted_indices unsorted_indices batch_sizes documents padding_share"
    layout, untouched = sv.describe(IDS), sv.describe(IDS)
    getattr(layout, written)[...] = 0
    for name in set(names.split()) - {written}:
        np.testing.assert_equal(getattr(layout, name), getattr(untouched, name))


SYNONYMS = {
    "input_ids": ["input_ids", "inputIds", "token_ids", "tokens", "x"],
    "attention_mask": ["attention_mask", "attention_masks", "Attention Mask", "input_mask", "mask"],
    "labels": ["labels", "label_ids", "lm_labels", "targets", "target_ids", "y", "tgt"],
    "lengths": ["lengths", "lens", "seq_len", "seq_lengths", "input_lengths"],
    "token_type_ids": ["token_type_ids", "segment_ids"],
}


@settings(max_examples=150)
@given(
    st.permutations(list(SYNONYMS)),
    st.fixed_dictionaries({name: st.sampled_from(names) for name, names in SYNONYMS.items()}),
    st.sampled_from(
        [TARGETS, NARROW, IDS, IDS.where(IDS > 4, -100), (IDS % 2).where(MASK == 1, -100)]
    ),
)
def test_the_order_of_keys_and_synonyms_change_nothing(order, names, labels):
    def reading(batch, names):
        found = read(batch, None, ReadOptions())
        layouts = {f.name: f.layout.mask.tolist() for f in found.fields}
        return (
            [(found.entries[names[n],].role, layouts.get(names[n])) for n in SYNONYMS],
            found.main.name == names["input_ids"],
            (found.labels.kind, found.labels.scored.tolist()),
        )

    values = {**TEXT, "labels": labels, "lengths": LENGTHS, "token_type_ids": FIRST_ONLY}
    renamed = {names[name]: values[name] for name in order}
    assert reading(renamed, names) == reading(values, {name: name for name in values})


# Loaders


def pages(loader, **how):
    reader = LoaderReader(loader, None, ReadOptions(**how))
    return [reader.read_one(batch).layout.lengths.tolist() for batch in loader]


def test_class_labels_are_not_lengths():
    torch.manual_seed(0)
    data = TensorDataset(torch.randn(256, 9, 4), torch.randint(10, (256,)))
    assert sv.survey(DataLoader(data, 32)).padding_share == 0


def test_what_the_first_batch_settles_is_not_asked_about_later():
    batches = [(NOISY, tensor([0, 1, 2])), (NOISY, tensor([1, 4, 2]))]
    assert pages(batches) == [[4, 4, 4]] * 2
    with pytest.raises(ValueError, match="roles="):
        pages(batches[::-1])
    sorted_rows, zero_inside = IDS[[1, 2, 0]], tensor([[5, 0, 6, 0], [7, 7, 7, 7]])
    assert pages([IDS, sorted_rows, zero_inside]) == [[2, 4, 3], [4, 3, 2], [3, 4]]


def test_a_batch_without_padding_settles_no_pad_value():
    full, other_pad = IDS + torch.arange(4), tensor([[5, 6, 7, 8], [4, 3, 1, 1]]).numpy()
    with pytest.raises(ValueError, match="pad=1"):
        pages([full, other_pad])
    reader = LoaderReader([], None, ReadOptions())
    *_, last = map(reader.read_one, [full] * 16 + [other_pad])
    assert "showed no padding" in last.layout.assumptions[0]


def test_a_time_first_batch_after_others_were_read_batch_first():
    with pytest.raises(ValueError, match="those before it were read as batch first"):
        pages([IDS + torch.arange(4), IDS.T])


@pytest.mark.parametrize("collate", [list, tuple])
@pytest.mark.parametrize("lengths", [[5, 5, 5, 5, 9, 2, 7, 3], [9, 2, 7, 3, 4, 4, 4, 4]])
def test_equally_long_rows_are_not_a_record(collate, lengths):
    rows = [torch.randn(n, 3) for n in lengths]
    assert pages(DataLoader(rows, 4, collate_fn=collate)) == [lengths[:4], lengths[4:]]


def test_the_batch_size_shows_the_axes_of_a_batch_without_padding():
    rows = [torch.arange(1, n + 1) for n in (5, 5, 5, 3, 3, 1)]
    assert pages(DataLoader(rows, 3, collate_fn=pad_sequence)) == [[5, 5, 5], [3, 3, 1]]


def test_earlier_pages_show_the_side_and_the_lengths():
    assert pages([IDS, tensor([[0, 0, 5], [1, 2, 3]])])[1] == [3, 3]
    later = (tensor([[1, 2, 0], [3, 0, 0]]), tensor([2, 1]), tensor([3, 1]))
    assert pages([(IDS, tensor([1, 0, 1]), LENGTHS), later])[1] == [3, 1]
