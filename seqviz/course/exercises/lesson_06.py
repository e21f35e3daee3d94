"""Padding and masks in Keras."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake
from .cases import ODD_ROWS, Case
from .wording import count, numbers

tf = require("tensorflow")


def _pad(rows: Any, width: int | None = None, **changed: str) -> Any:
    options = {"dtype": "float32", "padding": "post", "truncating": "post", **changed}
    return tf.keras.utils.pad_sequences(rows, width, **options)


def _model_case(case: Case) -> dict[str, Any]:
    layers, seeds = tf.keras.layers, range(1, 4)
    table, kernel, recurrent = (tf.keras.initializers.RandomUniform(-0.5, 0.5, n) for n in seeds)
    embedding = layers.Embedding(100, 3, embeddings_initializer=table, mask_zero=True)
    lstm = layers.LSTM(
        5, kernel_initializer=kernel, recurrent_initializer=recurrent, use_cudnn=False
    )
    return {
        "embedding": embedding,
        "lstm": lstm,
        "ids": tf.constant(_pad(case.ids(), dtype="int64")),
    }


def _alone(embedding: Any, lstm: Any, ids: Any) -> Any:
    return tf.concat([lstm(embedding(row[row != 0][None]) * 8) for row in ids], axis=0)


def _zeroed(embedding: Any, lstm: Any, ids: Any) -> Any:
    return lstm(embedding(ids) * 8 * tf.cast(ids != 0, tf.float32)[:, :, None])


def _outputs_case(case: Case) -> dict[str, Any]:
    # On masked steps Keras repeats the last output, and cuDNN gives zeros.
    width, mode = max(case.lengths), case.pick("constant", "edge")
    rows = case.steps(case.pick(2, 2, 5))
    out = [np.pad(row, [(0, width - len(row)), (0, 0)], mode) for row in rows]
    return {"out": tf.constant(np.array(out, np.float32)), "mask": tf.sequence_mask(case.lengths)}


def _lengths(mask: Any) -> Any:
    return tf.math.count_nonzero(mask, axis=1)


def _pad_working(rows: list[list[float]], width: int) -> Iterator[str]:
    for i, (row, result) in enumerate(zip(rows, _pad(rows, width), strict=True)):
        if len(row) > width:
            change = f"it keeps its first {width}"
        else:
            change = f"it gets {count(width - len(row), 'zero')} on the right"
        yield f"Row {i} has {count(len(row), 'step')}, so {change}: {numbers(result)}."
    yield "The values keep their fractions, as float32."


def _model_working(embedding: Any, lstm: Any, ids: Any) -> Iterator[str]:
    for i, (row, state) in enumerate(zip(ids, _alone(embedding, lstm, ids), strict=True)):
        yield f"Row {i} alone is {numbers(row[row != 0])}, and ends in the state {numbers(state)}."
    yield "Each was embedded, scaled by 8, and read by the LSTM, which took no step on padding."


def _last_output_working(out: Any, mask: Any) -> Iterator[str]:
    for i, length in enumerate(_lengths(mask).numpy().tolist()):
        yield (
            f"The mask of row {i} has {count(length, 'True')}, so its last real step is step "
            f"{length - 1}: {numbers(out[i, length - 1])}."
        )


EXERCISES = {
    "pad": Exercise(
        given=lambda case: {
            "rows": [(row / 4).tolist() for row in case.ids()],
            "width": case.pick(2, 5, 3),
        },
        solution=_pad,
        working=_pad_working,
        traps=ODD_ROWS,
        mistakes={
            "defaults": Mistake(
                tf.keras.utils.pad_sequences,
                "Three defaults are against you: the type, the padded side and the cut end.",
            ),
            "integers": Mistake(
                lambda *given: _pad(*given, dtype="int32"), "The fractions are gone. Pass dtype."
            ),
            "left-side": Mistake(
                lambda *given: _pad(*given, padding="pre"), "Your padding is on the left."
            ),
            "wrong-end": Mistake(
                lambda *given: _pad(*given, truncating="pre"),
                "You keep the last steps of a long row.",
            ),
            "not-fixed": Mistake(lambda rows, _: _pad(rows), "The longest row sets your width."),
        },
    ),
    "repair": Exercise(
        lengths=[[3, 1], [1, 2, 4], [2, 4, 1, 2]],
        random_cases=2,
        rows=(2, 3),
        steps=(1, 5),
        given=_model_case,
        solution=_alone,
        working=_model_working,
        traps=[],
        mistakes={
            "mask-lost": Mistake(
                lambda embedding, lstm, ids: lstm(embedding(ids) * 8),
                "The LSTM gets no mask, so it reads on through the padding. Only the longest row "
                "is right.",
            ),
            "unscaled": Mistake(
                lambda embedding, lstm, ids: lstm(embedding(ids)),
                "The mask arrives now, but the scaling by 8 is gone. Keep both.",
            ),
            "inverted": Mistake(
                lambda embedding, lstm, ids: lstm(embedding(ids) * 8, mask=ids == 0),
                "That mask is True on padding. In Keras, True means real.",
            ),
            "zeroed": Mistake(
                _zeroed,
                "The padding is zeros now, but an LSTM's state moves on a step of zeros too. It "
                "needs the mask itself.",
            ),
        },
    ),
    "last_output": Exercise(
        given=_outputs_case,
        solution=lambda out, mask: tf.gather(out, _lengths(mask) - 1, batch_dims=1),
        working=_last_output_working,
        traps=ODD_ROWS,
        mistakes={
            "last-column": Mistake(
                lambda out, mask: out[:, -1],
                "The last column will do only if masked steps repeat. Here they are zeros.",
            ),
            "off-by-one": Mistake(
                lambda out, mask: tf.gather(out, _lengths(mask), batch_dims=1),
                "That is one step too far. Steps are counted from 0.",
            ),
            "booleans-summed": Mistake(
                lambda out, mask: tf.reduce_sum(mask, axis=1),
                "TensorFlow does not add booleans. Make them integers first, with tf.cast.",
            ),
            "every-pair": Mistake(
                lambda out, mask: tf.gather(out, _lengths(mask) - 1, axis=1),
                "You get every row at every row's last step. batch_dims=1 pairs them.",
            ),
        },
    ),
}
