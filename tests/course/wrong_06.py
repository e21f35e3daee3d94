import tensorflow as tf
import torch


def same_sequence(lengths):
    owner = torch.repeat_interleave(lengths)
    return owner[:, None] == owner


def zeroed(embedding, lstm, ids):
    return lstm(tf.where(ids[..., None] > 0, 8 * embedding(ids), 0))


WRONG = {
    "06/repair": [
        ("mask-lost", lambda embedding, lstm, ids: lstm(8 * embedding(ids))),
        ("unscaled", lambda embedding, lstm, ids: lstm(embedding(ids), mask=ids > 0)),
        ("inverted", lambda embedding, lstm, ids: lstm(8 * embedding(ids), mask=ids < 1)),
        ("zeroed", zeroed),
    ],
    "06/polarity": [
        ("inverted", lambda mask: mask == 1),
        ("bits-flipped", lambda mask: ~mask),
        ("all-hidden", lambda mask: (~mask).to(torch.bool)),
        ("wrong-dtype", lambda mask: 1 - mask),
        ("wrong-values", lambda mask: torch.arange(mask.shape[1]) >= mask.sum(1, keepdim=True)),
    ],
    "06/positions": [
        ("no-restart", lambda lengths: list(range(sum(lengths)))),
        ("from-one", lambda lengths: torch.cat([torch.arange(1, n + 1) for n in lengths])),
        ("sequence-numbers", lambda lengths: torch.arange(len(lengths)).repeat_interleave(lengths)),
        ("wrong-shape", lambda lengths: [torch.arange(n) for n in lengths]),
    ],
    "06/causal": [
        ("not-causal", same_sequence),
        ("not-apart", lambda lengths: torch.ones(sum(lengths), sum(lengths)).tril().bool()),
        ("transposed", lambda lengths: same_sequence(lengths).tril().T),
        ("no-diagonal", lambda lengths: same_sequence(lengths).tril(-1)),
        ("inverted", lambda lengths: ~same_sequence(lengths).tril()),
        ("wrong-dtype", lambda lengths: same_sequence(lengths).tril().float()),
    ],
}
