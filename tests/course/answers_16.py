import keras
import tensorflow as tf


def by_keras(logits, tags, weights):
    return keras.metrics.SparseCategoricalAccuracy()(tags, logits, tf.cast(weights, tf.float32))


def real(tags, lengths):
    return tf.sequence_mask(lengths, tags.shape[1], tf.float32)


def of_rows(logits, tags, lengths):
    right = keras.metrics.sparse_categorical_accuracy(tags, logits) * real(tags, lengths)
    return tf.reduce_mean(tf.reduce_sum(right, 1) / tf.cast(lengths, tf.float32))


def compiling(reduction="mean_with_sample_weight", ignore_class=None, **metrics):
    loss = keras.losses.SparseCategoricalCrossentropy(True, ignore_class, reduction)
    return lambda model: model.compile("adam", loss, **metrics)


def differs_from_neighbour(word_of, shift):
    neighbour = tf.roll(tf.pad(word_of, [[0, 0], [0, 1]], constant_values=-1), shift, 1)[:, :-1]
    return tf.where((word_of != neighbour) & (word_of != -1), 1.0, 0.0)


ANSWERS = {
    "16/accuracy": [
        ("correct", lambda logits, tags, lengths: by_keras(logits, tags, real(tags, lengths))),
        ("padding-counted", lambda logits, tags, _: by_keras(logits, tags, tf.ones_like(tags))),
        ("real-zeros-ignored", lambda logits, tags, _: by_keras(logits, tags, tags != 0)),
        ("mean-of-means", of_rows),
    ],
    "16/compile": [
        ("correct", compiling(weighted_metrics=["sparse_categorical_accuracy"])),
        ("defaults", compiling("sum_over_batch_size", metrics=["accuracy"])),
        ("unweighted-metric", compiling(metrics=["accuracy"])),
        ("divided-by-width", compiling("mean", weighted_metrics=["accuracy"])),
        ("real-zeros-ignored", compiling("mean", ignore_class=0, weighted_metrics=["accuracy"])),
        ("wrong-metrics", compiling()),
        ("not-compiled", lambda model: None),
    ],
    "16/pieces": [
        ("correct", lambda word_of: differs_from_neighbour(word_of, -1)),
        ("first-piece", lambda word_of: differs_from_neighbour(word_of, 1)),
        ("every-piece", lambda word_of: tf.cast(word_of != -1, tf.float32)),
    ],
}
