"""How the probe calls a model, from every kind of batch."""

from collections import namedtuple

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pad_packed_sequence, pad_sequence

import seqviz as sv
from tests.debug.probe import probe_cases as cases
from tests.debug.probe.probe_cases import mean, real

m = cases.layers()
X, N = cases.batch()
IDS, _ = cases.batch(ids=True)
MASK, Y = real(X, N), torch.tensor([2, 0, 1, 0])
ROWS = [row[:n] for row, n in zip(X, N, strict=True)]
TOKENS = {"input_ids": IDS, "attention_mask": MASK.long()}
Example = namedtuple("Example", "x lengths y")


def pool(x, mask):
    return (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.m = m

    def forward(self, ids, lengths=None):
        return cases.packed(self.m.lstm, self.m.tokens(ids), lengths)


def language_model(input_ids, attention_mask=None, labels=None):
    logits = m.vocabulary(m.gru(m.tokens(input_ids))[0])
    return {"loss": F.cross_entropy(logits[:, :-1].mT, labels[:, 1:]), "logits": logits}


def classifier(x, lengths, y):
    return F.cross_entropy(mean(x, lengths), y)


def seq2seq(src, src_lengths, tgt, tgt_lengths):
    return mean(m.tokens(src), src_lengths) + mean(m.tokens(tgt), tgt_lengths)


TARGETS, TARGET_LENGTHS = cases.batch((4, 2, 9, 3), ids=True)
CALLS = {
    "any second parameter": (lambda x, k: mean(x, k), X, {"lengths": N}, "model(batch, lengths)"),
    "an optional length": (
        lambda x, scale=1, seq_lens=None, max_len=None: mean(x, seq_lens),
        X,
        {},
        "model(batch, seq_lens=lengths)",
    ),
    "keyword-only": (lambda x, *, lens: mean(x, lens), X, {}, "model(batch, lens=lengths)"),
    "positional-only": (lambda x, n, /: mean(x, n), X, {}, "model(batch, lengths)"),
    "built in": (torch.tanh, X, {}, "model(batch)"),
    "attention_mask": (lambda x, attention_mask: pool(x, attention_mask), X, {}, "is_real)"),
    "attention_mask in the dtype that it was given": (
        lambda x, attention_mask: pool(x, 1 - (1 - attention_mask)),
        X,
        {"mask": MASK.long()},
        "is_real)",
    ),
    "any second parameter, beside a mask": (lambda x, k: pool(x, k), X, {"mask": MASK}, "is_real)"),
    "nn.TransformerEncoder": (
        m.encoder,
        m.widen(X),
        {"lengths": N},
        "model(batch, src_key_padding_mask=is_padding)",
    ),
    "mask, as it was given": (pool, X, {"mask": MASK}, "is_real)"),
    "key_padding_mask, as it was given": (
        lambda x, mask: pool(x, ~mask),
        X,
        {"key_padding_mask": ~MASK},
        "is_padding)",
    ),
    "time-first": (lambda x: m.time_first(x)[0], X.transpose(0, 1), {"lengths": N}, "model(batch)"),
    "time-first, square": (
        lambda x, n: mean(x.transpose(0, 1), n),
        cases.batch((4, 1, 3, 2))[0].transpose(0, 1),
        {"batch_first": False},
        "model(batch, lengths)",
    ),
    "time last": (m.strided, X.mT, {"time_axis": 2}, "model(batch)"),
    "packed": (m.lstm, cases.pack(X, N), {}, "model(batch)"),
    "jagged": (m.linear, torch.nested.nested_tensor(ROWS, layout=torch.jagged), {}, "model(batch)"),
    "rows, taken as rows": (
        lambda rows: torch.stack([row.mean(0) for row in rows]),
        ROWS,
        {},
        "model(batch)",
    ),
    "strings": (lambda texts: [text.count("a") for text in texts], ["banana", "cab"], {}, "batch"),
    "a dict": (
        lambda input_ids, attention_mask: pool(m.tokens(input_ids), attention_mask),
        TOKENS | {"id": ["a", "b", "c", "d"]},
        {},
        "model(input_ids=batch['input_ids'], attention_mask=batch['attention_mask'])",
    ),
    "a dict with labels": (
        language_model,
        TOKENS | {"labels": IDS.masked_fill(~MASK, -100)},
        {},
        "labels=batch['labels'])",
    ),
    "a dict with labels and no padding": (
        language_model,
        {"input_ids": IDS[1:2], "attention_mask": MASK[1:2], "labels": IDS[1:2]},
        {},
        "labels=batch['labels'])",
    ),
    "a dict of lists": (
        lambda **b: np.mean(b["input_ids"], 1, where=np.array(b["attention_mask"], bool)),
        {key: value.tolist() for key, value in TOKENS.items()},
        {},
        "attention_mask=batch['attention_mask'])",
    ),
    "a dict, whole": (
        lambda b: pool(m.tokens(b["input_ids"]), b["attention_mask"]),
        TOKENS,
        {},
        "model(batch)",
    ),
    "a dict with other names": (Tagger(), {"words": IDS, "lengths": N}, {}, "model(batch['words']"),
    "a dict with targets": (classifier, {"x": X, "lengths": N, "y": Y}, {}, "y=batch['y'])"),
    "a dict of two sequences": (
        seq2seq,
        {"src": IDS, "src_lengths": N, "tgt": TARGETS, "tgt_lengths": TARGET_LENGTHS},
        {"key": "src"},
        "tgt_lengths=batch['tgt_lengths'])",
    ),
    "a tuple": (classifier, (X, N, Y), {}, "model(batch[0], lengths, batch[2])"),
    "a tuple with tags and no padding": (
        lambda ids, tags: F.cross_entropy(m.vocabulary(m.gru(m.tokens(ids))[0]).mT, tags),
        (IDS[1:2], IDS[1:2]),
        {"key": 0, "pad": 0},
        "model(batch[0], batch[1])",
    ),
    "a masked array": (lambda x: x.mean(1).data, np.ma.masked_equal(X.numpy(), 0), {}, "(batch)"),
    "masks of every sort, and no padding": (
        lambda x, loss_mask, key_padding_mask: pool(
            cases.attend(m, x, key_padding_mask), loss_mask
        ),
        {
            "x": X[1:2],
            "loss_mask": torch.arange(7)[None] > 0,
            "key_padding_mask": torch.zeros(1, 7),
        },
        {"key": "x"},
        "loss_mask=batch['loss_mask']",
    ),
    "two sequences of one width": (
        seq2seq,
        {"src": IDS, "src_lengths": N, "tgt": IDS.flip(0), "tgt_lengths": N.flip(0)},
        {"key": "src"},
        "tgt=batch['tgt']",
    ),
    "a tuple with unused labels": (
        lambda x, lengths: mean(x, lengths),
        (X, Y, N),
        {},
        "model(batch[0], lengths)",
    ),
    "sequences and labels": (Tagger(), (IDS, Y), {}, "model(batch[0], lengths=lengths)"),
    "sequences and labels, lengths required": (
        lambda x, lengths: mean(x, lengths),
        (X, Y),
        {},
        "model(batch[0], lengths)",
    ),
    "a named tuple": (lambda batch: classifier(*batch), Example(X, N, Y), {}, "model(batch"),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_model_gets_what_it_asks_for(name):
    model, batch, how, call = CALLS[name]
    report = sv.probe(model, batch, **how)
    assert report.ok, report
    assert call in str(report)


@pytest.mark.parametrize(
    "model, batch, how",
    [
        (lambda x: m.time_first(x)[1], X.transpose(0, 1), {"lengths": N}),
        (lambda x: x.mean(2), X.mT, {"time_axis": 2}),
        (lambda p: pad_packed_sequence(m.gru(p)[0])[0].mean(0), cases.pack(X, N), {}),
        (lambda rows: pad_sequence(rows).mean(0), ROWS, {}),
        (lambda input_ids, **rest: m.tokens(input_ids).mean(1), TOKENS, {}),
        (lambda x, y: F.cross_entropy(x.mean(1), y), (X, Y), {}),
        (lambda x: m.gru(x)[0], cases.batch(side="left")[0], {}),
    ],
)
def test_a_fault_shows_through_every_kind_of_batch(model, batch, how):
    report = sv.probe(model, batch, **how)
    assert report.findings[0].code in ("depends-on-batch", "depends-on-padding"), report
    assert not report.ok


@pytest.mark.parametrize(
    ("model", "batch", "call"),
    [
        (lambda x, attention_mask: pool(x, 1 - (1 - attention_mask)), X, "model(batch, is_real)"),
        (mean, ROWS, "model(batch, lengths)"),
        (lambda b: 1 / 0, TOKENS, "model(batch)"),
    ],
)
def test_one_way_to_call_is_tried_and_its_error_is_shown_with_a_lambda(model, batch, call):
    (finding,) = sv.probe(model, batch).findings
    assert finding.code == "nothing-compared" and finding.message.startswith(f"{call} raised")
    assert "lambda" in finding.fix and ("to_tensor" in finding.fix) == (batch is ROWS)


def test_a_vector_as_long_as_the_batch_by_chance_is_passed_whole():
    batch = {"x": X, "w": torch.rand(4)}
    assert sv.probe(lambda x, w: x * w, batch, key="x").ok
    assert sv.probe(lambda x, w: x * w[:, None, None], batch, key="x").ok
    assert not sv.probe(lambda x, w: (x * w).mean(1), batch, key="x").ok
    narrow = batch | {"x": X[..., :3]}  # now it can only be one for each row
    assert not sv.probe(lambda x, w: x * w.mean(), narrow, key="x").ok


def test_an_optional_torch_mask_is_left_out_and_the_report_says_so():
    report = sv.probe(lambda x, mask=None: x.mean(1) if mask is None else pool(x, mask), X, N)
    assert "'mask' was not passed" in report.findings[0].message


@given(st.lists(st.integers(1, 40), min_size=1, max_size=30), st.sampled_from(["left", "right"]))
def test_trials_use_a_few_rows_of_distinct_lengths_in_a_revealing_order(lengths, side):
    ids, n = cases.batch(lengths, side, ids=True)
    seen = []

    def model(input_ids, attention_mask, labels, lengths):
        seen.append((input_ids, attention_mask, labels, lengths))
        return m.tokens(input_ids)

    mask = real(ids, n, side)
    batch = {"input_ids": ids, "attention_mask": mask, "labels": ids.masked_fill(~mask, -100)}
    report = sv.probe(model, batch | {"lengths": n}, side=side)
    assert report.ok or len(ids[mask].unique()) == 1
    first = seen[0][3]
    assert 4 <= len(first) == len(first.unique()) <= 5 and first.min() <= 2
    assert not torch.equal(first.argsort(), first.argsort().argsort())
    for trial_ids, trial_mask, labels, trial_lengths in seen:
        assert torch.equal(trial_mask, real(trial_ids, trial_lengths, side))
        assert torch.equal(labels[trial_mask], trial_ids[trial_mask])
        assert (labels[~trial_mask] == -100).all()
        assert torch.isin(trial_ids[trial_mask], ids[mask]).all()


@pytest.mark.parametrize(
    "arguments, options, error, words",
    [
        ((X, N), {}, TypeError, "callable model first"),
        ((mean, iter([X])), {}, TypeError, r"next\(iter\(loader\)\)"),
        ((pool, X, N), {}, TypeError, "Say which with a lambda"),
        ((classifier, X, N), {}, TypeError, "nothing to pass as 'y'"),
        ((mean, X, [3, 9, 2, 5]), {}, ValueError, r"lengths\[1\] is 9"),
        ((mean, X, [0, 0, 0, 0]), {}, ValueError, "No row"),
        ((mean, X, N), {"atol": -1}, ValueError, "atol is -1"),
        ((mean, X, N), {"rtol": "small"}, ValueError, "rtol is 'small'"),
        ((mean, X, N), {"theme": "pink"}, ValueError, "pink"),
        ((nn.Linear, X, N), {}, TypeError, "class"),
        ((mean, [{"x": row} for row in ROWS]), {}, ValueError, "collated and padded"),
        ((mean, [row.T for row in ROWS]), {"time_axis": 2}, ValueError, "collated and padded"),
        ((np.mean, [[np.ones(2), np.ones(3)], [np.ones(2)]]), {}, ValueError, "to_tensor"),
    ],
)
def test_bad_input_is_refused(arguments, options, error, words):
    with pytest.raises(error, match=words):
        sv.probe(*arguments, **options)


class Pool(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(20, 4)

    def forward(self, input_ids, attention_mask=None):
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        return pool(self.embed(input_ids), mask)


def test_a_dict_gets_only_what_the_model_requires():
    assert not sv.probe(Pool(), {"input_ids": IDS}).ok
    assert not sv.probe(Tagger(), {"ids": IDS}).ok
    assert sv.probe(Pool(), TOKENS).ok and sv.probe(Pool(), IDS).ok
    assert sv.probe(lambda ids, lengths: mean(m.tokens(ids), lengths), {"ids": IDS}).ok


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "wrap",
    [
        nn.DataParallel,
        lambda model: nn.DataParallel(nn.DataParallel(model)),
        lambda model: torch.jit.trace(model, (IDS, MASK.long())),
        lambda model: torch.jit.freeze(torch.jit.trace(model, (IDS, MASK.long()))),
    ],
)
def test_a_wrapped_model_gets_its_mask(wrap):
    model = wrap(Pool().eval())
    assert sv.probe(model, IDS, mask=MASK.long()).ok and sv.probe(model, TOKENS).ok


@pytest.mark.parametrize(
    ("x", "mask", "model", "how"),
    [
        (X.transpose(0, 1), MASK.T, lambda x, mask: (x * mask[..., None]).sum(0), {}),
        (
            X[:, :4].transpose(0, 1),
            MASK[:, :4].T,
            lambda x, mask: x[..., 0] * mask,
            {"batch_first": False},
        ),
        (X, MASK[..., None], lambda x, mask: (m.linear(x) * mask).sum(1), {}),
        (X.mT, MASK[:, None], lambda x, mask: ((x + 1) * mask).sum(2), {"time_axis": 2}),
    ],
)
def test_the_mask_keeps_its_shape(x, mask, model, how):
    for report in (
        sv.probe(model, x, mask=mask, **how),
        sv.probe(model, {"x": x, "mask": mask}, **how),
    ):
        assert report.ok and {f.code for f in report.findings} <= {"needs-pad-value"}, report


@pytest.mark.parametrize(
    "use", [lambda static: static.mean(1), lambda static: static @ torch.ones(7)]
)
def test_an_entry_that_is_as_wide_by_chance_is_not_cut(use):
    batch = {"x": X, "lengths": N, "static": torch.randn(4, 7)}
    report = sv.probe(lambda x, static, lengths: x + use(static)[:, None, None], batch)
    assert report.ok and not [f for f in report.findings if f.level == "warning"], report
    assert not sv.probe(lambda x, static, lengths: x.mean(1) + use(static)[:, None], batch).ok


def test_an_entry_that_the_model_lays_on_the_steps_is_cut():
    batch = {"x": X, "lengths": N, "gain": torch.rand(4, 7)}
    assert sv.probe(lambda x, gain, lengths: mean(x * gain[..., None], lengths), batch).ok
    assert not sv.probe(lambda x, gain, lengths: (x * gain[..., None]).mean(1), batch).ok


@pytest.mark.parametrize("name", ["tgt", "target_ids", "label_ids", "ner_tags", "y"])
def test_labels_of_any_name_are_extended_with_minus_100(name):
    def loss(batch):
        return F.cross_entropy(m.vocabulary(m.gru(m.tokens(batch["x"]))[0]).mT, batch[name])

    full = cases.batch((4, 4, 4), ids=True)[0]
    assert sv.probe(loss, {"x": full, name: full.clone()}, key="x", pad=0).ok


@pytest.mark.parametrize("steps", [1, 3])
def test_generated_columns_are_compared(steps):
    def generate(input_ids, attention_mask):
        return torch.cat([input_ids, (input_ids[:, -1:] * 3 + torch.arange(steps)) % 20], 1)

    assert sv.probe(generate, {name: entry.flip(1) for name, entry in TOKENS.items()}).ok
    assert sv.probe(generate, TOKENS).findings[0].cause == "generated-after-padding"


def test_a_forecast_is_generated_too():
    def forecast(x):
        return torch.cat([x, 0.9 * x[:, -1:]], 1)

    assert sv.probe(forecast, X.flip(1), N, side="left").ok
    assert sv.probe(forecast, X, N).findings[0].cause == "generated-after-padding"


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_query_by_key_mask_is_cut_along_both_axes(side):
    x, n = cases.batch(side=side)
    keys, ones = real(x, n, side)[:, None], torch.ones(4, 7, 7, dtype=torch.bool)

    def model(x, attention_mask):
        return F.scaled_dot_product_attention(*[x[:, None]] * 3, attention_mask)[:, 0]

    batch = {"x": x, "lengths": n}
    assert sv.probe(model, batch | {"attention_mask": (keys & ones)[:, None]}).ok
    assert not sv.probe(model, batch | {"attention_mask": ones[:, None]}).ok


def test_positions_are_rebuilt_by_the_callers_own_rule():
    def model(input_ids, position_ids):
        return m.tokens(input_ids) + m.positions(position_ids)

    batch = {name: entry.flip(1) for name, entry in TOKENS.items()}
    counted = (batch["attention_mask"].cumsum(1) - 1).clamp(min=0)
    assert sv.probe(model, batch | {"position_ids": counted}).ok
    for columns in (torch.arange(7).expand(4, 7), torch.arange(7)[None]):
        assert sv.probe(model, batch | {"position_ids": columns}).layer == "positions"
        assert sv.probe(model, TOKENS | {"position_ids": columns}).ok
