from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seqviz as sv
from seqviz.debug.survey.boundaries import _envelope, best_boundaries


def cells(lengths, boundaries):
    bucket = np.digitize(lengths, boundaries)
    return sum(int((bucket == k).sum() * lengths[bucket == k].max()) for k in np.unique(bucket))


def least_cells(lengths, buckets):
    """The textbook recurrence, which tries every pair of cuts."""
    distinct, counts = np.unique(lengths, return_counts=True)
    rows = counts.cumsum()
    cost = rows * distinct
    step = (rows - rows[:, None]) * distinct
    allowed = np.triu(np.ones(step.shape, bool))
    for _ in range(buckets - 1):
        cost = np.where(allowed, cost[:, None] + step, cost.max()).min(axis=0)
    return cost[-1]


@settings(max_examples=200)
@given(
    st.lists(st.integers(0, 12) | st.integers(0, 999), min_size=1, max_size=14), st.integers(1, 6)
)
def test_boundaries_match_brute_force(lengths, buckets):
    lengths = np.array(lengths)
    choices = np.unique(lengths)[1:].tolist()
    cuts = min(buckets - 1, len(choices))
    boundaries = sv.survey(lengths, buckets=buckets).boundaries
    assert cells(lengths, boundaries) == min(cells(lengths, c) for c in combinations(choices, cuts))
    assert len(set(boundaries)) == cuts
    assert boundaries == sorted(boundaries)
    assert all(type(edge) is int and edge - 1 in lengths for edge in boundaries)


SHAPES = {
    "uniform": lambda rng: rng.randint(1, 10**6, 700),
    "every length once": lambda rng: np.arange(700),
    "heavy tail": lambda rng: rng.pareto(0.7, 700) * 1000,
    "twin clusters": lambda rng: np.r_[0:350, 10**5 : 10**5 + 350],
    "outliers": lambda rng: np.r_[rng.randint(1, 5000, 700), 10**9, 10**12],
    "popular lengths": lambda rng: np.repeat(np.arange(500), rng.zipf(1.8, 500).clip(max=3000)),
    "all cuts near equal": lambda rng: 10**9 - 10**9 // np.arange(1, 700),
}


@pytest.mark.parametrize("buckets", [2, 3, 8, 21])
@pytest.mark.parametrize("shape", SHAPES)
def test_boundaries_match_the_textbook_recurrence(shape, buckets):
    lengths = np.sort(SHAPES[shape](np.random.RandomState(buckets)).astype(np.int64))
    assert cells(lengths, best_boundaries(lengths, buckets)) == least_cells(lengths, buckets)


def test_a_million_distinct_lengths_are_cut_exactly():
    # With every length once, equal buckets are the one optimum.
    found = sv.survey(np.arange(1_000_000), buckets=8)
    assert found.boundaries == list(range(125_000, 1_000_000, 125_000))


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=12))
def test_the_envelope_keeps_the_lowest_line_everywhere(heights):
    slopes = list(range(len(heights)))
    lines = np.array(heights)[:, None] - np.outer(slopes, np.arange(-120, 120))
    assert (lines[_envelope(heights, slopes)].min(axis=0) == lines.min(axis=0)).all()


def test_too_many_buckets_are_refused_unless_there_is_nothing_to_search():
    assert sv.survey([3, 1, 7], buckets=10**6).boundaries == [2, 4]
    with pytest.raises(ValueError, match=r"buckets is 300.*limited to 256"):
        sv.survey(np.arange(1000), buckets=300)
