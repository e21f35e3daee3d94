"""What a refusal says and draws must be true of the case that it shows."""

import re

import pytest
import tensorflow as tf
import torch
import torch.nn.functional as F

from seqviz import course
from seqviz.drawing.scene import Cell

END = 1


def said(name, answer):
    verdict = course.grade(name, answer)
    assert verdict.code not in ("correct", "exception"), verdict
    return " ".join(str(verdict).split())


def real(lengths):
    return torch.arange(lengths.max()) < lengths[:, None]


def back(mask):
    return torch.arange(mask.shape[1])[:, None] - torch.arange(mask.shape[1])


def lengths_from_non_zeros_plus_one(dataset):
    measured = dataset.map(lambda row: (row, tf.math.count_nonzero(row) + 1))
    return measured.padded_batch(3, padding_values=(tf.constant(-1, tf.int64), None))


def a_width_that_is_never_reset(lengths, budget):
    batches, width = [[]], 0
    for n in lengths:
        width = max(width, n)
        if (len(batches[-1]) + 1) * width > budget:
            batches.append([])
        batches[-1].append(n)
    return batches


def gaps_that_never_run_the_batch(model, x, lengths):
    rows = [(x[i : i + 1], lengths[i : i + 1]) for i in range(len(x))]
    return torch.stack([(model(row, n) - model(row[:, :n], n)).abs().max() for row, n in rows])


def gaps_with_the_first_rows_length(model, x, lengths):
    alone = torch.cat([model(x[i : i + 1, :n], lengths[:1]) for i, n in enumerate(lengths)])
    return (alone - model(x, lengths)).abs().amax(dim=1)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("05/lengths", lengths_from_non_zeros_plus_one),
        ("07/budget", a_width_that_is_never_reset),
        ("08/gaps", gaps_that_never_run_the_batch),
        ("08/gaps", gaps_with_the_first_rows_length),
        ("03/both_directions", lambda h_n: h_n[-2:].transpose(0, 1).reshape(-1, 6)),
    ],
)
def test_an_answer_that_is_right_on_simple_cases_only_is_refused(name, answer):
    assert said(name, answer).startswith("Not yet.")


def gaps_without_abs(model, x, lengths):
    alone = torch.cat([model(x[i : i + 1, :n], lengths[i : i + 1]) for i, n in enumerate(lengths)])
    return (alone - model(x, lengths)).amax(dim=1)


def labels_masked_with_zero(ids, mask, prompt_lengths):
    return ids.masked_fill(mask.cumsum(1) * mask <= prompt_lengths[:, None], 0)


def real_zeros_overwritten(dataset):
    batches = dataset.map(lambda row: (row, tf.size(row))).padded_batch(3)
    return batches.map(lambda x, lengths: (tf.where(x == 0, x - 1, x), lengths))


def look_back_too_little(x, positions, distance):
    return x.roll(distance, 1) * (positions > distance)[:, :, None]


@pytest.mark.parametrize(
    ("name", "answer", "false"),
    [
        ("02/unsort", lambda order: order.sort().values, "sorted by length"),
        (
            "04/common_shape",
            lambda s: tuple(max(a.shape[i] for a in s) for i in (1, 0)),
            "return .",
        ),
        ("05/lengths", real_zeros_overwritten, "steps are right"),
        ("08/gaps", gaps_without_abs, "where each row ends"),
        ("09/labels", labels_masked_with_zero, "steps are right"),
        ("09/count", lambda labels, n: (labels[:, 1:n] > 0).sum(1), "lengths"),
        ("11/labels", lambda ids, _, mask: ids.masked_fill(mask == 0, -100), "at [0, 0]"),
        ("homework/encode", lambda prompt, answer, _: ([*prompt, END], answer), "elsewhere"),
        ("11/look_back", look_back_too_little, "2 steps"),
    ],
)
def test_a_refusal_says_nothing_that_its_case_does_not_bear_out(name, answer, false):
    assert false not in said(name, answer)


def test_a_mistake_is_not_named_for_an_answer_that_is_like_it_on_small_cases_only():
    def inverted_at_first(lengths):
        return ~real(lengths) if len(lengths) == 2 else real(lengths)

    def off_by_one_at_first(lengths):
        return torch.arange(lengths.max()) < lengths[:, None] + (len(lengths) == 2)

    assert course.grade("01/mask", inverted_at_first).code == "wrong-values"
    assert course.grade("01/mask", off_by_one_at_first).code == "wrong-values"


def test_the_working_has_the_sum_and_the_divisor_that_an_unforeseen_slip_misses():
    def divided_by_rows(logits, labels):
        rows = zip(logits, labels, strict=True)
        return sum(F.cross_entropy(x[:-1], y[1:], reduction="sum") for x, y in rows) / len(labels)

    words = said("09/repair", divided_by_rows)
    expected, yours = map(float, re.search(r"should be (\S+), and is (\S+)\.", words).groups())
    total, tokens, mean = map(float, re.search(r"is (\S+) / (\d+) = (\S+)\.", words).groups())
    assert total / 2 == pytest.approx(yours, abs=1e-3)
    assert total / tokens == pytest.approx(mean, abs=1e-3) == pytest.approx(expected, abs=1e-3)


def by_column(ids, mask, prompt_lengths):
    in_prompt = torch.arange(ids.shape[1]) < prompt_lengths[:, None]
    return ids.masked_fill(in_prompt | (mask == 0), -100)


def band_with_right_padding(mask, window):
    keys = real(mask.sum(1))[:, None]
    return (back(mask) >= 0) & (back(mask) < window) & keys | (back(mask) == 0)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("09/labels", by_column),
        ("10/polarity", lambda mask: ~real(mask.sum(1))),
        ("10/combine", band_with_right_padding),
        ("10/positions", lambda mask: torch.arange(mask.shape[1]) * mask),
    ],
)
def test_left_padding_is_hatched_on_the_left(name, answer):
    drawn = str(course.grade(name, answer)).split("Given attention_mask\n")[1].split("\n\n")[0]
    rows = [line.split()[1:] for line in drawn.splitlines()[2:]]
    assert {cell for row in rows for cell in row} == {"(0)", "1"}
    assert any(row[0] == "(0)" for row in rows)


def test_a_masks_grid_names_its_axes_and_fills_only_what_is_seen():
    verdict = course.grade("10/causal", lambda n: torch.ones(n.sum(), n.sum()).bool())
    assert re.search(r"key 0 +key 1.*\nquery 0 ", str(verdict))
    items = [item for block in verdict._picture._scene.blocks for item in block.items]
    filled = {(cell.face.text, cell.face.tint > 0) for cell in items if isinstance(cell, Cell)}
    assert filled == {("True", True), ("False", False)}


def test_an_error_of_tensorflow_comes_without_the_definition_of_its_op():
    verdict = course.grade("06/last_output", lambda out, mask: tf.reduce_sum(mask, axis=1))
    assert "tf.cast" in str(verdict)
    assert "NodeDef" not in str(verdict)
    assert len(str(verdict).split("The smallest case")[0].splitlines()) < 10


def test_a_worked_example_does_not_end_in_the_prediction_that_was_refused():
    assert "The rows that differ are [0, 3]." in said("08/predict", [1, 3])


def test_a_row_without_its_batch_axis_is_told_so():
    verdict = course.grade("08/gaps", lambda model, x, n: model(x[0, : n[0]], n[0]))
    assert "A row alone is a batch of one." in " ".join(str(verdict).split())
