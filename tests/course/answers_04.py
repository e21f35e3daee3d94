"""Answers as learners write them, each with the code that it should get."""

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from seqviz import to_tensor as theirs


def batcher(convert, batch_first=True):
    def to_batch(data):
        rows = [convert(torch.from_numpy(np.stack(row))) for row in data]
        return pad_sequence(rows, batch_first), torch.tensor([len(row) for row in data])

    return to_batch


def collater(sort, measure_late):
    def collate(items):
        rows = [torch.from_numpy(recording) for recording, _ in items]
        rows = sorted(rows, key=len, reverse=True) if sort else rows
        x = pad_sequence(rows, batch_first=True)
        return x, [len(row) for row in (x if measure_late else rows)], [y for _, y in items]

    return collate


def sort_items(items):
    return collater(False, False)(sorted(items, key=lambda item: len(item[0]), reverse=True))


def count_nonzero(x, lengths, *labels):
    return x, x.any(dim=2).sum(dim=1), *labels


to_batch = batcher(lambda row: row.flatten(1).float())
DATA = [[np.ones((2, 5))] * 3]


ANSWERS = {
    "04/common_shape": [
        ("tuple-max", lambda steps: max(step.shape for step in steps)),
        ("largest-step", lambda steps: max(steps, key=lambda step: step.size).shape),
        ("correct", lambda steps: np.max([step.shape for step in steps], axis=0)),
    ],
    "04/to_batch": [
        ("four-axes", batcher(lambda row: row.float())),
        ("time-first", batcher(lambda row: row.flatten(1).float(), batch_first=False)),
        ("time-flattened", batcher(lambda row: row.flatten().float())),
        ("wrong-dtype", batcher(lambda row: row.flatten(1))),
        ("correct", to_batch),
        ("wrong-shape", batcher(lambda row: row, batch_first=False)),
        ("wrong-type", lambda data: (to_batch(data)[0].numpy(), to_batch(data)[1])),
        (
            "forbidden-function",
            lambda data: (theirs(data)[0].flatten(2).float(), to_batch(data)[1]),
        ),
        ("real-zeros-ignored", lambda data: count_nonzero(*to_batch(data))),
        ("notebook-variable", lambda nested: to_batch(DATA)),
    ],
    "04/collate": [
        ("both-bugs", collater(sort=True, measure_late=True)),
        ("labels-left-behind", collater(sort=True, measure_late=False)),
        ("only-x-sorted", lambda items: (sort_items(items)[0], *collater(False, False)(items)[1:])),
        ("measured-late", collater(sort=False, measure_late=True)),
        ("all-sorted", sort_items),
        ("correct", collater(sort=False, measure_late=False)),
        ("real-zeros-ignored", lambda items: count_nonzero(*collater(False, False)(items))),
    ],
}
