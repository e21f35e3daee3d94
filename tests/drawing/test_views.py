import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import seqviz as sv
from seqviz.core.reading import ReadOptions, read
from seqviz.drawing.scene import MAX_WIDTH, Cell, Link, Raster
from seqviz.drawing.views import Options, draw
from seqviz.drawing.views.layouts import LAYOUTS
from tests.containers import CONTAINERS, numbered, padded
from tests.pictures import AWKWARD, assert_tidy, cells, placed, tokens

WORDS = ["to", "model", "a", "pads"]


@given(
    st.lists(st.integers(0, 45), min_size=1, max_size=6),
    st.sampled_from([*LAYOUTS, "values", "aligned"]),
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


@pytest.mark.parametrize("view", [*LAYOUTS, "values", "aligned"])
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
        "#0   t  »o«  (0)  (0)  (0)    2\n"
        "#1   m  »o«    d    e    l    5\n"
        "#2   a  (0)  (0)  (0)  (0)    1\n"
        "#3   p  »a«    d    s  (0)    4",
        "2  Sorted, longest first\nsorted_indices = [1, 3, 0, 2]\n"
        "             t0   t1   t2   t3   t4  len  h_n\n"
        "         #1   m  »o«    d    e    l    5  t4\n"
        "         #3   p  »a«    d    s  (0)    4  t3\n"
        "         #0   t  »o«  (0)  (0)  (0)    2  t1✓\n"
        "         #2   a  (0)  (0)  (0)  (0)    1  t0✓\n"
        "batch_sizes   4    3    2    2    1",
        "3  Packed: read down each column, skip the padding\n"
        "data (12,)   batch_sizes = [4, 3, 2, 2, 1]\n"
        "t0  data[0:4]    m#1  p#3  t#0  a#2\n"
        "t1  data[4:7]    »o«#1  »a«#3  »o«#0\n"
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


@given(st.lists(st.integers(1, 5), min_size=2, max_size=6), st.sampled_from(["sorted", "packed"]))
def test_a_sorting_line_joins_a_row_to_itself(lengths, view):
    picture = sv.show(numbered(lengths), view=view)
    real = [cell for cell in placed(picture, Cell) if cell.face.token]

    def row_beside(x, y, towards):
        ahead = (c for c in real if c.y < y < c.y + c.height and (c.x - x) * towards > 0)
        return min(ahead, key=lambda cell: abs(cell.x - x)).face.token[1]

    lines = [link for link in placed(picture, Link) if link.curved]
    joined = {(s.ink, row_beside(*s.points[0], -1), row_beside(*s.points[-1], 1)) for s in lines}
    assert joined == {(row, row, row) for row in range(len(lengths))}


@pytest.mark.parametrize("side", ["right", "left"])
def test_the_mask_view_is_1_on_real_steps(side):
    batch = padded(numbered([2, 4, 1]), padding_side=side)
    mask = cells(sv.show(batch, view="mask"))[batch.numel() :]
    drawn = [int(cell.face.text) for cell in sorted(mask, key=lambda cell: (cell.y, cell.x))]
    assert drawn == (batch != 0).flatten().tolist()


@pytest.mark.parametrize("view", ["padded", "mask", "sorted", "values", "aligned"])
@pytest.mark.parametrize("batch", [[[0, 0, 1], [2, 3, 4]], [[1, 0, 2], [0, 3, 4]]])
def test_a_step_marks_one_column_where_the_padding_comes_first(view, batch):
    picture = sv.show(np.array(batch), mask=np.array(batch) > 0, view=view, step=1)
    for block in picture._scene.blocks:
        if drawn := [item for item in block.items if isinstance(item, Cell)]:
            second = sorted({cell.x for cell in drawn})[1]
            assert [cell.x for cell in drawn if cell.face.marked] == [second] * 2
    assert "reads column t1: padding for #0." in str(picture)


@given(
    st.lists(st.integers(1, 6), min_size=1, max_size=12),
    st.sampled_from([*LAYOUTS, "values"]),
    st.sampled_from(["right", "left"]),
    st.sampled_from([400, MAX_WIDTH, 1250]),
)
@settings(max_examples=15)
def test_a_playing_picture_keeps_its_size(lengths, view, side, width):
    batch = read(numbered(lengths), None, ReadOptions(side=side))
    steps = (None, *range(max(lengths) + 1))
    scenes = (draw(batch, Options(view, step=step, width=width, playing=True)) for step in steps)
    assert len({(scene.width, scene.height) for scene in scenes}) == 1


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
    picture = sv.show({"tags": [[2]], "input_ids": [[1]]}, view="padded", vocab="_ab")
    assert [cell.face.text for cell in cells(picture)] == ["2", "a"]


@pytest.mark.parametrize(
    ("row", "texts"),
    [
        ([2**63 + 1, -(10**20)], ["9223372036854775809", "-100000000000000000000"]),
        ([0.123456, 1e9, float("nan")], ["0.12", "1000000000", "nan"]),
        ([np.full(12, 0.5), None], ["0.5…", "None"]),
        ([np.ones((3, 5)), np.ones((2, 7))], ["3×5", "2×7"]),
        ([np.ones((2, 5)), np.ones((2, 5))], ["2×5", "2×5"]),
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
    rows = [torch.rand(n, 512) + 1 for n in (300, 100, 200)]
    rnn = torch.nn.utils.rnn
    batch = {
        "torch": rnn.pad_sequence(rows, batch_first=True),
        "tensors": rows,
        "packed": rnn.pack_sequence(rows, enforce_sorted=False),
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
