"""Turn the differences into a report."""

from __future__ import annotations

import numpy as np

from ...picture import Picture
from ...typeset import count, listed
from ..report import Finding, Report
from .causes import CAUSES, Cause, likely_cause, owner
from .comparing import Comparison, Difference
from .drawing import draw
from .layers import Culprit, first_faulty
from .outputs import WHOLE
from .trials import AGAIN, ALONE, FRESH, ORDER, PADS, WIDER, Trials

# For each trial that must agree: its code, what differs, and the fix if it is not the first finding.
_FAULTS = {
    AGAIN: ("not-deterministic", "from one call to the next", ""),
    ORDER: ("depends-on-order", "when the rows are reordered", ""),
    ALONE: ("depends-on-batch", "between the batch and the row alone", "Keep the rows apart."),
    WIDER: (
        "depends-on-padding",
        "when pad columns are added",
        "Keep pad steps out of the result.",
    ),
}
_THROUGH = {
    "output": "It starts in the layer {}.",
    "input": "The first layer to differ is {}. So does its input: look at the code just before it.",
    "state": "It starts in the layer {}, whose final state has read the padding.",
}


def refusal(trials: Trials) -> Report:
    """The report on a model that raised on every batch."""
    tried = "\n".join(f"{call} raised {error}" for call, error in trials.skipped.items())
    fix = "Wrap the model so that the call fits: sv.probe(lambda x, lengths: model(...), ...)."
    finding = Finding("nothing-compared", "error", tried, fix)
    return Report("Nothing was compared: the model raised on every batch", (finding,))


def verdict(comparison: Comparison, theme: str) -> Report:
    trials = comparison.trials
    failed = [name for name in _FAULTS if comparison.moved(name)]
    failed = [AGAIN] if AGAIN in failed else failed
    findings, culprit, cause = [], None, None
    shown = next((name for name in (ALONE, WIDER, ORDER, AGAIN) if name in failed), None)
    if shown:
        moved = _of_one_output(comparison.moved(shown))
        worst = max(moved, key=lambda difference: difference.sizes.max())
        culprit = first_faulty(trials, worst, any_order=ORDER not in failed)
        cause = likely_cause(comparison, moved, culprit)
        findings = [_fault(comparison, name) for name in failed]
        first = findings[0]
        message = " ".join([first.message, *_where(trials, culprit), cause.why])
        findings[0] = Finding(first.code, "error", message, cause.fix, first.rows)
        headline = _headline(comparison, failed, moved)
    else:
        shown = next((name for name in (ALONE, WIDER, ORDER) if comparison.rows.get(name)), None)
        headline = "No trial found an effect of the padding or of the other rows"
    if AGAIN not in failed:
        findings += _doubts(comparison, compared=shown is not None, faulty=bool(failed))
    if not failed and (errors := [f for f in findings if f.level == "error"]):
        ignored = errors[0].code == "ignores-input"
        headline = "The output ignores the real steps" if ignored else "Nothing was compared"
        cause = Cause(errors[0].message, errors[0].fix)
    elif not failed and any(f.code == "padding-untested" for f in findings):
        headline = "No trial found a fault, but the amount of padding could not be varied"
    findings.sort(key=lambda finding: ("error", "warning", "note").index(finding.level))

    lines = [f"Called as {trials.call}.", *trials.caller.sample.field.layout.assumptions]
    rows = _of_one_output(comparison.moved(shown) or comparison.rows[shown]) if shown else []
    scene = draw(comparison, headline, shown, rows, culprit, cause, lines)
    layer = culprit.name if culprit else None
    return Report("\n".join([headline, *lines]), tuple(findings), layer, Picture(scene, theme))


def _of_one_output(differences: list[Difference]) -> list[Difference]:
    return [d for d in differences if d.output is differences[0].output]


def _sources(differences: list[Difference]) -> tuple[int, ...]:
    return tuple(sorted({d.row.source for d in differences if d.row != WHOLE}))


def _headline(comparison: Comparison, failed: list[str], moved: list[Difference]) -> str:
    if AGAIN in failed:
        return "The same call gives two different outputs"
    if ORDER in failed:
        return "The order of the rows changes the output"
    subject = "Padding" if WIDER in failed or comparison.moved(PADS) else "Batching"
    if moved[0].row == WHOLE:
        return f"{subject} changes the output"
    total = count(len(moved[0].pair[0].rows), "sequence")
    return f"{subject} changes the output of {len(moved)} of {total}"


def _fault(comparison: Comparison, name: str) -> Finding:
    code, when, fix = _FAULTS[name]
    moved = comparison.moved(name)
    rows, outputs = _sources(moved), list(dict.fromkeys(d.output.name for d in moved))
    subject = f"The {outputs[0]}" + (f" (and {len(outputs) - 1} more)" if outputs[1:] else "")
    message = f"{subject} {f'of rows {listed(rows)} ' if rows else ''}differs {when}."
    for difference in comparison.moved(ALONE) if name == ORDER else ():
        if (other := owner(comparison, difference)) and other.source != difference.row.source:
            message += f" Row {difference.row.source} gets the output of row {other.source}."
            break
    return Finding(code, "error", message, fix, rows)


def _where(trials: Trials, culprit: Culprit | None) -> list[str]:
    where = []
    if culprit:
        kind = type(culprit.layer).__name__
        where = [
            _THROUGH[culprit.through].format(culprit.name + f" ({kind})" * (kind != culprit.name))
        ]
    if trials.call.left_out:
        where += [f"The optional {trials.call.left_out[0]!r} was not passed: a lambda can pass it."]
    return where


def _doubts(comparison: Comparison, compared: bool, faulty: bool) -> list[Finding]:
    """What the trials could not show, and what falls short of a fault."""
    trials, found = comparison.trials, []
    outputs = list(comparison.outputs.values())
    base = [(o, row, a) for o, _ in outputs for row, a in o.values[trials.base].items()]
    nan = {row for _, row, a in base if row.length and (a != a).any()}
    if not compared:
        all_nan = base and all((a != a).all() for *_, a in base)
        why = "Every output is NaN." if all_nan else "No two trials gave outputs that line up."
        fix = "Return arrays with an entry for each row or step, or a loss, for any size of batch."
        fix = (
            f"Look for an inverted mask, or NaN in the batch. {CAUSES['nan'].fix}"
            if all_nan
            else fix
        )
        found.append(Finding("nothing-compared", "error", why, fix))
    elif comparison.rows.get(FRESH) and not comparison.moved(FRESH) and _had_other_values(trials):
        # An argmax, or a rounded half-precision value, can stay put for a good reason.
        excusable = any(
            a.dtype.kind != "f" or ((t.discrete or t.coarse) and a.any())
            for o, t in outputs
            for a in o.values[trials.base].values()
        )
        excusable = excusable and not comparison.moved(PADS)
        message = "Other values on the real steps changed nothing in the output. "
        message += (
            "It is discrete or rounded, so that may be chance."
            if excusable
            else ("Probably a mask is inverted, or the model does not use this entry.")
        )
        fix = "Probe the scores instead." if excusable else CAUSES["inverted"].fix
        found.append(Finding("ignores-input", "warning" if excusable else "error", message, fix))
    if compared and not faulty:
        narrower = any(d.pair[1].width < trials.base.width for d in comparison.rows.get(ALONE, ()))
        if not narrower and not comparison.rows.get(WIDER):
            message = "No trial could compare two amounts of padding."
            if comparison.moved(PADS):
                message += " Other pad values change the output: that is a leak, unless the model "
                message += "makes its mask from the pad value."
            fix = "Probe a padded batch, with a model that takes any width."
            found.append(Finding("padding-untested", "warning", message, fix))
        elif comparison.moved(PADS):
            message = (
                "Other pad values change the output, as when a mask is made from the pad value."
            )
            found.append(Finding("needs-pad-value", "note", message, "Always pad with this value."))
        if nan:
            rows = tuple(sorted({row.source for row in nan}))
            message = f"Rows {listed(rows)} have NaN in the output, which cannot be compared."
            found.append(
                Finding("non-finite", "warning", message, "Check those rows for NaN.", rows)
            )
        if all(tolerance.discrete for _, tolerance in outputs):
            message = "The output is discrete, which can hide a small leak."
            found.append(Finding("discrete-output", "note", message, "Probe the scores as well."))
        found += _loss_notes(comparison)
    if comparison.unread:
        message = f"Not compared, as no axis follows the rows: {', '.join(comparison.unread[:5])}."
        found.append(Finding("output-skipped", "note", message, ""))
    for name, error in trials.skipped.items():
        extent = "was skipped in part" if comparison.rows.get(name) else "was skipped"
        found.append(Finding("trial-skipped", "note", f"The trial {name!r} {extent}: {error}", ""))
    return found


def _had_other_values(trials: Trials) -> bool:
    sample = trials.caller.sample
    values = np.concatenate([sample.main.real(row.source).ravel() for row in trials.base.rows])
    return len(np.unique(values)) > 1 or (values.dtype.kind == "f" and values.any())


def _loss_notes(comparison: Comparison) -> list[Finding]:
    singles = [single for _, single in comparison.trials.pairs.get(ALONE, ())]
    for output, tolerance in comparison.outputs.values():
        if output.kind == "whole" and singles and not tolerance.discrete:
            each = np.array([output.values[single][WHOLE] for single in singles], float)
            lengths = np.array([single.rows[0].length for single in singles])
            totals = [np.average(each, 0, w) for w in (None, lengths, lengths - 1 + 1e-9)]
            batched = output.values[comparison.trials.base][WHOLE]
            if all(tolerance.excess(batched, total).any() for total in (*totals, each.sum(0))):
                message = (
                    f"The {output.name} is not the sum, or the mean over rows or steps, of the rows "
                    "alone. Class weights and ignored labels do that; so does counting pad steps."
                )
                fix = "To be sure, probe the loss of each row or step: reduction='none'."
                return [Finding("depends-on-batch", "note", message, fix)]
    return []
