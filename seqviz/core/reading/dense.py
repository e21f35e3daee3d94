"""Read a padded tensor: a mask wins over lengths, and lengths over the pad value."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import Fault
from ..layout import Layout, likelier_side, run_lengths, side_of
from ..wording import brief, listed
from . import axes
from .batch import Field
from .keywords import ReadOptions, disagreement, lengths_from, mask_from
from .padding import constant_over, filling, fillings, known_pad, unnamed_pad, usual_pad
from .scanning import comparable
from .stores import Dense

RIGHT = 'Assumed padding on the right; else pass side="left".'
LEFT = 'Read as padded on the left, as the {} show; else pass side="right".'


def read_dense(values: Any, lengths: Any, how: ReadOptions) -> Field:
    """Lengths or a mask that cannot be used go into `faults`, so that `check` can still draw."""
    try:
        return _read(values, lengths, how)
    except Fault as fault:
        if lengths is None and not how.has_mask:
            raise
        without = replace(how, mask=None, key_padding_mask=None)
        stand_in = None
        if fault.code == "length-too-long":
            width = axes.oriented(values, lengths_from(lengths), None, without)[0].width
            stand_in = np.minimum(lengths_from(lengths), width)
        field = _read(values, stand_in, without)
        return replace(field, faults=(fault,), layout=replace(field.layout, assumptions=()))


def _read(values: Any, given_lengths: Any, how: ReadOptions) -> Field:
    lengths = None if given_lengths is None else lengths_from(given_lengths)
    mask = mask_from(how) if how.has_mask else None
    if mask is not None and mask.ndim > 2:  # as shaped for broadcasting: (B, T, 1), (B, 1, 1, T)
        inner = [size for size in mask.shape[1:] if size != 1] or [1]
        mask = mask.reshape(len(mask), *inner) if len(inner) == 1 else mask
    store, assumed = axes.oriented(values, lengths, mask, how)
    if lengths is not None:
        axes.check_fit(store, lengths, how)
    if mask is not None:
        mask_axes, about_mask = axes.mask_axes(store, mask, how)
        field = _by_mask(store, mask.transpose(mask_axes), lengths, how).noting(*about_mask)
        field = replace(field, mask_axes=mask_axes)
    elif lengths is not None:
        field = _by_lengths(store, lengths, how)
    else:
        field = _by_pad(store, how)
    return replace(field.noting(*assumed), time_first=store.time_axis == 0)


def _by_mask(store: Dense, mask: np.ndarray, lengths: np.ndarray | None, how: ReadOptions) -> Field:
    counted, padding = mask.sum(axis=1, dtype=np.int64), ~mask
    clean_side = side_of(padding)
    side = (clean_side or likelier_side(padding)) if padding.any() else how.side or "right"
    layout = Layout(counted, store.width, side, _holes=None if clean_side else mask.copy())
    doubt = _inverted(store, mask, lengths, how)
    if not doubt and lengths is not None:
        doubt = disagreement(counted, lengths)
    if not doubt and how.side and padding.any() and clean_side not in (None, how.side):
        message = f"side is {how.side!r}, but the mask puts the padding on the {side}."
        doubt = Fault("side-disagrees", message, "The mask was followed; leave out side=.")
    if not doubt and clean_side and padding.any():
        doubt = _on_the_wrong_side(store, layout, how)
    return Field(store, layout, how.pad, "mask", doubts=(doubt,) if doubt else ())


def _on_the_wrong_side(store: Dense, layout: Layout, how: ReadOptions) -> Fault | None:
    if not (~layout.mask > store.equals(usual_pad(store, how))).any():
        return None
    seen = fillings(store, layout.lengths, how)
    if len(seen) != 1 or seen[0].side == layout.side or not seen[0].clean:
        return None
    return Fault(
        "side-disagrees",
        f"The mask puts the padding on the {layout.side}, but as many steps hold "
        f"{brief(seen[0].value)} on the {seen[0].side}: it hides real steps and keeps padding.",
        "Pad the batch and its mask on the same side.",
        np.flatnonzero(layout.lengths < store.width),
    )


def _inverted(
    store: Dense, mask: np.ndarray, lengths: np.ndarray | None, how: ReadOptions
) -> Fault | None:
    counted = mask.sum(axis=1)
    if lengths is not None and (counted == lengths).all():
        return None
    if lengths is not None and (store.width - counted == lengths).all():
        clue = "it is False on as many steps as the lengths count"
    elif mask.size and not mask.any():
        clue = "it leaves no real step at all"
    elif mask.any() and not mask.all() and (store.equals(usual_pad(store, how)) == mask).all():
        clue = "it keeps exactly the steps that hold the pad value"
    elif not counted.min() and _keeps_only_padding(store, mask):
        clue = "it drops whole rows, and keeps only the ends of others"
    else:
        return None
    given, other = ("mask", "key_padding_mask")[:: 1 if how.mask is not None else -1]
    return Fault(
        "mask-inverted",
        f"The {given} looks inverted: read as given, {clue}.",
        f"Invert it, or pass it as {other}=. mask is True on real steps (Keras, Hugging Face); "
        "key_padding_mask is True on padding (nn.Transformer).",
        range(store.rows),
    )


def _keeps_only_padding(store: Dense, mask: np.ndarray) -> bool:
    """An inverted mask empties the longest row and fills none, and it drops varied values."""
    ends_only = side_of(mask) == "right" and not mask.all(axis=1).any()
    return ends_only and constant_over(store, ~mask) is None


def _by_lengths(store: Dense, lengths: np.ndarray, how: ReadOptions) -> Field:
    seen, fitting = filling(store, lengths, how), fillings(store, lengths, how)
    side = how.side or (seen.side if seen else "right")
    assumed, doubt = [], None
    if seen and seen.side != side:
        doubt = Fault(
            "side-disagrees",
            f"side is {side!r}, but the lengths match runs of {brief(seen.value)} on the "
            f"{seen.side}, so real steps are being read as padding.",
            f"Pass side={seen.side!r}.",
            np.flatnonzero(lengths < store.width),
        )
        if own := [found for found in fitting if found.side == side]:
            seen, doubt = own[0], None
    elif not seen and lengths.min() < store.width:
        doubt = axes.swapped(store, lengths, how)
        if not how.side:
            assumed = [RIGHT]
    elif side == "left" and not how.side:
        assumed = [LEFT.format("lengths and pad runs")]
    elif seen and not how.side:
        one_cell = (store.width - lengths).sum() == 1 and not store.step_shape
        rivals = [found for found in fitting if how.pad in (None, found.value)]
        if len(rivals) > 1 or (one_cell and how.pad is None):
            assumed = [RIGHT]
    pad = seen.value if seen and how.pad is None else how.pad
    layout = Layout(lengths, store.width, side, tuple(assumed))
    return Field(store, layout, pad, "lengths", doubts=(doubt,) if doubt else ())


def _by_pad(store: Dense, how: ReadOptions) -> Field:
    pad = usual_pad(store, how)
    found = store.equals(pad)
    side = how.side or likelier_side(found)
    runs = run_lengths(found, side)
    assumed, doubt = [], None
    if known_pad(store, how) is None:
        assumed.append(f"Assumed the pad value {pad!r}; else pass lengths=, mask= or pad=.")
    elif pad == how.special("eos") and side == "right" and runs.any():
        runs = runs - ((runs > 0) & (runs < store.width))
        assumed.append(
            f"The end token {pad} also pads. Assumed that the first of each run is real; else "
            "pass lengths= or mask=."
        )
    elif how.pad is None and runs.any():
        assumed.append(f"Took the pad value {pad} from the tokenizer; else pass pad=.")
    if side == "left" and not how.side:
        assumed.append(LEFT.format("pad runs"))
    elif not how.side and (found[:, :1].any(axis=1) & (runs < store.width)).any():
        assumed.append(RIGHT)
    if comparable(pad, store.values) is None:
        message = f"pad is {brief(pad)}, which a {store.dtype} tensor cannot hold."
        doubt = Fault("pad-unused", message, "Pass the value that the tensor was padded with.")
    elif not runs.any() and found.any() and how.side and side_of(found) not in (None, side):
        rows, shown = np.flatnonzero(found.any(axis=1)), side_of(found)
        message = f"side is {side!r}, but rows {listed(rows)} have pad runs on the {shown}."
        doubt = Fault("side-disagrees", message, f"Pass side={shown!r}.", rows)
    if not doubt and not runs.any() and (other := unnamed_pad(store)) is not None:
        rows = np.flatnonzero(store.equals(other)[:, -1])
        doubt = Fault(
            "pad-unused",
            f"No row is padded with {brief(pad)}, but rows {listed(rows)} end in runs of "
            f"{brief(other)}.",
            f"If that is the padding, pass pad={brief(other)}, and use it for masks, padding_idx "
            "and ignore_index too.",
            rows,
        )
    layout = Layout(store.width - runs, store.width, side, tuple(assumed))
    return Field(store, layout, pad, "pad", doubts=(doubt,) if doubt else ())
