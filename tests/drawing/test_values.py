"""The views "values" and "aligned"."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch.nn.utils.rnn import pack_sequence

import seqviz as sv
from seqviz.drawing.scene import MAX_WIDTH, Cell, Raster
from tests.containers import CONTAINERS, numbered, ragged
from tests.pictures import assert_tidy, cells, pixels_of, placed, tokens

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def tile(picture, row, step):
    """The numbers of one step, as they are arranged."""
    own = [c for c in cells(picture) if c.face.token and c.face.token[1:] == (row, step)]
    return [[c.face.text for c in own if c.y == y] for y in sorted({c.y for c in own})]


def levels(raster):
    return np.array([np.nan if face.level is None else face.level for face in raster.key])[
        raster.pixels
    ]


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_its_values(container):
    rows = numbered([2, 4, 1])
    batch, how = CONTAINERS[container](rows)
    expected = {(r, t): str(value) for r, row in enumerate(rows) for t, value in enumerate(row)}
    assert tokens(sv.show(batch, view="values", **how)) == expected


@pytest.mark.parametrize(
    "build",
    [
        list,
        pack_sequence,
        lambda rows: [row.tolist() for row in rows],
        lambda rows: torch.nested.nested_tensor(rows, layout=torch.jagged),
        lambda rows: ragged([row.tolist() for row in rows]),
        lambda rows: sv.to_tensor(rows),
    ],
)
def test_a_vector_is_a_column_and_a_matrix_a_tile(build):
    matrices = [torch.arange(1, 31).reshape(3, 2, 5), torch.arange(31, 41).reshape(1, 2, 5)]
    drawn = tile(sv.show(build(matrices), view="values"), 0, 2)
    assert drawn == matrices[0][2].numpy().astype(str).tolist()
    vectors = [rows[:, 1] for rows in matrices]
    assert tile(sv.show(build(vectors), view="values"), 1, 0) == [[str(n)] for n in range(36, 41)]


def test_steps_keep_their_own_shapes_and_their_padding_is_hatched():
    rows = [[np.array([[1, 0, 3]]), np.array([[4], [5]]), None, [[6, 7], [8]]]]
    picture = sv.show(rows)
    expected = [[["1", "0", "3"]], [["4"], ["5"]], [["None"]], [["6", "7"], ["8"]]]
    assert [tile(picture, 0, step) for step in range(4)] == expected
    picture = sv.show(*sv.to_tensor([rows[0][:2]], steps="pad"), view="values", pad=0)
    assert sorted(c.face.text for c in cells(picture) if not c.face.padding) == [*"01345"]


def test_colours_stand_where_the_values_do():
    batch = np.zeros((2, 60, 40))
    batch[0, 50, 3], batch[1, 7, 30], batch[1, 55, 0], batch[0, 2, 2] = 8, -4, 2, np.inf
    picture = sv.show(batch, [60, 20], side="right")
    first, second, _ = placed(picture, Raster)
    assert np.argwhere(np.isnan(levels(first))).tolist() == [[2, 2]]
    drawn = np.stack([levels(first).T, levels(second).T])
    assert np.array_equal(np.nan_to_num(drawn) * 8, np.nan_to_num(batch, posinf=0))
    (hatched,) = (cell for cell in placed(picture, Cell) if cell.face.padding)
    assert (hatched.x - second.x, hatched.y) == (pytest.approx(second.width / 3), second.y)
    x, y = first.x + first.width * 50.5 / 60, first.y + first.height * 3.5 / 40
    red, _, blue = pixels_of(picture)[int(2 * y), int(2 * x)]
    assert red > blue + 100
    assert "#0  60 steps: values 0 to 8 and NaN or inf\n" in str(picture)
    assert "#1  20 steps: values -4 to 0; padding 0 to 2\n" in str(picture)


@pytest.mark.parametrize("view", ["values", "aligned"])
def test_fields_that_are_compared_share_a_scale(view):
    small, large = np.array([[1.0, 2.0]]), np.array([[2.0, 10.0]])
    record = {"input_ids": np.array([[500, 900]]), "small": small, "large": large}
    level = {}
    for cell in cells(sv.show(record, view=view)):
        assert level.setdefault(cell.face.text, cell.face.level) == cell.face.level
    assert level["500"] is None and 0 < level["1"] < level["2"] < level["10"]


def test_far_off_padding_does_not_wash_out_the_values():
    text = str(sv.show(np.array([[0.5, -1.0], [0.25, -1e9]]), pad=-1e9, view="values"))
    assert "Colours: -1 to 1  (some padding lies beyond)" in text


def test_lanes_stand_column_under_column():
    record = {"input_ids": np.array([[0, 1, 2], [0, 0, 1]]), "tags": [[1, 0], [1]]}
    picture = sv.show(record, view="aligned", vocab=["_", "to", "be"], tags=["O", "VERB"])
    assert str(picture).endswith(
        "               t0    t1    t2  len\n"
        "#0 input_ids  (_)    to    be    2\n"
        "        tags       VERB     O    2\n\n"
        "#1 input_ids  (_)   (_)    to    1\n"
        "        tags             VERB    1"
    )


@given(
    arrays(
        float,
        st.lists(st.sampled_from([1, 2, 5, 19]), min_size=2, max_size=4).map(tuple),
        elements=st.floats(),
    ),
    st.sampled_from(["values", "aligned"]),
    st.sampled_from(["right", "left"]),
    st.sampled_from([None, 1]),
)
@settings(max_examples=40)
def test_any_values_make_a_tidy_picture(values, view, side, step):
    lengths = np.arange(len(values)) % (values.shape[1] + 1)
    record = {"a": values, "b": -values[..., ::-1]}
    picture = sv.show(record, lengths, view=view, side=side, step=step, batch_first=True)
    assert_tidy(picture._scene)
    assert picture._scene.width <= MAX_WIDTH + 5


def test_a_large_batch_says_what_is_left_out_and_hides_no_nan():
    batch = np.ones((64, 800, 300), np.float32)
    batch[60, 701, 299] = np.nan
    text = str(sv.show(batch, [800] * 64))
    assert "Showing the first 2 of 64 rows and one step in 2." in text
    assert "the first 128 values" in text and "NaN or inf in 1 step, first in #60 at t701" in text


@pytest.mark.parametrize(
    ("batch", "view"),
    [
        (np.ones((2, 3, 2, 5)), "values"),
        ([np.ones((3, 12))], "values"),
        ([[[1, 2], [3, 4]]], "ragged"),
        (pack_sequence([torch.ones(3, 12)]), "packed"),
        ({"words": [["a", "b"], ["c"]], "stems": [["d", "e"], ["f"]]}, "aligned"),
        ({"source": [[1, 2], [3]], "reply": [[4], [5, 6]]}, "ragged"),
    ],
)
def test_auto_goes_by_the_steps_and_the_fields(batch, view):
    assert str(sv.show(batch)) == str(sv.show(batch, view=view))
