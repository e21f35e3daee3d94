"""What can be wrong with the steps that a loss scores."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.layout import document_starts, first_steps, run_lengths
from ...core.reading import Batch, Field, Labels, ReadOptions
from ...core.wording import count, listed
from ..report import Level
from .fields import is_tensorflow
from .marks import MarkedFinding, in_cells, in_rows

_NO_CHANCE = 3  # so many labels in a row do not equal the ids by accident
_DISTINCT_LENGTHS = 6  # nor are so many lengths those of the ids


def of_labels(
    labels: Labels, batch: Batch, how: ReadOptions, *, shifted: bool, are_tags: bool
) -> Iterator[MarkedFinding]:
    """`shifted` and `are_tags` are what the user said of them."""
    if _may_be_ctc(labels, batch):
        yield from _too_few_frames(labels.of, batch.main)
        return
    if field := labels.field:
        yield from _invalid(labels, field, how)
        found = (
            _on_the_other_side(labels, field, how)
            or _of_other_rows(field, batch.main, how)
            or _misplaced(labels, field, batch, how, shifted)
            or _too_few_tags(labels, field, batch.main, are_tags)
        )
        if found:
            yield found  # the other rules would only add what follows from it
            return
        yield from _shift(labels, field, shifted)
    yield from _on_padding(labels, batch, how, are_tags)
    explained = np.zeros(len(labels.scored), bool)
    if labels.kind == "next-token":
        yield from _at_starts(labels)
        if (ends := _untrained_ends(labels, how)).any():
            message = "The end token is not scored, at {}, so the model never learns to stop."
            fix = (
                "Give it its id as its label. If it is also the pad token, leave out labels where "
                "the attention mask is 0, not where the id is the pad id; or add a pad token."
            )
            yield in_cells("end-not-trained", "warning", message, fix, ends)
            explained = np.asarray(ends.any(axis=1))
    yield from _nothing_trained(labels, explained)


def end_token(labels: Labels, how: ReadOptions) -> int | None:
    """The tokenizer's, or else a pad value that most rows also end in."""
    if (known := how.special("eos")) is not None:
        return known
    ids = labels.of
    if (pad := ids.padding_value()) is None:
        return None
    last = first_steps(ids.layout.mask[:, ::-1])[:, ::-1]
    return pad if 2 * (ids.equals(pad) & last).sum() > len(last) else None


def are_masked_lm(labels: Labels) -> bool:
    """Whether a few steps are scored, and not all against their own id, as a short answer is."""
    if not (labels.by_chance and labels.field):
        return False
    return bool((labels.field.array() != labels.of.array())[labels.scored].any())


def could_be_ids(labels: Labels, batch: Batch) -> bool:
    """Whether labels that were read as tags or targets stand where a causal model's would."""
    field, ids = labels.field, batch.main
    return bool(
        field
        and labels.kind != "next-token"
        and not labels.by_chance
        and "hugging face" in field.traits
        and ids.tokenized
        and field.holds_ids
        and field.layout.mask.shape == ids.layout.mask.shape
        and not any(f.role == "values" and "target" in f.traits for f in batch.fields)
    )


def _invalid(labels: Labels, field: Field, how: ReadOptions) -> Iterator[MarkedFinding]:
    if field.step_shapes != {()} or "str" in field.dtype:
        return
    values, ignored = field.array(), field.equals(how.ignored)
    if not field.holds_ids:
        if labels.of.tokenized and ignored.any() and (values % 1 == 0).all():
            message = f"The labels are {field.dtype}, but a class is an integer; see {{}}."
            yield in_cells("labels-invalid", "warning", message, "Make them as int64.", ignored)
    elif (cells := (values < 0) & ~ignored & field.layout.mask).any():
        other = values[cells][0]
        message = f"A label is {other}, at {{}}, but the loss skips only {how.ignored}."
        fix = f"Use {how.ignored}. If your loss skips {other}, pass ignore_index={other} here too."
        yield in_cells("labels-invalid", "warning", message, fix, cells)


def _on_the_other_side(labels: Labels, field: Field, how: ReadOptions) -> MarkedFinding | None:
    """A finding if the labels would fit the ids, were they padded on the other side."""
    if labels.kind != "tags":
        return None
    layout, ignored = labels.of.layout, field.equals(how.ignored)
    gaps, is_left = layout.width - layout.lengths, layout.side == "left"
    cells = labels.scored & (gaps > 0)[:, None]
    if not cells.any() or (run_lengths(ignored, "right" if is_left else "left") < gaps).any():
        return None
    if not (cells & ~layout.mask).any():
        columns = (np.arange(layout.width) + (-gaps if is_left else gaps)[:, None]) % layout.width
        moved = np.take_along_axis(field.array(), columns, axis=1)
        if not labels.of.holds_ids or ((moved != labels.of.array()) & (moved != how.ignored)).any():
            return None
    message = "The labels are padded on the other side than the ids, and slip off them at {}."
    fix = f"Pad the labels on the {layout.side} too."
    return in_cells("labels-on-padding", "warning", message, fix, cells)


def _of_other_rows(field: Field, main: Field, how: ReadOptions) -> MarkedFinding | None:
    theirs, ours = main.layout.lengths, field.layout.lengths
    if field.basis == "lead":  # the ids' layout was laid over them
        ignored = field.equals(how.ignored)
        ours = field.layout.width - run_lengths(
            ignored if ignored.any() else field.equals(0), main.layout.side
        )
    if np.array_equal(ours, theirs) or sorted(ours) != sorted(theirs):
        return None
    if len(set(ours)) < _DISTINCT_LENGTHS:
        return None
    message = (
        f"The labels' lengths, {listed(ours)}, are those of the rows in another order, "
        f"{listed(theirs)}: the labels of {{}} belong to other rows."
    )
    fix = "Sort or shuffle the labels in the same order as the rows."
    return in_rows("labels-of-other-rows", "warning", message, fix, ours != theirs)


def _misplaced(
    labels: Labels, field: Field, batch: Batch, how: ReadOptions, shifted: bool
) -> MarkedFinding | None:
    """A finding if each row's labels copy its ids, but not all where the loss expects them."""
    if not could_be_ids(labels, batch):
        return None
    values, ids, scored, expected = field.array(), batch.main.array(), labels.scored, int(shifted)
    ahead = np.full(len(ids), expected)
    for row in np.flatnonzero(scored.any(axis=1)):
        offset = _offset(values[row], np.flatnonzero(scored[row]), ids[row], expected)
        if offset is None:
            return None
        ahead[row] = offset
    wrong = ahead != expected
    if not (scored[wrong].sum(axis=1) >= _NO_CHANCE).any():
        return None
    message = (
        f"The labels are a copy of the ids, but out of place at {{}}. They are {listed(ahead)} "
        f"steps ahead, and should be {expected}: a causal model would learn the wrong tokens."
    )
    fix = (
        f"Give each step {'the next' if shifted else 'its own'} id as its label, and "
        f"{how.ignored} where it is not trained. Do not slice the prompt off."
    )
    return in_cells("labels-shifted", "warning", message, fix, scored & wrong[:, None])


def _offset(labels: np.ndarray, columns: np.ndarray, ids: np.ndarray, likeliest: int) -> int | None:
    """By how many steps one row's labels run ahead of its ids. The last may lie past their end."""
    offsets = np.flatnonzero(ids == labels[columns[0]]) - columns[0]
    for offset in sorted(offsets.tolist(), key=lambda offset: abs(offset - likeliest)):
        inside = columns[columns + offset < len(ids)]
        if len(inside) >= len(columns) - 1 and (labels[inside] == ids[inside + offset]).all():
            return offset
    return None


def _too_few_tags(
    labels: Labels, field: Field, main: Field, are_tags: bool
) -> MarkedFinding | None:
    ours, theirs = field.layout.lengths, main.layout.lengths
    if labels.kind != "targets" or not (are_tags or "per step" in field.traits):
        return None
    if len(ours) != len(theirs) or not (differ := ours != theirs).any():
        return None
    message = f"There are {listed(ours)} tags for {listed(theirs)} steps: they differ in {{}}."
    fix = "Give each step one tag, and truncate, sort and shuffle them along with the rows."
    return in_rows("labels-shape", "warning", message, fix, differ)


def _shift(labels: Labels, field: Field, declared: bool) -> Iterator[MarkedFinding]:
    if labels.kind != "next-token" or labels.shifted == declared or not labels.scored.any():
        return
    if declared:
        message = (
            "shifted=True says that the loss does not shift, but each label is its own step's id, "
            "at {}: the model would learn to copy."
        )
        fix = "Let the loss hold each step's scores against the next step's label."
        yield in_cells("labels-unshifted", "warning", message, fix, labels.scored)
    elif "hugging face" in field.traits and "hugging face" in labels.of.traits:
        message = (
            "The labels are already one step ahead of the ids, at {}. A Hugging Face model shifts "
            "them again, and learns the token after next."
        )
        fix = (
            "Where the batch is made, keep whole rows as the ids, end token included, and copy "
            "them as the labels. If your own loss does not shift, pass shifted=True here."
        )
        yield in_cells("labels-shifted", "warning", message, fix, labels.scored)


def _on_padding(
    labels: Labels, batch: Batch, how: ReadOptions, are_tags: bool
) -> Iterator[MarkedFinding]:
    of, field = labels.of, labels.field
    cells = labels.scored & ~of.layout.mask
    if labels.kind == "targets":
        pad = of.padding_value()
        is_pad_id = pad is not None and (batch.main.tokenized or pad == how.special("pad"))
        masked = any(entry.role == "loss mask" for entry in batch.entries.values())
        if is_pad_id and pad != how.ignored and not masked and of.basis != "lengths":
            cells = ~of.layout.mask
    if not cells.any():
        return
    level: Level = "warning"
    if field is None:
        fix = "Set the loss mask to 0 on the padding."
    elif field.equals(how.ignored)[~of.layout.mask].any():
        fix = (
            "The labels are padded, but not as their rows are, so they may belong to other rows or "
            "steps. Mend that where they are made: to overwrite these would only hide it."
        )
    else:
        fix = (
            f"Pad the labels with {how.ignored}: by place, not by value, as the pad id may also be "
            "the end token. If your loss skips another value, pass it here as ignore_index=."
        )
        # Keras masks the loss itself, a "tgt" may be as long as its source by chance, and a
        # tuple's entry need not be labels at all.
        is_unsure = of.basis == "pad" or isinstance(field.path[-1], int)
        is_named = are_tags or "per step" in field.traits or labels.kind == "next-token"
        if "hugging face" not in field.traits and (
            is_tensorflow(field) or (is_unsure and not is_named)
        ):
            level = "note"
    message = "Unless it is masked in another way, the loss scores padding, at {}."
    yield in_cells("labels-on-padding", level, message, fix, cells)


def _at_starts(labels: Labels) -> Iterator[MarkedFinding]:
    """The first token of a document follows from nothing that stands before it."""
    layout = labels.of.layout
    if layout.has_documents and (labels.field or labels.of.axes):
        cells = labels.scored & document_starts(layout) & ~first_steps(layout.mask)
        if cells.any():
            message = "A document's first token is predicted from the document before it, at {}."
            fix = "Leave the first token of each document out of the loss."
            yield in_cells("labels-cross-documents", "warning", message, fix, cells)
    if layout.side == "left" and (cells := labels.scored & first_steps(layout.mask)).any():
        message = "A row's first token is predicted from the padding before it, at {}."
        fix = "Pad on the right to train, or leave each row's first token out of the loss."
        yield in_cells("predicted-from-padding", "note", message, fix, cells)


def _untrained_ends(labels: Labels, how: ReadOptions) -> np.ndarray:
    layout, end = labels.of.layout, end_token(labels, how)
    if end is None:
        return np.zeros_like(labels.scored)
    untrained = labels.of.equals(end) & layout.mask & ~labels.scored
    if not untrained.any():
        return untrained
    before = np.roll(labels.scored, 1, axis=1)
    if labels.field and not labels.shifted and layout.width > 1:
        before[:, 1] = ~labels.field.equals(how.ignored)[:, 0]  # it has a label, if no loss
    return untrained & before & ~document_starts(layout)


def _nothing_trained(labels: Labels, explained: np.ndarray) -> Iterator[MarkedFinding]:
    layout = labels.of.layout
    idle = ~((labels.scored & layout.mask).any(axis=1) | labels.past_end)
    if not idle.any():
        return
    fix = (
        "See where the labels are made. If truncation cuts off the answers, allow longer rows, "
        "cut the prompts, or drop those rows."
    )
    if idle.all():
        message = "No step of the batch is scored: its mean loss is NaN, and nothing is learned."
        yield in_rows("nothing-trained", "error", message, fix, idle)
        return
    idle &= ~explained & ((layout.lengths > 0) | (labels.kind == "targets"))
    if idle.any() and not are_masked_lm(labels):
        message = "No step of {} is scored, so nothing is learned there."
        yield in_rows("nothing-trained", "warning", message, fix, idle)


def _may_be_ctc(labels: Labels, batch: Batch) -> bool:
    frames, targets = batch.main, labels.of
    if labels.kind != "targets" or not targets.holds_ids or frames.faults:
        return False
    counted = "scores" in frames.traits or (frames.basis, targets.basis) == ("lengths", "lengths")
    alike = len(frames.layout.lengths) == len(targets.layout.lengths)
    return "float" in frames.dtype and len(frames.step_shape) == 1 and counted and alike


def _too_few_frames(targets: Field, frames: Field) -> Iterator[MarkedFinding]:
    ids, real = targets.array(), targets.layout.mask
    repeats = ((ids[:, 1:] == ids[:, :-1]) & real[:, 1:] & real[:, :-1]).sum(axis=1)
    needed, held = targets.layout.lengths + repeats, frames.layout.lengths
    if (short := needed > held).any():
        row = short.argmax()
        message = (
            f"Under CTC, the target of row {row} needs {count(needed[row], 'frame')}, one for "
            f"each label and one between repeats, but the row has {held[row]}. The loss of {{}} "
            "would be infinite."
        )
        level: Level = "error" if "scores" in frames.traits else "note"
        yield in_rows("too-few-frames", level, message, "Downsample less, or drop them.", short)
