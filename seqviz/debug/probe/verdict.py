"""The report of a probe: its heading, its findings and its picture."""

from collections.abc import Iterator

from ...core.wording import count, listed, printable
from ...drawing.picture import Picture
from ...drawing.views.spelling import Vocab
from ..experiment.comparing import Difference, Experiment
from ..experiment.tolerance import caveat
from ..experiment.trials import AGAIN, OWN, PADS, TRAINING, WIDER, Trial
from ..report import Finding, Report, gravity
from .findings import faults, gaps, hazards
from .picture import draw_probe
from .training import Training

_HEADINGS = {
    "not-deterministic": "The same call gives two different outputs",
    "depends-on-order": "The order of the rows changes the output",
    "depends-on-documents": "Other documents in its row change a document's output",
    "depends-on-future": "Later steps change earlier outputs",
    "non-finite": "The output is NaN or infinite",
    "non-finite-gradient": "A gradient is NaN or infinite",
    "nothing-compared": "Nothing was compared",
    "ignores-input": "Other real values do not change the output",
}


def verdict(experiment: Experiment, training: Training, vocab: Vocab | None, theme: str) -> Report:
    errors = faults(experiment, training)
    findings = [error.finding for error in errors]
    if not experiment.moved(AGAIN):
        findings += gaps(experiment, training)
    if not errors:
        findings += hazards(experiment)
    findings.sort(key=gravity)
    first = next((finding for finding in findings if finding.level != "note"), None)

    # The picture shows one output in one trial: the first that differs, if any does.
    trial = errors[0].trial if errors else next(iter(experiment.compared()), AGAIN)
    rows = experiment.rows[trial]
    output = next((d.output for d in experiment.moved(trial) or rows), None)
    rows = [d for d in rows if d.output is output]
    layer = errors[0].layer if errors else None
    heading = _heading(experiment, first, trial, rows)
    footnotes = "\n".join(_footnotes(experiment))
    scene = draw_probe(experiment, trial, rows, vocab, heading, first, layer, footnotes)
    return Report(f"{heading}\n{footnotes}", tuple(findings), layer, Picture(scene, theme))


def _heading(
    experiment: Experiment, first: Finding | None, trial: Trial, rows: list[Difference]
) -> str:
    if not first:
        *others, last = [t.subject for t in experiment.compared() if t.subject] or ["batching"]
        subjects = f"{', of '.join(others)} or of {last}" if others else last
        return f"No trial found an effect of {subjects}{caveat(experiment.tolerances)}"
    if first.code in _HEADINGS:
        return _HEADINGS[first.code]
    if first.level == "warning":
        return "Not everything could be tested"
    if trial is TRAINING:
        return "Padding changes what training learns"
    subject = "Padding" if experiment.moved(WIDER) or experiment.moved(PADS) else "Batching"
    if not first.rows:
        return f"{subject} changes the output"
    moved = sum(d.sizes.any() for d in rows)
    return f"{subject} changes the output of {moved} of {count(len(rows), 'sequence')}"


def _footnotes(experiment: Experiment) -> Iterator[str]:
    """The call, and whatever the trials assumed or left out."""
    runner, rebuilder = experiment.runner, experiment.runner.rebuilder
    layout = runner.layout
    yield f"Called as {runner.caller}."
    yield from layout.assumptions
    own = experiment.runners.get(OWN)
    if own and (taken := len(own.base.rows)) < len(layout.lengths):
        yield f"Your own call took the first {taken} of {len(layout.lengths):,} rows."
    if runner.caller.how.key is not None:
        yield f"Only the padding of {printable(rebuilder.main.name)} was varied."
    if rebuilder.loosened:
        names = listed([printable(entry.name) for entry in rebuilder.loosened.values()])
        yield f"The trials pass only with {names} left uncut, so it fits the batch by chance."
