"""`attention`, against masks that are built cell by cell."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqviz as sv
from seqviz.drawing.scene import Cell, Raster

QUERY, KEY = np.ogrid[:6, :6]
CAUSAL = QUERY >= KEY
IDS = np.array([[0, 0, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6]])
LEFT = {"input_ids": IDS, "attention_mask": (IDS > 0) * 1}
REAL = IDS > 0


def found(report):
    return {(finding.code, finding.level) for finding in report.findings}


def additive(allowed, low=-np.inf):
    return np.where(allowed, 0, low).astype(np.float32)


def drawn(report, kind):
    blocks = report._picture._scene.blocks
    return [item for block in blocks for item in block.items if isinstance(item, kind)]


@pytest.mark.parametrize(
    ("mask", "keywords"),
    [
        (CAUSAL.tolist(), {}),
        (CAUSAL * 1, {}),
        (CAUSAL * 1.0, {}),
        (~CAUSAL, {"blocked": True}),
        (additive(CAUSAL), {"blocked": True}),
        (additive(CAUSAL, -1e4)[None], {}),
        (additive(CAUSAL)[None, None] - abs(QUERY - KEY), {}),
        (lambda batch, head, query, key: query >= key, {"size": 6}),
        (lambda batch, head, query, key: CAUSAL[query, key], {"size": (6, 6)}),
    ],
)
def test_every_form_of_one_mask_reads_the_same(mask, keywords):
    report = sv.attention(mask, causal=True, **keywords)
    assert report.sees.tolist() == [CAUSAL.tolist()] and not report.findings


def test_torch_masks_read_the_same():
    torch = pytest.importorskip("torch")
    from torch.nn.attention import flex_attention as flex

    causal, offsets = torch.tensor(CAUSAL), torch.tensor([0, 1, 2, 3, 4, 5])
    masks = [
        torch.nn.Transformer.generate_square_subsequent_mask(6),
        torch.zeros(1, 1, 6, 6).masked_fill(~causal, torch.finfo(torch.float32).min),
        torch.zeros(6, 6, dtype=torch.bfloat16).masked_fill(~causal, -1e4).requires_grad_(),
        flex.and_masks(lambda b, h, q, k: q >= k, lambda b, h, q, k: offsets[q] >= 0),
        lambda b, h, q, k: (q >= offsets).sum() > k,  # right for one cell, but not broadcast
        flex.create_block_mask(lambda b, h, q, k: q >= k, 1, 1, 6, 6, "cpu", BLOCK_SIZE=4),
    ]
    for mask in masks:
        assert sv.attention(mask, size=6).sees.tolist() == [CAUSAL.tolist()]
    listed = torch.tensor([[[1, 1]]]).int(), torch.tensor([[[[0, 0], [1, 0]]]]).int()
    blocks = flex.BlockMask.from_kv_blocks(*listed, BLOCK_SIZE=3)
    assert np.array_equal(sv.attention(blocks).sees[0], QUERY // 3 == KEY // 3)
    assert found(sv.attention(causal.float())) == {("mask-not-additive", "warning")}


@given(st.integers(0, 999), st.booleans(), st.sampled_from(["left", "right"]))
def test_findings_are_those_of_a_loop_over_the_cells(seed, causal, side):
    rng = np.random.default_rng(seed)
    lengths, documents = rng.integers(1, 6, 3), (rng.random((3, 5)) < 0.2).cumsum(1)
    real = np.arange(5)[:: -1 if side == "left" else 1] < lengths[:, None]
    mask = rng.random((3, 2, 5, 5)) < rng.choice([0.03, 0.5])
    expected, cells = {}, set()
    for row, query in np.argwhere(real).tolist():
        keys = np.flatnonzero(mask[row, :, query].any(0)).tolist()
        wrong = {
            "sees-padding": [k for k in keys if not real[row, k]],
            "sees-other-document": [
                k for k in keys if real[row, k] and documents[row, k] != documents[row, query]
            ],
            "sees-future": [k for k in keys if real[row, k] and causal and k > query],
        }
        cells |= {(row, query, key) for own in wrong.values() for key in own}
        wrong["sees-nothing"] = [head for head in mask[row, :, query] if not head.any()]
        for code in filter(wrong.get, wrong):
            expected.setdefault(code, set()).add(row)
    ids = np.arange(1, 16).reshape(3, 5) * real
    report = sv.attention(mask.reshape(6, 5, 5), ids, mask=real, documents=documents, causal=causal)
    assert np.array_equal(report.sees, mask.any(1))
    errors = [f for f in report.findings if f.level == "error" and f.code != "mask-inverted"]
    assert {f.code: set(f.rows) for f in errors} == expected
    crosses = [cell for cell in drawn(report, Cell) if cell.face.text == "×"]
    assert len(crosses) == len(cells) == repr(report._picture).replace("(×)", "").count("×")


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (CAUSAL & REAL[:, None], {("sees-nothing", "note")}),
        ((QUERY + 1 >= KEY) & REAL[:, None], {("sees-future", "error"), ("sees-nothing", "note")}),
        (CAUSAL & REAL[:, :, None], {("sees-padding", "error"), ("sees-nothing", "note")}),
        ((QUERY > KEY) & REAL[:, None], {("sees-nothing", "error"), ("sees-nothing", "note")}),
        ((CAUSAL & REAL[:, None])[:, -2:], set()),  # two new steps, after a cache
        (REAL[:, None], {("one-query", "note")}),
        (CAUSAL[None, -1:], {("sees-padding", "error"), ("one-query", "note")}),
    ],
)
def test_a_mask_is_held_against_its_batch(mask, expected):
    assert found(sv.attention(mask[:, None], LEFT, causal=True)) == expected


@pytest.mark.parametrize(
    ("mask", "level"),
    [
        (np.zeros((6, 6), bool), "error"),
        (QUERY > KEY, "error"),  # t0 sees nothing, yet it is seen, so it is no padding
        (CAUSAL & (QUERY != 3), "error"),
        (REAL[:, :, None] & CAUSAL, "error"),  # the padding mask on the query axis
        (np.stack([CAUSAL, CAUSAL & (QUERY != 3)])[None], "error"),  # in one head only
        (REAL[:, None] & CAUSAL, "note"),
    ],
)
def test_without_a_batch_only_a_step_that_nobody_sees_may_see_nothing(mask, level):
    assert found(sv.attention(mask, causal=True)) == {("sees-nothing", level)}


@pytest.mark.parametrize(
    ("mask", "keywords", "is_inverted"),
    [
        (1 - np.tri(6, dtype=int), {"causal": True}, True),
        (~CAUSAL, {}, True),
        (CAUSAL, {"blocked": True, "causal": True}, True),
        (~REAL[:, None, None], {"batch": LEFT}, True),
        (additive(~(CAUSAL & REAL[:, None])), {"batch": LEFT, "causal": True}, True),
        (QUERY > KEY, {}, False),  # its opposite would see only the future
        ((abs(QUERY - KEY) < 2) & (QUERY != 3), {}, False),
        (CAUSAL | True, {"batch": LEFT, "causal": True}, False),
        (np.zeros((6, 6), bool), {"causal": True}, False),
    ],
)
def test_a_faulty_mask_is_called_inverted_only_if_inverting_mends_it(mask, keywords, is_inverted):
    report = sv.attention(mask, **keywords)
    assert not report.ok
    assert (report.findings[0].code == "mask-inverted") == is_inverted
    if is_inverted:
        assert not any(finding.fix for finding in report.findings[1:])
        assert sv.attention(~report.sees, keywords.get("batch"), causal="causal" in keywords).ok


def test_a_query_with_no_key_is_marked_so_that_it_cannot_pass_for_a_token():
    report = sv.attention(CAUSAL & (QUERY != 3), IDS[1:], vocab="-abcdef")
    assert "»d« · · · · · ·" in str(report)


def test_cross_attention_has_queries_of_its_own():
    mask = REAL[:, None] & np.ones((9, 1), bool)
    assert not sv.attention(mask, LEFT).findings
    mask[0, -1] = mask[1, 4] = False
    levels = [(f.level, f.rows) for f in sv.attention(mask, LEFT).findings]
    assert levels == [("error", (1,)), ("note", (0,))]


@pytest.mark.parametrize(
    ("mask", "name"),
    [
        (CAUSAL, "causal"),
        (CAUSAL[-2:], "causal"),
        (CAUSAL | True, "full"),
        (QUERY == KEY, "only itself"),
        (CAUSAL & (QUERY - KEY < 3), "causal, window 3"),
        (CAUSAL & (QUERY // 2 == KEY // 2), "causal, within 3 blocks"),
        (CAUSAL & REAL[:, None], "causal; no query sees 2 keys"),
        (CAUSAL | (KEY < 3), "causal after a prefix"),
        (abs(QUERY - KEY) < 2, "window from t-1 to t+1"),
        (QUERY + 1 >= KEY, "all steps up to t+1"),
        (CAUSAL.T, "itself and later steps"),
        (CAUSAL & ((QUERY - KEY) % 2 == 0), None),
        (CAUSAL & ((QUERY != 5) | (KEY != 0)) & ((QUERY != 2) | (KEY != 0)), None),
    ],
)
def test_a_pattern_is_named_only_if_it_is_exact(mask, name):
    named = [line for line in str(sv.attention(mask)).splitlines() if line.startswith("Pattern")]
    assert named == [f"Pattern: {name}."] * bool(name)


def test_what_is_easy_to_miss_is_said():
    assert "blocked=True" in str(sv.attention(~CAUSAL, LEFT, causal=True))
    assert "blocked=True" not in str(sv.attention(CAUSAL))
    assert "none blocks" in str(sv.attention(additive(CAUSAL, -100)))
    assert "2 heads differ" in str(sv.attention(np.stack([CAUSAL, CAUSAL.T])[None]))
    assert "heads differ" not in str(sv.attention(np.stack([CAUSAL, CAUSAL])[None]))


def test_the_text_is_the_picture():
    report = sv.attention(CAUSAL, LEFT, vocab="-abcdef", rows=slice(1), times=slice(1, 4))
    grid = ["    (-) c d", "(-)   # · ·", "  c   × # ·", "  d   × # #"]
    assert "\n".join(grid) in str(report)


def test_one_fault_in_a_large_mask_is_drawn_where_it_is_and_can_be_zoomed():
    mask = np.tri(3000, dtype=bool)
    mask[1000, 2500] = True
    report = sv.attention(mask, causal=True)
    (marks,) = (r.pixels for r in drawn(report, Raster) if r.key and r.key[-1].ink == "fault")
    assert np.allclose(np.argwhere(marks) / len(marks), [[1 / 3, 5 / 6]], atol=0.02)
    zoomed = sv.attention(mask, causal=True, times=(slice(1000, 1001), slice(2499, 2502)))
    assert "t1000     ·     ×     ·" in str(zoomed)


def test_a_narrow_window_still_shows_in_the_text_of_a_large_mask():
    lines = str(sv.attention(np.eye(480, dtype=bool))).splitlines()
    assert "::::::" + "." * 42 in lines and "." * 42 + "::::::" in lines


def test_sees_is_that_of_the_mask_as_it_was():
    mask = CAUSAL.copy()
    report = sv.attention(mask)
    mask[:] = False
    assert np.array_equal(report.sees[0], CAUSAL)


def test_sees_is_built_on_request_and_within_a_limit():
    report = sv.attention(lambda batch, head, query, key: key < 9, size=10_001)
    with pytest.raises(ValueError, match="100,000,000 cells"):
        _ = report.sees


@pytest.mark.parametrize(
    ("arguments", "keywords", "words"),
    [
        ((np.ones(6, bool),), {}, "2 to 4 axes"),
        (("causal",), {}, "no array of numbers"),
        (([[1, 0], [1]],), {}, "no array of numbers"),
        ((np.where(CAUSAL, np.nan, -np.inf),), {}, "0 \\* -inf"),
        ((QUERY + KEY,), {}, "holds 10"),
        ((CAUSAL[:, :5], LEFT), {}, "2 rows of 6 steps"),
        ((np.stack([CAUSAL] * 3), LEFT), {}, "2 rows of 6 steps"),
        ((REAL, LEFT), {}, "padding mask"),
        ((CAUSAL, IDS, [0, 0]), {}, "No row"),
        ((CAUSAL,), {"size": 7}, "size is 7"),
        ((CAUSAL,), {"pad": 0}, "none was given"),
        ((lambda b, h, q, k: q >= k,), {}, "size=128"),
        ((lambda b, h, q, k: 1 / 0,), {"size": 65_537}, "past the limit"),
        ((np.broadcast_to(True, (99, 9999, 9999)),), {}, "past the limit"),
        ((lambda q, k: q >= k,), {"size": 6}, "mask_mod\\(batch, head, query, key\\)"),
        ((lambda b, h, q, k: q - k,), {"size": 6}, "returned int64"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, keywords, words):
    with pytest.raises((TypeError, ValueError), match=words):
        sv.attention(*arguments, **keywords)


def test_masks_on_a_gpu(cuda):
    torch = pytest.importorskip("torch")
    causal = torch.tensor(CAUSAL).cuda()
    for mask in (causal, lambda batch, head, query, key: causal[query, key]):
        assert sv.attention(mask, size=6).sees.tolist() == [CAUSAL.tolist()]
