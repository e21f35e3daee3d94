"""Answers as learners write them, each with the code that it should get."""

import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence


def mask(lengths):
    return torch.arange(lengths.max()) < lengths[:, None]


def masked_losses(logits, targets, lengths):
    return F.cross_entropy(logits.transpose(1, 2), targets, reduction="none") * mask(lengths)


def real_mean(x, real):
    return (x * real).sum(1) / real.sum(1)


def pad_by_hand(rows, value):
    return torch.stack(
        [F.pad(row, (max(map(len, rows)) - len(row), 0), value=value) for row in rows]
    )


def refill(rows, value):
    batch = pad_by_hand(rows, 0)
    return batch.masked_fill(batch == 0, value)


LENGTHS, PAD, LOSS = torch.tensor([4, 2, 5]), -1, torch.nn.CrossEntropyLoss()


ANSWERS = {
    "01/mask": [
        ("inverted", lambda n: torch.arange(n.max()) >= n[:, None]),
        ("off-by-one", lambda n: torch.arange(n.max()) <= n[:, None]),
        ("transposed", lambda n: torch.arange(n.max())[:, None] < n),
        ("wrong-dtype", lambda n: mask(n).float()),
        ("exception", lambda n: torch.arange(n.max()) < n),
        ("correct", lambda n: torch.stack([torch.arange(max(n)) < k for k in n])),
        ("wrong-values", lambda n: mask(n).flip(1)),
        ("wrong-type", lambda n: mask(n).numpy()),
        ("notebook-variable", lambda n: mask(LENGTHS)),
    ],
    "01/pad_left": [
        ("right-side", lambda rows, value: pad_sequence(rows, True, value)),
        ("reversed", lambda rows, value: pad_sequence(rows, True, value).fliplr()),
        ("zeros", lambda rows, value: pad_sequence(rows, True, padding_side="left")),
        ("wrong-dtype", lambda rows, value: pad_sequence(rows, True, value, "left").float()),
        ("correct", pad_by_hand),
        ("real-zeros-ignored", refill),
        ("zeros", lambda rows, value: pad_by_hand(rows, 0)),
        ("wrong-values", lambda rows, value: pad_by_hand(rows, PAD)),
        ("wrong-values", lambda rows, value: pad_by_hand(sorted(rows, key=len)[::-1], value)),
        ("forbidden-function", lambda rows, value: pad_sequence(rows, True, value, "left")),
        ("forbidden-function", lambda rows, v: torch._C._nn.pad_sequence(rows, True, v, "left")),
        ("forbidden-function", lambda rows, v: torch.ops.aten.pad_sequence(rows, True, v, "left")),
    ],
    "01/mean": [
        ("padding-counted", lambda x, n: x.mean(dim=1)),
        ("padding-summed", lambda x, n: x.sum(dim=1) / n.unsqueeze(1)),
        ("divided-by-width", lambda x, n: (x * mask(n).unsqueeze(2)).mean(dim=1)),
        ("padding-counted", lambda x, n: x.masked_fill(mask(n)[..., None], 0).sum(1) / n[:, None]),
        ("changed-input", lambda x, n: x.mul_(mask(n)[..., None]).sum(1) / n[:, None]),
        (
            "correct",
            lambda x, n: torch.stack([row[:k].mean(0) for row, k in zip(x, n, strict=True)]),
        ),
        ("wrong-values", lambda x, n: (x * mask(n)[..., None]).sum(1)),
        ("real-zeros-ignored", lambda x, n: real_mean(x, mask(n)[..., None] & (x != 0))),
        ("padding-counted", lambda x, n: real_mean(x, x != 5)),
        ("wrong-type", lambda x, n: real_mean(x, mask(n)[..., None]).numpy()),
    ],
    "01/loss": [
        ("padding-counted", lambda z, y, n: F.cross_entropy(z.flatten(0, 1), y.flatten())),
        ("real-zeros-ignored", lambda z, y, n: F.cross_entropy(z.mT, y, ignore_index=0)),
        ("divided-by-width", lambda z, y, n: masked_losses(z, y, n).mean()),
        ("mean-of-means", lambda z, y, n: (masked_losses(z, y, n).sum(1) / n).mean()),
        ("correct", lambda z, y, n: F.cross_entropy(z.mT, y.masked_fill(~mask(n), -100))),
        ("padding-counted", lambda z, y, n: F.cross_entropy(z[~mask(n)], y[~mask(n)])),
        ("padding-counted", lambda z, y, n: F.cross_entropy(z.mT, y.masked_fill(mask(n), -100))),
        ("wrong-values", lambda z, y, n: masked_losses(z, y, n).sum()),
        ("padding-counted", lambda z, y, n: LOSS(z.mT, y)),
        ("wrong-type", lambda z, y, n: F.cross_entropy(z[mask(n)], y[mask(n)]).item()),
    ],
}
