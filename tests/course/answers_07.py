def split(lengths, size):
    return [lengths[i : i + size] for i in range(0, len(lengths), size)]


def real_share(lengths, size):
    return sum(lengths) / sum(len(batch) * max(batch) for batch in split(lengths, size))


def mean_of_shares(lengths, size):
    shares = [1 - real_share(batch, size) for batch in split(lengths, size)]
    return sum(shares) / len(shares)


def filler(fits):
    def fill(lengths, budget):
        batches = []
        for length in lengths:
            if batches and fits([*batches[-1], length], budget):
                batches[-1].append(length)
            else:
                batches.append([length])
        return batches

    return fill


ANSWERS = {
    "07/buckets": [
        ("boundary-included", [0, 1, 0, 2, 1, 0]),
        ("from-one", [1, 3, 2, 3, 2, 1]),
        ("wrong-shape", [2, 2, 2]),
    ],
    "07/share": [
        ("real-share", real_share),
        ("longest-overall", lambda lengths, size: 1 - real_share(lengths, len(lengths))),
        ("mean-of-shares", mean_of_shares),
        ("wrong-values", lambda lengths, size: 1 - real_share(sorted(lengths), size)),
        ("correct", lambda lengths, size: 1 - real_share(lengths, size)),
    ],
    "07/budget": [
        ("real-steps", filler(lambda batch, budget: sum(batch) <= budget)),
        ("first-is-longest", filler(lambda batch, budget: len(batch) * batch[0] <= budget)),
        ("under-budget", filler(lambda batch, budget: len(batch) * max(batch) < budget)),
        ("wrong-shape", lambda lengths, budget: split(lengths, budget // max(lengths))),
    ],
}
