"""The playground's rows as documents, end to end in rows of one length."""

from __future__ import annotations

import numpy as np

from ...core.reading import Batch, ReadOptions, read
from ...core.wording import count
from .notation import TypedRows, Value


def packed_documents(typed: TypedRows, row_length: int, pad: Value) -> Batch:
    """Each goes into the last row, or into a new one if it does not fit, as in the code shown."""
    tokens: list[list] = [[]]
    documents: list[list] = [[]]
    for number, row in enumerate(typed.rows):
        if len(row) > row_length:
            raise ValueError(
                f"Row #{number} has {count(len(row), 'step')}, but Row length is {row_length}.\n"
                "Raise Row length, or shorten the row. Nothing is cut for you."
            )
        if not row:
            raise ValueError(f"Row #{number} is empty, so packing would lose it.\nRemove it.")
        if len(tokens[-1]) + len(row) > row_length:
            tokens.append([])
            documents.append([])
        tokens[-1] += row
        documents[-1] += [number] * len(row)
    filler = pad if typed.unit == "numbers" else str(pad)
    padded = [row + [filler] * (row_length - len(row)) for row in tokens]
    ids = np.array([row + [-1] * (row_length - len(row)) for row in documents])
    return read(padded, None, ReadOptions(mask=ids >= 0, batch_first=True, documents=ids))
