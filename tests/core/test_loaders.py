"""What counts as a loader, and that a pass over one can be undone."""

import random

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, RandomSampler

from seqviz.core.loaders import MOST_BATCHES, batch_limit, is_loader, saved_state

IDS = torch.tensor([[5, 6], [7, 0]])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (DataLoader([1]), True),
        (iter([IDS]), True),
        ([{"weight": torch.ones(2), "input_ids": IDS}] * 2, True),
        ([(IDS, torch.tensor([2, 1]))], True),
        ([[torch.ones(2, 5, 3), torch.tensor([5, 4])]], True),
        ([{"input_ids": IDS[0]}, {"input_ids": IDS[1]}], False),
        ([(torch.ones(5, 3), 1), (torch.ones(4, 3), 0)], False),  # frames and their class
        ([IDS, IDS], False),
        ([[5, 6], [7]], False),
        ([], False),
    ],
)
def test_a_list_is_a_loader_only_if_it_holds_batches(value, expected):
    assert is_loader(value) == expected


def test_only_a_loader_without_a_length_has_a_limit_of_its_own():
    assert batch_limit(DataLoader(range(5000)), None) > 5000
    assert batch_limit(iter(DataLoader(range(5000)).dataset), None) == MOST_BATCHES
    assert batch_limit(DataLoader(range(5000)), 7) == 7


class Noisy(torch.utils.data.Dataset):
    def __init__(self):
        self.own = np.random.default_rng(0)

    def __len__(self):
        return 6

    def __getitem__(self, i):
        return i, random.random(), np.random.rand(), torch.rand(()), self.own.random()


def seeded():
    return torch.Generator().manual_seed(1)


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"shuffle": True},
        lambda: {"shuffle": True, "generator": seeded()},
        lambda: {"sampler": RandomSampler(range(6), generator=seeded())},
        lambda: {"shuffle": True, "num_workers": 1, "persistent_workers": True},
    ],
    ids=["global", "the loader's", "the sampler's", "workers"],
)
def test_a_pass_leaves_a_seeded_run_the_same(options):
    def epoch(look):
        random.seed(0), np.random.seed(0), torch.manual_seed(0)
        loader = DataLoader(Noisy(), 3, **options())
        look(loader)
        return [[part.tolist() for part in batch] for batch in loader]

    def undone(loader):
        with saved_state(loader):
            list(loader)

    assert epoch(undone) == epoch(len) != epoch(list)
