"""The picture of a probe: which cells moved, how each trial went, and the likely cause."""

import math

import numpy as np

from ...core.wording import brief
from ...drawing.fonts import text_width
from ...drawing.scene import MAX_WIDTH, Face, Ink, Label, Scene, drawing, prose, stack, unspoken
from ...drawing.views.grid import grid
from ..experiment.plans import Row
from ..experiment.results import FOLD
from ..experiment.running import Runner
from ..report import Level, Report
from .experiment import Difference, Experiment
from .training import largest
from .trials import AGAIN, ALONE, FRESH, PADS, RANDOM, TRIALS, Trial

MOST_COLUMNS = 32
_INKS: dict[str, Ink] = {"error": "fault", "warning": "warn", "note": "good"}
_PADDING, _NOT_COMPARED = -2, -1


def evidence(experiment: Experiment, trial: Trial, rows: list[Difference]) -> Scene:
    """The rows that one trial compared, and the outcome of every trial."""
    if not rows:
        return _outcomes(experiment)
    whole = rows[0].output.kind == "whole"
    caption, cells, *remarks = _whole(rows[0]) if whole else _cells(experiment.runner, rows)
    caption = prose(". ".join([f"{caption} {trial.when}", *remarks]), ink="muted")
    return stack(caption, cells, _outcomes(experiment), gap=12)


def framed(scene: Scene, report: Report, level: Level, advice: tuple[str, ...]) -> Scene:
    """With the headline above it, and the layer, cause, fix and assumptions below."""
    headline, footnotes = report._headline.split("\n", 1)
    layer = [prose(f"First layer that differs: {report.layer}", "strong")] if report.layer else []
    ending = stack(
        *layer, *map(prose, filter(None, advice)), prose(footnotes, "small", "muted"), gap=6
    )
    top = stack(unspoken(prose(headline, "title", _INKS[level])), scene)
    return stack(top, unspoken(ending), gap=11)


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "NaN"
    if 0.005 <= value < 999.5:
        return f"{value:.{2 if value < 0.995 else 1 if value < 9.95 else 0}f}".removeprefix("0")
    digit, exponent = f"{value:.0e}".split("e")
    return f"{digit}e{int(exponent)}"


def _cells(runner: Runner, rows: list[Difference]) -> tuple:
    """A line for each row. An output with no steps gets one cell, after the input's layout."""
    output, lines = rows[0].output, dict[Row, np.ndarray]()
    stepwise, most = output.kind != "rows", max(largest(d.sizes) for d in rows)
    for d in sorted(rows, key=lambda d: d.row):  # a row may be compared in several parts
        steps = max(len(output.values[d.pair[0]][d.row]), d.start + len(d.sizes))
        line = lines.setdefault(d.row, np.full(steps, float(_NOT_COMPARED)))
        part = line[d.start : d.start + len(d.sizes)]
        np.maximum(part, d.sizes[: len(part)], out=part)
    width = max(len(sizes) if stepwise else row.length for row, sizes in lines.items())
    span = math.ceil(width / (MOST_COLUMNS if width <= MOST_COLUMNS else MOST_COLUMNS / 2))

    def face(sizes: np.ndarray) -> Face:
        if (size := sizes.max()) > 0:
            return Face(_number(size), "fault", tint=0.1 + 0.45 * min(1, size / (most or 1)))
        return {0: Face(" ✓ ", tint=0), _NOT_COMPARED: Face("•")}.get(size, Face("", padding=True))

    faces, labels, starts = [], [], range(0, width, span)
    for row, sizes in lines.items():
        real = sizes if stepwise else np.full(row.length, _NOT_COMPARED)
        padding = (width - len(real), 0) if runner.left else (0, width - len(real))
        cells = np.pad(real, padding, constant_values=_PADDING)
        summary = [] if stepwise else [None, face(sizes)]
        faces.append([*(face(cells[start : start + span]) for start in starts), *summary])
        own = runner.layout.lengths[row.source]
        change = "" if own == row.length else "cut " if own > row.length else "repeated "
        labels.append(f"{change}#{row.source}")
    remarks = {
        f"Each cell stands for {span} steps": span > 1,
        "Rows are cut or repeated to vary the padding": any(" " in label for label in labels),
        "A dot was not compared": any((s == _NOT_COMPARED).any() for s in lines.values()),
        f"Features are summed, {FOLD} at a time": runner.features,
    }
    columns = [f"t{start}" for start in starts] + ([] if stepwise else ["", "out"])
    caption = f"Largest difference per {'step' if stepwise else 'row'} of the {output.name},"
    return caption, grid(faces, labels, columns), *(text for text in remarks if remarks[text])


def _whole(difference: Difference) -> tuple:
    ink: Ink = "fault" if difference.sizes.any() else "muted"
    first, second = (values.ravel() for values in difference.values)
    at = (first != second).argmax()
    texts = [
        f"{v[at]:.4g}" if v.dtype.kind == "f" else brief(v[at].item()) for v in (first, second)
    ]
    labels = [f"{plan.width} columns" for plan in difference.pair]
    labels = ["first", "second"] if labels[0] == labels[1] else labels
    return f"The {difference.output.name},", grid([[Face(t, ink) for t in texts]], [""], labels)


def _outcomes(experiment: Experiment) -> Scene:
    """Each trial's name, with how it went underneath."""
    items, words, x, y, widest = [], [], 0.0, 0, 0.0
    ran = [t for t in (ALONE, *TRIALS) if experiment.pairs[t] or t in experiment.skipped]
    ran = [t for t in dict.fromkeys(ran) if t not in (AGAIN, FRESH, RANDOM)] + [FRESH]
    for trial in [AGAIN] if experiment.moved(AGAIN) else ran:
        if not experiment.rows[trial]:
            outcome = "skipped" if trial in experiment.skipped else "not compared"
        elif experiment.moved(trial):
            outcome = "differs" + {FRESH: ", as it should", PADS: " (a clue)"}.get(trial, "")
        else:
            outcome = "ignored" if trial is FRESH else "same"
        ink: Ink = "fault" if outcome == "differs" else "warn" if outcome == "ignored" else "muted"
        width = max(text_width(trial.name, "body"), text_width(outcome, "heading"))
        x, y = (0, y + 48) if x + width > 0.75 * MAX_WIDTH else (x, y)
        items.append(Label(x, y + 10, trial.name, "body", "text", "start"))
        items.append(Label(x, y + 31, outcome, "heading", ink, "start"))
        words.append(f"{trial.name:<25}{outcome}")
        x, widest = x + width + 18, max(widest, x + width)
    return drawing(items, widest, y + 42, "\n".join(words))
