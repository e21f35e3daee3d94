"""tf.data, SequenceExample and Keras."""

from __future__ import annotations

import re
import sys
from typing import Any

import numpy as np

from ....core.frameworks import is_a, to_numpy
from ....drawing.show import show
from ..evidence import Evidence
from ..sketch import is_tensor, sketch
from . import Clue, Seen, about_images, listing, named
from .rows import ragged, row_lengths

RECURRENT = "RNN", "Bidirectional"


def ragged_in_tensorflow(e: Evidence) -> Clue:
    if "inhomogeneous" in e.message:  # NumPy's words, which a traced function passes on
        return bool(e.words & {"constant", "convert_to_tensor"}) and ragged(e)
    return ("in both shapes" not in e.message or "= Pack[" in e.message) and ragged(e)


def unparsed_records(e: Evidence) -> Clue:
    spec = e.given["input_dataset"].element_spec
    return spec.dtype.name == "string" and spec.shape.rank == 0 and not bad_batch_size(e)


def bad_batch_size(e: Evidence) -> Clue:
    size = e.given["batch_size"]
    return not is_tensor(size) and not (isinstance(size, int | np.integer) and size > 0)


def reading_padding_values(e: Evidence) -> Clue:
    accepted = vars(e.receiver)  # each argument is stored once it has been read
    return "_padding_values" not in accepted and (
        "_padded_shapes" in accepted
        or any(call.name.startswith("_padding_value") for call in e.calls)
    )


def bad_buckets(e: Evidence) -> Clue:
    bounds, sizes = e.given["bucket_boundaries"], e.given["bucket_batch_sizes"]
    return np.shape(sizes) != (len(bounds) + 1,) or np.array([*bounds, *sizes]).dtype == float


def _first_record(e: Evidence) -> Any:
    serialized = next(call.values["serialized"] for call in e.calls if "serialized" in call.values)
    records = np.array(to_numpy(serialized) if is_tensor(serialized) else serialized, object)
    return sys.modules["tensorflow"].train.SequenceExample.FromString(records.flat[0])


def record_contents(e: Evidence) -> Seen:
    record = _first_record(e)
    context, lists = sorted(record.context.feature), sorted(record.feature_lists.feature_list)
    text = f"The first record's context has {sketch(context)}, and its lists are {sketch(lists)}."
    return Seen(text, draw=lambda: show([record]))


def has_feature_lists(e: Evidence) -> Clue:
    key = re.search(r"Feature: (\S+)", e.message)
    return not key or (key[1] in _first_record(e).feature_lists.feature_list and record_contents(e))


def parser_result(e: Evidence) -> Clue:
    return bool(e.words & {"parse_sequence_example", "parse_single_sequence_example"})


def in_tf_mask(e: Evidence) -> Clue:
    arrays = {name: x for name, x in e.operands.items() if is_tensor(x)}
    # The message quotes the mask's shape, and the same with one more axis.
    shapes = (",".join(map(str, x.shape)) for x in named(arrays, "mask").values())
    fits = any(f"[{shape}]" in e.message and f"[{shape}," in e.message for shape in shapes)
    return fits and not about_images(e) and Seen(listing(arrays))


def ragged_samples(e: Evidence) -> Clue:
    """Keras says the same when x and y differ in size, which is not our business."""
    sizes = re.search(r"'x' sizes: (.*)", e.message)
    return len(set(sizes[1].split(", "))) > 1 and ragged(e) if sizes else row_lengths(e)


def in_keras_rnn(e: Evidence) -> Clue:
    for call in e.calls:
        layer: Any = call.values.get("self")
        if is_a(layer, *RECURRENT) and call.name == "Layer.__call__":
            return Seen(listing({f"the input of {layer.name!r}": call.values["args"][0]}))
    if re.search(r"Arguments received by (LSTM|GRU|SimpleRNN)", e.message):
        return True  # under fit or predict, the layer's frames are gone
    # A model checks its input's shape before any layer sees it.
    return bool(re.search("Invalid input shape|expected shape=", e.message) and _inner_rnns(e))


def _inner_rnns(e: Evidence) -> list[Any]:
    """The recurrent layers of the models that were running."""
    models = [call.values["self"] for call in e.calls if is_a(call.values.get("self"), "Model")]
    return [layer for model in models for layer in model._layers if is_a(layer, *RECURRENT)]


def in_keras_embedding(e: Evidence) -> Clue:
    # In fit and predict the frames are a compiled graph's, and only the node's name is left.
    return any(call.name == "Embedding.call" for call in e.calls) or "/embedding" in e.message


def keras_mask_misshapen(e: Evidence) -> Clue:
    return tuple(e.given["attention_mask"].shape) == tuple(e.given["value"].shape[:2])


def after_keras_rnn(e: Evidence) -> Clue:
    """A recurrent layer was given the last state of another."""
    call = next(c for c in reversed(e.calls) if c.name == "Layer.__call__")
    source = getattr(call.values["args"][0], "_keras_history", [])[:1]
    return in_keras_rnn(e) and any(
        is_a(layer, *RECURRENT) and layer.built and not layer.return_sequences
        for layer in (*source, *_inner_rnns(e), *e.nearby.values())
        if layer is not call.values["self"]
    )


def not_images(e: Evidence) -> Clue:
    """Two shapes of (height, width, channels), whose widths differ, are those of images."""
    widths = re.findall(r"\[\d+,(\d+),[134]\]", e.message)
    return len(set(widths)) < 2
