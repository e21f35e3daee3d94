"""Read the masks of flex attention: a mask_mod, and a BlockMask."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..frameworks import to_numpy
from .strips import Reader, Shape, strips


def read_mask_mod(mod: Callable[..., Any], shape: Shape) -> Reader:
    """A mask_mod is written for one cell. Most also broadcast, which is lighter than vmap."""
    rows, heads, queries, keys = shape

    def broadcast(convert: Callable[[Any], Any]) -> Reader:
        def read(row: int, part: slice) -> np.ndarray:
            axes = np.ix_(np.arange(heads), np.arange(part.start, part.stop), np.arange(keys))
            seen = to_numpy(mod(*map(convert, (np.array(row), *axes))))
            return np.broadcast_to(seen, (heads, part.stop - part.start, keys))

        return read

    def mapped(row: int, part: slice) -> np.ndarray:
        from torch.nn.attention.flex_attention import create_mask

        def moved(batch: Any, head: Any, query: Any, key: Any) -> Any:
            return mod(batch + row, head, query + part.start, key)

        return to_numpy(create_mask(moved, 1, heads, part.stop - part.start, keys)[0])

    ways, problems = [broadcast(np.asarray)], []
    if torch := sys.modules.get("torch"):
        ways = [broadcast(torch.from_numpy), *ways, mapped]
    some = next(strips(range(queries), heads * keys))
    for read in ways:
        try:
            seen = read(rows - 1, some)
            # A function that reduces over its arguments answers otherwise for one query alone.
            alone = [read(rows - 1, slice(q, q + 1)) for q in (0, some.stop - 1, queries - 1)]
        except Exception as error:
            problems.append(f"raised {type(error).__name__}: {str(error).partition(chr(10))[0]}")
            continue
        if seen.dtype != bool:
            problems.append(f"returned {seen.dtype}")
        elif np.array_equal(seen[:, [0, -1]], np.concatenate(alone[:2], 1)):
            return read
    raise ValueError(
        f"The mask_mod {next(iter(problems), 'does not treat each cell by itself')}\n"
        f"It is called as mask_mod(batch, head, query, key) on indices below {shape}, and returns "
        "booleans. Combine conditions with & and |."
    )


def uses_index(mod: Callable[..., Any], position: int, shape: Shape) -> bool:
    """Whether a mask_mod needs its argument at this position: 0 is the row, and 1 the head."""

    def without(*indices: Any) -> Any:
        return mod(*indices[:position], _NoIndex(), *indices[position + 1 :])

    try:
        read_mask_mod(without, shape)
    except ValueError:
        return True
    return False


class _NoIndex:
    """Raises whenever its value is asked for."""

    def __eq__(self, other: object = None) -> bool:
        raise TypeError

    __bool__ = __eq__

    def __getattr__(self, name: str) -> Any:
        if name in ("new_ones", "new_zeros", "device"):  # as and_masks and or_masks begin
            return getattr(sys.modules["torch"].tensor(0), name)
        raise AttributeError(name)


def read_blocks(blocks: Any, mod: Reader, shape: Shape) -> Reader:
    """As the compiled kernel does: all of a full block, and the mask_mod in a partial one."""
    tall, wide = blocks.BLOCK_SIZE
    columns = np.arange(shape[3]) // wide

    def listed(counts: Any, indices: Any) -> Reader:
        flags = np.zeros((*blocks.kv_num_blocks.shape, columns[-1] + 1), bool)
        if counts is not None:
            used = np.arange(indices.shape[-1]) < to_numpy(counts)[..., None]
            flags[*np.nonzero(used)[:-1], to_numpy(indices)[used]] = True
        every = np.broadcast_to(flags, shape[:2] + flags.shape[-2:])
        return lambda row, part: every[row][:, np.arange(part.start, part.stop) // tall]

    full = listed(blocks.full_kv_num_blocks, blocks.full_kv_indices)
    partial = listed(blocks.kv_num_blocks, blocks.kv_indices)
    return lambda *at: full(*at).take(columns, 2) | partial(*at).take(columns, 2) & mod(*at)
