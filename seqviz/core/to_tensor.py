"""`to_tensor`: nested lists and arrays to one padded torch tensor, with every value kept."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, Literal

import numpy as np

from .errors import check_size
from .frameworks import is_array, to_numpy
from .layout import Side
from .optional import require
from .reading import ReadOptions
from .sequences.containers import rows_of
from .sequences.nested import Shape, is_list, largest, ranks_clash
from .sequences.rows import read_rows
from .sequences.stores import Rows
from .wording import brief

MAX_VALUES = 2**31
_EXACT = 2**53  # past this, float64 skips whole numbers
_COLLATE = """\
def collate(items):
    sequences, labels = zip(*items)
    return *sv.to_tensor(sequences), torch.tensor(labels)"""


def to_tensor(
    sequences: Any,
    *,
    batch_first: bool = True,
    pad: float = 0,
    side: Side = "right",
    steps: Literal["same", "flatten", "pad"] = "same",
    dtype: Any = None,
    device: Any = None,
) -> tuple[Any, Any]:
    """Pad sequences into one tensor, and return it with their lengths (int64, on the CPU).

    >>> to_tensor([[1, 2], [3, 4, 5]])
    (tensor([[1, 2, 0],
             [3, 4, 5]]), tensor([2, 3]))

    With `steps="same"`, all steps have one shape, which is kept. "flatten" ravels each step and
    pads it to the widest, as an LSTM wants. "pad" pads each axis of a step, so that positions keep
    their meaning. A None step is all padding, and counts in the length.

    Integers become int64, and Python floats float32. Arrays and tensors keep their float dtype, and
    a mix is promoted. A number that this would move by 1 or more is an error: pass a torch `dtype`.
    """
    torch = require("torch")
    if batch_first is None or side is None:
        raise TypeError(
            f"batch_first is {batch_first} and side is {side!r}, but a new tensor needs both.\n"
            'Pass True or False, and "right" or "left", or leave them out.'
        )
    pad = ReadOptions(pad=pad, side=side, batch_first=batch_first).pad
    if steps not in ("same", "flatten", "pad"):
        raise ValueError(f'steps is {brief(steps)}, but it must be "same", "flatten" or "pad".')
    if not isinstance(pad, int | float):
        raise TypeError(f"pad is {brief(pad)}, but a tensor is padded with a number, such as 0.")
    if dtype is not None and not isinstance(dtype, torch.dtype):
        raise TypeError(f"dtype is {brief(dtype)}; pass a torch dtype, such as torch.float64.")
    rows = rows_of(sequences, _check_shape)
    _refuse_labelled(rows)
    store, lengths = read_rows(sequences, rows)
    step = _step_shape(store, steps)
    shape = (len(rows), int(lengths.max()), *step)
    _check_shape(shape)
    target = dtype or _natural_dtype(store, lengths, pad, torch)
    filler = _Filler(torch, target, may_round=dtype is not None, flatten=steps == "flatten")
    if device is None:
        device = next(
            (first.device for first in map(_first, store.rows) if torch.is_tensor(first)), "cpu"
        )
    padded = filler.cast(np.array(pad), "pad").to(device).expand(shape).contiguous().clone()
    for index, (row, length) in enumerate(zip(store.rows, lengths.tolist(), strict=True)):
        start = shape[1] - length if side == "left" else 0
        contents = store.row_contents[index]
        whole = contents.regular and not contents.has_none and len(contents.shapes) == 1
        filler.row(padded[index, start : start + length], row, f"Row {index}", whole)
    return padded if batch_first else padded.transpose(0, 1).contiguous(), torch.tensor(lengths)


def _check_shape(shape: Shape) -> None:
    check_size(shape[0], max(shape[1:2], default=0))
    if math.prod(shape) > MAX_VALUES:
        raise ValueError(
            f"The tensor would have shape {shape}, past the limit of {MAX_VALUES:,} values.\n"
            "Convert fewer rows at a time, or cut the longest."
        )


def _refuse_labelled(rows: list) -> None:
    def is_labelled(item: Any) -> bool:
        if not isinstance(item, tuple | list) or not 1 < len(item) < 5:
            return False
        parts = [part for part in item if part is not None]
        shapes = {tuple(p.shape) if is_array(p) else (1,) if is_list(p) else () for p in parts}
        return () in shapes and ranks_clash(shapes) is not None

    if rows and (all(map(is_labelled, rows)) or isinstance(rows[0], Mapping)):
        raise TypeError(
            f"Row 0 is {brief(rows[0])}, which looks like a sequence with its label, but to_tensor "
            f"takes bare sequences.\nAs a collate_fn, split the items first:\n\n{_COLLATE}"
        )


def _step_shape(store: Rows, steps: str) -> Shape:
    shapes = store.step_shapes
    if steps == "flatten":
        return (max(_widths(store), default=1),)
    uneven = [i for i, row in enumerate(store.row_contents) if not row.regular]
    if steps == "same" and (len(shapes) > 1 or uneven):
        found = f"A step of row {uneven[0]} is not rectangular" if uneven else ""
        if len(shapes) > 1:
            one, other = sorted(shapes)[:2]
            where = [
                next(i for i, c in enumerate(store.row_contents) if s in c.shapes)
                for s in (one, other)
            ]
            found = f"Row {where[0]} has a step of shape {one}, and row {where[1]} one of {other}"
        raise ValueError(
            f'{found}, but steps="same" wants one shape.\nPass steps="pad" to pad each axis, or '
            'steps="flatten" to ravel each step. If time is the last axis, transpose each row.'
        )
    return largest(shapes)


def _widths(store: Rows) -> Iterator[int]:
    for index, (row, contents) in enumerate(zip(store.rows, store.row_contents, strict=True)):
        if contents.regular:
            yield from map(math.prod, contents.shapes)
            continue
        for step in (step for step in row if step is not None):
            yield sum(math.prod(np.shape(leaf)) for leaf in _leaves(step, f"Row {index}"))


def _natural_dtype(store: Rows, lengths: np.ndarray, pad: float, torch: Any) -> Any:
    # An empty row holds no values, so the float32 of `tensor([])` has no say.
    names = {
        n for row, size in zip(store.row_contents, lengths, strict=True) if size for n in row.dtypes
    }
    python = {"float": torch.float32, "complex": torch.complex64}
    if floats := [name for name in names if "float" in name or "complex" in name]:
        kept = (python.get(name) or getattr(torch, name, torch.float64) for name in floats)
        return reduce(torch.promote_types, kept)
    if names and all(name.startswith("bool") for name in names) and pad in (0, 1):
        return torch.bool
    whole = names and all("int" in name or "bool" in name for name in names)
    return torch.int64 if whole else torch.float32


def _first(row: Any) -> Any:
    """The row if it is an array, and else its first step."""
    return row if is_array(row) else next((step for step in row if step is not None), None)


class _Filler:
    """Writes values into the padded tensor, refusing a cast that would lose them."""

    def __init__(self, torch: Any, dtype: Any, *, may_round: bool, flatten: bool) -> None:
        self.torch, self.dtype, self.flatten = torch, dtype, flatten
        self.fractional = dtype.is_floating_point or dtype.is_complex
        self.may_round = may_round and self.fractional  # the caller named a float dtype

    def row(self, target: Any, row: Any, name: str, whole: bool) -> None:
        if whole and (is_array(row) or not _holds_arrays(row)):
            values = self.cast(row, name)
            _place(target, values[..., None].flatten(1) if self.flatten else values)
            return
        for time, step in enumerate(row):
            if step is not None and self.flatten:
                leaves = [self.cast(leaf, name).flatten() for leaf in _leaves(step, name)]
                _place(target[time], self.torch.cat(leaves))
            else:
                self._block(target[time], step, name)

    def _block(self, target: Any, value: Any, name: str) -> None:
        if _is_nested(value):
            for index, item in enumerate(value):
                self._block(target[index], item, name)
        elif value is not None:
            _place(target, self.cast(value, name))

    def cast(self, value: Any, name: str) -> Any:
        torch, source = self.torch, value
        if not isinstance(value, torch.Tensor):
            array = self._array(value, name)
            if np.ma.is_masked(value):
                raise TypeError(f"{name} has masked values.\nChoose what they are: .filled(0).")
            if array.dtype.kind not in "biufc":
                raise TypeError(
                    f"{name} is {brief(value)}, but a tensor holds only numbers that fit 64 bits.\n"
                    "Turn text into ids first, and other values into floats."
                )
            # A copy, because torch refuses negative strides and foreign byte orders.
            native = array.dtype.name
            source = torch.from_numpy(array.astype(native, order="C").view(native))
        if source.dtype == self.dtype:
            return source
        if source.is_complex() and not self.dtype.is_complex:
            raise TypeError(
                f"{name} is complex, which {self.dtype} cannot hold.\nLeave out dtype=."
            )
        result = source.to(self.dtype)
        before = to_numpy(source)
        # A pad value that is rounded no longer marks the padding, whoever chose the dtype.
        lost = self._lost(before, to_numpy(result), may_round=self.may_round and name != "pad")
        if lost.any():
            raise ValueError(
                f"{name} holds {before[lost][0]}, which {self.dtype} cannot: it would become "
                f"{to_numpy(result)[lost].item(0)}.\n"
                "Pass a dtype= that holds it, such as torch.float64."
            )
        return result

    def _lost(self, before: np.ndarray, after: np.ndarray, *, may_round: bool) -> np.ndarray:
        """True where a cast has changed a value by more than it may."""
        if not self.fractional:
            return before != after
        if may_round:
            return np.isfinite(before) & ~np.isfinite(after)
        if before.dtype.kind in "biu":
            return np.asarray(before.astype(object) != after)  # NumPy would compare them as floats
        with np.errstate(invalid="ignore"):  # inf - inf
            return abs(before - after) >= 1

    def _array(self, value: Any, name: str) -> np.ndarray:
        if not is_list(value):
            return to_numpy(value)
        array = to_numpy(list(value))
        if array.dtype == float and not self.may_round and (huge := abs(array) >= _EXACT).any():
            # One float in a list makes NumPy round its integers, before any cast of ours.
            exact = np.array(value, object)
            if not self.fractional and not (array % 1).any():
                return np.array(np.vectorize(int, "O")(exact).tolist())
            if len(rounded := exact[huge & (exact != array)]):
                raise ValueError(
                    f"{name} holds {rounded[0]} among floats, and no float can hold it.\n"
                    "Make them all integers, or pass dtype=torch.float64 to round it."
                )
        return array


def _place(target: Any, values: Any) -> None:
    """Write the values into the target's first corner."""
    if values.numel():
        target[tuple(map(slice, values.shape))] = values


def _holds_arrays(value: Any) -> bool:
    """Arrays inside lists are placed one by one, which keeps their gradients and devices."""
    if not is_list(value):
        # NumPy turns a list that mixes uint64 and int into floats.
        return isinstance(value, np.uint64) or (
            is_array(value) and not isinstance(value, np.generic)
        )
    return not set(map(type, value)) <= {int, float, bool} and any(map(_holds_arrays, value))


def _is_nested(value: Any) -> bool:
    return is_list(value) and any(is_list(v) or is_array(v) or v is None for v in value)


def _leaves(step: Any, name: str) -> list:
    if step is None:
        raise ValueError(
            f"{name} has a None inside a step, which would shift the values after it.\n"
            'Fill it in, or pass steps="pad".'
        )
    if _is_nested(step):
        return [leaf for item in step for leaf in _leaves(item, name)]
    return [step]
