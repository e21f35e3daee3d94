"""`survey`, against one sort of its lengths."""

from __future__ import annotations

import numpy as np

import seqviz as sv

from .measure import lengths_of, seconds, within


def main() -> None:
    lengths = lengths_of(10**7)
    times = seconds(lambda: sv.survey(lengths), lambda: np.argsort(lengths), repeats=3)
    within("survey of 10 million lengths", *times, 5)
    documents = lengths * 20 + np.arange(len(lengths)) % 20  # every length up to a row's, and more
    times = seconds(
        lambda: sv.survey(documents, max_length=8192), lambda: np.argsort(documents), repeats=3
    )
    within("survey of 10 million lengths, packed into rows of 8,192", *times, 5)
