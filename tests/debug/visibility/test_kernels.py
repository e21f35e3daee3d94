"""What `attention` says of a mask is what the kernel that it names does with that mask."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.attention import flex_attention as flex
from torch.nn.attention.bias import causal_lower_right, causal_upper_left

import seqviz as sv

CAUSAL = torch.ones(4, 4, dtype=torch.bool).tril()
IDS = torch.tensor([[0, 0, 3, 4], [1, 2, 3, 4]])
BATCH = {"input_ids": IDS, "attention_mask": (IDS > 0).long()}
RIGHT = CAUSAL & (IDS > 0)[:, None] | torch.eye(4, dtype=torch.bool)


def levels(report):
    return {finding.code: finding.level for finding in report.findings}


def additive(allowed):
    return torch.zeros(allowed.shape).masked_fill(~allowed, -torch.inf)


def seen_by(kernel, rows, heads, queries, keys):
    """With equal scores, and a value that names each key, the output is the attention weights."""
    query, key = torch.zeros(rows, heads, queries, keys), torch.zeros(rows, heads, keys, keys)
    return (kernel(query, key, key + torch.eye(keys)) > 0).any(1).numpy()


def seen_by_sdpa(mask, *shape):
    return seen_by(lambda *inputs: F.scaled_dot_product_attention(*inputs, mask), *shape)


@given(
    st.integers(0, 999), st.sampled_from([(), (3,), (1,), (2, 1), (1, 3), (2, 3)]), st.booleans()
)
def test_sdpa_sees_what_is_drawn(seed, leading, as_floats):
    mask = torch.rand(*leading, 4, 4, generator=torch.Generator().manual_seed(seed)) < 0.3
    mask = additive(mask) if as_floats else mask
    assert np.array_equal(sv.attention(mask, BATCH).sees, seen_by_sdpa(mask, 2, 3, 4, 4))


@given(st.integers(0, 999), st.sampled_from([(), (6,)]))
def test_multihead_attention_sees_what_is_drawn(seed, leading):
    hidden = torch.rand(*leading, 4, 4, generator=torch.Generator().manual_seed(seed)) < 0.7
    hidden &= ~torch.eye(4, dtype=torch.bool)
    x = torch.zeros(2, 4, 3)
    weights = torch.nn.MultiheadAttention(3, 3, batch_first=True)(x, x, x, attn_mask=hidden)[1]
    report = sv.attention(hidden, BATCH, blocked=True)
    assert np.array_equal(report.sees, weights > 0) and "mask-axes" not in levels(report)


@pytest.mark.parametrize("bias", [causal_lower_right, causal_upper_left])
def test_the_causal_bias_of_a_cache(bias):
    report = sv.attention(bias(3, 5), causal=True)
    assert np.array_equal(report.sees, seen_by_sdpa(bias(3, 5), 1, 1, 3, 5))
    assert not report.findings


def test_three_axes_get_a_note_as_sdpa_takes_the_rows_for_heads():
    report = sv.attention(RIGHT, BATCH, causal=True)
    assert report.ok and levels(report) == {"mask-axes": "note"}
    assert not np.array_equal(report.sees, seen_by_sdpa(RIGHT, 2, 2, 4, 4))
    assert np.array_equal(report.sees, seen_by_sdpa(RIGHT[:, None], 2, 2, 4, 4))


def test_floats_of_0_and_1_block_nothing():
    assert seen_by_sdpa(CAUSAL.float(), 1, 1, 4, 4).all()
    report = sv.attention(CAUSAL.float(), causal=True)
    assert not report.ok and levels(report) == {"mask-not-additive": "warning"}
    assert sv.attention(torch.ones(4, 4)).ok


def test_the_kernels_that_are_named_for_a_pad_query_with_no_key():
    allowed, x = CAUSAL & (IDS[0] > 0), torch.ones(1, 1, 4, 2)
    assert levels(sv.attention(allowed, IDS[:1], [2], side="left")) == {"sees-nothing": "note"}
    assert not F.scaled_dot_product_attention(x, x, x, allowed)[0, 0, 0].any()
    layer = torch.nn.MultiheadAttention(2, 1, batch_first=True)
    assert layer(*[x[0]] * 3, attn_mask=~allowed)[0][0, 0].isnan().all()


@pytest.mark.parametrize("kernel", ["eager", "sdpa"])
def test_documents_in_transformers(kernel):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 8, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=9, num_hidden_layers=1, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation=kernel)
    packed = {"input_ids": IDS[1:], "position_ids": torch.tensor([[0, 1, 0, 1]])}
    apart = (CAUSAL & (torch.arange(4)[:, None] // 2 == torch.arange(4) // 2))[None, None]

    def leaks(batch):
        alone = model(IDS[1:, 2:]).logits
        return not torch.allclose(model(**batch, use_cache=False).logits[:, 2:], alone, atol=1e-6)

    for mask, expected, does_leak in [
        (None, {}, False),
        (additive(apart), {}, False),
        (apart, {"mask-boolean": "note"}, kernel == "eager"),
        (torch.ones(1, 4, dtype=torch.long), {"mask-joins-documents": "warning"}, True),
    ]:
        batch = packed if mask is None else packed | {"attention_mask": mask}
        assert leaks(batch) == does_leak
        assert {c: v for c, v in levels(sv.check(batch)).items() if "mask-" in c} == expected


def causal(batch, head, query, key):
    return query >= key


@pytest.mark.parametrize(
    "mod",
    [
        lambda b, h, q, k: (q >= k) | (h == 1),
        lambda b, h, q, k: (q >= k) | (h % 2 != 0),
        lambda b, h, q, k: q + torch.tensor([0, 1])[h] >= k,
        flex.or_masks(causal, lambda b, h, q, k: q + h >= k),
    ],
)
def test_a_mask_mod_that_uses_the_head_is_not_passed_on_head_0(mod):
    for mask in (mod, flex.create_block_mask(mod, None, None, 4, 4, "cpu")):
        assert levels(sv.attention(mask, size=4, causal=True)) == {"heads-untested": "warning"}
        report = sv.attention(mask, size=(1, 2, 4, 4), causal=True)
        assert levels(report) == {"sees-future": "error"}
        assert np.array_equal(report.sees, flex.create_mask(mod, 1, 2, 4, 4, "cpu").any(1))


def test_a_mask_mod_that_uses_the_row_is_not_passed_on_row_0():
    prefixes = torch.tensor([0, 2])
    mod = flex.or_masks(causal, lambda b, h, q, k: k < prefixes[b])
    assert levels(sv.attention(mod, size=4, causal=True)) == {"rows-untested": "warning"}
    assert levels(sv.attention(mod, IDS, [4, 4], causal=True)) == {"sees-future": "error"}
    for plain in (flex.and_masks(causal), flex.or_masks(causal), flex.noop_mask):
        assert not sv.attention(plain, size=4).findings


def test_a_full_block_is_seen_whatever_the_mask_mod_says():
    ids = IDS.flip(0)

    def mod(batch, head, query, key):
        return (query >= key) & (ids[batch, key] > 0) | (query == key)

    # Made for row 0 alone, the lower left block is full. In row 1, its keys are padding.
    for_row_0 = flex.create_block_mask(mod, None, None, 4, 4, "cpu", BLOCK_SIZE=2)
    report = sv.attention(for_row_0, ids, [4, 2], side="left")
    assert levels(report) == {"sees-padding": "error", "mask-blocks": "note"}
    assert report.sees[1].tolist() == [[1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 0], [1, 1, 1, 1]]
    for_both = flex.create_block_mask(mod, 2, None, 4, 4, "cpu", BLOCK_SIZE=2)
    report = sv.attention(for_both, ids, [4, 2], side="left")
    assert not report.findings and np.array_equal(report.sees, RIGHT.flip(0))
