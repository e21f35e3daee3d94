import tensorflow as tf


def zeroed(embedding, lstm, ids):
    return lstm(tf.where(ids[..., None] > 0, 8 * embedding(ids), 0))


def padder(**changed):
    options = {"dtype": "float32", "padding": "post", "truncating": "post", **changed}
    return lambda rows, width: tf.keras.utils.pad_sequences(rows, **{"maxlen": width, **options})


def count(mask):
    return tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)


def last(out, lengths):
    return tf.gather(out, lengths - 1, batch_dims=1)


ANSWERS = {
    "06/repair": [
        ("mask-lost", lambda embedding, lstm, ids: lstm(8 * embedding(ids))),
        ("unscaled", lambda embedding, lstm, ids: lstm(embedding(ids), mask=ids > 0)),
        ("inverted", lambda embedding, lstm, ids: lstm(8 * embedding(ids), mask=ids < 1)),
        ("zeroed", zeroed),
    ],
    "06/pad": [
        ("correct", padder()),
        ("defaults", padder(dtype="int32", padding="pre", truncating="pre")),
        ("integers", padder(dtype="int64")),
        ("left-side", padder(padding="pre")),
        ("wrong-end", padder(truncating="pre")),
        ("not-fixed", padder(maxlen=None)),
        ("wrong-dtype", padder(dtype=float)),
    ],
    "06/last_output": [
        ("correct", lambda out, mask: last(out, count(mask))),
        ("correct", lambda out, mask: tf.reverse_sequence(out, count(mask), 1, 0)[:, 0]),
        ("last-column", lambda out, mask: out[:, -1]),
        ("off-by-one", lambda out, mask: last(out, count(mask) + 1)),
        ("booleans-summed", lambda out, mask: last(out, tf.reduce_sum(mask, axis=1))),
        ("every-pair", lambda out, mask: tf.gather(out, count(mask) - 1, axis=1)),
        ("real-zeros-ignored", lambda out, mask: last(out, count(out[..., 0] != 0))),
        ("values-assumed", lambda out, mask: tf.reduce_max(out, axis=1)),
        ("wrong-type", lambda out, mask: last(out, count(mask)).numpy()),
    ],
}
