"""Turn the differences into a report."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ...core.reading.entries import key_of, label_of
from ...core.typeset import brief, count, listed
from ...drawing.picture import Picture
from ..report import Finding, Report
from .causes import CAUSES, diagnose, owner
from .comparing import Comparison
from .drawing import evidence, framed
from .layers import Culprit, first_faulty
from .outputs import WHOLE
from .plans import Row
from .trials import AGAIN, ALONE, FRESH, ORDER, PADS, WIDER

# For each trial that must agree: its code, and what differs.
_FAULTS = {
    AGAIN: ("not-deterministic", "from one call to the next"),
    ORDER: ("depends-on-order", "when the rows are reordered"),
    ALONE: ("depends-on-batch", "between the batch and the row alone"),
    WIDER: ("depends-on-padding", "when pad columns are added"),
}
_THROUGH = {
    "output": "It starts in the layer {}.",
    "input": "The first layer to differ is {}. So does its input: look at the code just before it.",
    "state": "It starts in the layer {}, whose final state has read the padding.",
}
_CLUE = (
    "Other pad values change the output: that is a leak, unless the mask is made from the value."
)
_HEADLINES = {
    "not-deterministic": "The same call gives two different outputs",
    "depends-on-order": "The order of the rows changes the output",
    "nothing-compared": "Nothing was compared",
    "ignores-input": "Other real values do not change the output",
    "padding-untested": "No trial found a fault, but the amount of padding could not be varied",
}


def verdict(comparison: Comparison, theme: str) -> Report:
    trials, culprit = comparison.trials, None
    failed = [AGAIN] if comparison.moved(AGAIN) else [n for n in _FAULTS if comparison.moved(n)]
    compared = [name for name in (ALONE, WIDER, ORDER) if comparison.rows[name]]
    # The picture shows one output in one trial: the first that differs, if any does.
    shown = next((name for name in (*compared, AGAIN) if name in (failed or compared)), AGAIN)
    rows = comparison.rows[shown] if failed or compared else []
    output = next((d.output for d in comparison.moved(shown) or rows), None)
    rows = [d for d in rows if d.output is output]
    doubts = () if AGAIN in failed else _doubts(comparison, bool(compared), bool(failed))
    findings = [_fault(comparison, name) for name in failed]
    findings += sorted(doubts, key=lambda f: ("error", "warning", "note").index(f.level))
    headline = "No trial found an effect of the padding or of the other rows"
    advice = next(((f.message, f.fix) for f in findings if f.level != "note"), ())
    if moved := [d for d in rows if d.sizes.any()]:
        culprit = first_faulty(trials, max(moved, key=lambda d: d.sizes.max()), ORDER not in failed)
        why, fix = advice = CAUSES[diagnose(comparison, moved, culprit)]
        words = [findings[0].message, *_where(culprit, trials.caller.left_out), why]
        findings[0] = replace(findings[0], message=" ".join(words), fix=fix)
        subject = "Padding" if WIDER in failed or comparison.moved(PADS) else "Batching"
        share = f" of {len(moved)} of {count(len(rows), 'sequence')}" * (moved[0].row != WHOLE)
        headline = f"{subject} changes the output{share}"
    headline = _HEADLINES.get(findings[0].code, headline) if findings else headline
    field = trials.sample.field
    lines = [headline, f"Called as {trials.call}.", *field.layout.assumptions]
    if failed and field.pad is None and not field.layout.padding_share:
        lines.append("The batch has no padding, so the trials padded with 0; else pass pad=.")
    report = Report("\n".join(lines), tuple(findings), culprit.name if culprit else None)
    scene = framed(evidence(comparison, shown, rows), report, advice)
    return replace(report, _picture=Picture(scene, theme))


def _where(culprit: Culprit | None, left_out: list[str]) -> Iterator[str]:
    if culprit:
        name, kind = culprit.name, type(culprit.layer).__name__
        yield _THROUGH[culprit.through].format(name if name == kind else f"{name} ({kind})")
    if left_out:
        yield f"The optional {left_out[0]!r} was not passed: a lambda can pass it."


def _sources(rows: Iterable[Row]) -> tuple[int, ...]:
    return tuple(sorted({row.source for row in rows if row != WHOLE}))


def _fault(comparison: Comparison, name: str) -> Finding:
    (code, when), moved = _FAULTS[name], comparison.moved(name)
    rows, (output, *more) = (
        _sources(d.row for d in moved),
        dict.fromkeys(d.output.name for d in moved),
    )
    output += f" (and {len(more)} more)" * bool(more) + f" of rows {listed(rows)}" * bool(rows)
    message = f"The {output} differs {when}."
    for difference in comparison.moved(ALONE) if name == ORDER else ():
        if (other := owner(comparison, difference)) and other.source != difference.row.source:
            message += f" Row {difference.row.source} gets the output of row {other.source}."
            break
    return Finding(code, "error", message, "As for the first finding.", rows)


def _doubts(comparison: Comparison, compared: bool, faulty: bool) -> Iterator[Finding]:
    """What the trials could not show, and what falls short of a fault."""
    trials, rows = comparison.trials, comparison.rows
    base = [(r, a, t) for o, t in comparison.outputs for r, a in o.values[trials.base].items()]
    nan = [row for row, a, _ in base if row.length and (a != a).any()]
    if not compared and nan:
        fix = "Look for an inverted mask, or for NaN in the batch or the weights."
        yield Finding("nothing-compared", "error", "Every output is NaN.", fix)
    elif not compared:
        fix = "Return arrays with an entry for each row or step, or a loss, for any size of batch."
        yield Finding("nothing-compared", "error", "No two trials gave outputs that line up.", fix)
    elif rows[FRESH] and not comparison.moved(FRESH):
        message = "Other values on the real steps changed nothing in the output. "
        steps = trials.sample.main.real(trials.base.longest_first().rows[0].source)
        # An argmax, or a rounded half-precision value, can stay put for a good reason.
        rounded = [a.dtype.kind != "f" or a.any() for _, a, t in base if t.discrete or t.coarse]
        if any(rounded) or (len(steps) > 1 and (steps == steps[0]).all()) or steps.size == 1:
            message += "That may be chance: the output is rounded, or the steps are too alike."
            yield Finding("ignores-input", "warning", message, "Probe scores, on varied rows.")
        else:
            message += "Probably a mask is inverted, or the model does not use this entry."
            yield Finding("ignores-input", "error", message, CAUSES["inverted"][1])
            faulty = True
    if compared and not faulty:
        if not rows[WIDER] and all(d.pair[1].width == trials.base.width for d in rows[ALONE]):
            message = "No trial could compare two amounts of padding."
            message += f" {_CLUE}" if comparison.moved(PADS) else ""
            yield Finding("padding-untested", "warning", message, "Let the model take any width.")
        elif comparison.moved(PADS):
            yield Finding("needs-pad-value", "note", _CLUE, "Mask the padding, or keep this value.")
        if nan:
            message, fix = (
                "Part of the output is NaN, and was not compared.",
                "Try sv.check(batch).",
            )
            yield Finding("non-finite", "warning", message, fix, _sources(nan))
        if all(tolerance.discrete for *_, tolerance in base):
            message = "The output is discrete, which can hide a small leak."
            yield Finding("discrete-output", "note", message, "Probe the scores as well.")
        yield from _odd_losses(comparison)
    for path in trials.sample.unvaried:
        message = f"If {label_of(path)} has padding of its own, that was not varied."
        fix = f"Probe again with key={brief(key_of(path))}."
        yield Finding("padding-untested", "note", message, fix)
    if comparison.unread:
        message = f"Not compared, as no axis follows the rows: {listed(comparison.unread, 5)}."
        yield Finding("output-skipped", "note", message, "")
    for name, error in trials.skipped.items():
        extent = "was skipped in part" if rows[name] else "was skipped"
        yield Finding("trial-skipped", "note", f"The trial {name!r} {extent}: {error}", "")


def _odd_losses(comparison: Comparison) -> Iterator[Finding]:
    singles = [single for _, single in comparison.trials.pairs.get(ALONE, ())]
    lengths = np.array([single.rows[0].length for single in singles])
    for output, tolerance in comparison.outputs:
        batched = output.values[comparison.trials.base].get(WHOLE)
        if batched is not None and singles and not tolerance.discrete:
            each = np.array([output.values[single][WHOLE] for single in singles]) * 1.0
            means = [np.average(each, 0, w) for w in (None, lengths, lengths - 1 + 1e-9)]
            if all(tolerance.excess(batched, total).any() for total in (*means, each.sum(0))):
                message = (
                    f"The {output.name} is not the sum, or the mean over rows or steps, of the "
                    "rows alone. Class weights and ignored labels do that; so can pad steps."
                )
                fix = "To be sure, probe the loss of each row or step: reduction='none'."
                yield Finding("depends-on-batch", "note", message, fix)
