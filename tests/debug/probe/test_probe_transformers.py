"""Verdicts and causes on tiny models of real architectures."""

import pytest
import torch

import seqviz as sv

transformers = pytest.importorskip("transformers")
ROWS = [[5, 9, 4, 11, 2], [8, 3, 12, 6, 14, 2], [15, 6, 2]]
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "vocab_size": 32}


def tiny(kind, head="AutoModelForCausalLM", **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES, num_attention_heads=2, **options)
    return getattr(transformers, head).from_config(config).eval()


def batch_of(side="right", labels=None):
    rows = [torch.tensor(row) for row in ROWS]
    ids = torch.nn.utils.rnn.pad_sequence(rows, True, padding_side=side)
    batch = {"input_ids": ids, "attention_mask": (ids != 0).long()}
    return batch | ({"labels": labels(ids)} if labels else {})


def ignoring_pads(ids):
    return ids.masked_fill(ids == 0, -100)


def judged(model, batch, **options):
    report = sv.probe(model, batch, **options)
    return next((f.cause for f in report.findings if f.level == "error"), "ok"), report.layer


def test_relative_positions_are_not_blamed():
    llama, left = tiny("llama"), batch_of("left")
    assert judged(llama, left) == ("ok", None)
    cause, layer = judged(llama, {"input_ids": left["input_ids"]})
    assert cause == "mask-not-passed" and layer.startswith("model.layers.0.self_attn")
    assert judged(llama, batch_of("left", torch.clone)) == ("loss", None)
    assert judged(llama, batch_of("left", ignoring_pads)) == ("loss", None)


def test_absolute_positions_are():
    assert judged(tiny("gpt2"), batch_of("left")) == ("positions", "transformer.wpe")


def test_a_missing_mask_is_blamed_on_attention():
    bert = tiny("distilbert", "AutoModel", hidden_dim=32)
    assert judged(bert, batch_of()) == ("ok", None)
    cause, layer = judged(bert, {"input_ids": batch_of()["input_ids"]})
    assert cause == "mask-not-passed" and layer.startswith("transformer.layer.0.attention")


def test_a_model_that_takes_no_mask_is_not_told_to_pass_one():
    verdict = judged(tiny("fnet", "AutoModel"), batch_of())
    assert verdict == (None, "encoder.layer.0.fourier.self")


@pytest.mark.parametrize(
    ("kind", "head", "labels"),
    [
        ("llama", "AutoModelForCausalLM", ignoring_pads),
        ("llama", "AutoModelForCausalLM", lambda ids: ignoring_pads(ids * (ids < 7))),
        ("bert", "AutoModelForMaskedLM", lambda ids: ignoring_pads(ids * (ids > 8))),
        (
            "bert",
            "AutoModelForTokenClassification",
            lambda ids: torch.where((ids > 2) & (ids != 5), ids % 2, -100),
        ),
        ("bert", "AutoModelForSequenceClassification", lambda ids: ids[:, 0] % 2),
    ],
)
def test_a_correct_loss_gets_no_remark(kind, head, labels):
    assert sv.probe(tiny(kind, head), batch_of(labels=labels)).findings == ()


def test_generation_needs_left_padding():
    llama = tiny("llama", pad_token_id=0, initializer_range=0.5)

    def generate(**batch):
        return llama.generate(**batch, max_new_tokens=3, do_sample=False)

    assert judged(generate, batch_of("left"))[0] == "ok"
    assert judged(generate, batch_of())[0] == "generated-after-padding"


def test_packed_documents():
    llama = tiny("llama")
    batch = dict(transformers.DataCollatorWithFlattening()([{"input_ids": row} for row in ROWS]))
    right = batch | {"use_cache": False}
    assert sv.probe(llama, right, causal=True).findings == ()
    cause, layer = judged(llama, batch)
    assert cause == "document-cache" and layer.startswith("model.layers.0.self_attn")
    ones = {"attention_mask": torch.ones_like(batch["input_ids"])}
    assert judged(llama, right | ones)[0] == "document-mask"


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_the_fix_for_packed_documents_gives_each_its_logits_alone(attention):
    llama = tiny("llama", attn_implementation=attention)
    batch = dict(transformers.DataCollatorWithFlattening()([{"input_ids": row} for row in ROWS]))
    fix = sv.probe(llama, batch).findings[0].fix
    assert "no attention_mask, and use_cache=False" in fix
    alone = torch.cat([llama(torch.tensor([row])).logits for row in ROWS], 1)
    torch.testing.assert_close(llama(**batch, use_cache=False).logits, alone)


@pytest.mark.parametrize("label_pad", [-100, 0])
def test_the_padding_of_a_translations_targets_is_varied_too(label_pad):
    torch.manual_seed(0)
    sizes = {"vocab_size": 32, "d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1}
    config = transformers.T5Config(**sizes, num_heads=2, decoder_start_token_id=0)
    labels = torch.tensor([[4, 7, 9, 1], [6, 1, 0, 0], [8, 5, 1, 0]])
    batch = batch_of() | {"labels": labels.masked_fill(labels == 0, label_pad)}
    t5 = transformers.T5ForConditionalGeneration(config).eval()
    for more in ({}, {"decoder_input_ids": t5.prepare_decoder_input_ids_from_labels(labels)}):
        report = sv.probe(t5, batch | more)
        assert [f.code for f in report.findings] == ["depends-on-padding"] * (label_pad == 0)


@pytest.mark.parametrize(
    ("kind", "head"), [("gpt2", "AutoModelForCausalLM"), ("bert", "AutoModel")]
)
def test_training_and_causality(kind, head):
    report = sv.probe(tiny(kind, head), batch_of(), train=True, causal=True)
    assert [f.code for f in report.findings] == ["depends-on-future"] * (kind == "bert"), report


def test_a_state_space_model_carries_its_state_into_the_next_document():
    batch = dict(transformers.DataCollatorWithFlattening()([{"input_ids": row} for row in ROWS]))
    cause, layer = judged(tiny("mamba"), batch)
    assert cause == "document-state" and layer.startswith("backbone.layers.0.mixer")
