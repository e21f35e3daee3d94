"""What a probe's report says and draws."""

import re

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import seqviz as sv
from tests.debug.probe import probe_cases as cases

m = cases.layers()


def lines(report):
    return {found[1]: found[2].split() for found in re.finditer(r"#(\d+) (.*)", str(report))}


def test_each_cell_holds_the_real_difference():
    x, n = cases.batch()
    drawn = lines(sv.probe(lambda x: m.both_ways(x)[0], x, n))
    assert drawn["1"] == ["✓"] * 7
    for row in (0, 2, 3):
        alone = m.both_ways(x[row, None, : n[row]])[0][0]
        expected = (m.both_ways(x)[0][row, : n[row]] - alone).abs().amax(1).tolist()
        assert list(map(float, drawn[str(row)][: n[row]])) == pytest.approx(expected, abs=0.0051)


def test_left_padding_is_drawn_on_the_left():
    drawn = lines(sv.probe(lambda x: m.gru(x)[0], *cases.batch(side="left")))
    assert [cell.startswith("0.") for cell in drawn["2"]][-3:] == [False, True, True]


def test_a_loss_is_drawn_as_its_two_values():
    x = np.array([[1.5, 2.5, 3.5, 4.5], [1.5, 0, 0, 0], [2.5, 2.5, 0, 0], [1.5, 1.5, 1.5, 0]])
    text = str(sv.probe(lambda x: x.mean(), x))
    assert re.search(rf"4 columns +{x.mean():.4g}\s+12 columns +{x.mean() / 3:.4g}", text), text


def test_rows_that_were_cut_say_so():
    report = sv.probe(lambda x: x.mean(1), *cases.batch((9, 9)))
    assert "cut #" in str(report)
    assert set(report.findings[0].rows) <= {0, 1}


def test_a_huge_batch_gives_a_small_report():
    x, n = cases.batch(torch.arange(1, 2001).tolist()[::-1])
    sizes = []
    report = sv.probe(
        lambda x: sizes.append(len(x)) or x.flip(1).cumsum(1).flip(1) / x.size(1), x, n
    )
    assert not report.ok and max(sizes) == 5 and len(sizes) <= 20
    assert "for 125 steps" in str(report) and len(str(report)) < 2500


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_picture_names_the_layer_the_cause_and_the_call(theme, tmp_path):
    report = sv.probe(m.both_ways, *cases.batch(), theme=theme)
    report.save(tmp_path / "probe.svg")
    report.save(tmp_path / "probe.png")
    svg = (tmp_path / "probe.svg").read_text()
    for words in ("3 of 4 sequences", "differs: GRU", "pack_padded_sequence", "model(batch)"):
        assert words in svg
    with Image.open(tmp_path / "probe.png") as png:
        assert (png.convert("L").getpixel((0, 0)) > 128) == (theme == "light")


def test_names_from_the_model_stay_text(tmp_path):
    sv.probe(lambda x: {"<script>": x.mean(1)}, *cases.batch()).save(tmp_path / "probe.svg")
    svg = (tmp_path / "probe.svg").read_text()
    assert "&lt;script&gt;" in svg and "<script>" not in svg


def test_a_model_that_always_raises_is_quoted():
    report = sv.probe(torch.nn.Linear(9, 2), *cases.batch())
    assert not report
    assert "model(batch) raised RuntimeError: mat1 and mat2" in str(report)


def test_an_unusual_loss_gets_no_remark():
    report = sv.probe(lambda x, n: cases.mean(x, n).square().mean().sqrt(), *cases.batch())
    assert report.findings == ()


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x / x.shape[1] ** 0.5,
        lambda x: x + x.roll(-1, 1),
        lambda x: x.flip(1).cumsum(1).flip(1) + 0.1 * x.shape[1],
        lambda x: (x + 1).prod(1) * x.shape[1],
        lambda x: m.linear(x - x.mean(1, keepdim=True)),
        lambda x: m.linear(x).sort(1).values,
    ],
)
def test_no_cause_is_invented(model):
    report = sv.probe(model, *cases.batch())
    assert not report.ok and report.findings[0].cause is None
    assert not re.search("softmax|convolution|attention|probably", str(report), re.IGNORECASE)


def test_generated_tokens_are_shown_as_two_texts():
    words = ["<pad>", *(f"word{i}" for i in range(1, 12))]
    ids = torch.tensor([[7, 6, 0, 0], [4, 9, 8, 5]])
    report = sv.probe(lambda ids: torch.cat([ids, ids[:, -1:] + 1], 1), ids, vocab=words)
    assert re.search(r"in the batch .* word6 +word1\s+alone .* word6 +word7\s", str(report)), str(
        report
    )


@pytest.mark.parametrize("tool", [sv.probe, sv.influence])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_says_what_leak_could_hide_and_twice_that_is_found(tool, dtype):
    x, n = cases.batch()
    report = tool(torch.tanh, x.to(dtype), n, causal=True)
    share = float(re.search(r"hide a leak of ([\d.]+)%", str(report).splitlines()[0])[1]) / 100
    assert report.findings == () and "hide" not in str(tool(torch.tanh, x, n, causal=True))

    def leaks(x):
        return x.tanh() + 2 * share * torch.nn.functional.pad(x[:, 1:], (0, 0, 0, 1)).sign()

    assert not tool(leaks, x.to(dtype), n, causal=True).ok


SHORT = torch.tensor([[7, 2, 0, 0], [5, 9, 4, 1], [3, 0, 0, 0]])


@pytest.mark.parametrize("padding", [lambda real: 1 - real.float(), lambda real: real])
def test_the_fast_path_of_attention_hides_no_fault(padding):
    torch.manual_seed(0)
    embed, layer = nn.Embedding(10, 8), nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 2).eval()

    def model(ids, attention_mask):
        return encoder(embed(ids), src_key_padding_mask=padding(attention_mask))

    report = sv.probe(model, SHORT)
    assert not report.ok and report.layer.startswith("encoder.layers.0")
    assert torch.backends.mha.get_fastpath_enabled()


@pytest.mark.parametrize("pad", [0, 1])
@pytest.mark.parametrize("tool", [sv.probe, sv.influence])
def test_an_inverted_mask_or_a_wrong_side_is_refused(tool, pad):
    def model(x, mask):
        return (x + 0.5).masked_fill(mask, 0).sum(1)

    ids = SHORT.masked_fill(SHORT == 0, pad)
    batch = {"x": ids, "mask": SHORT == 0}
    with pytest.raises(ValueError, match="key_padding_mask="):
        tool(model, batch)
    with pytest.raises(ValueError, match="side="):
        tool(torch.tanh, ids, [2, 4, 1], side="left")
    assert tool(model, batch, key_padding_mask="mask").ok


def test_an_inverted_mask_is_refused_though_the_padding_holds_noise():
    x, n = cases.batch()
    with pytest.raises(ValueError, match="inverted"):
        sv.probe(torch.tanh, x + torch.rand(x.shape), mask=~cases.real(x, n))


def test_lengths_that_disagree_with_the_mask_are_not_passed():
    batch = {"input_ids": SHORT, "attention_mask": SHORT > 0, "lengths": torch.tensor([4, 4, 4])}
    report = sv.probe(lambda input_ids, lengths: cases.mean(m.tokens(input_ids), lengths), batch)
    assert not report.ok and report.findings[0].code == "mask-disagrees"


@pytest.mark.parametrize(("pad", "ok"), [(-100, True), (0, False)])
def test_targets_with_a_width_of_their_own(pad, ok):
    def loss(source, labels):
        logits = source.sum(1)[:, None, None] * torch.linspace(0, 0.1, 9)[:, None]
        return nn.functional.cross_entropy(logits.expand(-1, -1, labels.size(1)), labels)

    batch = {"source": SHORT, "labels": torch.tensor([[4, 1, pad], [6, pad, pad], [2, 8, 1]])}
    assert sv.probe(loss, batch).ok == sv.probe(loss, batch, key="labels").ok == ok
    assert "Only the padding of source" in str(sv.probe(loss, batch, key="source"))


def heading_ink(report):
    return report._picture._scene.blocks[0].items[0].ink


def test_the_heading_is_green_only_for_what_was_tested():
    x, n = cases.batch()
    assert heading_ink(sv.probe(m.linear, x, n)) == "good"
    for model, options, code in [
        (lambda x: x * torch.ones(7, 1), {}, "padding-untested"),
        (lambda x, n: cases.mean(x, n), {"causal": True}, "untested"),
        (lambda x, n: x.sum() / n.sum(), {"causal": True}, "untested"),
        (lambda x: torch.cat([m.linear(x), m.linear(x[:, -1:])], 1), {}, "output-skipped"),
        (lambda x: m.linear(x).detach(), {"train": True}, "untested"),
    ]:
        report = sv.probe(model, x, n, **options)
        assert not report.ok and heading_ink(report) == "warn", str(report)
        assert report.findings[0].code == code


@pytest.mark.parametrize("value", [torch.inf, torch.nan])
def test_a_loss_that_is_not_finite_is_named(value):
    report = sv.probe(lambda x, lengths: x.sum() + value, *cases.batch())
    assert [f.code for f in report.findings] == ["nothing-compared", "non-finite"]


@pytest.mark.parametrize("name", ["a\x1b[31m", "a\u202eb", "a\rb"])
def test_a_layers_name_and_error_stay_text(name):
    def refuse(x):
        raise ValueError(name)

    model = nn.Sequential()
    model.add_module(name, type(name, (nn.Softmax,), {})(1))
    for report in (sv.probe(model, *cases.batch()), sv.probe(refuse, *cases.batch())):
        assert not report.ok and str(report).replace("\n", "").isprintable()
    refused = sv.probe(lambda **batch: 1 / 0, {"input_ids": SHORT, name: SHORT})
    assert str(refused).replace("\n", "").isprintable()
