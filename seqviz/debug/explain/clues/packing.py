"""Packing, unpacking, and what is done with the results."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np

from ....core.frameworks import is_a, to_numpy
from ....drawing.picture import Picture
from ....drawing.show import show
from ..evidence import Evidence
from ..expression import CALLS
from ..sketch import sketch
from . import Clue, Seen, inputs, listing, named, sizes_quoted, tensors_among, where


def _lengths(e: Evidence) -> list[int]:
    """The lengths in the caller's order: with enforce_sorted=False, torch has sorted them."""
    lengths, order = to_numpy(e.given["lengths"]), e.given.get("sorted_indices")
    return (lengths if order is None else lengths[np.argsort(to_numpy(order))]).tolist()


def _with_lengths(e: Evidence, text: str, rows: tuple[int, ...]) -> Seen:
    x, order, first = e.input, e.given.get("sorted_indices"), e.given["batch_first"]

    def draw() -> Picture:
        batch = x if order is None else x.index_select(0 if first else 1, order.argsort())
        return show(batch, _lengths(e), batch_first=first, side="right")

    return Seen(f"The lengths are {sketch(_lengths(e))}{text}.", rows, draw)


def unsorted(e: Evidence) -> Clue:
    rows = tuple(i + 1 for i in where(np.diff(_lengths(e)) > 0))
    return _with_lengths(e, f": row {rows[0]} is longer than row {rows[0] - 1}", rows)


def empty_rows(e: Evidence) -> Clue:
    rows = where(n <= 0 for n in _lengths(e))
    return _with_lengths(e, f": see row {rows[0]}", rows)


def input_not_padded(e: Evidence) -> Clue:
    x = e.input
    return not is_a(x, "Tensor") or x.is_nested or x.ndim < 2


def lengths_off_cpu(e: Evidence) -> Clue:
    return e.given["lengths"].device.type != "cpu"


def lengths_not_a_vector(e: Evidence) -> Clue:
    return not is_a(e.given["lengths"], "Tensor") or e.given["lengths"].ndim != 1


def lengths_fit_other_axis(e: Evidence) -> Clue:
    x, lengths, first = e.input, _lengths(e), e.given["batch_first"]
    rows, steps = x.shape[1::-1] if first else x.shape[:2]
    if rows != len(lengths) or steps == rows or max(lengths) > steps:
        return False
    text = f"The {rows} lengths {sketch(lengths)} fit with batch_first={not first}."
    return Seen(text, draw=lambda: show(x, lengths, batch_first=not first, side="right"))


def packed_short_of_data(e: Evidence) -> Clue:
    packed = e.given["sequence" if "sequence" in e.given else "input"]
    sizes = to_numpy(packed.batch_sizes)
    lengths = (sizes > np.arange(sizes[0])[:, None]).sum(1)
    if packed.unsorted_indices is not None:
        lengths = lengths[to_numpy(packed.unsorted_indices)]
    text = f"Here the lengths {sketch(lengths.tolist())} promise {sizes.sum()} steps"
    held = len(packed.data)
    return bool(sizes.sum() > held) and Seen(f"{text}, but the data holds {held}.")


def packed_by_hand(e: Evidence) -> Clue:
    if "sequence" not in e.given:  # the constructor itself refused
        return True
    sizes = e.given["sequence"].batch_sizes
    return "int64" not in str(sizes.dtype) or bool((sizes.diff() > 0).any())


def _packed(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if is_a(value, "PackedSequence")}


def packed_operand(e: Evidence) -> Clue:
    quoted = "PackedSequence" in e.message
    # In packed.data[...] or f(packed), it need not be the PackedSequence that is misused.
    if not quoted and e.words & {"data", "batch_sizes", "pad_packed_sequence", "unpack_sequence"}:
        return False
    packed = {} if "to unpack" in e.message and CALLS in e.words else _packed(inputs(e))
    if packed:
        return Seen(listing(packed), draw=lambda: show(next(iter(packed.values()))))
    return quoted or bool(e.words & {"pack_padded_sequence", "pack_sequence"})


def packed_indexed(e: Evidence) -> Clue:
    """packed[-1] raises nothing by itself: it is the last of the tuple's four parts."""
    last_part = any(f"{name}[-1]" in e.operands for name in _packed(e.operands))
    return (last_part or "tuple ind" in e.message) and packed_operand(e)


def given_packed(e: Evidence) -> Clue:
    return bool(_packed(e.operands)) and Seen(listing(_packed(e.operands)))


def packed_then_backward(e: Evidence) -> Clue:
    return _was_unpacked(e, e.receiver)


def _length_vectors(e: Evidence) -> dict[str, Any]:
    lengths = named(tensors_among(e.operands), "lengths")
    return {name: x for name, x in lengths.items() if x.ndim == 1}


def lengths_as_index(e: Evidence) -> Clue:
    for name, lengths in _length_vectors(e).items():
        if sizes_quoted(e) == {longest := int(lengths.max())}:
            text = f"Here {name} is {sketch(lengths.tolist())}, and the last step is {longest - 1}."
            return Seen(text, where(lengths == longest))
    return False


def lengths_not_a_column(e: Evidence) -> Clue:
    """The lengths, as they are, meet the last axis of a sum or of a range."""
    lengths = _length_vectors(e)
    averaged = "sum" in e.words and "dimension 0" not in e.message
    if not (averaged or "arange" in e.words):
        return False
    return any(len(x) in sizes_quoted(e) for x in lengths.values()) and Seen(listing(lengths))


def _is_result_pair(value: Any) -> bool:
    """(output, state) from an RNN, its (h_n, c_n), or (padded, lengths) from unpacking."""
    if type(value) is not tuple or len(value) != 2:
        return False
    first, second = value[0], value[1][0] if type(value[1]) is tuple else value[1]
    if not (is_a(first, "Tensor") and is_a(second, "Tensor")):
        return is_a(first, "PackedSequence")
    return first.ndim == second.ndim == 3 or (second.ndim == 1 and second.max() in first.shape[:2])


def result_pair(e: Evidence) -> Clue:
    pairs = {name: value for name, value in inputs(e).items() if _is_result_pair(value)}
    called = any(is_a(value, "RNNBase") for value in e.operands.values()) and not e.calls
    return Seen(listing(pairs)) if pairs else called or "pad_packed_sequence" in e.words


def _was_unpacked(e: Evidence, tensor: Any) -> bool:
    nodes = [tensor.grad_fn] if tensor.grad_fn else []
    seen = set(nodes)
    for node in nodes:
        if "PackPaddedSequence" in node.name():
            return True
        parents = {parent for parent, _ in node.next_functions if parent} - seen
        seen |= parents
        nodes += parents
    return "pad_packed_sequence" in e.mentions


def unpacked_narrower(e: Evidence) -> Clue:
    sizes = sizes_quoted(e)
    longest = {len(packed.batch_sizes) for packed in _packed(e.nearby).values()}
    vectors = named(tensors_among(e.nearby), "lengths").values()
    longest |= {int(lengths.max()) for lengths in vectors}
    for (name, out), time in product(tensors_among(e.operands).items(), (1, 0)):
        if out.ndim < 3 or not _was_unpacked(e, out):
            continue
        rows, width = out.shape[1 - time], out.shape[time]
        if longest and width not in longest:  # something else has shortened it
            continue
        for other, x in tensors_among(e.nearby | e.operands).items():
            if x.ndim < 2 or x.shape[1 - time] != rows or (wide := x.shape[time]) <= width:
                continue
            if {width, wide} <= sizes or {rows * width, rows * wide} <= sizes:
                return Seen(f"Here {name} has {width} steps and {other} has {wide}.")
    return False


def unpacked_shards(e: Evidence) -> Clue:
    gathered = [call.values["inputs"] for call in e.calls if call.name == "Gather.forward"]
    parts = next(v for v in (*gathered, *e.operands.values()) if type(v) in (list, tuple))
    shapes = [tuple(part.shape) for part in parts]
    only_time = len({shape[2:] for shape in shapes}) == 1 and len(shapes[0]) > 2
    text = f"Here the parts have shapes {sketch(shapes)}."
    return only_time and _was_unpacked(e, parts[0]) and Seen(text)


def lengths_gathered(e: Evidence) -> Clue:
    has_lengths = bool(e.words & named(tensors_among(e.nearby), "lengths").keys())
    return "gather" in e.words and has_lengths and Seen(listing(tensors_among(e.operands)))
