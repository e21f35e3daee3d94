"""A query-by-key mask is read by `show`, `describe` and `check` as `attention` reads it."""

import numpy as np
import pytest

import seqviz as sv

CAUSAL = np.tri(4, dtype=bool)
IDS = np.array([[9, 9, 3, 4], [1, 2, 3, 4], [9, 5, 6, 7]])  # padded on the left with 9
REAL = IDS != 9


def additive(allowed):
    return np.where(allowed, 0, np.finfo(np.float32).min).astype(np.float32)


def faults(report):
    return {
        (f.code, f.level) for f in report.findings if f.level != "note" and f.code != "left-padded"
    }


@pytest.mark.parametrize(
    ("name", "mask", "line"),
    [
        ("attention_mask", additive(CAUSAL & REAL[:, None])[:, None], "  3   ·   · # ·"),
        ("attention_mask", CAUSAL & REAL[:, None], "  3   ·   · # ·"),
        ("attn_mask", ~(CAUSAL & REAL[:, None]).repeat(2, 0), "  3   ·   · # ·"),
        ("attention_mask", additive(REAL)[:, None, None], "q0   ·   · # #"),
    ],
)
def test_keys_that_no_query_sees_are_the_padding(name, mask, line):
    record = {"input_ids": IDS, name: mask}
    assert np.array_equal(sv.describe(record).mask, REAL)
    assert line in repr(sv.show(record)) and not faults(sv.check(record))


def test_a_mask_that_hides_no_key_says_nothing_of_the_padding():
    record = {"input_ids": IDS * REAL, "attention_mask": additive(CAUSAL)[None, None]}
    assert np.array_equal(sv.describe(record).mask, REAL)
    assert faults(sv.check(record)) == {("sees-padding", "warning")}
    assert faults(sv.check(record, pad=0)) == {("sees-padding", "error")}


def test_a_padding_mask_beside_it_is_combined_with_it():
    record = {"input_ids": IDS, "attn_mask": additive(CAUSAL), "key_padding_mask": ~REAL}
    assert "  3   ·   · # ·" in repr(sv.show(record)) and not faults(sv.check(record))


def test_a_mask_that_cannot_be_read_or_does_not_fit_is_not_passed_over():
    record = {"input_ids": IDS[1:], "attention_mask": np.where(CAUSAL, np.nan, -np.inf)[None, None]}
    assert faults(sv.check(record)) == {("mask-invalid", "error")}
    assert "attention_mask is not drawn" in repr(sv.show(record))
    cached = sv.check({"input_ids": IDS[:, 2:], "attention_mask": CAUSAL[None, None, 2:]})
    assert cached.ok and "mask-shape" in {finding.code for finding in cached.findings}
    other_width = {"input_ids": IDS[:, 2:], "attention_mask": CAUSAL[None, None]}
    assert faults(sv.check(other_width)) == {("mask-shape", "warning")}


def test_one_mask_for_all_rows_leaves_the_padding_to_the_model():
    report = sv.check({"input_ids": IDS * REAL, "attn_mask": additive(CAUSAL)}, pad=0)
    assert ("sees-padding", "note") in {(f.code, f.level) for f in report.findings}
    for_each_row = {"input_ids": IDS * REAL, "attn_mask": np.stack([~CAUSAL] * 3)}
    assert ("sees-padding", "warning") in faults(sv.check(for_each_row, pad=0))


def test_check_finds_documents_that_see_each_other():
    record = {"input_ids": IDS[1:2], "position_ids": np.array([[0, 1, 0, 1]])}
    mask = CAUSAL[None, None].copy()
    assert faults(sv.check({**record, "attention_mask": mask})) == {
        ("sees-other-document", "error")
    }
    mask[..., 2:, :2] = False
    assert not faults(sv.check({**record, "attention_mask": mask}))


@pytest.mark.parametrize(
    "mask",
    [additive(CAUSAL), additive(CAUSAL)[None, None], CAUSAL[None, None], CAUSAL[None, None] * 1.0],
)
def test_a_bare_mask_is_drawn_as_queries_by_keys(mask):
    assert "t1  #  #  ·  ·" in repr(sv.show(mask))
    assert "Padded" in repr(sv.show(mask, view="padded", time_axis=1))


def test_a_square_padding_mask_is_still_a_batch():
    assert "Padded" in repr(sv.show(CAUSAL))


def test_an_inverted_mask_is_named_and_gives_no_padding():
    report = sv.check({"input_ids": IDS[1:], "attention_mask": ~CAUSAL[None, None]})
    assert report.findings[0].code == "mask-inverted" and not report.ok
    assert "left-padded" not in {finding.code for finding in report.findings}
