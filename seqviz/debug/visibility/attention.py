"""`attention`: what a mask lets each query see."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...core.errors import Fault, check_flags
from ...core.frameworks import is_array, to_numpy
from ...core.layout import Layout
from ...core.masks.forms import Mask, looks_inverted, read_mask
from ...core.masks.in_batch import in_record, unreadable
from ...core.masks.patterns import pattern_of
from ...core.masks.visibility import Visibility, declared
from ...core.reading import Batch, ReadOptions
from ...core.records.names import named
from ..experiment.calling import one_batch
from ..report import Finding, Level, Report
from .verdict import PictureOptions, crossings, empty_lines, read_options, report

_ADDITIVE = "0 where a key is seen, and -inf where it is not"
# The level, message and fix of each finding that is about a mask as a whole.
_FINDINGS: dict[str, tuple[Level, str, str]] = {
    "mask-inverted": (
        "error",
        "The opposite of this mask has no fault, so it is inverted, or was read the wrong way.",
        "Swap what is seen and what is blocked. If the mask suits your layer, say how that reads "
        "it: pass sv.attention blocked=True only if True hides a key, as in nn.MultiheadAttention.",
    ),
    "mask-not-additive": (
        "warning",
        "The mask holds 0 and 1 as floats, and is drawn as if they were booleans. But torch's "
        "attention adds a float mask to the scores, so every key would still be seen.",
        f"Make it additive: {_ADDITIVE}. If your own code compares it with 0, pass booleans here.",
    ),
    "heads-untested": (
        "warning",
        "The mask_mod depends on the head, and only head 0 was read.",
        "Say how many there are: size=(batch, heads, queries, keys).",
    ),
    "rows-untested": (
        "warning",
        "The mask_mod depends on the row, and only row 0 was read.",
        "Pass the batch, or size=(batch, heads, queries, keys).",
    ),
    "mask-joins-documents": (
        "warning",
        "The positions restart at each document, but a padding mask comes with them. transformers "
        "then ignores the restarts (in eager attention and SDPA), and documents see each other.",
        "Leave the attention_mask out, and call the model with use_cache=False; flash attention "
        "also needs cu_seq_lens_q and its companions if there are several rows. Or pass an "
        "additive mask of four axes that hides both the future and the other documents.",
    ),
    "mask-axes": (
        "note",
        "nn.MultiheadAttention takes the first of a mask's three axes as rows times heads. "
        "scaled_dot_product_attention takes it as heads, if its inputs have four axes: given a "
        "mask for each row, and as many heads as rows, it runs and is wrong.",
        "For scaled_dot_product_attention, give the mask four axes: (batch, heads, query, key).",
    ),
    "mask-boolean": (
        "note",
        "This holds for scaled_dot_product_attention, given booleans. The eager attention of "
        "transformers adds a mask of four axes to the scores, and then this one blocks nothing.",
        f"Both read an additive mask alike: {_ADDITIVE}.",
    ),
    "mask-blocks": (
        "note",
        "The blocks and the mask_mod disagree. This holds for compiled flex_attention, which skips "
        "the mask_mod in a full block. Uncompiled, it follows the mask_mod alone.",
        "Make the BlockMask from this mask_mod, with B= and H= if that uses the row or the head.",
    ),
    "one-query": (
        "note",
        "The mask has one query. As the newest step after a cache, it has no future to see. If it "
        "is broadcast to every query instead, it does not hide the future.",
        "To test a mask that is meant for every query, expand it to as many as there are.",
    ),
}


def attention(
    attn_mask: Any,
    batch: Any = None,
    lengths: Any = None,
    *,
    blocked: bool = False,
    causal: bool = False,
    size: Any = None,
    vocab: Any = None,
    title: str | None = None,
    theme: str = "light",
    rows: slice | None = None,
    times: slice | tuple[slice, slice] | None = None,
    **how: Any,
) -> Report:
    """Draw which keys each query may see, and hold the mask against its batch.

    >>> report = attention([[1, 0, 0], [1, 1, 0], [1, 1, 1]], [[0, 7, 8]], [2], side="left")
    >>> report.findings[0].code, report.sees.shape
    ('sees-padding', (1, 3, 3))

    `attn_mask` is boolean (True may attend; `blocked=True` for the opposite) or additive, of 2 to 4
    axes, or a flex `mask_mod` with `size`, or a `BlockMask`. `batch` holds the keys, and is read as
    in `describe`. With `causal=True`, seeing a later step is an error. `rows` and `times` zoom.
    """
    check_flags(blocked=blocked, causal=causal)
    reading = read_options("attention", how, vocab)
    look = PictureOptions(vocab, rows, times, title, theme)
    field = layout = grid = None
    if batch is not None:
        field = one_batch("attention", batch, lengths, reading).main
        layout = field.layout
        grid = len(layout.lengths), layout.width
        _refuse_a_padding_mask(attn_mask, layout)
    elif how or lengths is not None:
        raise TypeError(
            f"{next(iter(how), 'lengths')} says how to read a batch, but none was given.\n"
            "Pass the batch after the mask: attention(attn_mask, batch, ...)."
        )
    mask = read_mask(attn_mask, grid, blocked=blocked, size=size)
    visibility = declared(mask, layout, causal=causal)
    findings, remarks = of_mask(mask, visibility), []
    if visibility.tally.heads_differ:
        remarks.append(f"The {visibility.heads} heads differ: a cell is seen if any head sees it.")
    if looks_inverted(mask) and _finding("mask-inverted") not in findings:
        remarks.append("Steps do not see themselves. Is blocked=True missing, or wrongly given?")
    return report(visibility, field, look, str(mask), findings, remarks)


def of_mask(mask: Mask, visibility: Visibility) -> list[Finding]:
    found = [*crossings(visibility), *empty_lines(visibility)]
    if _is_inverted(mask, visibility):  # then the other fixes would mislead
        found = [_finding("mask-inverted"), *(replace(finding, fix="") for finding in found)]
    if visibility.causal and visibility.shape[1] == 1 < visibility.shape[2]:
        found.append(_finding("one-query"))
    return [*found, *map(_finding, mask.caveats)]


def _is_inverted(mask: Mask, visibility: Visibility) -> bool:
    """Whether it has a fault, and hides what any mask shows, while its opposite has no fault."""
    if not visibility.faulty.any() or pattern_of(visibility).startswith("earlier steps"):
        return False  # the latter is a causal mask that lacks its diagonal
    if not (looks_inverted(mask) or "sees-padding" in visibility.tally.faults):
        return False
    return not replace(visibility, read=mask.inverted().read).faulty.any()


def of_record(batch: Batch, how: ReadOptions) -> Iterator[Finding]:
    """The findings of `check` about the masks in a batch."""
    for entry, error in unreadable(batch):
        message, _, fix = f"{entry.name}: {error}".partition("\n")
        yield Finding(
            "mask-invalid", "error" if isinstance(error, Fault) else "warning", message, fix
        )
    roles = {entry.name: entry.role for entry in batch.entries.values()}
    both = roles.get("attention_mask") == "mask" and roles.get("position_ids") == "positions"
    if both and batch.main.layout.documents.max(initial=0) > 0:
        yield _finding("mask-joins-documents")
    for entry, mask, visibility, field in in_record(batch):
        if field is None:
            after_a_cache = mask.shape[2] == batch.main.layout.width
            message = f"{entry.name} fits no field, so it was not held against one ({mask})."
            yield Finding("mask-shape", "note" if after_a_cache else "warning", message, "")
        # A Hugging Face model uses its mask as it is. Another may add to it, or mean the opposite.
        is_whole = "hugging face" in named(entry.path[-1]).traits
        pad_is_assumed = field and field.basis == "pad" and how.pad is None
        for finding in of_mask(mask, visibility):
            level, message = finding.level, f"{entry.name}: {finding.message}"
            sees_padding = finding.code == "sees-padding"
            if sees_padding and not is_whole and len(getattr(entry.value, "shape", ())) == 2:
                level, message = "note", f"{message} That is right only beside a padding mask."
            elif level == "error" and (not is_whole or (sees_padding and pad_is_assumed)):
                level = "warning"
            yield replace(finding, level=level, message=message)


def _finding(code: str) -> Finding:
    return Finding(code, *_FINDINGS[code])


def _refuse_a_padding_mask(value: Any, layout: Layout) -> None:
    real = layout.mask
    if is_array(value) and tuple(value.shape) == real.shape and 1 < len(real) != layout.width:
        agrees = (to_numpy(value) != 0) == real
        if not real.all() and (agrees.all() or not agrees.any()):
            raise ValueError(
                f"The mask of shape {real.shape} is the batch's padding mask, but two axes are "
                "read as (query, key).\nGive it four axes: (batch, 1, 1, key)."
            )
