"""Probe published models, and exit non-zero unless each verdict is the expected one.

Run by `make published`. The first run downloads about 1 GB from the Hugging Face Hub.
"""

import sys

import numpy as np
import torch
import transformers
from transformers import AutoFeatureExtractor, AutoModel, AutoModelForCTC, AutoTokenizer

import seqviz as sv

SENTENCES = [
    "Padding should change nothing.",
    "A model that reads the padding gives a different answer in every batch it is put in.",
    "Short.",
    "Masks say which steps are real, and which are not.",
]
APART = "use_cache=False"
TINY = {"vocab_size": 32, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
GROUPED = {"intermediate_size": 32, "num_key_value_heads": 2}
ARCHITECTURES = {
    "llama": GROUPED,
    "mistral": GROUPED,
    "mixtral": GROUPED,
    "qwen2": GROUPED,
    "gpt2": {},
    "gpt_neox": {"intermediate_size": 32},
    "opt": {"ffn_dim": 32},
    "falcon": {},
    "lfm2": GROUPED | {"layer_types": ["conv", "full_attention"]},
    "bloom": {},
    "mamba": {},
}
# These leak whatever is passed. The others keep documents apart with APART, and only then.
LEAKY = {"lfm2": "leaks: state", "bloom": "leaks", "mamba": "leaks: state"}


def tokenized(name, side):
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side=side)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer(SENTENCES, padding=True, return_tensors="pt")


def packings(rows):
    """One row that holds them all, in the three ways in which it is commonly passed."""
    batch = dict(transformers.DataCollatorWithFlattening()([{"input_ids": row} for row in rows]))
    del batch["labels"]
    ones = torch.ones_like(batch["input_ids"])
    return {
        APART: batch | {"use_cache": False},
        "the default cache": batch,
        "a mask of ones": batch | {"use_cache": False, "attention_mask": ones},
    }


def architectures():
    """Yield each tiny random model's name, and how it treats each form of a packed row."""
    batches = packings([[5, 9, 4, 11, 2], [8, 3, 12, 6, 14, 9, 10, 2], [15, 6, 2]])
    for kind, options in ARCHITECTURES.items():
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, **TINY | options)
        model = AutoModel.from_config(config).eval()
        yield kind, {title: cell(sv.probe(model, batch)) for title, batch in batches.items()}


def cell(report):
    if not report.findings:
        return "apart"
    first = report.findings[0]
    if first.code != "depends-on-documents":
        return first.code
    return {"document-state": "leaks: state", "document-positions": "positions"}.get(
        first.cause, "leaks"
    )


def cases():
    """Yield a title, a report, and the start of the faulty layer's name (None: it must pass)."""
    name = "distilbert/distilbert-base-uncased"
    bert, batch = AutoModel.from_pretrained(name), tokenized(name, "right")
    yield "distilbert, masked", sv.probe(bert, batch), None
    unmasked = sv.probe(lambda input_ids: bert(input_ids), batch)
    yield "distilbert, unmasked", unmasked, "transformer.layer.0.attention"

    name = "distilbert/distilgpt2"
    gpt, left = AutoModel.from_pretrained(name), tokenized(name, "left")
    yield "distilgpt2, right-padded", sv.probe(gpt, tokenized(name, "right")), None
    yield "distilgpt2, left-padded", sv.probe(gpt, left), "wpe"

    def with_positions(input_ids, attention_mask):
        positions = (attention_mask.cumsum(1) - 1).clamp(min=0)
        return gpt(input_ids, attention_mask=attention_mask, position_ids=positions)

    yield "distilgpt2, left-padded, positions from the mask", sv.probe(with_positions, left), None

    rows = AutoTokenizer.from_pretrained(name)(SENTENCES)["input_ids"]
    for title, batch in packings(rows).items():
        layer = None if title == APART else "h.0.attn"
        yield f"distilgpt2, packed, {title}", sv.probe(gpt, batch, causal=True), layer

    name = "facebook/wav2vec2-base-960h"
    noise = np.random.default_rng(0)
    sounds = [noise.normal(size=size).astype("float32") for size in (9000, 16000, 6000, 12000)]
    batch = AutoFeatureExtractor.from_pretrained(name)(
        sounds, sampling_rate=16000, padding=True, return_attention_mask=True, return_tensors="pt"
    )
    report = sv.probe(AutoModelForCTC.from_pretrained(name), batch)
    yield "wav2vec2-base-960h", report, "wav2vec2.feature_extractor.conv_layers.0.layer_norm"


def main():
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    surprises = 0
    for title, report, layer in cases():
        verdict = "passes" if report.ok else f"fails at {report.layer}"
        expected = report.ok if layer is None else (report.layer or "").startswith(layer)
        print(f"{title}: {verdict}")
        if not expected:
            surprises += 1
            print(f"Expected it to {f'fail at {layer}' if layer else 'pass'}.\n{report}\n")
        elif "--verbose" in sys.argv:
            print(f"{report}\n")
    print("\nPacked documents, on tiny random models:")
    for kind, verdicts in architectures():
        print(f"{kind}: " + "; ".join(f"with {title}, {said}" for title, said in verdicts.items()))
        expected = {t: LEAKY.get(kind, "apart" if t == APART else "leaks") for t in verdicts}
        if verdicts != expected:
            surprises += 1
            print(f"Expected {expected}.")
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())
