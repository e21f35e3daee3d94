"""What can be wrong with the steps that a loss scores. Each fix is code for the user's batch."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.frameworks import adapter_for, is_array
from ...core.layout import document_starts, first_steps, run_lengths
from ...core.reading import Batch, Field, Labels, ReadOptions
from ...core.wording import count
from ..report import Level
from .spots import Spot, in_cells, in_rows, named_rows

# The module that has `where` and `roll`, and how it makes a tensor beside the ids.
_MODULES = {
    "pytorch": ("torch", "torch.as_tensor({}, device=ids.device)"),
    "tensorflow": ("tf", "tf.constant({})"),
    "jax": ("jnp", "jnp.asarray({})"),
    "arrays": ("np", "{}"),
}
_NO_CHANCE = 3  # so many labels in a row do not equal the ids by accident


def of_labels(labels: Labels, batch: Batch, how: ReadOptions, *, shifted: bool) -> Iterator[Spot]:
    if _is_ctc(labels, batch):
        yield from _too_few_frames(labels.of, batch.main)
        return
    fixes = _Fixes(labels, batch, how)
    yield from _invalid(labels, how)
    if misplaced := list(_misplaced(labels, batch, how, shifted)):
        yield from misplaced  # the other rules would take them for tags or targets
        return
    yield from _on_padding(labels, batch, how, fixes)
    ends = np.zeros_like(labels.scored)
    if labels.kind == "next-token":
        yield from _shift(labels, fixes, shifted)
        yield from _across_documents(labels, fixes)
        ends = _untrained_ends(labels, how)
    if ends.any():
        message = (
            "The end token is not scored, at {}, so the model never learns to stop. That happens "
            "when it is also the pad token, and labels are masked by that value."
        )
        yield in_cells("end-not-trained", "warning", message, fixes.for_ends(), ends)
    yield from _nothing_trained(labels, how, explained=np.asarray(ends.any(axis=1)))


def end_token(labels: Labels, how: ReadOptions) -> int | None:
    """The tokenizer's, or else a pad value that most rows also end in."""
    if (known := how.special("eos")) is not None:
        return known
    ids = labels.of
    if (pad := ids.padding_value()) is None:
        return None
    last = first_steps(ids.layout.mask[:, ::-1])[:, ::-1]
    return pad if 2 * (ids.equals(pad) & last).sum() > len(last) else None


def _invalid(labels: Labels, how: ReadOptions) -> Iterator[Spot]:
    field = labels.field
    if field is None or field.step_shapes != {()} or "str" in field.dtype:
        return
    values = field.array()
    if not field.holds_ids:
        if labels.of.tokenized and (values == how.ignored).any() and (values % 1 == 0).all():
            message = f"The labels are {field.dtype}, but a class is an integer; see {{}}."
            fix = "Make them as int64."
            yield in_cells("labels-invalid", "warning", message, fix, values == how.ignored)
    elif (cells := (values < 0) & (values != how.ignored) & field.layout.mask).any():
        other = values[cells][0]
        message = f"A label is {other}, at {{}}, but the loss skips only {how.ignored}."
        fix = f"Use {how.ignored}. If your loss skips {other}, pass ignore_index={other} here too."
        yield in_cells("labels-invalid", "warning", message, fix, cells)


def _on_padding(labels: Labels, batch: Batch, how: ReadOptions, fixes: _Fixes) -> Iterator[Spot]:
    of, field = labels.of, labels.field
    cells = labels.scored & ~of.layout.mask
    if labels.kind == "targets":
        pad = of.padding_value()
        is_pad_id = pad is not None and (batch.main.tokenized or pad == how.special("pad"))
        masked = any(entry.role == "loss mask" for entry in batch.entries.values())
        if is_pad_id and pad != how.ignored and not masked and of.basis != "lengths":
            cells = ~of.layout.mask
    if labels.kind == "tags" and field and _slipped(labels, field, how):
        message = "The labels are padded on the other side than the ids, and slip off them at {}."
        fix = (
            "Pad them on the same side:\n\n    labels = pad_sequence(label_rows, "
            f"batch_first=True, padding_value={how.ignored}, padding_side={of.layout.side!r})"
        )
        cells = labels.scored & (of.layout.lengths < of.layout.width)[:, None]
        yield in_cells("labels-on-padding", "warning", message, fix, cells)
    elif cells.any():
        # Without a mask or a name, that this is padding or that these are labels is a guess.
        unsure = labels.kind == "tags" and field and (of.basis == "pad" or not field.named.text)
        level: Level = (
            "note" if unsure and field and not field.equals(how.ignored).any() else "warning"
        )
        message = "The loss scores padding, at {}."
        yield in_cells("labels-on-padding", level, message, fixes.for_padding(), cells)


def _slipped(labels: Labels, field: Field, how: ReadOptions) -> bool:
    """Whether the labels would fit the ids if they were padded on the other side."""
    layout, ignored = labels.of.layout, field.equals(how.ignored)
    gaps, is_left = layout.width - layout.lengths, layout.side == "left"
    if not gaps.any() or (run_lengths(ignored, "right" if is_left else "left") < gaps).any():
        return False
    if (labels.scored & ~layout.mask).any():
        return True
    if not labels.of.holds_ids or not labels.scored[gaps > 0].any():
        return False
    columns = (np.arange(layout.width) + (-gaps if is_left else gaps)[:, None]) % layout.width
    moved = np.take_along_axis(field.array(), columns, axis=1)
    return bool(((moved == labels.of.array()) | (moved == how.ignored)).all())


def _shift(labels: Labels, fixes: _Fixes, declared: bool) -> Iterator[Spot]:
    if labels.field is None or labels.shifted == declared or not labels.scored.any():
        return
    if declared:
        message = (
            "shifted=True says that the loss does not shift, but each label is its own step's id, "
            "at {}: the model would learn to copy."
        )
        fix = "Score each step against the next: logits[:, :-1] against labels[:, 1:]."
        yield in_cells("labels-unshifted", "warning", message, fix, labels.scored)
    elif "transformer" in labels.field.named and _is_input_ids(labels.of):
        rows = np.asarray(labels.scored.any(axis=1))
        message = (
            f"The labels are already one step ahead of the ids, in {named_rows(rows)}. A Hugging "
            "Face model shifts them again, and learns the token after next."
        )
        yield in_rows("labels-shifted", "warning", message, fixes.for_shift(), rows, labels.scored)


def could_be_ids(labels: Labels, batch: Batch) -> bool:
    """Whether labels that were read as tags or targets stand where a causal model's would."""
    field, ids = labels.field, batch.main
    return bool(
        field
        and labels.kind != "next-token"
        and not labels.by_chance
        and "transformer" in field.named
        and ids.tokenized
        and field.holds_ids
        and field.layout.mask.shape == ids.layout.mask.shape
        and not any(f.role == "values" and "target" in f.named for f in batch.fields)
    )


def _misplaced(labels: Labels, batch: Batch, how: ReadOptions, shifted: bool) -> Iterator[Spot]:
    """Every row's labels are a copy of its ids, but not all where the loss expects them."""
    if not (labels.field and could_be_ids(labels, batch)):
        return
    values, ids, expected = labels.field.array(), batch.main.array(), int(shifted)
    scored = labels.scored
    if labels.kind == "tags" and _slipped(labels, labels.field, how):
        return
    ahead = np.full(len(ids), expected)
    for row in np.flatnonzero(scored.any(axis=1)):
        found = _offset(values[row], np.flatnonzero(scored[row]), ids[row], expected)
        if found is None:
            return
        ahead[row] = found
    wrong = ahead != expected
    if (scored[wrong].sum(axis=1) >= _NO_CHANCE).any():
        row = wrong.argmax()
        where = "ahead of" if ahead[row] > 0 else "behind"
        place = f"{count(abs(ahead[row]), 'step')} {where}" if ahead[row] else "level with"
        message = (
            f"The labels are a copy of the ids, but out of place in {named_rows(wrong)}: row "
            f"{row}'s stand {place} its ids. A causal model would learn the wrong tokens."
        )
        fix = (
            f"Give each step {'the next' if shifted else 'its own'} id as its label, and "
            f"{how.ignored} where it is not trained. Do not slice the prompt off."
        )
        yield in_rows("labels-shifted", "warning", message, fix, wrong, scored & wrong[:, None])


def _offset(labels: np.ndarray, columns: np.ndarray, ids: np.ndarray, likeliest: int) -> int | None:
    """By how many steps one row's labels run ahead of its ids. The last may lie past their end."""
    offsets = np.flatnonzero(ids == labels[columns[0]]) - columns[0]
    for offset in sorted(offsets.tolist(), key=lambda offset: abs(offset - likeliest)):
        inside = columns[columns + offset < len(ids)]
        if len(inside) >= len(columns) - 1 and (labels[inside] == ids[inside + offset]).all():
            return offset
    return None


def _is_input_ids(field: Field) -> bool:
    return "transformer" in field.named and "target" not in field.named


def _across_documents(labels: Labels, fixes: _Fixes) -> Iterator[Spot]:
    layout = labels.of.layout
    if not layout.has_documents or not (labels.field or labels.of.axes):
        return
    if (cells := labels.scored & document_starts(layout) & ~first_steps(layout.mask)).any():
        message = "A document's first token is predicted from the document before it, at {}."
        yield in_cells("labels-cross-documents", "warning", message, fixes.for_documents(), cells)


def _untrained_ends(labels: Labels, how: ReadOptions) -> np.ndarray:
    layout, end = labels.of.layout, end_token(labels, how)
    if end is None:
        return np.zeros_like(labels.scored)
    before = np.roll(labels.scored, 1, axis=1)
    if labels.field and not labels.shifted and layout.width > 1:
        before[:, 1] = ~labels.field.equals(how.ignored)[:, 0]  # it has a label, if no loss
    return labels.of.equals(end) & layout.mask & ~document_starts(layout) & before & ~labels.scored


def _nothing_trained(labels: Labels, how: ReadOptions, explained: np.ndarray) -> Iterator[Spot]:
    layout = labels.of.layout
    idle = ~((labels.scored & layout.mask).any(axis=1) | labels.past_end)
    kept = f'any(y != {how.ignored} for y in row["labels"]{"" if labels.shifted else "[1:]"})'
    fix = (
        "Truncation has probably cut off the answers: allow longer rows, or cut the prompts. "
        "Drop what is left:\n\n"
        f"    dataset = [row for row in dataset if {kept}]"
    )
    if labels.kind != "next-token":
        fix = "See where the labels are made or truncated, and drop rows that have none."
    if idle.all():
        message = "No step of the batch is scored: its mean loss is NaN, and nothing is learned."
        yield in_rows("nothing-trained", "error", message, fix, idle)
        return
    idle &= ~explained & ((layout.lengths > 0) | (labels.kind == "targets"))
    if idle.any() and not labels.by_chance:
        message = f"No step of {named_rows(idle)} is scored, so nothing is learned there."
        yield in_rows("nothing-trained", "warning", message, fix, idle)


def _is_ctc(labels: Labels, batch: Batch) -> bool:
    frames, targets = batch.main, labels.of
    counted = "scores" in frames.named or (frames.basis, targets.basis) == ("lengths", "lengths")
    alike = len(frames.layout.lengths) == len(targets.layout.lengths)
    is_audio = "float" in frames.dtype and len(frames.step_shape) == 1 and not frames.faults
    return labels.kind == "targets" and targets.holds_ids and is_audio and counted and alike


def _too_few_frames(targets: Field, frames: Field) -> Iterator[Spot]:
    ids, real = targets.array(), targets.layout.mask
    repeats = ((ids[:, 1:] == ids[:, :-1]) & real[:, 1:] & real[:, :-1]).sum(axis=1)
    needed, held = targets.layout.lengths + repeats, frames.layout.lengths
    if (short := needed > held).any():
        row = short.argmax()
        message = (
            f"Under CTC, the target of row {row} needs {count(needed[row], 'frame')}, one for "
            f"each label and one between repeats, but the row has {held[row]}. The loss of "
            f"{named_rows(short)} is infinite."
        )
        fix = (
            "Downsample less, or drop such rows. To let torch skip them:\n\n"
            "    ctc = torch.nn.CTCLoss(zero_infinity=True)"
        )
        yield in_rows("too-few-frames", "error", message, fix, short)


class _Fixes:
    """Advice, and where the batch is a dict of tensors, the lines that follow it."""

    def __init__(self, labels: Labels, batch: Batch, how: ReadOptions) -> None:
        self.labels, self.batch, self.how = labels, batch, how

    def for_padding(self) -> str:
        of, ignored = self.labels.of, self.how.ignored
        if self.labels.field is None:
            return "Set the loss mask to 0 on the padding."
        advice = (
            f"Set those labels to {ignored}. If your loss skips another value, pass it here as "
            "ignore_index=."
        )
        pad = of.padding_value()
        by_value = pad is not None and not (of.equals(pad) & of.layout.mask).any()
        if self.labels.shifted:
            return advice
        real = self._real() or (f"ids != {pad}" if by_value else self._from_layout("mask"))
        return self._with_code(advice, f"where({real}, labels, {ignored})")

    def for_ends(self) -> str:
        advice = "Mask the labels by the padding's place, not its value, or add a pad token."
        if self.labels.shifted:
            return advice
        ignored, real = self.how.ignored, self._real() or self._from_layout("mask")
        return self._with_code(
            advice,
            "where(ends, ids, labels)",
            f"ends = (ids == {end_token(self.labels, self.how)}) & ({real}) & "
            f"({{module}}.roll(labels, 1, 1) != {ignored})",
        )

    def for_shift(self) -> str:
        advice = (
            "If your own loss does not shift, pass shifted=True here. Otherwise move them back."
        )
        moved = "{module}.roll(labels, 1, 1)"
        return self._with_code(advice, f"where({moved} == ids, ids, {self.how.ignored})")

    def for_documents(self) -> str:
        advice = "Leave the first token of each document out of the loss."
        if self.labels.shifted:
            return advice
        return self._with_code(
            advice,
            f"where(documents == {{module}}.roll(documents, 1, 1), labels, {self.how.ignored})",
            f"documents = {self._from_layout('documents')}",
        )

    def _real(self) -> str | None:
        for entry in self.batch.entries.values():
            is_mask = entry.role in ("mask", "key padding mask") and entry.of == self.labels.of.path
            if is_mask and is_array(entry.value) and len(entry.value.shape) == 2:
                is_real = entry.role == "mask"
                return f"{_item(entry.path)} {'!=' if is_real else '=='} 0"
        return None

    def _module(self) -> tuple[str, str]:
        return _MODULES[adapter_for(self.labels.of.source).__name__.rpartition(".")[2]]

    def _from_layout(self, array: str) -> str:
        vocab = ", vocab=tokenizer" * (self.how.special("pad") is not None)
        key = self.labels.of.path[-1] if self.labels.of.path else None
        return self._module()[1].format(f"sv.describe(batch, key={key!r}{vocab}).{array}")

    def _with_code(self, advice: str, result: str, *steps: str) -> str:
        field, of = self.labels.field, self.labels.of
        if field is None or not all(
            is_array(f.source) and f.axes == (0, 1) and f.path for f in (field, of)
        ):
            return advice
        module, labels = self._module()[0], _item(field.path)
        target = labels if all(isinstance(part, str) for part in field.path) else "labels"
        lines = [
            f"ids, labels = {_item(of.path)}, {labels}",
            *steps,
            f"{target} = {module}.{result}",
        ]
        return "\n    ".join([f"{advice}\n", *lines]).replace("{module}", module)


def _item(path: tuple) -> str:
    return "batch" + "".join(f"[{part!r}]" for part in path)
