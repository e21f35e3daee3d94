"""The picture of a probe: which cells moved, how each trial went, and the first finding."""

import math

import numpy as np

from ...drawing.scene import CellFace, Ink, Scene, prose, stack, unspoken
from ...drawing.views.grid import grid
from ...drawing.views.spelling import Vocab, spell_value
from ..experiment.comparing import Difference, Experiment
from ..experiment.plans import Row
from ..experiment.results import FOLD
from ..experiment.running import Runner
from ..experiment.trials import AGAIN, FRESH, PADS, RANDOM, Trial
from ..report import Finding

MOST_COLUMNS, MOST_LINES = 32, 6
_INKS: dict[str, Ink] = {"error": "fault", "warning": "warn"}
_PADDING, _NOT_COMPARED = -2, -1


def draw_probe(
    experiment: Experiment,
    trial: Trial,
    rows: list[Difference],
    vocab: Vocab | None,
    heading: str,
    first: Finding | None,
    layer: str | None,
    footnotes: str,
) -> Scene:
    """The heading, the rows that one trial compared, how each trial went, and the first finding."""
    evidence = []
    if rows:
        caption, cells = _panel(experiment.runner, rows, trial.when, vocab)
        evidence = [prose(caption, ink="muted"), cells]
    ending = [prose(f"First layer that differs: {layer}", "strong")] if layer else []
    if first:
        ending += [prose(words) for words in (first.message, first.fix) if words]
    ending.append(prose(footnotes, "small", "muted"))
    title = prose(heading, "title", _INKS[first.level] if first else "good")
    body = stack(*evidence, _outcomes(experiment), gap=12)
    return stack(stack(unspoken(title), body), unspoken(stack(*ending, gap=6)), gap=11)


def _panel(
    runner: Runner, rows: list[Difference], when: str, vocab: Vocab | None
) -> tuple[str, Scene]:
    """A caption, and the cells."""
    worst = max(rows, key=lambda d: d.sizes.max())
    if worst.output.kind == "whole":
        first, second = (values.ravel() for values in worst.values)
        at = (first != second).argmax()
        texts = [
            [f"{v[at]:.4g}" if v.dtype.kind == "f" else spell_value(v[at])] for v in (first, second)
        ]
        return f"The {worst.output.name}, {when}.", _two_lines(worst, texts, [""])
    if worst.output.kind == "generated" and worst.sizes.any():
        start = max(0, worst.row.length - 4, int(worst.sizes.nonzero()[0][0]) - 8)
        texts = [[spell_value(step[0], vocab) for step in v[start:][:16]] for v in worst.values]
        caption = (
            f"Row {worst.row.source} and what is generated from t{worst.row.length} on, {when}."
        )
        return caption, _two_lines(worst, texts, [f"t{start + i}" for i in range(len(texts[0]))])
    if len({d.row for d in rows}) > MOST_LINES:
        rows = sorted(rows, key=lambda d: not d.sizes.any())[:MOST_LINES]
    return _cells(runner, rows, when)


def _cells(runner: Runner, rows: list[Difference], when: str) -> tuple[str, Scene]:
    """A line for each row. An output with no steps gets one cell, after the input's layout."""
    output, lines = rows[0].output, dict[Row, np.ndarray]()
    stepwise = output.kind != "rows"
    for d in sorted(rows, key=lambda d: d.row):  # a row may be compared in several parts
        steps = max(len(output.values[d.pair[0]][d.row]), d.start + len(d.sizes))
        line = lines.setdefault(d.row, np.full(steps, float(_NOT_COMPARED)))
        part = line[d.start : d.start + len(d.sizes)]
        np.maximum(part, d.sizes[: len(part)], out=part)
    width = max(len(sizes) if stepwise else row.length for row, sizes in lines.items())
    span = math.ceil(width / (MOST_COLUMNS if width <= MOST_COLUMNS else MOST_COLUMNS / 2))

    def face(sizes: np.ndarray) -> CellFace:
        if (size := sizes.max()) > 0:
            return CellFace(f"{size:.2g}" if size < math.inf else "NaN", "fault")
        return {0: CellFace(" ✓ ", tint=0), _NOT_COMPARED: CellFace("•")}.get(
            size, CellFace("", padding=True)
        )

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
    caption = (
        f"Largest difference per {'step' if stepwise else 'row'} of the {output.name}, {when}."
    )
    if span > 1:
        caption += f" Each cell stands for {span} steps."
    if any(" " in label for label in labels):
        caption += " Rows are cut or repeated to vary the padding."
    if any((sizes == _NOT_COMPARED).any() for sizes in lines.values()):
        caption += " A dot was not compared."
    if runner.features:
        caption += f" Features are summed, {FOLD} at a time."
    columns = [f"t{start}" for start in starts] + ([] if stepwise else ["", "out"])
    return caption, grid(faces, labels, columns)


def _two_lines(difference: Difference, texts: list[list[str]], columns: list[str]) -> Scene:
    """The values of two calls, one above the other."""
    inks: list[Ink] = ["muted" if a == b else "fault" for a, b in zip(*texts, strict=True)]
    faces = [[CellFace(text, ink) for text, ink in zip(line, inks, strict=True)] for line in texts]
    first, second = difference.pair
    names = [f"{first.width} columns", f"{second.width} columns"]
    if len(second.rows) < len(first.rows):
        names = ["in the batch", "alone"]
    return grid(faces, names, columns)


def _outcome(experiment: Experiment, trial: Trial) -> tuple[str, Ink]:
    if experiment.moved(trial):
        words = {FRESH: "differs, as it should", PADS: "differs (a clue)"}
        return (words[trial], "muted") if trial in words else ("differs", "fault")
    if trial in experiment.skipped:
        return "skipped", "warn"
    if not experiment.rows.get(trial):
        return "not compared", "muted"
    return ("ignored", "warn") if trial is FRESH else ("same", "muted")


def _outcomes(experiment: Experiment) -> Scene:
    """A line for each trial."""
    ran = [t for t in experiment.rows | experiment.skipped if t not in (AGAIN, RANDOM)]
    lines = []
    for trial in [AGAIN] if experiment.moved(AGAIN) else ran:
        outcome, ink = _outcome(experiment, trial)
        lines.append(prose(f"{trial.name:<25}{outcome}", "mono", ink))
    return stack(*lines, gap=0)
