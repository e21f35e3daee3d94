import torch


def same_sequence(lengths):
    owner = torch.repeat_interleave(lengths)
    return owner[:, None] == owner


ANSWERS = {
    "10/polarity": [
        ("inverted", lambda mask: mask == 1),
        ("bits-flipped", lambda mask: ~mask),
        ("all-hidden", lambda mask: (~mask).to(torch.bool)),
        ("wrong-dtype", lambda mask: 1 - mask),
        ("wrong-side", lambda mask: torch.arange(mask.shape[1]) >= mask.sum(1, keepdim=True)),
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
