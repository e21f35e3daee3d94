"""SequenceExample records, read with no parse spec, and the spec that would parse them."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..optional import require
from ..wording import listed, shorten

_DTYPES = {"int64_list": "tf.int64", "float_list": "tf.float32", "bytes_list": "tf.string"}


class Records(NamedTuple):
    context: dict[str, list]  # name to one value a record
    feature_lists: dict[str, list]  # name to one list of steps a record
    parse_spec: str


def is_example(value: Any) -> bool:
    name = getattr(getattr(value, "DESCRIPTOR", None), "full_name", None)
    return isinstance(value, bytes) or name in ("tensorflow.SequenceExample", "tensorflow.Example")


def read(records: list) -> Records:
    examples = [_parsed(record, row) for row, record in enumerate(records)]
    list_names = sorted({name for e in examples for name in e.feature_lists.feature_list})
    context_names = sorted({name for e in examples for name in e.context.feature})
    if not list_names:
        raise ValueError(
            f"These records have no feature lists, only the features {listed(context_names)}: "
            "they are plain Examples, not SequenceExamples.\n"
            "Parse them with tf.io.parse_example, using tf.io.RaggedFeature for a feature that "
            "varies in length, and pass the result."
        )
    context, lists, context_spec, list_spec = {}, {}, {}, {}
    for name in context_names:
        features = [e.context.feature.get(name) for e in examples]
        size = _common_size(features)
        context[name] = [_values(feature, size) for feature in features]
        context_spec[name] = _spec(features, size, "FixedLenFeature", "")
    for name in list_names:
        # .get, because indexing a proto's map would add the name to the user's message.
        found = [e.feature_lists.feature_list.get(name) for e in examples]
        rows = [[] if row is None else list(row.feature) for row in found]
        features = [feature for row in rows for feature in row]
        size = _common_size(features)
        lists[name] = [[_values(feature, size) for feature in row] for row in rows]
        options = ", allow_missing=True" if any(row is None for row in found) else ""
        list_spec[name] = _spec(features, size, "FixedLenSequenceFeature", options)
    lines = ["context, sequences = tf.io.parse_single_sequence_example(", "    record,"]
    for keyword, specs in (("context_features", context_spec), ("sequence_features", list_spec)):
        entries = [f"        {name!r}: {spec}," for name, spec in specs.items()]
        lines += [f"    {keyword}={{", *entries, "    },"] if specs else []
    return Records(context, lists, "\n".join([*lines, ")"]))


def _parsed(record: Any, row: int) -> Any:
    if not is_example(record):
        raise TypeError(
            f"Row {row} is a {type(record).__name__}, among serialized records.\n"
            "A batch must hold SequenceExamples alone, or none."
        )
    kind = require("tensorflow").train.SequenceExample
    if isinstance(record, kind):
        return record
    from google.protobuf.message import DecodeError

    serialized = bytes(record) if isinstance(record, bytes) else record.SerializeToString()
    try:
        example = kind.FromString(serialized)
    except DecodeError:
        example = kind()
    # Stray bytes often decode without complaint, into fields that no SequenceExample has.
    example.DiscardUnknownFields()
    if serialized and not example.ListFields():
        raise ValueError(
            f"Row {row} is no record: {shorten(repr(serialized[:40]), 40)} does not decode as a "
            "SequenceExample.\nFor a TFRecord file, pass the records that "
            "tf.data.TFRecordDataset yields, not the file's bytes. For text, decode it to str "
            "or split it with tf.strings.split."
        )
    return example


def _held(feature: Any) -> Any:
    kind = None if feature is None else feature.WhichOneof("kind")
    return getattr(feature, kind).value if kind else []


def _common_size(features: list) -> int | None:
    sizes = {len(_held(feature)) for feature in features} or {1}
    return sizes.pop() or None if len(sizes) == 1 else None


def _values(feature: Any, size: int | None) -> Any:
    return _held(feature)[0] if size == 1 else list(_held(feature))


def _spec(features: list, size: int | None, fixed: str, options: str) -> str:
    kinds = {feature.WhichOneof("kind") for feature in features if feature is not None} - {None}
    dtypes = sorted(_DTYPES[kind] for kind in kinds) or ["tf.int64"]
    if len(dtypes) > 1:
        raise ValueError(
            f"One feature is stored both as {' and as '.join(dtypes)}, so no spec can parse it.\n"
            "Write each feature with one type in every step and record."
        )
    if size is None:
        return f"tf.io.RaggedFeature({dtypes[0]})"
    return f"tf.io.{fixed}({[size] if size > 1 else []}, {dtypes[0]}{options})"
