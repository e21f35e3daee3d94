"""What the trials could not test, and what falls short of a fault."""

from collections.abc import Iterator

import numpy as np

from ...core.frameworks import is_array, to_numpy
from ...core.records.paths import label_of
from ...core.structure import key_of
from ...core.wording import brief, listed
from ..experiment.outputs import WHOLE, sources_of
from ..report import Finding
from .causes import CAUSES
from .experiment import Experiment, is_finite
from .trials import ALONE, FRESH, ORDER, PADS, TRAINING, TRIALS, WIDER, Trial, has_padding

_CLUE = (
    "Other pad values change the output: that is a leak, unless the mask is made from the value."
)


def untested(experiment: Experiment) -> dict[str, Finding]:
    """What a pass would not vouch for, by the words that the heading has for it."""
    runner, rows, found = experiment.runner, experiment.rows, {}
    if not experiment.compared():
        return {}
    if not _two_widths(experiment) and (has_padding(runner) or not runner.layout.has_documents):
        message = "No trial could compare two amounts of padding."
        message += f" {_CLUE}" if experiment.moved(PADS) else ""
        fix = "Let the model take any width."
        found["the amount of padding"] = Finding("padding-untested", "warning", message, fix)
    for entry in runner.rebuilder.unvaried:
        name, fix = label_of(entry.path), f"Probe again with key={brief(key_of(entry.path))}."
        message = f"If {name} has padding of its own, that was not varied."
        found[f"the padding of {name}"] = Finding("padding-untested", "note", message, fix)
    trimmed = [f"the added columns of the {o.name}" for o in experiment.outputs if o.trimmed]
    if names := [*experiment.unread, *trimmed]:
        message = f"Not compared, as they do not follow the rows and steps: {listed(names, 5)}."
        found[names[0] + " and more" * (len(names) > 1)] = Finding(
            "output-skipped", "note", message, ""
        )
    for trial in (trial for trial in TRIALS if trial.subject and not rows[trial]):
        error = experiment.skipped.get(trial)
        if trial in (ORDER, ALONE):
            found |= {trial.subject: _skipped(experiment, trial)} if error else {}
        elif error or experiment.pairs[trial] or trial.option in experiment.options:
            why = error or "it needs a padded batch, and an output for each step"
            message = f"The trial '{trial.name}' compared nothing: {why}."
            found[trial.subject] = Finding("untested", "warning", message, "")
    if rows[TRAINING] and not experiment.training.gradients():
        message = "The output leads back to no torch parameter that requires a gradient."
        found["gradients"] = Finding("untested", "warning", message, "Do not detach it.")
    return found


def _two_widths(experiment: Experiment) -> bool:
    compared = experiment.rows[WIDER] + experiment.rows[ALONE]
    return any(d.pair[0].width != d.pair[1].width for d in compared)


def _skipped(experiment: Experiment, trial: Trial) -> Finding:
    extent = "was skipped in part" if experiment.rows[trial] else "was skipped"
    message = f"The trial '{trial.name}' {extent}: {experiment.skipped[trial]}"
    return Finding("trial-skipped", "note", message, "")


def doubts(experiment: Experiment, faulty: bool) -> Iterator[Finding]:
    compared = experiment.compared()
    runner, rows, tolerances = experiment.runner, experiment.rows, experiment.tolerances
    base = [
        (r, a, tolerances[o.name])
        for o in experiment.outputs
        for r, a in o.values[runner.base].items()
    ]
    # A score of -inf among finite ones is only a mask.
    odd = [
        r for r, a, _ in base if r.length and a.size and ((a != a).any() or not is_finite(a).any())
    ]
    if not compared:
        message = "No output is finite." if odd else "No two trials gave outputs that line up."
        fix = "Return arrays with an entry for each row or step, or a loss, for any size of batch."
        fix = "Look for an inverted mask, or for NaN in the batch or the weights." if odd else fix
        yield Finding("nothing-compared", "error", message, fix)
    elif rows[FRESH] and not experiment.moved(FRESH):
        message = "Other values on the real steps changed nothing in the output. "
        steps, values = runner.rebuilder.steps, runner.rebuilder.main_values
        alike = np.array_equal(values(runner.base), values(runner.base._replace(change="real")))
        # An argmax, or a rounded half-precision value, can stay put for a good reason.
        rounded = [a.dtype.kind != "f" or a.any() for _, a, t in base if t.discrete or t.coarse]
        if (
            any(rounded)
            or alike
            or (len(steps) > 1 and (steps == steps[0]).all())
            or steps.size == 1
        ):
            message += "That may be chance: the output is rounded, or the steps are too alike."
            yield Finding("ignores-input", "warning", message, "Probe scores, on varied rows.")
        else:
            message += "Probably a mask is inverted, or the model does not use this entry."
            cause = "mask-inverted"
            yield Finding("ignores-input", "error", message, CAUSES[cause][1], cause=cause)
            faulty = True
    if odd and not faulty:
        message = "Part of the output is NaN or infinite, and was not compared."
        yield Finding("non-finite", "warning", message, "Try sv.check(batch).", sources_of(odd))
    if compared and not faulty:
        if experiment.moved(PADS) and _two_widths(experiment):
            yield Finding("needs-pad-value", "note", _CLUE, "Mask the padding, or keep this value.")
        if all(tolerance.discrete for *_, tolerance in base):
            message = "The output is discrete, which can hide a small leak."
            yield Finding("discrete-output", "note", message, "Probe the scores as well.")
        yield from _odd_losses(experiment)
    for trial in experiment.skipped:
        if rows[trial] or trial in (FRESH, WIDER, ORDER, ALONE, PADS):
            yield _skipped(experiment, trial)


def _odd_losses(experiment: Experiment) -> Iterator[Finding]:
    """Losses that are no sum or mean of the rows alone, by rows, steps or labels that count."""
    runner, singles = experiment.runner, [single for _, single in experiment.pairs[ALONE]]
    losses = [o for o in experiment.outputs if o.kind == "whole"]
    if not losses or len(singles) < len(runner.base.rows):
        return
    lengths = np.array([single.rows[0].length for single in singles])
    built = [runner.rebuilder.build(single) for single in singles]
    weights = [np.ones(len(singles)), lengths, lengths - 1]
    for path, entry in runner.rebuilder.batch.entries.items():
        if entry.role in ("labels", "loss mask") and is_array(entry.value):
            off = runner.caller.how.ignored if entry.role == "labels" else 0
            scored = [to_numpy(batch[path]).ravel() != off for batch in built]
            weights += [np.array([flags[shift:].sum() for flags in scored]) for shift in (0, 1)]
    for output in losses:
        tolerance, batched = experiment.tolerances[output.name], output.values[runner.base][WHOLE]
        if tolerance.discrete:
            continue
        each = np.nan_to_num([output.values[single][WHOLE] for single in singles])
        totals = [each.sum(0), *(np.average(each, 0, w + 1e-12) for w in weights)]
        if all(tolerance.excess(batched, total).any() for total in totals):
            message = (
                f"The {output.name} is not the sum, or the mean over rows, steps or labels, of "
                "the rows alone. Class weights do that; so can pad steps."
            )
            fix = "To be sure, probe the loss of each row or step: reduction='none'."
            yield Finding("depends-on-batch", "note", message, fix)
