"""`influence`: change one step, and see which outputs move."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.errors import check_flags
from ...core.layout import Layout
from ...drawing.views.visible import window
from ..experiment.calling import Caller
from ..experiment.plans import as_given
from ..experiment.running import Runner
from ..experiment.tolerance import caveat
from ..experiment.watching import Watch
from ..report import Report
from .measuring import Measurement, Unmeasurable
from .verdict import PictureOptions, read_options, report

ROWS, MOST_ROWS = 4, 8


def influence(
    model: Callable[..., Any],
    batch: Any,
    lengths: Any = None,
    *,
    causal: bool = False,
    vocab: Any = None,
    title: str | None = None,
    theme: str = "light",
    rows: slice | None = None,
    times: slice | None = None,
    **how: Any,
) -> Report:
    """Measure which steps each output of a model depends on.

    >>> report = influence(lambda x: x.cumsum(1), np.array([[1.5, 2.1, 3.7]]), causal=True)
    >>> report.ok, report.sees[0].astype(int).tolist()
    (True, [[1, 0, 0], [1, 1, 0], [1, 1, 1]])

    `model` is called as in `probe`, at most 80 times, and is left as it was. It gets `rows`, or
    else four rows, with a padded one and a packed one if the batch has any. Past 64 steps, blocks
    of steps are changed together: `times` zooms the picture, and makes the blocks finer there.
    With `causal=True`, seeing a later step is an error.
    """
    check_flags(causal=causal)
    reading = read_options("influence", how, vocab)
    look = PictureOptions(vocab, slice(None), times, title, theme)
    caller = Caller("influence", model, batch, lengths, reading)
    field = caller.rebuilder.field
    layout = field.layout
    picked = _telling_rows(layout) if rows is None else window(rows, len(layout.lengths), "rows")
    if len(picked) > MOST_ROWS or not layout.lengths[picked].any():
        raise ValueError(
            f"Rows {picked[0]} to {picked[-1]} were picked, but influence takes at most "
            f"{MOST_ROWS}, and needs a real step in one.\nPick others, as in rows=slice(4, 8)."
        )
    focus = window(times[-1] if isinstance(times, tuple) else times, layout.width, "times")
    with Watch() as watch:
        watch.start(model)
        runner = Runner(caller, watch)
        if not runner.start([as_given(layout, picked)]):
            return runner.refusal()
        try:
            measured = Measurement(runner, focus, causal)
        except Unmeasurable as reason:
            return reason.report
    call = re.sub(r"(\w+)=batch\['\1'\]", r"\1", str(caller))
    said = measured.findings, measured.remarks
    return report(measured.visibility, field, look, call, *said, caveat=caveat(measured.tolerances))


def _telling_rows(layout: Layout) -> list[int]:
    """The first padded row and the first packed one, if there are any, and the first others."""
    padded = (layout.lengths > 0) & (layout.lengths < layout.width)
    packed = layout.documents.max(1) > 0
    wanted = [*np.flatnonzero(padded)[:1], *np.flatnonzero(packed)[:1], *range(len(padded))[:ROWS]]
    return sorted(list(dict.fromkeys(map(int, wanted)))[:ROWS])
