"""The likely cause of a fault, from the pattern of the trials and the layer where it starts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .comparing import Comparison, Difference
from .layers import Culprit
from .plans import Row
from .rebuilding import is_a
from .trials import AGAIN, ALONE, FRESH, ORDER, PADS, WIDER


class Cause(NamedTuple):
    why: str
    fix: str


_PACK = "pack its input with pack_padded_sequence"
CAUSES = {
    "dropout": Cause(
        "A layer is in training mode, so this is probably dropout.",
        "Call model.eval() first (in Keras, pass training=False).",
    ),
    "random": Cause(
        "Probably dropout, sampling, or a state carried from one call to the next.",
        "Call model.eval() first (in Keras, pass training=False), and reset any state.",
    ),
    "unsorted": Cause(
        "Probably the rows were sorted by length and not put back.",
        "Pack with enforce_sorted=False, or undo the sort by indexing with order.argsort().",
    ),
    "mixed": Cause(
        "Rows are mixed. Probably a layer takes the batch axis for time, or a reshape crosses rows.",
        "Check batch_first on each RNN and attention layer. Transpose before you reshape: h_n is "
        "(layers x directions, batch, hidden). Lengths and targets must travel in the batch.",
    ),
    "inverted": Cause(
        "The padding counts and real steps do not, so a mask is probably inverted.",
        "key_padding_mask is True on padding. attention_mask, a Keras mask and the mask of "
        "scaled_dot_product_attention are True on real steps.",
    ),
    "nan": Cause(
        "Padding brings in NaN. Probably a softmax has every key masked, or NaN is multiplied by 0.",
        "Overwrite the pad steps with masked_fill between layers: multiplying leaves a NaN in place.",
    ),
    "statistics": Cause(
        "Even the row with no padding moves, so something probably takes statistics over the batch.",
        "If it is batch normalisation, call model.eval() first. Otherwise reduce over each row alone.",
    ),
    "keras": Cause(
        "Probably no mask reaches a layer: none was made, or one such as Conv1D or Lambda dropped it.",
        "Make one with Masking or Embedding(mask_zero=True), and pass mask= after a layer that drops it.",
    ),
    "loss": Cause(
        "The loss probably counts pad steps, in its sum or in its divisor.",
        "Average over real steps only: set ignore_index, or take loss[mask].mean().",
    ),
    "divisor": Cause(
        "Each row is scaled by its share of real steps, so a mean probably divides by the width.",
        "Divide the masked sum by lengths.",
    ),
    "left": Cause(
        "The padding is on the left. Probably positions, packing or an index such as lengths - 1 "
        "assume it is on the right, or a layer reads it first.",
        "Pad on the right, or mask it and take positions from the mask: "
        "(mask.cumsum(1) - 1).clamp(min=0).",
    ),
    "backward": Cause(
        "Largest next to the padding, fading towards t0: something probably reads it backwards.",
        f"If this is a bidirectional RNN, {_PACK}.",
    ),
    "edge": Cause(
        "Only steps near the padding move, so a convolution or pooling window probably reaches into it.",
        "Zero the pad steps before every convolution, not only the first: a bias makes them non-zero.",
    ),
    "norm": Cause(
        "This layer probably normalises over time, pad steps included.",
        "Normalise each step by itself, or take the statistics over real steps only. For a "
        "pretrained model, batch rows of one length.",
    ),
    "attention": Cause(
        "Probably attention, or a mean over time, takes in the pad steps.",
        "Pass a boolean padding mask (a float mask is added to the scores), and fill the scores "
        "with -inf before the softmax.",
    ),
    "state": Cause(
        "The RNN probably runs on through the padding, and its last state or last column is used.",
        f"Use h_n and {_PACK}, or gather each row's output at lengths - 1.",
    ),
    "summary": Cause(
        "Probably the last column, or a mean, max or softmax over time, takes in pad steps.",
        "Gather at lengths - 1 instead of [:, -1]. Mask before pooling: with 0 for a sum, which "
        "you divide by lengths, and with -inf for a max or softmax.",
    ),
}


def owner(comparison: Comparison, difference: Difference) -> Row | None:
    """The other row, if any, whose output this row got in the batch."""
    first, _ = difference.values
    tolerance = comparison.tolerance(difference)
    for other in comparison.rows.get(ALONE, ()):
        if other.output is difference.output and other.row != difference.row:
            expected, steps = other.values[1], min(len(first), len(other.values[1]))
            if steps and not tolerance.excess(first[:steps], expected[:steps]).any():
                return None if tolerance.discrete else other.row
    return None


def likely_cause(comparison: Comparison, moved: list[Difference], culprit: Culprit | None) -> Cause:
    return CAUSES[_diagnose(comparison, moved, culprit)]


def _diagnose(comparison: Comparison, moved: list[Difference], culprit: Culprit | None) -> str:
    trials, kind = comparison.trials, moved[0].output.kind
    layers = list(trials.watch.ran.values())
    if comparison.moved(AGAIN):
        training = [m for m in layers if getattr(m, "training", False) is True]
        drops = any("Dropout" in type(m).__name__ or getattr(m, "dropout", 0) for m in training)
        return "dropout" if drops else "random"
    if comparison.moved(ORDER):
        return "unsorted" if all(owner(comparison, d) for d in moved) else "mixed"
    longest = max(row.length for row in trials.base.rows)
    full = [d for d in comparison.rows.get(ALONE, ()) if d.row.length == longest]
    if _ignores_real_steps(comparison):
        return "inverted"
    if any((a != a).sum() > (b != b).sum() for a, b in (d.values for d in moved)):
        return "nan"
    if longest == trials.base.width and any(d.sizes.any() for d in full):
        return "statistics"
    layer = type(culprit.layer).__name__.lower() if culprit and culprit.through != "input" else ""
    if kind == "whole":
        return "loss"
    if all(_is_rescaled(d) for d in moved):
        return "divisor"
    if "norm" in layer:
        return "norm"
    if any(is_a(m, "keras", "Layer") for m in layers) and "conv" not in layer:
        return "keras"
    if trials.caller.sample.main.left and "attention" not in layer:
        return "left"
    if culprit and culprit.through == "state":
        return "state"
    if "conv" in layer:
        return "edge"
    if culprit and getattr(culprit.layer, "bidirectional", False):
        return "backward"
    if culprit and any(word in layer + culprit.name for word in ("att", "transformer", "encoderl")):
        return "attention"
    if kind == "rows":
        return "summary"
    sizes = max(moved, key=lambda d: len(d.sizes)).sizes
    reached = sizes[sizes > 0]
    if sizes[0] == 0 and reached[0] > reached.max() / 100:
        return "edge"
    return "backward" if sizes[-1] > 3 * sizes[: len(sizes) // 2 + 1].max() else "attention"


def _ignores_real_steps(comparison: Comparison) -> bool:
    """A row with no padding gets NaN or zeros, as if all of it were masked, and padding counts."""
    alone = [d.values[1] for d in comparison.rows.get(ALONE, ())]
    blank = [a.dtype.kind == "f" and not np.nan_to_num(a).any() for a in alone]
    deaf = bool(comparison.rows.get(FRESH)) and not comparison.moved(FRESH)
    return (deaf or bool(blank and all(blank))) and bool(
        comparison.moved(PADS) or comparison.moved(WIDER)
    )


def _is_rescaled(difference: Difference) -> bool:
    first, second = difference.values
    if first.dtype.kind != "f" or first.shape != second.shape:
        return False
    wide, narrow = (trial.width for trial in difference.pair)
    return bool(np.allclose(first * wide, second * narrow, rtol=0.02, atol=0))
