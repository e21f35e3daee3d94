"""What can be wrong with one field. Each rule yields findings, with the cells to mark."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.frameworks import adapter_for, is_array, tensorflow
from ...core.layout import Layout, document_starts, first_steps, run_lengths
from ...core.reading import Field, ReadOptions
from ...core.wording import brief, count, listed, printable
from ..report import Finding, Level
from .spots import Spot, in_cells, in_rows, named_rows

_PYTHON_TYPES = {"int": "int64", "float": "float32"}  # as torch.tensor reads them


def of_layout(field: Field, *, from_records: bool) -> Iterator[Spot]:
    layout, padded, tokenized = field.layout, field.axes is not None, field.tokenized
    if (empty := layout.lengths == 0).any():
        yield in_rows(
            "empty-sequence",
            "warning" if from_records or _is_tensorflow(field) else "error",
            f"There is no real step in {named_rows(empty)}. Attention or a mean over an empty row "
            "gives NaN." + " torch refuses to pack one." * (not tokenized),
            "Filter such rows out of the dataset, or give each one real step, such as <eos>.",
            empty,
            empty[:, None] & ~layout.mask,
        )
    if layout._holes is not None:
        real = layout.mask
        inside = np.maximum.accumulate(real, 1) & np.maximum.accumulate(real[:, ::-1], 1)[:, ::-1]
        off_side = real != Layout(layout.lengths, layout.width, layout.side).mask
        holes = inside & ~real
        yield in_cells(
            "mask-holes",
            "warning",
            "The mask hides steps between real ones, at {}."
            + " Lengths cannot describe that, and cuDNN refuses such a mask." * (not tokenized)
            if holes.any()
            else "The mask's padding is not all on one side: see {}.",
            "If the mask comes from values (x != 0, mask_zero, Masking), a real step looks like "
            "padding: build the mask from the lengths instead.",
            holes if holes.any() else off_side & ~real,
        )
    if padded and layout.side == "left" and layout.padding_share:
        short = layout.lengths < layout.width
        message = f"The padding is on the left, in {named_rows(short)}. "
        if tokenized:
            message += "That is right for generating text, but default positions count the padding."
            fix = "Outside generate, pass position_ids made from the mask, or pad on the right."
        else:
            message += (
                "pack_padded_sequence, out[i, length - 1] and default positions all assume the "
                "right."
            )
            fix = (
                'Pad on the right (Keras: padding="post"). Left padding is right for generating '
                "text, if the model gets the mask and positions made from it."
            )
        level: Level = "note" if tokenized else "warning"
        yield in_rows("left-padded", level, message, fix, short, ~layout.mask)
    rising = np.append(False, np.diff(layout.lengths) > 0)
    if rising.any() and field.kind != "packed" and not (tokenized or layout.has_documents):
        message = f"The lengths {listed(layout.lengths)} are not in falling order."
        yield in_rows("unsorted", "note", message, "To pack, pass enforce_sorted=False.", rising)
    if layout.padding_share > 0.5:
        message = (
            f"{layout.padding_share:.0%} of the cells {'are' if padded else 'would be'} padding."
        )
        fix = "Batch rows of like length together; sv.survey(loader) shows what that would save."
        yield Spot(Finding("mostly-padding", "note", message, fix))


def of_pad(field: Field, how: ReadOptions) -> Iterator[Spot]:
    layout, given = field.layout, how.pad
    # Lengths or a mask that were made after padding call every step real.
    if given is None and field.basis in ("mask", "lengths") and not layout.padding_share:
        usual = how.special("pad") if field.holds_ids else None
        if (pad := field.trailing_value()) is not None and pad == (usual or 0):
            yield _unmasked(field, "end", pad, field.equals(pad))
        elif field.tokenized and (runs := run_lengths(field.equals(usual or 0), "left")).max() > 1:
            yield _unmasked(field, "start", usual or 0, np.arange(layout.width) < runs[:, None])
    if given is None and field.basis in ("mask", "lengths") and field.tokenized and field.axes:
        yield from _masked_tokens(field, how)
    # Unless the user names a pad value or relies on one, padding may hold anything.
    if given is None and not (field.basis == "pad" and layout.padding_share):
        return
    pad = field.pad if given is None or field.basis == "pad" else given
    is_pad = field.equals(pad)
    if field.axes and (stray := ~layout.mask & ~is_pad).any():
        other = field.padding_value()
        if other is not None and run_lengths(stray, layout.side).max() > 1:
            yield in_cells(
                "pad-unused",
                "warning",
                f"pad is {brief(pad)}, but the padding holds {brief(other)}, at {{}}.",
                "Pad, mask, and set padding_idx and ignore_index with one and the same value.",
                stray,
            )
        else:
            yield in_cells(
                "data-after-length",
                "error",
                f"Values other than the pad value {brief(pad)} stand outside the "
                f"{field.basis}, at {{}}. Packing or masking would drop them.",
                f"Recompute the {field.basis} after the last change to the rows, such as adding "
                "<bos> or <eos>, sorting or shuffling.",
                stray,
            )
    is_end = field.holds_ids and pad == how.special("eos")
    if not is_end and (inside := is_pad & layout.mask).any():
        yield in_cells(
            "pad-inside",
            "warning",
            f"The pad value {brief(pad)} is also a real step, at {{}}. A mask made from values "
            "hides it, and so do padding_idx and ignore_index.",
            "Reserve a value for padding alone, or keep the lengths and build masks from them.",
            inside,
        )


def _unmasked(field: Field, end: str, pad: Any, cells: np.ndarray) -> Spot:
    message = f"By the {field.basis} every step is real, but rows {end} in runs of {pad}, at {{}}."
    fix = f"If those are padding, make the {field.basis} before you pad."
    return in_cells("pad-inside", "warning", message, fix, cells)


def _masked_tokens(field: Field, how: ReadOptions) -> Iterator[Spot]:
    """Only a warning: the tokenizer's pad id is not the user's word that nothing else pads."""
    pad = how.special("pad")
    if pad is not None and field.layout.padding_share and field.padding_value() is None:
        message = (
            f"The {field.basis} hides tokens other than the tokenizer's pad id {pad}, at {{}}."
        )
        fix = f"If they are text, make the {field.basis} after the last change to the rows."
        stray = ~field.layout.mask & ~field.equals(pad)
        yield in_cells("data-after-length", "warning", message, fix, stray)


def of_ids(field: Field, how: ReadOptions) -> Iterator[Spot]:
    """An embedding looks up every id, masked or not."""
    if not ({"ids", "transformer"} <= field.named.traits and field.holds_ids):
        return
    ids = field.array()
    if (cells := ids < 0).any() and (cells := cells & ~field.equals(how.pad)).any():
        is_label = (ids[cells] == how.ignored).any()  # others may mark the place of an image
        value = how.ignored if is_label else ids[cells][0]
        message = f"An id is {value}, at {{}}, and an embedding has no such row."
        fix = "Pad ids with the pad id. Labels are a copy, made before anything is written: "
        fix += "labels = input_ids.clone()."
        level: Level = "error" if is_label else "warning"
        yield in_cells("ids-invalid", level, message, fix, cells & (ids == value))


def of_positions(field: Field, main: Field) -> Iterator[Spot]:
    layout = main.layout
    if not (layout.has_documents and field.holds_ids and not main.faults):
        return
    positions = field.array()
    if positions.shape != layout.mask.shape:
        return
    later = document_starts(layout) & ~first_steps(layout.mask)
    if (cells := later & (positions > np.roll(positions, 1, axis=1))).any():
        message = (
            "The positions run on where a document starts, at {}. A model that finds documents by "
            "their positions sees one, and learned positions differ from the document's own."
        )
        fix = "Count the steps of each document from 0."
        yield in_cells("positions-run-on", "warning", message, fix, cells)


def of_values(field: Field) -> Iterator[Spot]:
    layout = field.layout
    if not any(kind in field.dtype for kind in ("float", "complex", "object")):
        return
    broken = ~field.finite()
    if (real := broken & layout.mask).any():
        message = (
            "Real steps hold NaN or infinity, at {}. That spreads to the loss and all weights."
        )
        yield in_cells("non-finite", "warning", message, "Fill in or drop those values.", real)
    if field.axes and (padding := broken & ~layout.mask).any():
        message = "The padding holds NaN or infinity, at {}. Times a zero mask, that is still NaN."
        fix = "Pad with 0, or overwrite the padding (masked_fill, where) before any layer."
        yield in_cells("non-finite", "warning", message, fix, padding)


def of_types(field: Field, lengths: list[Any]) -> Iterator[Spot]:
    shapes = [row.shapes for row in field.row_contents]
    if len(field.step_shapes) > 1 or not all(row.regular for row in field.row_contents):
        first = min(next(filter(None, shapes)))
        odd = np.array(
            [bool(row.shapes - {first}) or not row.regular for row in field.row_contents]
        )
        fix = 'Give every step one shape; sv.to_tensor(rows, steps="pad") pads each axis.'
        are_arrays = field.kind == "ragged" and all(map(is_array, field.source))
        if are_arrays and np.ptp(field.layout.lengths) == 0:
            fix = "Time seems to be the last axis: transpose each row to (time, features)."
        found = (
            listed(sorted(field.step_shapes), 4) if len(field.step_shapes) > 1 else "uneven lists"
        )
        message = (
            f"Steps differ in shape, {found}: see {named_rows(odd)}. pad_sequence refuses them, or "
            "silently repeats a narrow step to fill a wide one."
        )
        yield in_rows("feature-mismatch", "error", message, fix, odd)
    types = [_row_type(row.dtypes) for row in field.row_contents]
    leading = next(filter(None, types), None)
    odd = np.array([bool(held) and t != leading for held, t in zip(shapes, types, strict=True)])
    if odd.any():
        verb = "holds" if odd.sum() == 1 else "hold"
        message = (
            f"The first row is {leading}, but {named_rows(odd)} {verb} "
            f"{types[odd.argmax()]}. pad_sequence casts every row to the first one's type."
        )
        fix = "Give every row one dtype when you make it, as in torch.tensor(row, dtype=...)."
        yield in_rows("mixed-dtypes", "warning", message, fix, odd)
    if "float64" in field.dtype:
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
    per_step = "per step" in field.named or "per step" in first.named
    apart = ("target" in field.named and field.axes) or {field.basis, first.basis} <= {
        "mask",
        "lengths",
    }
    is_labels = field.role == "labels" and field.axes
    if from_records or per_step or (differ.mean() <= 0.5 and not (apart or is_labels)):
        row = differ.argmax()
        message = (
            f"Row {row} has {count(ours[row], 'step')}, but {theirs[row]} in "
            f"{printable(first.name)}; they differ in {named_rows(differ)}. Each is padded by "
            "itself, so their steps slip apart."
        )
        fix = "If they belong together, write one value of each for every step."
        yield in_rows("parallel-mismatch", "warning", message, fix, differ)


def _is_tensorflow(field: Field) -> bool:
    source = field.source
    parts = source if isinstance(source, list | tuple) else [source]
    return any(adapter_for(part) is tensorflow for part in parts)


def _row_type(names: frozenset[str]) -> str:
    names = frozenset(_PYTHON_TYPES.get(name, name) for name in names)
    return max(names, key=lambda name: ("float" in name, "int" in name, name), default="")
