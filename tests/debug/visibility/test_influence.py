"""`influence`, against models whose true pattern is known."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import seqviz as sv

torch = pytest.importorskip("torch")
nn = torch.nn
few = settings(max_examples=12)
sizes = st.lists(st.integers(1, 7), min_size=1, max_size=3)


def faults(report):
    return {finding.code for finding in report.findings if finding.level != "note"}


def batch_of(lengths, side="right"):
    torch.manual_seed(0)
    return sv.to_tensor([torch.randn(n, 3) for n in lengths], side=side)


def real_pairs(lengths, side="right"):
    real = np.arange(max(lengths)) < np.array(lengths)[:, None]
    real = real[:, ::-1] if side == "left" else real
    return real[:, :, None] & real[:, None]


def convolution(width, left, dilation=1, stride=1):
    torch.manual_seed(0)
    layer = nn.Conv1d(3, 4, width, stride, dilation=dilation)
    return lambda x: layer(nn.functional.pad(x.mT, (left, dilation * (width - 1) - left))).mT


def attend(x, allowed):
    return nn.functional.scaled_dot_product_attention(x / 3, x / 3, x, allowed)


@few
@given(sizes, st.integers(1, 4), st.integers(1, 3), st.sampled_from(["right", "left"]), st.data())
def test_a_convolution_sees_its_taps(lengths, width, dilation, side, data):
    left = data.draw(st.integers(0, width - 1)) * dilation
    x, _ = batch_of(lengths, side)
    model = convolution(width, left, dilation)
    report = sv.influence(model, x, lengths, side=side, causal=True, batch_first=True)
    query, key = np.ogrid[: x.shape[1], : x.shape[1]]
    # Padding of zeros is what the layer would add itself, so it is not seen.
    true = np.isin(key - query + left, dilation * np.arange(width)) & real_pairs(lengths, side)
    assert np.array_equal(report.sees, true)
    assert faults(report) == ({"sees-future"} if np.triu(true, 1).any() else set())


@few
@given(sizes, st.sampled_from([nn.GRU, nn.LSTM]), st.booleans(), st.booleans())
@example([4, 4], nn.GRU, False, True)
def test_an_rnn_sees_what_it_has_read(lengths, kind, both_ways, packed):
    x, _ = batch_of(lengths)
    rnn = kind(3, 5, batch_first=True, bidirectional=both_ways)

    def model(x, lengths):
        return rnn(nn.utils.rnn.pack_padded_sequence(x, lengths, True, False) if packed else x)

    report = sv.influence(model, x, lengths, batch_first=True)
    true = real_pairs(lengths) & (np.tri(x.shape[1], dtype=bool) | both_ways)
    if leaks := both_ways and not packed and len(set(lengths)) > 1:
        true = np.broadcast_to(true.any(2, keepdims=True), true.shape)
    assert np.array_equal(report.sees, true)
    assert faults(report) == ({"sees-padding"} if leaks else set())


@few
@given(st.integers(1, 3), st.integers(2, 9), st.integers(0, 99))
def test_attention_sees_what_its_mask_declares(rows, steps, seed):
    x, _ = batch_of([steps] * rows)
    allowed = (torch.rand(rows, steps, steps, generator=torch.manual_seed(seed)) < 0.4) | torch.eye(
        steps
    ).bool()
    batch = {"x": x, "attention_mask": allowed}
    measured = sv.influence(
        lambda x, attention_mask: attend(x, attention_mask), batch, causal=True, batch_first=True
    )
    declared = sv.attention(allowed.numpy(), x, causal=True, batch_first=True)
    assert measured.sees.tolist() == declared.sees.tolist() == allowed.tolist()
    assert [f.message for f in measured.findings] == [f.message for f in declared.findings]


def test_a_mask_made_from_the_pad_value_is_no_leak():
    torch.manual_seed(0)
    embed, ids = nn.Embedding(9, 4), torch.tensor([[3, 4, 5, 6, 7], [8, 2, 1, 0, 0]])
    right = sv.influence(lambda ids: attend(embed(ids), (ids != 0)[:, None]), ids, [5, 3])
    assert np.array_equal(right.sees, real_pairs([5, 3])) and not right.findings
    wrong = sv.influence(lambda ids: attend(embed(ids), None), ids, [5, 3])
    assert [(f.code, f.rows) for f in wrong.findings] == [("sees-padding", (1,))]


def test_a_model_of_one_width_leaves_the_padding_untested():
    layer, (x, lengths) = nn.Linear(5, 5), batch_of([5, 2])
    report = sv.influence(lambda x: layer(x.mT).mT, x, lengths)
    assert faults(report) == {"padding-untested"} and not report.ok
    assert "No real step" not in str(report)


def test_documents_found_by_their_end_token_are_no_leak_but_a_seen_end_token_is():
    torch.manual_seed(0)
    embed, ids = nn.Embedding(9, 3), torch.tensor([[3, 4, 1, 5, 6, 7, 1, 8, 1]])
    documents = np.array([[0, 0, 0, 1, 1, 1, 1, 2, 2]])

    def model(ids):
        own = (ids == 1).cumsum(1) - (ids == 1).long()
        return attend(embed(ids), (own[:, :, None] == own[:, None]).tril())

    report = sv.influence(model, ids, documents=documents, causal=True)
    assert np.array_equal(report.sees[0], np.tril(documents == documents.T)) and report.ok
    layer = convolution(2, 1)
    leaky = sv.influence(lambda ids: layer(embed(ids)), ids, documents=documents)
    assert faults(leaky) == {"sees-other-document"}


@pytest.mark.parametrize(("steps", "documents"), [(64, 1), (65, 1), (1000, 3), (200, 40)])
def test_long_rows_take_at_most_80_calls_and_raise_no_false_alarm(steps, documents):
    x, lengths = batch_of([steps, steps - 7, steps // 2, 9, 5])
    ids, calls = np.tile(np.arange(steps) * documents // steps, (5, 1)), []

    def run(layer, **keywords):
        calls.clear()
        report = sv.influence(lambda x: calls.append(1) or layer(x), x, lengths, **keywords)
        assert len(calls) <= 80 and report.sees.shape == (4, steps, steps)
        assert ("blocks of" in str(report)) == (steps > 64)
        return faults(report)

    untested = {"untested"} if documents > 32 else set()  # each takes two calls
    assert run(torch.tanh, causal=True, documents=ids) == untested
    assert run(convolution(3, 2), causal=True) == set()
    crosses = {"sees-other-document"} if documents > 1 else set()
    assert (
        run(convolution(3, 1), causal=True, documents=ids) == {"sees-future"} | crosses | untested
    )


def test_rounding_is_not_influence_and_a_small_leak_is():
    x, _ = batch_of([6, 6])

    def cancelling(x):
        return (x + x.mean(1, keepdim=True)) - x.mean(1, keepdim=True)

    assert not torch.equal(cancelling(x), x) and sv.influence(cancelling, x, causal=True).ok
    assert not sv.influence(lambda x: x + 1e-4 * x.roll(-1, 1), x, causal=True).ok


def test_a_model_that_trims_its_padding_on_rows_of_one_length():
    x, lengths = batch_of([4, 4])
    report = sv.influence(lambda x, lengths: x[:, : lengths.max()].cumsum(1), x, lengths)
    assert report.sees.tolist() == [np.tri(4).tolist()] * 2


def test_a_row_with_no_real_step_sees_nothing_and_is_no_fault():
    x, lengths = batch_of([3, 0, 2])
    report = sv.influence(lambda x: x.cumsum(1), x, lengths, batch_first=True)
    assert np.array_equal(report.sees, np.tril(real_pairs([3, 0, 2]))) and not report.findings


def test_times_measures_part_of_a_long_row_step_by_step():
    report = sv.influence(convolution(3, 2), batch_of([500])[0], times=slice(200, 220))
    assert np.array_equal(report.sees[0, 200:220, 200:220], np.triu(np.tri(20), -2))


@pytest.mark.parametrize(("left", "expected"), [(3, set()), (2, set()), (0, {"sees-future"})])
def test_a_strided_output_may_read_to_the_end_of_its_stride(left, expected):
    x, lengths = batch_of([12, 8])
    report = sv.influence(convolution(4, left, stride=2), x, lengths, causal=True)
    assert faults(report) == expected and report.sees.shape == (2, 6, 12)


def test_an_output_for_each_row_is_one_query():
    x, lengths = batch_of([4, 2, 3, 1, 4, 2])
    last = sv.influence(lambda x, lengths: x[range(len(x)), lengths - 1], x, lengths, causal=True)
    assert last.sees.tolist() == np.eye(4, dtype=bool)[[3, 1, 2, 0], None].tolist() and last.ok
    mean = sv.influence(lambda x: x.mean(1), x, lengths, rows=slice(4, 6))
    assert [(f.code, f.rows) for f in mean.findings] == [("sees-padding", (5,))]


def test_time_first_and_holes_keep_the_callers_columns():
    x, real = batch_of([5, 5])[0], torch.tensor([[1, 1, 0, 1, 1], [1, 1, 1, 1, 0]]).bool()
    how = {"mask": real, "batch_first": False}
    report = sv.influence(lambda x, k: (x * k.T[..., None]).cumsum(0), x.transpose(0, 1), **how)
    assert report.sees.tolist() == (real[:, None] & real[:, :, None]).tril().tolist()
    unmasked = sv.influence(lambda x: x.cumsum(0), x.transpose(0, 1), **how)
    assert [(f.code, f.rows) for f in unmasked.findings] == [("sees-padding", (0,))]


def test_a_model_that_is_not_deterministic_is_told_so_and_left_as_it_was():
    model, (x, lengths) = nn.Sequential(nn.Linear(3, 3), nn.Dropout()), batch_of([4, 2])
    state, before = torch.get_rng_state(), x.clone()
    report = sv.influence(model, x, lengths)
    assert faults(report) == {"not-deterministic"} and report.sees is None
    assert model.training and torch.equal(state, torch.get_rng_state()) and torch.equal(x, before)


def test_rows_that_move_each_other_are_said_to():
    x, _ = batch_of([4, 4])
    assert faults(sv.influence(lambda x: x - x.mean(0), x)) == {"sees-other-row"}
    assert not faults(sv.influence(torch.tanh, x))
    report = sv.influence(lambda x: x - x.mean(0), *batch_of([4, 2]))
    assert str(report).startswith("Rows see each other") and faults(report) == {"sees-other-row"}


@pytest.mark.parametrize("lengths", [(3, 5, 6, 9), (9, 6, 5, 3), (5, 9, 3, 6)])
@pytest.mark.parametrize("shift", [1, -1])
def test_a_leak_between_rows_is_found_whichever_way_it_runs(lengths, shift):
    gru = nn.GRU(3, 4)  # batch_first is forgotten

    def model(x):
        return gru(x)[0] if shift == 1 else gru(x.flip(0))[0].flip(0)

    assert "sees-other-row" in faults(sv.influence(model, *batch_of(lengths)))


def test_a_padded_row_and_a_packed_one_are_taken_wherever_they_stand():
    gru = nn.GRU(3, 4, batch_first=True, bidirectional=True)
    x, lengths = batch_of([6, 6, 6, 6, 6, 3, 2, 6])
    documents = np.zeros((8, 6), int)
    documents[7, 3:] = 1
    report = sv.influence(lambda x: gru(x)[0], x, lengths, documents=documents)
    found = [(f.code, f.rows) for f in report.findings]
    assert found == [("sees-padding", (5,)), ("sees-other-document", (7,))]
    assert report.sees.shape == (4, 6, 6)


def test_positions_that_run_on_are_found_though_nothing_is_seen():
    def model(x):
        return x + 0.01 * torch.arange(x.shape[1])[:, None]

    x, lengths = batch_of([6, 4], "left")
    assert faults(sv.influence(model, x, lengths, side="left")) == {"depends-on-padding"}
    packed = sv.influence(model, x[:1], [6], documents=[[0, 0, 0, 1, 1, 1]])
    assert faults(packed) == {"depends-on-documents"}
    assert sv.influence(model, *batch_of([6, 4])).ok


def test_documents_behind_a_pooled_output_are_untested():
    x, documents = batch_of([6, 6])[0], [[0, 0, 0, 1, 1, 1]] * 2
    assert faults(sv.influence(lambda x: x.sum(1), x, [6, 6], documents=documents)) == {"untested"}


def test_outputs_that_are_nan_see_nothing():
    def model(x, attention_mask):
        allowed = (attention_mask[:, None] & torch.ones_like(attention_mask)[..., None]).tril()
        for _ in range(2):
            x = (x @ x.mT).masked_fill(~allowed, -torch.inf).softmax(-1) @ x
        return x

    x, lengths = batch_of([5, 2], "left")
    report = sv.influence(model, x, lengths, side="left")
    assert [(f.code, f.level, f.rows) for f in report.findings] == [("sees-nothing", "error", (1,))]


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (torch.tanh, torch.ones(2, 4, 3)),
        (torch.zeros_like, torch.rand(2, 4, 3)),
        (torch.mean, torch.rand(2, 4, 3)),
        (lambda x: 1 / 0, torch.rand(2, 4, 3)),
    ],
)
def test_nothing_measured_is_never_green(model, x):
    assert faults(sv.influence(model, x, causal=True)) == {"nothing-compared"}


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"rows": slice(0, 9)}, "at most 8"),
        ({"rows": 1}, "pass a slice"),
        ({"casual": True}, "no keyword 'casual'"),
        ({"causal": "yes"}, "True or False"),
        ({"times": slice(9, 12)}, "selects nothing"),
        ({"theme": "blue"}, "theme is"),
    ],
)
def test_bad_keywords_are_refused_before_the_model_runs(keywords, words):
    with pytest.raises((TypeError, ValueError), match=words):
        sv.influence(lambda x: pytest.fail("it ran"), torch.rand(9, 4, 3), **keywords)


def test_changed_ids_stay_valid_on_a_gpu(cuda):
    embed, ids = nn.Embedding(3, 4).cuda(), torch.tensor([[1, 1, 1, 1, 1, 2]]).cuda()
    assert np.array_equal(
        sv.influence(lambda ids: embed(ids).cumsum(1), ids, [6]).sees[0], np.tri(6)
    )


@pytest.mark.parametrize(("name", "leaks"), [("Llama", False), ("Mixtral", False), ("Lfm2", True)])
def test_a_mask_of_ones_lets_documents_see_each_other(name, leaks):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = getattr(transformers, f"{name}Config")(
        vocab_size=32, hidden_size=32, intermediate_size=32, num_hidden_layers=2, use_cache=False,
        num_attention_heads=2, num_key_value_heads=2,
        **{"layer_types": ["conv", "full_attention"]} if leaks else {},
    )  # fmt: skip
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    rows = [[5, 9, 4, 11, 2], [8, 3, 12, 6, 14, 9, 10, 2], [15, 6, 2]]
    packed = dict(transformers.DataCollatorWithFlattening()([{"input_ids": row} for row in rows]))
    report, own = sv.influence(model, packed, causal=True), np.repeat([0, 1, 2], [5, 8, 3])
    assert faults(report) == ({"sees-other-document"} if leaks else set())
    assert leaks or np.array_equal(report.sees[0], np.tril(own[:, None] == own))
    ones = {**packed, "attention_mask": torch.ones_like(packed["input_ids"])}
    assert faults(sv.influence(model, ones, causal=True)) == {"sees-other-document"}
