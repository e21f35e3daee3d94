"""Real variable-length data. Its sources and licences are in data/CREDITS.md."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

DATA = Path(__file__).parent / "data"


def vowels(split: str = "train") -> tuple[list[np.ndarray], np.ndarray]:
    """Recordings of nine speakers saying "ae", and who is speaking (0 to 8) in each.

    A recording is a float32 array of (frames, 12). They come grouped by speaker.

    >>> recordings, speakers = vowels("train")
    >>> len(recordings), recordings[0].shape, int(speakers[0])
    (270, (20, 12), 0)
    """
    if split not in ("train", "test"):
        raise ValueError(f'split is {split!r}, but the recordings are split in "train" and "test".')
    with np.load(DATA / "vowels.npz") as stored:
        ends = np.cumsum(stored[f"{split}_lengths"], dtype=np.int64)
        recordings = np.split(stored[f"{split}_frames"], ends[:-1])
        return recordings, stored[f"{split}_speakers"].astype(np.int64)


def sentence_lengths() -> np.ndarray:
    """The lengths in words of 2,001 English web sentences, always in the same shuffled order.

    >>> lengths = sentence_lengths()
    >>> len(lengths), int(lengths.min()), int(lengths.max())
    (2001, 1, 75)
    """
    counts = json.loads((DATA / "sentence_length_counts.json").read_text())
    lengths = np.repeat(np.array(list(map(int, counts)), np.int64), list(counts.values()))
    # Unlike default_rng, RandomState promises the same order in every NumPy release.
    return np.random.RandomState(0).permutation(lengths)
