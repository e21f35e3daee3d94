"""The trials: a change that should make no difference, the cells that must agree, and the code."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .outputs import Output
from .plans import MOST, Plan, Row, documents_in
from .results import leaves
from .running import Runner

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


def _before_the_added(output: Output, first: Plan, second: Plan) -> Cells:
    """An output that follows the steps of another entry grows with that entry's padding."""
    for row, start, a, b in _all_real(output, first, second):
        yield row, start, a, b[:, : a.shape[1]]


def _before_the_change(output: Output, first: Plan, second: Plan) -> Cells:
    changed = dict(zip(second.rows, second.steps, strict=True))
    for row, _, a, b in _all_real(output, first, second) if output.kind == "steps" else ():
        if changed[row]:
            stop = int((row.length - len(changed[row])) * output.rate)
            yield row, 0, a[:stop], b[:stop]


def _of_the_document(output: Output, first: Plan, second: Plan) -> Cells:
    (document,) = second.rows
    row = next(row for row in first.rows if row.slot == document.slot)
    if output.kind == "steps" and second in output.values:
        steps, alone = output.values[first][row], output.values[second][document]
        number, total = document.part
        # The output may have one step for each document.
        start = number if len(steps) == total else document.start * output.rate
        if start == int(start):
            yield row, int(start), steps[int(start) :][: len(alone)], alone


def _changed(runner: Runner, **change: Any) -> list[Pair]:
    return [(runner.base, runner.base._replace(**change))]


def _has_padding(runner: Runner) -> bool:
    """Whether the model gets padding. Packed rows that fill their batch are given none."""
    is_full = runner.layout.has_documents and not runner.layout.padding_share
    return bool(runner.rebuilder.axes) and not is_full


def _wider(runner: Runner, training: bool = False) -> list[Pair]:
    if not _has_padding(runner):
        return []
    base = runner.base._replace(training=training)
    fewer = base._replace(rows=tuple(row for row in base.rows if row.length < base.width))
    if runner.run(runner.base.wider()) or not fewer.lengths.any():
        return [(base, base.wider())]
    # The batch may be as wide as the model allows: then take columns away instead.
    return [(fewer, fewer._replace(width=int(fewer.lengths.max()), given=None))]


def _reordered(runner: Runner) -> list[Pair]:
    rows = runner.base.rows
    return _changed(runner, rows=rows[1:] + rows[:1]) if len(rows) > 1 else []


def _alone(runner: Runner, most: int | None = MOST) -> list[Pair]:
    base = runner.base
    if all(getattr(each[base], "ndim", 1) == 0 for _, each in leaves(runner.results)):
        return []  # scalars only
    rows = [row for row in base.longest_first().rows[::-1] if row.length]
    return [(base, row.alone()) for row in rows[:most] if row.alone() != base]


def _other_padding(runner: Runner) -> list[Pair]:
    return _changed(runner, change="padding") if _has_padding(runner) else []


def _other_entries(runner: Runner) -> list[Pair]:
    applies = runner.rebuilder.others and runner.caller.how.key is None
    return _changed(runner, change="others") if applies else []


def _documents_alone(runner: Runner) -> list[Pair]:
    """The last can only see earlier ones, and the first only later ones."""
    most = max((documents_in(row, runner.layout) for row in runner.base.rows), key=len)
    return [(runner.base, most[i].alone()) for i in (-1, 0) if len(most) > 1]


def _later_steps(runner: Runner) -> Iterator[Pair]:
    """Two cuts side by side cannot both fall on the border of a block."""
    base = runner.base
    for share, more in ((0.5, 0), (0.5, 1), (0, 1)):
        later = []
        for length in base.lengths.tolist():
            end = base.width if runner.left else length
            later.append(range(end - length + max(1, int(length * share) + more), end))
        yield base, base._replace(change="steps", steps=tuple(later))


def _twice_in_training(runner: Runner) -> list[Pair]:
    base = runner.base._replace(training=True)
    return [(base, base._replace(change="again"))]


class Trial(NamedTuple):
    name: str
    pairs: Callable[[Runner], Iterable[Pair]]  # none, if the trial does not apply
    cells: Callable[[Output, Plan, Plan], Cells] = _all_real
    code: str = ""  # of the error if they differ; without one the trial is only a clue
    when: str = ""  # they differ
    subject: str = ""  # what a pass clears


# fmt: off
AGAIN = Trial("same call twice", lambda runner: _changed(runner, change="again"), _all_real,
              "not-deterministic", "from one call to the next")
FRESH = Trial("other real values", lambda runner: _changed(runner, change="real"))
WIDER = Trial("more pad columns", _wider, _all_real,
              "depends-on-padding", "when pad columns are added", "the padding")
ORDER = Trial("rows reordered", _reordered, _all_real,
              "depends-on-order", "when the rows are reordered", "the other rows")
ALONE = Trial("alone against batched", _alone, _of_each_row,
              "depends-on-batch", "between the batch and the row alone")
OWN = Trial("your own call", lambda runner: _alone(runner, None), _of_each_row,
            "depends-on-batch", "between your own call and the row alone")
PADS = Trial("other pad values", _other_padding)
OTHERS = Trial("other entries padded", _other_entries, _before_the_added)
DOCUMENT = Trial("a document alone", _documents_alone, _of_the_document, "depends-on-documents",
                 "between a document in its row and alone", "the other documents")
FUTURE = Trial("later steps changed", _later_steps, _before_the_change,
               "depends-on-future", "when later steps change", "later steps")
RANDOM = Trial("twice in training", _twice_in_training)
TRAINING = Trial("more padding, training", lambda runner: _wider(runner, True), _all_real,
                 "depends-on-padding", "in training mode when pad columns are added",
                 "padding in training")
# fmt: on
ALWAYS = (AGAIN, ALONE, WIDER, ORDER, DOCUMENT, OTHERS, PADS, FRESH)
