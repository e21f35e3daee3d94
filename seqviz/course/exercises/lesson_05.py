"""SequenceExamples and padded_batch."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake, Wrong
from .cases import ZEROS, Case

tf = require("tensorflow")

_LENGTHS = [[3, 1], [1, 2, 5], [4, 1, 7, 2, 2, 3, 5]]


def _dataset(rows: list[np.ndarray]) -> Any:
    return tf.data.Dataset.from_tensor_slices(tf.ragged.constant(rows, tf.int64)).map(tf.identity)


def _batches(answer: Any, rows: list[np.ndarray], names: tuple[str, ...] = ("tokens",)) -> Any:
    """Every tensor of every batch, under a name."""
    dataset = answer(_dataset(rows))
    if dataset is None or dataset is ...:
        return dataset
    if not isinstance(dataset, tf.data.Dataset):
        raise Wrong("wrong-type", f"Return the dataset itself, not a {type(dataset).__name__}.")
    if isinstance(dataset.element_spec, dict) and set(dataset.element_spec) == set(names):
        dataset = dataset.map(lambda batch: tuple(batch[name] for name in names))
    if (found := len(tf.nest.flatten(dataset.element_spec))) != len(names):
        words = f"Each batch should hold the {' and the '.join(names)}, but yours holds {found} "
        fix = " padded_batch gives no lengths: add them in a map." * (found < len(names))
        raise Wrong("wrong-type", f"{words}tensor{'s' * (found != 1)}.{fix}")
    batches = list(dataset.take(len(rows) + 1))
    if len(batches) != (wanted := -(-len(rows) // 3)):
        raise Wrong(
            "batch-count",
            f"{len(rows)} rows in batches of 3 should give {wanted}, but your dataset gives "
            f"{len(batches)}. Keep every row, batch once, and keep the smaller last batch.",
        )
    return {
        f"{name} of batch {number}": tensor
        for number, batch in enumerate(batches)
        for name, tensor in zip(names, tf.nest.flatten(batch), strict=True)
    }


def _widths(lengths: Any, **options: Any) -> list[int]:
    rows = [np.ones(length, np.int64) for length in lengths]
    return [batch.shape[1] for batch in _dataset(rows).padded_batch(2, **options)]


def _record_case(case: Case) -> dict[str, Any]:
    record = tf.train.SequenceExample()
    record.context.feature["activity"].int64_list.value.append(case.pick(4, 0, 6))
    for step in case.noise(3)[0].round(1):
        record.feature_lists.feature_list["motion"].feature.add().float_list.value.extend(step)
    return {"record": record.SerializeToString(deterministic=True)}


def _parse(record: Any, step: tuple[int, ...] = (3,), context: tuple[int, ...] = ()) -> Any:
    found, steps = tf.io.parse_single_sequence_example(
        record,
        {"activity": tf.io.FixedLenFeature(context, tf.int64)},
        {"motion": tf.io.FixedLenSequenceFeature(step, tf.float32)},
    )
    return steps["motion"].numpy(), found["activity"].numpy()


def _measured(dataset: Any, pad: Any) -> Any:
    measured = dataset.map(lambda tokens: (tokens, tf.shape(tokens)[0]))
    return measured.padded_batch(3, padding_values=(pad, None))


def _counted(dataset: Any, pad: int) -> Any:
    batches = dataset.padded_batch(3, padding_values=np.int64(pad))
    return batches.map(lambda tokens: (tokens, tf.math.count_nonzero(tokens, axis=1)))


EXERCISES = {
    "widths": Exercise(
        predict=True,
        lengths=[[3, 6, 2, 1, 4]],
        given=lambda case: {"lengths": case.lengths},
        solution=_widths,
        mistakes={
            "longest-overall": Mistake(
                lambda lengths: _widths(lengths, padded_shapes=[max(lengths)]),
                "That pads every batch to the longest row of the dataset. padded_batch looks "
                "only at the rows of one batch.",
            ),
            "remainder-dropped": Mistake(
                lambda lengths: _widths(lengths, drop_remainder=True),
                "Those two are right, but the fifth row makes a batch of its own, unless you "
                "pass drop_remainder=True.",
            ),
        },
    ),
    "parse": Exercise(
        lengths=[[2], [5], [1]],
        given=_record_case,
        call=lambda answer, record: answer(tf.constant(record)),
        solution=_parse,
        parts=["motion", "activity"],
        traps=[],
        mistakes={
            "scalar-step": Mistake(
                lambda record: _parse(record, step=()),
                "Your spec says one number a step, but each step holds three, so the parser "
                "refuses the record. Give the shape of one step: [3].",
            ),
            "context-vector": Mistake(
                lambda record: _parse(record, context=(1,)),
                "The shape [1] makes the activity a vector of one number. A scalar is [].",
            ),
        },
    ),
    "lengths": Exercise(
        lengths=_LENGTHS,
        given=lambda case: {"dataset": case._replace(trap=ZEROS).ids()},
        call=lambda answer, rows: _batches(answer, rows, ("tokens", "lengths")),
        solution=lambda dataset: _measured(dataset, np.int64(-1)),
        traps=[],
        mistakes={
            "zero-padding": Mistake("wrong-padding", "Pass padding_values."),
            "zeros-counted": Mistake(
                lambda dataset: _counted(dataset, 0),
                "The padding is 0, and the lengths count what is not 0, so a real id 0 is taken "
                "for padding. Pad with -1, and measure each row before it is padded.",
            ),
            "padding-counted": Mistake(
                lambda dataset: _counted(dataset, -1),
                "The tokens are right now. But the lengths still count what is not 0, which "
                "includes the padding. Measure each row before it is padded.",
            ),
            "untyped-padding": Mistake(
                lambda dataset: _measured(dataset, -1),
                "A plain -1 is int32, but the tokens are int64. Use tf.constant(-1, tf.int64).",
            ),
        },
    ),
    "fixed": Exercise(
        lengths=_LENGTHS,
        given=lambda case: {"dataset": case.ids()},
        call=_batches,
        solution=lambda dataset: dataset.map(lambda row: row[:4]).padded_batch(3, [4]),
        traps=[ZEROS],
        mistakes={
            "not-cut": Mistake(
                lambda dataset: dataset.padded_batch(3, [4]),
                "padded_batch never truncates: it raises DataLossError at the first row of more "
                "than 4 steps. Slice each row in a map first.",
            ),
            "not-fixed": Mistake(
                lambda dataset: dataset.map(lambda row: row[:4]).padded_batch(3),
                "Long rows are cut, but a batch of short rows comes out narrower than 4. Pass "
                "padded_shapes.",
            ),
            "wrong-end": Mistake(
                lambda dataset: dataset.map(lambda row: row[-4:]).padded_batch(3, [4]),
                "You keep the last 4 steps of a long row. Keep the first 4.",
            ),
        },
    ),
}
