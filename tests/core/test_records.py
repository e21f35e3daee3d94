"""Each entry of a record gets its role once, and what is a guess is printed."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, TensorDataset

import seqviz as sv
from seqviz.core.reading import LoaderReader, ReadOptions, read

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

READINGS = {
    "square mask": (SQUARE, {"mask": SQUARE != 0, "batch_first": False}, [3, 3, 1]),
    "square mask, batch first": (SQUARE, {"mask": SQUARE.T != 0, "batch_first": False}, [3, 3, 1]),
    "square key_padding_mask": (
        SQUARE + 1,
        {"key_padding_mask": SQUARE.T == 0, "time_axis": 0},
        [3, 3, 1],
    ),
    "target as wide as its source": (PAIR, {"key": "tgt", "pad": 0}, [4, 1]),
    "the same in a tuple": (tuple(PAIR.values()), {"key": 1}, [4, 1]),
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
    "one example": ({"x": NOISY[0], "length": 4}, {}, [4]),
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
    layout = sv.describe(next(iter(loader)))
    assert layout.lengths.tolist() == [2, 4, 3] or "batch_first=False" in str(layout)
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
    assert {path[0]: (e.role, e.per_step, e.pad, e.guessed) for path, e in entries.items()} == {
        "input_ids": ("values", True, 0, False),
        "attention_mask": ("mask", True, 0, False),
        "labels": ("labels", True, -100, False),
        "special_tokens_mask": ("other", True, 1, False),
        "position_ids": ("positions", True, 0, False),
        "loss_mask": ("loss mask", True, 0, False),
        "length": ("lengths", False, None, False),
        "static": ("values", True, 0, True),
        "class": ("per row", False, None, False),
        "epoch": ("other", False, None, False),
    }


def test_a_mask_shaped_like_its_ids_is_not_one_of_queries_and_keys():
    choices = {name: entry.expand(2, 3, 4) for name, entry in TEXT.items()}
    assert read(choices, None, ReadOptions()).entries["attention_mask",].role == "other"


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


def test_a_guess_at_sharing_is_printed():
    batch = {**TEXT, "static": NOISY[..., 0]}
    assert "'static' is padded like" in sv.describe(batch, key="static").assumptions[0]
    assert sv.describe(TEXT).assumptions == ()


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


# Any batch made from known lengths


@st.composite
def made(draw):
    """Few values and small sizes, so that pad values are also data and batches are square."""
    lengths = np.array(draw(st.lists(st.integers(1, 4), min_size=2, max_size=4)))
    width = lengths.max() + draw(st.integers(0, 1))
    side, pad = draw(st.sampled_from(["right", "left"])), draw(st.sampled_from([0, 1, -100]))
    mask = np.arange(width)[:: 1 if side == "right" else -1] < lengths[:, None]
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    x = np.where(mask, rng.integers(draw(st.integers(0, 2)), 4, mask.shape), pad)
    if draw(st.booleans()):
        x = np.stack([x, x], -1).astype(np.float32)
    return x, mask, pad


WAYS = {
    "bare": lambda x, mask, pad: (x, {}),
    "pad": lambda x, mask, pad: (x, {"pad": pad}),
    "lengths": lambda x, mask, pad: (x, {"lengths": mask.sum(1)}),
    "mask": lambda x, mask, pad: (x, {"mask": mask}),
    "key_padding_mask": lambda x, mask, pad: (x, {"key_padding_mask": ~mask}),
    "dict": lambda x, mask, pad: ({"x": x, "lengths": mask.sum(1), "y": mask.sum(1) % 2}, {}),
    "tuple": lambda x, mask, pad: ((x, mask.sum(1) % 3, mask.sum(1)), {}),
}


@pytest.mark.parametrize("way", WAYS)
@settings(max_examples=150)
@given(
    made(),
    st.sampled_from([np.asarray, torch.tensor]),
    st.sampled_from([None, True, False]),
    st.booleans(),
)
def test_a_batch_is_read_right_or_prints_the_assumption(way, case, container, batch_first, turned):
    x, mask, pad = case
    time_first = turned if batch_first is None else not batch_first
    batch, how = WAYS[way](container(x.swapaxes(0, 1) if time_first else x), mask, pad)
    if way == "mask" and time_first and turned:
        how = {"mask": mask.T}
    try:
        layout = sv.describe(batch, batch_first=batch_first, **how)
    except ValueError as error:
        assert batch_first is None and "batch_first=False" in str(error)
        return
    pad_is_data = way == "pad" and (x == pad).reshape(*mask.shape, -1).all(-1)[mask].any()
    # Padding is by definition a run of the pad value that was passed, and check warns of the rest.
    assert np.array_equal(layout.mask, mask) or layout.assumptions or pad_is_data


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


@pytest.mark.parametrize("lowest", [0, 1])
def test_class_labels_are_not_lengths(lowest):
    torch.manual_seed(0)
    data = TensorDataset(torch.randn(256, 9, 4), torch.randint(lowest, 10, (256,)))
    assert sv.survey(DataLoader(data, 32)).padding_share == 0


def test_a_guess_that_a_later_batch_refutes_is_not_dropped_silently():
    batches = [(NOISY, tensor([1, 4, 2])), (NOISY, tensor([0, 1, 2]))]
    with pytest.raises(ValueError, match="Earlier batches were read with entry 1"):
        pages(batches)
    assert pages(batches[::-1]) == pages(batches, pad=0) == [[4, 4, 4]] * 2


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
