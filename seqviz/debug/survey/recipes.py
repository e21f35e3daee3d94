"""Code that applies a survey's result, to paste into the user's own project."""

from __future__ import annotations

import sys
from importlib.util import find_spec

from .sources import Measured
from .strategies import Strategies

_TORCH = """\
# PyTorch: dataset[i] has lengths[i] steps and no padding, and collate is your own collate_fn
import torch

class Buckets(torch.utils.data.Sampler):
    def __init__(self, lengths, boundaries, batch_size):
        bucket = torch.bucketize(torch.as_tensor(lengths), torch.tensor(boundaries), right=True)
        self.buckets = [torch.where(bucket == k)[0] for k in bucket.unique()]
        self.batch_size = batch_size

    def __iter__(self):
        shuffled = [rows[torch.randperm(len(rows))] for rows in self.buckets]
        batches = [batch for rows in shuffled for batch in rows.split(self.batch_size)]
        return (batches[i].tolist() for i in torch.randperm(len(batches)))

    def __len__(self):
        return sum(len(rows.split(self.batch_size)) for rows in self.buckets)

sampler = Buckets(lengths, {boundaries}, batch_size={batch_size})
loader = torch.utils.data.DataLoader(dataset, batch_sampler=sampler, collate_fn=collate)"""

_TENSORFLOW = """\
# TensorFlow: dataset is not yet batched or padded. Every part is padded with 0, labels too:
# if your padded_batch has padding_values, add them here
import tensorflow as tf

batches = dataset.shuffle({buffer}).bucket_by_sequence_length(
    {measure},
    bucket_boundaries={boundaries},
    bucket_batch_sizes=[{batch_size}] * {buckets},
)"""

_TRL = """\
# TRL: dataset is a Hugging Face Dataset. batch_size=None packs it whole, not 1,000 at a time.
# Its columns with one value a step are kept. The model must keep a row's documents apart
from trl import pack_dataset

packed = pack_dataset(
    dataset.select_columns({columns!r}), {max_length}, map_kwargs={{"batch_size": None}}
)"""

_BEST_FIT = """\
# Packing, for a causal language model that keeps a row's documents apart. sequences[i] holds ids,
# with no padding, and labels[i] the same ids, not shifted, with -100 on those not to be trained
import bisect
import numpy as np

lengths = [min(len(ids), {max_length}) for ids in sequences]
rows, spaces = [], []  # spaces holds (free steps, row number), tightest first
for i in sorted(np.flatnonzero(lengths), key=lambda i: -lengths[i]):
    at = bisect.bisect_left(spaces, (lengths[i], 0))
    if at == len(spaces):
        spaces.append(({max_length}, len(rows)))
        rows.append([])
    free, number = spaces.pop(at)
    rows[number].append(i)
    bisect.insort(spaces, (free - lengths[i], number))

def joined(row):
    pads = np.zeros({max_length} - sum(lengths[i] for i in row), np.int64)
    ids = np.concatenate([*(sequences[i][:{max_length}] for i in row), pads])
    targets = np.concatenate([*(labels[i][:{max_length}] for i in row), pads - 100])
    positions = np.concatenate([*(np.arange(lengths[i]) for i in row), np.arange(len(pads))])
    targets[positions == 0] = -100  # no document predicts the next one
    return dict(input_ids=ids, position_ids=positions, labels=targets)

packed = [joined(row) for row in rows]"""

_TORCH_PACKED = """\
# PyTorch: batches of the packed rows
import torch

loader = torch.utils.data.DataLoader(packed, batch_size={batch_size}, shuffle=True)"""

_TENSORFLOW_PACKED = """\
# TensorFlow: batches of the packed rows
import tensorflow as tf

columns = {{key: np.stack([row[key] for row in packed]) for key in packed[0]}}
batches = tf.data.Dataset.from_tensor_slices(columns).shuffle(len(packed)).batch({batch_size})"""

_BUCKETED = {"torch": _TORCH, "tensorflow": _TENSORFLOW}
_PACKED = {"torch": _TORCH_PACKED, "tensorflow": _TENSORFLOW_PACKED}


def recipes(found: Measured, strategies: Strategies) -> str:
    """For the framework that the source came from, or else for those that are installed."""
    frameworks = [found.package] if found.package in _BUCKETED else [*filter(_has, _BUCKETED)]
    if found.package == "datasets":
        frameworks = frameworks[:1]
    if not strategies.packing:
        parts = [_BUCKETED[name] for name in frameworks or _BUCKETED]
    elif found.columns and found.widths is None and _has("trl"):
        parts = [_TRL]  # not for rows that are stored padded: it would pack their padding too
    else:
        parts = [_BEST_FIT, *(_PACKED[name] for name in frameworks)]
    # tf.data hands a tuple over as separate arguments, and a dict as one.
    in_dict = found.path and isinstance(found.path[0], str)
    sequence = "element" + "".join(f"[{key!r}]" for key in found.path or (0,))
    return "\n\n".join(parts).format(
        boundaries=strategies.boundaries,
        batch_size=strategies.batch_size,
        buckets=len(strategies.boundaries) + 1,
        buffer=min(len(found.lengths), 10_000),
        measure=f"lambda {'' if in_dict else '*'}element: tf.shape({sequence})[{found.axis}]",
        max_length=strategies.packing and strategies.packing.max_length,
        columns=list(found.columns),
    )


def _has(package: str) -> bool:
    return bool(sys.modules[package] if package in sys.modules else find_spec(package))
