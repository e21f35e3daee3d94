"""The trials: a change that should make no difference, the cells that must agree, and the code."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..experiment.outputs import Output
from ..experiment.plans import MOST, Plan, Row, documents_in
from ..experiment.running import Runner

Pair = tuple[Plan, Plan]
Cells = Iterator[tuple[Row, int, np.ndarray, np.ndarray]]  # a row from some step on, in two plans


def _all_real(output: Output, first: Plan, second: Plan) -> Cells:
    ours, theirs = (output.values.get(plan, {}) for plan in (first, second))
    for row in (row for row in ours if row in theirs and row.length):
        # Generation may stop sooner for a row alone.
        stop = min(len(ours[row]), len(theirs[row])) if output.kind == "generated" else None
        yield row, 0, ours[row][:stop], theirs[row][:stop]


def _of_each_row(output: Output, first: Plan, second: Plan) -> Cells:
    if output.kind != "whole":  # correct losses weigh rows in many ways
        yield from _all_real(output, first, second)


def _unchanged(output: Output, first: Plan, second: Plan) -> Cells:
    """The steps before those that were changed, or after them if the first ones were."""
    changed = dict(zip(second.rows, second.steps, strict=True))
    for row, _, a, b in _all_real(output, first, second) if output.kind == "steps" else ():
        if steps := changed[row]:
            start = 0 if steps.start else math.ceil(output.place_of(row, steps.stop))
            kept = slice(start, int(output.place_of(row, steps.start)) if steps.start else None)
            yield row, start, a[kept], b[kept]


def _of_the_document(output: Output, first: Plan, second: Plan) -> Cells:
    (document,) = second.rows
    start = output.place_of(document, document.start)
    row = next(row for row in first.rows if row.slot == document.slot)
    if output.kind == "steps" and start == int(start) and second in output.values:
        alone = output.values[second][document]
        yield row, int(start), output.values[first][row][int(start) :][: len(alone)], alone


def _changed(**change: object) -> Callable[[Runner], list[Pair]]:
    return lambda runner: [(runner.base, runner.base._replace(**change))]  # type: ignore[arg-type]


def has_padding(runner: Runner) -> bool:
    """Packed rows that fill the batch are never padded, so the trials add no padding either."""
    is_full = runner.layout.has_documents and not runner.layout.padding_share
    return bool(runner.rebuilder.axes or runner.binding.padded) and not is_full


def _wider(runner: Runner, training: bool = False) -> Iterator[Pair]:
    base = runner.base._replace(training=training)
    if has_padding(runner):
        yield base, base.wider()
        # The batch may be as wide as the model allows: then take columns away instead.
        fewer = base._replace(rows=tuple(row for row in base.rows if row.length < base.width))
        if base.wider() not in runner.results and fewer.lengths.any():
            yield fewer, fewer._replace(width=int(fewer.lengths.max()))


def _reordered(runner: Runner) -> list[Pair]:
    rows = runner.base.rows
    return _changed(rows=rows[1:] + rows[:1])(runner) if len(rows) > 1 else []


def _alone(runner: Runner) -> Iterator[Pair]:
    base = runner.base
    rows = [row for row in base.longest_first().rows[::-1] if row.length and len(base.rows) > 1]
    for tried, row in enumerate(rows[:MOST]):
        if tried == 2 and not any(base.alone(row) in runner.results for row in rows):
            break
        yield base, base.alone(row)
    else:
        return
    for row in rows[:MOST]:  # a model that insists on one width may still take one row
        yield base, (single := base._replace(rows=(row,)))
        if single not in runner.results:
            return


def _other_padding(runner: Runner) -> list[Pair]:
    return _changed(change="padding")(runner) if has_padding(runner) else []


def _documents_alone(runner: Runner) -> list[Pair]:
    """The first can only see later ones, the last only earlier ones, and the shortest has run."""
    rows = [documents_in(row, runner.layout) for row in runner.base.rows]
    if len(most := max(rows, key=len)) < 2:
        return []
    chosen = dict.fromkeys([most[-1], most[0], min(most, key=lambda row: row.length)])
    return [(runner.base, runner.base.alone(document)) for document in chosen]


def _other_documents(runner: Runner) -> list[Pair]:
    rows = [documents_in(row, runner.layout) for row in runner.base.rows]
    earlier = tuple(range(documents[-1].start if documents else 0) for documents in rows)
    return _changed(change="steps", steps=earlier)(runner) if any(earlier) else []


def _later_steps(runner: Runner) -> Iterator[Pair]:
    """Two cuts side by side cannot both fall on the border of a block."""
    for share, more in ((0.5, 0), (0.5, 1), (0, 1)):
        later = (range(max(1, int(n * share) + more), n) for n in runner.base.lengths.tolist())
        yield from _changed(change="steps", steps=tuple(later))(runner)


def _in_training(runner: Runner) -> Iterator[Pair]:
    base = runner.base._replace(training=True)
    yield base, base._replace(change="again")


class Trial(NamedTuple):
    name: str
    pairs: Callable[[Runner], Iterable[Pair]]  # each is run before the next is asked for
    cells: Callable[[Output, Plan, Plan], Cells] = _all_real
    code: str = ""  # of the error if they differ; without one the trial is only a clue
    when: str = ""  # they differ
    subject: str = ""  # what stays untested without it
    option: str = ""  # the keyword that asks for it


# fmt: off
AGAIN = Trial("same call twice", _changed(change="again"), _all_real,
              "not-deterministic", "from one call to the next")
FRESH = Trial("other real values", _changed(change="real"))
WIDER = Trial("more pad columns", _wider, _all_real,
              "depends-on-padding", "when pad columns are added")
ORDER = Trial("rows reordered", _reordered, _all_real,
              "depends-on-order", "when the rows are reordered", "the order of the rows")
ALONE = Trial("alone against batched", _alone, _of_each_row,
              "depends-on-batch", "between the batch and the row alone", "a row alone")
PADS = Trial("other pad values", _other_padding)
DOCUMENT = Trial("a document alone", _documents_alone, _of_the_document, "depends-on-documents",
                 "between a document in its row and alone", "the documents")
NEIGHBOURS = Trial("other documents changed", _other_documents, _unchanged, "depends-on-documents",
                   "when the earlier documents of a row change")
FUTURE = Trial("later steps changed", _later_steps, _unchanged,
               "depends-on-future", "when later steps change", "later steps", "causal")
RANDOM = Trial("twice in training", _in_training, option="train")
TRAINING = Trial("more padding, training", lambda runner: _wider(runner, True), _all_real,
                 "depends-on-padding", "in training mode when pad columns are added",
                 "training mode", "train")
# fmt: on
# In the order in which they run, and then from the most telling fault to the least.
TRIALS = (AGAIN, FRESH, WIDER, ORDER, ALONE, DOCUMENT, NEIGHBOURS, PADS, FUTURE, RANDOM, TRAINING)
FAULTS = (AGAIN, ORDER, ALONE, WIDER, NEIGHBOURS, DOCUMENT, FUTURE, TRAINING)
