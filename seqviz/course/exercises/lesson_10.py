"""Attention masks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import Exercise, Mistake
from .cases import Case
from .torch_cases import rnn, torch, with_lengths
from .wording import count, numbers, places, within_documents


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


def _polarity_working(mask: Any) -> Iterator[str]:
    yield "A key_padding_mask is True on padding, where the tokenizer's mask is 0."
    for i, row in enumerate(mask):
        yield f"Row {i} is {numbers(row)}, so it becomes {numbers(row == 0)}."


def _sliding_working(mask: Any, window: int) -> Iterator[str]:
    steps = range(mask.shape[1])
    windows = [steps[max(0, query - window + 1) : query + 1] for query in steps]
    yield f"A window of {count(window, 'step')} ends at the query, and never goes past it:"
    for keys in windows:
        yield f"    Query {keys[-1]} has {places('key', keys)} in its window."
    for i, row in enumerate(mask):
        pads = (row == 0).nonzero()
        if len(pads):
            yield f"Row {i} has padding at {places('key', pads)}. A pad is seen by itself alone."
        else:
            yield f"Row {i} has no padding, so each query sees its whole window."


def _positions_working(mask: Any) -> Iterator[str]:
    for i, row in enumerate(mask):
        real = row.nonzero()
        yield (
            f"Row {i} is real in {places('column', real)}. Counted from 0, that gives the "
            f"positions {list(range(len(real)))}."
        )
    yield "Padding holds 0, on whichever side it is."


EXERCISES = {
    "polarity": Exercise(
        given=_tokenizer_case,
        solution=lambda mask: mask == 0,
        working=_polarity_working,
        mistakes={
            "inverted": Mistake(
                lambda mask: mask != 0,
                "That is the opposite: attention would see only the padding.",
            ),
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
        working=_sliding_working,
        axes=["row", "query", "key"],
        mistakes={
            "padding-seen": Mistake(_band, "The band is right, but the pad keys are not hidden."),
            "queries-hidden": Mistake(
                lambda mask, n: _band(mask, n) & mask.bool()[:, :, None] | _band(mask, 1),
                "You hide the lines of the pad queries. Hide the pad keys, on the last axis.",
            ),
            "no-diagonal": Mistake(
                lambda mask, n: _band(mask, n) & mask.bool()[:, None],
                "The real queries are right. But a pad query does not see itself, and one that is "
                "left with no key can give NaN.",
            ),
            "window-too-wide": Mistake(
                lambda mask, n: _sliding(mask, n + 1),
                "Your window is one step too wide. It counts the query's own step.",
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
        working=_positions_working,
        mistakes={
            "from-one": Mistake(lambda mask: mask.cumsum(1) * mask, "Count from 0."),
            "by-column": Mistake(
                lambda mask: torch.arange(mask.shape[1]) * mask,
                "Those are columns, which are positions only if the padding is on the right.",
            ),
            "negative": Mistake(
                lambda mask: mask.cumsum(1) - 1,
                "The real tokens are right, but the padding must hold 0. Your count leaves -1 on "
                "padding before a row, and the last position on padding after it.",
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
        working=lambda lengths: within_documents(lengths.tolist(), "Word"),
        axes=["query", "key"],
        rows=(2, 4),
        steps=(1, 4),
        mistakes={
            "not-causal": Mistake(
                _blocks, "The words are kept apart, but a letter can still see later ones."
            ),
            "not-apart": Mistake(
                lambda lengths: torch.ones_like(_blocks(lengths)).tril(),
                "That is causal, but a letter can see all of the words before its own.",
            ),
            "no-diagonal": Mistake(
                lambda lengths: _blocks(lengths).tril(-1),
                "A letter may see itself. Otherwise the first has nothing to look at.",
            ),
        },
    ),
}
