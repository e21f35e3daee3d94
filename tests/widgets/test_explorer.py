import contextlib
import html
import io
import itertools
import re
import warnings

import ipywidgets as widgets
import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from torch.utils.data import DataLoader

import seqviz as sv
from seqviz.drawing.views import VIEWS
from seqviz.drawing.views.layouts import LAYOUTS
from seqviz.widgets.explore import notation
from tests.containers import numbered, padded, ragged, serialized
from tests.pictures import AWKWARD, tokens
from tests.widgets.test_play import stored


def controls(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from controls(child)


def control(explorer, label):
    return next(c for c in controls(explorer) if getattr(c, "description", "").startswith(label))


def put(explorer, label, value):
    control(explorer, label).value = value


def drawn(explorer):
    """The rows in the picture that is on show."""
    scene = explorer.result
    assert all(html.escape(text) in explorer._image.value for text in tokens(scene).values())
    by_row = itertools.groupby(sorted(tokens(scene).items()), lambda item: item[0][0])
    return [" ".join(text for _, text in row) for _, row in by_row]


def text_of(widget):
    return html.unescape(re.sub(r"<[^>]*>", "", widget.value))


def run_code(explorer):
    made = {}
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(text_of(explorer._listing), made)
    return made, printed.getvalue()


def visible(widget):
    if widget.layout.display != "none":
        yield widget
        for child in getattr(widget, "children", ()):
            yield from visible(child)


def size(explorer):
    found = re.search(r'<svg [^>]*? width="([\d.]+)" height="([\d.]+)"', explorer._image.value)
    return float(found[1]), float(found[2])


@pytest.mark.parametrize(
    ("typed", "rows"),
    [
        ("to\nbe", ["t o", "b e"]),
        ("  to \r\n\r\nbe\r\n", ["t o", "b e"]),
        ("cafe\u0301", ["c a f é"]),
        ("to be\nor", ["to be", "or"]),
        ("3 blind mice\nsee how", ["3 blind mice", "see how"]),
        ("nan\ninf\ninfo", ["n a n", "i n f", "i n f o"]),
        ("[CLS] hi\n[CLS]", ["[CLS] hi", "[CLS]"]),
        ("1 2\n3", ["1 2", "3"]),
        ("[1, 2,],\n(−3; 4.5)", ["1 2", "-3 4.5"]),
        ("１，２\t3", ["1 2 3"]),
        ("[[1, 2],\n [3]]", ["1 2", "3"]),
        ("['a b', 'c']\n['d']", ["a␣b c", "d"]),
        ("<b>$x$ 語", ["<b>$x$ 語"]),
    ],
)
def test_rows_are_read_as_people_type_them(typed, rows):
    explorer = sv.explore()
    put(explorer, "Rows", typed)
    assert (text_of(explorer._message), drawn(explorer)) == ("", rows)


@pytest.mark.parametrize(
    ("label", "typed", "words"),
    [
        ("Rows", "[1, 2\n[3]", "Line 1: the brackets"),
        ("Rows", "1 2 3\n4 <x>", "Line 2: '<x>' is not a number"),
        ("Rows", "['a", "no list like"),
        ("Rows", " \n", "no rows"),
        ("Rows", "a\n" * 33, "33 rows"),
        ("Rows", "a" * 10**6, "limit"),
        ("Rows", "9" * 30, "too large"),
        ("Rows", "[" * 5000 + "1", "brackets"),
        ("Lengths", "2, x", "'x' is no length"),
        ("Lengths", "999999999", "48 steps"),
        ("Pad value", "", "cannot pad letters"),
        ("Pad value", "0.5", "cannot pad letters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_shown_and_the_last_good_picture_stays(label, typed, words):
    explorer = sv.explore()
    before, good = explorer._image.value, control(explorer, label).value
    put(explorer, label, typed)
    assert re.search(words, text_of(explorer._message)) and explorer._image.value == before
    put(explorer, label, good)
    assert not explorer._message.value


def test_rows_can_be_added_removed_resized_and_shuffled():
    explorer = sv.explore(["to", "model", "a"])
    for label, lengths in [("Lengthen", [3, 5, 1]), ("Shorten", [2, 5, 1]), ("Remove", [5, 1])]:
        control(explorer, label).click()
        assert [len(row.split()) for row in drawn(explorer)] == lengths
    control(explorer, "Shuffle").click()
    assert drawn(explorer) == ["a", "m o d e l"]
    assert (control(explorer, "Rows").value, control(explorer, "Lengths").value) == (
        "a\nmodel",
        "1, 5",
    )
    control(explorer, "Add row").click()
    assert len(drawn(explorer)) == 3
    put(explorer, "Lengths", "0 2")
    assert control(explorer, "Rows").value == "[]\nmo"


def test_shortening_changes_neither_the_unit_nor_its_control():
    explorer = sv.explore([["to", "be"], ["or"]])
    control(explorer, "Shorten").click()
    assert drawn(explorer) == ["to", "or"] and control(explorer, "Split into").value == "auto"
    put(explorer, "Pad value", "1")
    assert drawn(explorer) == ["to", "or"]
    put(explorer, "Split into", "letters")
    put(explorer, "Split into", "auto")
    assert drawn(explorer) == ["to", "or"]


def test_typed_rows_of_one_length_hold_no_padding():
    explorer = sv.explore()
    put(explorer, "batch_first", False)
    put(explorer, "Rows", "1 0 0\n2 3 0")
    assert drawn(explorer) == ["1 0 0", "2 3 0"] and "(time=3, batch=2)" in str(explorer)


def test_settings_and_code_are_folded_away():
    def labels():
        return {getattr(c, "description", "") for c in visible(explorer)}

    explorer = sv.explore()
    later = {"Pad value", "Side", "Lengths", "Theme", "Framework", "Copy"}
    assert {"Rows, one a line", "View", "Time step"} <= labels() and not later & labels()
    put(explorer, "More", True)
    put(explorer, "Code", True)
    assert later <= labels()


@pytest.mark.parametrize("framework", ["torch", "tensorflow"])
def test_every_view_in_the_menu_draws_and_has_code_that_prints(framework):
    explorer = sv.explore([[1.5], [2.5, 3.5]], framework=framework)
    for view in control(explorer, "View").options:
        put(explorer, "View", view)
        assert explorer.error is None and "3.5" in run_code(explorer)[1], view


@pytest.mark.parametrize("view", VIEWS)
def test_the_playground_opens_in_every_view_that_show_draws(view):
    try:
        expected = sv.show([[1], [2, 3]], view=view)
    except ValueError:
        with pytest.raises(ValueError):
            sv.explore([[1], [2, 3]], view=view)
    else:
        explorer = sv.explore([[1], [2, 3]], view=view)
        assert view == "documents" or str(explorer) == str(expected)
        assert "3" in run_code(explorer)[1]


def test_buttons_leave_unfinished_typing_alone():
    explorer = sv.explore()
    put(explorer, "Rows", "[1, 2")
    control(explorer, "Shuffle").click()
    assert control(explorer, "Rows").value == "[1, 2"


@given(st.lists(st.lists(st.text(max_size=3), max_size=4), min_size=1, max_size=4), st.booleans())
@settings(max_examples=200)
def test_any_rows_survive_being_written_out(rows, as_letters):
    typed = (
        notation.TypedRows([list("".join(row)) for row in rows], "letters")
        if as_letters
        else notation.TypedRows(rows, "words")
    )
    assert notation.parse(notation.write(typed), typed.unit) == typed


@pytest.mark.parametrize("framework", ["torch", "tensorflow"])
@pytest.mark.parametrize("view", LAYOUTS)
@settings(max_examples=8, phases=[Phase.generate])
@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=4) | st.just([2, 1] * 10) | st.just([0, 2]),
    st.sampled_from(
        [
            ("numbers", "0"),
            ("numbers", "-1.5"),
            ("numbers", "nan"),
            ("words", "3"),
            ("words", "<pad>"),
            ("letters", "0"),
        ]
    ),
    st.sampled_from(["right", "left"]),
    st.booleans(),
)
def test_the_code_makes_the_batch_in_the_picture(framework, view, lengths, kind, side, first):
    unit, pad = kind
    spell = {"numbers": int, "words": "w'{}".format, "letters": lambda n: chr(0x4E00 + n)}[unit]
    rows = [[spell(value) for value in row] for row in numbered(lengths)]
    explorer = sv.explore(rows, view=view, framework=framework)
    for label, value in {"Pad value": pad, "Side": side, "batch_first": first}.items():
        put(explorer, label, value)
    made, printed = run_code(explorer)
    shown = {"flat": "values", "ragged": "lengths", "sorted": "by_length"}.get(view, "padded")
    assert f"{shown}\n{made[shown]!s}" in printed
    vocab = made.get("ids")
    if view in ("ragged", "flat"):
        batch = made.get("jagged", made.get("sequences", made.get("ragged")))
        real = sv.show(batch, view=view, vocab=vocab)
    else:
        real = sv.show(
            made["padded"], made["lengths"], view=view, vocab=vocab, side=side, batch_first=first
        )
        filler = np.asarray(made["padded"] if first else np.asarray(made["padded"]).T)[
            ~sv.describe(rows, side=side).mask
        ]
        np.testing.assert_array_equal(filler, 0 if pad == "<pad>" else float(pad))
    assert tokens(real) == tokens(explorer.result)
    layout, text = sv.describe(rows, side=side), str(explorer)
    for name in {"mask", "sorted_indices", "unsorted_indices", "batch_sizes"} & set(made):
        np.testing.assert_array_equal(made[name], getattr(layout, name))
    if view == "packed" and (0 not in lengths or framework == "tensorflow"):
        data = made["packed"].data if framework == "torch" else made["data"]
        strip = re.findall(r"(\S+)#\d+", text.split("3  Packed")[1])
        assert np.asarray(data).tolist() == [vocab[t] if vocab else float(t) for t in strip]


@pytest.mark.parametrize("framework", ["torch", "tensorflow"])
@settings(max_examples=10)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=6), st.integers(5, 11), st.booleans())
def test_rows_are_packed_as_their_code_packs_them(framework, lengths, row_length, as_words):
    rows = [[f"w{n}" if as_words else n for n in row] for row in numbered(lengths)]
    explorer = sv.explore(rows, view="documents", framework=framework)
    put(explorer, "Row length", row_length)
    made, printed = run_code(explorer)
    ids, positions = np.asarray(made["input_ids"]), np.asarray(made["position_ids"])
    assert ids.shape[1] == row_length and "position_ids" in printed
    assert ids[ids != 0].tolist() == [token for row in made["rows"] for token in row]
    assert positions[ids != 0].tolist() == [step for length in lengths for step in range(length)]
    assert np.diff(made["offsets"]).tolist() == lengths
    batch = {"input_ids": ids, "position_ids": positions, "attention_mask": ids != 0}
    layout = explorer._batch.main.layout
    np.testing.assert_array_equal(layout.documents, sv.describe(batch).documents)
    words = {number: word for word, number in made.get("ids", {}).items()}
    shown = [
        field.first[0]
        for row in range(len(ids))
        for field in explorer._batch.main.steps(row, np.flatnonzero(layout.mask[row]))
    ]
    assert shown == [words.get(token, token) for token in ids[ids != 0].tolist()]


def test_a_row_that_cannot_be_packed_is_named_and_never_cut():
    explorer = sv.explore(["to", "model"], view="documents")
    put(explorer, "Row length", 4)
    assert "Row #1 has 5 steps" in text_of(explorer._image) and "<svg" not in explorer._image.value
    put(explorer, "Row length", 7)
    assert "2 documents" in str(explorer) and "RNN" not in explorer._image.value
    put(explorer, "Rows", "to\n[]")
    assert "Row #1 is empty" in text_of(explorer._image)
    put(explorer, "View", "padded")
    assert drawn(explorer) == ["t o"]


def test_a_batch_with_documents_keeps_them():
    explorer = sv.explore([[5, 6, 7]], documents=[[0, 0, 1]])
    assert control(explorer, "View").value == "documents" and "2 documents" in str(explorer)


def test_the_slider_walks_through_time():
    explorer = sv.explore()
    assert control(explorer, "Time step").max == explorer._play.max == 4
    put(explorer, "Time step", 3)
    assert "reads data[9:11], for #1, #3. h_n is now final for #3." in explorer._image.value
    put(explorer, "Rows", "ab")
    assert "At t1 " in explorer._image.value


def test_the_picture_keeps_its_size_through_time():
    explorer = sv.explore()
    for view in LAYOUTS:
        put(explorer, "View", view)
        sizes = set()
        for step in range(-1, 5):
            put(explorer, "Time step", step)
            sizes.add(size(explorer))
        assert len(sizes) == 1, view


def test_panels_are_arranged_for_the_room_that_the_page_reports():
    explorer = sv.explore()
    put(explorer, "Room", "500 2000")
    narrow = size(explorer)
    put(explorer, "Room", "1500 400")
    assert narrow[0] < 560 < size(explorer)[0] and size(explorer)[1] < 400 < narrow[1]


def test_large_type_and_the_themes():
    plain, large = sv.explore(view="padded"), sv.explore(view="padded", large=True)
    assert size(large)[1] >= 1.5 * size(plain)[1]
    light, dark = (sv.explore(view="padded", theme=t)._image.value for t in ("light", "dark"))
    assert len({plain._image.value, light, dark}) == 3
    put(plain, "Theme", "dark")
    assert plain._image.value == dark


@pytest.mark.parametrize(
    "keywords", [{"theme": "blue"}, {"view": "round"}, {"rows": slice(9, 10)}, {"framework": "jax"}]
)
def test_a_wrong_keyword_raises_at_the_call(keywords):
    with pytest.raises(ValueError, match=f"{next(iter(keywords))} is "):
        sv.explore(**keywords)


def test_every_control_has_a_label():
    unlabelled = (widgets.Box, widgets.HTML, widgets.Label, widgets.Play)
    for explorer in (sv.explore(), sv.explore(iter([padded([[1]])]))):
        assert all(c.description for c in controls(explorer) if not isinstance(c, unlabelled))


def test_the_stored_output_has_a_picture_and_its_text():
    _, still, live = stored(sv.explore(AWKWARD))
    assert still["image/png"] and still["text/plain"] == str(sv.show(AWKWARD))
    assert "application/vnd.jupyter.widget-view+json" in live


def test_a_big_batch_is_an_overview_that_zooms():
    explorer = sv.explore(torch.arange(1, 1 + 4096 * 512).reshape(4096, 512))
    assert "Too big to label" in explorer._image.value and len(explorer._image.value) < 150_000
    put(explorer, "First row", 4000)
    put(explorer, "First step", 500)
    assert drawn(explorer)[0].split() == [str(4000 * 512 + t + 1) for t in range(488, 512)]


@pytest.mark.parametrize("room", ["", "900 560", "500 400"])
@pytest.mark.parametrize("asked", [{}, {"rows": slice(2, 20, 3), "times": slice(5, 9)}])
def test_a_zoom_keeps_a_full_window_up_to_the_last_cell(room, asked):
    explorer = sv.explore(np.arange(1000, 1000 + 100 * 70).reshape(100, 70), **asked)
    put(explorer, "Room", room)
    put(explorer, "Zoom", True)
    shape = [len(row.split()) for row in drawn(explorer)]
    for label in ("First row", "First step"):
        put(explorer, label, control(explorer, label).max)
    assert [len(row.split()) for row in drawn(explorer)] == shape
    assert drawn(explorer)[-1].endswith("7999") and (shape == [4] * 6 or not asked)


def test_a_loader_is_read_a_page_at_a_time():
    served = []

    def endless():
        for n in itertools.count(1):
            served.append(n)
            yield padded([[n], [n, n]])

    explorer = sv.explore(endless())
    for _ in range(20):
        control(explorer, "Next").click()
    control(explorer, "Previous").click()
    assert drawn(explorer) == ["20", "20 20"] and len(served) == 21


def test_a_dataloader_of_tuples_offers_its_entries_and_ends():
    def collate(rows):
        x, lengths = sv.to_tensor(rows)
        return x, lengths, torch.zeros(len(rows)), x * 10

    explorer = sv.explore(DataLoader(numbered([1, 2, 3]), 2, collate_fn=collate), key=0, lengths=1)
    assert drawn(explorer) == ["1", "2 3"]
    control(explorer, "Entry").label = "entry 3"
    for _ in range(2):
        control(explorer, "Next").click()
    assert drawn(explorer) == ["40 50 60"] and control(explorer, "Next").disabled
    control(explorer, "Start again").click()
    assert drawn(explorer) == ["10", "20 30"]


@pytest.mark.parametrize("announced", [2, 3, 5])
def test_a_loaders_length_is_shown_but_its_end_is_found_by_reading(announced):
    class Rows(torch.utils.data.IterableDataset):
        def __iter__(self):
            return (torch.tensor([n, n]) for n in (1, 2, 3))

        def __len__(self):
            return announced

    with warnings.catch_warnings(action="ignore"):  # torch's own, of a length that is too small
        explorer = sv.explore(DataLoader(Rows()))
        assert explorer._place.value == f"Batch 1 of {announced}"
        for _ in range(2 if announced == 3 else 3):
            assert not control(explorer, "Next").disabled
            control(explorer, "Next").click()
    assert explorer._place.value == "Batch 3 of 3" and control(explorer, "Next").disabled
    assert drawn(explorer) == ["3 3"]


def test_paging_leaves_a_seeded_run_as_it_was_and_repeats_no_draw():
    def collate(rows):
        return torch.randint(1, 10**6, (1, 3))

    before = torch.get_rng_state()
    explorer = sv.explore(DataLoader(range(4), shuffle=True, collate_fn=collate))
    first = drawn(explorer)
    control(explorer, "Next").click()
    assert drawn(explorer) != first and torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("view", ["auto", "labels", "aligned", "padded"])
def test_a_chosen_entry_is_drawn_alone(view):
    record = {"tokens": [[5, 6], [7, 0]], "tags": [[1, 2], [3, 0]], "length": [2, 1]}
    explorer = sv.explore(tf.data.Dataset.from_tensors(record), view=view)
    for entry, rows in [("tokens", ["5 6", "7"]), ("tags", ["1 2", "3"])]:
        control(explorer, "Entry").label = entry
        assert str(explorer).startswith(f"{entry}: 2 sequences") and drawn(explorer) == rows


@pytest.mark.parametrize("as_loader", [False, True])
def test_a_batch_that_is_not_clear_is_drawn_as_it_lies_under_its_question(as_loader):
    rows = [torch.arange(1, n + 1) for n in (5, 3, 2)]
    batch = torch.nn.utils.rnn.pad_sequence(rows)
    explorer = sv.explore(iter([batch]) if as_loader else batch)
    assert str(explorer) == str(sv.show(batch)) and "batch_first=" in explorer._image.value
    labels = {getattr(shown, "description", "") for shown in visible(explorer)}
    assert not labels & {"View", "Time step", "Rows, one a line"}
    assert drawn(sv.explore(batch, batch_first=False)) == ["1 2 3 4 5", "1 2 3", "1 2"]


@pytest.mark.parametrize(
    ("shape", "view"),
    [((512, 256), "padded"), ((40, 9, 5), "values"), ((3, 400), "labels"), ((99, 99), "labels")],
)
def test_a_picture_that_leaves_cells_out_points_to_the_checkbox(shape, view):
    ids = np.random.RandomState(0).randint(1, 99, shape)
    explorer = sv.explore({"input_ids": ids, "labels": ids} if view == "labels" else ids, view=view)
    assert "Zoom to cells" in str(explorer) and not re.search("rows=|times=", str(explorer))
    assert control(explorer, "Zoom to cells") in visible(explorer)


def test_a_list_of_batches_is_paged():
    explorer = sv.explore([{"input_ids": np.array([[n, n]])} for n in (1, 2)])
    control(explorer, "Next").click()
    assert drawn(explorer) == ["2 2"] and explorer._place.value == "Batch 2 of 2"


@pytest.mark.parametrize(
    "build",
    [
        lambda rows: rows.padded_batch(2),
        lambda rows: rows.ragged_batch(2),
        lambda rows: rows.map(lambda row: ({"ids": row}, 1)).padded_batch(2),
        lambda rows: rows,
        lambda _: tf.data.Dataset.from_tensor_slices(serialized([[1], [2, 3]])),
        lambda _: tf.data.Dataset.from_tensor_slices(serialized([[1], [2, 3]])).batch(2),
    ],
)
def test_endless_tf_datasets(build):
    rows = tf.data.Dataset.from_tensor_slices(ragged([[1], [2, 3]])).map(lambda row: row)
    explorer = sv.explore(build(rows).repeat())
    control(explorer, "Next").click()
    assert drawn(explorer)[:2] == ["1", "2 3"] and not explorer._message.value


@pytest.mark.parametrize("fault", ["RuntimeError: stack expects", "lengths[0] is 9"])
def test_a_faulty_batch_keeps_its_number_and_no_other_is_drawn_for_it(fault):
    def collate(rows):
        (n,) = rows
        if n == 2 and "stack" in fault:
            torch.stack([torch.ones(1), torch.ones(2)])
        return {"ids": torch.full((1, 3), n), "lengths": torch.tensor([9 if n == 2 else 1])}

    explorer = sv.explore(DataLoader([1, 2, 3], collate_fn=collate))
    for label, number in [("Next", 2), ("Next", 3), ("Previous", 2), ("Previous", 1)]:
        control(explorer, label).click()
        for view in ("ragged", "padded"):
            put(explorer, "View", view)
            assert explorer._place.value == f"Batch {number} of 3"
            if number == 2:
                assert fault in text_of(explorer._image) and "<svg" not in explorer._image.value
            else:
                assert drawn(explorer) == [str(number)]


def test_rows_that_came_before_an_error_are_not_lost():
    def rows():
        yield from (np.array([1]), np.array([2, 3]))
        raise OSError("disk")

    explorer = sv.explore(rows())
    assert drawn(explorer) == ["1", "2 3"] and "Not batched" in explorer._remark.value
    control(explorer, "Next").click()
    assert isinstance(explorer.error, OSError)


@pytest.mark.parametrize(
    ("wrap", "way_back"), [(iter, "cannot start"), (DataLoader, "Start again")]
)
def test_a_grey_button_has_its_reason(wrap, way_back):
    explorer = sv.explore(wrap([np.ones((2, 3), int)] * 10))
    previous, following = control(explorer, "Previous"), control(explorer, "Next")
    assert previous.disabled and "the first" in explorer._remark.value
    following.click()
    assert not explorer._remark.value
    while not following.disabled:
        following.click()
    assert "ended after 10" in explorer._remark.value
    while not previous.disabled:
        previous.click()
    assert explorer._place.value == "Batch 3 of 10" and way_back in explorer._remark.value


@pytest.mark.parametrize(
    "example",
    [
        lambda row: (row, 1),
        lambda row: (row, row + 1),
        lambda row: {"ids": row, "mask": tf.ones_like(row)},
        lambda row: ({"frames": tf.one_hot(row, 4)}, 1),
    ],
)
def test_an_unbatched_dataset_of_records_is_told_to_batch(example):
    rows = tf.data.Dataset.from_tensor_slices(ragged([[1], [2, 3]])).map(example)
    with pytest.raises(ValueError, match="padded_batch"):
        sv.explore(rows)
    assert sv.explore(rows.padded_batch(8)).error is None


def test_a_loader_that_gives_nothing_says_so():
    with pytest.raises(ValueError, match="gave no batch"):
        sv.explore(DataLoader([[1]], 2, drop_last=True))
