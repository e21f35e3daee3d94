"""The picture of a probe: which cells moved, how each trial went, and the likely cause."""

import math

import numpy as np

from ...core.typeset import brief, text_width
from ...drawing.scene import Face, Ink, Label, Scene, drawing, prose, stack, unspoken
from ...drawing.views.grid import grid
from ..report import Report
from .comparing import Comparison, Difference
from .trials import AGAIN, ALONE, FRESH, ORDER, PADS, WIDER, Trials

MOST_COLUMNS = 16
_INKS: dict[str, Ink] = {"error": "fault", "warning": "warn", "note": "good"}
_AGAINST = {
    ALONE: "in the batch against the same sequence alone",
    WIDER: "with more pad columns against fewer",
    ORDER: "with the rows in two orders",
    AGAIN: "in two identical calls",
}


def evidence(comparison: Comparison, trial: str, rows: list[Difference]) -> Scene:
    """The rows that one trial compared, and the outcome of every trial."""
    if not rows:
        return _outcomes(comparison)
    whole = rows[0].output.kind == "whole"
    caption, cells = _whole(rows[0]) if whole else _cells(comparison.trials, rows)
    return stack(
        prose(f"{caption}: {_AGAINST[trial]}", ink="muted"), cells, _outcomes(comparison), gap=16
    )


def framed(scene: Scene, report: Report, advice: tuple[str, ...]) -> Scene:
    """With the headline above it, and the layer, cause, fix and assumptions below."""
    headline, footnotes = report._headline.split("\n", 1)
    ink = _INKS[report.findings[0].level if report.findings else "note"]
    layer = [prose(f"First layer that differs: {report.layer}", "strong")] if report.layer else []
    ending = stack(*layer, *map(prose, advice), prose(footnotes, "small", "muted"), gap=6)
    return stack(stack(unspoken(prose(headline, "title", ink)), scene), unspoken(ending), gap=11)


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "NaN"
    if 0.005 <= value < 999.5:
        return f"{value:.{2 if value < 0.995 else 1 if value < 9.95 else 0}f}".removeprefix("0")
    digit, exponent = f"{value:.0e}".split("e")
    return f"{digit}e{int(exponent)}"


def _cells(trials: Trials, rows: list[Difference]) -> tuple[str, Scene]:
    """A line for each row. An output with no steps gets one cell, after the input's layout."""
    rows, output = sorted(rows, key=lambda d: d.row), rows[0].output
    stepwise = output.kind == "steps"
    lengths = [len(d.sizes) if stepwise else d.row.length for d in rows]
    width, largest = max(lengths), max(d.sizes[d.sizes < np.inf].max(initial=0) for d in rows)
    span = math.ceil(width / MOST_COLUMNS)  # long rows share columns

    def face(sizes: np.ndarray) -> Face:
        if (size := sizes.max()) <= 0:
            return Face("", padding=True) if size else Face(" ✓ ", tint=0)
        return Face(_number(size), "fault", tint=0.1 + 0.45 * min(1, size / largest))

    faces, labels, starts = [], [], range(0, width, span)
    for d, length in zip(rows, lengths, strict=True):
        padding = (width - length, 0) if trials.sample.main.left else (0, width - length)
        sizes = np.pad(d.sizes if stepwise else np.zeros(length), padding, constant_values=-1)
        line = [face(sizes[start : start + span]) for start in starts]
        faces.append(
            line
            if stepwise
            else [*(f if f.padding else Face("•") for f in line), None, face(d.sizes)]
        )
        own = trials.sample.lengths[d.row.source]
        change = "" if own == d.row.length else "cut " if own > d.row.length else "repeated "
        labels.append(f"{change}#{d.row.source}")
    unit = "row" if not stepwise else "step" if span == 1 else f"{span} steps"
    columns = [f"t{start}" for start in starts] + ([] if stepwise else ["", "out"])
    return f"Largest difference per {unit} of the {output.name}", grid(faces, labels, columns)


def _whole(difference: Difference) -> tuple[str, Scene]:
    ink: Ink = "fault" if difference.sizes.any() else "muted"
    first, second = (values.ravel() for values in difference.values)
    at = (first != second).argmax()
    texts = [
        f"{v[at]:.4g}" if v.dtype.kind == "f" else brief(v[at].item()) for v in (first, second)
    ]
    labels = [f"{trial.width} columns" for trial in difference.pair]
    labels = ["first", "second"] if labels[0] == labels[1] else labels
    return f"The {difference.output.name}", grid([[Face(t, ink) for t in texts]], [""], labels)


def _outcomes(comparison: Comparison) -> Scene:
    """Each trial's name, with how it went underneath."""
    items, words, x = [], [], 0.0
    for name in (AGAIN,) if comparison.moved(AGAIN) else (ALONE, WIDER, ORDER, PADS, FRESH):
        if not comparison.rows[name]:
            outcome = "skipped" if name in comparison.trials.skipped else "not compared"
        elif comparison.moved(name):
            outcome = {FRESH: "differs, as it should", PADS: "differs (a clue)"}.get(
                name, "differs"
            )
        else:
            outcome = "ignored" if name == FRESH else "same"
        ink: Ink = "fault" if outcome == "differs" else "warn" if outcome == "ignored" else "muted"
        items.append(Label(x, 10, name, "body", "text", "start"))
        items.append(Label(x, 31, outcome, "heading", ink, "start"))
        words.append(f"{name:<23}{outcome}")
        x += max(text_width(name, "body"), text_width(outcome, "heading")) + 18
    return drawing(items, x - 18, 42, "\n".join(words))
