"""`survey`, against one sort of its lengths."""

from __future__ import annotations

import numpy as np

import seqviz as sv

from .measure import lengths_of, seconds, within


def main() -> None:
    lengths = lengths_of(10**7)
    times = seconds(lambda: sv.survey(lengths), lambda: np.argsort(lengths), repeats=3)
    within("survey of 10 million lengths", *times, 5)
