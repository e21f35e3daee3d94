"""Faults that only the user's own call shows: all the rows, as they are, with fast paths on."""

import pytest
import torch
import torch.nn.functional as F

import seqviz as sv
from seqviz.debug import probe as probe_module
from tests.debug.probe import probe_cases as cases
from tests.debug.probe.probe_cases import real

m = cases.layers()


def faults(report):
    return [finding.code for finding in report.findings if finding.level != "note"]


def test_nan_on_the_path_that_inference_takes():
    def model(input_ids, attention_mask):
        future = torch.ones(input_ids.shape[1], input_ids.shape[1], dtype=torch.bool).triu(1)
        return m.encoder(m.widen(m.tokens(input_ids)), future, attention_mask == 0)

    ids, _ = cases.batch(side="left", ids=True)
    batch = {"input_ids": ids, "attention_mask": (ids > 0).long()}
    with torch.no_grad():
        assert model(**batch)[0, -1].isnan().all()
    assert not model(**batch).isnan().any()
    report = sv.probe(model, batch)
    assert faults(report) == ["depends-on-batch", "non-finite"]
    assert report.findings[0].cause == "nan" and report.findings[1].rows == (0, 2, 3)


@pytest.mark.parametrize(("capacity", "ok"), [(128, False), (10_000, True)])
def test_a_capacity_that_only_the_whole_batch_fills(capacity, ok):
    def experts(x, lengths):
        chosen = F.one_hot(m.square(x).argmax(-1).flatten(), 4) * real(x, lengths).reshape(-1, 1)
        fits = (chosen.cumsum(0) * chosen).sum(1) <= capacity
        return x + fits.view(*x.shape[:2], 1) * x.tanh()

    report = sv.probe(experts, *cases.batch(range(9, 41)))
    assert not any(finding.cause for finding in report.findings)
    assert faults(report) == ["depends-on-batch"] * (not ok)


def test_an_unmasked_maximum_that_shows_in_one_row():
    x, n = cases.batch(range(9, 41))
    x = x.abs()
    x[13] *= -1
    report = sv.probe(lambda x: x.amax(1), x, n)
    assert [(f.code, f.rows) for f in report.findings] == [("depends-on-batch", (13,))]
    assert "1 of 32 sequences" in str(report) and "#13" in str(report)


@pytest.mark.parametrize("steps", [slice(None), slice(-1), slice(1, None)])
@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_at_both_ends_stays_where_it_is(steps, side):
    x, mask = cases.batch((7, 7))[0], torch.tensor([[0, 0, 1, 1, 1, 0, 0], [1, 1, 1, 1, 1, 1, 0]])
    x, how = x * mask[..., None], {"mask": mask, "side": side}

    def model(x, attention_mask, counted):
        columns = attention_mask.cumsum(1) - 1 if counted else torch.arange(x.size(1))
        return (x + m.positions(columns.clamp(min=0)))[:, steps]

    assert sv.probe(lambda x, attention_mask: model(x, attention_mask, True), x, **how).ok
    wrong = sv.probe(lambda x, attention_mask: model(x, attention_mask, False), x, **how)
    assert faults(wrong) == ["depends-on-batch"]


def test_the_padding_keeps_what_it_holds():
    x, n = cases.batch()
    x[3, 6] = torch.nan
    report = sv.probe(lambda x, n: (x * real(x, n)[..., None]).sum(1), x, n)
    assert (report.findings[0].cause, report.findings[0].rows) == ("nan", (3,))


def test_packed_data_of_many_rows_with_ties_is_lined_up():
    assert sv.probe(lambda x, n: cases.pack(x, n).data, *cases.batch([3, 5, 4, 5] * 8)).ok


def calls_of(x, n, **options):
    calls = []

    def model(x):
        fast = torch.backends.mha.get_fastpath_enabled()
        calls.append((len(x), fast, torch.is_grad_enabled(), m.linear.training))
        return m.linear(x)

    return sv.probe(model, x, n, **options), calls


def test_it_takes_at_most_64_rows_and_says_so():
    report, calls = calls_of(*cases.batch([3, 4, 5, 6] * 25))
    assert report.ok and "the first 64 of 100 rows" in str(report) and len(calls) <= 85
    assert [rows for rows, fast, *_ in calls if fast] == [64, 64] + [1] * 64


def test_it_takes_fewer_rows_if_the_output_would_be_large(monkeypatch):
    monkeypatch.setattr(probe_module, "OWN_BYTES", 10 * 6 * 6 * 4)
    report, calls = calls_of(*cases.batch([3, 4, 5, 6] * 5))
    assert report.ok and "the first 10 of 20 rows" in str(report) and max(calls)[0] == 10


def test_it_runs_in_eval_mode_without_gradients_when_training_is_probed():
    _, calls = calls_of(*cases.batch(), train=True)
    assert {call[2:] for call in calls if call[1]} == {(False, False)}


def test_running_out_of_memory_is_a_skipped_trial():
    def model(x):
        if len(x) > 5:
            raise torch.OutOfMemoryError("no room")
        return x.tanh()

    report = sv.probe(model, *cases.batch(range(3, 12)))
    assert faults(report) == ["trial-skipped"] and "'your own call'" in report.findings[0].message
    assert "OutOfMemoryError" in report.findings[0].message
