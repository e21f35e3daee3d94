"""What can be wrong with one field. Each rule yields findings, with the cells to mark."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import Fault
from ...core.frameworks import adapter_for, is_array, tensorflow
from ...core.layout import Layout, run_lengths
from ...core.reading import Field
from ...core.reading.evidence import constant_over, unnamed_pad
from ...core.reading.scanning import is_inexact
from ...core.reading.stores import Dense, Rows
from ...core.typeset import brief, count, listed, printable
from ..report import Finding, Level

_PYTHON_TYPES = {"int": "int64", "float": "float32"}  # as torch.tensor reads them
_PER_STEP_NAMES = re.compile(r"weight|tag|pos\b|position|type|mask")


class Spot(NamedTuple):
    finding: Finding
    cells: np.ndarray | None = None  # shaped like the mask; by default the finding's rows


def from_fault(fault: Fault) -> Spot:
    level: Level = "warning" if fault.code == "pad-unused" else "error"
    return Spot(Finding(fault.code, level, fault.message, fault.fix, fault.rows))


def of_layout(field: Field, *, from_records: bool) -> Iterator[Spot]:
    layout, padded = field.layout, isinstance(field.store, Dense)
    if (empty := layout.lengths == 0).any():
        yield _in_rows(
            "empty-sequence",
            "warning" if from_records or _is_tensorflow(field) else "error",
            f"There is no real step in {_rows(empty)}. torch refuses to pack an empty row, and "
            "attention or a mean over one gives NaN.",
            "Filter such rows out of the dataset, or give each one real step, such as <eos>.",
            empty,
            empty[:, None] & ~layout.mask,
        )
    if layout._holes is not None:
        real = layout.mask
        inside = np.maximum.accumulate(real, 1) & np.maximum.accumulate(real[:, ::-1], 1)[:, ::-1]
        off_side = real != Layout(layout.lengths, layout.width, layout.side).mask
        holes = inside & ~real
        yield _in_cells(
            "mask-holes",
            "warning",
            "The mask hides steps between real ones, at {}. Lengths cannot describe that, and "
            "cuDNN refuses such a mask."
            if holes.any()
            else "The mask's padding is not all on one side: see {}.",
            "If the mask comes from values (x != 0, mask_zero, Masking), a real step looks like "
            "padding: build the mask from the lengths instead.",
            holes if holes.any() else off_side & ~real,
        )
    if padded and layout.side == "left" and layout.padding_share:
        short = layout.lengths < layout.width
        yield _in_rows(
            "left-padded",
            "warning",
            f"The padding is on the left, in {_rows(short)}. pack_padded_sequence, "
            "out[i, length - 1] and default positions all assume the right.",
            'Pad on the right (Keras: padding="post"). Left padding is right for generating text, '
            "if the model gets the mask and positions made from it.",
            short,
            ~layout.mask,
        )
    rising = np.append(False, np.diff(layout.lengths) > 0)
    if rising.any() and field.store.kind != "packed":
        message = f"The lengths {listed(layout.lengths)} are not in falling order."
        yield _in_rows("unsorted", "note", message, "To pack, pass enforce_sorted=False.", rising)
    if layout.padding_share > 0.5:
        message = (
            f"{layout.padding_share:.0%} of the cells {'are' if padded else 'would be'} padding."
        )
        fix = "Batch rows of like length together; sv.survey(loader) shows what that would save."
        yield Spot(Finding("mostly-padding", "note", message, fix))


def of_pad(field: Field, given: Any) -> Iterator[Spot]:
    store, layout = field.store, field.layout
    # Unless the user names a pad value or relies on one, padding may hold anything.
    if given is None and not (field.basis == "pad" and layout.padding_share):
        return
    pad = field.pad if given is None or field.basis == "pad" else given
    is_pad = field.equals(pad)
    if isinstance(store, Dense) and (stray := ~layout.mask & ~is_pad).any():
        other = constant_over(store, ~layout.mask)
        if other is not None and run_lengths(stray, layout.side).max() > 1:
            yield _in_cells(
                "pad-unused",
                "warning",
                f"pad is {brief(pad)}, but the padding holds {brief(other)}, at {{}}.",
                "Pad, mask, and set padding_idx and ignore_index with one and the same value.",
                stray,
            )
        else:
            yield _in_cells(
                "data-after-length",
                "error",
                f"Values other than the pad value {brief(pad)} stand outside the "
                f"{field.basis}, at {{}}. Packing or masking would drop them.",
                f"Recompute the {field.basis} after the last change to the rows, such as adding "
                "<bos> or <eos>, sorting or shuffling.",
                stray,
            )
    if (inside := is_pad & layout.mask).any():
        yield _in_cells(
            "pad-inside",
            "warning",
            f"The pad value {brief(pad)} is also a real step, at {{}}. A mask made from values "
            "hides it, and so do padding_idx and ignore_index.",
            "Reserve a value for padding alone, or keep the lengths and build masks from them.",
            inside,
        )


def of_uncounted(field: Field) -> Iterator[Spot]:
    """Lengths or a mask that were made after padding, and so call every step real."""
    store = field.store
    told = field.basis in ("mask", "lengths") and not field.layout.padding_share
    if told and isinstance(store, Dense) and unnamed_pad(store) == 0:
        message = f"By the {field.basis} every step is real, but rows end in zeros, at {{}}."
        fix = f"If those are padding, make the {field.basis} before you pad."
        yield _in_cells("pad-inside", "warning", message, fix, store.equals(0))


def of_values(field: Field) -> Iterator[Spot]:
    store, layout = field.store, field.layout
    if not is_inexact(store.dtype) and store.dtype != "object":
        return
    broken = ~field.finite()
    if (real := broken & layout.mask).any():
        message = (
            "Real steps hold NaN or infinity, at {}. That spreads to the loss and all weights."
        )
        yield _in_cells("non-finite", "warning", message, "Fill in or drop those values.", real)
    if isinstance(store, Dense) and (padding := broken & ~layout.mask).any():
        message = "The padding holds NaN or infinity, at {}. Times a zero mask, that is still NaN."
        fix = "Pad with 0, or overwrite the padding (masked_fill, where) before any layer."
        yield _in_cells("non-finite", "warning", message, fix, padding)


def of_types(field: Field, lengths: list[Any]) -> Iterator[Spot]:
    store = field.store
    shapes = [row.shapes for row in store.row_contents]
    if len(store.step_shapes) > 1 or not all(row.regular for row in store.row_contents):
        first = min(next(filter(None, shapes)))
        odd = np.array(
            [bool(row.shapes - {first}) or not row.regular for row in store.row_contents]
        )
        fix = 'Give every step one shape; sv.to_tensor(rows, steps="pad") pads each axis.'
        if (
            isinstance(store, Rows)
            and all(map(is_array, store.rows))
            and np.ptp(field.layout.lengths) == 0
        ):
            fix = "Time seems to be the last axis: transpose each row to (time, features)."
        found = (
            listed(sorted(store.step_shapes), 4) if len(store.step_shapes) > 1 else "uneven lists"
        )
        message = (
            f"Steps differ in shape, {found}: see {_rows(odd)}. pad_sequence refuses them, or "
            "silently repeats a narrow step to fill a wide one."
        )
        yield _in_rows("feature-mismatch", "error", message, fix, odd)
    types = [_row_type(row.dtypes) for row in store.row_contents]
    leading = next(filter(None, types), None)
    odd = np.array([bool(held) and t != leading for held, t in zip(shapes, types, strict=True)])
    if odd.any():
        message = (
            f"The first row is {leading}, but {_rows(odd)} {'holds' if odd.sum() == 1 else 'hold'} "
            f"{types[odd.argmax()]}. pad_sequence casts every row to the first one's type."
        )
        fix = "Give every row one dtype when you make it, as in torch.tensor(row, dtype=...)."
        yield _in_rows("mixed-dtypes", "warning", message, fix, odd)
    if "float64" in store.dtype:
        message = "The steps are float64, which layers with default float32 weights reject."
        yield Spot(Finding("float64", "note", message, "Cast the batch to float32."))
    if any(getattr(value, "is_cuda", False) and value.ndim == 1 for value in lengths):
        message = "The lengths are on the GPU, but pack_padded_sequence wants them on the CPU."
        yield Spot(Finding("lengths-on-gpu", "note", message, "Pass lengths.cpu()."))


def of_neighbour(field: Field, first: Field, *, from_records: bool) -> Iterator[Spot]:
    ours, theirs = field.layout.lengths, first.layout.lengths
    if first.faults or len(ours) != len(theirs) or not (differ := ours != theirs).any():
        return
    # A source and its translation differ in most rows, and rightly so.
    per_step = _PER_STEP_NAMES.search(f"{field.name} {first.name}".lower())
    if from_records or per_step or differ.mean() <= 0.5:
        row = differ.argmax()
        message = (
            f"Row {row} has {count(ours[row], 'step')}, but {theirs[row]} in "
            f"{printable(first.name)}; they differ in {_rows(differ)}. Each is padded by itself, "
            "so their steps slip apart."
        )
        fix = "If they belong together, write one value of each for every step."
        yield _in_rows("parallel-mismatch", "warning", message, fix, differ)


def _is_tensorflow(field: Field) -> bool:
    source = field.store.source
    parts = source if isinstance(source, list | tuple) else [source]
    return any(adapter_for(part) is tensorflow for part in parts)


def _row_type(names: frozenset[str]) -> str:
    names = frozenset(_PYTHON_TYPES.get(name, name) for name in names)
    return max(names, key=lambda name: ("float" in name, "int" in name, name), default="")


def _rows(flags: np.ndarray) -> str:
    rows = np.flatnonzero(flags)
    return f"row {rows[0]}" if len(rows) == 1 else f"rows {listed(rows)}"


def _in_rows(
    code: str, level: Level, message: str, fix: str, rows: np.ndarray, cells: Any = None
) -> Spot:
    return Spot(Finding(code, level, message, fix, tuple(np.flatnonzero(rows).tolist())), cells)


def _in_cells(code: str, level: Level, message: str, fix: str, cells: np.ndarray) -> Spot:
    """The last {} of the message becomes a list of the cells."""
    rows = np.asarray(cells.any(axis=1))
    places = []
    for row in np.flatnonzero(rows)[:4]:
        steps = np.flatnonzero(cells[row])
        where = f"step {steps[0]}" if len(steps) == 1 else f"steps {listed(steps, 6)}"
        places.append(f"row {row} {where}")
    more = f" and in {count(rows.sum() - 4, 'more row')}" if rows.sum() > 4 else ""
    before, _, after = message.rpartition("{}")
    return _in_rows(code, level, before + ", ".join(places) + more + after, fix, rows, cells)
