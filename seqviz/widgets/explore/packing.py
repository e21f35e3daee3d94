"""The playground's rows as documents, end to end in rows of one length."""

from __future__ import annotations

import numpy as np

from ...core.reading import Batch, ReadOptions, read
from ...core.wording import count
from .notation import Typed, Value


def packed_documents(typed: Typed, row_length: int, pad: Value) -> Batch:
    """Each goes into the last row, or into a new one if it does not fit, as in the code shown."""
    packs: list[list[list]] = [[]]
    for number, row in enumerate(typed.rows):
        if len(row) > row_length:
            raise ValueError(
                f"Row #{number} has {count(len(row), 'step')}, but Row length is {row_length}.\n"
                "Raise Row length, or shorten the row. Nothing is cut for you."
            )
        if not row:
            raise ValueError(f"Row #{number} is empty, so packing would lose it.\nRemove it.")
        if sum(map(len, packs[-1])) + len(row) > row_length:
            packs.append([])
        packs[-1].append(row)
    filler = pad if typed.unit == "numbers" else str(pad)
    tokens = [
        ([token for row in pack for token in row] + [filler] * row_length)[:row_length]
        for pack in packs
    ]
    documents = np.full((len(packs), row_length), -1)
    for ids, pack in zip(documents, packs, strict=True):
        lengths = [len(row) for row in pack]
        ids[: sum(lengths)] = np.repeat(range(len(pack)), lengths)
    return read(
        tokens, None, ReadOptions(mask=documents >= 0, batch_first=True, documents=documents)
    )
