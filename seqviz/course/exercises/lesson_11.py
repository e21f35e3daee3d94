"""Documents that share a row."""

from __future__ import annotations

from typing import Any

from . import Exercise, Mistake
from .cases import ZEROS, Case, Trap
from .torch_cases import rnn, tensors, torch, with_lengths

END, IGNORED = 1, -100
PADDED_WITH_END = Trap(
    "pad-is-end",
    "Your answer is right until the rows are padded with the end token. Only attention_mask can "
    "tell that padding from a real end token.",
)
POSITIONS_RUN_ON = Trap(
    "pad-positions-assumed",
    "Your answer is right only while the padding has position 0. Find it by attention_mask.",
)
END_INSIDE = Trap(
    "borders-from-end-token",
    "Your answer is right until a document has an end token inside it, as a chat has after each "
    "turn. Find the borders by position_ids.",
)


def _offsets_case(case: Case) -> dict[str, Any]:
    return {"cu_seqlens": torch.tensor([0, *case.lengths]).cumsum(0)}


def _blocks(cu_seqlens: Any) -> Any:
    sizes = cu_seqlens.diff().tolist()
    return torch.block_diag(*(cu_seqlens.new_ones(n, n, dtype=torch.bool) for n in sizes))


def _positions(case: Case) -> list[Any]:
    """Each of the case's rows, cut into documents. Some have one token, and some rows are whole."""
    rows = []
    for i, length in enumerate(case.lengths):
        sizes = [(3, 4, 1), (2, 1, 5), (8,)][(i + case.seed) % 3]
        rows.append(torch.cat([torch.arange(size) for size in sizes])[:length])
    return rows


def _labels_case(case: Case) -> dict[str, Any]:
    ids, positions = tensors(case.ids()), _positions(case)
    for row, places in zip(ids, positions, strict=True):
        row[places.roll(-1) == 0] = END
        if case.trap is END_INSIDE:
            row[places == 1] = END
    real = rnn.pad_sequence([torch.ones_like(row) for row in ids], True)
    run_on = (1 - real).cumsum(1) if case.trap in (POSITIONS_RUN_ON, PADDED_WITH_END) else 0
    return {
        "input_ids": rnn.pad_sequence(ids, True, END if case.trap is PADDED_WITH_END else 0),
        "position_ids": rnn.pad_sequence(positions, True) + run_on,
        "attention_mask": real,
    }


def _labels(ids: Any, positions: Any, real: Any) -> Any:
    return ids.where(positions * real > 0, IGNORED)


def _look_back_case(case: Case) -> dict[str, Any]:
    return {
        "x": torch.stack(tensors(case.steps(2))),
        "position_ids": torch.stack(_positions(case)),
        "distance": case.pick(1, 2, 2, 0, 3),
    }


def _moved(x: Any, distance: int) -> Any:
    return torch.cat([torch.zeros_like(x[:, :distance]), x], 1)[:, : x.shape[1]]


EXERCISES = {
    "positions": Exercise(
        given=with_lengths,
        solution=lambda lengths: [step for length in lengths for step in range(length)],
        mistakes={
            "from-one": Mistake("one-too-high", "Count from 0."),
            "no-restart": Mistake(
                lambda lengths: torch.arange(lengths.sum()),
                "Those are places in the long row. Start again from 0 at each document.",
            ),
            "sequence-numbers": Mistake(
                torch.repeat_interleave,
                "That says which document each token is in, not where in it the token is.",
            ),
        },
    ),
    "mask": Exercise(
        lengths=[[3, 1], [1, 2, 4], [2, 3, 1], [3], [1]],
        given=_offsets_case,
        solution=lambda offsets: _blocks(offsets).tril(),
        mistakes={
            "transposed": Mistake("transposed", "Line i is the query, so keep the keys j <= i."),
            "inverted": Mistake("inverted", "Here True means that a query may see a key."),
            "not-causal": Mistake(
                _blocks, "The documents are kept apart, but a token can still see later ones."
            ),
            "not-apart": Mistake(
                lambda offsets: torch.ones_like(_blocks(offsets)).tril(),
                "That is causal, but a token can see all of the documents before its own.",
            ),
            "no-diagonal": Mistake(
                lambda offsets: _blocks(offsets).tril(-1),
                "A token may see itself. Otherwise a document's first has nothing to look at.",
            ),
            "offsets-as-lengths": Mistake(
                lambda offsets: _blocks(offsets.cumsum(0)).tril(),
                "The offsets are running totals. The lengths are their differences.",
            ),
            "late-border": Mistake(
                lambda offsets: _blocks(
                    torch.cat([offsets[:1], offsets[1:-1] + 1, offsets[-1:]])
                ).tril(),
                "Each border is one step late. The token at an offset starts the next document.",
            ),
        },
    ),
    "labels": Exercise(
        lengths=[[5, 3], [2, 6], [7, 4, 5], [3, 8, 1, 6], [5]],
        given=_labels_case,
        solution=_labels,
        # The loss never reads column 0.
        also_right=lambda ids, *rest: [torch.cat([ids[:, :1], _labels(ids, *rest)[:, 1:]], 1)],
        traps=[POSITIONS_RUN_ON, PADDED_WITH_END, END_INSIDE, ZEROS],
        mistakes={
            "crosses-borders": Mistake(
                lambda ids, positions, real: ids.where(real > 0, IGNORED),
                "The padding is skipped, but each document's first token is still predicted from "
                "the document before.",
            ),
            "end-not-trained": Mistake(
                lambda ids, positions, real: ids.where((real > 0) & (ids != END), IGNORED),
                "A label stands under the token that is predicted. The end token must be learned; "
                "the first token of a document must not.",
            ),
            "both-sides": Mistake(
                lambda ids, *rest: _labels(ids, *rest).where(ids != END, IGNORED),
                "The first tokens are right. But keep the end tokens, or the model never stops.",
            ),
            "shifted": Mistake(
                lambda *batch: _labels(*batch).roll(-1, 1),
                "Those are one step ahead. The loss shifts them, so leave each in its column.",
            ),
        },
    ),
    "look_back": Exercise(
        lengths=[[5], [6], [7], [4], [8], [6, 6], [8, 8, 8], [7, 7, 7]],
        given=_look_back_case,
        solution=lambda x, positions, n: _moved(x, n) * (positions >= n)[:, :, None],
        traps=[ZEROS],
        mistakes={
            "crosses-borders": Mistake(
                lambda x, positions, n: _moved(x, n),
                "The start of the row gets zeros, but a later document still reads the one before.",
            ),
            "first-token-only": Mistake(
                lambda x, positions, n: _moved(x, n) * (positions > 0)[:, :, None],
                "That is right for a distance of 1 only. At a distance of 2, the token at position "
                "1 also reaches over the border, and at 0 no token does.",
            ),
            "one-too-many": Mistake(
                lambda x, positions, n: _moved(x, n) * (positions > n)[:, :, None],
                "The token at position 2 can look back 2 steps: to its document's first token.",
            ),
            "cleared-first": Mistake(
                lambda x, positions, n: _moved(x * (positions >= n)[:, :, None], n),
                "The positions are those of the tokens that look. Move x first, then clear it.",
            ),
        },
    ),
}
