"""Sorting and packing."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake, token_rows

torch = require("torch")
rnn = torch.nn.utils.rnn


class Packed(NamedTuple):
    data: Any
    batch_sizes: Any


def _rows(lengths: list[int], rng: np.random.RandomState) -> list[Any]:
    return [torch.from_numpy(row) for row in token_rows(lengths, rng)]


def _padded_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    padded = rnn.pad_sequence(_rows(lengths, rng), batch_first=True)
    return {"padded": padded, "lengths": torch.tensor(lengths)}


def _packed_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    packed = rnn.pack_sequence(_rows(lengths, rng), enforce_sorted=False)
    names = ("data", "batch_sizes", "unsorted_indices")
    return {name: getattr(packed, name) for name in names}


def _packed_like(lengths: Any) -> Any:
    return rnn.pack_sequence([torch.zeros(n) for n in lengths], enforce_sorted=False)


def _pack(padded: Any, lengths: Any) -> Packed:
    return Packed(*rnn.pack_padded_sequence(padded, lengths, True, enforce_sorted=False)[:2])


def _pack_with(data: Any) -> Any:
    """An answer with the right batch_sizes, whose data is `data(padded, mask, order)`."""

    def answer(padded: Any, lengths: Any) -> Packed:
        mask = torch.arange(padded.shape[1]) < lengths[:, None]
        order = lengths.argsort(descending=True)
        return Packed(data(padded, mask, order), mask.sum(0))

    return answer


def _unpack(data: Any, batch_sizes: Any, unsorted_indices: Any) -> Any:
    packed = rnn.PackedSequence(data, batch_sizes, None, unsorted_indices)
    return rnn.pad_packed_sequence(packed, batch_first=True)[0]


_LENGTHS = (
    "Those are the lengths: one number for each row. batch_sizes has one number for each time "
    "step: how many rows are still running at that step."
)
_BATCH_SIZE_MISTAKES = {
    "lengths": Mistake(lambda lengths: lengths, _LENGTHS),
    "sorted-lengths": Mistake(lambda lengths: lengths.sort(descending=True).values, _LENGTHS),
    "off-by-one": Mistake(
        lambda lengths: [int((lengths >= t).sum()) for t in range(lengths.max())],
        "Each row is counted for one step too many. Steps start at 0, so a row of length 2 runs "
        "at steps 0 and 1: it is running at step t when its length is greater than t.",
    ),
    "padding-counted": Mistake(
        lambda lengths: len(lengths) - _packed_like(lengths).batch_sizes,
        "That counts the rows that have ended at each step. Count those still running.",
    ),
}

EXERCISES = {
    "predict": Exercise(
        predict=True,
        lengths=[[3, 6, 1, 3, 4]],
        case=lambda lengths, rng: {"lengths": torch.tensor(lengths)},
        solution=lambda lengths: _packed_like(lengths).batch_sizes,
        mistakes=_BATCH_SIZE_MISTAKES,
    ),
    "unsort": Exercise(
        ties=False,
        case=lambda lengths, rng: {"sorted_indices": _packed_like(lengths).sorted_indices},
        solution=rnn.invert_permutation,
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
        ties=False,
        case=_padded_case,
        solution=_pack,
        mistakes={
            "row-by-row": Mistake(
                _pack_with(lambda x, mask, order: x[order][mask[order]]),
                "Your data goes row after row. Packing goes step after step: step 0 of every "
                "row, then step 1 of every row that has one. Read down the columns.",
            ),
            "row-by-row-unsorted": Mistake(
                _pack_with(lambda x, mask, order: x[mask]),
                "Your data is the rows laid end to end. Packing sorts them, longest first, and "
                "then reads down the columns.",
            ),
            "not-sorted": Mistake(
                _pack_with(lambda x, mask, order: x.T[mask.T]),
                "You read down the columns, which is right, but with the rows in their original "
                "order. Sort them first, longest on top.",
            ),
            "shortest-first": Mistake(
                _pack_with(lambda x, mask, order: x[order.flip(0)].T[mask[order.flip(0)].T]),
                "Your rows are sorted shortest first. Sort with descending=True.",
            ),
            "padding-kept": Mistake(
                _pack_with(lambda x, mask, order: x[order].T.flatten()),
                "The order is right, but the padding is still there. From column t, take only "
                "the first batch_sizes[t] entries.",
            ),
            "lengths": Mistake(
                lambda x, lengths: Packed(_pack(x, lengths).data, lengths.sort().values.flip(0)),
                f"Your data is right, but not your batch_sizes. {_LENGTHS}",
            ),
        },
    ),
    "unpack": Exercise(
        ties=False,
        case=_packed_case,
        solution=_unpack,
        mistakes={
            "still-sorted": Mistake(
                lambda data, sizes, unsorted: _unpack(data, sizes, None),
                "Every row is right, but they are still longest first. Index the result with "
                "unsorted_indices to put them back.",
            ),
            "permutation": Mistake(
                lambda data, sizes, unsorted: _unpack(data, sizes, unsorted.argsort()),
                "The rows were moved by the inverse of unsorted_indices, which sorts them a "
                "second time. Read with it, as in rows[unsorted_indices]; do not assign to it.",
            ),
            "time-first": Mistake(
                lambda *packed: _unpack(*packed).T,
                "That is the right batch with time first. Return (batch, time).",
            ),
        },
    ),
}
