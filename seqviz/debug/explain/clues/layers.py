"""The arguments of torch's recurrent layers, convolutions, embeddings and losses."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ....core.frameworks import is_a, to_numpy
from ....drawing.picture import Picture
from ....drawing.scene import Face, prose, stack
from ....drawing.views.grid import grid
from ..evidence import Evidence
from ..sketch import is_tensor, sketch
from . import Clue, Seen, sizes_quoted, tensors_among, where


def _steps(e: Evidence) -> Any:
    x = e.given["input"]
    return x.data if is_a(x, "PackedSequence") else x


def _extra_axes(e: Evidence) -> int:
    """How many axes the input has beyond rows, time and features."""
    flat = is_a(e.given["input"], "PackedSequence") or is_a(e.given["self"], "RNNCellBase")
    return _steps(e).ndim - (2 if flat else 3)


def rnn_input_not_tensor(e: Evidence) -> Clue:
    return not is_a(_steps(e), "Tensor") or _steps(e).is_nested


def rnn_given_ids(e: Evidence) -> Clue:
    return not _steps(e).is_floating_point() and _extra_axes(e) == -1


def rnn_extra_axes(e: Evidence) -> Clue:
    return _extra_axes(e) > 0


def rnn_other_dtype(e: Evidence) -> Clue:
    dtype = next(e.given["self"].parameters()).dtype
    return _steps(e).dtype != dtype and Seen(f"The weights are {dtype}, not {_steps(e).dtype}.")


def rnn_other_features(e: Evidence) -> Clue:
    size = e.given["self"].input_size
    wrong = _steps(e).shape[-1] != size or _extra_axes(e) < -1
    return wrong and Seen(f"The layer's input_size is {size}.")


def rnn_features_first(e: Evidence) -> Clue:
    swapped = _steps(e).ndim == 3 and _steps(e).shape[1] == e.given["self"].input_size
    return swapped and rnn_other_features(e)


def rnn_no_feature_axis(e: Evidence) -> Clue:
    lacking = _steps(e).ndim == 1 or (_extra_axes(e) < 0 and e.given["self"].input_size == 1)
    return lacking and rnn_other_features(e)


def rnn_given_lengths(e: Evidence) -> Clue:
    state = e.given["hx"]
    return state.ndim == 1 if is_tensor(state) else type(state[0]) is int


def rnn_state_fits_other_axis(e: Evidence) -> Clue:
    rnn, x, state = e.given["self"], e.given["input"], e.given["hx"]
    rows = (state[0] if type(state) is tuple else state).shape[1]
    return not rnn.batch_first and x.ndim == 3 and x.shape[0] == rows != x.shape[1]


def rnn_other_state(e: Evidence) -> Clue:
    rnn, x, state = e.given["self"], e.given["input"], e.given["hx"]
    if is_a(x, "PackedSequence"):
        rows: tuple[int, ...] = (int(x.batch_sizes[0]),)
    elif is_a(rnn, "RNNCellBase"):
        rows = tuple(x.shape[:-1])
    else:
        rows = (x.shape[0 if rnn.batch_first else 1],) if x.ndim == 3 else ()
    if is_a(rnn, "RNNBase"):
        rows = (rnn.num_layers * (1 + rnn.bidirectional), *rows)
    wanted = [(*rows, getattr(rnn, "proj_size", 0) or rnn.hidden_size)]
    wanted += [(*rows, rnn.hidden_size)] * is_a(rnn, "LSTM", "LSTMCell")
    parts = state if type(state) in (tuple, list) else [state]
    fits = state is None or (
        is_tensor(state) == (len(wanted) == 1)
        and all(is_a(part, "Tensor") for part in parts)
        and [tuple(part.shape) for part in parts] == wanted
        and ("type" not in e.message or all(part.dtype == _steps(e).dtype for part in parts))
    )
    what = f"a pair of shapes {wanted[0]} and {wanted[1]}" if wanted[1:] else f"shape {wanted[0]}"
    return not fits and Seen(f"This layer and batch need {what}, as {_steps(e).dtype}.")


def ids_out_of_range(e: Evidence) -> Clue:
    ids, size = np.atleast_2d(to_numpy(e.given["input"])), len(e.given["weight"])
    bad = (ids < 0) | (ids >= size)
    rows = where(row.any() for row in bad) if e.given["input"].ndim > 1 else ()

    def draw() -> Picture:
        shown = (rows or (0,))[:8]
        start = max(0, int(bad[shown[0]].argmax()) - 16)
        times = range(start, min(start + 24, ids.shape[1]))
        faces: list[list[Face | None]] = [
            [Face(str(ids[r, t]), "fault" if bad[r, t] else r, marked=bad[r, t]) for t in times]
            for r in shown
        ]
        cells = grid(faces, [f"#{r}" for r in shown], [f"t{t}" for t in times])
        return Picture(stack(prose(f"The first ids outside 0 to {size - 1}", "heading"), cells))

    text = f"The table has ids 0 to {size - 1}, but the batch holds "
    text += f"{sketch(np.unique(ids[bad]).tolist())}."
    return bool(bad.any()) and Seen(text, rows, draw if ids.ndim == 2 else None)


def transformer_time_first(e: Evidence) -> Clue:
    return not e.given["self"].batch_first and len(e.given["src"]) == len(e.given["tgt"])


def classes_last(e: Evidence) -> Clue:
    return e.given["input"].ndim == 3 and e.given["input"].shape[:2] == e.given["target"].shape


def labels_other_width(e: Evidence) -> Clue:
    """Logits and labels that were flattened from (batch, time), with one batch and two times."""
    flat, labels = e.given["input"], len(e.given["target"])
    for name, logits in tensors_among(e.nearby | e.operands).items():
        if logits.ndim == 3 and logits.numel() == flat.numel() and not labels % len(logits):
            widths = f"{logits.shape[1]} steps, and the labels {labels // len(logits)}"
            return labels > len(logits) and Seen(f"Here {name} has {widths}.")
    return False


def conv_features_last(e: Evidence) -> Clue:
    return e.given["input"].shape[-1] == e.given["self"].in_channels


def beyond_positions(e: Evidence) -> Clue:
    if not any(re.search(r"^(pe|wpe|pos)$|^pos_|position", word) for word in e.words):
        return False
    if call := next((call for call in e.calls if call.name == "embedding"), None):
        last, size = int(call.values["input"].max()), len(call.values["weight"])
        return last >= size and Seen(f"The table has {size} positions, and {last + 1} are needed.")
    size, width = sorted(sizes_quoted(e))
    shapes = [x.shape for x in tensors_among(e.operands).values() if x.ndim == 3]
    table = [s for s in shapes if size in s[:2] and 1 in s[:2]]
    wide = [s for s in shapes if width in s[:2]]
    return bool(table and wide) and Seen(f"The table has {size} positions, and {width} are needed.")
