"""Documents that share a row."""

from __future__ import annotations

from . import Exercise, Mistake
from .torch_cases import torch, with_lengths

EXERCISES = {
    "positions": Exercise(
        given=with_lengths,
        solution=lambda lengths: [step for length in lengths for step in range(length)],
        mistakes={
            "from-one": Mistake("one-too-high", "Count from 0."),
            "no-restart": Mistake(
                lambda lengths: torch.arange(lengths.sum()),
                "Those are places in the long row. Start again from 0 at each sequence.",
            ),
            "sequence-numbers": Mistake(
                torch.repeat_interleave,
                "That says which sequence each token is in, not where in it the token is.",
            ),
        },
    ),
}
