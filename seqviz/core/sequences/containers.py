"""Read one set of sequences, in whichever container it came."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import Fault, check_size
from ..frameworks import adapter_for, is_array, is_loader, pytorch, to_numpy
from ..frameworks.containers import Container, Flat, Packed, Padded
from ..layout import Layout, offsets, transposed_counts
from ..wording import brief, count, listed
from . import questions
from .arguments import also, disagreement, lengths_from, mask_from
from .axes import stated_axes, stored
from .field import Field
from .nested import Shape
from .options import ReadOptions
from .padded import read_padded
from .rows import are_torch_vectors, is_rectangular, is_vector, looks_padded, read_rows, stacked
from .stores import Dense, Joined

LOADER_ADVICE = (
    "For one batch, pass next(iter(loader)). sv.explore(loader) pages through it, and "
    "sv.check(loader) counts and draws what it trains."
)


def unwrapped(batch: Any) -> Container:
    container = adapter_for(batch).unwrap(batch)
    if container is not None:
        return container
    if is_loader(batch):
        fix = LOADER_ADVICE
    elif isinstance(batch, str):
        fix = "For a single sequence, pass [text]; for its words, pass text.split()."
    else:
        fix = (
            "Pass a list of sequences, a padded tensor, a packed or ragged one, or a dict of those."
        )
    raise TypeError(f"Cannot read a {type(batch).__name__} as a batch: {brief(batch)}.\n{fix}")


def read_field(batch: Any, lengths: Any, how: ReadOptions, *, unpadded: bool = False) -> Field:
    """`unpadded` says that lists hold only real steps, even if they are all equally long."""
    container = unwrapped(batch)
    if isinstance(container, Padded):
        if container.mask is not None and not how.has_mask:
            how = _with_own_mask(container, how)
        field = read_padded(
            container.values, lengths, how, from_torch=adapter_for(batch) is pytorch
        )
        field.store.kind, field.store.source = container.kind, batch
        return field
    if isinstance(container, Packed):
        if how.time_axis not in (None, 1):
            raise ValueError(
                f"time_axis is {how.time_axis}, but a PackedSequence has no time axis.\n"
                "Leave it out; to draw time first, pass batch_first=False."
            )
        field = _packed(batch, container)
    elif isinstance(container, Flat):
        check_size(len(container.lengths), int(container.lengths.max(initial=0)))
        store = Joined("flat", batch, container.values, lambda row, k: container.starts[row] + k)
        field = Field(store, Layout(container.lengths, int(container.lengths.max())))
    else:
        rows, own_lengths = read_rows(batch, container, how.time_axis)
        field = Field(rows, Layout(own_lengths, int(own_lengths.max())))
        if not unpadded and is_rectangular(rows, own_lengths):
            from_torch = are_torch_vectors(container)
            told = lengths is not None or how.has_mask or how.pad is not None
            if told or how.batch_first is False:
                field = read_padded(stacked(rows), lengths, how, from_torch=from_torch)
                field.store.source, field.store.row_contents = batch, rows.row_contents
                return field
            if not rows.axis_in_row and looks_padded(field, from_torch):
                field = replace(field, faults=(questions.are_lists_padded(),))
    # These containers know their own lengths. The keywords say how to draw them padded.
    faults = field.faults
    try:
        _compare(field.layout.lengths, lengths, how)
    except Fault as fault:
        faults += (fault,)
    layout = replace(field.layout, side=how.side or "right")
    time_first = how.batch_first is False
    return replace(field, layout=layout, pad=how.pad, time_first=time_first, faults=faults)


def _with_own_mask(container: Padded, how: ReadOptions) -> ReadOptions:
    mask = to_numpy(container.mask).astype(bool)
    if (axes := stated_axes(tuple(container.values.shape), how)) is None:
        axes, how = (0, 1), replace(how, batch_first=True)
    if max(axes) < mask.ndim:  # a step is real if any of its values is
        mask = np.asarray(np.moveaxis(mask, axes, (0, 1)).any(axis=tuple(range(2, mask.ndim))))
    return replace(how, key_padding_mask=~mask)


def padded_shape(value: Any) -> Shape | None:
    """The shape of a padded tensor, or the first two sizes of lists that could be one."""
    container = adapter_for(value).unwrap(value)
    if isinstance(container, Padded):
        return tuple(container.values.shape) if container.mask is None else None
    if not isinstance(container, list):
        return None
    if not all(isinstance(row, list) or is_vector(row) for row in container):
        return None
    widths = set(map(len, container))
    return (len(container), *widths) if len(widths) == 1 else None


def dense_store(value: Any, axes: tuple[int, int]) -> Dense | None:
    """A value that has a `padded_shape`, under these axes. None if its steps are uneven."""
    container = unwrapped(value)
    if isinstance(container, Padded):
        store = stored(container.values, axes)
    else:
        rows, lengths = read_rows(value, list(container))
        if not is_rectangular(rows, lengths):
            return None
        store = Dense(stacked(rows), *axes)
        store.row_contents = rows.row_contents
    store.source = value
    return store


def rows_of(batch: Any, check_shape: Callable[[Shape], None]) -> list:
    """The rows of a batch that is not padded yet. A tensor's shape is checked first."""
    container = unwrapped(batch)
    if isinstance(container, Flat):
        check_size(len(container.lengths), int(container.lengths.max(initial=0)))
        spans = zip(container.starts.tolist(), container.lengths.tolist(), strict=True)
        return [container.values[start : start + length] for start, length in spans]
    if isinstance(container, Packed):
        raise TypeError("This is a PackedSequence.\nPad it with pad_packed_sequence.")
    if isinstance(container, Padded):
        if not len(container.values.shape) or container.mask is not None:
            raise TypeError(f"{brief(batch)} is no list of sequences.\nPass the unpadded rows.")
        check_shape(tuple(container.values.shape))
        return list(batch if is_array(batch) else container.values)
    return container


def _packed(source: Any, packed: Packed) -> Field:
    sizes, order, held = packed.batch_sizes, packed.sorted_indices, packed.values.shape[0]
    check_size(int(sizes.max(initial=0)), len(sizes))
    fix = (
        "A length was longer than the padded tensor, or batch_first was wrong, when this was "
        "packed: check that batch with its lengths. If you built it, keep data's rows as they were."
    )
    order = np.arange(sizes[0]) if order is None else order
    if (np.diff(sizes) > 0).any() or sizes.min() < 1:
        message = f"batch_sizes is {listed(sizes)}, but it must be positive and never grow."
        raise Fault(
            "corrupt-packed", message, "Let pack_padded_sequence build it; these are not lengths."
        )
    if not np.array_equal(np.sort(order), np.arange(sizes[0])):
        message = f"sorted_indices is {listed(order)}, no permutation of {count(sizes[0], 'row')}."
        raise Fault("corrupt-packed", message, fix)
    slots, starts = np.argsort(order), offsets(sizes)
    store = Joined("packed", source, packed.values, lambda row, k: starts[k] + slots[row])
    layout = Layout(transposed_counts(sizes)[slots], len(sizes), _order=order)
    if starts[-1] == held:
        return Field(store, layout)
    message = (
        f"batch_sizes {listed(sizes)} sums to {starts[-1]}, but data has {count(held, 'row')}."
    )
    short = np.flatnonzero(starts[layout.lengths - 1] + slots >= held)
    return Field(store, layout, faults=(Fault("corrupt-packed", message, fix, short),))


def _compare(own: np.ndarray, given: Any, how: ReadOptions) -> None:
    fix = "This batch is not padded and knows its own lengths: recompute {0}, or leave {0} out."
    if given is not None:
        lengths = lengths_from(given)
        if len(lengths) != len(own):
            message = f"There are {count(len(lengths), 'length')} for {count(len(own), 'row')}."
            raise Fault("length-count", message, fix.format("them"))
        for code, wrong in (
            ("length-too-long", lengths > own),
            ("data-after-length", lengths < own),
        ):
            if len(rows := np.flatnonzero(wrong)):
                row = rows[0]
                message = (
                    f"lengths[{row}] is {lengths[row]}, but that row has {count(own[row], 'step')}."
                )
                raise Fault(code, message + also(rows), fix.format("them"), rows)
    if how.has_mask:
        mask = mask_from(how)
        if mask.ndim != 2 or len(mask) != len(own):
            message = f"The mask has shape {mask.shape}, but there are {count(len(own), 'row')}."
            raise Fault("mask-shape", message, fix.format("it"))
        if fault := disagreement(mask.sum(axis=1), own):
            raise fault
