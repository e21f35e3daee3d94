"""Read one set of sequences, in whichever container it came."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import MAX_CELLS, Fault, check_size
from ..frameworks import adapter_for, dtype_name, is_array, is_loader, pytorch, to_numpy
from ..frameworks.containers import Container, Flat, Packed, Padded
from ..layout import Layout, offsets, transposed_counts
from ..wording import brief, count, listed
from .axes import check_values, stated_axes
from .batch import Field
from .dense import read_dense
from .keywords import ReadOptions, also, disagreement, lengths_from, mask_from
from .nested import Contents, Shape, Walker, is_list, ranks_clash, size_of
from .stores import Dense, Joined, Rows


def unwrapped(batch: Any) -> Container:
    container = adapter_for(batch).unwrap(batch)
    if container is not None:
        return container
    if is_loader(batch):
        fix = "For one batch, pass next(iter(loader)); explore and survey take the whole loader."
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
        field = read_dense(container.values, lengths, how)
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
        told = lengths is not None or how.has_mask or how.pad is not None
        if (
            not unpadded
            and (told or how.batch_first is False)
            and is_rectangular(rows, own_lengths)
        ):
            field = read_dense(_stacked(rows), lengths, how)
            field.store.source, field.store.row_contents = batch, rows.row_contents
            return field
        assumed = () if unpadded else _zeros_kept(rows) + _lookalikes(rows, own_lengths, how)
        field = Field(rows, Layout(own_lengths, int(own_lengths.max()), "right", assumed))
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
    if not all(isinstance(row, list) or _is_vector(row) for row in container):
        return None
    widths = set(map(len, container))
    return (len(container), *widths) if len(widths) == 1 else None


def _is_vector(row: Any) -> bool:
    return is_array(row) and len(row.shape) == 1


def dense_store(value: Any, axes: tuple[int, int]) -> Dense | None:
    """A value that has a `padded_shape`, under these axes. None if its steps are uneven."""
    container = unwrapped(value)
    if isinstance(container, Padded):
        store = Dense(container.values, *axes)
        check_values(store)
    else:
        rows, lengths = read_rows(value, list(container))
        if not is_rectangular(rows, lengths):
            return None
        store = Dense(_stacked(rows), *axes)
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


def read_rows(source: Any, rows: list, time_axis: int | None = None) -> tuple[Rows, np.ndarray]:
    check_size(len(rows), 0)
    rows = [
        row if isinstance(row, list | tuple | range | str) else _row(row, i)
        for i, row in enumerate(rows)
    ]
    axis = _axis_in_row(rows, time_axis)
    sizes = [row.shape[axis] if is_array(row) else size_of(row) for row in rows]
    check_size(len(rows), max(sizes))
    lengths = np.array(sizes, np.int64)
    walker, contents = Walker(), []
    for index, row in enumerate(rows):
        if not lengths[index]:
            # An empty row has no steps to differ, but `tensor([])` does bring a dtype.
            dtypes = [dtype_name(row)] if is_array(row) else []
            contents.append(Contents(frozenset(), frozenset(dtypes)))
        elif isinstance(row, str):
            contents.append(Contents(frozenset([()]), frozenset(["str"])))
        elif is_array(row):
            shape = tuple(size for a, size in enumerate(row.shape) if a != axis % len(row.shape))
            contents.append(Contents(frozenset([shape]), frozenset([dtype_name(row)])))
        else:
            contents.append(walker.contents(row, index))
    store = Rows(source, rows, contents, axis)
    if clash := ranks_clash(store.step_shapes):
        first, second = (next(i for i, c in enumerate(contents) if s in c.shapes) for s in clash)
        raise Fault(
            "feature-mismatch",
            f"Steps have different ranks: shape {clash[0]} in row {first}, and {clash[1]} in row "
            f"{second}.",
            "Every step needs the same number of axes: reshape the odd ones. If these are "
            "entries of one batch, such as (x, labels), pass the sequences alone.",
            sorted([first, second]),
        )
    return store, lengths


def _row(row: Any, index: int) -> Any:
    if is_list(row):
        return list(row)
    if hasattr(row, "iloc"):  # pandas, whose brackets take labels
        return _row(np.asarray(row), index)
    if is_array(row) and len(row.shape):
        container = adapter_for(row).unwrap(row)
        return row if isinstance(container, Padded) else container
    if hasattr(row, "to_list"):  # a row of a ragged tensor
        return row.to_list()
    raise TypeError(
        f"Row {index} is {brief(row)}, but each row must be a sequence: a list, a string or an "
        "array.\nFor a single sequence, pass [sequence]; for a missing row, use []."
    )


def _axis_in_row(rows: list, time_axis: int | None) -> int:
    if time_axis in (None, 1):
        return 0
    ranks = {len(row.shape) if is_array(row) else 0 for row in rows}
    rank = min(ranks)
    if time_axis is None or len(ranks) > 1 or not time_axis or not -rank <= time_axis <= rank:
        raise ValueError(
            f"time_axis is {time_axis}, but not every row is an array with that axis.\n"
            "In a list of arrays the list is axis 0, so rows of (features, time) take time_axis=2. "
            "For lists that are time first, pass batch_first=False."
        )
    return time_axis - 1 if time_axis > 0 else rank + time_axis


def is_rectangular(rows: Rows, lengths: np.ndarray) -> bool:
    """Whether the rows could be a padded tensor that was written out as lists."""
    regular = all(row.regular and not row.has_none for row in rows.row_contents)
    text = any(isinstance(row, str) for row in rows.rows)
    return regular and not text and len(rows.step_shapes) == 1 and lengths.min() == lengths.max()


def _stacked(rows: Rows) -> np.ndarray:
    (step,) = rows.step_shapes
    shape = (len(rows.rows), len(rows.rows[0]), *step)
    if math.prod(shape) > MAX_CELLS:
        raise ValueError(
            f"These lists have shape {shape}, past the limit of {MAX_CELLS:,} values for lists "
            "that hold padding.\nSlice them first, or pass a tensor."
        )

    def plain(value: Any) -> Any:
        if is_array(value):
            return to_numpy(value)
        nested = is_list(value) and any(not isinstance(v, int | float | str) for v in value)
        return [plain(item) for item in value] if nested else value

    is_text = "str" in rows.dtype or "bytes" in rows.dtype
    return np.array(plain(rows.rows), dtype=object if is_text else None)


def _zeros_kept(rows: Rows) -> tuple[str, ...]:
    """Lists are never stripped unasked, but equal ones that end in 0 were probably padded."""
    if rows.step_shapes != {()} or not all(isinstance(row, list) and row for row in rows.rows):
        return ()
    ends = {row[-1] for row in rows.rows if isinstance(row[-1], int | float)}
    if 0 in ends and len(set(map(len, rows.rows))) == 1:
        return ("Assumed that every value in these lists is real; if 0 pads them, pass pad=0.",)
    return ()


def _lookalikes(rows: Rows, lengths: np.ndarray, how: ReadOptions) -> tuple[str, ...]:
    """What a DataLoader makes of other things can have the form of equally long rows."""
    count, size = len(lengths), int(lengths[0])
    if lengths.min() < lengths.max() or not size or rows.axis_in_row:
        return ()
    if 1 < count < 5 and all(is_array(row) and len(row.shape) > 1 for row in rows.rows):
        return (f"Read as {count} sequences; if they are entries like (x, y), pass key=0.",)
    vectors = all(_is_vector(row) and adapter_for(row) is pytorch for row in rows.rows)
    if count > 1 and vectors and how.batch_first is None:
        return (
            "Read each tensor as a row. torch's default collate turns lists into one tensor for "
            "each step: if it made these, pass batch_first=False.",
        )
    if 1 < size < 5 and len(rows.step_shapes) > 1 and all(map(_could_be_a_pair, rows.rows)):
        return (f"Read each row as {size} steps; if it is a pair like (x, y), pass the x of each.",)
    return ()


def _could_be_a_pair(row: Any) -> bool:
    sizes = {Walker().shape(part, 0)[:1] for part in row} if is_list(row) else set()
    return len(sizes) == 1 and () not in sizes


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
