import tensorflow as tf


def parser(step, context=(), dtype=tf.float32, order=1):
    def parse(record):
        found, steps = tf.io.parse_single_sequence_example(
            record,
            context_features={"activity": tf.io.FixedLenFeature(context, tf.int64)},
            sequence_features={"motion": tf.io.FixedLenSequenceFeature(step, dtype)},
        )
        return (steps["motion"], found["activity"])[::order]

    return parse


def measure(dataset):
    return dataset.map(lambda row: (row, tf.size(row)))


def count_nonzero(batches):
    return batches.map(lambda x: (x, tf.reduce_sum(tf.cast(x != 0, tf.int32), 1)))


MINUS_ONE = tf.constant(-1, tf.int64)


def as_record(tokens):
    return {"tokens": tokens, "lengths": tf.math.count_nonzero(tokens + 1, axis=1)}


ANSWERS = {
    "05/widths": [
        ("longest-overall", [6, 6, 6]),
        ("remainder-dropped", [6, 2]),
        ("wrong-values", [2, 4, 6]),
        ("wrong-values", [6, 3, 4]),
    ],
    "05/parse": [
        ("scalar-step", parser([])),
        ("context-vector", parser([3], context=[1])),
        ("swapped", parser([3], order=-1)),
        ("exception", parser([3], dtype=tf.int64)),
    ],
    "05/lengths": [
        ("zeros-counted", lambda d: count_nonzero(d.padded_batch(3))),
        ("padding-counted", lambda d: count_nonzero(d.padded_batch(3, [None], MINUS_ONE))),
        ("zero-padding", lambda d: measure(d).padded_batch(3)),
        ("untyped-padding", lambda d: measure(d).padded_batch(3, padding_values=(-1, 0))),
        ("wrong-type", lambda d: d.padded_batch(3, [None], MINUS_ONE)),
        ("correct", lambda d: d.padded_batch(3, [None], MINUS_ONE).map(as_record)),
    ],
    "05/fixed": [
        ("not-cut", lambda d: d.padded_batch(3, padded_shapes=[4])),
        ("not-fixed", lambda d: d.padded_batch(3).map(lambda x: x[:, :4])),
        ("wrong-end", lambda d: d.map(lambda row: row[-4:]).padded_batch(3, [4])),
        ("batch-count", lambda d: d.map(lambda row: row[:4]).padded_batch(3, [4]).repeat()),
        ("wrong-type", lambda d: next(iter(d.padded_batch(3)))),
        ("correct", lambda d: d.ragged_batch(3).map(lambda x: x.to_tensor(shape=[None, 4]))),
    ],
}
