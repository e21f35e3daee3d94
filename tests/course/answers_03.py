"""Answers as learners write them, each with the code that it should get."""

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def encoder(read, unsort):
    def encode(gru, x, lengths):
        lengths, order = lengths.sort(descending=True)
        out, h_n = gru(pack_padded_sequence(x[order], lengths, batch_first=True))
        out, _ = pad_packed_sequence(out, batch_first=True)
        return read(out, h_n)[unsort(order)]

    return encode


ANSWERS = {
    "03/predict": [
        ("batch-first", (5, 4, 8)),
        ("one-factor", [2, 5, 8]),
        ("output", torch.Size([5, 7, 16])),
    ],
    "03/last_step": [
        ("last-column", lambda out, lengths: out[:, lengths.max() - 1]),
        ("off-by-one", lambda out, lengths: out[range(len(out)), lengths]),
        ("every-pair", lambda out, lengths: out.index_select(1, lengths - 1)),
        ("correct", lambda out, n: out.take_along_dim((n - 1)[:, None, None], 1)[:, 0]),
        ("values-assumed", lambda out, lengths: out.max(dim=1).values),
        ("real-zeros-ignored", lambda out, n: out[range(len(n)), out.any(2).sum(1) - 1]),
        ("wrong-shape", lambda out, n: out[range(len(n)), n - 1].squeeze()),
    ],
    "03/both_directions": [
        ("first-layer", lambda h_n: torch.cat([h_n[0], h_n[1]], dim=1)),
        ("backward-only", lambda h_n: h_n[-1]),
        ("swapped", lambda h_n: torch.cat([h_n[-1], h_n[-2]], dim=1)),
        ("reshaped", lambda h_n: h_n[-2:].view(-1, 2 * h_n.shape[2])),
        ("wrong-shape", lambda h_n: torch.cat([h_n[-2], h_n[-1]])),
        ("correct", lambda h_n: h_n[-2:].transpose(0, 1).flatten(1)),
        ("wrong-values", lambda h_n: torch.cat([h_n[2], h_n[3]], dim=1)),
        ("wrong-shape", lambda h_n: torch.stack([h_n[-2], h_n[-1]])),
    ],
    "03/repair": [
        ("both-bugs", encoder(lambda out, h_n: out[:, -1], lambda order: ...)),
        ("last-column", encoder(lambda out, h_n: out[:, -1], torch.argsort)),
        ("still-sorted", encoder(lambda out, h_n: h_n[-1], lambda order: ...)),
        ("permutation", encoder(lambda out, h_n: h_n[-1], lambda order: order)),
        ("not-packed", lambda gru, x, lengths: gru(x)[0][:, -1]),
        ("correct", encoder(lambda out, h_n: h_n[-1], torch.argsort)),
        (
            "not-sorted",
            lambda g, x, n: g(pack_padded_sequence(x, n.sort().values.flip(0), True))[1][0],
        ),
    ],
}
