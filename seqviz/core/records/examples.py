"""Read TensorFlow's SequenceExample records: each feature list is a field."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..frameworks import sequence_examples
from ..reading import Batch, ReadOptions
from ..sequences.containers import read_field
from .entries import context_line
from .names import named
from .paths import matching

_ONE_STEP = (
    "Each record holds one step of several values. If those values are the sequence, parse the "
    "batch with tf.io.RaggedFeature and show feature.merge_dims(1, 2)."
)


def read_examples(rows: list, lengths: Any, how: ReadOptions) -> Batch:
    if how.documents is not None or how.roles is not None:
        raise TypeError(
            "documents= and roles= do not apply to SequenceExamples.\nParse them first."
        )
    records = sequence_examples.read(rows)
    lists = {(name,): value for name, value in records.feature_lists.items()}
    if isinstance(lengths, str):
        context = {(name,): value for name, value in records.context.items()}
        lengths = context[matching(context, lengths, "lengths")[0]]
    fields = []
    for path in list(lists) if how.key is None else matching(lists, how.key, "key"):
        field, name = read_field(lists[path], lengths, how, unpadded=True), named(path[0])
        precedence = 0 if name.role == "values" else 1 + name.is_target
        fields.append(
            replace(field, path=path, name=path[0], traits=name.traits, precedence=precedence)
        )
    if all((field.layout.lengths == 1).all() and field.step_shapes != {()} for field in fields):
        fields = [field.noting(_ONE_STEP) for field in fields]
    lines = tuple(context_line(name, values) for name, values in records.context.items())
    return Batch(fields, lines, records.parse_spec)
