"""SequenceExamples and padded_batch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake, Wrong
from .cases import ZEROS, Case
from .wording import count, numbers, places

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
        words = f"Each batch should hold the {' and the '.join(names)}, but yours holds "
        words += f"{count(found, 'tensor')}."
        if found < len(names):
            words += " padded_batch gives no lengths: add them in a map."
        raise Wrong("wrong-type", words)
    batches = list(dataset.take(len(rows) + 1))
    if len(batches) != (wanted := -(-len(rows) // 3)):
        raise Wrong(
            "batch-count",
            f"In batches of 3, these rows make {count(wanted, 'batch')}, but your dataset gives "
            f"{'more' if len(batches) > len(rows) else len(batches)}. Keep every row, batch once, "
            "and keep the last batch even if it is smaller.",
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


def _groups(rows: list[Any], size: int) -> Iterator[tuple[str, list[Any]]]:
    """Each batch's rows, after the words that say which they are."""
    for start in range(0, len(rows), size):
        group = rows[start : start + size]
        which = places("row", range(start, start + len(group)))
        yield f"Batch {start // size} holds {which}", group


def _widths_working(lengths: list[int]) -> Iterator[str]:
    for which, group in _groups(lengths, 2):
        yield f"{which}. Of the lengths {group}, the largest is its width: {max(group)}."


def _parse_working(record: bytes) -> Iterator[str]:
    motion, activity = _parse(record)
    yield f'The context holds one int64 under "activity": {activity}. A scalar has the shape [].'
    yield f'The feature list "motion" holds {count(len(motion), "step")}: {numbers(motion)}.'
    yield f"One step has the shape [3], and together they have the shape {motion.shape}."


def _lengths_working(rows: list[np.ndarray]) -> Iterator[str]:
    for which, group in _groups(rows, 3):
        lengths = [len(row) for row in group]
        yield f"{which}. Counting every id, 0 too, the lengths are {lengths}."
        yield f"Then -1 fills each row to {max(lengths)}."


def _fixed_working(rows: list[np.ndarray]) -> Iterator[str]:
    for which, group in _groups(rows, 3):
        yield f"{which}:"
        for row in group:
            kept = row[:4].tolist()
            change = "is cut to" if len(row) > 4 else f"gets {count(4 - len(row), 'pad')}:"
            yield f"    {numbers(row)} {change} {kept + [0] * (4 - len(kept))}"


EXERCISES = {
    "widths": Exercise(
        predict=True,
        lengths=[[3, 6, 2, 1, 4], [5, 1, 3]],
        given=lambda case: {"lengths": case.lengths},
        solution=_widths,
        working=_widths_working,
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
        random_cases=3,
        given=_record_case,
        call=lambda answer, record: answer(tf.constant(record)),
        solution=_parse,
        working=_parse_working,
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
        random_cases=5,
        rows=(2, 7),
        given=lambda case: {"dataset": case.with_traps([ZEROS]).ids()},
        call=lambda answer, rows: _batches(answer, rows, ("tokens", "lengths")),
        solution=lambda dataset: _measured(dataset, np.int64(-1)),
        working=_lengths_working,
        traps=[],
        mistakes={
            "zero-padding": Mistake(
                lambda dataset: _measured(dataset, None),
                "The lengths are right, but the padding is 0. Pass padding_values.",
            ),
            "zeros-counted": Mistake(
                lambda dataset: _counted(dataset, 0),
                "The padding is 0, and the lengths count what is not 0, so a real id 0 is taken "
                "for padding. Pad with -1, and measure each row before it is padded.",
            ),
            "padding-counted": Mistake(
                lambda dataset: _counted(dataset, -1),
                "The tokens are right now. But the lengths still count what is not 0, which "
                "takes in padding and leaves out a real 0. Measure each row before it is padded.",
            ),
            "untyped-padding": Mistake(
                lambda dataset: _measured(dataset, -1),
                "A plain -1 is int32, but the tokens are int64. Use tf.constant(-1, tf.int64).",
            ),
        },
    ),
    "fixed": Exercise(
        lengths=_LENGTHS,
        random_cases=5,
        rows=(2, 7),
        given=lambda case: {"dataset": case.ids()},
        call=_batches,
        solution=lambda dataset: dataset.map(lambda row: row[:4]).padded_batch(3, [4]),
        working=_fixed_working,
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
