import torch


def back(mask):
    steps = torch.arange(mask.shape[1])
    return (steps[:, None] - steps).expand(len(mask), -1, -1)


def band(mask, window):
    return (back(mask) >= 0) & (back(mask) < window)


def keys(mask):
    return mask[:, None] == 1


def same_sequence(lengths):
    owner = torch.repeat_interleave(lengths)
    return owner[:, None] == owner


ANSWERS = {
    "10/polarity": [
        ("inverted", lambda mask: mask == 1),
        ("bits-flipped", lambda mask: ~mask),
        ("all-hidden", lambda mask: (~mask).to(torch.bool)),
        ("wrong-dtype", lambda mask: 1 - mask),
        ("wrong-values", lambda mask: torch.arange(mask.shape[1]) >= mask.sum(1, keepdim=True)),
    ],
    "10/combine": [
        ("correct", lambda mask, n: band(mask, n) & (keys(mask) | (back(mask) == 0))),
        ("padding-seen", band),
        ("queries-hidden", lambda mask, n: band(mask, n) & keys(mask).mT | (back(mask) == 0)),
        ("no-diagonal", lambda mask, n: band(mask, n) & keys(mask)),
        ("window-too-wide", lambda mask, n: band(mask, n + 1) & keys(mask) | (back(mask) == 0)),
        ("not-causal", lambda mask, n: (back(mask).abs() < n) & keys(mask) | (back(mask) == 0)),
    ],
    "10/positions": [
        ("correct", lambda mask: (mask.cumsum(1) - 1).masked_fill(mask == 0, 0)),
        ("from-one", lambda mask: mask.cumsum(1).masked_fill(mask == 0, 0)),
        ("by-column", lambda mask: torch.where(mask == 1, torch.arange(mask.shape[1]), 0)),
        ("negative", lambda mask: mask.cumsum(-1) - 1),
        ("padding-numbered", lambda mask: (mask.cumsum(1) - 1).relu()),
    ],
    "10/causal": [
        ("not-causal", same_sequence),
        ("not-apart", lambda lengths: torch.ones(sum(lengths), sum(lengths)).tril().bool()),
        ("transposed", lambda lengths: same_sequence(lengths).tril().T),
        ("no-diagonal", lambda lengths: same_sequence(lengths).tril(-1)),
        ("inverted", lambda lengths: ~same_sequence(lengths).tril()),
        ("wrong-dtype", lambda lengths: same_sequence(lengths).tril().float()),
        ("ties", lambda n: (n.repeat_interleave(n)[:, None] == n.repeat_interleave(n)).tril()),
    ],
}
