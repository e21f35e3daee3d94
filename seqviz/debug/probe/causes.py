"""The likely cause of a fault, from the pattern of the trials and the layer where it starts."""

import numpy as np

from ...core.frameworks import is_a
from ...core.records.names import named
from ..experiment.calling import MASKS, parameters_of
from ..experiment.plans import Row
from .experiment import Difference, Experiment
from .layers import Culprit
from .trials import AGAIN, ALONE, FRESH, FUTURE, NEIGHBOURS, ORDER, PADS, TRAINING, WIDER, Trial

_EVAL = "Call model.eval() first (in Keras, pass training=False)"
_POSITIONS = "take positions from the mask: (mask.cumsum(1) - 1).clamp(min=0)."
_ONE_LENGTH = "If it is pretrained, batch rows of one length."
# By code: the cause, and then the fix.
CAUSES = {
    "dropout": ("A layer is in training mode, so this is probably dropout.", f"{_EVAL}."),
    "random": (
        "Probably sampling, dropout that is always on, or a state carried between calls.",
        "Turn sampling and dropout off, and reset any state in each call.",
    ),
    "unsorted": (
        "Probably the rows were sorted by length and not put back.",
        "Pack with enforce_sorted=False, or undo the sort by indexing with order.argsort().",
    ),
    "rows-mixed": (
        "Probably a layer takes the batch axis for time, or a reshape mixes rows.",
        "Check batch_first on each RNN and attention layer. Transpose before you reshape: h_n is "
        "(layers x directions, batch, hidden). Lengths and targets must travel in the batch.",
    ),
    "mask-inverted": (
        "The padding counts and real steps do not, so a mask is probably inverted.",
        "key_padding_mask is True on padding. attention_mask, a Keras mask and the mask of "
        "scaled_dot_product_attention are True on real steps.",
    ),
    "nan": (
        "Padding brings in NaN. Probably a softmax has every key masked, or a mask multiplies NaN.",
        "See that the mask is not inverted: key_padding_mask is True on padding. If it is right, "
        "overwrite the pad steps with masked_fill between layers: NaN times 0 is still NaN.",
    ),
    "generated-after-padding": (
        "Generation goes on from the last column, so it probably continues the padding.",
        'Pad on the left to generate: tokenizer.padding_side = "left".',
    ),
    "batch-statistics": (
        "Even the row with no padding moves, so probably statistics are taken over the batch.",
        "For batch normalisation, call model.eval() first. Otherwise reduce over each row alone.",
    ),
    "keras-mask-lost": (
        "Probably no mask reaches this layer: none was made, it was made from another pad value, "
        "or a Conv1D or Lambda dropped it.",
        "Use Masking with your pad value, or Embedding(mask_zero=True), and pass mask= after a "
        "layer that drops it.",
    ),
    "keras-maskless": (
        "This Keras layer takes no mask, so it probably reads the pad steps.",
        "Overwrite them before it with keras.ops.where (with -inf before a max), or use a layer "
        "that takes a mask, such as GlobalAveragePooling1D.",
    ),
    "loss": (
        "The loss probably counts pad steps, in its sum or in its divisor.",
        "Average over real steps only: set the labels of pad steps to the loss's ignore_index "
        "(-100), or take loss[mask].mean().",
    ),
    "loss-divisor": (
        "The labels leave the pad steps out, so the loss probably divides by all the steps.",
        "Divide the sum by the number of labels that count.",
    ),
    "first-label": (
        "The padding is on the left, so the loss probably predicts each first token from a pad.",
        "Pad on the right to train, or set the label of each row's first real token to -100.",
    ),
    "divisor": (
        "Each row is scaled by its share of real steps, so a mean probably divides by the width.",
        "Divide the masked sum by lengths.",
    ),
    "mask-not-passed": (
        "The model takes a padding mask and gets none, so it probably attends to the pad steps.",
        "Pass the mask: in a dict batch, as an entry under the parameter's name.",
    ),
    "takes-no-mask": (
        "This layer takes no mask, and probably mixes all the steps of a row.",
        f"Make it leave pad steps out: -inf before a softmax, 0 before a sum. {_ONE_LENGTH}",
    ),
    "positions": (
        "The padding is on the left. Probably positions count it, or an index such as lengths - 1 "
        "assumes it is on the right.",
        f"Pad on the right, or {_POSITIONS}",
    ),
    "left": (
        "The padding is on the left. Probably positions, packing or an index such as lengths - 1 "
        "assume it is on the right, or a layer reads it first.",
        f"Pad on the right, or mask it and {_POSITIONS}",
    ),
    "backward": (
        "Later padding reaches earlier steps, so something probably reads the rows backwards.",
        "If this is a bidirectional RNN, pack its input with pack_padded_sequence.",
    ),
    "window": (
        "A convolution or pooling window probably reaches into the padding next to real steps.",
        "Zero the pad steps before every convolution, not only the first: a bias fills them.",
    ),
    "norm": (
        "This layer probably normalises over time, pad steps included.",
        f"Take the statistics over real steps only. {_ONE_LENGTH}",
    ),
    "mask-ineffective": (
        "There is a mask, but attention or a mean over time probably still takes in pad steps.",
        "See that it reaches this place, lies on the key axis, is not inverted, and is boolean: "
        "a float mask is added to the scores.",
    ),
    "attention": (
        "Probably attention, or a mean over time, takes in the pad steps.",
        "Fill their scores with -inf before the softmax, and leave them out of any mean.",
    ),
    "state": (
        "The RNN probably runs on through the padding, and its last state or last column is used.",
        "Gather its output at lengths - 1, or pack its input (pack_padded_sequence) and use h_n.",
    ),
    "pooling": (
        "Probably the last column, or a mean, max or softmax over time, takes in pad steps.",
        "Gather at lengths - 1 instead of [:, -1]. Mask before pooling: with 0 for a sum, which "
        "you divide by lengths, and with -inf for a max or softmax.",
    ),
    "document-positions": (
        "Its place in the row counts and earlier values do not, so probably positions run on.",
        "Restart the positions at each document, and see that the model uses them.",
    ),
    "document-state": (
        "A recurrent state or a convolution probably carries over from one document to the next.",
        "Reset it at each document's start. If the layer cannot do that, pad instead of packing.",
    ),
    "document-mask": (
        "Attention probably crosses documents: given a padding mask, transformers builds no mask "
        "from the positions.",
        "Leave attention_mask out and pass use_cache=False, or pass a 4-D block-diagonal mask.",
    ),
    "document-cache": (
        "Attention probably crosses documents: with its cache on, transformers builds no mask "
        "from the positions.",
        "Pass use_cache=False, or set model.config.use_cache = False.",
    ),
    "document-attention": (
        "Probably attention, or a mean over time, crosses the borders of the documents.",
        "Let a query see only keys of its own document, with a block-diagonal mask. If the model "
        "takes none, pad instead of packing.",
    ),
    "future-window": (
        "The window of a convolution or pooling layer probably reaches later steps.",
        "Pad it on the left only, by dilation * (kernel_size - 1).",
    ),
    "future-backward": (
        "This RNN probably also reads the rows backwards.",
        "Use one direction only.",
    ),
    "future-attention": (
        "Probably attention, or a statistic over time, takes in later steps.",
        "Let a query see only keys up to its own step (tril with diagonal 0), and normalise each "
        "step by itself.",
    ),
    "training-statistics": (
        "In training this layer probably takes its statistics over the pad steps too.",
        "Give it the real steps only: x[mask] = norm(x[mask]). Or use LayerNorm.",
    ),
    "training": (
        "Probably code that only training runs, or the backward pass, takes in the pad steps.",
        "Leave them out there too, with masked_fill.",
    ),
    "nan-gradient": (
        "Probably a pad step holds NaN or infinity that the output hides: a softmax with every "
        "key masked, or a log, root or division at 0. Masking afterwards gives 0 times NaN.",
        "Mask before the operation: let each pad query see itself, or fill the scores with "
        "torch.finfo(dtype).min; clamp what goes into a log, root or divisor.",
    ),
}


def owner(experiment: Experiment, difference: Difference) -> Row | None:
    """The other row, if any, whose output this row got in the batch."""
    got, tolerance = difference.values[0], experiment.tolerances[difference.output.name]
    for other in () if tolerance.discrete else experiment.rows[ALONE]:
        expected, steps = other.values[1], min(len(got), len(other.values[1]))
        is_rival = steps and other.output is difference.output and other.row != difference.row
        if is_rival and not tolerance.excess(got[:steps], expected[:steps]).any():
            return other.row
    return None


def diagnose(
    experiment: Experiment, trial: Trial, moved: list[Difference], culprit: Culprit | None
) -> str:
    """A key of CAUSES: the first whose signs are there."""
    runner, watch = experiment.runner, experiment.runner.watch
    ran = watch.ran.values()
    layer = type(culprit.layer).__name__.lower() if culprit and culprit.through != "input" else ""
    place = layer + (culprit.name.lower() if culprit else "")
    attends = any(word in place for word in ("atten", "attn", "transformerencoderlayer"))
    recurs = is_a(culprit and culprit.layer, "RNNBase", "RNN", "Bidirectional") and layer
    signs: dict[str, object]
    if trial is AGAIN:
        training = [m for m in ran if getattr(m, "training", False) is True]
        drops = any("Dropout" in type(m).__name__ or getattr(m, "dropout", 0) for m in training)
        signs = {"dropout": drops or any(is_a(m, "keras.Dropout") for m in ran), "random": True}
    elif trial is TRAINING:
        signs = {"training-statistics": "norm" in layer, "training": True}
    elif trial is FUTURE:
        windows = "conv" in layer or "pool" in layer
        signs = {"future-window": windows, "future-backward": recurs, "future-attention": True}
    elif trial.code == NEIGHBOURS.code:
        # transformers reads documents from the positions, but only with no mask and no cache.
        caches = [
            getattr(m.config, "use_cache", False) and not _passed(experiment, m, "use_cache")
            for m in ran
            if hasattr(m, "config") and "positions" in _roles(experiment, m, given=True)
        ]
        signs = {
            "document-positions": experiment.rows[NEIGHBOURS] and not experiment.moved(NEIGHBOURS),
            "document-state": recurs or any(w in place for w in ("conv", "mixer", "mamba", "ssm")),
            "document-mask": caches and runner.caller.passes(runner.binding, "mask"),
            "document-cache": caches and caches[-1],
            "document-attention": True,
        }
    elif experiment.moved(ORDER):
        signs = {"unsorted": all(owner(experiment, d) for d in moved), "rows-mixed": True}
    else:
        signs = _signs_of_padding(experiment, moved, culprit, layer, attends, recurs)
    return next(cause for cause, present in signs.items() if present)


def _signs_of_padding(
    experiment: Experiment,
    moved: list[Difference],
    culprit: Culprit | None,
    layer: str,
    attends: bool,
    recurs: object,
) -> dict[str, object]:
    runner, kind, watch = experiment.runner, moved[0].output.kind, experiment.runner.watch
    chain = [culprit.layer] if culprit else []
    while chain and id(chain[-1]) in watch.parents:
        chain.append(watch.parents[id(chain[-1])])
    # Layers in between get a mask of the model's own making, even if the call had none.
    takers = [m for m in chain if id(m) in watch.ran and _roles(experiment, m) & {*MASKS[:2]}]
    got = [bool(_roles(experiment, m, given=True) & {*MASKS}) for m in takers[:1] + takers[-1:]]
    masked = any(got) or runner.caller.passes(runner.binding, *MASKS)
    in_keras = any(is_a(m, "keras.Layer") for m in watch.ran.values())
    reads = experiment.moved(PADS) and "embed" not in layer
    deaf = experiment.rows[FRESH] and not experiment.moved(FRESH)
    # An inverted mask hides all of a row that has no padding.
    singles = [d.values[1] for d in experiment.rows[ALONE]]
    blank = singles and all(a.dtype.kind == "f" and not np.nan_to_num(a).any() for a in singles)
    ignores = any(
        e.role == "labels" and e.pad == runner.caller.how.ignored for e in runner.rebuilder.own
    )
    in_loss = kind == "whole" and (not culprit or "Loss" in type(culprit.layer).__name__)
    sizes = max(moved, key=lambda d: len(d.sizes)).sizes
    full_row_moves = any(d.row.length == runner.base.width for d in experiment.moved(ALONE))
    signs = {
        "generated-after-padding": kind == "generated" and not runner.left,
        "mask-inverted": kind != "whole"
        and (deaf or blank)
        and any(map(experiment.moved, (PADS, WIDER))),
        "nan": any((a != a).sum() > (b != b).sum() for a, b in (d.values for d in moved)),
        # Attention over the batch axis does not mind the order of the rows.
        "rows-mixed": full_row_moves and attends and "norm" not in layer,
        "batch-statistics": full_row_moves,
        "mask-not-passed": attends and not all(got) and not in_keras,
        "first-label": in_loss and ignores and runner.left,
        "loss-divisor": in_loss and ignores,
        "loss": in_loss,
        "divisor": all(map(_is_rescaled, moved)),
        "norm": "norm" in layer,
        "keras-maskless": in_keras and layer in ("globalmaxpooling1d", "flatten"),
        "keras-mask-lost": in_keras and "conv" not in layer,
        "mask-ineffective": attends and masked and (reads or not runner.left),
        "takes-no-mask": reads
        and layer
        and not (recurs or takers or "conv" in layer)
        and watch.given[id(chain[0])] == {0},
        "positions": runner.left and masked and not recurs,
        "left": runner.left and not attends,
        "state": culprit and culprit.through == "state",
        "window": "conv" in layer,
        "backward": recurs,
        "attention": attends,
        "pooling": kind != "steps",
    }
    # Failing those, go by the shape of the difference along the row.
    abrupt = sizes[0] == 0 and sizes[sizes > 0][0] > sizes.max() / 100
    fades = sizes[-1] > 3 * sizes[: len(sizes) // 2 + 1].max()
    rest = "mask-ineffective" if masked else "attention"
    return signs if any(signs.values()) else {"window": abrupt, "backward": fades, rest: True}


def _passed(experiment: Experiment, layer: object, *keys: int | str) -> bool:
    return bool(experiment.runner.watch.given[id(layer)] & {*keys})


def _roles(experiment: Experiment, layer: object, given: bool = False) -> set:
    """Of a layer's parameters, or of only those that it has been given."""
    return {
        named(p.name).role
        for i, p in enumerate(parameters_of(layer))
        if "foreign" not in named(p.name).traits
        and (not given or _passed(experiment, layer, i, p.name))
    }


def _is_rescaled(difference: Difference) -> bool:
    (first, second), (wide, narrow) = difference.values, difference.pair
    comparable = first.dtype.kind == "f" and first.shape == second.shape
    return comparable and np.allclose(first * wide.width, second * narrow.width, 0.02, 0)
