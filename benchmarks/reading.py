"""`describe` of a tensor with its lengths, against counting the steps by hand."""

from __future__ import annotations

import torch

import seqviz as sv

from .measure import batch_of, seconds, within


def main() -> None:
    (x, lengths), (more, more_lengths) = (
        map(torch.from_numpy, batch_of(rows, 2048)) for rows in (4096, 40960)
    )
    ours, by_hand, larger = seconds(
        lambda: sv.describe(x, lengths),
        lambda: (x != 0).sum(1),
        lambda: sv.describe(more, more_lengths),
        repeats=25,
    )
    within("describe of 4096 x 2048, with lengths", ours, by_hand, 0.5)
    within("the same at ten times the rows, against itself", larger, ours, 11)
