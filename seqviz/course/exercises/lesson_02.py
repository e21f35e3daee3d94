"""Sorting and packing."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from . import Exercise, Mistake
from .cases import EVERY_TRAP, ODD_ROWS, Case
from .torch_cases import padded, real_steps, rnn, tensors, with_lengths


def _packed(case: Case, *names: str) -> dict[str, Any]:
    packed = rnn.pack_sequence(tensors(case.ids()), enforce_sorted=False)
    return {name: getattr(packed, name) for name in names}


def _pack(x: Any, lengths: Any) -> tuple[Any, Any]:
    packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    return packed.data.tolist(), packed.batch_sizes.tolist()


def _with_ties_in_any_order(x: Any, lengths: Any) -> Iterator[tuple[Any, Any]]:
    sizes = lengths.tolist()
    for order in map(list, itertools.permutations(range(len(sizes)))):
        if [sizes[row] for row in order] == sorted(sizes, reverse=True):
            yield (
                rnn.pack_padded_sequence(x[order], lengths[order], True)[0].tolist(),
                _sizes(lengths),
            )


def _sizes(lengths: Any) -> Any:
    return _pack(lengths.new_zeros(len(lengths), lengths.max()), lengths)[1]


def _pack_with(data: Any, descending: bool = True) -> Any:
    """An answer with the right batch_sizes, whose data is `data(rows, mask)` of the sorted rows."""

    def answer(x: Any, lengths: Any) -> tuple[Any, Any]:
        lengths, order = lengths.sort(descending=descending)
        return data(x[order], real_steps(x, lengths)), _sizes(lengths)

    return answer


def _unpack(data: Any, batch_sizes: Any, unsorted_indices: Any) -> Any:
    packed = rnn.PackedSequence(data, batch_sizes, None, unsorted_indices)
    return rnn.pad_packed_sequence(packed, batch_first=True)[0]


_LENGTHS = (
    "Those are the lengths: one number for each row. batch_sizes has one number for each time "
    "step: how many rows are still running at that step."
)

EXERCISES = {
    "predict": Exercise(
        predict=True,
        lengths=[[3, 6, 1, 3, 4]],
        given=with_lengths,
        solution=_sizes,
        mistakes={
            "lengths": Mistake(lambda lengths: lengths, _LENGTHS),
            "sorted-lengths": Mistake(lambda lengths: lengths.sort().values.flip(0), _LENGTHS),
            "off-by-one": Mistake(
                lambda lengths: _sizes(lengths + 1)[:-1],
                "You count each row one step too long. A row of 2 runs at steps 0 and 1.",
            ),
            "padding-counted": Mistake(
                lambda lengths: [len(lengths) - size for size in _sizes(lengths)],
                "That counts the rows that have ended at each step. Count those still running.",
            ),
        },
    ),
    "unsort": Exercise(
        given=lambda case: _packed(case, "sorted_indices"),
        solution=lambda order: rnn.invert_permutation(order).tolist(),
        traps=[],
        mistakes={
            "permutation": Mistake(
                lambda order: order,
                "That is the permutation itself, not its inverse. sorted_indices says which row "
                "is in each slot; unsorted_indices says which slot each row is in. The two agree "
                "only when rows swap in pairs, which is why small tests miss this.",
            ),
            "reversed": Mistake(
                lambda order: order.flip(0),
                "That is the permutation read backwards, which is not its inverse. If row 2 is "
                "in slot 0, then entry 2 of the result must be 0.",
            ),
        },
    ),
    "pack": Exercise(
        given=lambda case: with_lengths(case, padded=padded(case, case.ids())),
        solution=_pack,
        parts=["data", "batch_sizes"],
        also_right=_with_ties_in_any_order,
        forbidden=["pack_padded_sequence", "_pack_padded_sequence", "pack_sequence"],
        traps=EVERY_TRAP,
        mistakes={
            "not-sorted": Mistake(
                "not-sorted", "Packing starts by putting the longest row on top."
            ),
            "row-by-row": Mistake(
                _pack_with(lambda x, mask: x[mask]),
                "Your data goes row after row. Packing goes step after step: step 0 of every "
                "row, then step 1 of every row that has one. Read down the columns.",
            ),
            "row-by-row-unsorted": Mistake(
                lambda x, lengths: (x[real_steps(x, lengths)], _sizes(lengths)),
                "Your data is the rows laid end to end. Packing sorts them, longest first, and "
                "then reads down the columns.",
            ),
            "shortest-first": Mistake(
                _pack_with(lambda x, mask: x.T[mask.T], descending=False),
                "Your rows are sorted shortest first. Sort with descending=True.",
            ),
            "padding-kept": Mistake(
                _pack_with(lambda x, mask: x.T.flatten()),
                "The order is right, but the padding is still there. From column t, take only "
                "the first batch_sizes[t] entries.",
            ),
            "lengths": Mistake(
                lambda x, lengths: (_pack(x, lengths)[0], lengths.sort().values.flip(0)),
                f"Your data is right, but not your batch_sizes. {_LENGTHS}",
            ),
        },
    ),
    "unpack": Exercise(
        given=lambda case: _packed(case, "data", "batch_sizes", "unsorted_indices"),
        solution=_unpack,
        forbidden=["pad_packed_sequence", "_pad_packed_sequence", "unpack_sequence", "to_tensor"],
        traps=ODD_ROWS,
        mistakes={
            "still-sorted": Mistake("still-sorted", "unsorted_indices puts them back."),
            "time-first": Mistake("transposed", "Return (batch, time)."),
            "permutation": Mistake(
                lambda data, sizes, unsorted: _unpack(data, sizes, unsorted.argsort()),
                "The rows were moved by the inverse of unsorted_indices, which sorts them a "
                "second time. Read with it, as in rows[unsorted_indices]; do not assign to it.",
            ),
        },
    ),
}
