"""The probe on Keras models and TensorFlow batches."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers as L

import seqviz as sv

LENGTHS = np.array([3, 7, 2, 5])
MASK = np.arange(7) < LENGTHS[:, None]
X = (np.random.default_rng(0).normal(size=(4, 7, 4)) * MASK[..., None]).astype("float32")
IDS = (np.random.default_rng(0).integers(1, 20, (4, 7)) * MASK).astype("int32")

pytestmark = pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(1)


def test_m30_a_convolution_drops_the_mask():
    masking, conv, rnn = L.Masking(), L.Conv1D(6, 3, padding="causal"), L.GRU(3, name="reader")
    report = sv.probe(keras.Sequential([masking, conv, rnn]), X)
    assert not report.ok and report.layer == "reader"
    assert report.findings[0].cause == "keras-mask-lost"
    assert sv.probe(lambda x: rnn(conv(x), mask=masking.compute_mask(x)), X).ok


def test_m32_a_lambda_ignores_the_mask():
    start = [L.Masking(), L.Dense(6)]
    mean = L.Lambda(lambda steps: tf.reduce_mean(steps, 1), name="mean")
    report = sv.probe(keras.Sequential([*start, mean]), tf.constant(X))
    assert not report.ok and report.layer == "mean"
    report = sv.probe(keras.Sequential([*start, L.GlobalAveragePooling1D()]), tf.constant(X))
    assert report.ok
    assert [finding.code for finding in report.findings] == ["needs-pad-value"]


def test_m34_stacked_rnns_fail_only_where_keras_drops_the_mask():
    masking, first, second = L.Masking(), L.GRU(3, return_sequences=True), L.GRU(3)
    report = sv.probe(lambda x: second(first(masking(x))), X)
    assert report.ok == (keras.__version__ != "3.16.0")
    assert sv.probe(lambda x: second(first(masking(x)), mask=masking.compute_mask(x)), X).ok


@pytest.mark.parametrize("dtype", ["float32", "mixed_float16", "mixed_bfloat16"])
@pytest.mark.parametrize("masked", [True, False])
def test_attention_on_token_ids(dtype, masked):
    ids = keras.Input((None,), dtype="int32", name="ids")
    steps = L.Embedding(20, 8, mask_zero=masked, dtype=dtype)(ids)
    steps = L.MultiHeadAttention(2, 4, dtype=dtype, name="attention")(steps, steps)
    report = sv.probe(keras.Model({"ids": ids}, L.Dense(3)(steps)), {"ids": IDS})
    assert report.ok == masked, report
    assert masked or report.layer.split(".")[0] == "attention"


def test_a_layer_is_given_the_mask_but_a_model_only_what_fit_would_give():
    pool = L.GlobalAveragePooling1D()
    assert "model(batch, mask=is_real)" in str(report := sv.probe(pool, X, LENGTHS))
    assert report.ok
    assert not sv.probe(keras.Sequential([pool]), X, LENGTHS).ok
    assert sv.probe(keras.Sequential([pool]), X, mask=MASK).ok


def test_a_tensor_keeps_the_mask_that_it_carries():
    pool = L.GlobalAveragePooling1D()
    assert sv.probe(lambda x: pool(x), L.Embedding(20, 4, mask_zero=True)(IDS)).ok


def test_predict_and_tf_function():
    good = keras.Sequential([L.Masking(), L.GlobalAveragePooling1D()])
    bad = keras.Sequential([L.Dense(2), L.GlobalAveragePooling1D()])
    assert sv.probe(good.predict_on_batch, X).ok
    assert sv.probe(tf.function(lambda x: good(x)), tf.constant(X)).ok
    assert not sv.probe(lambda x: bad.predict(x, verbose=0), X).ok


def test_ragged_tensors():
    ragged = tf.RaggedTensor.from_tensor(X, LENGTHS)
    assert sv.probe(lambda x: (tf.reduce_mean(x, 1), 2 * x), ragged).ok
    assert not sv.probe(lambda x: tf.reduce_mean(x.to_tensor(), 1), ragged).ok


def test_a_fixed_width_is_listed_with_the_models_own_error():
    report = sv.probe(keras.Sequential([keras.Input((7, 4)), L.Flatten(), L.Dense(2)]), X)
    assert "padding-untested" in [finding.code for finding in report.findings]
    assert "ValueError" in str(report) and "\x1b" not in str(report)


def test_variables_and_keras_itself_are_put_back():
    model = keras.Sequential([keras.Input((None, 4)), L.BatchNormalization(), L.Dropout(0.5)])
    before, call = [variable.numpy() for variable in model.variables], keras.Layer.__call__
    report = sv.probe(lambda x: model(x, training=True), X)
    assert report.findings[0].code == "not-deterministic"
    assert keras.Layer.__call__ is call
    for variable, value in zip(model.variables, before, strict=True):
        np.testing.assert_array_equal(variable.numpy(), value)


def test_a_layer_that_takes_no_mask_is_not_told_to_pass_one():
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Embedding(10, 32, mask_zero=True), keras.layers.GlobalMaxPooling1D()]
    report = sv.probe(keras.Sequential(layers), np.array([[7, 2, 0, 0], [5, 9, 4, 1]]))
    assert report.findings[0].cause is None


@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize("form", ["functional", "sequential", "predict"])
def test_a_fixed_width_model_runs_at_other_widths_if_its_layers_can(form, masked):
    ids, layers = keras.Input((7,), dtype="int32"), [L.Embedding(20, 4, mask_zero=masked), L.GRU(3)]
    model = keras.Sequential([ids, *layers])
    model = keras.Model(ids, layers[1](layers[0](ids))) if form == "functional" else model
    report = sv.probe(model.predict_on_batch if form == "predict" else model, IDS)
    assert report.ok == masked and not [f for f in report.findings if f.level == "warning"], report
    if form == "functional":
        with pytest.raises(ValueError, match="incompatible"):
            model(IDS[:, :5])


@pytest.mark.parametrize("traced", [False, True])
def test_variables_behind_tf_function_are_put_back(traced):
    norm, counter = L.BatchNormalization(), tf.Variable(0.0)
    norm(X)

    @tf.function
    def model(x):
        counter.assign_add(1)
        return norm(x, training=True)

    if traced:
        model(X)
    before = [variable.numpy().tolist() for variable in (counter, *norm.variables)]
    assert sv.probe(model, tf.constant(X + 3), LENGTHS).layer == norm.name
    assert [variable.numpy().tolist() for variable in (counter, *norm.variables)] == before
    assert not tf.config.functions_run_eagerly()
