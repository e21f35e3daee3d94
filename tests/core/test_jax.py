"""JAX arrays are read as they are, and a JAX model receives them."""

import os
import subprocess
import sys

import numpy as np
import pytest

import seqviz as sv

jax = pytest.importorskip("jax")
jnp = jax.numpy
LENGTHS = np.array([3, 7, 2, 5])
MASK = np.arange(7) < LENGTHS[:, None]
X = np.random.default_rng(0).integers(1, 9, (4, 7, 3)) / 4 * MASK[..., None]
DTYPES = ["float32", "float16", "bfloat16"]


@pytest.mark.parametrize("dtype", [*DTYPES, "float8_e4m3fn"])
def test_a_batch_is_read_in_its_own_dtype(dtype):
    x = jnp.asarray(X, dtype)
    assert sv.describe(x).lengths.tolist() == LENGTHS.tolist()
    assert dtype in str(sv.show(x)) and sv.check(x).ok
    findings = sv.check(x.at[1, 2, 0].set(jnp.nan)).findings
    assert [f.rows for f in findings if f.code == "non-finite"] == [(1,)]


def test_rows_and_records():
    rows = [jnp.asarray(row[:n]) for row, n in zip(X, LENGTHS, strict=True)]
    record = {"x": jnp.asarray(X + 1), "mask": jnp.asarray(MASK), "key": jax.random.key(0)}
    for batch in (rows, record, (jnp.asarray(X), jnp.asarray(LENGTHS))):
        assert sv.describe(batch).lengths.tolist() == LENGTHS.tolist()


@jax.jit
def pooled(x, mask, lengths):
    return jnp.where(mask[..., None], x.at[:, :, 0].add(1), 0).sum(1) / lengths[:, None]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_model_receives_jax_arrays(dtype):
    def model(x, mask, lengths):
        assert all(isinstance(array, jax.Array) for array in (x, mask, lengths))
        assert x.dtype == dtype
        return pooled(x, mask, lengths)

    x = jnp.asarray(X, dtype)
    assert sv.probe(model, x).findings == ()
    assert sv.probe(jax.jit(lambda x: x.mean(1)), x).findings[0].cause == "divisor"


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap])
@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"x": x}, list])
def test_a_tracer_gets_a_clear_error(transform, wrap):
    with pytest.raises(TypeError, match="being traced"):
        transform(lambda x: sv.show(wrap(x)))(jnp.asarray(X))


def test_a_keras_mask_is_read():
    pytest.importorskip("keras")
    code = (
        "import keras, numpy as np, seqviz as sv;"
        "x = keras.layers.Embedding(9, 2, mask_zero=True)(np.array([[1, 0, 0], [2, 3, 4]]));"
        "print(type(x).__module__[:3], sv.describe(x).lengths.tolist())"
    )
    env = os.environ | {"KERAS_BACKEND": "jax"}
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env)
    assert run.stdout == "jax [1, 3]\n", run.stderr
