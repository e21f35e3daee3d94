import torch
import torch.nn.functional as F


def in_prompt(ids, lengths):
    return torch.arange(ids.shape[1]) < lengths[:, None]


def labels_of(ids, mask, lengths):
    return ids.masked_fill(in_prompt(ids, lengths) | (mask == 0), -100)


def row_by_row(ids, mask, lengths):
    labels = torch.full_like(ids, -100)
    for i, length in enumerate(lengths):
        answer = mask[i].nonzero()[length:, 0]
        labels[i, answer] = ids[i, answer]
    return labels


def in_place(ids, mask, lengths):
    return ids.copy_(row_by_row(ids, mask, lengths))


def losses(logits, labels, shift=1, **options):
    return torch.stack(
        [
            F.cross_entropy(x[: len(x) - shift], y[shift:], **options)
            for x, y in zip(logits, labels, strict=True)
        ]
    )


def counts(labels, first=1):
    return torch.stack([(y[first:] != -100).sum() for y in labels])


ANSWERS = {
    "09/labels": [
        ("correct", row_by_row),
        ("changed-input", in_place),
        ("prompt-trained", lambda ids, mask, n: ids.masked_fill(mask == 0, -100)),
        ("padding-trained", lambda ids, mask, n: ids.masked_fill(in_prompt(ids, n), -100)),
        ("prompt-too-short", lambda ids, mask, n: labels_of(ids, mask, n - 1)),
        ("prompt-too-long", lambda ids, mask, n: labels_of(ids, mask, n + 1)),
        ("shifted", lambda *batch: F.pad(labels_of(*batch)[:, 1:], (0, 1), value=-100)),
        ("end-not-trained", lambda ids, mask, n: labels_of(ids, ids != 0, n)),
        ("end-not-trained", lambda ids, m, n: labels_of(ids, ~torch.isin(ids, ids[m == 0]), n)),
        ("end-masked", lambda ids, m, n: labels_of(ids, m * (ids != 1), n)),
        ("left-padding", labels_of),
    ],
    "09/count": [
        ("correct", lambda y, n: [sum(label != -100 for label in row[1:n]) for row in y.tolist()]),
        ("not-cut", lambda y, n: (y != -100).sum(1)),
        ("cut-after-shift", lambda y, n: (y[:, 1:][:, :n] != -100).sum(1)),
        ("first-label-counted", lambda y, n: (y[:, :n] != -100).sum(1)),
        ("real-zeros-ignored", lambda y, n: (y[:, 1:n] > 0).sum(1)),
    ],
    "09/repair": [
        ("both-bugs", lambda x, y: losses(x, y, 0).mean()),
        ("not-shifted", lambda x, y: losses(x, y, 0, reduction="sum").sum() / counts(y, 0).sum()),
        ("mean-of-means", lambda x, y: losses(x, y).mean()),
        ("empty-row", lambda x, y: (losses(x, y) * counts(y)).sum() / counts(y).sum()),
        (
            "first-label-counted",
            lambda x, y: losses(x, y, reduction="sum").sum() / counts(y, 0).sum(),
        ),
        ("correct", lambda x, y: (losses(x, y) * counts(y)).nansum() / counts(y).sum()),
    ],
}
