"""`influence`: change one step, and see which outputs move."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ...drawing.views import Options
from ...drawing.views.visible import window
from ..experiment.calling import caller_for
from ..experiment.plans import Plan, Row
from ..experiment.running import Runner
from ..experiment.watching import Watch
from ..report import Report
from .measuring import Measurement, Unmeasurable
from .verdict import PictureOptions, report, settings

MOST_CALLS, ROWS, MOST_ROWS = 80, 4, 8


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

    >>> report = influence(lambda x: x.cumsum(1), [[1.5, 2.1, 3.7]], causal=True)
    >>> report.ok, report.sees[0].astype(int).tolist()
    (True, [[1, 0, 0], [1, 1, 0], [1, 1, 1]])

    `model` is called as in `probe`, at most 80 times, on the first four rows or on `rows`, and is
    left as it was. Past 64 steps, blocks of steps are changed together: `times` zooms the picture,
    and makes the blocks finer there. With `causal=True`, seeing a later step is an error.
    """
    look = PictureOptions(Options(vocab=vocab, rows=slice(None), times=times), title, theme)
    reading, look = settings("influence", how, look, causal=causal)
    caller = caller_for("influence", model, batch, lengths, reading)
    field = caller.rebuilder.field
    layout = field.layout
    picked = window(slice(ROWS) if rows is None else rows, len(layout.lengths), "rows")
    if len(picked) > MOST_ROWS or not layout.lengths[picked].any():
        raise ValueError(
            f"Rows {picked[0]} to {picked[-1]} were picked, but influence takes at most "
            f"{MOST_ROWS}, and needs a real step in one.\nPick others, as in rows=slice(4, 8)."
        )
    focus = window(times[-1] if isinstance(times, tuple) else times, layout.width, "times")
    base = Plan(tuple(Row(row, int(layout.lengths[row]), row) for row in picked), layout.width)
    with Watch() as watch:
        watch.start(model)
        runner = Runner(caller, watch, MOST_CALLS, exact=False)
        if not runner.start([base]):
            return runner.refusal()
        try:
            measured = Measurement(runner, focus, causal)
        except Unmeasurable as reason:
            return reason.report
    call = re.sub(r"(\w+)=batch\['\1'\]", r"\1", str(runner.binding))
    said = measured.findings, measured.remarks, measured.untested
    return report(measured.sight, field, look, call, *said)
