import torch


def keep(rule):
    return lambda ids, *span: torch.where(rule(*span), ids, -100)


def by_characters(ids, starts, ends, answer_start, answer_end):
    answer = set(range(answer_start, answer_end))
    held = [set(range(start, end)) for start, end in zip(starts, ends, strict=True)]
    return torch.where(torch.tensor([bool(answer & own) for own in held]), ids, -100)


def longest_shared_start(prompt, text):
    return max(n for n in range(len(prompt) + 1) if prompt[:n] == text[:n])


def labelled(ids, spans):
    labels = [-100] * len(ids)
    for start, stop in spans:
        labels[start:stop] = ids[start:stop]
    return labels


def turns(ids):
    return [(t + 1, [*ids, 2].index(2, t) + 1) for t, token in enumerate(ids) if token == 4]


def until_the_user(ids):
    return labelled(ids, [(start, [*ids, 3].index(3, start)) for start, _ in turns(ids)])


def every_second_turn(ids):
    starts = [t + 1 for t, token in enumerate(ids) if token in (3, 4)][1::2]
    return labelled(ids, [(start, [*ids, 2].index(2, start) + 1) for start in starts])


ANSWERS = {
    "12/span": [
        ("correct", by_characters),
        ("runs-on", keep(lambda starts, ends, a, b: ends > a)),
        ("touching", keep(lambda starts, ends, a, b: (ends >= a) & (starts <= b))),
        (
            "merged-at-start",
            keep(lambda starts, ends, a, b: (starts >= a) & (starts < b)),
        ),
        ("merged-at-end", keep(lambda starts, ends, a, b: (ends > a) & (ends <= b))),
    ],
    "12/border": [
        ("correct", longest_shared_start),
        ("merged", lambda prompt, text: len(prompt)),
        ("always-one-less", lambda prompt, text: len(prompt[:-1])),
        ("merged-earlier", lambda p, text: sum(a == b for a, b in zip(p, text, strict=False))),
        ("merged-earlier", lambda p, text: len(p) - (p != text[: len(p)])),
    ],
    "12/turns": [
        ("correct", lambda ids: labelled(ids, turns(ids))),
        ("end-not-trained", lambda ids: labelled(ids, [(a, b - 1) for a, b in turns(ids)])),
        ("last-turn-only", lambda ids: labelled(ids, turns(ids)[-1:])),
        ("cut-short", lambda ids: labelled(ids, [(a, b) for a, b in turns(ids) if b <= len(ids)])),
        ("padding-trained", until_the_user),
        ("turns-counted", every_second_turn),
    ],
}
