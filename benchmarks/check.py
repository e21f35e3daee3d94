"""`check` of a loader, against one pass over it."""

from __future__ import annotations

import numpy as np
import tokenizers
import transformers
from torch.utils.data import DataLoader

import seqviz as sv

from .measure import peak_bytes, report, seconds, within


def loader_of(batches: int) -> tuple[DataLoader, transformers.PreTrainedTokenizerFast]:
    """Batches of 16 rows of 50 to 500 tokens, from the collator for causal language models."""
    words = {f"w{i}": i for i in range(1000)}
    model = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="w1"))
    vocab = transformers.PreTrainedTokenizerFast(
        tokenizer_object=model, pad_token="w0", eos_token="w2"
    )
    rng = np.random.default_rng(0)
    rows = [[*rng.integers(3, 1000, n).tolist(), 2] for n in rng.integers(50, 500, 16 * batches)]
    collate = transformers.DataCollatorForLanguageModeling(vocab, mlm=False)
    return DataLoader([{"input_ids": row} for row in rows], 16, collate_fn=collate), vocab


def main() -> None:
    loader, vocab = loader_of(200)
    times = seconds(lambda: sv.check(loader, vocab=vocab), lambda: [0 for _ in loader])
    within("check of a loader of 200 batches", *times, 2)
    few, many = (peak_bytes(lambda n=n: sv.check(loader, max_batches=n)) for n in (20, 200))
    sizes = (f"{size / 1e6:.1f} MB" for size in (many, few))
    report("its memory, against 20 batches", *sizes, f"{many / few:.2f}x", "1.5x", many < 1.5 * few)
