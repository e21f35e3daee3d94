"""The framework code that makes exactly the batch in the playground."""

from __future__ import annotations

import math
from typing import NamedTuple

from .notation import Typed, Value

FRAMEWORKS = ("torch", "tensorflow")
# What the code of each view prints, of the names that it has in that framework. Others pad.
_RESULTS = {
    "ragged": "sequences ragged lengths",
    "mask": "padded mask",
    "sorted": "by_length sorted_indices unsorted_indices",
    "packed": "padded packed data batch_sizes",
    "flat": "values offsets",
    "documents": "input_ids position_ids offsets",
}
_QUIET_TENSORFLOW = [
    "import os",
    "",
    'os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"  # before the import, to keep its log lines out',
    'os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"',
    "import tensorflow as tf",
]


class Recipe(NamedTuple):
    typed: Typed
    pad: Value
    side: str
    batch_first: bool
    view: str
    row_length: int

    @property
    def dtype(self) -> str:
        values = [self.pad, *(value for row in self.typed.rows for value in row)]
        if self.typed.unit != "numbers" or all(isinstance(value, int) for value in values):
            return "int64"
        return "float64" if any(2**24 <= abs(value) < math.inf for value in values) else "float32"  # type: ignore[arg-type]

    @property
    def pad_code(self) -> str:
        return "0" if isinstance(self.pad, str) else _code(self.pad)


def code_for(recipe: Recipe, framework: str) -> str:
    if recipe.view == "documents":
        imports, lines = _documents(recipe, framework)
    else:
        imports, lines = _torch(recipe) if framework == "torch" else _tensorflow(recipe)
    assigned = {name for line in lines for name in line.partition(" = ")[0].split(", ")}
    printed = [
        f'print("{name}", {name}, sep="\\n")'
        for name in _RESULTS.get(recipe.view, "padded lengths").split()
        if name in assigned
    ]
    return "\n".join([*imports, "", *_rows(recipe), *lines, "", *printed])


def _code(value: Value | list) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_code, value))}]"
    return (
        f'float("{value}")'
        if isinstance(value, float) and not math.isfinite(value)
        else repr(value)
    )


def _listing(name: str, rows: list) -> str:
    one_line = f"{name} = {_code(rows)}"
    if len(one_line) <= 88:
        return one_line
    return "\n".join([f"{name} = [", *(f"    {_code(row)}," for row in rows), "]"])


def _rows(recipe: Recipe) -> list[str]:
    rows, pad = recipe.typed.rows, recipe.pad
    if recipe.typed.unit == "numbers":
        return [_listing("rows", rows)]
    letters = all(len(token) == 1 for row in rows for token in row)
    first = 1 if isinstance(pad, str) else max(int(pad) + 1, 1)
    return [
        _listing("texts", ["".join(row) for row in rows] if letters else rows),
        "tokens = sorted({token for text in texts for token in text})",
        f"ids = {{token: i for i, token in enumerate(tokens, start={first})}}",
        *([f"ids[{pad!r}] = 0"] if isinstance(pad, str) else []),
        "rows = [[ids[token] for token in text] for text in texts]",
    ]


def _documents(recipe: Recipe, framework: str) -> tuple[list[str], list[str]]:
    home, make = ("torch", "torch.tensor") if framework == "torch" else ("tf", "tf.constant")
    lines = f"""
row_length = {recipe.row_length}
assert max(map(len, rows)) <= row_length, "a document is longer than a row"
tokens, positions, ends = [[]], [[]], [0]
for row in rows:
    if len(tokens[-1]) + len(row) > row_length:
        tokens.append([])
        positions.append([])
    tokens[-1] += row
    positions[-1] += range(len(row))
    ends.append(ends[-1] + len(row))
tokens = [row + [{recipe.pad_code}] * (row_length - len(row)) for row in tokens]
positions = [row + [0] * (row_length - len(row)) for row in positions]
input_ids = {make}(tokens, dtype={home}.{recipe.dtype})
position_ids = {make}(positions)
offsets = {make}(ends, dtype={home}.int32)  # cu_seqlens, over the real steps"""
    return ["import torch"] if framework == "torch" else _QUIET_TENSORFLOW, lines.split("\n")


def _torch(recipe: Recipe) -> tuple[list[str], list[str]]:
    view, left, order = recipe.view, recipe.side == "left", f"batch_first={recipe.batch_first}"
    lengths = [len(row) for row in recipe.typed.rows]
    lines = [
        f"sequences = [torch.tensor(row, dtype=torch.{recipe.dtype}) for row in rows]",
        "lengths = torch.tensor([len(row) for row in rows])",
    ]
    if view == "flat":
        lines.append("jagged = torch.nested.nested_tensor(sequences, layout=torch.jagged)")
        lines.append("values, offsets = jagged.values(), jagged.offsets()")
    elif view != "ragged":
        side = ', padding_side="left"' * left
        lines.append(
            f"padded = pad_sequence(sequences, {order}, padding_value={recipe.pad_code}{side})"
        )
    if view == "mask":
        lines.append(f"mask = torch.arange(lengths.max()){'.flip(0)' * left} < lengths[:, None]")
    sort = "sorted_indices = lengths.argsort(descending=True, stable=True)"
    if view == "sorted":
        lines += [sort, "unsorted_indices = sorted_indices.argsort()"]
        lines.append(f"by_length = padded[{':, ' * (not recipe.batch_first)}sorted_indices]")
    elif view == "packed" and 0 in lengths:
        lines.append("# torch refuses to pack a batch that has an empty row.")
    elif view == "packed" and len(set(lengths)) < len(lengths) > 16:
        lines += ["# Sorted by hand, because torch may put equally long rows in any order.", sort]
        lines.append(
            "data, batch_sizes, _, _ = pack_sequence([sequences[i] for i in sorted_indices])"
        )
        lines.append("packed = PackedSequence(data, batch_sizes, sorted_indices)")
    elif view == "packed" and left:
        lines.append("# Left padding cannot be packed, so pack the rows themselves.")
        lines.append("packed = pack_sequence(sequences, enforce_sorted=False)")
    elif view == "packed":
        lines.append(
            f"packed = pack_padded_sequence(padded, lengths, {order}, enforce_sorted=False)"
        )
    known = ("PackedSequence", "pack_padded_sequence", "pack_sequence", "pad_sequence")
    used = ", ".join(name for name in known if any(f"{name}(" in line for line in lines))
    return ["import torch", *([f"from torch.nn.utils.rnn import {used}"] if used else [])], lines


def _tensorflow(recipe: Recipe) -> tuple[list[str], list[str]]:
    view, flip = recipe.view, "[:, ::-1]" * (recipe.side == "left")
    lines = [
        f"ragged = tf.ragged.constant(rows, tf.{recipe.dtype}, ragged_rank=1)",
        "lengths = ragged.row_lengths()",
    ]
    if view == "flat":
        lines.append("values, offsets = ragged.values, ragged.row_splits")
    elif view != "ragged":
        lines += ["# padded_batch pads on the right, so reverse before and after."] * bool(flip)
        lines += [
            "dataset = tf.data.Dataset.from_tensor_slices(ragged)"
            f".map(lambda row: row{'[::-1]' * bool(flip)})",
            f"pad = tf.constant({recipe.pad_code}, tf.{recipe.dtype})",
            f"padded = next(iter(dataset.padded_batch(len(rows), padding_values=pad))){flip}",
            *["padded = tf.transpose(padded)"] * (not recipe.batch_first),
        ]
    if view == "mask":
        lines.append(f"mask = tf.sequence_mask(lengths){flip}")
    if view in ("sorted", "packed"):
        lines.append("sorted_indices = tf.argsort(-lengths, stable=True)")
    if view == "sorted":
        lines.append("unsorted_indices = tf.argsort(sorted_indices)")
        lines.append(
            f"by_length = tf.gather(padded, sorted_indices, axis={int(not recipe.batch_first)})"
        )
    if view == "packed":
        lines += [
            "# TensorFlow has no PackedSequence; these are its two parts.",
            "live = tf.transpose(tf.sequence_mask(tf.gather(lengths, sorted_indices)))",
            "data = tf.transpose(tf.gather(ragged, sorted_indices).to_tensor())[live]",
            "batch_sizes = tf.math.count_nonzero(live, axis=1)",
        ]
    return _QUIET_TENSORFLOW, lines
