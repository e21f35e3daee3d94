"""What `probe` costs."""

from __future__ import annotations

import numpy as np

import seqviz as sv

from .measure import batch_of, report


def probe_calls(rows: int) -> int:
    calls = []

    def model(batch: np.ndarray) -> np.ndarray:
        calls.append(1)
        return batch.mean(axis=1)

    batch, lengths = batch_of(rows, 40)
    sv.probe(model, batch.astype(np.float32), lengths)
    return len(calls)


def main() -> None:
    calls = [probe_calls(rows) for rows in (8, 8000)]
    report(
        "probe's model calls, 8 and 8,000 rows", str(calls)[1:-1], "", "", "20", max(calls) <= 20
    )
