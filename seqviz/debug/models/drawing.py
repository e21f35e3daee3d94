"""The picture of a probe: which cells moved, how each trial went, and the likely cause."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...scene import Face, Ink, Label, Scene, drawing, prose, stack
from ...typeset import text_width
from ...views.grid import grid
from .causes import Cause
from .comparing import Comparison, Difference
from .layers import Culprit
from .plans import Row
from .trials import AGAIN, ALONE, FRESH, ORDER, PADS, WIDER

MOST_COLUMNS = 16
_AGAINST = {
    ALONE: "in the batch against the same sequence alone",
    WIDER: "with more pad columns against fewer",
    ORDER: "with the rows in two orders",
    AGAIN: "between two identical calls",
}
_PAD = Face("", padding=True)


def draw(
    comparison: Comparison,
    headline: str,
    trial: str | None,
    differences: list[Difference],
    culprit: Culprit | None,
    cause: Cause | None,
    footnotes: list[str],
) -> Scene:
    top, closing = [_unspoken(prose(headline, "title", "fault" if cause else "good"))], []
    cells = Scene()
    if trial:
        output = differences[0].output
        rows = [d for d in comparison.rows[trial] if d.output is output]
        drawn = {"steps": _steps, "rows": _rows, "whole": _whole}[output.kind]
        caption, cells = drawn(comparison, sorted(rows, key=lambda d: d.row))
        top.append(prose(f"{caption}: {_AGAINST[trial]}", ink="muted"))
    if culprit:
        closing.append(prose(f"First layer that differs: {culprit.name}", "strong"))
    closing += [prose(text) for text in cause or ()]
    small = prose("\n".join(footnotes), "small", "muted")
    ending = _unspoken(stack(stack(*closing, gap=6), small, gap=14))
    return stack(stack(*top), cells, _outcomes(comparison), ending, gap=16)


def _unspoken(scene: Scene) -> Scene:
    """Left out of the text, where the report's own words say it."""
    return replace(scene, blocks=tuple(block._replace(words="") for block in scene.blocks))


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "NaN"
    if 0.005 <= value < 0.995:
        return f"{value:.2f}"[1:]
    if 0.995 <= value < 999.5:
        return f"{value:.1f}" if value < 9.95 else f"{value:.0f}"
    digit, exponent = f"{value:.0e}".split("e")
    return f"{digit}e{int(exponent)}"


def _face(size: float, differences: list[Difference]) -> Face:
    if not size:
        return Face("✓", tint=0)
    largest = max(d.sizes[np.isfinite(d.sizes)].max(initial=0) for d in differences)
    share = size / largest if math.isfinite(size) else 1
    return Face(_number(size), "fault", tint=0.1 + 0.45 * share)


def _label(comparison: Comparison, row: Row) -> str:
    own = comparison.trials.caller.sample.lengths[row.source]
    change = "" if own == row.length else "cut " if own > row.length else "repeated "
    return f"{change}#{row.source}"


def _columns(sizes: list[np.ndarray], width: int, left: bool) -> tuple[list[list], list[str], int]:
    """Each row's largest size in each column, None on padding. Long rows share columns."""
    span = math.ceil(width / MOST_COLUMNS)
    table = np.full((len(sizes), math.ceil(width / span) * span), -1.0)
    for line, steps in zip(table, sizes, strict=True):
        start = width - len(steps) if left else 0
        line[start : start + len(steps)] = steps
    largest = table.reshape(len(sizes), -1, span).max(2).tolist()
    rows = [[None if size < 0 else size for size in line] for line in largest]
    return rows, [f"t{t}" for t in range(0, width, span)], span


def _steps(comparison: Comparison, differences: list[Difference]) -> tuple[str, Scene]:
    width = max(len(d.sizes) for d in differences)
    left = comparison.trials.caller.sample.main.left
    table, labels, span = _columns([d.sizes for d in differences], width, left)
    faces = [[_PAD if s is None else _face(s, differences) for s in line] for line in table]
    unit = "step" if span == 1 else f"{span} steps"
    caption = f"Largest difference per {unit} of the {differences[0].output.name}"
    return caption, grid(faces, [_label(comparison, d.row) for d in differences], labels)


def _rows(comparison: Comparison, differences: list[Difference]) -> tuple[str, Scene]:
    """The input's layout, so that the padding shows, and then one cell for the output."""
    steps = [np.zeros(d.row.length) for d in differences]
    trials = comparison.trials
    table, labels, _ = _columns(steps, trials.base.width, trials.caller.sample.main.left)
    faces: list[list[Face | None]] = [
        [*(_PAD if s is None else Face("•") for s in line), None, _face(d.sizes[0], differences)]
        for line, d in zip(table, differences, strict=True)
    ]
    caption = f"Largest difference in each row's {differences[0].output.name}"
    return caption, grid(
        faces, [_label(comparison, d.row) for d in differences], [*labels, "", "out"]
    )


def _whole(comparison: Comparison, differences: list[Difference]) -> tuple[str, Scene]:
    difference = differences[0]
    ink: Ink = "fault" if difference.sizes.any() else "muted"
    first, second = (values.ravel() for values in difference.values)
    at = int((first != second).argmax())
    texts = [f"{v[at]:.4g}" if v.dtype.kind == "f" else str(v[at]) for v in (first, second)]
    widths = [trial.width for trial in difference.pair]
    labels = [f"{w} columns" for w in widths] if widths[0] != widths[1] else ["first", "second"]
    return f"The {difference.output.name}", grid([[Face(t, ink)] for t in texts], labels, [""])


def _outcomes(comparison: Comparison) -> Scene:
    """Each trial's name, with how it went underneath."""
    items, words, x = [], [], 0.0
    random = bool(comparison.moved(AGAIN))
    for name in (AGAIN,) if random else (ALONE, WIDER, ORDER, PADS, FRESH):
        outcome = "differs" if comparison.moved(name) else "same"
        ink: Ink = "fault" if outcome == "differs" else "muted"
        if not comparison.rows.get(name):
            outcome = "skipped" if name in comparison.trials.skipped else "not compared"
        elif name == FRESH:
            outcome, ink = ("seen", "muted") if outcome == "differs" else ("ignored", "warn")
        elif name == PADS and outcome == "differs":
            outcome, ink = "differs (a clue)", "muted"
        items += [
            Label(x, 10, name, "body", "text", "start"),
            Label(x, 31, outcome, "heading", ink, "start"),
        ]
        words.append(f"{name:<23}{outcome}")
        x += max(text_width(name, "body"), text_width(outcome, "heading")) + 18
    return drawing(items, x - 18, 42, "\n".join(words))
