"""Read a query-by-key mask in any of its forms."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..errors import Fault
from ..frameworks import dtype_name, is_a, is_array, to_numpy
from ..wording import brief, count
from .flex import read_blocks, read_mask_mod, uses_index
from .strips import Reader, Shape, strips

MAX_STEPS = 65_536
BLOCKS = -1e4  # an additive value this low, or lower, hides its key
_FORMS = "Pass a boolean or additive mask of 2 to 4 axes, a mask_mod with size=, or a BlockMask."
Grid = tuple[int, int] | None  # the rows and steps of the batch that the keys belong to


class Mask(NamedTuple):
    shape: Shape
    read: Reader  # True where a query may attend
    form: str  # how it was read, in words
    caveats: list[str]  # where this reading may not hold, as the codes of findings
    additive: bool = False

    def inverted(self) -> Mask:
        return self._replace(read=lambda row, queries: ~self.read(row, queries))

    def __str__(self) -> str:
        rows, heads, queries, keys = self.shape
        middle = f"heads={heads}, " if heads > 1 else ""
        return f"{self.form}: (batch={rows}, {middle}query={queries}, key={keys})"


def read_mask(value: Any, grid: Grid = None, *, blocked: bool = False, size: Any = None) -> Mask:
    """`blocked` says that True hides a key. `size` is that of a mask_mod."""
    if is_a(value, "torch.CausalBias"):
        mask = _from_causal_bias(value, grid)
    elif is_a(value, "torch.BlockMask"):
        mask = _from_blocks(value, grid, size)
    elif callable(value) and not isinstance(value, type):
        mask = _from_function(value, grid, size)
    else:
        mask = _from_array(value, grid, blocked)
    if size is not None and _shape_from(size)[2:] != mask.shape[2:]:
        raise ValueError(
            f"size is {brief(size)}, but the mask has {mask.shape[2]:,} queries and "
            f"{mask.shape[3]:,} keys.\nLeave it out: only a mask_mod needs one."
        )
    if mask.additive:
        return mask
    if blocked:
        return mask.inverted()._replace(form=f"{mask.form}, True is blocked")
    return mask._replace(form=f"{mask.form}, True may attend")


def places_in(shape: Shape) -> Iterator[tuple[int, slice]]:
    """Each row with each of its strips of queries: the arguments that read a whole mask."""
    rows, heads, queries, keys = shape
    return ((row, part) for row in range(rows) for part in strips(range(queries), heads * keys))


def looks_inverted(mask: Mask) -> bool:
    """Whether, in one of the first rows, steps see others but not themselves."""
    rows, _, queries, keys = mask.shape
    if queries != keys or mask.additive:
        return False
    some = np.linspace(0, queries - 1, 8).astype(int).tolist()
    for row in range(min(rows, 8)):
        lines = np.array([mask.read(row, slice(query, query + 1)).any((0, 1)) for query in some])
        if lines.any() and not lines[range(8), some].any():
            return True
    return False


def _fitted(shape: tuple[int, ...], grid: Grid) -> Shape:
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


def _from_array(value: Any, grid: Grid, blocked: bool) -> Mask:
    array = value
    if isinstance(value, list | tuple):
        with suppress(ValueError):  # rows of different lengths
            array = np.array([to_numpy(item) for item in value])
    dtype = dtype_name(array) if is_array(array) else ""
    if not any(kind in dtype for kind in ("bool", "int", "float")):
        raise TypeError(f"The mask is {brief(value)}, which is no array of numbers.\n{_FORMS}")
    own, floats, in_torch = tuple(array.shape), "float" in dtype, is_a(array, "torch.Tensor")
    caveats = []
    if in_torch and not blocked:  # it may be meant for scaled_dot_product_attention
        if len(own) == 4 and not floats:
            caveats.append("mask-boolean")
        if len(own) == 3 and own[0] > 1 and (not grid or grid[0] > 1):
            caveats.append("mask-axes")
            if grid and own[0] % grid[0]:  # the first axis can only be the heads
                array, own = array[None], (1, *own)
    _, heads, _, keys = shape = _fitted(own, grid)
    rows = math.prod(own[:-2]) // heads  # its own, before they are broadcast

    def values(row: int, queries: slice) -> np.ndarray:
        if len(own) == 4:
            return to_numpy(array[row % rows, :, queries])
        first = row % rows * heads
        return to_numpy(array[first : first + heads, queries] if len(own) == 3 else array[queries])

    def read(row: int, queries: slice) -> np.ndarray:
        part = values(row, queries)
        seen = part > limit if additive else part.astype(bool, copy=False)
        return np.broadcast_to(seen, (heads, seen.shape[-2], keys))

    low, high, binary = np.inf, -np.inf, True
    for place in places_in((rows, *shape[1:])) if dtype != "bool" else ():
        part = values(*place)
        low, high = min(low, float(part.min())), np.maximum(high, float(part.max()))
        binary = binary and low >= 0 and bool(((part == 0) | (part == 1)).all())
    if not high < np.inf or not (floats or binary or low <= BLOCKS):
        raise Fault(
            "mask-invalid",
            f"The mask holds {low if high <= 1 else high:g}, but a mask holds booleans, 0 and 1, "
            "or scores to add, with -inf to block.",
            "0 * -inf is NaN: fill the blocked cells with -inf, and do not multiply."
            if floats
            else "If these number the documents, compare each query's number with each key's.",
        )
    if in_torch and floats and binary and low != high:
        caveats.append("mask-not-additive")
    additive = not binary or (floats and high == 0)
    limit = -9984 if dtype == "bfloat16" else BLOCKS  # which is what it makes of -1e4
    form = "additive mask" if additive else "boolean mask" if dtype == "bool" else "mask of 0 and 1"
    if additive and limit < low != high:
        form += f" from {low:.3g} to {high:.3g}, of which none blocks (that takes -1e4 or less)"
    return Mask(shape, read, form, caveats, additive)


def _shape_from(size: Any) -> tuple[int, ...]:
    sizes = tuple(size) if isinstance(size, tuple | list) else (size, size)
    whole = all(isinstance(n, int | np.integer) and n is not True and n > 0 for n in sizes)
    if not whole or len(sizes) not in (2, 4):
        raise ValueError(
            f"size is {brief(size)}, but a mask_mod needs to be told how many steps there are.\n"
            "Pass size=128, size=(queries, keys) or size=(batch, heads, queries, keys)."
        )
    return (1, 1, *map(int, sizes))[-4:]


def _from_causal_bias(bias: Any, grid: Grid) -> Mask:
    """What `causal_lower_right` and `causal_upper_left` return: a tensor that holds no values."""
    size = bias.seq_len_q, bias.seq_len_kv
    offset = size[1] - size[0] if bias.variant.name == "LOWER_RIGHT" else 0
    mask = _from_function(lambda batch, head, query, key: key <= query + offset, grid, size)
    return mask._replace(form="causal bias")


def _from_function(mod: Any, grid: Grid, size: Any) -> Mask:
    shape = _fitted(_shape_from(grid[1] if size is None and grid else size), grid)
    mask = Mask(shape, read_mask_mod(mod, shape), "mask_mod", [])
    if np.size(size) != 4:
        if uses_index(mod, 1, shape):
            mask.caveats.append("heads-untested")
        if not grid and uses_index(mod, 0, shape):
            mask.caveats.append("rows-untested")
    return mask


def _from_blocks(blocks: Any, grid: Grid, size: Any) -> Mask:
    """One that was made for one head serves any number, which only `size` can tell."""
    rows, heads, *steps = _fitted((1, 1, *blocks.shape)[-4:], grid)
    told = np.size(size) == 4
    if told and heads == 1:
        heads = _shape_from(size)[1]
    size = (rows, heads, *steps) if told or heads > 1 else steps
    mod = _from_function(blocks.mask_mod, (rows, steps[1]), size)
    read = read_blocks(blocks, mod.read, mod.shape)
    if any((read(*place) != mod.read(*place)).any() for place in places_in(mod.shape)):
        mod.caveats.append("mask-blocks")
    return mod._replace(read=read, form="BlockMask")
