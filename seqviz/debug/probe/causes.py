"""The cause of a fault, where the trials and the layer in which it starts single one out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.frameworks import is_a
from ...core.records.names import named
from ..experiment.calling import MASKS, parameters_of
from ..experiment.comparing import Difference, Experiment
from ..experiment.trials import ALONE, FRESH, ORDER, OWN, PADS, TRAINING, WIDER, Trial
from .layers import Culprit


class Signs:
    """What was measured of one fault."""

    def __init__(
        self, experiment: Experiment, trial: Trial, moved: list[Difference], culprit: Culprit
    ) -> None:
        self.experiment, self.trial, self.moved = experiment, trial, moved
        self.watch, self.left = experiment.runner.watch, experiment.runner.left
        self.kind = moved[0].output.kind
        self.layer, self.through = culprit.layer, culprit.through
        self.reads_padding = experiment.moved(PADS)
        self.is_rnn = is_a(self.layer, "RNNBase", "RNN", "Bidirectional")
        # The layer and those that hold it, innermost first.
        self.chain, layer = [], self.layer
        while layer is not None:
            if id(layer) in self.watch.ran:
                self.chain.append(layer)
            layer = self.watch.parents.get(id(layer))

    def starts_in(self, *words: str) -> bool:
        """Whether a layer with such a class name gets the same input and gives another output."""
        return self.through == "output" and any(w in type(self.layer).__name__ for w in words)

    def lies_within(self, *words: str) -> bool:
        """Whether the layer, or one that holds it, has such a class name."""
        return any(word in type(layer).__name__ for layer in self.chain for word in words)


def _attends(signs: Signs) -> bool:
    return signs.lies_within("Attention", "Attn")


def _drops_out(signs: Signs) -> bool:
    has_a_rate = signs.through == "output" and getattr(signs.layer, "dropout", None)
    return signs.starts_in("Dropout") or bool(has_a_rate)


def _are_swapped(signs: Signs) -> bool:
    """Whether each row that moved when the rows were reordered got the output of another."""
    if signs.trial is not ORDER or signs.kind == "whole" or signs.moved[0].tolerance.discrete:
        return False

    def is_same(ours: Difference, theirs: Difference) -> bool:
        steps = min(len(ours.values[0]), len(theirs.values[1]))
        shared = slice(-steps, None) if signs.left else slice(steps)
        return not ours.tolerance.excess(ours.values[0][shared], theirs.values[1][shared]).any()

    rows = signs.moved
    return all(any(is_same(ours, other) for other in rows if other is not ours) for ours in rows)


def _mixes_rows(signs: Signs) -> bool:
    """Whether the order counts, or a row differs alone that had no padding to lose."""
    full_row_moves = any(d.row.length == d.pair[0].width for d in signs.moved)
    return signs.trial is ORDER or (signs.trial in (ALONE, OWN) and full_row_moves)


def _is_rescaled(difference: Difference) -> bool:
    (first, second), (wide, narrow) = difference.values, difference.pair
    comparable = first.dtype.kind == "f" and first.shape == second.shape
    return comparable and np.allclose(first * wide.width, second * narrow.width, 0.02, 0)


def _lacks_its_mask(signs: Signs) -> bool:
    """Whether the outermost layer that takes a mask got none. Inner ones get one that it makes."""
    for layer in reversed(signs.chain):
        parameters = enumerate(parameters_of(layer))
        if masks := [{i, p.name} for i, p in parameters if named(p.name).role in MASKS]:
            return not any(mask & signs.watch.given[id(layer)] for mask in masks)
    return False


def _is_in_the_loss(signs: Signs) -> bool:
    """Whether only a scalar differs, and every layer before it agrees."""
    after_the_layers = signs.watch.ran and not signs.chain
    return signs.kind == "whole" and bool(after_the_layers or signs.lies_within("Loss"))


def _transformer_got(signs: Signs) -> set:
    """The keywords of a model of transformers that was given positions, and attends across them."""
    models = [layer for layer in signs.chain if hasattr(layer, "config")]
    given = signs.watch.given[id(models[-1])] if models and _attends(signs) else set()
    return given if "position_ids" in given else set()


class Cause(NamedTuple):
    """In each table the first that applies is taken. One with no code only says what was seen."""

    code: str | None
    applies: Callable[[Signs], object]
    why: str = ""
    fix: str = ""


UNKNOWN = Cause(None, bool)
STATISTICS = Cause(
    "training-statistics",
    lambda signs: signs.trial is TRAINING and signs.starts_in("Norm"),
    "In training, this layer probably takes its statistics over the pad steps too.",
    "Give it only the real steps, and put its results into a new tensor. Or use a LayerNorm.",
)
INVERTED = Cause(
    "mask-inverted",
    lambda signs: signs.reads_padding and not signs.experiment.moved(FRESH),
    "The padding counts and real steps do not, so a mask is probably inverted.",
    "key_padding_mask is True on padding. attention_mask, a Keras mask and the mask of "
    "scaled_dot_product_attention are True on real steps.",
)
NAN_GRADIENT = Cause(
    "nan-gradient",
    bool,
    "Masking an output does not stop that: the backward pass takes 0 times NaN.",
    "Find the operation with torch.autograd.detect_anomaly, and mask its input, not its output.",
)
_POSITIONS_ONLY = (
    "Pass position_ids that restart, no attention_mask, and use_cache=False. Flash attention "
    "also needs cu_seq_lens_q and its companions, if the batch has more than one row."
)

OF_CHANCE = (
    Cause(
        "dropout",
        _drops_out,
        "This layer has dropout, so it is probably in training mode.",
        "Call model.eval() first. In Keras, pass training=False.",
    ),
)
OF_THE_BATCH = (
    STATISTICS,
    Cause(
        "unsorted",
        _are_swapped,
        "The rows come back in another order: each gets the output of another.",
        "If they were sorted, undo that with the inverse of the order, which is its argsort. "
        "Packing with enforce_sorted=False needs no sort.",
    ),
    Cause(
        "rows-mixed",
        lambda s: _mixes_rows(s) and s.through == "output" and hasattr(s.layer, "batch_first"),
        "This layer mixes the rows, so it probably takes the batch axis for time.",
        "Make its batch_first agree with its input.",
    ),
    Cause(
        "batch-statistics",
        lambda signs: _mixes_rows(signs) and signs.starts_in("BatchNorm"),
        "This layer takes its statistics over the batch.",
        "Call model.eval() first. In Keras, pass training=False.",
    ),
    Cause(None, _mixes_rows, "So the rows affect each other, whatever their padding."),
    Cause(
        "generated-after-padding",
        lambda signs: signs.kind == "generated" and not signs.left,
        "Generation goes on from the last column, so it probably continues the padding.",
        "Pad on the left to generate: see the tokenizer's padding_side.",
    ),
    INVERTED,
    Cause(
        "nan",
        lambda s: any((a != a).sum() > (b != b).sum() for a, b in (d.values for d in s.moved)),
        "Real steps are NaN only beside padding, so NaN spreads from the pad steps.",
        "Overwrite the pad steps between layers. Multiplying them by 0 leaves NaN as it is.",
    ),
    Cause(
        "divisor",
        lambda signs: all(map(_is_rescaled, signs.moved)),
        "The output falls in proportion to the width, so a sum is probably divided by it.",
        "Divide by the number of steps that the sum counts.",
    ),
    Cause(
        "loss",
        _is_in_the_loss,
        "So the loss, or the code that leads to it, probably counts pad steps.",
        "Take it over real steps only. A torch loss skips the steps whose label is its "
        "ignore_index, by default -100. With left padding, that must include each row's first "
        "token, which is predicted from a pad.",
    ),
    Cause(
        "positions",
        lambda signs: signs.left and signs.lies_within("Embedding") and not signs.reads_padding,
        "The padding is on the left, and the positions probably count it.",
        "Pad on the right, or count each row's positions from its first real step.",
    ),
    Cause(
        "keras-mask-lost",
        lambda s: is_a(s.layer, "keras.Layer") and s.starts_in("GRU", "LSTM", "RNN", "Bidir"),
        "This layer skips masked steps, so probably no mask reaches it.",
        "Use Masking with your pad value, or an Embedding with mask_zero. After a layer that "
        "drops the mask, pass it by hand.",
    ),
    Cause(
        "left",
        lambda signs: signs.left and signs.is_rnn,
        "The padding is on the left, and an RNN starts at the first column, packed or not.",
        "Pad on the right.",
    ),
    Cause(
        "state",
        lambda signs: signs.through == "state",
        "The RNN probably runs on through the padding, and its last state or last column is used.",
        "Take its output at each row's last real step, or pack its input and use its final state.",
    ),
    Cause(
        "backward",
        lambda s: s.through == "output" and getattr(s.layer, "bidirectional", False),
        "This RNN's backward direction starts in the padding.",
        "Pack its input with pack_padded_sequence.",
    ),
    Cause(
        "window",
        lambda signs: signs.starts_in("Conv"),
        "This convolution probably reaches into the padding next to real steps.",
        "Zero the pad steps before every convolution, not only the first: a bias fills them.",
    ),
    Cause(
        "norm",
        lambda signs: signs.starts_in("Norm"),
        "This layer probably normalises over time, pad steps included.",
        "Take its statistics over real steps only. If it is pretrained, batch rows of one length.",
    ),
    Cause(
        "mask-not-passed",
        lambda signs: _attends(signs) and _lacks_its_mask(signs),
        "The model takes a mask and gets none, so it probably attends to the pad steps.",
        "Pass the padding mask: in a dict batch, as an entry under the parameter's name.",
    ),
    Cause(
        "mask-ineffective",
        lambda signs: _attends(signs) and signs.reads_padding,
        "Attention reads the pad steps, so no mask hides them from it.",
        "See that a mask reaches it, lies on the key axis and is not inverted. A float mask is "
        "added to the scores, so one of 0 and 1 hides nothing.",
    ),
    Cause(
        None,
        lambda signs: signs.reads_padding,
        "Other values in the padding change the output too, so the padding is read.",
        "Leave the pad steps out wherever the steps of a row are combined.",
    ),
    Cause(
        None,
        lambda signs: signs.experiment.moved(WIDER),
        "The amount of padding counts, though its values do not.",
    ),
)
OF_DOCUMENTS = (
    Cause(
        "document-positions",
        lambda signs: signs.lies_within("Embedding"),
        "An embedding differs, so the positions probably run on from the document before.",
        "Restart the positions at each document, and see that the model uses them.",
    ),
    Cause(
        "document-state",
        lambda s: s.is_rnn or s.starts_in("Conv1d") or s.lies_within("Mixer", "ShortConv"),
        "This layer probably carries a state, or reaches, from one document into the next.",
        "Reset it at each document's start. If the layer cannot do that, pad instead of packing.",
    ),
    Cause(
        "document-mask",
        lambda signs: "attention_mask" in _transformer_got(signs),
        "Given an attention_mask, transformers builds no mask from the positions.",
        _POSITIONS_ONLY,
    ),
    Cause(
        "document-cache",
        lambda signs: (got := _transformer_got(signs)) and "use_cache" not in got,
        "With its cache on, as it is by default, transformers builds no mask from the positions.",
        _POSITIONS_ONLY,
    ),
    Cause(
        "document-attention",
        _attends,
        "Attention probably crosses the borders of the documents.",
        "Hide the keys of other documents from each query, and keep the causal mask if there is "
        "one. If the model takes no such mask, pad instead of packing.",
    ),
)
OF_THE_FUTURE = (
    Cause(
        "future-window",
        lambda signs: signs.starts_in("Conv1", "Pool"),
        "This layer's window probably reaches later steps.",
        "Pad its input on the left only, by as many steps as the window spans, less one.",
    ),
    Cause(
        "future-backward",
        lambda signs: signs.starts_in("Bidir") or getattr(signs.layer, "bidirectional", False),
        "This RNN also reads the rows backwards.",
        "Use one direction only.",
    ),
    Cause(
        "future-attention",
        _attends,
        "Attention probably takes in later steps.",
        "Let each query see only the keys up to its own step.",
    ),
)
