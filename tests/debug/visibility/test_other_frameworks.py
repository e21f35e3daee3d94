"""`attention` and `influence` on TensorFlow, Keras and JAX."""

import numpy as np
import pytest

import seqviz as sv

CAUSAL = np.tri(5, dtype=bool)
IDS = np.array([[3, 4, 5, 6, 7], [8, 2, 1, 0, 0]])
REAL = (IDS > 0)[:, None] & (IDS > 0)[:, :, None]


def test_tensorflow_masks():
    tf = pytest.importorskip("tensorflow")
    for mask in (
        tf.constant(CAUSAL),
        tf.where(CAUSAL, 0.0, -1e9)[None, None],
        tf.cast(CAUSAL, tf.bfloat16)[None],
    ):
        report = sv.attention(mask, tf.constant(IDS), causal=True)
        assert report.sees.tolist() == [CAUSAL.tolist()] * 2 and not report.findings


def test_keras_layers():
    pytest.importorskip("tensorflow")
    import keras
    from keras import layers

    def measure(layer, mask_zero):
        keras.utils.set_random_seed(0)
        ids = keras.Input((None,), dtype="int32")
        model = keras.Model(ids, layer(layers.Embedding(9, 4, mask_zero=mask_zero)(ids)))
        return sv.influence(model, IDS)

    def attend(x):
        return layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)

    def both_ways(x):
        return layers.Bidirectional(layers.GRU(4, return_sequences=True))(x)

    assert np.array_equal(measure(attend, True).sees, CAUSAL & REAL)
    assert np.array_equal(measure(both_ways, True).sees, REAL)
    assert [(f.code, f.rows) for f in measure(both_ways, False).findings] == [
        ("sees-padding", (1,))
    ]


def test_jax():
    jnp = pytest.importorskip("jax.numpy")
    assert sv.attention(jnp.where(CAUSAL, 0, -jnp.inf)[None]).sees.tolist() == [CAUSAL.tolist()]
    x = jnp.array(np.random.default_rng(0).normal(size=(2, 5, 3)))
    assert np.array_equal(sv.influence(lambda x: x.cumsum(1), x, [5, 3]).sees, CAUSAL & REAL)
