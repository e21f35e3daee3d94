import itertools
import math

import torch
import torch.nn.functional as F


def counting_stops(lengths, layers):
    for kernel, stride, padding in layers:
        stops = [range(-padding, n + padding - kernel + 1, stride) for n in lengths.tolist()]
        lengths = torch.tensor([len(each) for each in stops])
    return lengths


def row_by_row(x, counts, normalise):
    rows = [normalise(row[:, :n]) for row, n in zip(x, counts, strict=True)]
    return torch.stack([F.pad(row, (0, x.shape[2] - row.shape[1])) for row in rows])


def layer_norm(x):
    return F.layer_norm(x, x.shape[-1:], eps=1e-9)


def by_torchs_std(x):
    return (x - x.mean(1, keepdim=True)) / x.std(1, keepdim=True)


def asking_ctc(targets, lengths):
    def is_finite(row, frames):
        scores = torch.zeros(frames, 4).log_softmax(1)
        return F.ctc_loss(scores, row, torch.tensor(frames), torch.tensor(len(row))).isfinite()

    rows = [row[:n] for row, n in zip(targets, lengths, strict=True)]
    return torch.tensor([next(n for n in itertools.count(1) if is_finite(row, n)) for row in rows])


ANSWERS = {
    "15/lengths": [
        ("correct", counting_stops),
        ("only-divided", lambda lengths, layers: lengths // math.prod(s for _, s, _ in layers)),
        ("first-layer", lambda lengths, layers: counting_stops(lengths, layers[:1])),
    ],
    "15/normalise": [
        ("correct", lambda x, counts: row_by_row(x, counts, layer_norm)),
        ("padding-included", lambda x, counts: layer_norm(x)),
        ("one-frame-fewer", lambda x, counts: row_by_row(x, counts, by_torchs_std)),
    ],
    "15/frames": [
        ("correct", asking_ctc),
        ("repeats-forgotten", lambda targets, lengths: lengths),
        ("padding-counted", lambda y, lengths: lengths + (y[:, 1:] == y[:, :-1]).sum(1)),
    ],
}
