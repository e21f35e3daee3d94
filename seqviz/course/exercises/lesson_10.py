"""Attention masks."""

from __future__ import annotations

from typing import Any

from . import Exercise, Mistake
from .cases import Case
from .torch_cases import rnn, torch, with_lengths


def _tokenizer_case(case: Case) -> dict[str, Any]:
    ones = [torch.ones(length, dtype=torch.long) for length in case.lengths]
    return {"attention_mask": rnn.pad_sequence(ones, True, 0, case.pick("right", "left"))}


def _band(mask: Any, window: int) -> Any:
    return mask.new_ones(*mask.shape, mask.shape[1], dtype=torch.bool).tril().triu(1 - window)


def _sliding(mask: Any, window: int) -> Any:
    return _band(mask, window) & mask.bool()[:, None] | _band(mask, 1)


def _positions(mask: Any) -> Any:
    return (mask.cumsum(1) - 1).where(mask.bool(), 0)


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
    "combine": Exercise(
        lengths=[[2, 4], [4, 2], [3, 5, 1], [5, 2, 4], [6, 3], [1, 7, 4], [3], [2, 3, 1]],
        given=lambda case: {**_tokenizer_case(case), "window": case.pick(2, 2, 3, 1, 9)},
        solution=_sliding,
        mistakes={
            "padding-seen": Mistake(_band, "The band is right, but the pad keys are not hidden."),
            "queries-hidden": Mistake(
                lambda mask, n: _band(mask, n) & mask.bool()[:, :, None] | _band(mask, 1),
                "You hide the lines of the pad queries. Hide the pad keys, on the last axis.",
            ),
            "no-diagonal": Mistake(
                lambda mask, n: _band(mask, n) & mask.bool()[:, None],
                "The real queries are right. But a pad query may be left with no key, which gives "
                "NaN: let every step see itself.",
            ),
            "window-too-wide": Mistake(
                lambda mask, n: _sliding(mask, n + 1),
                "Each query sees one key too many: the window counts the query's own step.",
            ),
            "not-causal": Mistake(
                lambda mask, n: _sliding(mask, n) | _band(mask, n).mT & mask.bool()[:, None],
                "The window reaches both ways, so a query sees later keys.",
            ),
        },
    ),
    "positions": Exercise(
        given=_tokenizer_case,
        solution=_positions,
        mistakes={
            "from-one": Mistake(lambda mask: mask.cumsum(1) * mask, "Count from 0."),
            "by-column": Mistake(
                lambda mask: torch.arange(mask.shape[1]) * mask,
                "Those are columns, which are positions only if the padding is on the right.",
            ),
            "negative": Mistake(
                lambda mask: mask.cumsum(1) - 1,
                "The real tokens are right, but the padding must hold 0. On the left yours holds "
                "-1, which an embedding refuses.",
            ),
            "padding-numbered": Mistake(
                lambda mask: (mask.cumsum(1) - 1).clamp(min=0),
                "That is safe for a model. But padding on the right repeats the last position, "
                "and the exercise asks for 0 there.",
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
