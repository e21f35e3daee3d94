"""Turn what the trials gave into findings: the faults, and what was not tested."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.wording import listed, printable
from ..experiment.comparing import Experiment
from ..experiment.outputs import sources_of
from ..experiment.trials import (
    AGAIN,
    ALONE,
    DOCUMENT,
    FRESH,
    FUTURE,
    ORDER,
    OTHERS,
    OWN,
    PADS,
    TRAINING,
    WIDER,
    Trial,
)
from ..report import Finding
from . import causes
from .causes import Cause, Signs
from .layers import Culprit, LayerSearch
from .training import Training

# Trials that show one and the same fault, the most telling first, and its possible causes.
_KINDS = (
    ((AGAIN,), causes.OF_CHANCE),
    ((ORDER, ALONE, WIDER, OWN, TRAINING), causes.OF_THE_BATCH),
    ((DOCUMENT,), causes.OF_DOCUMENTS),
    ((FUTURE,), causes.OF_THE_FUTURE),
)
_THROUGH = {
    "output": "It starts in the layer {}.",
    "input": "The first layer to differ is {}. So does its input: look at the code just before it.",
    "state": "It starts in the layer {}, whose final state has read the padding.",
}


class Located(NamedTuple):
    """An error, with the trial that shows it and the name of its layer."""

    finding: Finding
    trial: Trial
    layer: str | None


def faults(experiment: Experiment, training: Training) -> list[Located]:
    """One error for each kind of fault."""
    found, failed = [], experiment.failed()
    for trials, table in _KINDS:
        if trial := next((trial for trial in trials if trial in failed), None):
            found.append(_located(experiment, trial, table))
            if trial is AGAIN:  # then the other trials mean nothing
                return found
    return [*found, *_behind_the_outputs(experiment, training)]


def _located(experiment: Experiment, trial: Trial, table: tuple) -> Located:
    moved = experiment.moved(trial)
    moved = [d for d in moved if d.output is moved[0].output]
    # In a row of one step, time cannot be told from the batch axis.
    worst = max(moved, key=lambda d: (d.row.length > 1, d.sizes.max()))
    culprit = LayerSearch(experiment.runners[trial], trial, worst).culprit()
    signs = Signs(experiment, trial, moved, culprit)
    cause = next((cause for cause in table if cause.applies(signs)), causes.UNKNOWN)
    if cause.code == "unsorted":  # the layers after a sort differ, but are not at fault
        culprit = Culprit()
    rows = sources_of(d.row for d in moved)
    whose = f" of rows {listed(rows)}" if rows else ""
    words = [f"The {moved[0].output.name}{whose} differs {trial.when}."]
    if culprit.name:
        kind = printable(type(culprit.layer).__name__)
        name = culprit.name if culprit.name == kind else f"{culprit.name} ({kind})"
        words.append(_THROUGH[culprit.through].format(name))
    for name in experiment.runner.caller.left_out[:1]:
        words.append(f"The optional {name!r} was not passed: a lambda can pass it.")
    return Located(_error(trial.code, words, cause, rows), trial, culprit.name)


def _error(code: str, words: list[str], cause: Cause, rows: tuple[int, ...] = ()) -> Finding:
    message = " ".join([*words, cause.why]).strip()
    return Finding(code, "error", message, cause.fix, rows, cause.code)


def _behind_the_outputs(experiment: Experiment, training: Training) -> Iterator[Located]:
    """A fault of training that no output shows: in a gradient, or in a running statistic."""
    trace = next((t for t in training.gradients() if not np.isfinite(t.values).all()), None)
    code, verb, cause = "non-finite-gradient", "is not finite", causes.NAN_GRADIENT
    if not trace and experiment.rows.get(TRAINING) and not experiment.moved(TRAINING):
        trace = next(training.differing(*experiment.pairs[TRAINING][0]), None)
        code, verb = TRAINING.code, f"differs {TRAINING.when}"
        cause = causes.STATISTICS if trace and trace.what != "gradient" else causes.UNKNOWN
    if trace:
        layer = experiment.runner.watch.name(trace.layer)
        name = f"{layer}.{printable(trace.name)}".lstrip(".")
        words = [f"The {trace.what} of {name} {verb}."]
        yield Located(_error(code, words, cause), TRAINING, layer or None)


def gaps(experiment: Experiment, training: Training) -> Iterator[Finding]:
    """What a pass would not vouch for."""
    rows, skipped = experiment.rows, experiment.skipped
    if experiment.not_finite:
        sources = sources_of(experiment.not_finite)
        whose = f" on real steps of rows {listed(sources)}" if sources else ""
        message = f"The output is NaN or infinite{whose}, and was not compared there."
        yield Finding("non-finite", "warning", message, "", sources)
    if not experiment.compared():
        fix = "Return finite arrays with a part for each row or step, or a loss."
        yield Finding("nothing-compared", "error", "No two trials gave outputs that line up.", fix)
        return
    yield from experiment.not_run()
    for conflict in experiment.runner.rebuilder.field.conflicts:
        if "disagree" in conflict.code:
            message = "The batch's entries disagree. The trials made them agree, and so miss that."
            yield Finding(conflict.code, "warning", message, conflict.fix)
    for trial in (DOCUMENT, FUTURE):
        if rows.get(trial) == [] and trial not in skipped:
            message = f"The trial {trial.name!r} compared nothing."
            yield Finding("untested", "warning", message, "Return an output for each step.")
    if rows.get(TRAINING) and not training.gradients():
        message = "No gradient was compared: the output leads to no parameter of a module."
        yield Finding("untested", "warning", message, "Do not detach the output.")
    if names_left_out := list(dict.fromkeys(experiment.left_out)):
        message = f"Not compared, as they follow no rows or steps: {listed(names_left_out, 5)}."
        fix = "Return only the other outputs, from a lambda."
        yield Finding("output-skipped", "warning", message, fix)
    if experiment.moved(OTHERS):
        others = listed([printable(field.name) for field in experiment.runner.rebuilder.others])
        message = f"The output differs when pad columns are added to {others}."
        yield Finding("depends-on-padding", "warning", message, "Probe each of them, with key=.")
    if rows.get(FRESH) and not (experiment.moved(FRESH) or experiment.failed()):
        message = "Other values on the real steps changed nothing, so the trials show nothing."
        if experiment.moved(PADS):
            yield _error("ignores-input", [message], causes.INVERTED)
        else:
            fix = "Return scores that depend on this entry, and pass steps that differ."
            yield Finding("ignores-input", "warning", message, fix)


def hazards(experiment: Experiment) -> Iterator[Finding]:
    """Notes on a model in which no trial found a fault."""
    if experiment.moved(PADS):
        message = "Other pad values change the output: a leak, unless the mask is made from them."
        yield Finding("needs-pad-value", "note", message, "Mask the padding, or keep this value.")
    if experiment.compared() and all(tolerance.discrete for tolerance in experiment.tolerances):
        message = "The output is whole numbers, which a small leak may not change."
        yield Finding("discrete-output", "note", message, "Probe the scores as well.")
