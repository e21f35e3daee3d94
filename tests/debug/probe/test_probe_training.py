"""The trials for documents, `causal=True` and `train=True`."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import seqviz as sv
from tests.debug.probe import probe_cases as cases
from tests.debug.probe.probe_cases import over_time, real, zeroed

m, (X, N) = cases.layers(), cases.batch()


def faults(report):
    return [(f.code, f.cause) for f in report.findings if f.level != "note"]


def packed(sizes, width=None):
    """Ids, and every entry that can say where their documents are."""
    width, generator = width or max(map(sum, sizes)), torch.Generator().manual_seed(0)

    def padded(rows, value):
        return torch.stack([F.pad(row, (0, width - len(row)), value=value) for row in rows])

    ids = padded([torch.randint(1, 20, (sum(row),), generator=generator) for row in sizes], 0)
    return {"input_ids": ids, "attention_mask": (ids != 0).long()}, {
        "position_ids": padded([torch.cat([*map(torch.arange, row)]) for row in sizes], 0),
        "document_ids": padded(
            [torch.arange(len(row)).repeat_interleave(torch.tensor(row)) for row in sizes], -1
        ),
        "cu_seqlens": torch.tensor([0, *(n for row in sizes for n in row)]).cumsum(0),
        "seq_lengths": [list(row) for row in sizes],
    }


def numbers(name, entry, is_real):
    """Each step's document, from one entry."""
    if name in ("position_ids", "document_ids"):
        return (entry == 0).cumsum(1) if name == "position_ids" else entry
    sizes = entry.diff() if name == "cu_seqlens" else torch.tensor([n for r in entry for n in r])
    found = torch.arange(len(sizes)).repeat_interleave(sizes)
    return torch.full(is_real.shape, -1).masked_scatter(is_real, found)


@pytest.mark.parametrize("sizes", [[(5, 8, 3)], [(3, 4), (2, 2, 3)], [(3, 4, 2), (5,), (1, 3)]])
@pytest.mark.parametrize("name", ["position_ids", "document_ids", "cu_seqlens", "seq_lengths"])
@pytest.mark.parametrize("apart", [True, False])
def test_attention_must_stay_inside_a_document(sizes, name, apart):
    def model(batch):
        is_real = batch["attention_mask"].bool()
        document = numbers(name, batch[name], is_real)
        allowed = ((document[:, None] == document[..., None]) | (not apart)) & is_real[:, None]
        return cases.attend(
            m, m.tokens(batch["input_ids"]), None, attn_mask=~allowed.repeat_interleave(2, 0)
        )

    batch, entries = packed(sizes)
    report = sv.probe(model, batch | {name: entries[name]})
    assert faults(report) == [("depends-on-documents", "document-attention")] * (not apart), report
    assert report.layer == (None if apart else "mha")


@pytest.mark.parametrize(
    ("model", "cause", "layer"),
    [
        (lambda x: m.gru(m.tokens(x))[0], "document-state", "gru"),
        (lambda x: over_time(m.conv, m.tokens(x)), "document-state", "conv"),
        (
            lambda x: m.tokens(x) + m.positions(torch.arange(x.size(1))),
            "document-positions",
            "positions",
        ),
        (lambda x: (e := m.tokens(x)) + 1e-3 * e.cumsum(1), None, None),
    ],
)
def test_how_documents_meet_is_named(model, cause, layer):
    batch, entries = packed([(5, 8, 3)])
    report = sv.probe(model, batch["input_ids"], documents=entries["document_ids"])
    assert (faults(report), report.layer) == ([("depends-on-documents", cause)], layer), report


def test_a_model_may_find_the_documents_by_their_end_token():
    def model(ids):
        document = (ids == 2).cumsum(1) - (ids == 2).long()
        return cases.sdpa(m.tokens(ids)[:, None], document[:, None] == document[..., None])[:, 0]

    ids = torch.tensor([[5, 9, 4, 2, 8, 3, 2, 15, 6, 7, 2]])
    assert faults(sv.probe(model, ids, documents=[[0] * 4 + [1] * 3 + [2] * 4])) == []


def test_documents_behind_a_loss_alone_are_untested():
    batch, entries = packed([(3, 4), (2, 2, 3)])
    report = sv.probe(
        lambda x: m.tokens(x).mean(), batch["input_ids"], documents=entries["document_ids"]
    )
    assert faults(report) == [("untested", None)]


@settings(max_examples=25)
@given(st.integers(1, 4), st.integers(1, 3), st.integers(0, 2), st.sampled_from(["left", "right"]))
def test_a_convolution_is_causal_only_if_padded_on_the_left(size, dilation, ahead, side):
    torch.manual_seed(0)
    layer, reach = nn.Conv1d(4, 3, size, dilation=dilation), dilation * (size - 1)
    ahead = min(ahead, reach)
    x, n = cases.batch(side=side)
    report = sv.probe(lambda x: layer(F.pad(x.mT, (reach - ahead, ahead))).mT, x, n, causal=True)
    assert faults(report) == [("depends-on-future", "future-window")] * bool(ahead), report


def looks(ahead):
    def model(x, n):
        future = torch.ones(x.size(1), x.size(1), dtype=torch.bool).triu(1 + ahead)
        return m.mha(x, x, x, key_padding_mask=~real(x, n), attn_mask=future)

    return model


@pytest.mark.parametrize(
    ("model", "cause", "layer"),
    [
        (looks(1), "future-attention", "mha"),
        (lambda x, n: looks(1)(x, n)[0][:, :-1], "future-attention", "MultiheadAttention"),
        (lambda x, n: cases.packed(m.both_ways, x, n), "future-backward", "both_ways"),
        (lambda x, n: x - cases.mean(x, n)[:, None], None, None),
    ],
)
def test_later_steps_must_change_nothing(model, cause, layer):
    assert sv.probe(model, X, N).ok
    report = sv.probe(model, X, N, causal=True)
    assert (faults(report), report.layer) == ([("depends-on-future", cause)], layer)


@pytest.mark.parametrize(
    "model", [looks(0), lambda x, n: m.gru(x)[0][:, :-1], lambda x, n: F.avg_pool1d(x.mT, 2)]
)
def test_a_causal_model_passes(model):
    assert sv.probe(model, X, N, causal=True).ok


class Normalised(nn.Module):
    def __init__(self, how):
        super().__init__()
        self.how, self.linear, self.norm = how, nn.Linear(4, 4), nn.BatchNorm1d(4)
        self.encoder = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.3, batch_first=True)

    def forward(self, x, lengths):
        x, mask = self.linear(x), real(x, lengths)
        if self.how == "masked":
            x = x.masked_scatter(mask[..., None], self.norm(x[mask]))
        elif self.how == "statistics only":
            self.norm(x.mT)
        else:
            x = over_time(self.norm, x)
        return F.dropout(self.encoder(x, src_key_padding_mask=~mask), 0.2, self.training)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("how", ["masked", "unmasked", "statistics only"])
def test_batch_norm_must_leave_the_padding_out(how, training):
    torch.manual_seed(0)
    model = Normalised(how).train(training)
    model.linear.weight.grad = gradient = torch.ones(4, 4)
    before = copy.deepcopy(model.state_dict())
    report = sv.probe(model, X, N, train=True)
    expected = [] if how == "masked" else [("depends-on-padding", "training-statistics")]
    assert (faults(report), report.layer) == (expected, "norm" if expected else None), report
    assert all(value.equal(before[name]) for name, value in model.state_dict().items())
    assert {module.training for module in model.modules()} == {training}
    assert model.linear.weight.grad is gradient and gradient.eq(1).all()
    assert model.norm.weight.grad is None and model.encoder.self_attn.dropout == 0.3


def test_the_heading_does_not_clear_later_steps_in_training():
    heading = str(sv.probe(m.linear, X, N, causal=True, train=True)).splitlines()[0]
    assert heading.endswith("of later steps or of padding in training")


def empty_softmax(x, n):
    h, mask = m.square(x), real(x, n, "left")
    allowed = torch.ones(h.size(1), h.size(1)).tril().bool() & mask[:, None]
    scores = h @ h.mT + torch.zeros(allowed.shape).masked_fill(~allowed, -torch.inf)
    return zeroed(scores.softmax(-1) @ h, n, "left")


@pytest.mark.parametrize(
    "model",
    [
        empty_softmax,
        lambda x, n: zeroed((x @ m.square.weight).square().sum(-1, True).sqrt(), n, "left"),
    ],
)
def test_nan_gradients_behind_a_clean_output(model):
    x, n = cases.batch(side="left")
    assert sv.probe(model, x, n).ok
    assert faults(sv.probe(model, x, n, train=True)) == [("non-finite-gradient", "nan-gradient")]
    assert m.square.weight.grad is None


@pytest.mark.parametrize("reduce", [torch.clone, torch.sum], ids=["rows", "a loss"])
def test_padding_that_reaches_only_the_gradients(reduce):
    def straight_through(x, n):
        pooled = m.linear(x).mean(1)
        return reduce(cases.mean(m.linear(x), n).detach() + (pooled - pooled.detach()))

    report = sv.probe(straight_through, X, N, train=True)
    assert (faults(report), report.layer) == ([("depends-on-padding", None)], "linear")


@pytest.mark.parametrize(
    "name",
    [
        "every LSTM output",
        "encoder",
        "flattened",
        "real steps only",
        "a dict",
        "CTC loss",
        "strided",
    ],
)
def test_a_correct_model_passes_in_training(name):
    report = sv.probe(lambda x, n: cases.CORRECT[name](m, x, n), X, N, train=True)
    assert faults(report) == [], report


def test_randomness_that_cannot_be_turned_off_is_untested():
    def noisy(x):
        return m.linear(x) + m.linear.training * torch.randn(1)

    assert faults(sv.probe(noisy, X, N, train=True)) == [("trial-skipped", None)]


def test_options_are_checked():
    with pytest.raises(TypeError, match="for torch"):
        sv.probe(np.tanh, X.numpy(), train=True)
    with pytest.raises(TypeError, match="causal is 'yes'"):
        sv.probe(m.linear, X, causal="yes")


def test_later_steps_change_even_if_all_steps_are_equal():
    report = sv.probe(lambda x: x.roll(-1, 1), torch.full((1, 6, 2), 0.7), causal=True)
    assert "depends-on-future" in [code for code, _ in faults(report)]


@pytest.mark.parametrize("sizes", [[(2, 2, 9)], [(9, 2, 3)], [(3, 4, 2), (5,), (1, 3)]])
@pytest.mark.parametrize("apart", [True, False])
def test_an_output_for_each_document(sizes, apart):
    def model(input_ids, attention_mask, cu_seqlens):
        steps = m.tokens(input_ids) if apart else m.gru(m.tokens(input_ids))[0]
        documents = steps[attention_mask.bool()].split(cu_seqlens.diff().tolist())
        return torch.stack([document.mean(0) for document in documents])

    batch, entries = packed(sizes)
    report = sv.probe(model, batch | {"cu_seqlens": entries["cu_seqlens"]})
    assert [code for code, _ in faults(report)] == ["depends-on-documents"] * (not apart), report
