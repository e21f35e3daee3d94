"""What can be wrong with one field's layout, values and types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.frameworks import adapter_for, is_array, tensorflow
from ...core.layout import document_starts, first_steps
from ...core.reading import Field, ReadOptions
from ...core.wording import listed
from ...drawing.views.spelling import Vocab
from ..report import Finding, Level
from .marks import MarkedFinding, in_cells, in_rows, note

_PYTHON_TYPES = {"int": "int64", "float": "float32"}  # as torch.tensor reads them


def of_layout(field: Field, *, from_records: bool) -> Iterator[MarkedFinding]:
    layout = field.layout
    if not layout.lengths.all():
        level: Level = "warning" if from_records or is_tensorflow(field) else "error"
        message = "There is no real step in {}. Attention or a mean over an empty row gives NaN."
        fix = "Filter such rows out of the dataset, or give each one real step, such as <eos>."
        empty = layout.lengths == 0
        found = in_rows("empty-sequence", level, message, fix, empty)
        yield found._replace(cells=empty[:, None] & ~layout.mask)
    if layout._holes is not None or (field.axes and layout.side == "left"):
        yield from _not_on_the_right(field)
    may_be_packed = field.basis == "lengths" and not is_tensorflow(field)
    if may_be_packed and (rising := layout.lengths[1:] > layout.lengths[:-1]).any():
        message = "The lengths are not in falling order."
        fix = "To pack them for an RNN, pass enforce_sorted=False."
        rows = tuple((rising.nonzero()[0] + 1).tolist())
        yield MarkedFinding(Finding("unsorted", "note", message, fix, rows))
    if layout.padding_share > 0.5:
        message = f"Once padded, {layout.padding_share:.0%} of the cells are padding."
        fix = "Batch rows of like length together; sv.survey(loader) shows what that would save."
        yield note("mostly-padding", message, fix)


def _not_on_the_right(field: Field) -> Iterator[MarkedFinding]:
    real = field.layout.mask
    begun = np.maximum.accumulate(real, axis=1)
    goes_on = np.maximum.accumulate(real[:, ::-1], axis=1)[:, ::-1]
    if (holes := begun & goes_on & ~real).any():
        fix = (
            "If the mask comes from values (x != 0, mask_zero, Masking), a real step looks like "
            "padding: build the mask from the lengths instead."
        )
        message = "The mask hides steps between real ones, at {}."
        yield in_cells("mask-holes", "warning", message, fix, holes)
    if not (before := goes_on & ~begun).any():
        return
    level: Level = "warning"
    if field.basis == "lengths":
        hazard = "Lengths do not say so: packing and out[i, length - 1] assume the right."
    elif field.basis == "pad" and _is_input_ids(field):
        hazard = "There is no attention_mask, so the model reads the padding as text."
    else:
        level, hazard = "note", "A model that counts positions from column 0 counts the padding."
    fix = (
        'To train, pad on the right (Keras: padding="post"). To generate text, keep the left, '
        "and give the model the mask."
    )
    message = f"There is padding on the left, in {{}}. {hazard}"
    found = in_rows("left-padded", level, message, fix, before[:, 0])
    yield found if level == "note" else found._replace(cells=before)


def of_ids(field: Field, how: ReadOptions, vocab: Vocab | None) -> Iterator[MarkedFinding]:
    """Ids that no embedding has. It looks up every id, masked or not."""
    if not field.holds_ids or not (vocab or _is_input_ids(field)):
        return
    ids = field.array()
    largest = int(ids.max(initial=0))
    if vocab and vocab(largest) is None and (cells := (ids == largest) & field.layout.mask).any():
        message = f"An id is {largest}, at {{}}, but vocab has no such token."
        fix = "Encode the text with the model's own tokenizer, and pass that one as vocab=."
        yield in_cells("ids-invalid", "warning", message, fix, cells)
    if not _is_input_ids(field) or ids.min(initial=0) >= 0:
        return
    if (cells := (ids < 0) & ~field.equals(how.pad)).any():
        is_label = (ids == how.ignored).any()  # others may mark the place of an image
        message = f"An id is {ids[cells][0]}, at {{}}, and an embedding has no such row."
        fix = "Pad ids with the pad id. Make the labels as a copy, before you write to them."
        yield in_cells("ids-invalid", "error" if is_label else "warning", message, fix, cells)


def of_positions(field: Field, main: Field) -> Iterator[MarkedFinding]:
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


def of_values(field: Field) -> Iterator[MarkedFinding]:
    if field.holds_ids or not any(kind in field.dtype for kind in ("float", "complex", "object")):
        return
    broken, real = ~field.finite(), field.layout.mask
    if (cells := broken & real).any():
        message = "Real steps hold NaN or infinity, at {}. That spreads to the loss and weights."
        yield in_cells("non-finite", "warning", message, "Fill in or drop those values.", cells)
    if field.axes and (cells := broken & ~real).any():
        message = "The padding holds NaN or infinity, at {}. Times a zero mask, that is still NaN."
        fix = "Pad with 0, or overwrite the padding before any layer."
        yield in_cells("non-finite", "warning", message, fix, cells)


def of_types(field: Field, lengths: list[Any]) -> Iterator[MarkedFinding]:
    if field.row_contents:
        yield from _of_rows(field)
    if "float64" in field.dtype:
        message = "The steps are float64, which layers with default float32 weights reject."
        yield note("float64", message, "Cast the batch to float32.")
    if any(getattr(value, "is_cuda", False) for value in lengths):
        message = "The lengths are on the GPU, but pack_padded_sequence wants them on the CPU."
        yield note("lengths-on-gpu", message, "To pack, move them to the CPU.")


def _of_rows(field: Field) -> Iterator[MarkedFinding]:
    """Rows that came one by one may differ in the shape or the type of their steps."""
    rows = field.row_contents
    if len(field.step_shapes) > 1 or not all(row.regular for row in rows):
        first = min(next(row.shapes for row in rows if row.shapes))
        odd = np.array([bool(row.shapes - {first}) or not row.regular for row in rows])
        fix = "Give every step one shape: pad the steps too, or reshape the odd ones."
        are_arrays = field.kind == "ragged" and all(map(is_array, field.source))
        if are_arrays and np.ptp(field.layout.lengths) == 0:
            fix = "Time seems to be the last axis: transpose each row to (time, features)."
        message = (
            f"Steps are uneven, with shapes {listed(sorted(field.step_shapes), 4)}: see {{}}. "
            "pad_sequence refuses them, or silently repeats a narrow step to fill a wide one."
        )
        yield in_rows("feature-mismatch", "error", message, fix, odd)
    types = [_row_type(row.dtypes) for row in rows]
    leading = next(filter(None, types), None)
    odd = np.array([bool(row.shapes) and t != leading for row, t in zip(rows, types, strict=True)])
    if odd.any():
        message = (
            f"The first row is {leading}, but there is {types[odd.argmax()]} in {{}}. "
            "pad_sequence casts every row to the first one's type."
        )
        yield in_rows("mixed-dtypes", "warning", message, "Make every row with one dtype.", odd)


def is_tensorflow(field: Field) -> bool:
    source = field.source
    parts = source if isinstance(source, list | tuple) else [source]
    return any(adapter_for(part) is tensorflow for part in parts)


def _is_input_ids(field: Field) -> bool:
    return "ids" in field.traits and "hugging face" in field.traits


def _row_type(names: frozenset[str]) -> str:
    names = frozenset(_PYTHON_TYPES.get(name, name) for name in names)
    return max(names, key=lambda name: ("float" in name, "int" in name, name), default="")
