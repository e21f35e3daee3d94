"""Which views suit a batch, and which of them "auto" stands for."""

from __future__ import annotations

import math

import numpy as np

from ...core.reading import Batch, Field, Labels
from ...core.wording import brief
from .layouts import LAYOUTS, MAX_LINES, fits_labels

VIEWS = (*LAYOUTS, "values", "aligned", "labels", "documents")


def views_for(batch: Batch) -> list[str]:
    """Those that have something to show."""
    rows = {len(field.layout.lengths) for field in batch.fields}
    suits = {
        "aligned": len(batch.fields) > 1 and len(rows) == 1,
        "labels": bool(batch.labels),
        "documents": batch.main.layout.has_documents,
    }
    return [view for view in VIEWS if suits.get(view, True)]


def view_of(drawn: Batch | Field, view: str) -> str:
    """What "auto" stands for. It stays "auto" for a batch whose fields each need their own."""
    if not isinstance(view, str) or view not in ("auto", *VIEWS):
        raise ValueError(
            f"view is {brief(view)}, which is not a view.\n"
            f"Choose from {', '.join(map(repr, ['auto', *VIEWS]))}."
        )
    if view != "auto":
        return view
    if isinstance(drawn, Field):
        return _own_view(drawn)
    if drawn.main.layout.has_documents:
        return "documents"
    if drawn.labels and _tells_tokens_apart(drawn.labels, drawn.main):
        return "labels"
    if len(drawn.fields) > 1 and all(_lines_up(field, drawn) for field in drawn.fields):
        return "aligned"
    views = set(map(_own_view, drawn.fields))
    return views.pop() if len(views) == 1 else "auto"


def same_grid(one: Field, other: Field) -> bool:
    return one.layout is other.layout or np.array_equal(one.layout.mask, other.layout.mask)


def _own_view(field: Field) -> str:
    shape, dtype = field.step_shape, field.dtype
    few_ints = len(shape) == 1 and shape[0] < 4 and "float" not in dtype
    is_numbers = any(kind in dtype for kind in ("int", "float", "bool"))
    keeps_its_own = field.kind == "packed" or (field.kind == "flat" and len(shape) < 2)
    if is_numbers and math.prod(shape) > 1 and not (few_ints or keeps_its_own):
        return "values"
    return field.kind if field.kind in LAYOUTS else "padded"


def _tells_tokens_apart(labels: Labels, main: Field) -> bool:
    """Plain tags and targets, all of them trained, are better seen as what they are."""
    if labels.of.step_shape:
        return False
    return main.tokenized or not np.array_equal(labels.scored, labels.of.layout.mask)


def _lines_up(field: Field, batch: Batch) -> bool:
    fields = len(batch.fields)
    small = fits_labels(field, fields) and len(field.layout.lengths) * fields <= MAX_LINES
    return small and field.kind in ("dense", "ragged") and same_grid(field, batch.main)
