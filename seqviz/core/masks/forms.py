"""Read a query-by-key mask in any of its forms, a few queries at a time."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..errors import Fault
from ..frameworks import dtype_name, is_a, is_array, to_numpy
from ..wording import brief, count

MAX_STEPS = 65_536
BLOCKS = -1e4  # an additive value this low, or lower, hides its key
_STRIP = 1 << 20  # cells that are read at once
_FORMS = "Pass a boolean or additive mask of 2 to 4 axes, a mask_mod with size=, or a BlockMask."
Shape = tuple[int, int, int, int]  # rows, heads, queries, keys
Reader = Callable[[int, slice], np.ndarray]  # some queries of a row, as (heads, queries, keys)


class Mask(NamedTuple):
    shape: Shape
    read: Reader  # True where a query may attend
    form: str  # how it was read, in words
    not_additive: bool = False  # torch would add its 0 and 1 to the scores

    def __str__(self) -> str:
        rows, _, queries, keys = self.shape
        return f"{self.form}: (batch={rows}, query={queries}, key={keys})"


def strips(queries: range, cells_each: int) -> Iterator[slice]:
    most = max(1, _STRIP // cells_each)
    return (slice(start, min(start + most, queries.stop)) for start in queries[::most])


def read_mask(
    value: Any, grid: tuple[int, int] | None = None, *, blocked: bool = False, size: Any = None
) -> Mask:
    """`grid` is the rows and steps of the batch that the keys belong to."""
    if is_a(value, "torch.BlockMask"):
        mask = _from_blocks(value, grid)
    elif callable(value) and not isinstance(value, type):
        shape = _fitted(_shape_from(size, grid), grid)
        form = f"mask_mod{' of head 0' * (shape[1] == 1)}, True may attend"
        mask = Mask(shape, _evaluated(value, shape), form)
    else:
        mask = _from_array(value, grid)
    if size is not None and _shape_from(size, None)[2:] != mask.shape[2:]:
        raise ValueError(
            f"size is {brief(size)}, but the mask has {mask.shape[2]:,} queries and "
            f"{mask.shape[3]:,} keys.\nLeave it out: only a mask_mod needs one."
        )
    if blocked and mask.form.endswith("may attend"):
        form = mask.form.replace("may attend", "is blocked")
        return mask._replace(read=lambda row, queries: ~mask.read(row, queries), form=form)
    return mask


def looks_inverted(mask: Mask) -> bool:
    """Whether, in one of the first rows, steps see others but not themselves."""
    rows, _, queries, keys = mask.shape
    some = np.unique(np.linspace(0, queries - 1, 8).astype(int)).tolist()
    for row in range(min(rows, 8) if queries == keys and "additive" not in mask.form else 0):
        lines = np.array([mask.read(row, slice(query, query + 1)).any((0, 1)) for query in some])
        if lines.any() and not lines[range(len(some)), some].any():
            return True
    return False


def _fitted(shape: tuple[int, ...], grid: tuple[int, int] | None) -> Shape:
    """With four axes, broadcast against the batch."""
    if not 2 <= len(shape) <= 4 or not all(shape):
        raise ValueError(f"The mask has shape {shape}, which is not queries by keys.\n{_FORMS}")
    first, heads = (*shape[:-2], 1, 1)[:2]
    rows, keys = grid or (first, shape[-1])
    if len(shape) == 3 and first % rows == 0:
        first, heads = rows, first // rows
    if first not in (1, rows) or shape[-1] not in (1, keys):
        raise Fault(
            "mask-shape",
            f"The mask has shape {shape}, but the batch has {count(rows, 'row')} of "
            f"{count(keys, 'step')}.",
            f"The batch describes the keys, cached ones too: ({rows}, heads, queries, {keys}).",
        )
    fitted = rows, heads, shape[-2], keys
    if max(fitted[2:]) > MAX_STEPS or math.prod(fitted) > MAX_STEPS**2:
        raise ValueError(
            f"The mask comes to {fitted} as (batch, heads, query, key), past the limit of "
            f"{MAX_STEPS:,} steps, or of {MAX_STEPS:,} squared cells in all.\n"
            "Pass fewer rows, heads or steps."
        )
    return fitted


def _from_array(value: Any, grid: tuple[int, int] | None) -> Mask:
    array = value
    if isinstance(value, list | tuple):
        with suppress(ValueError):  # rows of different lengths
            array = np.array([to_numpy(item) for item in value])
    dtype = dtype_name(array) if is_array(array) else ""
    if not any(kind in dtype for kind in ("bool", "int", "float")):
        raise TypeError(f"The mask is {brief(value)}, which is no array of numbers.\n{_FORMS}")
    own = tuple(array.shape)
    shape = _fitted(own, grid)
    rows = own[0] // (shape[1] if len(own) == 3 else 1) if len(own) > 2 else 1

    def values(row: int, queries: slice) -> np.ndarray:
        row %= rows
        heads = slice(row * shape[1], (row + 1) * shape[1])
        return to_numpy(array[(*[(), (heads,), (row, slice(None))][len(own) - 2], queries)])

    def reader(test: Callable[[np.ndarray], np.ndarray]) -> Reader:
        def read(row: int, queries: slice) -> np.ndarray:
            seen = test(values(row, queries))
            return np.broadcast_to(seen, (shape[1], seen.shape[-2], shape[3]))

        return read

    if dtype == "bool":
        return Mask(shape, reader(np.asarray), "boolean mask, True may attend")
    low, high, binary = np.inf, -np.inf, True
    for row in range(rows):
        for queries in strips(range(shape[2]), shape[1] * shape[3]):
            part = values(row, queries)
            low, high = min(low, float(part.min())), np.maximum(high, float(part.max()))
            binary = binary and low >= 0 and bool(((part == 0) | (part == 1)).all())
    if binary and (high == 1 or "int" in dtype):
        added = "float" in dtype and is_a(array, "torch.Tensor")
        return Mask(shape, reader(lambda part: part != 0), "mask of 0 and 1, 1 may attend", added)
    if not high < np.inf or ("int" in dtype and low > BLOCKS):
        raise Fault(
            "mask-invalid",
            f"The mask holds {low if high <= 1 else high:g}, but a mask holds booleans, 0 and 1, "
            "or scores to add, with -inf to block.",
            "0 * -inf is NaN: build it with zeros.masked_fill(~allowed, -inf), or with where."
            if "float" in dtype
            else "For the ids of documents, pass ids[:, :, None] == ids[:, None, :].",
        )
    limit = -9984 if dtype == "bfloat16" else BLOCKS  # which is what it makes of -1e4
    form = "additive mask"
    if limit < low != high:
        form += f" from {low:.3g} to {high:.3g}, of which none blocks (that takes -1e4 or less)"
    return Mask(shape, reader(lambda part: part > limit), form)


def _shape_from(size: Any, grid: tuple[int, int] | None) -> tuple[int, ...]:
    size = grid[1] if size is None and grid else size
    sizes = tuple(size) if isinstance(size, tuple | list) else (size, size)
    whole = all(isinstance(n, int | np.integer) and n is not True and n > 0 for n in sizes)
    if not whole or len(sizes) not in (2, 4):
        raise ValueError(
            f"size is {brief(size)}, but a mask_mod needs to be told how many steps there are.\n"
            "Pass size=128, size=(queries, keys) or size=(batch, heads, queries, keys)."
        )
    return (1, 1, *map(int, sizes))[-4:]


def _from_blocks(mask: Any, grid: tuple[int, int] | None) -> Mask:
    """The kernel visits the listed blocks, and asks the mask_mod inside them."""
    shape = _fitted((1, 1, *mask.shape)[-4:], grid)
    listed = to_numpy(mask.to_dense()).astype(bool)
    listed = np.broadcast_to(listed, (*shape[:2], *listed.shape[-2:]))
    inside, (tall, wide) = _evaluated(mask.mask_mod, shape), mask.BLOCK_SIZE

    def read(row: int, queries: slice) -> np.ndarray:
        lines = listed[row][:, np.arange(queries.start, queries.stop) // tall]
        return inside(row, queries) & lines.repeat(min(wide, shape[3]), -1)[..., : shape[3]]

    return Mask(shape, read, "BlockMask, True may attend")


def _evaluated(mod: Callable[..., Any], shape: Shape) -> Reader:
    """A mask_mod is written for one cell. Most also broadcast, which is lighter than vmap."""
    _, heads, _, keys = shape
    torch: Any = sys.modules.get("torch")

    def broadcast(index: Callable[[Any], Any]) -> Reader:
        def read(row: int, queries: slice) -> np.ndarray:
            axes = np.ix_(np.arange(heads), np.arange(queries.start, queries.stop), np.arange(keys))
            seen = to_numpy(mod(*map(index, (np.array(row), *axes))))
            return np.broadcast_to(seen, (heads, queries.stop - queries.start, keys))

        return read

    def mapped(row: int, queries: slice) -> np.ndarray:
        from torch.nn.attention.flex_attention import create_mask

        def moved(batch: Any, head: Any, query: Any, key: Any) -> Any:
            return mod(batch + row, head, query + queries.start, key)

        return to_numpy(create_mask(moved, 1, heads, queries.stop - queries.start, keys)[0])

    ways = [broadcast(np.asarray)]
    problems = []
    for read in [broadcast(torch.from_numpy), *ways, mapped] if torch else ways:
        try:
            # A function that reduces over its arguments answers otherwise for one query alone.
            some = next(strips(range(shape[2]), heads * keys))
            seen = read(shape[0] - 1, some)
            ends = [read(shape[0] - 1, slice(q, q + 1)) for q in (0, some.stop - 1)]
            if seen.dtype != bool:
                problems.append(f"returned {seen.dtype}")
            elif np.array_equal(seen[:, [0, -1]], np.concatenate(ends, 1)):
                read(shape[0] - 1, slice(shape[2] - 1, shape[2]))
                return read
        except Exception as error:
            problems.append(f"raised {type(error).__name__}: {str(error).partition(chr(10))[0]}")
    raise ValueError(
        f"The mask_mod {next(iter(problems), 'does not treat each cell by itself')}\n"
        f"It is called as mask_mod(batch, head, query, key) on indices below {shape}, and returns "
        "booleans. Combine conditions with & and |."
    )
