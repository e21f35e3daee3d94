import torch
import torch.nn.functional as F


def grown(mask):
    return F.pad(mask, (0, 1), value=1)


def square(mask):
    return torch.ones(mask.shape[1], mask.shape[1]).tril().bool() & mask.bool()[:, None, :]


def cut(reply):
    return reply[: [*reply, 1].index(1)]


def each_reply(rule):
    return lambda output, mask: [rule(row, mask.shape[1]) for row in output.tolist()]


def at_its_length(output, mask):
    return [cut(row[n:]) for row, n in zip(output.tolist(), mask.sum(1), strict=True)]


def at_the_last_end(row, width):
    return row[width : max([t for t in range(width, len(row)) if row[t] == 1] or [len(row)])]


ANSWERS = {
    "13/step": [
        ("correct", lambda m: (grown(m), grown(m).sum(1)[:, None] - 1)),
        ("by-column", lambda m: (grown(m), torch.tensor([[m.shape[1]]] * len(m)))),
        ("counts-itself", lambda m: (grown(m), grown(m).cumsum(1)[:, -1:])),
    ],
    "13/mask": [
        ("correct", lambda mask, n: square(mask)[:, -n:]),
        ("top-left", lambda mask, n: square(mask)[:, :n]),
        ("sees-padding", lambda mask, n: square(mask >= 0)[:, -n:]),
    ],
    "13/finish": [
        ("correct", lambda ids, done: (ids * ~done, done | (ids * ~done == 1))),
        ("end-not-written", lambda ids, done: (ids * ~(done | (ids == 1)), done | (ids == 1))),
        ("starts-again", lambda ids, done: (ids * ~done, ids == 1)),
    ],
    "13/replies": [
        ("correct", each_reply(lambda row, width: cut(row[width:]))),
        ("cut-at-length", at_its_length),
        ("end-in-prompt", each_reply(lambda row, width: cut(row)[width:])),
        ("no-end", each_reply(lambda row, width: cut(row[width:-1]))),
        ("last-end", each_reply(at_the_last_end)),
    ],
}
