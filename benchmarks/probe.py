"""What `probe` costs."""

from __future__ import annotations

import multiprocessing
import resource
import sys

import numpy as np

import seqviz as sv

from .measure import batch_of, report


def probe_calls(rows: int) -> int:
    """For a right model, which gets the user's own call and each of its rows alone too."""
    calls = []

    def model(batch: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        calls.append(1)
        return batch.sum(axis=1) / lengths

    batch, lengths = batch_of(rows, 40)
    assert sv.probe(model, batch.astype(np.float32), lengths).ok
    return len(calls)


def peak_of_process() -> int:
    """tracemalloc does not see torch's memory. macOS counts bytes here, and Linux kilobytes."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def memory_for_logits(faulty: bool) -> tuple[int, int]:
    """The bytes by which a probe raises its process's peak, and those of the model's output."""
    import torch
    from torch import nn

    def model(words: int) -> nn.Module:
        leak = [nn.Softmax(1)] * faulty
        return nn.Sequential(nn.Embedding(10, 8), *leak, nn.Linear(8, words))

    torch.manual_seed(0)
    lengths = torch.tensor([128, 120, 100, 90])
    ids = torch.randint(1, 10, (4, 128)) * (torch.arange(128) < lengths[:, None])
    large = model(50257)
    sv.probe(model(10), ids, lengths)  # loads all the code
    before = peak_of_process()
    assert sv.probe(large, ids, lengths).ok != faulty
    return peak_of_process() - before, ids.numel() * 50257 * 4


def main() -> None:
    calls = [probe_calls(rows) for rows in (8, 8000)]
    report(
        "probe's model calls, 8 and 8,000 rows", str(calls)[1:-1], "", "", "85", max(calls) <= 85
    )
    for faulty in (False, True):
        # A new process, since a peak cannot be reset. A forked server starts small.
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            extra, output = pool.apply(memory_for_logits, (faulty,))
        report(
            f"probe's extra memory, large logits{', and a fault' if faulty else ''}",
            f"{extra / 1e6:,.0f} MB",
            f"{output / 1e6:,.0f} MB of output",
            f"{extra / output:.1f}x the output",
            "6x",
            extra < 6 * output,
        )
