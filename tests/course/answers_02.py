"""Answers as learners write them, each with the code that it should get."""

import torch
from torch.nn.utils.rnn import PackedSequence
from torch.nn.utils.rnn import pack_padded_sequence as theirs
from torch.nn.utils.rnn import pad_packed_sequence as back


def sizes(lengths):
    return torch.tensor([int((lengths > t).sum()) for t in range(lengths.max())])


def pack_row_by_row(padded, lengths):
    order = lengths.argsort(descending=True)
    return torch.cat([padded[i, : lengths[i]] for i in order]), sizes(lengths)


def pack_unsorted(padded, lengths):
    return torch.cat([padded[lengths > t, t] for t in range(lengths.max())]), sizes(lengths)


def pack_ascending(padded, lengths):
    lengths, order = lengths.sort()
    return pack_unsorted(padded[order], lengths)


def pack_with_lengths(padded, lengths):
    lengths, order = lengths.sort(descending=True)
    return pack_unsorted(padded[order], lengths)[0], lengths


def columns(data, batch_sizes):
    return torch.nn.utils.rnn.pad_sequence(list(data.split(batch_sizes.tolist())))


def unpack_by_assigning(data, batch_sizes, unsorted_indices):
    rows = columns(data, batch_sizes)
    result = torch.zeros_like(rows)
    result[unsorted_indices] = rows
    return result


def pack_in(order):
    return lambda x, n: pack_unsorted(x[order(n.tolist())], n[order(n.tolist())])


def pack_by_value(padded, lengths):
    columns = padded[lengths.argsort(descending=True)].T
    return columns[columns != 0], sizes(lengths)


ANSWERS = {
    "02/predict": [
        ("lengths", [3, 6, 1, 3, 4]),
        ("sorted-lengths", [6, 4, 3, 3, 1]),
        ("off-by-one", [5, 5, 4, 4, 2, 1]),
        ("padding-counted", [0, 1, 1, 3, 4, 4]),
        ("wrong-values", [5, 4, 3, 2, 1, 1]),
    ],
    "02/unsort": [
        ("permutation", lambda order: torch.arange(len(order))[order]),
        ("reversed", lambda order: order.tolist()[::-1]),
        ("correct", lambda order: [order.tolist().index(row) for row in range(len(order))]),
    ],
    "02/pack": [
        ("row-by-row", pack_row_by_row),
        ("row-by-row-unsorted", lambda x, n: (x[x != 0], sizes(n))),
        ("not-sorted", pack_unsorted),
        ("shortest-first", pack_ascending),
        ("padding-kept", lambda x, n: (x[n.argsort(descending=True)].T.reshape(-1), sizes(n))),
        ("lengths", pack_with_lengths),
        ("correct", pack_in(lambda n: sorted(range(len(n)), key=lambda i: (-n[i], i)))),
        ("correct", pack_in(lambda n: sorted(range(len(n)), key=lambda i: (-n[i], -i)))),
        ("ties", pack_in(lambda n: [n.index(k) for k in sorted(n, reverse=True)])),
        ("real-zeros-ignored", pack_by_value),
        ("not-sorted", lambda x, n: pack_unsorted(x, n.sort(descending=True).values)),
        (
            "swapped",
            lambda x, n: pack_in(lambda n: torch.tensor(n).argsort(descending=True))(x, n)[::-1],
        ),
        ("forbidden-function", lambda x, n: theirs(x, n, True, False)[:2]),
    ],
    "02/unpack": [
        ("still-sorted", lambda data, batch_sizes, _: columns(data, batch_sizes)),
        ("permutation", unpack_by_assigning),
        ("transposed", lambda data, batch_sizes, back: columns(data, batch_sizes)[back].T),
        ("correct", lambda data, batch_sizes, order: columns(data, batch_sizes)[order]),
        ("wrong-dtype", lambda data, batch_sizes, order: columns(data, batch_sizes)[order].float()),
        (
            "forbidden-function",
            lambda d, b, order: back(PackedSequence(d, b, None, order), True)[0],
        ),
    ],
}
