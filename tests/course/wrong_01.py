"""Wrong answers as learners write them, each with the diagnosis it should get."""

import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence


def mask(lengths):
    return torch.arange(lengths.max()) < lengths[:, None]


def masked_losses(logits, targets, lengths):
    return F.cross_entropy(logits.transpose(1, 2), targets, reduction="none") * mask(lengths)


WRONG = {
    "01/mask": [
        ("inverted", lambda n: torch.arange(n.max()) >= n[:, None]),
        ("off-by-one", lambda n: torch.arange(n.max()) <= n[:, None]),
        ("time-first", lambda n: torch.arange(n.max())[:, None] < n),
        ("wrong-dtype", lambda n: mask(n).float()),
        ("exception", lambda n: torch.arange(n.max()) < n),
    ],
    "01/pad_left": [
        ("right-side", lambda rows, value: pad_sequence(rows, True, value)),
        ("reversed", lambda rows, value: pad_sequence(rows, True, value).fliplr()),
        ("zeros", lambda rows, value: pad_sequence(rows, True, padding_side="left")),
        ("wrong-dtype", lambda rows, value: pad_sequence(rows, True, value, "left").float()),
    ],
    "01/mean": [
        ("padding-counted", lambda x, n: x.mean(dim=1)),
        ("padding-summed", lambda x, n: x.sum(dim=1) / n.unsqueeze(1)),
        ("divided-by-width", lambda x, n: (x * mask(n).unsqueeze(2)).mean(dim=1)),
        ("inverted", lambda x, n: x.masked_fill(mask(n)[..., None], 0).sum(1) / n[:, None]),
        ("changed-input", lambda x, n: x.mul_(mask(n)[..., None]).sum(1) / n[:, None]),
    ],
    "01/loss": [
        ("padding-counted", lambda z, y, n: F.cross_entropy(z.flatten(0, 1), y.flatten())),
        ("real-zeros-ignored", lambda z, y, n: F.cross_entropy(z.mT, y, ignore_index=0)),
        ("divided-by-width", lambda z, y, n: masked_losses(z, y, n).mean()),
        ("mean-of-means", lambda z, y, n: (masked_losses(z, y, n).sum(1) / n).mean()),
    ],
}
