"""Models for the probe's tests. Each is `fn(m, x, n)`: the layers, a padded batch, its lengths."""

from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

D, LENGTHS = 4, (3, 7, 2, 5)


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.square, self.score = nn.Linear(D, 6), nn.Linear(D, D), nn.Linear(D, 1)
        self.head = nn.Linear(6, 3)
        self.gru, self.time_first = nn.GRU(D, 6, batch_first=True), nn.GRU(D, 6)
        self.both_ways = nn.GRU(D, 6, batch_first=True, bidirectional=True)
        self.lstm = nn.LSTM(D, 6, 2, batch_first=True, bidirectional=True, dropout=0.5)
        self.cell = nn.GRUCell(D, 6)
        self.conv, self.conv2 = nn.Conv1d(D, 6, 3, padding=1), nn.Conv1d(6, 6, 3, padding=1)
        self.strided = nn.Conv1d(D, 6, 3, stride=2, padding=1)
        self.valid, self.valid2 = nn.Conv1d(D, 6, 3, stride=2), nn.Conv1d(6, 6, 2, stride=2)
        self.up = nn.ConvTranspose1d(D, 6, 2, stride=2)
        self.batch_norm, self.layer_norm = nn.BatchNorm1d(D), nn.LayerNorm(D)
        self.group_norm = nn.GroupNorm(2, D)
        self.mha = nn.MultiheadAttention(D, 2, batch_first=True)
        self.widen = nn.Linear(D, 32)
        block = partial(nn.TransformerEncoderLayer, 32, 4, 64, batch_first=True)
        self.encoder = nn.TransformerEncoder(block(), 3)
        self.pre_norm = nn.TransformerEncoder(block(norm_first=True), 3, enable_nested_tensor=False)
        self.tokens, self.positions = nn.Embedding(20, D, padding_idx=0), nn.Embedding(200, D)
        self.vocabulary = nn.Linear(6, 20)


def layers(dtype=torch.float32, device="cpu", seed=1):
    torch.manual_seed(seed)
    return Layers().to(device, dtype).eval()


def batch(lengths=LENGTHS, side="right", *, ids=False, seed=0):
    n, generator = torch.tensor(lengths), torch.Generator().manual_seed(seed)
    shape = (len(n), int(n.max()))
    if ids:
        x = torch.randint(1, 20, shape, generator=generator)
        return x * real(x, n, side), n
    return zeroed(torch.randn(*shape, D, generator=generator), n, side), n


def real(x, n, side="right"):
    mask = torch.arange(x.size(1), device=x.device) < n.to(x.device)[:, None]
    return mask if side == "right" else mask.flip(1)


def zeroed(x, n, side="right", fill=0):
    return x.masked_fill(~real(x, n, side)[..., None], fill)


def mean(x, n, side="right"):
    return zeroed(x, n, side).sum(1) / n.to(x.device)[:, None]


def pack(x, n):
    return pack_padded_sequence(x, n, batch_first=True, enforce_sorted=False)


def packed(rnn, x, n, full=True):
    return pad_packed_sequence(rnn(pack(x, n))[0], True, total_length=x.size(1) if full else None)[
        0
    ]


def pick(x, index):
    return x[torch.arange(len(x)), index]


def over_time(layer, x):
    return layer(x.mT).mT


def attend(m, x, padding, **options):
    return m.mha(x, x, x, key_padding_mask=padding, **options)[0]


def sdpa(x, mask):
    return F.scaled_dot_product_attention(x, x, x, attn_mask=mask[:, None])


def causal(m, x, n):
    future = torch.ones(x.size(1), x.size(1), dtype=torch.bool, device=x.device).triu(1)
    return attend(m, x, ~real(x, n, "left"), attn_mask=future)


def encode(encoder, m, x, n):
    return encoder(m.widen(x), src_key_padding_mask=~real(x, n))


def step_loss(m, x, **options):
    return F.cross_entropy(m.square(x).mT, x.argmax(-1), reduction="none", **options)


def to_right(x, n):
    return torch.stack([row.roll(int(length), 0) for row, length in zip(x, n, strict=True)])


def sorted_by_hand(m, x, n, undo):
    order = n.argsort(descending=True, stable=True)
    state = m.gru(pack_padded_sequence(x[order], n[order], batch_first=True))[1][-1]
    return state[undo(order)]


def stepwise(m, x, n, frozen=True):
    state = x.new_zeros(len(x), 6)
    for t in range(x.size(1)):
        new = m.cell(x[:, t], state)
        state = torch.where(real(x, n)[:, t, None], new, state) if frozen else new
    return state


def next_token(m, ids, **options):
    logits = m.vocabulary(m.gru(m.tokens(ids))[0])
    return F.cross_entropy(logits[:, :-1].mT, ids[:, 1:], **options)


def ctc(m, x, n):
    scores = m.linear(x).float().log_softmax(-1).transpose(0, 1)
    return F.ctc_loss(
        scores, torch.tensor([[1, 2, 3]] * len(x)), n, torch.full_like(n, 3).minimum(n)
    )


class Fault(NamedTuple):
    faulty: object
    corrected: object
    cause: str | None  # its code, if the trials single one out
    layer: str | None = None
    side: str = "right"
    ids: bool = False


FAULTS = {
    "M01 last column": Fault(
        lambda m, x, n: m.gru(x)[0][:, -1],
        lambda m, x, n: pick(m.gru(x)[0], n - 1),
        "state",
        "gru",
    ),
    "M02 final state, unpacked": Fault(
        lambda m, x, n: m.head(m.gru(x)[1][-1]),
        lambda m, x, n: m.head(m.gru(pack(x, n))[1][-1]),
        "state",
        "gru",
    ),
    "M04 bidirectional, unpacked": Fault(
        lambda m, x, n: zeroed(m.both_ways(x)[0], n),
        lambda m, x, n: packed(m.both_ways, x, n),
        "backward",
        "both_ways",
    ),
    "M06 mean over the padding": Fault(
        lambda m, x, n: m.linear(x).mean(1), lambda m, x, n: mean(m.linear(x), n), None
    ),
    "M07 divided by the width": Fault(
        lambda m, x, n: packed(m.gru, x, n).mean(1),
        lambda m, x, n: mean(packed(m.gru, x, n), n),
        "divisor",
    ),
    "M09 scores times the mask": Fault(
        lambda m, x, n: (zeroed(m.score(x), n).softmax(1) * x).sum(1),
        lambda m, x, n: (zeroed(m.score(x), n, fill=-torch.inf).softmax(1) * x).sum(1),
        None,
    ),
    "M10 loss over the padding": Fault(
        lambda m, x, n: step_loss(m, x).mean(),
        lambda m, x, n: step_loss(m, x)[real(x, n)].mean(),
        "loss",
    ),
    "M12 stacked convolutions": Fault(
        lambda m, x, n: over_time(m.conv2, over_time(m.conv, zeroed(x, n))),
        lambda m, x, n: over_time(m.conv2, zeroed(over_time(m.conv, zeroed(x, n)), n)),
        "window",
        "conv2",
    ),
    "M14 key_padding_mask inverted": Fault(
        lambda m, x, n: attend(m, x, real(x, n)),
        lambda m, x, n: attend(m, x, ~real(x, n)),
        "mask-inverted",
        "mha",
    ),
    "M15 attn_mask inverted": Fault(
        lambda m, x, n: sdpa(x, ~real(x, n)), lambda m, x, n: sdpa(x, real(x, n)), "mask-inverted"
    ),
    "M16 float mask": Fault(
        lambda m, x, n: attend(m, x, (~real(x, n)).to(x.dtype)),
        lambda m, x, n: attend(m, x, ~real(x, n)),
        "mask-ineffective",
        "mha",
    ),
    "M19 no key on the left": Fault(
        lambda m, x, n: causal(m, causal(m, x, n), n),
        lambda m, x, n: causal(m, zeroed(causal(m, x, n), n, "left"), n),
        "nan",
        "mha",
        "left",
    ),
    "M21 lengths - 1 on the left": Fault(
        lambda m, x, n: pick(m.linear(x), n - 1),
        lambda m, x, n: m.linear(x)[:, -1],
        None,
        side="left",
    ),
    "M23 packing on the left": Fault(
        lambda m, x, n: m.gru(pack(x, n))[1][-1],
        lambda m, x, n: m.gru(pack(to_right(x, n), n))[1][-1],
        "left",
        "gru",
        "left",
    ),
    "M24 never unsorted": Fault(
        partial(sorted_by_hand, undo=lambda order: slice(None)),
        partial(sorted_by_hand, undo=torch.argsort),
        "unsorted",
    ),
    "M26 h_n reshaped": Fault(
        lambda m, x, n: m.both_ways(pack(x, n))[1].reshape(len(x), -1),
        lambda m, x, n: m.both_ways(pack(x, n))[1].transpose(0, 1).reshape(len(x), -1),
        None,
    ),
    "M27 batch_first left out": Fault(
        lambda m, x, n: m.time_first(x)[0],
        lambda m, x, n: m.time_first(x.transpose(0, 1))[0].transpose(0, 1),
        "rows-mixed",
        "time_first",
    ),
    "sorted twice": Fault(
        partial(sorted_by_hand, undo=lambda order: order),
        partial(sorted_by_hand, undo=torch.argsort),
        "unsorted",
    ),
    "steps sorted twice": Fault(
        lambda m, x, n: m.both_ways(x[order := n.argsort()])[0][order],
        lambda m, x, n: packed(m.both_ways, x[order := n.argsort()], n[order])[order.argsort()],
        "unsorted",
    ),
    "max over the padding": Fault(
        lambda m, x, n: (-x.abs()).amax(1),
        lambda m, x, n: zeroed(-x.abs(), n, fill=-torch.inf).amax(1),
        None,
    ),
    "half of the features": Fault(
        lambda m, x, n: torch.cat([mean(m.widen(x), n), x.mean(1)], 1),
        lambda m, x, n: torch.cat([mean(m.widen(x), n), mean(x, n)], 1),
        None,
    ),
    "norm over time": Fault(
        lambda m, x, n: m.linear(over_time(m.group_norm, x)),
        lambda m, x, n: m.linear(m.layer_norm(x)),
        "norm",
        "group_norm",
    ),
    "statistics of the batch": Fault(
        lambda m, x, n: x - x[real(x, n)].mean(0),
        lambda m, x, n: x - mean(x, n)[:, None],
        None,
    ),
    "unmasked encoder": Fault(
        lambda m, x, n: m.pre_norm(m.widen(x)),
        lambda m, x, n: encode(m.pre_norm, m, x, n),
        "mask-not-passed",
        "pre_norm.layers.0.self_attn",
    ),
    "masked encoder, unmasked mean": Fault(
        lambda m, x, n: m.score(encode(m.pre_norm, m, x, n).mean(1)[:, :D]),
        lambda m, x, n: m.score(mean(encode(m.pre_norm, m, x, n), n)[:, :D]),
        None,
        "score",
    ),
    "a cell that runs on": Fault(partial(stepwise, frozen=False), stepwise, None),
    "flipped with its padding": Fault(
        lambda m, x, n: m.gru(x.flip(1))[0].flip(1),
        lambda m, x, n: m.gru(pack(to_right(x.flip(1), n), n))[1][-1],
        None,
        "gru",
    ),
    "no ignore_index": Fault(
        lambda m, x, n: next_token(m, x),
        lambda m, x, n: next_token(m, x, ignore_index=0),
        "loss",
        ids=True,
    ),
    "positions count the padding": Fault(
        lambda m, x, n: m.linear(m.tokens(x) + m.positions(torch.arange(x.size(1)).to(x)[None])),
        lambda m, x, n: m.linear(m.tokens(x) + m.positions(real(x, n, "left").cumsum(1))),
        "positions",
        "positions",
        "left",
        ids=True,
    ),
}

CORRECT = {
    "identity": lambda m, x, n: x,
    "unpacked RNN, every step": lambda m, x, n: m.gru(x)[0],
    "every LSTM output": lambda m, x, n: m.lstm(pack(x, n)),
    "unpacked to the longest row": lambda m, x, n: packed(m.lstm, x, n, full=False),
    "packed data": lambda m, x, n: m.head(m.gru(pack(x, n))[0].data),
    "time-first output": lambda m, x, n: m.time_first(x.transpose(0, 1))[0],
    "channels first": lambda m, x, n: m.linear(x).mT,
    "flattened": lambda m, x, n: m.linear(x).flatten(0, 1),
    "flattened time-first": lambda m, x, n: m.linear(x).transpose(0, 1).flatten(0, 1),
    "real steps only": lambda m, x, n: m.linear(x)[real(x, n)],
    "a list of rows": lambda m, x, n: [row[:k] for row, k in zip(m.linear(x), n, strict=True)],
    "squeezed": lambda m, x, n: m.score(mean(x, n)).squeeze(),
    "with lengths and mask": lambda m, x, n: (m.linear(x), n, ~real(x, n)),
    "a dict": lambda m, x, n: {"steps": m.gru(x)[0], "loss": mean(x, n).mean(), "none": None},
    "with a constant": lambda m, x, n: (mean(x, n), m.square.weight, "done"),
    "shifted by a step": lambda m, x, n: m.gru(x)[0][:, 1:],
    "a token in front": lambda m, x, n: m.gru(F.pad(x, (0, 0, 1, 0), value=1.0))[0],
    "reversed in time": lambda m, x, n: m.linear(x).flip(1),
    "attention weights": lambda m, x, n: m.mha(x, x, x, key_padding_mask=~real(x, n)),
    "weights of each head": lambda m, x, n: m.mha(
        x, x, x, key_padding_mask=~real(x, n), average_attn_weights=False
    )[1],
    "encoder": lambda m, x, n: encode(m.encoder, m, x, n),
    "encoder, first step": lambda m, x, n: encode(m.encoder, m, x, n)[:, 0],
    "batch norm": lambda m, x, n: over_time(m.batch_norm, x),
    "strided": lambda m, x, n: over_time(m.strided, zeroed(x, n)),
    "strided twice, valid": lambda m, x, n: m.valid2(m.valid(F.pad(x.mT, (4, 0)))),
    "strided, with new lengths": lambda m, x, n: (m.strided(zeroed(x, n).mT), (n + 1) // 2),
    "pooled": lambda m, x, n: F.max_pool1d(x.mT, 2),
    "upsampled": lambda m, x, n: over_time(m.up, x),
    "frames stacked": lambda m, x, n: F.pad(zeroed(x, n), (0, 0, 0, x.size(1) % 2)).reshape(
        len(x), -1, 2 * D
    ),
    "NaN on the padding": lambda m, x, n: zeroed(m.linear(x), n, fill=torch.nan),
    "-inf on the padding": lambda m, x, n: zeroed(m.score(x), n, fill=-torch.inf).log_softmax(1),
    "mask from the pad value": lambda m, x, n: mean(m.linear(x), x.any(-1).sum(1)),
    "tiny": lambda m, x, n: mean(encode(m.encoder, m, x, n), n) * 1e-6,
    "huge": lambda m, x, n: mean(encode(m.encoder, m, x, n), n) * 1e4,
    "offset taken off again": lambda m, x, n: mean(m.linear(x) + 100, n) - 100,
    "cancels": lambda m, x, n: zeroed(x - mean(x, n)[:, None], n).sum(1),
    "cancels after a norm": lambda m, x, n: encode(m.encoder, m, x, n).sum(-1),
    "saturated softmax": lambda m, x, n: (100 * encode(m.encoder, m, x, n)).softmax(-1),
    "exponential": lambda m, x, n: (3 * encode(m.encoder, m, x, n)).exp(),
    "cast up": lambda m, x, n: encode(m.encoder, m, x, n).double().tanh(),
    "argmax of each step": lambda m, x, n: encode(m.encoder, m, x, n).argmax(-1),
    "argmax of each row": lambda m, x, n: m.head(m.gru(pack(x, n))[1][-1]).argmax(-1),
    "top k": lambda m, x, n: encode(m.encoder, m, x, n).topk(5),
    "threshold": lambda m, x, n: (encode(m.encoder, m, x, n) > 0).float(),
    "a Python number": lambda m, x, n: step_loss(m, x)[real(x, n)].sum().item(),
    "loss of each step": lambda m, x, n: step_loss(m, x),
    "class-weighted loss": lambda m, x, n: F.cross_entropy(
        m.square(x)[real(x, n)], x.argmax(-1)[real(x, n)], torch.tensor([0.1, 1, 3, 9]).to(x)
    ),
    "contrastive loss": lambda m, x, n: (
        (mean(x, n) @ m.square(mean(x, n)).T).log_softmax(1).trace()
    ),
    "CTC loss": ctc,
    "complex": lambda m, x, n: torch.fft.rfft(m.linear(x).float()),
}

CORRECT_ON_IDS = {
    "mean of embeddings": lambda m, x, n: mean(m.tokens(x), n),
    "encoder": lambda m, x, n: encode(m.encoder, m, m.tokens(x), n),
    "cancels": lambda m, x, n: encode(m.encoder, m, m.tokens(x), n).sum(-1),
    "cancels, with no layer": lambda m, x, n: zeroed(
        (e := m.tokens.weight[x]) - mean(e, n)[:, None], n
    ).sum(1),
    "tags": lambda m, x, n: packed(m.lstm, m.tokens(x), n).argmax(-1),
    "mask from the ids": lambda m, x, n: attend(m, m.tokens(x), x == 0),
    "one-hot": lambda m, x, n: F.one_hot(x, 20),
    "weighted next-token loss": lambda m, x, n: next_token(
        m, x, ignore_index=0, weight=torch.arange(20).to(m.head.bias), label_smoothing=0.1
    ),
    "next-token loss of each step": lambda m, x, n: next_token(
        m, x, ignore_index=0, reduction="none"
    ),
    "perplexity": lambda m, x, n: next_token(m, x, ignore_index=0).exp(),
}
