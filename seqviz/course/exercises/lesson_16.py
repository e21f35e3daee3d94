"""Losses and metrics in Keras."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake, Wrong
from .cases import ZEROS, Case
from .wording import count, numbers, places, summed

tf = require("tensorflow")
keras = tf.keras


def _logits_and_tags(case: Case) -> dict[str, Any]:
    """A tagger that is right on all of the padding, and on some of the words."""
    rng, width = case.rng(), max(case.lengths) + case.pick(0, 0, 1)
    is_real = np.arange(width) < np.array(case.lengths)[:, None]
    tags = rng.randint(0 if ZEROS in case.traps else 1, 4, is_real.shape) * is_real
    best = (tags + (is_real & (rng.rand(*tags.shape) < 0.5))) % 4
    logits = 2 * np.eye(4)[best] + rng.rand(*tags.shape, 4).round(1)
    return {"logits": tf.constant(logits, tf.float32), "tags": tf.constant(tags, tf.int32)}


def _right_in_rows(logits: Any, tags: Any, lengths: Any) -> np.ndarray:
    is_right = np.argmax(logits, axis=2) == tags.numpy()
    return np.array([row[:length].sum() for row, length in zip(is_right, lengths, strict=True)])


def _accuracy(logits: Any, tags: Any, lengths: Any) -> float:
    return float(_right_in_rows(logits, tags, lengths).sum() / np.sum(lengths))


def _accuracy_working(logits: Any, tags: Any, lengths: Any) -> Iterator[str]:
    right, words = _right_in_rows(logits, tags, lengths), int(np.sum(lengths))
    for i, length in enumerate(np.array(lengths).tolist()):
        yield (
            f"Row {i} has {count(length, 'real word')}, tagged {numbers(tags[i, :length])}. The "
            f"best classes are {numbers(np.argmax(logits[i, :length], axis=1))}: {right[i]} right."
        )
    yield f"The accuracy is ({summed(right)}) / {words} = {numbers(right.sum() / words)}."


def _compile_case(case: Case) -> dict[str, Any]:
    given = _logits_and_tags(case)
    return given | {"weights": tf.sequence_mask(case.lengths, given["tags"].shape[1], tf.float32)}


def _compile(
    model: Any, *, reduction: str = "mean_with_sample_weight", keyword: str = "weighted_metrics"
) -> None:
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction=reduction)
    model.compile(loss=loss, **{keyword: ["accuracy"]})


def _evaluated(answer: Callable[..., Any], logits: Any, tags: Any, weights: Any) -> tuple:
    """The loss and the accuracy that Keras reports, for a model that the answer has compiled."""
    model = keras.Sequential([keras.layers.Identity()])
    answer(model)
    if not model.compiled:
        raise Wrong("not-compiled", "The model is not compiled. Call model.compile.")
    model.run_eagerly = True  # tracing would take far longer than the one batch
    loss, *metrics = np.atleast_1d(model.test_on_batch(logits, tags, weights))
    if len(metrics) != 1:
        raise Wrong("wrong-metrics", "List one metric, the accuracy, and list it only once.")
    return float(loss), float(metrics[0])


def _compile_working(logits: Any, tags: Any, weights: Any) -> Iterator[str]:
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(tags, logits) * weights
    total, words = float(np.sum(losses)), int(np.sum(weights))
    yield from _accuracy_working(logits, tags, np.count_nonzero(weights, axis=1))
    yield (
        f"The real words' losses add up to {numbers(total)}. The loss is that sum over the "
        f"{count(words, 'real word')}, not the {count(np.size(weights), 'cell')}: "
        f"{numbers(total / words)}."
    )


def _pieces_case(case: Case) -> dict[str, Any]:
    rng = case.rng()
    rows = [np.cumsum([0, *rng.randint(0, 2, length - 1)]) for length in case.lengths]
    return {"word_of": tf.constant(keras.utils.pad_sequences(rows, padding="post", value=-1))}


def _columns_of_words(row: Any) -> list[np.ndarray]:
    return [np.flatnonzero(row == word) for word in range(np.max(row) + 1)]


def _weights_on(piece: int, word_of: Any) -> Any:
    """A weight of 1 on this piece of each word: 0 is the first, and -1 the last."""
    weights = np.zeros(word_of.shape, np.float32)
    for i, row in enumerate(word_of.numpy()):
        weights[i, [columns[piece] for columns in _columns_of_words(row)]] = 1
    return tf.constant(weights)


def _pieces_working(word_of: Any) -> Iterator[str]:
    for i, row in enumerate(word_of.numpy()):
        words = _columns_of_words(row)
        spans = "; ".join(f"word {n} in {places('column', at)}" for n, at in enumerate(words))
        yield f"Row {i} has {spans}. So the 1 goes in {places('column', [at[-1] for at in words])}."


EXERCISES = {
    "accuracy": Exercise(
        given=lambda case: _logits_and_tags(case) | {"lengths": tf.constant(case.lengths)},
        solution=_accuracy,
        working=_accuracy_working,
        traps=[ZEROS],
        mistakes={
            "padding-counted": Mistake(
                lambda logits, tags, _: _accuracy(logits, tags, [tags.shape[1]] * len(tags)),
                "You score the padded cells too, and the model gets each of them right.",
            ),
            "mean-of-means": Mistake(
                lambda *batch: float(np.mean(_right_in_rows(*batch) / batch[2].numpy())),
                "That gives each row the same weight. The task asks for each word to have it.",
            ),
        },
    ),
    "compile": Exercise(
        given=_compile_case,
        solution=_compile,
        working=_compile_working,
        call=_evaluated,
        parts=["loss", "accuracy"],
        lengths=[[3, 1], [1, 2, 5], [4, 1, 6, 2]],
        random_cases=2,
        traps=[ZEROS],
        mistakes={
            "defaults": Mistake(
                partial(_compile, reduction="sum_over_batch_size", keyword="metrics"),
                "The loss is divided by all the cells, and the accuracy never gets the weights.",
            ),
            "unweighted-metric": Mistake(
                partial(_compile, keyword="metrics"),
                "The loss is right, but the accuracy never gets the weights.",
            ),
            "divided-by-width": Mistake(
                partial(_compile, reduction="sum_over_batch_size"),
                "The accuracy is right, but the loss is divided by all the cells.",
            ),
        },
    ),
    "pieces": Exercise(
        given=_pieces_case,
        solution=partial(_weights_on, -1),
        working=_pieces_working,
        mistakes={
            "first-piece": Mistake(
                partial(_weights_on, 0), "Those are the first pieces. Shift the other way."
            ),
            "every-piece": Mistake(
                lambda word_of: tf.cast(word_of >= 0, tf.float32),
                "Every piece has a weight, so a word counts once for each of its pieces.",
            ),
        },
    ),
}
