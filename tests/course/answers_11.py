import torch
import torch.nn.functional as F


def same(owner):
    return owner[:, None] == owner


def blocks(offsets):
    return same(torch.repeat_interleave(offsets.diff()))


def bucketed(offsets, right):
    return same(torch.bucketize(torch.arange(offsets[-1]), offsets[1:], right=right)).tril()


def skip(ids, where):
    return ids.masked_fill(where, -100)


def in_place(ids, positions, real):
    ids[(positions == 0) | (real == 0)] = -100
    return ids


def after_an_end(ids):
    return F.pad(ids[:, :-1], (1, 0), value=1) == 1


def moved(x, n):
    return F.pad(x, (0, 0, n, 0))[:, : x.shape[1]]


ANSWERS = {
    "11/positions": [
        ("no-restart", lambda lengths: list(range(sum(lengths)))),
        ("from-one", lambda lengths: torch.cat([torch.arange(1, n + 1) for n in lengths])),
        ("sequence-numbers", lambda lengths: torch.arange(len(lengths)).repeat_interleave(lengths)),
        ("wrong-shape", lambda lengths: [torch.arange(n) for n in lengths]),
    ],
    "11/mask": [
        ("correct", lambda offsets: bucketed(offsets, right=True)),
        ("late-border", lambda offsets: bucketed(offsets, right=False)),
        ("not-causal", blocks),
        ("not-apart", lambda offsets: torch.ones(offsets[-1], offsets[-1]).tril().bool()),
        ("transposed", lambda offsets: blocks(offsets).triu()),
        ("no-diagonal", lambda offsets: blocks(offsets).tril(-1)),
        ("inverted", lambda offsets: ~blocks(offsets).tril()),
        ("offsets-as-lengths", lambda offsets: same(torch.repeat_interleave(offsets)).tril()),
        ("ties", lambda offsets: same(offsets.diff().repeat_interleave(offsets.diff())).tril()),
    ],
    "11/labels": [
        ("correct", lambda ids, p, real: torch.where(real.bool() & (p > 0), ids, -100)),
        ("correct", lambda ids, p, real: skip(ids, F.pad((p * real == 0)[:, 1:], (1, 0)))),
        ("crosses-borders", lambda ids, p, real: skip(ids, real == 0)),
        ("end-not-trained", lambda ids, p, real: skip(ids, (real == 0) | (ids == 1))),
        ("both-sides", lambda ids, p, real: skip(ids, (real == 0) | (ids == 1) | (p == 0))),
        (
            "shifted",
            lambda ids, p, real: F.pad(skip(ids, p * real == 0)[:, 1:], (0, 1), value=-100),
        ),
        ("pad-is-end", lambda ids, p, real: skip(ids, (ids == 0) | (p == 0))),
        ("pad-positions-assumed", lambda ids, p, real: skip(ids, p == 0)),
        ("borders-from-end-token", lambda ids, p, real: skip(ids, after_an_end(ids) | (real == 0))),
        ("real-zeros-ignored", lambda ids, p, real: skip(ids, (p * real == 0) | (ids == 0))),
        ("changed-input", in_place),
    ],
    "11/look_back": [
        ("correct", lambda x, p, n: x.roll(n, 1) * (p >= n)[..., None]),
        ("crosses-borders", lambda x, p, n: moved(x, n)),
        ("first-token-only", lambda x, p, n: moved(x, n).masked_fill(p[..., None] == 0, 0)),
        ("one-too-many", lambda x, p, n: moved(x, n).masked_fill(p[..., None] <= n, 0)),
        ("cleared-first", lambda x, p, n: moved(x.masked_fill(p[..., None] < n, 0), n)),
    ],
}
