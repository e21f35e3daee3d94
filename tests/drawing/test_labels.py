"""The views "labels" and "documents", on batches from the real collators."""

import re
from xml.dom import minidom

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seqviz as sv
from seqviz.core.reading import ReadOptions, read
from seqviz.drawing.scene import MAX_WIDTH, Cell, Label, Raster
from seqviz.drawing.views import VIEWS, Options, draw
from tests.pictures import assert_tidy, cells, pixels_of, placed, tokens

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")
TEXTS = ["the cat sat\n", "café", "the dog saw the cat"]


def trained_on_the_spot(model):
    model.train_from_iterator(TEXTS * 3, special_tokens=["</s>"], show_progress=False)
    backend = tokenizers.Tokenizer.from_str(model.to_str())
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="</s>", pad_token="</s>"
    )


@pytest.fixture(scope="module")
def tokenizer():
    return trained_on_the_spot(tokenizers.ByteLevelBPETokenizer())


def examples(tokenizer):
    return [{"input_ids": [*tokenizer.encode(text), tokenizer.eos_token_id]} for text in TEXTS]


def chat(rows, width):
    """Rows that are read for a third of their length, and trained from there."""
    lengths = np.linspace(width, width // 2, rows).astype(int)[:, None]
    real = np.arange(width) < lengths
    ids = (np.arange(rows * width).reshape(rows, width) % 97 + 3) * real
    labels = np.where(real & (np.arange(width) >= lengths // 3), ids, -100)
    return {"input_ids": ids, "attention_mask": real.astype(int), "labels": labels}


def test_pad_as_end_token_is_seen_never_to_be_trained(tokenizer):
    collator = transformers.DataCollatorForLanguageModeling(tokenizer, False, return_tensors="np")
    assert str(sv.show(collator(examples(tokenizer)), vocab=tokenizer)).startswith(
        "7 of 13 tokens are trained; the end token in 0 of 3 rows\n\n"
        "#0  the [␣cat ␣sat \\n] </s> (1 × </s>)   3 trained\n"
        "#1  café </s> (4 × </s>)   0 trained\n"
        "#2  the [␣dog ␣saw ␣the ␣cat] </s>   4 trained\n"
    )


def test_tokens_are_decoded(tokenizer):
    pieces = trained_on_the_spot(tokenizers.SentencePieceBPETokenizer())
    for own, text in [(tokenizer, "the café"), (pieces, "the cat")]:
        for vocab in (own, own.get_vocab(), own.backend_tokenizer):
            spelled = tokens(sv.show([own.encode(text)], vocab=vocab)).values()
            assert "".join(spelled).replace("␣", " ").strip() == text
    for vocab in (["był", "Ã©", "Ġ", "語"], ["▁a", "<0x0A>"]):
        spelled = tokens(sv.show([list(range(len(vocab)))], vocab=vocab)).values()
        assert list(spelled) in (["był", "Ã©", "Ġ", "語"], ["␣a", "\\n"])


def test_shifted_labels_underline_the_token_that_they_name():
    batch = {"input_ids": np.array([[5, 6, 7, 8]]), "labels": np.array([[-100, 7, 8, -100]])}
    assert [cell.face.text for cell in cells(sv.show(batch)) if cell.face.underlined] == ["7", "8"]


def test_tags_stand_under_their_words():
    batch = {"input_ids": np.array([[1, 2, 3]]), "labels": np.array([[-100, 1, 0]])}
    picture = sv.show(batch, vocab=["_", "[CLS]", "Paris", "is"], tags=["O", "PLACE"])
    under = {
        cell.face.text: label.text
        for cell in placed(picture, Cell)
        for label in placed(picture, Label)
        if label.x == cell.x + cell.width / 2 and 0 < label.y - cell.y - cell.height < 15
    }
    assert under == {"Paris": "PLACE", "is": "O"}


@pytest.mark.parametrize(("read_as", "drawn"), [(1, "[[MASK]/cat]"), (3, "[sat/2]")])
def test_a_label_is_spelled_only_under_a_mask_token(read_as, drawn):
    ids, labels = np.array([[4, 4, read_as, 4, 4]]), np.array([[-100, -100, 2, -100, -100]])
    vocab = ["_", "[MASK]", "cat", "sat", "the"]
    assert drawn in str(sv.show({"input_ids": ids, "labels": labels}, vocab=vocab))


@pytest.mark.parametrize("rows", [20, 100])
def test_the_overview_keeps_the_three_kinds(rows):
    batch = chat(rows, 600)
    picture = sv.show(batch)
    images = list(placed(picture, Raster))
    faces = np.array([(face.padding, face.tint == 1) for face in images[0].key])
    padding, trained = faces[np.vstack([image.pixels for image in images])].transpose(2, 0, 1)
    assert np.array_equal(padding, batch["attention_mask"] == 0)
    assert np.array_equal(trained, batch["labels"] != -100)
    assert str(picture).startswith(f"{trained.sum():,} of {(~padding).sum():,} tokens are trained")
    zoomed = sv.show(batch, rows=slice(0, 1), times=slice(198, 202))
    assert [cell.face.underlined for cell in cells(zoomed)] == [False, False, True, True]


@pytest.mark.parametrize("rows", [1, 8, 16])
def test_long_rows_are_folded_around_their_borders(rows):
    ids = np.tile(np.arange(1, 651), (rows, 1))
    ids[:, 600:] = 0
    batch = {"input_ids": ids, "attention_mask": ids > 0, "labels": np.where(ids > 400, ids, -100)}
    picture = sv.show(batch)
    assert picture._scene.height < 900
    line = r"#\d+  (1 2 3 .*)… (\d+) …(.* 399 400) \[(401 402 .*)… (\d+) …(.* 599 600)\] \(50 × 0\)"
    found = re.findall(line, str(picture))
    assert len(found) == rows
    for start, folded, end in found[0][:3], found[0][3:]:
        assert int(start.split()[-1]) + int(folded) + 1 == int(end.split()[0])
    unfolded = sv.show(batch, rows=slice(0, 1), times=slice(0, 600))
    assert list(tokens(unfolded).values()) == [str(id_) for id_ in range(1, 601)]


def test_folded_words_run_together_and_keep_the_space_at_a_border(tokenizer):
    ids = np.array([tokenizer.encode("the dog saw" + " the cat" * 300)])
    picture = sv.show(
        {"input_ids": ids, "labels": np.where(ids == ids[0, 1], -100, ids)}, vocab=tokenizer
    )
    assert "#0  the dog [␣saw the cat the cat" in str(picture)


def test_the_text_of_bars_gives_the_length_of_each_span():
    assert "#0  200, [400]   400 trained" in str(sv.show(chat(100, 600)))


def test_documents_have_a_colour_each_and_the_collators_positions_and_offsets(tokenizer):
    flatten = transformers.DataCollatorWithFlattening(return_flash_attn_kwargs=True)
    batch = flatten(examples(tokenizer), return_tensors="np")
    picture = sv.show(batch, vocab=tokenizer)
    words, labels = list(placed(picture, Cell)), list(placed(picture, Label))
    below = [int(label.text) for label in labels if label.style == "small"]
    above = [int(label.text) for label in labels if label.style == "strong"]
    assert below == batch["position_ids"][0].tolist()
    assert above == batch["cu_seq_lens_q"][:-1].tolist()
    assert [word.face.ink for word in words] == (np.cumsum(np.array(below) == 0) - 1).tolist()
    assert [word.face.underlined for word in words] == (batch["labels"][0] != -100).tolist()


def test_a_large_batch_changes_colour_where_a_document_starts():
    documents = np.cumsum(np.random.default_rng(0).random((40, 500)) < 0.02, axis=1)
    picture = sv.show(np.arange(1, 20_001).reshape(40, 500), documents=documents)
    (image,) = placed(picture, Raster)
    assert np.array_equal(np.diff(image.pixels) != 0, np.diff(documents) != 0)


@given(
    st.sampled_from([1, 3, 30]),
    st.sampled_from([6, 70, 900]),
    st.sampled_from(["labels", "documents"]),
    st.sampled_from([None, slice(2, 5)]),
)
@settings(max_examples=20)
def test_nothing_overlaps_or_spills(rows, width, view, times):
    scene = sv.show(chat(rows, width), view=view, times=times)._scene
    assert_tidy(scene)
    assert scene.width <= MAX_WIDTH + 5


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("rows", "width"), [(2, 6), (8, 2000), (600, 900)])
def test_one_marked_cell_shows_in_every_view_and_size(view, rows, width):
    batch, marks = read(chat(rows, width), None, ReadOptions()), np.zeros((rows, width), bool)
    marks[1, 1] = True
    each = [Options(view, marks={"fault": marks} if f is batch.main else {}) for f in batch.fields]
    picture = sv.Picture(draw(batch, each))
    assert (abs(pixels_of(picture) - (0xC8, 0x4A, 0)).max(axis=2) < 12).sum() > 50
    assert "»" in str(picture)


def test_a_rows_note_counts_its_scored_padding():
    batch = chat(2, 6)
    assert "2 trained + 3 pads" in str(sv.show(batch | {"labels": batch["input_ids"]}))


def test_the_key_of_a_dict_stays_text(tmp_path):
    batch = {"ids\x1b": np.array([[5, 6, 7, 8]]), "position_ids": np.array([[0, 1, 0, 1]])}
    sv.show(batch).save(tmp_path / "batch.svg")
    assert "ids\\x1b[0, 1]" in minidom.parse(str(tmp_path / "batch.svg")).toxml()


def test_labels_need_labels():
    with pytest.raises(ValueError, match="has no labels"):
        sv.show([[1, 2]], view="labels")
