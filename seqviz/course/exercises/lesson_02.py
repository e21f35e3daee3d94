"""Sorting and packing."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from . import Exercise, Mistake
from .cases import EVERY_TRAP, ODD_ROWS, Case
from .torch_cases import padded, real_steps, rnn, tensors, with_lengths
from .wording import count, numbers, places


def _packed(case: Case, *names: str) -> dict[str, Any]:
    packed = rnn.pack_sequence(tensors(case.ids()), enforce_sorted=False)
    return {name: getattr(packed, name) for name in names}


def _pack(x: Any, lengths: Any) -> tuple[Any, Any]:
    packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    return packed.data.tolist(), packed.batch_sizes.tolist()


def _with_ties_in_any_order(x: Any, lengths: Any) -> Iterator[tuple[Any, Any]]:
    tied = [(lengths == n).nonzero()[:, 0].tolist() for n in lengths.unique().flip(0)]
    for groups in itertools.product(*map(itertools.permutations, tied)):
        order = list(itertools.chain(*groups))
        packed = rnn.pack_padded_sequence(x[order], lengths[order], batch_first=True)
        yield packed.data.tolist(), packed.batch_sizes.tolist()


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


def _sizes_working(lengths: Any) -> Iterator[str]:
    for t in range(lengths.max()):
        running = (lengths > t).nonzero()
        yield f"Step {t} is real in {places('row', running)}, so its batch size is {len(running)}."
    yield f"batch_sizes is {_sizes(lengths)}."


def _unsort_working(order: Any) -> Iterator[str]:
    for slot, row in enumerate(order.tolist()):
        yield f"Slot {slot} holds row {row}, so entry {row} of the result is {slot}."


def _pack_working(x: Any, lengths: Any) -> Iterator[str]:
    order = lengths.argsort(descending=True, stable=True)
    yield f"Longest first, the rows come in the order {numbers(order)}."
    if len(lengths.unique()) < len(lengths):
        yield "Rows of equal length may change places, if they do so at every step."
    for t, size in enumerate(_sizes(lengths)):
        yield f"Step {t} is real in {count(size, 'row')}, and adds {numbers(x[order[:size], t])}."
    yield "data is those values, step after step, and batch_sizes is those counts."


def _unpack_working(data: Any, batch_sizes: Any, unsorted_indices: Any) -> Iterator[str]:
    columns = [column.tolist() for column in data.split(batch_sizes.tolist())]
    yield f"batch_sizes cuts data into one column for each step: {columns}."
    for row, slot in enumerate(unsorted_indices.tolist()):
        steps = [column[slot] for column in columns if slot < len(column)]
        yield f"Row {row} is in slot {slot}, so it takes entry {slot} of the columns: {steps}."
    yield f"Zeros fill each row to {count(len(columns), 'step')}."


EXERCISES = {
    "predict": Exercise(
        predict=True,
        lengths=[[3, 6, 1, 3, 4], [2, 4, 1]],
        given=with_lengths,
        solution=_sizes,
        working=_sizes_working,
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
        working=_unsort_working,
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
                "That is the permutation read backwards, which is not its inverse.",
            ),
        },
    ),
    "pack": Exercise(
        given=lambda case: with_lengths(case, padded=padded(case, case.ids())),
        solution=_pack,
        working=_pack_working,
        parts=["data", "batch_sizes"],
        also_right=_with_ties_in_any_order,
        forbidden=["pack_padded_sequence", "_pack_padded_sequence", "pack_sequence"],
        traps=EVERY_TRAP,
        mistakes={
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
        working=_unpack_working,
        forbidden=["pad_packed_sequence", "_pad_packed_sequence", "unpack_sequence", "to_tensor"],
        traps=ODD_ROWS,
        mistakes={
            "still-sorted": Mistake(
                lambda data, sizes, _: _unpack(data, sizes, None),
                "The rows are still sorted by length. unsorted_indices puts them back.",
            ),
            "permutation": Mistake(
                lambda data, sizes, unsorted: _unpack(data, sizes, unsorted.argsort()),
                "The rows were moved by the inverse of unsorted_indices, which sorts them a "
                "second time. It is the way back as it stands: rows[unsorted_indices].",
            ),
        },
    ),
}
