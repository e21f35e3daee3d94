"""The likely cause of a fault, from the pattern of the trials and the layer where it starts."""

import numpy as np

from .comparing import Comparison, Difference
from .layers import Culprit
from .plans import Row
from .tensors import is_a
from .trials import AGAIN, ALONE, FRESH, ORDER, PADS, WIDER

_EVAL = "Call model.eval() first (in Keras, pass training=False)"
# Each is the cause, and then the fix.
CAUSES = {
    "dropout": ("A layer is in training mode, so this is probably dropout.", f"{_EVAL}."),
    "random": (
        "Probably dropout, sampling, or a state carried from one call to the next.",
        f"{_EVAL}, and reset any state.",
    ),
    "unsorted": (
        "Probably the rows were sorted by length and not put back.",
        "Pack with enforce_sorted=False, or undo the sort by indexing with order.argsort().",
    ),
    "mixed": (
        "Probably a layer takes the batch axis for time, or a reshape mixes rows.",
        "Check batch_first on each RNN and attention layer. Transpose before you reshape: h_n is "
        "(layers x directions, batch, hidden). Lengths and targets must travel in the batch.",
    ),
    "inverted": (
        "The padding counts and real steps do not, so a mask is probably inverted.",
        "key_padding_mask is True on padding. attention_mask, a Keras mask and the mask of "
        "scaled_dot_product_attention are True on real steps.",
    ),
    "nan": (
        "Padding brings in NaN. Probably a softmax has every key masked, or a mask multiplies NaN.",
        "See that the mask is not inverted: key_padding_mask is True on padding. If it is right, "
        "overwrite the pad steps with masked_fill between layers: NaN times 0 is still NaN.",
    ),
    "statistics": (
        "Even the row with no padding moves, so probably statistics are taken over the batch.",
        "For batch normalisation, call model.eval() first. Otherwise reduce over each row alone.",
    ),
    "keras": (
        "Probably no mask reaches this layer: none was made, it was made from another pad value, "
        "or a Conv1D or Lambda dropped it.",
        "Use Masking with your pad value, or Embedding(mask_zero=True), and pass mask= after a "
        "layer that drops it.",
    ),
    "maskless": (
        "This Keras layer takes no mask, so it probably reads the pad steps.",
        "Overwrite them before it with keras.ops.where (with -inf before a max), or use a layer "
        "that takes a mask, such as GlobalAveragePooling1D.",
    ),
    "loss": (
        "The loss probably counts pad steps, in its sum or in its divisor.",
        "Average over real steps only: set ignore_index, or take loss[mask].mean().",
    ),
    "divisor": (
        "Each row is scaled by its share of real steps, so a mean probably divides by the width.",
        "Divide the masked sum by lengths.",
    ),
    "left": (
        "The padding is on the left. Probably positions, packing or an index such as lengths - 1 "
        "assume it is on the right, or a layer reads it first.",
        "Pad on the right, or mask it and take positions from the mask: "
        "(mask.cumsum(1) - 1).clamp(min=0).",
    ),
    "backward": (
        "Later padding reaches earlier steps, so something probably reads the rows backwards.",
        "If this is a bidirectional RNN, pack its input with pack_padded_sequence.",
    ),
    "edge": (
        "A convolution or pooling window probably reaches into the padding next to real steps.",
        "Zero the pad steps before every convolution, not only the first: a bias fills them.",
    ),
    "norm": (
        "This layer probably normalises over time, pad steps included.",
        "Take the statistics over real steps only. If it is pretrained, batch rows of one length.",
    ),
    "attention": (
        "Probably attention, or a mean over time, takes in the pad steps.",
        "Pass a boolean padding mask (a float mask is added to the scores) and see that it is not "
        "inverted, or fill the scores with -inf before the softmax.",
    ),
    "state": (
        "The RNN probably runs on through the padding, and its last state or last column is used.",
        "Gather its output at lengths - 1, or pack its input (pack_padded_sequence) and use h_n.",
    ),
    "summary": (
        "Probably the last column, or a mean, max or softmax over time, takes in pad steps.",
        "Gather at lengths - 1 instead of [:, -1]. Mask before pooling: with 0 for a sum, which "
        "you divide by lengths, and with -inf for a max or softmax.",
    ),
}


def owner(comparison: Comparison, difference: Difference) -> Row | None:
    """The other row, if any, whose output this row got in the batch."""
    got, tolerance = difference.values[0], difference.tolerance
    for other in () if tolerance.discrete else comparison.rows[ALONE]:
        expected, steps = other.values[1], min(len(got), len(other.values[1]))
        is_rival = steps and other.output is difference.output and other.row != difference.row
        if is_rival and not tolerance.excess(got[:steps], expected[:steps]).any():
            return other.row
    return None


def diagnose(comparison: Comparison, moved: list[Difference], culprit: Culprit | None) -> str:
    """A key of CAUSES: the first whose signs are there."""
    trials, kind = comparison.trials, moved[0].output.kind
    ran = trials.watch.ran.values()
    if comparison.moved(AGAIN):
        training = [m for m in ran if getattr(m, "training", False) is True]
        drops = any("Dropout" in type(m).__name__ or getattr(m, "dropout", 0) for m in training)
        return "dropout" if drops else "random"
    if comparison.moved(ORDER):
        return "unsorted" if all(owner(comparison, d) for d in moved) else "mixed"
    layer = type(culprit.layer).__name__.lower() if culprit and culprit.through != "input" else ""
    place = layer + (culprit.name.lower() if culprit else "")
    sizes = max(moved, key=lambda d: len(d.sizes)).sizes
    deaf = comparison.rows[FRESH] and not comparison.moved(FRESH)
    # An inverted mask hides all of a row that has no padding.
    singles = [d.values[1] for d in comparison.rows[ALONE]]
    blank = singles and all(a.dtype.kind == "f" and not np.nan_to_num(a).any() for a in singles)
    signs = {
        "inverted": kind != "whole"
        and (deaf or blank)
        and any(map(comparison.moved, (PADS, WIDER))),
        "nan": any((a != a).sum() > (b != b).sum() for a, b in (d.values for d in moved)),
        "statistics": any(d.row.length == trials.base.width for d in comparison.moved(ALONE)),
        "loss": kind == "whole",
        "divisor": all(map(_is_rescaled, moved)),
        "norm": "norm" in layer,
        "maskless": layer in ("globalmaxpooling1d", "flatten")
        and is_a(culprit and culprit.layer, "keras.Layer"),
        "keras": any(is_a(m, "keras.Layer") for m in ran) and "conv" not in layer,
        "left": trials.sample.main.left and "attention" not in layer,
        "state": culprit and culprit.through == "state",
        "edge": "conv" in layer,
        "backward": layer in ("rnn", "gru", "lstm"),
        "attention": any(word in place for word in ("atten", "attn", "transformerencoderlayer")),
        "summary": kind == "rows",
    }
    # Failing those, go by the shape of the difference along the row.
    abrupt = sizes[0] == 0 and sizes[sizes > 0][0] > sizes.max() / 100
    fades = sizes[-1] > 3 * sizes[: len(sizes) // 2 + 1].max()
    by_shape = "edge" if abrupt else "backward" if fades else "attention"
    return next((cause for cause, present in signs.items() if present), by_shape)


def _is_rescaled(difference: Difference) -> bool:
    (first, second), (wide, narrow) = difference.values, difference.pair
    comparable = first.dtype.kind == "f" and first.shape == second.shape
    return comparable and np.allclose(first * wide.width, second * narrow.width, 0.02, 0)
