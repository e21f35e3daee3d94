"""`attention`: what a mask lets each query see."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...core.errors import Fault
from ...core.frameworks import is_array, to_numpy
from ...core.masks.forms import Mask, looks_inverted, read_mask
from ...core.masks.in_batch import in_record, unreadable
from ...core.masks.visibility import Visibility, declared
from ...core.reading import Batch, Field, ReadOptions
from ...core.roles import named
from ...drawing.views import Options
from ..experiment.calling import one_batch
from ..report import Finding, Report
from .verdict import Look, crossings, empty_lines, report, settings

_INVERTED = Finding(
    "mask-inverted",
    "error",
    "Steps see others but not themselves, so the mask is probably inverted.",
    "Make it True, or 1, where a query may attend.",
)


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
    look = Look(Options(vocab=vocab, rows=rows, times=times), title, theme)  # type: ignore[arg-type]
    reading, look = settings("attention", how, look, blocked=blocked, causal=causal)
    if batch is None and (given := [*["lengths"] * (lengths is not None), *how]):
        raise TypeError(
            f"{given[0]} says how to read a batch, but none was given.\n"
            "Pass the batch after the mask: attention(attn_mask, batch, ...)."
        )
    field = None if batch is None else one_batch("attention", batch, lengths, reading).main
    layout = field.layout if field else None
    if field:
        _refuse_a_padding_mask(attn_mask, field)
    grid = (len(layout.lengths), layout.width) if layout else None
    mask = read_mask(attn_mask, grid, blocked=blocked, size=size)
    visibility = declared(mask, layout, causal=causal)
    return report(
        visibility,
        field,
        look,
        str(mask),
        [*of_mask(mask, visibility)],
        [*_remarks(mask, visibility)],
    )


def of_mask(mask: Mask, visibility: Visibility) -> Iterator[Finding]:
    yield from crossings(visibility)
    yield from empty_lines(visibility)
    if mask.not_additive:
        yield Finding(
            "mask-not-additive",
            "warning",
            "The mask holds 0 and 1 as floats, and is drawn as if they were booleans. But torch's "
            "attention adds a float mask to the scores, so every key would still be seen.",
            "Pass mask.bool(), or 0 where a key is seen and -inf where it is not.",
        )


def of_record(batch: Batch, how: ReadOptions) -> Iterator[Finding]:
    """For `check`. A fault is only a warning if the model may add a mask of its own."""
    for entry, error in unreadable(batch):
        message, _, fix = f"{entry.name}: {error}".partition("\n")
        yield Finding("mask-invalid", "error" if isinstance(error, Fault) else "note", message, fix)
    for entry, mask, visibility, field in in_record(batch):
        if field is None:
            message = f"{entry.name} fits no field, so it was not held against one ({mask})."
            yield Finding("mask-shape", "note", message, "")
        findings = list(of_mask(mask, visibility))
        if looks_inverted(mask) and any(finding.level == "error" for finding in findings):
            findings.insert(0, _INVERTED)
        for finding in findings:
            is_whole = "transformer" in named(entry.path[-1])  # such a model uses it as it is
            if finding.code == "sees-padding" and field:
                is_whole &= field.basis != "pad" or how.pad is not None
            level = "warning" if finding.level == "error" and not is_whole else finding.level
            yield replace(finding, level=level, message=f"{entry.name}: {finding.message}")


def _refuse_a_padding_mask(value: Any, field: Field) -> None:
    real = field.layout.mask
    if is_array(value) and tuple(value.shape) == real.shape and 1 < len(real) != real.shape[1]:
        on = to_numpy(value) != 0
        if not real.all() and ((on == real).all() or (on != real).all()):
            raise ValueError(
                f"The mask of shape {real.shape} is the batch's padding mask, but two axes are "
                "read as (query, key).\nGive it an axis for the queries: mask[:, None, :]."
            )


def _remarks(mask: Mask, visibility: Visibility) -> Iterator[str]:
    if visibility.tally.heads_differ:
        yield f"The {visibility.heads} heads differ: a cell counts as seen if any head sees it."
    if visibility.shape[1] == 1 < visibility.shape[2] and visibility.causal:
        yield "The one query stands at the last key. Expand a mask that is meant for every query."
    if looks_inverted(mask):
        other = "leave out" if mask.form.endswith("blocked") else "pass"
        yield f"Steps do not see themselves. If the mask is inverted, {other} blocked=True."
