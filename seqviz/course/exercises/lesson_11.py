"""Documents that share a row."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import Exercise, Mistake
from .cases import ZEROS, Case, Trap
from .torch_cases import rnn, tensors, torch, with_lengths
from .wording import count, numbers, places, within_documents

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
    rng, rows = case.rng(), []
    for length in case.lengths:
        sizes = rng.choice([1, 2, 3, 3, 4, 5, 8], length).tolist()
        rows.append(torch.cat([torch.arange(size) for size in sizes])[:length])
    return rows


def _labels_case(case: Case) -> dict[str, Any]:
    ids, positions = tensors(case.ids()), _positions(case)
    for row, counted in zip(ids, positions, strict=True):
        row[counted.roll(-1) == 0] = END
        if END_INSIDE in case.traps:
            row[counted == 1] = END
    real = rnn.pad_sequence([torch.ones_like(row) for row in ids], True)
    run_on = (1 - real).cumsum(1) if {POSITIONS_RUN_ON, PADDED_WITH_END} & {*case.traps} else 0
    return {
        "input_ids": rnn.pad_sequence(ids, True, END if PADDED_WITH_END in case.traps else 0),
        "position_ids": rnn.pad_sequence(positions, True) + run_on,
        "attention_mask": real,
    }


def _labels(ids: Any, positions: Any, real: Any) -> Any:
    return ids.where(positions * real > 0, IGNORED)


def _look_back_case(case: Case) -> dict[str, Any]:
    return {
        "x": torch.stack(tensors(case.steps(case.pick(2, 2, 3)))),
        "position_ids": torch.stack(_positions(case)),
        "distance": case.pick(1, 2, 2, 0, 3),
    }


def _moved(x: Any, distance: int) -> Any:
    return torch.cat([torch.zeros_like(x[:, :distance]), x], 1)[:, : x.shape[1]]


def _positions_working(lengths: Any) -> Iterator[str]:
    for i, length in enumerate(lengths.tolist()):
        yield f"Document {i} has {count(length, 'token')}, at the positions {list(range(length))}."
    yield f"End to end, they make one flat row of {count(int(lengths.sum()), 'position')}."


def _mask_working(cu_seqlens: Any) -> Iterator[str]:
    lengths = cu_seqlens.diff().tolist()
    yield f"The differences between the offsets are the lengths: {lengths}."
    yield from within_documents(lengths, "Document")


def _labels_working(ids: Any, positions: Any, real: Any) -> Iterator[str]:
    for i in range(len(ids)):
        starts, pads = (positions[i] == 0) & (real[i] == 1), real[i] == 0
        yield (
            f"In row {i}, a document starts at {places('column', starts.nonzero())}. By the mask, "
            f"there is padding in {places('column', pads.nonzero())}."
        )
        yield f"    The rest is trained, whatever its ids: {numbers(ids[i, ~starts & ~pads])}."
    yield f"Starts and padding get {IGNORED}. Column 0 may keep its id: the loss never reads it."


def _look_back_working(x: Any, positions: Any, distance: int) -> Iterator[str]:
    yield f"Step t gets the vector of step t - {distance}, if its position is at least {distance}."
    for i, row in enumerate(positions):
        inside, outside = (row >= distance).nonzero(), (row < distance).nonzero()
        yield (
            f"In row {i} that holds at {places('step', inside)}, reading "
            f"{places('step', inside - distance)}. Zeros stand at {places('step', outside)}."
        )


EXERCISES = {
    "positions": Exercise(
        given=with_lengths,
        solution=lambda lengths: [step for length in lengths for step in range(length)],
        working=_positions_working,
        mistakes={
            "from-one": Mistake(
                lambda lengths: [step + 1 for length in lengths for step in range(length)],
                "Every position is 1 too high. Count from 0.",
            ),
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
        working=_mask_working,
        axes=["query", "key"],
        rows=(2, 4),
        steps=(1, 4),
        mistakes={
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
        working=_labels_working,
        steps=(2, 9),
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
        working=_look_back_working,
        rows=(1, 3),
        steps=(8, 8),
        traps=[ZEROS],
        mistakes={
            "crosses-borders": Mistake(
                lambda x, positions, n: _moved(x, n),
                "The start of the row gets zeros, but a later document still reads the one before.",
            ),
            "first-token-only": Mistake(
                lambda x, positions, n: _moved(x, n) * (positions > 0)[:, :, None],
                "You clear each document's first token, whatever the distance. That is right only "
                "for a distance of 1.",
            ),
            "one-too-many": Mistake(
                lambda x, positions, n: _moved(x, n) * (positions > n)[:, :, None],
                "You clear one token too many. The one whose position equals the distance reaches "
                "its document's first token, which is allowed.",
            ),
            "cleared-first": Mistake(
                lambda x, positions, n: _moved(x * (positions >= n)[:, :, None], n),
                "The positions are those of the tokens that look. Move x first, then clear it.",
            ),
        },
    ),
}
