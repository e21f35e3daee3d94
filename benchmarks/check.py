"""`check` of a loader, against one pass over it."""

from __future__ import annotations

from collections import deque
from functools import partial

import numpy as np
import tokenizers
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

import seqviz as sv

from .measure import peak_bytes, report, seconds, within


def word_tokenizer() -> transformers.PreTrainedTokenizerFast:
    words = {f"w{i}": i for i in range(1000)}
    model = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="w1"))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=model, pad_token="w0", unk_token="w1", eos_token="w2"
    )


def padded(rows: list[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
    tensors = [torch.tensor(row) for row in rows]
    return pad_sequence(tensors, batch_first=True), torch.tensor([len(row) for row in rows])


def main() -> None:
    rng, vocab = np.random.default_rng(0), word_tokenizer()
    rows = [[*rng.integers(3, 1000, n).tolist(), 2] for n in rng.integers(50, 500, 16 * 200)]
    causal = transformers.DataCollatorForLanguageModeling(vocab, mlm=False)
    loaders = {
        "transformers' collator": DataLoader(
            [{"input_ids": r} for r in rows], 16, collate_fn=causal
        ),
        "pad_sequence": DataLoader(rows, 16, collate_fn=padded),
    }
    for name, loader in loaders.items():
        times = seconds(partial(sv.check, loader, vocab=vocab), partial(deque, loader, 0))
        within(f"check of a loader of 200 batches, {name}", *times, 2)
    few, many = (peak_bytes(partial(sv.check, loader, max_batches=n)) for n in (20, 200))
    sizes = (f"{size / 1e6:.1f} MB" for size in (many, few))
    report("its memory, against 20 batches", *sizes, f"{many / few:.2f}x", "1.5x", many < 1.5 * few)
