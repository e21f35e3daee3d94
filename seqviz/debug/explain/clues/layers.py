"""The arguments of torch's recurrent layers, convolutions, embeddings and losses."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ....core.frameworks import is_a, to_numpy
from ....core.wording import listed
from ....drawing.show import show
from ..evidence import Evidence
from ..sketch import is_tensor
from . import Clue, Seen, sizes_quoted, tensors_among, where


def _steps(e: Evidence) -> Any:
    x = e.input
    return x.data if is_a(x, "PackedSequence") else x


def _extra_axes(e: Evidence) -> int:
    """How many axes the input has beyond rows, time and features."""
    flat = is_a(e.input, "PackedSequence") or is_a(e.receiver, "RNNCellBase")
    return _steps(e).ndim - (2 if flat else 3)


def rnn_input_not_tensor(e: Evidence) -> Clue:
    return not is_a(_steps(e), "Tensor") or _steps(e).is_nested


def rnn_given_ids(e: Evidence) -> Clue:
    return not _steps(e).is_floating_point() and _extra_axes(e) == -1


def rnn_extra_axes(e: Evidence) -> Clue:
    return _extra_axes(e) > 0


def rnn_other_dtype(e: Evidence) -> Clue:
    dtype = next(e.receiver.parameters()).dtype
    return _steps(e).dtype != dtype and Seen(f"The weights are {dtype}, not {_steps(e).dtype}.")


def rnn_other_features(e: Evidence) -> Clue:
    size = e.receiver.input_size
    wrong = _steps(e).shape[-1] != size or _extra_axes(e) < -1
    return wrong and Seen(f"The layer's input_size is {size}.")


def rnn_features_first(e: Evidence) -> Clue:
    swapped = _steps(e).ndim == 3 and _steps(e).shape[1] == e.receiver.input_size
    return swapped and rnn_other_features(e)


def rnn_no_feature_axis(e: Evidence) -> Clue:
    lacking = _steps(e).ndim == 1 or (_extra_axes(e) < 0 and e.receiver.input_size == 1)
    return lacking and rnn_other_features(e)


def rnn_given_lengths(e: Evidence) -> Clue:
    state = e.given["hx"]
    return state.ndim == 1 if is_tensor(state) else type(state[0]) is int


def rnn_state_fits_other_axis(e: Evidence) -> Clue:
    shape, state = e.input.shape, e.given["hx"]
    rows = (state[0] if type(state) is tuple else state).shape[1]
    return not e.receiver.batch_first and len(shape) == 3 and shape[0] == rows != shape[1]


def rnn_other_state(e: Evidence) -> Clue:
    rnn, x, state = e.receiver, e.input, e.given["hx"]
    if is_a(x, "PackedSequence"):
        rows = [int(x.batch_sizes[0])]
    else:
        rows = list(x.shape[:-1])
        if is_a(rnn, "RNNBase"):
            del rows[-1 if rnn.batch_first else 0]  # time
    if is_a(rnn, "RNNBase"):
        rows.insert(0, rnn.num_layers * (1 + rnn.bidirectional))
    wanted = [(*rows, getattr(rnn, "proj_size", 0) or rnn.hidden_size)]
    if is_a(rnn, "LSTM", "LSTMCell"):
        wanted.append((*rows, rnn.hidden_size))
    parts = state if len(wanted) == 2 else [state]
    given = [x.shape for x in parts if is_a(x, "Tensor") and x.dtype == _steps(e).dtype]
    text = (
        f"This layer and batch need shape {' and '.join(map(str, wanted))}, as {_steps(e).dtype}."
    )
    return state is not None and given != wanted and Seen(text)


def ids_out_of_range(e: Evidence) -> Clue:
    ids, size = np.atleast_2d(to_numpy(e.input)), len(e.given["weight"])
    bad = (ids < 0) | (ids >= size)
    row, step, *_ = np.argwhere(bad)[0].tolist()
    near: dict[str, Any] = {"rows": slice(row, row + 4), "times": slice(max(step - 8, 0), step + 8)}
    text = f"The table has ids 0 to {size - 1}, but the batch holds {listed(np.unique(ids[bad]))}."
    rows = where(map(np.any, bad)) if e.input.ndim > 1 else ()
    return Seen(text, rows, lambda: show(list(ids), view="ragged", **near))


def transformer_time_first(e: Evidence) -> Clue:
    return not e.receiver.batch_first and len(e.given["src"]) == len(e.given["tgt"])


def classes_last(e: Evidence) -> Clue:
    return e.input.ndim == 3 and e.input.shape[:2] == e.given["target"].shape


def labels_other_width(e: Evidence) -> Clue:
    """Logits and labels that were flattened from (batch, time), with one batch and two times."""
    flat, labels = e.input, len(e.given["target"])
    for name, logits in tensors_among(e.nearby | e.operands).items():
        if logits.ndim == 3 and logits.numel() == flat.numel() and not labels % len(logits):
            widths = f"{logits.shape[1]} steps, and the labels {labels // len(logits)}"
            return labels > len(logits) and Seen(f"Here {name} has {widths}.")
    return False


def conv_features_last(e: Evidence) -> Clue:
    return e.input.shape[-1] == e.receiver.in_channels


def beyond_positions(e: Evidence) -> Clue:
    if not any(re.search(r"^(pe|wpe|pos)$|^pos_|position", word) for word in e.words):
        return False
    if call := next((call for call in e.calls if call.name == "embedding"), None):
        size, width = len(call.values["weight"]), int(call.values["input"].max()) + 1
    else:
        size, width = sorted(sizes_quoted(e))
        if not any({1, size} == set(x.shape[:2]) for x in tensors_among(e.operands).values()):
            return False
    return width > size and Seen(f"The table has {size} positions, and {width} are needed.")
