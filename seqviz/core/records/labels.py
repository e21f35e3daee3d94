"""What kind a batch's labels are, and which steps they score."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..errors import Fault
from ..layout import document_starts, first_steps, run_lengths
from ..reading import Field, Labels, ReadOptions
from .paths import label_of

_SPARSE = 0.3  # masked language models score 15% of the steps, give or take


def lead_over(labels: np.ndarray, ids: np.ndarray, real: np.ndarray, ignored: int) -> int | None:
    """By how many steps labels run ahead of the ids, 0 or 1, if they are those ids."""
    scored = labels != ignored
    if (cells := scored & real).any() and not (cells & (labels != ids)).any():
        return 0
    cells = scored[:, :-1] & real[:, :-1] & real[:, 1:]
    return 1 if cells.sum() > 1 and not (cells & (labels[:, :-1] != ids[:, 1:])).any() else None


def of_group(lead: Field, followers: list[Field], how: ReadOptions) -> list[Labels]:
    """The labels among a field and those that follow it."""
    fields = [field for field in (lead, *followers) if not field.faults and not lead.faults]
    fields.sort(key=lambda field: ("hugging face" not in field.traits, field.name))
    aligned = [
        f
        for f in fields
        if f.layout is lead.layout or np.array_equal(f.layout.mask, lead.layout.mask)
    ]
    loss_mask = next((field for field in aligned if field.role == "loss mask"), None)
    if lead.role == "loss mask":  # it fits no field
        return []
    found = [
        _on_steps(lead, field, loss_mask, how)
        if field in aligned and field is not lead
        else _targets(field, loss_mask if field is lead else None, how)
        for field in fields
        if field.role == "labels"
    ]
    return found or ([_on_steps(lead, None, loss_mask, how)] if loss_mask else [])


def _on_steps(
    lead: Field, field: Field | None, loss_mask: Field | None, how: ReadOptions
) -> Labels:
    """Labels, a loss mask or both, that have a value for each step of the lead."""
    real = lead.layout.mask
    scored = np.ones_like(real) if loss_mask is None else ~loss_mask.equals(0)
    if not all(part.axes for part in (field, loss_mask) if part):
        scored &= real
    if field is None:
        scored[:, :1] &= not lead.holds_ids
        return Labels("next-token" if lead.holds_ids else "tags", None, lead, scored)
    if not field.holds_ids:  # no value marks a step as left out, so the user's loss must
        return Labels("tags", field, lead, scored if loss_mask else real)
    labels = field.array()
    scored &= labels != how.ignored
    if not lead.holds_ids:
        return Labels("tags", field, lead, scored)
    ids = lead.array()
    ahead = lead_over(labels, ids, real, how.ignored)
    if ahead == 1:
        # A row's last label may be a token that the ids stop short of: it has no cell to move to.
        beyond = real[:, :-1] & ~real[:, 1:] & (labels[:, :-1] != ids[:, 1:])
        moved = np.pad(scored[:, :-1] & ~beyond, [(0, 0), (1, 0)])
        last = first_steps(real[:, ::-1])[:, ::-1]
        past_end = np.asarray((scored & last).any(axis=1))
        return Labels("next-token", field, lead, moved, shifted=True, past_end=past_end)
    if _by_chance(ids, scored & real, lead, how, are_ids=ahead == 0):
        return Labels("tags", field, lead, scored, by_chance=True)
    if ahead is None and scored.any():
        return Labels("tags", field, lead, scored)
    scored[:, :1] = False
    return Labels("next-token", field, lead, scored)


def _targets(field: Field, loss_mask: Field | None, how: ReadOptions) -> Labels:
    """Labels that have a layout of their own."""
    scored = field.layout.mask & ~field.equals(how.ignored)
    return Labels("targets", field, field, scored & ~loss_mask.equals(0) if loss_mask else scored)


def _by_chance(
    ids: np.ndarray, scored: np.ndarray, lead: Field, how: ReadOptions, *, are_ids: bool
) -> bool:
    """Whether these are the labels of a masked language model."""
    if not scored.any():
        return how.special("mask") is not None and how.special("eos") is None
    if are_ids:
        # Now and then every chosen token is one that the collator left unmasked. An answer, in
        # contrast, is a run of tokens, or stands at the end of its document.
        if (scored[:, 1:] & scored[:, :-1]).any():
            return False
        borders = document_starts(lead.layout) | ~lead.layout.mask
        borders = np.pad(borders, [(0, 0), (0, 2)], constant_values=True)
        last, last_but_one = scored & borders[:, 1:-1], scored & borders[:, 2:]
        return not (last.any() or last_but_one.sum() > max(1, len(ids) / 2))
    values, counts = np.unique(ids[scored], return_counts=True)
    commonest = values[counts.argmax()]
    if how.special("mask") in values.tolist():
        return True
    masked = 2 * counts.max() >= counts.sum() and commonest not in ids[lead.layout.mask & ~scored]
    return bool(masked or scored.sum() <= _SPARSE * lead.layout.lengths.sum())


def held_against(field: Field, lead: Field, how: ReadOptions) -> Field:
    """Labels or a loss mask of another shape than the ids: a conflict, unless they are targets."""
    rows, width = field.layout.mask.shape
    if field.role not in ("labels", "loss mask") or not (lead.tokenized and field.axes):
        return field
    fix = "Pad, truncate and slice them along with the ids, and leave the shift to the loss."
    message = (
        f"The {label_of(field.path)} has shape {(rows, width)}, but should have a value "
        f"for each step of {label_of(lead.path)}: shape {lead.layout.mask.shape}."
    )
    if rows != len(lead.layout.lengths):
        return replace(field, faults=(*field.faults, Fault("labels-invalid", message, fix)))
    if field.role == "labels":
        if width == lead.layout.width or not field.holds_ids:
            return field
        both = min(width, lead.layout.width)
        labels, ids = field.array()[:, :both], lead.array()[:, :both]
        copied = lead_over(labels, ids, lead.layout.mask[:, :both], how.ignored) is not None
        prompted = (run_lengths(field.equals(how.ignored), "left") % max(width, 1)).any()
        if not (prompted or (copied and (labels != how.ignored).sum() > 2 * rows)):
            return field
    return replace(field, conflicts=(Fault("labels-shape", message, fix),))
