"""Faulty torch and NumPy models fail, and correct ones pass."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import seqviz as sv
from tests.debug.probe import probe_cases as cases
from tests.debug.probe.probe_cases import CORRECT, CORRECT_ON_IDS, FAULTS, LENGTHS, mean, real

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
SHAPES = {"equal lengths": (6, 6, 6), "one row": (9,), "many rows": (40, 13, 27, 5, 33, 21, 40, 8)}


def probed(fn, lengths=LENGTHS, dtype=torch.float32, side="right", ids=False, seed=0, **options):
    device = options.pop("device", "cpu")
    m, calls = cases.layers(dtype, device, seed + 1), []
    x, n = cases.batch(lengths, side, ids=ids, seed=seed)

    def model(x, n):
        calls.append(len(x))
        return fn(m, x, n)

    report = sv.probe(model, x.to(device, None if ids else dtype), n, side=side, **options)
    assert len(calls) <= 85
    return report


def codes(report, level="error"):
    return [finding.code for finding in report.findings if finding.level == level]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_with_its_layer_and_likely_cause(name):
    fault = FAULTS[name]
    report = probed(fault.faulty, side=fault.side, ids=fault.ids)
    assert not report.ok
    assert report.layer == fault.layer, report
    assert report.findings[0].cause == fault.cause, report
    assert len(codes(report)) == 1, report
    assert fault.cause or "probably" not in report.findings[0].message.lower()


@pytest.mark.parametrize("name", FAULTS)
def test_the_shape_of_the_batch_neither_hides_nor_makes_a_fault(name):
    fault = FAULTS[name]
    for lengths in SHAPES.values():
        assert codes(probed(fault.faulty, lengths, side=fault.side, ids=fault.ids)), lengths
        report = probed(fault.corrected, lengths, side=fault.side, ids=fault.ids)
        assert report.ok, report


@pytest.mark.parametrize("name", FAULTS)
def test_a_corrected_model_passes_in_every_precision(name):
    fault = FAULTS[name]
    for dtype in DTYPES:
        report = probed(fault.corrected, dtype=dtype, side=fault.side, ids=fault.ids)
        assert report.ok and report.layer is None and not codes(report, "warning"), report


@pytest.mark.parametrize("name", [n for n, f in FAULTS.items() if f.cause != "loss"])
def test_half_precision_hides_no_fault_but_a_small_one_in_a_loss(name):
    fault = FAULTS[name]
    for dtype in DTYPES[1:]:
        assert codes(probed(fault.faulty, dtype=dtype, side=fault.side, ids=fault.ids)), dtype


@pytest.mark.parametrize(
    "name, ids", [(n, False) for n in CORRECT] + [(n, True) for n in CORRECT_ON_IDS]
)
def test_a_correct_model_passes(name, ids):
    for dtype in DTYPES:
        report = probed((CORRECT_ON_IDS if ids else CORRECT)[name], dtype=dtype, ids=ids)
        assert report.ok, f"{dtype}\n{report}"


@settings(max_examples=60)
@given(
    st.sampled_from(sorted(CORRECT)),
    st.lists(st.integers(3, 30), min_size=1, max_size=12),
    st.sampled_from(DTYPES),
    st.integers(0, 999),
)
def test_no_batch_makes_a_correct_model_fail(name, lengths, dtype, seed):
    report = probed(CORRECT[name], lengths, dtype, seed=seed)
    assert report.ok, report


@pytest.mark.parametrize("scale", [1e-20, 1e-6, 1e6, 1e20])
def test_the_scale_of_the_output_hides_nothing(scale):
    assert not probed(lambda m, x, n: m.linear(x).mean(1) * scale).ok
    assert probed(lambda m, x, n: mean(m.linear(x), n) * scale).ok


def test_an_offset_hides_nothing():
    assert codes(probed(lambda m, x, n: x.mean(1) + 1e4))
    assert probed(lambda m, x, n: mean(cases.encode(m.encoder, m, x, n), n) + 1e4).ok


def test_a_leak_that_this_pad_value_hides_is_a_note():
    report = probed(lambda m, x, n: x.abs().amax(1))
    assert report.ok and codes(report, "note") == ["needs-pad-value"]


@pytest.mark.parametrize(
    "shape",
    [
        lambda steps, n: steps.flatten(0, 1),
        lambda steps, n: steps.permute(1, 2, 0),
        lambda steps, n: steps[real(steps, n)],
        lambda steps, n: cases.pack(steps, n),
        lambda steps, n: steps[:, ::2],
        lambda steps, n: torch.nn.functional.pad(steps, (0, 0, 0, 50 - steps.size(1))),
        lambda steps, n: {"lengths": n, "inner": (None, steps)},
        lambda steps, n: [row[:k] for row, k in zip(steps, n, strict=True)],
        lambda steps, n: steps.argmax(-1),
    ],
)
def test_the_form_of_the_output_hides_nothing(shape):
    assert "depends-on-batch" in codes(probed(lambda m, x, n: shape(m.both_ways(x)[0], n)))


def test_faults_that_do_not_depend_on_the_batch_are_not_seen():
    """M05 and M29, which the docs give as limits."""

    def backward_state_of_one_step(m, x, n):
        return cases.pick(cases.packed(m.both_ways, x, n), n - 1)

    norm = torch.nn.BatchNorm1d(cases.D, momentum=1.0)
    norm(cases.batch()[0].mT + 2)
    norm.eval()
    assert probed(backward_state_of_one_step).ok
    assert probed(lambda m, x, n: norm(x.mT).mT).ok


def test_autocast_counts_as_half_precision():
    def model(m, x, n):
        with torch.autocast("cpu", torch.bfloat16):
            return mean(cases.encode(m.pre_norm, m, x, n).float(), n)

    assert probed(model, SHAPES["many rows"]).ok


def test_atol_and_rtol_replace_the_tolerance():
    def leaks(m, x, n):
        return mean(x, n) + 5 + 1e-3 * x.size(1)

    assert not probed(leaks).ok
    assert probed(leaks, atol=0.1).ok
    assert probed(leaks, rtol=0.01).ok
    assert not probed(leaks, atol=1e-4, rtol=1e-4).ok


def test_dropout_stops_the_probe():
    report = probed(lambda m, x, n: m.lstm.train()(x)[0])
    assert [finding.code for finding in report.findings] == ["not-deterministic"]
    assert report.findings[0].cause == "dropout"
    assert report.layer == "lstm"


@pytest.mark.parametrize(
    "fn",
    [
        lambda m, x, n: None,
        lambda m, x, n: object(),
        lambda m, x, n: {},
        lambda m, x, n: x * torch.nan,
        lambda m, x, n: x[:, :, :0],
        lambda m, x, n: 1 / 0,
    ],
)
def test_nothing_compared_is_never_ok(fn):
    assert codes(probed(fn)) == ["nothing-compared"]


def test_ids_that_cannot_be_replaced_are_no_fault_of_the_model():
    table = torch.randn(3, 4)
    report = sv.probe(lambda ids: table[ids], torch.full((2, 5), 2), [5, 5])
    assert not report.ok and not codes(report) and codes(report, "warning") == ["ignores-input"]


def test_attention_over_the_batch_axis_is_not_blamed_on_statistics():
    layer = torch.nn.TransformerEncoderLayer(4, 2, 8).eval()
    report = sv.probe(lambda x: layer(x), torch.randn(3, 5, 4), [5, 3, 2])
    assert report.findings[0].cause == "rows-mixed"


def test_batch_norm_in_training_mode_is_named():
    report = probed(lambda m, x, n: cases.over_time(m.batch_norm.train(), x))
    assert (report.layer, report.findings[0].cause) == ("batch_norm", "batch-statistics")


def test_a_constant_output_shows_nothing():
    for fn in (lambda m, x, n: m.linear(0 * x), lambda m, x, n: (mean(x, n) < 99).long()):
        report = probed(fn)
        assert not report.ok and codes(report, "warning") == ["ignores-input"]


def insisting(rule, fn):
    def model(m, x, n):
        if not rule(x, n):
            raise ValueError("refused")
        return fn(m, x, n)

    return model


@pytest.mark.parametrize(
    ("rule", "warnings"),
    [
        (lambda x, n: x.size(1) <= 7, []),
        (lambda x, n: n.min() >= 3, []),
        (lambda x, n: (n.diff() <= 0).all(), ["trial-skipped"]),
        (lambda x, n: x.size(1) == n.max(), ["padding-untested"]),
        (lambda x, n: len(x) > 1, ["trial-skipped"]),
        (lambda x, n: len(x) == 6, ["trial-skipped"]),
    ],
    ids=["a greatest width", "long rows", "sorted", "no spare column", "several rows", "six rows"],
)
def test_a_fussy_model_is_still_judged_and_a_trial_that_it_refuses_is_a_warning(rule, warnings):
    lengths = (7, 6, 5, 5, 4, 3)
    report = probed(insisting(rule, lambda m, x, n: mean(m.linear(x), n)), lengths)
    assert [f.code for f in report.findings] == codes(report, "warning") == warnings, str(report)
    assert codes(probed(insisting(rule, lambda m, x, n: m.linear(x).mean(1)), lengths))


def test_a_fixed_width_is_reported_as_untested():
    def fixed(fn):
        return probed(insisting(lambda x, n: x.size(1) == 7, fn))

    report = fixed(lambda m, x, n: m.gru(x)[0])
    assert not report.ok and codes(report, "warning") == ["padding-untested"]
    assert "ValueError: refused" in str(report) and not codes(report, "note")
    assert codes(fixed(lambda m, x, n: x.flatten(1).sum(1)), "note") == ["needs-pad-value"]
    assert codes(fixed(lambda m, x, n: m.time_first(x)[0])) == ["depends-on-order"]


@pytest.mark.parametrize(
    "other", [lambda m, x, n: mean(x, n) @ mean(x, n).T, lambda m, x, n: list(x.unbind(1))]
)
def test_an_output_that_was_not_compared_is_a_warning(other):
    report = probed(lambda m, x, n: (mean(x, n), other(m, x, n)))
    assert not report.ok and codes(report, "warning") == ["output-skipped"]


def test_a_trial_that_does_not_apply_is_no_finding():
    def loss_of_pairs(m, x, n):
        return torch.pdist(mean(x, n)).mean() if len(x) > 1 else 1 / 0

    assert probed(loss_of_pairs, (3, 7, 2, 5)).findings == ()


def test_an_empty_row_is_no_fault_and_nan_on_a_real_step_is_a_warning():
    assert probed(lambda m, x, n: mean(x, n), (3, 0, 7, 5)).ok
    x, n = cases.batch((3, 7, 2, 5, 4, 6, 6, 4))
    x[7, 1] = torch.nan
    report = sv.probe(mean, x, n)
    assert not report.ok and [(f.code, f.rows) for f in report.findings] == [("non-finite", (7,))]


def test_rows_are_the_callers_own():
    report = probed(lambda m, x, n: m.linear(x).mean(1))
    assert report.findings[0].rows == (0, 2, 3)  # row 1 has no padding


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int32])
@pytest.mark.parametrize("pad", [0, -1])
def test_numpy_models(dtype, pad):
    x = np.random.default_rng(0).uniform(1, 9, (4, 7)).astype(dtype)
    x[np.arange(7) >= np.array(LENGTHS)[:, None]] = pad
    assert not sv.probe(lambda x: x.mean(1), x, pad=pad).ok
    assert not sv.probe(lambda x: x[:, ::-1].cumsum(1)[:, ::-1] / x.shape[1], x, pad=pad).ok
    assert sv.probe(lambda x: x.cumsum(1), x, pad=pad).ok
    assert sv.probe(lambda x, mask: x.mean(1, where=mask), x, pad=pad).ok
    assert sv.probe(lambda x: x.std(1, where=x != pad), x, pad=pad).ok


def test_nan_as_the_pad_value():
    x = np.array([[1.5, 2.5, 0.5], [4.5, np.nan, np.nan]])
    assert sv.probe(lambda x: np.nanmean(x, 1), x, pad=np.nan).ok
    assert sv.probe(lambda x, mask: (x * mask).sum(1), x, pad=np.nan).findings[0].cause == "nan"


@pytest.fixture
def tf32():
    """monkeypatch cannot restore these flags."""
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    yield
    matmul.fp32_precision = before


def leaks_a_little(m, x, n):
    return mean(m.gru(x)[0], n) * (1 + 1e-4 * x.size(1))


def test_float32_on_a_gpu_is_as_fine_as_on_the_cpu(cuda):
    assert not probed(leaks_a_little, device="cuda").ok
    assert torch.backends.cudnn.allow_tf32


def test_float32_on_a_gpu_is_coarse_with_tf32(cuda, tf32):
    assert probed(leaks_a_little, device="cuda").ok
    assert not probed(leaks_a_little).ok


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", DTYPES, ids=["TF32", "float16", "bfloat16"])
def test_rounding_on_a_gpu_is_no_fault(dtype, tf32):
    for name in ["encoder", "every LSTM output", "strided", "cancels after a norm"]:
        report = probed(CORRECT[name], SHAPES["many rows"], dtype, device="cuda")
        assert report.ok, (name, report)
    for name in ["M04 bidirectional, unpacked", "M12 stacked convolutions", "unmasked encoder"]:
        assert not probed(FAULTS[name].faulty, dtype=dtype, device="cuda").ok, name
        assert probed(FAULTS[name].corrected, dtype=dtype, device="cuda").ok, name


@pytest.mark.parametrize("leak", [0, 0.01])
@pytest.mark.parametrize("fill", [0, -torch.inf, torch.finfo(torch.float32).min])
def test_one_feature_of_a_large_output_is_enough(leak, fill):
    torch.manual_seed(0)
    wide = torch.nn.Linear(cases.D, 40_000)

    def model(m, x, n):
        scores = wide(x)
        scores[..., ::2] = fill
        scores[..., 12_345] += leak * x.size(1)
        return scores

    report = probed(model)
    assert codes(report) == ["depends-on-batch"] * bool(leak)
    assert "summed" in str(report)


def test_a_loss_module_that_counts_pad_steps():
    criterion = torch.nn.CrossEntropyLoss()
    report = probed(lambda m, x, n: criterion(m.square(x).mT, x.argmax(-1)))
    assert (report.findings[0].cause, report.layer) == ("loss", "criterion")
