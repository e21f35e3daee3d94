"""Wrong answers as learners write them, each with the diagnosis it should get."""

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence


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


WRONG = {
    "04/common_shape": [
        ("tuple-max", lambda steps: max(step.shape for step in steps)),
        ("largest-step", lambda steps: max(steps, key=lambda step: step.size).shape),
    ],
    "04/to_batch": [
        ("four-axes", batcher(lambda row: row.float())),
        ("time-first", batcher(lambda row: row.flatten(1).float(), batch_first=False)),
        ("time-flattened", batcher(lambda row: row.flatten().float())),
        ("wrong-dtype", batcher(lambda row: row.flatten(1))),
    ],
    "04/collate": [
        ("both-bugs", collater(sort=True, measure_late=True)),
        ("labels-left-behind", collater(sort=True, measure_late=False)),
        ("only-x-sorted", lambda items: (sort_items(items)[0], *collater(False, False)(items)[1:])),
        ("measured-late", collater(sort=False, measure_late=True)),
        ("all-sorted", sort_items),
    ],
}
