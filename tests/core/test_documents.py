"""Rows that hold several documents, from each entry that can say so."""

import re

import numpy as np
import pytest
import tensorflow as tf
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import seqviz as sv

ROWS = st.lists(st.lists(st.integers(2, 4), min_size=1, max_size=3), min_size=1, max_size=3)


def packed(rows, side="right"):
    """Every description of rows of documents of these lengths, and the document of each step."""
    width = max(map(sum, rows)) + 1

    def table(per_document, fill):
        held = [[v for i, n in enumerate(row) for v in per_document(i, n)] for row in rows]
        gaps = [[fill] * (width - len(row)) for row in held]
        return np.array(
            [r + g if side == "right" else g + r for r, g in zip(held, gaps, strict=True)]
        )

    documents = table(lambda i, n: [i] * n, -1)
    every = documents + 9 * np.arange(len(rows))[:, None]
    cells = np.flatnonzero(np.diff(every.ravel())) + 1
    sources = {
        "position_ids": table(lambda i, n: range(n), 0),
        "pos_ids": table(lambda i, n: range(2, n + 2), 1),
        "seq_idx": every,
        "document_ids": documents + 1,
        "cu_seqlens": np.cumsum([0, *(n for row in rows for n in row)]),
        "cu_seq_lens_q": np.array([0, *cells, every.size, every.size]),
        "seq_lengths": rows,
    }
    return table(lambda i, n: range(5, n + 5), 0), sources, documents


@pytest.mark.parametrize("source", packed([[2]])[1])
@settings(max_examples=15)
@given(
    ROWS,
    st.sampled_from(["right", "left"]),
    st.sampled_from([np.asarray, torch.tensor, tf.constant]),
    st.booleans(),
)
def test_any_one_entry_gives_the_documents(source, rows, side, container, masked):
    ids, sources, documents = packed(rows, side)
    given = sources[source] if source == "seq_lengths" else container(sources[source])
    batch = {"input_ids": container(ids), source: given}
    if masked or side == "left":
        batch["attention_mask"] = container(documents >= 0)
    layout = sv.describe(batch)
    assert layout.documents.tolist() == documents.tolist()
    assert layout.lengths.tolist() == list(map(sum, rows))


IDS, SOURCES, DOCUMENTS = packed([[3, 2], [4]])
TEXT = {"input_ids": IDS, "attention_mask": DOCUMENTS >= 0}


@pytest.mark.parametrize(
    ("batch", "how"),
    [
        (IDS, {"documents": DOCUMENTS}),
        (IDS.T, {"documents": DOCUMENTS.T, "batch_first": False}),
        ({**TEXT, "segment_ids": DOCUMENTS + 1}, {"documents": "segment_ids"}),
        ({**TEXT, **SOURCES}, {}),
        ({**TEXT, "position_ids": SOURCES["position_ids"] * 0 + 3}, {"documents": DOCUMENTS}),
    ],
)
def test_the_keyword_and_entries_that_agree(batch, how):
    assert sv.describe(batch, **how).documents.tolist() == DOCUMENTS.tolist()


@pytest.mark.parametrize("rows", [1, 2])
def test_an_end_token_0_is_neither_padding_nor_a_sign_of_time_first(rows):
    batch = {
        "input_ids": np.array([[5, 6, 0, 7, 0]] * rows),
        "position_ids": np.array([[0, 1, 2, 0, 1]] * rows),
    }
    assert sv.describe(batch).documents.tolist() == [[0, 0, 0, 1, 1]] * rows


def test_a_last_document_of_two_equal_tokens_is_not_taken_for_padding():
    ids, positions = np.array([[7, 5, 6, 7, 7]]), np.array([[0, 1, 2, 0, 1]])
    assert sv.describe({"input_ids": ids, "position_ids": positions}).lengths.tolist() == [5]
    positions[0, -1] = 0  # as TRL pads
    assert sv.describe({"input_ids": ids, "position_ids": positions}).lengths.tolist() == [3]


def test_rows_of_one_value_are_not_padding():
    assert sv.describe(np.ones((2, 6), int), documents=DOCUMENTS).padding_share == 0


def test_rows_that_are_not_padded_yet():
    batch = {"input_ids": [[5, 6, 7, 5, 6], [5, 6, 7, 8]], "seq_lengths": [[3, 2], [4]]}
    assert sv.describe(batch).documents.tolist() == DOCUMENTS[:, :5].tolist()
    flat = {"input_ids": torch.arange(1, 6), "cu_seqlens": torch.tensor([0, 3, 5])}
    assert sv.describe(flat).documents.tolist() == DOCUMENTS[:1, :5].tolist()


@pytest.mark.parametrize(
    "entry",
    [
        {"segment_ids": DOCUMENTS.clip(0)},
        {"position_ids": np.arange(6)[None]},
        {"position_ids": np.where(DOCUMENTS >= 0, np.arange(6), 1)},
        {"seq_lengths": np.array([5, 4])},
    ],
)
def test_what_does_not_pack_rows(entry):
    assert sv.describe({**TEXT, **entry}).documents.tolist() == DOCUMENTS.clip(max=0).tolist()


@pytest.mark.parametrize(
    ("code", "entry"),
    [
        ("offsets-invalid", {"cu_seqlens": np.array([3, 5, 9])}),
        ("offsets-invalid", {"cu_seqlens": np.array([0, 3, 20, 9])}),
        ("offsets-invalid", {"cu_seqlens": np.array([0, 3, 5, 10])}),
        ("offsets-invalid", {"cu_seqlens": np.array([0, 2.5, 9])}),
        ("offsets-invalid", {"cu_seqlens": np.array([0, np.nan, 9])}),
        ("offsets-invalid", {"cu_seqlens": np.array([0, 2**62])}),
        ("offsets-invalid", {"cu_seqlens": np.zeros(0, int)}),
        ("offsets-invalid", {"cu_seqlens": [[0, 3, 5], [0, 4]]}),
        ("offsets-invalid", {"cu_seqlens": ["0", "9"]}),
        ("documents-disagree", {**SOURCES, "cu_seqlens": np.array([0, 2, 5, 9])}),
        ("positions-invalid", {"position_ids": SOURCES["position_ids"][:, :4]}),
        ("positions-invalid", {"position_ids": SOURCES["position_ids"] - 1}),
        ("positions-invalid", {"position_ids": SOURCES["position_ids"] / 2}),
        ("documents-invalid", {"seq_idx": np.arange(12).reshape(2, 6) % 2}),
        ("documents-invalid", {"seq_lengths": [[3, 3], [4]]}),
        ("documents-invalid", {"seq_lengths": [[7, -2], [4]]}),
        ("documents-invalid", {"seq_lengths": [[3, 2]]}),
    ],
)
def test_a_malformed_entry_is_a_finding_of_check_and_an_error_elsewhere(code, entry):
    report = sv.check({**TEXT, **entry})
    assert [(f.code, f.level) for f in report.findings if f.level != "note"] == [(code, "error")]
    with pytest.raises(ValueError, match=r"entry '|position"):
        sv.show({**TEXT, **entry})


@pytest.mark.parametrize("offsets", [[0, 3, 8], [0, 2, 5, 9]], ids=["invalid", "disagreeing"])
def test_the_printed_code_mends_the_borders(offsets):
    ids, positions = np.arange(5, 14)[None], np.array([[0, 1, 2, 0, 1, 0, 1, 2, 3]])
    batch = {"input_ids": ids, "position_ids": positions, "cu_seqlens": np.array(offsets)}
    (finding,) = sv.check(batch).findings
    made = {"np": np, "lengths": [3, 2, 4], "positions": positions[0]}
    exec("\n".join(re.findall(r"\w+ = np\..*?\]\)", finding.fix)), made)
    batch |= {"position_ids": made["positions"][None], "cu_seqlens": made["offsets"]}
    assert not sv.check(batch).findings
    assert sv.describe(batch).documents.tolist() == [[0, 0, 0, 1, 1, 2, 2, 2, 2]]


@pytest.mark.parametrize("positions", [[0, 1, 2, 1, 2, 0], [0] * 6])
def test_positions_that_only_their_model_understands_give_no_documents(positions):
    batch = {**TEXT, "position_ids": np.array([positions] * 2)}
    assert sv.describe(batch).documents.max() == 0
    assert "no documents were read" in sv.describe(batch).assumptions[0]
    assert [f.code for f in sv.check(batch).findings] == ["positions-unclear"]
