"""Attention masks."""

from __future__ import annotations

from typing import Any

from . import Exercise, Mistake
from .cases import Case
from .torch_cases import rnn, torch, with_lengths


def _tokenizer_case(case: Case) -> dict[str, Any]:
    ones = [torch.ones(length, dtype=torch.long) for length in case.lengths]
    return {"attention_mask": rnn.pad_sequence(ones, True, 0, case.pick("right", "left"))}


def _blocks(lengths: Any) -> Any:
    return torch.block_diag(*(lengths.new_ones(n, n, dtype=torch.bool) for n in lengths.tolist()))


EXERCISES = {
    "polarity": Exercise(
        given=_tokenizer_case,
        solution=lambda mask: mask == 0,
        mistakes={
            "inverted": Mistake("inverted", "Attention would look only at the padding."),
            "bits-flipped": Mistake(
                lambda mask: ~mask,
                "On integers, ~ gives -2 and -1. Make the mask boolean first, or compare with 0.",
            ),
            "all-hidden": Mistake(
                lambda mask: (~mask).bool(),
                "On integers, ~ gives -2 and -1, which are both True. Convert first, then invert.",
            ),
        },
    ),
    "causal": Exercise(
        lengths=[[3, 1], [1, 2, 4], [2, 3, 1], [3]],
        given=with_lengths,
        solution=lambda lengths: _blocks(lengths).tril(),
        mistakes={
            "transposed": Mistake("transposed", "Row i is the token that looks, so keep j <= i."),
            "inverted": Mistake("inverted", "Here True means that a token may attend."),
            "not-causal": Mistake(
                _blocks, "The sequences are kept apart, but a token can still see later ones."
            ),
            "not-apart": Mistake(
                lambda lengths: torch.ones_like(_blocks(lengths)).tril(),
                "That is causal, but a token can see all of the sequences before its own.",
            ),
            "no-diagonal": Mistake(
                lambda lengths: _blocks(lengths).tril(-1),
                "A token may attend to itself. Otherwise the first has nothing to look at.",
            ),
        },
    ),
}
