"""The same rows in every container that seqviz reads, built by the real frameworks."""

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
import torch
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_sequence, pad_sequence

# Few distinct lengths give ties; past 16 rows torch's sort stops being stable.
LENGTHS = st.one_of(
    st.lists(st.integers(1, 6), min_size=1, max_size=6),
    st.lists(st.integers(1, 6), min_size=18, max_size=40),
)


def numbered(lengths):
    """Rows in which every value is different, and none is 0."""
    ends = np.cumsum(lengths)
    return [
        list(range(end - n + 1, end + 1)) for n, end in zip(lengths, ends.tolist(), strict=True)
    ]


def tensors(rows):
    return [torch.tensor(row, dtype=torch.int64) for row in rows]


def padded(rows, **options):
    return pad_sequence(tensors(rows), **{"batch_first": True, **options})


def sizes(rows):
    return [len(row) for row in rows]


def ragged(rows):
    return tf.ragged.constant(rows, tf.int64, ragged_rank=1)


def objects(rows):
    array = np.empty(len(rows), object)
    for i, row in enumerate(rows):
        array[i] = np.array(row)
    return array


def example(context=None, **feature_lists):
    made = tf.train.SequenceExample()

    def fill(feature, step):
        values = step if isinstance(step, list) else [step]
        kinds = {float: "float_list", bytes: "bytes_list"}
        getattr(feature, kinds.get(type(values[0]) if values else int, "int64_list")).value.extend(
            values
        )

    for name, value in (context or {}).items():
        fill(made.context.feature[name], value)
    for name, steps in feature_lists.items():
        features = made.feature_lists.feature_list[name].feature
        for step in steps:
            fill(features.add(), step)
    return made


def keras_masked(rows):
    return keras.layers.Masking()(padded(rows).numpy()[..., None].astype("float32"))


def serialized(rows):
    return [example(tokens=row).SerializeToString() for row in rows]


# Each gives the batch, and the keywords that it needs.
CONTAINERS = {
    "lists": lambda rows: (rows, {}),
    "tuples": lambda rows: (tuple(map(tuple, rows)), {}),
    "arrays": lambda rows: ([np.array(row) for row in rows], {}),
    "tensors": lambda rows: (tensors(rows), {}),
    "tf tensors": lambda rows: ([tf.constant(row) for row in rows], {}),
    "lists of lists of arrays": lambda rows: ([[np.full(1, v) for v in r] for r in rows], {}),
    "object array": lambda rows: (objects(rows), {}),
    "series": lambda rows: (pd.Series(rows, index=range(len(rows), 0, -1)), {}),
    "padded lists": lambda rows: (padded(rows).tolist(), {"pad": 0}),
    "numpy": lambda rows: (padded(rows).numpy(), {}),
    "masked array": lambda rows: (np.ma.masked_equal(padded(rows).numpy(), 0), {}),
    "torch": lambda rows: (padded(rows), {"batch_first": True}),
    "torch with lengths": lambda rows: (padded(rows, padding_value=-7), {"lengths": sizes(rows)}),
    "whole float lengths": lambda rows: (
        padded(rows),
        {"lengths": torch.tensor(sizes(rows)) * 1.0},
    ),
    "gradients": lambda rows: (padded(rows).float().requires_grad_() * 1, {"batch_first": True}),
    "bfloat16": lambda rows: (padded(rows).bfloat16(), {"batch_first": True}),
    "nan": lambda rows: (
        padded(rows).float().masked_fill(padded(rows) == 0, np.nan),
        {"pad": np.nan, "batch_first": True},
    ),
    "mask": lambda rows: (padded(rows), {"mask": (padded(rows) > 0).long(), "batch_first": True}),
    "key_padding_mask": lambda rows: (padded(rows), {"key_padding_mask": padded(rows) == 0}),
    "time first": lambda rows: (padded(rows, batch_first=False), {"batch_first": False}),
    "time last": lambda rows: (padded(rows)[:, None, :], {"time_axis": 2}),
    "packed": lambda rows: (pack_sequence(tensors(rows), enforce_sorted=False), {}),
    "jagged": lambda rows: (torch.nested.nested_tensor(tensors(rows), layout=torch.jagged), {}),
    "tensorflow": lambda rows: (ragged(rows).to_tensor(), {}),
    "tf ragged": lambda rows: (ragged(rows), {}),
    "tf sparse": lambda rows: (ragged(rows).to_sparse(), {}),
    "keras mask": lambda rows: (keras_masked(rows), {}),
    "tokenizer": lambda rows: (
        {"input_ids": padded(rows, padding_value=999), "attention_mask": (padded(rows) > 0).long()},
        {},
    ),
    "tuple": lambda rows: ((padded(rows), torch.tensor(sizes(rows)), torch.zeros(len(rows))), {}),
    "examples": lambda rows: ([example(tokens=row) for row in rows], {}),
    "serialized": lambda rows: (serialized(rows), {}),
    "serialized tensor": lambda rows: (tf.constant(serialized(rows)), {}),
}
