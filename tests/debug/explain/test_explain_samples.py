"""Common mistakes as people write them, inside functions. With fixed=True each takes the advice."""

import numpy as np
import pytest

import seqviz as sv

torch = pytest.importorskip("torch")
nn, F, DataLoader = torch.nn, torch.nn.functional, torch.utils.data.DataLoader
pad_sequence = nn.utils.rnn.pad_sequence
pack_padded_sequence = nn.utils.rnn.pack_padded_sequence
pad_packed_sequence = nn.utils.rnn.pad_packed_sequence

CASES = []
ROWS = [[4, 9], [7, 3, 8, 5], [6]]
LENS = [2, 4, 1]


def case(code, advice):
    def register(run):
        CASES.append(pytest.param(run, code, advice, id=run.__name__))
        return run

    return register


def get_tf():
    return pytest.importorskip("tensorflow")


def get_keras():
    get_tf()
    return pytest.importorskip("keras")


def arrays(dtype="float32"):
    return [np.ones((n, 5), dtype) for n in LENS]


def tensors():
    return [torch.ones(n, 5) for n in LENS]


def padded():
    return pad_sequence(tensors(), batch_first=True)


def pack(x, lengths):
    return pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)


def boxed():
    box = np.empty(3, object)
    box[:] = arrays()
    return box


def lstm():
    return nn.LSTM(5, 6, batch_first=True)


@case("ragged-rows", "pad_sequence")
def tensor_from_ragged(fixed=False):
    return pad_sequence([torch.tensor(r) for r in ROWS]) if fixed else torch.tensor(ROWS)


@case("object-array", "pad_sequence")
def object_array_to_torch(fixed=False):
    return (
        pad_sequence([torch.from_numpy(a) for a in boxed()]) if fixed else torch.from_numpy(boxed())
    )


@case("tensor-of-tensors", "pad_sequence")
def tensor_from_tensors(fixed=False):
    return pad_sequence(tensors()) if fixed else torch.tensor(tensors())


@case("collate-ragged", "collate_fn")
def collate_tensors(fixed=False):
    return next(
        iter(DataLoader(tensors(), batch_size=3, collate_fn=pad_sequence if fixed else None))
    )


@case("pad-not-tensors", "torch.as_tensor")
def pad_numpy(fixed=False):
    return pad_sequence([torch.as_tensor(a) for a in arrays()] if fixed else arrays())


@case("pack-unsorted", "enforce_sorted=False")
def pack_unsorted(fixed=False):
    return pack_padded_sequence(padded(), LENS, batch_first=True, enforce_sorted=not fixed)


@case("pack-zero-length", "clamp(min=1)")
def pack_zero_length(fixed=False):
    n = torch.tensor([2, 4, 0])
    return pack(padded(), n.clamp(min=1) if fixed else n)


@case("lengths-device", "lengths.cpu()")
def lengths_not_on_cpu(fixed=False):
    n = torch.tensor([4, 2, 1], device="cpu" if fixed else "meta")
    return pack_padded_sequence(padded(), n, batch_first=True)


@case("lengths-count", "as a tensor")
def lengths_count(fixed=False):
    n = [4, 2, 1]
    return pack_padded_sequence(padded()[:2], n[:2] if fixed else n, batch_first=True)


@case("pack-too-long", "batch_first")
def too_long_then_unpack(fixed=False):
    return pad_packed_sequence(
        pack_padded_sequence(padded(), LENS, batch_first=fixed, enforce_sorted=False)
    )


@case("unpack-shards", "total_length=x.size(1)")
def shards_without_total_length(fixed=False):
    x, n = padded(), torch.tensor(LENS)
    parts = [
        pad_packed_sequence(pack(x[s], n[s]), batch_first=True, total_length=4 if fixed else None)[
            0
        ]
        for s in (slice(0, 2), slice(2, 3))
    ]
    return torch.cat(parts)


@case("unpack-narrower", "total_length=x.size(1)")
def unpack_narrower(fixed=False):
    x = F.pad(padded(), (0, 0, 0, 2))
    out = pad_packed_sequence(pack(x, LENS), batch_first=True, total_length=6 if fixed else None)[0]
    return out * torch.ones(3, 6, 1)


@case("packed-as-tensor", ".data")
def packed_to_linear(fixed=False):
    p = pack(padded(), LENS)
    return nn.Linear(5, 2)(p.data if fixed else p)


@case("packed-last-step", "h_n[-1]")
def packed_index(fixed=False):
    out, (h, _) = lstm()(pack(padded(), LENS))
    return h[-1] if fixed else out[:, -1]


@case("rnn-dtype", "x.float()")
def lstm_float64(fixed=False):
    x = torch.from_numpy(np.ones((3, 4, 5)))
    return lstm()(x.float() if fixed else x)


@case("rnn-dtype", "nn.Embedding")
def lstm_int(fixed=False):
    return lstm()(padded() if fixed else padded().long())


@case("rnn-features-first", "transpose(1, 2)")
def lstm_feature_axis(fixed=False):
    return lstm()(padded() if fixed else padded().transpose(1, 2))


@case("rnn-state", "Leave the state out")
def lstm_state(fixed=False):
    h = torch.zeros(1, 3, 6) if fixed else torch.zeros(3, 1, 6)
    return lstm()(padded(), (h, h))


@case("embedding-dtype", "torch.long")
def embedding_float(fixed=False):
    return nn.Embedding(10, 3)(torch.zeros(3, 4, dtype=torch.long if fixed else None))


@case("padding-mask-dtype", "attention_mask == 0")
def integer_padding_mask(fixed=False):
    x, keep = padded(), (torch.arange(4) < torch.tensor(LENS)[:, None]).long()
    return nn.MultiheadAttention(5, 1, batch_first=True)(
        x, x, x, key_padding_mask=keep == 0 if fixed else keep
    )


@case("attention-batch-first", "batch_first=True")
def attention_batch_first(fixed=False):
    x = padded()
    return nn.MultiheadAttention(5, 1, batch_first=fixed)(
        x, x, x, key_padding_mask=torch.zeros(3, 4, dtype=torch.bool)
    )


@case("sdpa-mask-shape", "mask[:, None, None, :]")
def sdpa_mask_rank(fixed=False):
    q, keep = torch.ones(3, 2, 4, 5), torch.ones(3, 4, dtype=torch.bool)
    return F.scaled_dot_product_attention(q, q, q, attn_mask=keep[:, None, None] if fixed else keep)


def ragged_ds(label=False):
    tf = get_tf()
    ds = tf.data.Dataset.from_generator(
        lambda: iter(ROWS), output_signature=tf.TensorSpec([None], tf.int64)
    )
    return ds.map(lambda r: (r, 0.5)) if label else ds


def record(steps):
    ex = get_tf().train.SequenceExample()
    for step in steps:
        ex.feature_lists.feature_list["beats"].feature.add().int64_list.value.extend(step)
    return ex.SerializeToString()


def parse(steps, spec):
    return get_tf().io.parse_single_sequence_example(
        record(steps), sequence_features={"beats": spec}
    )[1]["beats"]


@case("tf-batch-ragged", "padded_batch")
def tf_batch(fixed=False):
    return list(ragged_ds().padded_batch(3) if fixed else ragged_ds().batch(3))


@case("tf-ragged-rows", "tf.ragged.constant")
def tf_slices(fixed=False):
    tf = get_tf()
    return tf.data.Dataset.from_tensor_slices(tf.ragged.constant(ROWS) if fixed else ROWS)


@case("tf-padded-shapes", "([None], [])")
def tf_shapes_structure(fixed=False):
    return list(ragged_ds(True).padded_batch(3, padded_shapes=([None], []) if fixed else [None]))


@case("tf-padding-values", "one typed value a part")
def tf_values_dtype(fixed=False):
    tf = get_tf()
    return list(
        ragged_ds(True).padded_batch(
            3, padding_values=(tf.constant(-1, tf.int64), 0.0) if fixed else -1
        )
    )


@case("tf-pad-sparse", "tf.sparse.to_dense")
def tf_sparse(fixed=False):
    tf = get_tf()
    ds = tf.data.Dataset.from_tensor_slices([record([[1], [2]]), record([[3]])])
    ds = ds.map(
        lambda s: tf.io.parse_single_sequence_example(
            s, sequence_features={"beats": tf.io.VarLenFeature(tf.int64)}
        )[1]["beats"]
    )
    return list((ds.map(tf.sparse.to_dense) if fixed else ds).padded_batch(2))


@case("tf-unknown-rank", "tf.ensure_shape")
def tf_unknown_rank(fixed=False):
    tf = get_tf()
    ds = ragged_ds().map(lambda r: tf.py_function(lambda v: v + 1, [r], tf.int64))
    return list((ds.map(lambda r: tf.ensure_shape(r, [None])) if fixed else ds).padded_batch(3))


@case("parse-missing-list", "allow_missing=True")
def tf_missing_list(fixed=False):
    tf = get_tf()
    return parse([], tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=fixed))


@case("parse-spec-misplaced", "sequence_features")
def tf_spec_in_context(fixed=False):
    tf = get_tf()
    spec = {"beats": tf.io.FixedLenSequenceFeature([], tf.int64)}
    return tf.io.parse_single_sequence_example(
        record([[1]]), **{"sequence_features" if fixed else "context_features": spec}
    )


@case("tf-bucket-boundary", "exceed the longest row")
def tf_bucket_boundary(fixed=False):
    tf = get_tf()
    return list(
        ragged_ds().bucket_by_sequence_length(
            lambda r: tf.shape(r)[0], [3, 5 if fixed else 4], [2, 2, 2], pad_to_bucket_boundary=True
        )
    )


@case("keras-rank", "x[..., None]")
def keras_ndim(fixed=False):
    x = np.ones((3, 4), "float32")
    return get_keras().layers.LSTM(2)(x[..., None] if fixed else x)


@case("tf-object-array", "pad_sequences")
def tf_object_array(fixed=False):
    return get_tf().convert_to_tensor(
        get_keras().utils.pad_sequences(boxed(), dtype="float32", padding="post")
        if fixed
        else boxed()
    )


@case("keras-ragged", "pad_sequences")
def keras_cardinality(fixed=False):
    k = get_keras()
    model = k.Sequential([k.Input((None, 5)), k.layers.LSTM(2)])
    return model.predict(
        k.utils.pad_sequences(arrays(), dtype="float32") if fixed else arrays(), verbose=0
    )


@pytest.mark.parametrize(("run", "code", "advice"), CASES)
def test_names_the_cause_and_advises_the_cure(run, code, advice):
    with pytest.raises(Exception) as caught:
        run()
    (finding,) = sv.explain(caught.value).findings
    assert finding.code == code
    assert advice in finding.fix
    run(fixed=True)
