"""Masks in Keras, in attention and in a row of sequences laid end to end."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake, token_rows

torch = require("torch")
tf = require("tensorflow")

_SMALL = [[3, 1], [1, 2, 4], [2, 4, 1, 2], [3], [1, 1]]


def _padded(lengths: list[int], rng: np.random.RandomState, side: str = "right") -> Any:
    rows = [torch.from_numpy(row) for row in token_rows(lengths, rng)]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side=side)


def _model_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    def seeded() -> Any:
        return tf.keras.initializers.RandomUniform(-0.5, 0.5, seed=int(rng.randint(1, 999)))

    embedding = tf.keras.layers.Embedding(100, 3, embeddings_initializer=seeded(), mask_zero=True)
    lstm = tf.keras.layers.LSTM(
        5, kernel_initializer=seeded(), recurrent_initializer=seeded(), use_cudnn=False
    )
    return {"embedding": embedding, "lstm": lstm, "ids": tf.constant(_padded(lengths, rng).numpy())}


def _alone(embedding: Any, lstm: Any, ids: Any) -> Any:
    return tf.concat([lstm(embedding(row[row != 0][None]) * 8) for row in ids], axis=0)


def _zeroed(embedding: Any, lstm: Any, ids: Any) -> Any:
    return lstm(embedding(ids) * 8 * tf.cast(ids != 0, tf.float32)[:, :, None])


def _tokenizer_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    side = "left" if len(lengths) % 2 else "right"
    return {"attention_mask": (_padded(lengths, rng, side) != 0).long()}


def _lengths_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    return {"lengths": torch.tensor(lengths)}


def _positions(lengths: Any) -> Any:
    starts = lengths.cumsum(0) - lengths
    return torch.arange(lengths.sum()) - starts.repeat_interleave(lengths)


def _blocks(lengths: Any) -> Any:
    return torch.block_diag(*(torch.ones(n, n, dtype=torch.bool) for n in lengths.tolist()))


EXERCISES = {
    "repair": Exercise(
        lengths=_SMALL[:3],
        case=_model_case,
        solution=_alone,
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
    "polarity": Exercise(
        case=_tokenizer_case,
        solution=lambda mask: mask == 0,
        mistakes={
            "inverted": Mistake(
                lambda mask: mask.bool(),
                "That is True on real tokens, so attention would look only at the padding.",
            ),
            "bits-flipped": Mistake(
                lambda mask: ~mask,
                "On integers, ~ gives -2 and -1. Make the mask boolean first, or compare with 0.",
            ),
            "all-hidden": Mistake(
                lambda mask: (~mask).bool(),
                "On integers, ~ gives -2 and -1, which are both True. Convert first, then invert.",
            ),
        },
    ),
    "positions": Exercise(
        lengths=_SMALL,
        case=_lengths_case,
        solution=_positions,
        mistakes={
            "no-restart": Mistake(
                lambda lengths: torch.arange(lengths.sum()),
                "Those are places in the long row. Start again from 0 at each sequence.",
            ),
            "from-one": Mistake(lambda lengths: _positions(lengths) + 1, "Count from 0, not 1."),
            "sequence-numbers": Mistake(
                torch.repeat_interleave,
                "That says which sequence each token is in, not where in it the token is.",
            ),
        },
    ),
    "causal": Exercise(
        lengths=_SMALL,
        case=_lengths_case,
        solution=lambda lengths: _blocks(lengths).tril(),
        mistakes={
            "not-causal": Mistake(
                _blocks, "The sequences are kept apart, but a token can still see later ones."
            ),
            "not-apart": Mistake(
                lambda lengths: torch.ones_like(_blocks(lengths)).tril(),
                "That is causal, but a token can see all of the sequences before its own.",
            ),
            "transposed": Mistake(
                lambda lengths: _blocks(lengths).triu(),
                "That looks only ahead. Row i is the token that looks, so keep j <= i.",
            ),
            "no-diagonal": Mistake(
                lambda lengths: _blocks(lengths).tril(-1),
                "A token may attend to itself. Otherwise the first has nothing to look at.",
            ),
            "inverted": Mistake(
                lambda lengths: ~_blocks(lengths).tril(),
                "That is True where attention is forbidden, as nn.MultiheadAttention wants it. "
                "Here True means attend.",
            ),
        },
    ),
}
