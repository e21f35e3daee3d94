"""The framework code that makes exactly the batch in the playground."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from .notation import TypedRows, Value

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
_QUIET_TENSORFLOW = """import os

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"  # before the import, to keep its log lines out
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
import tensorflow as tf"""


class CodeSettings(NamedTuple):
    typed: TypedRows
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


def code_for(settings: CodeSettings, framework: str) -> str:
    if settings.view == "documents":
        body = _documents(settings, framework)
    else:
        body = _torch(settings) if framework == "torch" else _tensorflow(settings)
    imports = "import torch" if framework == "torch" else _QUIET_TENSORFLOW
    if used := sorted(set(re.findall(r"PackedSequence(?=\()|\w+_sequence(?=\()", body))):
        imports += f"\nfrom torch.nn.utils.rnn import {', '.join(used)}"
    assigned = {name for line in body.split("\n") for name in line.split(" = ")[0].split(", ")}
    printed = "\n".join(
        f'print("{name}", {name}, sep="\\n")'
        for name in _RESULTS.get(settings.view, "padded lengths").split()
        if name in assigned
    )
    return f"{imports}\n\n{_rows(settings)}{body}\n\n{printed}"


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


def _rows(settings: CodeSettings) -> str:
    rows, pad = settings.typed.rows, settings.pad
    if settings.typed.unit == "numbers":
        return _listing("rows", rows)
    are_letters = all(len(token) == 1 for row in rows for token in row)
    texts = ["".join(row) for row in rows] if are_letters else rows
    first = 1 if isinstance(pad, str) else max(int(pad) + 1, 1)
    pad_token = f"\nids[{pad!r}] = 0" if isinstance(pad, str) else ""
    return f"""{_listing("texts", texts)}
tokens = sorted({{token for text in texts for token in text}})
ids = {{token: i for i, token in enumerate(tokens, start={first})}}{pad_token}
rows = [[ids[token] for token in text] for text in texts]"""


def _documents(settings: CodeSettings, framework: str) -> str:
    home, make = ("torch", "torch.tensor") if framework == "torch" else ("tf", "tf.constant")
    return f"""
row_length = {settings.row_length}
assert max(map(len, rows)) <= row_length, "a document is longer than a row"
tokens, positions, ends = [[]], [[]], [0]
for row in rows:
    if len(tokens[-1]) + len(row) > row_length:
        tokens.append([])
        positions.append([])
    tokens[-1] += row
    positions[-1] += range(len(row))
    ends.append(ends[-1] + len(row))
tokens = [row + [{settings.pad_code}] * (row_length - len(row)) for row in tokens]
positions = [row + [0] * (row_length - len(row)) for row in positions]
input_ids = {make}(tokens, dtype={home}.{settings.dtype})
position_ids = {make}(positions)
offsets = {make}(ends, dtype={home}.int32)  # cu_seqlens, over the real steps"""


_TORCH_SORT = "sorted_indices = lengths.argsort(descending=True, stable=True)"


def _torch(settings: CodeSettings) -> str:
    side, flip = (', padding_side="left"', ".flip(0)") if settings.side == "left" else ("", "")
    rows = "sorted_indices" if settings.batch_first else ":, sorted_indices"
    ragged = f"""
sequences = [torch.tensor(row, dtype=torch.{settings.dtype}) for row in rows]
lengths = torch.tensor([len(row) for row in rows])"""
    options = f"batch_first={settings.batch_first}, padding_value={settings.pad_code}{side}"
    padded = f"{ragged}\npadded = pad_sequence(sequences, {options})"
    by_view = {
        "ragged": ragged,
        "flat": f"""{ragged}
jagged = torch.nested.nested_tensor(sequences, layout=torch.jagged)
values, offsets = jagged.values(), jagged.offsets()""",
        "mask": f"{padded}\nmask = torch.arange(lengths.max()){flip} < lengths[:, None]",
        "sorted": f"""{padded}
{_TORCH_SORT}
unsorted_indices = sorted_indices.argsort()
by_length = padded[{rows}]""",
        "packed": f"{padded}\n{_torch_packing(settings)}",
    }
    return by_view.get(settings.view, padded)


def _torch_packing(settings: CodeSettings) -> str:
    lengths = [len(row) for row in settings.typed.rows]
    if 0 in lengths:
        return "# torch refuses to pack a batch that has an empty row."
    if len(lengths) > 16 and len(set(lengths)) < len(lengths):
        return f"""# Sorted by hand, because torch may put equally long rows in any order.
{_TORCH_SORT}
data, batch_sizes, _, _ = pack_sequence([sequences[i] for i in sorted_indices])
packed = PackedSequence(data, batch_sizes, sorted_indices)"""
    if settings.side == "left":
        return """# Left padding cannot be packed, so pack the rows themselves.
packed = pack_sequence(sequences, enforce_sorted=False)"""
    order = f"batch_first={settings.batch_first}"
    return f"packed = pack_padded_sequence(padded, lengths, {order}, enforce_sorted=False)"


def _tensorflow(settings: CodeSettings) -> str:
    padded = ragged = f"""
ragged = tf.ragged.constant(rows, tf.{settings.dtype}, ragged_rank=1)
lengths = ragged.row_lengths()"""
    row, flip, batch_axis = "row", "", 0
    if settings.side == "left":
        row, flip = "row[::-1]", "[:, ::-1]"
        padded += "\n# padded_batch pads on the right, so reverse before and after."
    padded += f"""
dataset = tf.data.Dataset.from_tensor_slices(ragged).map(lambda row: {row})
pad = tf.constant({settings.pad_code}, tf.{settings.dtype})
padded = next(iter(dataset.padded_batch(len(rows), padding_values=pad))){flip}"""
    if not settings.batch_first:
        padded += "\npadded = tf.transpose(padded)"
        batch_axis = 1
    by_view = {
        "ragged": ragged,
        "flat": f"{ragged}\nvalues, offsets = ragged.values, ragged.row_splits",
        "mask": f"{padded}\nmask = tf.sequence_mask(lengths){flip}",
        "sorted": f"""{padded}
sorted_indices = tf.argsort(-lengths, stable=True)
unsorted_indices = tf.argsort(sorted_indices)
by_length = tf.gather(padded, sorted_indices, axis={batch_axis})""",
        "packed": f"""{padded}
sorted_indices = tf.argsort(-lengths, stable=True)
# TensorFlow has no PackedSequence; these are its two parts.
live = tf.transpose(tf.sequence_mask(tf.gather(lengths, sorted_indices)))
data = tf.transpose(tf.gather(ragged, sorted_indices).to_tensor())[live]
batch_sizes = tf.math.count_nonzero(live, axis=1)""",
    }
    return by_view.get(settings.view, padded)
