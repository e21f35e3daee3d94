"""Turn the differences into a report."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.wording import count, listed, printable
from ...drawing.picture import Picture
from ..experiment.outputs import WHOLE, sources_of
from ..report import LEVELS, Finding, Report
from .causes import CAUSES, diagnose, owner
from .doubts import doubts, untested
from .experiment import Difference, Experiment
from .layers import Culprit, LayerSearch
from .picture import evidence, framed
from .trials import (
    AGAIN,
    ALONE,
    DOCUMENT,
    FAULTS,
    FUTURE,
    NEIGHBOURS,
    ORDER,
    PADS,
    TRAINING,
    WIDER,
    Trial,
    has_padding,
)

_THROUGH = {
    "output": "It starts in the layer {}.",
    "input": "The first layer to differ is {}. So does its input: look at the code just before it.",
    "state": "It starts in the layer {}, whose final state has read the padding.",
}
_HEADLINES = {
    "not-deterministic": "The same call gives two different outputs",
    "depends-on-order": "The order of the rows changes the output",
    "depends-on-documents": "Other documents in its row change a document's output",
    "depends-on-future": "Later steps change earlier outputs",
    "non-finite-gradient": "A gradient is NaN or infinite",
    "nothing-compared": "Nothing was compared",
    "ignores-input": "Other real values do not change the output",
}


def verdict(experiment: Experiment, theme: str) -> Report:
    runner, failed = experiment.runner, experiment.failed()
    # The picture shows one output in one trial: the first that differs, if any does.
    order = (ALONE, WIDER, *FAULTS[1:], AGAIN)
    shown = next((t for t in order if t in (failed or experiment.compared())), AGAIN)
    rows = experiment.rows[shown] if failed or experiment.compared() else []
    output = next((d.output for d in experiment.moved(shown) or rows), None)
    rows = [d for d in rows if d.output is output]

    findings, layer = [_fault(experiment, trial) for trial in failed], None
    if moved := [d for d in rows if d.sizes.any()]:
        culprit = LayerSearch(experiment, shown, max(moved, key=lambda d: d.sizes.max())).culprit()
        cause, layer = diagnose(experiment, shown, moved, culprit), culprit and culprit.name
        findings[0] = _caused(findings[0], cause, *_where(culprit, runner.caller.left_out))
    left_out: dict[str, Finding] = {}
    if AGAIN not in failed:
        for finding, name in _training_fault(experiment):
            findings, layer = [*findings, finding], layer if findings else name
        findings = [
            f for i, f in enumerate(findings) if f.code not in [g.code for g in findings[:i]]
        ]
        left_out = untested(experiment)
        remarks = dict.fromkeys([*left_out.values(), *doubts(experiment, bool(findings))])
        findings += sorted(remarks, key=lambda finding: LEVELS.index(finding.level))

    first = next((finding for finding in findings if finding.level != "note"), None)
    level = first.level if first else "warning" if left_out else "note"
    headline = _headline(experiment, rows, first, list(left_out))
    lines = [headline, printable(f"Called as {runner.binding}."), *_assumptions(experiment)]
    report = Report("\n".join(lines), tuple(findings), layer or None)
    advice = (first.message, first.fix) if first else ()
    advice = CAUSES[first.cause] if first and first.cause and moved else advice
    scene = framed(evidence(experiment, shown, rows), report, level, advice)
    return replace(report, _picture=Picture(scene, theme))


def _headline(
    experiment: Experiment, rows: list[Difference], first: Finding | None, left_out: list[str]
) -> str:
    failed, compared = experiment.failed(), experiment.compared()
    if left_out and not (first and first.level == "error"):
        return f"No fault found, but not tested: {', '.join(left_out)}"
    if first and first.code in _HEADLINES:
        return _HEADLINES[first.code]
    if failed[:1] == [TRAINING] or (not failed and first and first.level == "error"):
        return "Padding changes what training learns"
    if failed:
        subject = "Padding" if WIDER in failed or experiment.moved(PADS) else "Batching"
        share = f" of {sum(d.sizes.any() for d in rows)} of {count(len(rows), 'sequence')}"
        return f"{subject} changes the output" + share * (rows[0].row != WHOLE)
    subjects = ["the padding"] * (WIDER in compared) + ["the other rows"] * (ORDER in compared)
    subjects += [trial.subject for trial in (DOCUMENT, FUTURE) if trial in compared]
    also = ", in training either" * (TRAINING in compared)
    *others, last = subjects or ["batching"]
    return (
        f"No trial found an effect of {', of '.join(others)}{' or of ' * bool(others)}{last}{also}"
    )


def _assumptions(experiment: Experiment) -> Iterator[str]:
    rebuilder = experiment.runner.rebuilder
    yield from rebuilder.layout.assumptions
    unpadded = rebuilder.field.pad is None and not rebuilder.layout.padding_share
    if experiment.failed() and unpadded and has_padding(experiment.runner):
        yield "The batch has no padding, so the trials padded with 0; else pass pad=."
    if experiment.unshared:
        names = listed([printable(entry.name) for entry in rebuilder.guessed])
        yield f"Took {names} to be independent of the steps, and only as wide by chance."


def _caused(finding: Finding, cause: str, *where: str) -> Finding:
    why, fix = CAUSES[cause]
    return replace(finding, message=" ".join([finding.message, *where, why]), fix=fix, cause=cause)


def _where(culprit: Culprit | None, left_out: list[str]) -> Iterator[str]:
    if culprit:
        name, kind = culprit.name, printable(type(culprit.layer).__name__)
        yield _THROUGH[culprit.through].format(name if name == kind else f"{name} ({kind})")
    if left_out:
        yield f"The optional {left_out[0]!r} was not passed: a lambda can pass it."


def _fault(experiment: Experiment, trial: Trial) -> Finding:
    moved = experiment.moved(trial)
    rows, (output, *more) = sources_of(d.row for d in moved), {d.output.name: 0 for d in moved}
    output += f" (and {len(more)} more)" * bool(more) + f" of rows {listed(rows)}" * bool(rows)
    message = f"The {output} differs {trial.when}."
    for difference in experiment.moved(ALONE) if trial is ORDER else ():
        if (other := owner(experiment, difference)) and other.source != difference.row.source:
            message += f" Row {difference.row.source} gets the output of row {other.source}."
            break
    finding = Finding(trial.code, "error", message, "As for the first finding.", rows)
    if trial in (DOCUMENT, NEIGHBOURS, FUTURE) and trial.code != experiment.failed()[0].code:
        return _caused(finding, diagnose(experiment, trial, moved, None))
    return finding


def _training_fault(experiment: Experiment) -> Iterator[tuple[Finding, str]]:
    """One that hides behind outputs that agree, with the name of its layer."""
    training, pairs = (
        experiment.training,
        experiment.pairs[TRAINING] * bool(experiment.rows[TRAINING]),
    )
    broken = next((t for t in training.gradients() if not np.isfinite(t.values).all()), None)
    if trace := broken or next((t for pair in pairs for t in training.differing(*pair)), None):
        layer = "" if trace.layer is None else experiment.runner.watch.name(trace.layer)
        subject = f"The {trace.what} of {layer}{'.' * bool(layer)}{printable(trace.name)}"
        code, verb, cause = TRAINING.code, f"differs {TRAINING.when}", "training"
        if broken:
            code, verb, cause = "non-finite-gradient", "is not finite", "nan-gradient"
        elif trace.what != "gradient":
            cause = "training-statistics"
        yield _caused(Finding(code, "error", f"{subject} {verb}.", ""), cause), layer
