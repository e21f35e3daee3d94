import torch


def by_deleting(row, limit):
    kept = row.tolist()
    while len(kept) > limit:
        del kept[1]
    return torch.tensor(kept)


def written(guesses, stride, length, order):
    tags = guesses.new_zeros(len(guesses) * stride + guesses.shape[1])
    for i in order(range(len(guesses))):
        tags[i * stride : i * stride + guesses.shape[1]] = guesses[i]
    return tags[:length]


def without_zeros(guesses, stride, length):
    tags = torch.cat([guesses[0], guesses[1:, -stride:].flatten()])
    return tags[tags != 0]


def in_a_copy(state, opens):
    state = state.detach().clone()
    state[:, opens] = 0
    return state


ANSWERS = {
    "14/truncate": [
        ("correct", by_deleting),
        ("first-lost", lambda row, limit: row[-limit:]),
        ("wrong-end", lambda row, limit: row[:limit]),
        # With a limit of 1, the slice is the whole row.
        ("wrong-shape", lambda row, limit: torch.cat([row[:1], row[1:][-(limit - 1) :]])),
    ],
    "14/join": [
        ("correct", lambda *given: written(*given, order=reversed)),
        ("last-window", lambda *given: written(*given, order=list)),
        ("overlap-kept", lambda guesses, stride, length: guesses.flatten()[:length]),
        ("real-zeros-ignored", without_zeros),
    ],
    "14/state": [
        ("correct", in_a_copy),
        ("not-detached", lambda state, opens: state * ~opens[:, None]),
        ("never-reset", lambda state, opens: state.detach()),
        ("all-reset", lambda state, opens: state.detach() * (0 if opens.any() else 1)),
    ],
}
