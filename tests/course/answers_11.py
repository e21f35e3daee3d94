import torch

ANSWERS = {
    "11/positions": [
        ("no-restart", lambda lengths: list(range(sum(lengths)))),
        ("from-one", lambda lengths: torch.cat([torch.arange(1, n + 1) for n in lengths])),
        ("sequence-numbers", lambda lengths: torch.arange(len(lengths)).repeat_interleave(lengths)),
        ("wrong-shape", lambda lengths: [torch.arange(n) for n in lengths]),
    ],
}
