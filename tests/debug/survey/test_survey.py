"""Surveys of plain lengths, against figures counted the slow way."""

import tracemalloc
from itertools import count, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqviz as sv
from seqviz import course
from seqviz.debug.survey.strategies import budgeted

LENGTHS = st.lists(st.integers(0, 40), min_size=1, max_size=60)


def cells(lengths, size):
    batches = [lengths[i : i + size] for i in range(0, len(lengths), size)]
    return sum(len(batch) * max(batch) for batch in batches)


def mean_cells(lengths, size):
    return np.mean([cells(order, size) for order in permutations(lengths)])


def share(lengths, total):
    return pytest.approx(1 - sum(lengths) / total if total else 0, abs=1e-9)


def filled_to(lengths, budget):
    batches = []
    for length in sorted(lengths, reverse=True):
        if not batches or (len(batches[-1]) + 1) * batches[-1][0] > budget:
            batches.append([])
        batches[-1].append(length)
    return len(batches), sum(len(batch) * batch[0] for batch in batches)


@given(LENGTHS, st.integers(1, 70))
def test_fixed_orders_match_a_count(lengths, size):
    found = sv.survey(lengths, batch_size=size)
    budget = max(-(-size * sum(lengths) // len(lengths)), *lengths)
    assert list(found.strategies) == ["shuffled", "sorted", "bucketed", "token budget"]
    assert found.padding_share == share(lengths, cells(lengths, size))
    assert found.strategies["sorted"] == share(lengths, cells(sorted(lengths), size))
    assert found.strategies["token budget"] == share(lengths, filled_to(lengths, budget)[1])


@given(LENGTHS, st.integers(40, 400))
def test_a_token_budget_takes_as_many_batches_as_a_loop(lengths, budget):
    assert budgeted(np.sort(lengths), budget)[:2] == filled_to(lengths, budget)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=6), st.integers(1, 7), st.integers(1, 3))
def test_random_orders_are_the_mean_over_every_order(lengths, size, buckets):
    found = sv.survey(lengths, batch_size=size, buckets=buckets)
    bucket = np.digitize(lengths, found.boundaries)
    total = sum(mean_cells(np.array(lengths)[bucket == k].tolist(), size) for k in set(bucket))
    assert found.strategies["shuffled"] == share(lengths, mean_cells(lengths, size))
    assert found.strategies["bucketed"] == share(lengths, total)


@pytest.mark.parametrize(
    "container",
    [tuple, iter, pd.Series, np.uint8, np.float16, np.ma.array, lambda n: np.array(n, object)],
)
def test_lengths_come_in_any_container(container):
    lengths = [200, 255, 3, 100, 7]
    assert str(sv.survey(container(lengths), batch_size=2)) == str(sv.survey(lengths, batch_size=2))


def test_the_lengths_are_left_alone_and_never_cut_short():
    lengths = course.sentence_lengths()
    text = str(sv.survey(lengths, max_batches=1))
    assert "2,001 sequences" in text
    assert "Stopped" not in text
    assert (lengths == course.sentence_lengths()).all()


def test_endless_lengths_stop_and_say_so():
    text = str(sv.survey(count(), batch_size=4, max_batches=5))
    assert "20 sequences" in text
    assert "Stopped at max_batches=5" in text


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        ([], {}, ValueError, "empty"),
        (np.zeros(0), {}, ValueError, r"shape \(0,\)"),
        (np.ones((3, 4)), {}, ValueError, r"(?s)shape \(3, 4\).*\[batch\]"),
        ([3, -1], {}, ValueError, "position 1 is -1"),
        ([3, 2.5], {}, ValueError, "position 1 is 2.5"),
        ([3, None], {}, ValueError, "position 1 is nan"),
        ([np.inf], {}, ValueError, "position 0 is inf"),
        (np.ma.array([3, 4], mask=[0, 1]), {}, ValueError, "position 1 is nan"),
        ([2**70, 1], {}, ValueError, "limit"),
        ([3, [1, 2]], {}, TypeError, r"not \[3, \[1, 2\]\]"),
        ([True, False], {}, TypeError, "dtype bool"),
        (5, {}, TypeError, "not a int"),
        ("text", {}, TypeError, "not a str"),
        ({"x": [1]}, {}, TypeError, "not a dict"),
        (["some", "words"], {}, TypeError, r"len\(s\) for s in rows"),
        ([[1, 2], [3, 4, 5]], {}, (TypeError, ValueError), r"len\(s\) for s in rows"),
        ([np.ones(2), np.ones(3)], {}, ValueError, r"len\(s\) for s in rows"),
        (course.vowels()[0], {}, ValueError, "look like single sequences"),
        ([np.ones((2, 3))], {"lengths": [2, 3]}, TypeError, "each batch has its own"),
        ([3], {"pad": 0}, ValueError, "pad= says how to read a loader"),
        ([3], {"batch_size": 0}, ValueError, "batch_size is 0"),
        ([3], {"buckets": 2.5}, TypeError, "buckets is 2.5"),
        ([3], {"max_batches": 1.5}, TypeError, "max_batches is 1.5"),
        ([3], {"max_length": 0}, ValueError, "max_length is 0"),
        ([3], {"max_length": 1e30}, TypeError, "max_length is 1e"),
        ([3], {"max_length": 10**400}, ValueError, "limit"),
        ([3], {"theme": "sepia"}, ValueError, "sepia"),
    ],
)
def test_bad_input_is_refused_in_words(source, options, error, words):
    with pytest.raises(error, match=words):
        sv.survey(source, **options)


@pytest.mark.parametrize("lengths", [[0], [5, 5], range(40), [1, 10**12]])
def test_the_picture_gives_every_figure(lengths, tmp_path):
    found = sv.survey(lengths, buckets=20)
    lines = str(found).splitlines()
    for name, value in found.strategies.items():
        assert any(name in line and f"{value:.1%} padding" in line for line in lines)
    found.save(tmp_path / "survey.png")
    assert (tmp_path / "survey.png").read_bytes().startswith(b"\x89PNG")


def test_the_sliders_redraw_the_survey():
    lengths = course.sentence_lengths()
    assert "max_length" not in sv.survey(lengths).explore().controls
    widget = sv.survey(lengths, batch_size=24, max_length=100).explore()
    settings = {"batch_size": 64, "buckets": 3, "max_length": 32}
    for name, value in settings.items():
        widget.controls[name].value = value
    assert str(widget.result) in str(sv.survey(lengths, **settings))


@pytest.mark.parametrize(
    "source",
    [
        range(10**9),
        range(10**30, 0, -1),
        np.broadcast_to(1, 10**9),
        np.broadcast_to(1, (10**5,) * 2),
    ],
    ids=["range", "huge range", "broadcast", "two axes"],
)
def test_too_many_lengths_are_refused_before_they_are_copied(source):
    tracemalloc.start()
    with pytest.raises(ValueError, match="limit of 100,000,000"):
        sv.survey(source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7
