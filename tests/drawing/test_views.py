import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import seqviz as sv
from seqviz.drawing.scene import MAX_WIDTH, Raster
from seqviz.drawing.views import VIEWS
from tests.containers import CONTAINERS, numbered, padded
from tests.pictures import AWKWARD, boxes, cells, tokens

WORDS = ["to", "model", "a", "pads"]


def assert_tidy(scene):
    found = np.array(list(boxes(scene)))
    left, top, right, bottom = found.T
    assert left.min() > -1 and top.min() > -1
    assert right.max() < scene.width + 1 and bottom.max() < scene.height + 1
    across = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    down = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
    assert not np.triu((across > 0.5) & (down > 0.5), 1).any()


@given(
    st.lists(st.integers(0, 45), min_size=1, max_size=6),
    st.sampled_from(list(VIEWS)),
    st.sampled_from(["right", "left"]),
    st.booleans(),
    st.sampled_from([None, 0, 3, 99]),
)
@settings(max_examples=120)
def test_nothing_overlaps_or_spills_and_every_token_is_drawn(lengths, view, side, first, step):
    picture = sv.show(numbered(lengths), view=view, side=side, batch_first=first, step=step)
    assert_tidy(picture._scene)
    assert picture._scene.width <= MAX_WIDTH + 5
    assert len(tokens(picture)) == sum(lengths)


@pytest.mark.parametrize("view", VIEWS)
def test_awkward_tokens_stay_in_their_cells(view):
    picture = sv.show({"<b>\n語" * 40: AWKWARD, "note": "x" * 999}, view=view)
    assert_tidy(picture._scene)
    assert_tidy(picture._for_matplotlib)
    assert all(line.isprintable() and len(line) < 300 for line in str(picture).split("\n"))


def test_the_packed_view_as_text():
    assert str(sv.show(WORDS, view="packed", step=1)).split("\n\n") == [
        "4 sequences, 12 real steps, 8 padded (40%)\n"
        "At t1 the RNN reads data[4:7], for #1, #3, #0. h_n is now final for #0.",
        "1  Padded\n(batch=4, time=5)\n"
        "    t0   t1   t2   t3   t4  len\n"
        "#0   t   o!  (0)  (0)  (0)    2\n"
        "#1   m   o!    d    e    l    5\n"
        "#2   a  (0)  (0)  (0)  (0)    1\n"
        "#3   p   a!    d    s  (0)    4",
        "2  Sorted, longest first\nsorted_indices = [1, 3, 0, 2]\n"
        "             t0   t1   t2   t3   t4  len  h_n\n"
        "         #1   m   o!    d    e    l    5  t4\n"
        "         #3   p   a!    d    s  (0)    4  t3\n"
        "         #0   t   o!  (0)  (0)  (0)    2  t1✓\n"
        "         #2   a  (0)  (0)  (0)  (0)    1  t0✓\n"
        "batch_sizes   4    3    2    2    1",
        "3  Packed: read down each column, skip the padding\n"
        "data (12,)   batch_sizes = [4, 3, 2, 2, 1]\n"
        "t0  data[0:4]    m#1  p#3  t#0  a#2\n"
        "t1  data[4:7]    o!#1  a!#3  o!#0\n"
        "t2  data[7:9]    d#1  d#3\n"
        "t3  data[9:11]   e#1  s#3\n"
        "t4  data[11:12]  l#1",
    ]


@pytest.mark.parametrize(
    ("container", "heading"),
    [
        ("lists", "Ragged"),
        ("torch", "Padded"),
        ("tf sparse", "Padded"),
        ("packed", "3  Packed"),
        ("jagged", "Flat"),
        ("tf ragged", "Flat"),
    ],
)
def test_auto_draws_what_the_object_is(container, heading):
    batch, _ = CONTAINERS[container]([[1], [2, 3]])
    assert str(sv.show(batch)).split("\n\n")[-1].startswith(heading)


def test_the_flat_view_has_the_offsets_of_a_jagged_tensor():
    jagged, _ = CONTAINERS["jagged"](numbered([2, 0, 3]))
    assert f"offsets = {jagged.offsets().tolist()}" in str(sv.show(jagged))


def test_padding_shows_what_it_really_holds():
    picture = sv.show(np.array([[1, 2, 3], [4, 77, 88]]), [3, 1])
    assert [cell.face.text for cell in cells(picture) if cell.face.padding] == ["77", "88"]


@pytest.mark.parametrize(
    ("rows", "options", "warning"),
    [
        ([[1], []], {}, "refuses to pack empty rows: drop #1"),
        ([[1], [2, 3]], {"side": "left"}, "Pad on the right to pack"),
        ([[1]] * 17, {}, "torch may order them otherwise"),
    ],
)
def test_the_packed_view_says_where_torch_would_differ(rows, options, warning):
    assert warning in str(sv.show(rows, view="packed", **options))


class Tokenizer:
    def convert_ids_to_tokens(self, id_):
        return ["<pad>", "a", "b"][id_]


@pytest.mark.parametrize(
    "vocab",
    [
        ["<pad>", "a", "b"],
        np.array(["<pad>", "a", "b"]),
        {1: "a", 2: "b"},
        {"a": 1, "b": 2},
        {1: "a", 2: "b"}.__getitem__,
        Tokenizer(),
    ],
)
def test_a_vocab_spells_the_ids_that_it_knows(vocab):
    assert list(tokens(sv.show([[1, 2, 50, -1]], vocab=vocab)).values()) == ["a", "b", "50", "-1"]


def test_a_vocab_is_for_the_tokens_alone():
    picture = sv.show({"tags": [[1]], "input_ids": [[1]]}, view="padded", vocab="_a")
    assert [cell.face.text for cell in cells(picture)] == ["1", "a"]


@pytest.mark.parametrize(
    ("row", "texts"),
    [
        ([2**63 + 1, -(10**20)], ["9223372036854775809", "-100000000000000000000"]),
        ([0.123456, 1e9, float("nan")], ["0.12", "1000000000", "nan"]),
        ([np.full(12, 0.5), None], ["0.5…", "None"]),
        ([np.ones((3, 5)), np.ones((2, 7))], ["3×5", "2×7"]),
        ([[1, 2], [3], [], [4, 5, 6, 7]], ["1,2", "3", "[]", "4… of 4"]),
        (["a b", "", b"\xff"], ["a␣b", '""', "\\xff"]),
    ],
)
def test_steps_are_spelled(row, texts):
    assert list(tokens(sv.show([row], view="ragged")).values()) == texts


@given(
    st.lists(st.integers(0, 30), min_size=70, max_size=90),
    st.sampled_from(["right", "left", "holes"]),
)
def test_an_overview_is_the_mask_and_the_staircase(lengths, kind):
    mask = np.arange(30) < np.array(lengths)[:, None]
    mask = {"right": mask, "left": mask[:, ::-1], "holes": np.roll(mask, 3, axis=1)}[kind]
    picture = sv.show(np.ones(mask.shape), mask=mask, batch_first=True, times=slice(2, 28))
    items = itertools.chain(*(block.items for block in picture._scene.blocks))
    image, stairs = (item.pixels for item in items if isinstance(item, Raster))
    assert np.array_equal(image, mask[:, 2:28])
    assert stairs.sum(axis=0).tolist() == [sum(n > t for n in lengths) for t in range(2, 28)]
    assert "values are left out" in str(picture)


def test_a_zoom_keeps_the_true_indices():
    batch = torch.arange(1, 200 * 300 + 1).reshape(200, 300)
    picture = sv.show(batch, view="packed", rows=slice(150, 153), times=slice(-2, None))
    assert tokens(picture) == {
        (row, t): str(batch[row, t].item()) for row in (150, 151, 152) for t in (298, 299)
    }
    assert picture._scene.addresses["", 151, 299].endswith(f"data[{299 * 200 + 151}]")
    assert "Showing 3 of 200 rows and t298 to t299 of 300 steps." in str(picture)


@pytest.mark.parametrize("container", ["torch", "tensors", "packed", "jagged"])
def test_only_the_drawn_values_are_copied(container, monkeypatch):
    rows = [torch.rand(n, 512) + 1 for n in (300, 200, 100)]
    rnn = torch.nn.utils.rnn
    batch = {
        "torch": rnn.pad_sequence(rows, batch_first=True),
        "tensors": rows,
        "packed": rnn.pack_sequence(rows),
        "jagged": torch.nested.nested_tensor(rows, layout=torch.jagged),
    }[container]
    copied, to_numpy = [], torch.Tensor.numpy

    def counted(tensor, **options):
        copied.append(tensor.numel() * tensor.is_floating_point())
        return to_numpy(tensor, **options)

    monkeypatch.setattr(torch.Tensor, "numpy", counted)
    assert len(tokens(sv.show(batch, view="padded", times=slice(0, 5)))) == 15
    assert 0 < sum(copied) < 512


def test_many_fields_are_capped_and_the_rest_named():
    text = str(sv.show({f"f{i}": padded([[1], [2, 3]]) for i in range(26)}, view="padded"))
    assert "f23: 2 sequences" in text and "Not drawn (pick one with key=): [f24, f25]" in text


def test_a_title_stands_above_the_count_and_wraps():
    title = "<b>$x$</b> 🚀 " + "why the mean drifts " * 12
    picture = sv.show(WORDS, title=title)
    assert str(picture).split("\n")[:2] == [title.strip(), "4 sequences, 12 steps"]
    assert picture._scene.width <= MAX_WIDTH
    assert_tidy(picture._scene)
    assert_tidy(picture._for_matplotlib)


@pytest.mark.parametrize(("title", "error"), [(3, TypeError), ("x" * 9999, ValueError)])
def test_a_bad_title_is_refused(title, error):
    with pytest.raises(error, match="title is"):
        sv.show(WORDS, title=title)
