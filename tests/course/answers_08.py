import torch


def signed(model, x, lengths, cut=True):
    rows = [x[i, : n if cut else None][None] for i, n in enumerate(lengths)]
    return model(x, lengths) - torch.cat([model(row, lengths[[i]]) for i, row in enumerate(rows)])


def real(x, lengths):
    return (torch.arange(x.shape[1])[None] < lengths[:, None])[:, None]


def repaired(first, second, x, mask):
    return (second(first(x.mT).tanh() * mask) * mask).sum(2) / mask.sum(2)


ANSWERS = {
    "08/predict": [
        ("longest", [1, 3]),
        ("every-row", [0, 1, 2, 3, 4]),
        ("much-padding", [0, 2]),
    ],
    "08/gaps": [
        ("still-padded", lambda *case: signed(*case, cut=False).abs().amax(1)),
        ("signed", lambda *case: signed(*case).max(1).values),
        ("one-number", lambda *case: signed(*case).abs().max()),
        ("correct", lambda model, x, n: signed(model.eval(), x, n).abs().amax(1)),
        (
            "correct",
            lambda model, x, n: (
                signed(model.to(next(model.parameters())), x, n).abs().amax(1).double().numpy()
            ),
        ),
        ("exception", lambda model, x, n: model(x[:1], n)),
    ],
    "08/repair": [
        ("both-leaks", lambda f, g, x, n: g(f(x.mT * real(x, n)).tanh()).mean(2)),
        ("mean-of-padding", lambda f, g, x, n: g(f(x.mT).tanh() * real(x, n)).mean(2)),
        (
            "divided-by-width",
            lambda f, g, x, n: (g(f(x.mT).tanh() * real(x, n)) * real(x, n)).mean(2),
        ),
        ("padding-summed", lambda f, g, x, n: g(f(x.mT).tanh() * real(x, n)).sum(2) / n[:, None]),
        ("masked-once", lambda f, g, x, n: (g(f(x.mT).tanh()) * real(x, n)).sum(2) / n[:, None]),
        ("real-zeros-ignored", lambda f, g, x, n: repaired(f, g, x, x.any(2)[:, None])),
        ("correct", lambda f, g, x, n: repaired(f, g, x, real(x, n))),
    ],
}
