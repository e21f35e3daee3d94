"""Probe published models, and exit non-zero unless each verdict is the expected one.

Run by `make published`. The first run downloads about 1 GB from the Hugging Face Hub.
"""

import sys

import numpy as np
import transformers
from transformers import AutoFeatureExtractor, AutoModel, AutoModelForCTC, AutoTokenizer

import seqviz as sv

SENTENCES = [
    "Padding should change nothing.",
    "A model that reads the padding gives a different answer in every batch it is put in.",
    "Short.",
    "Masks say which steps are real, and which are not.",
]


def tokenized(name, side):
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side=side)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer(SENTENCES, padding=True, return_tensors="pt")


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
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())
