"""Run the trials, and hold every row that they compared."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...core.frameworks import FLOAT32
from ..experiment.outputs import Output, gap
from ..experiment.plans import Plan, Row
from ..experiment.running import Runner
from ..experiment.tolerance import Given, Tolerance
from .training import Training
from .trials import AGAIN, FAULTS, FRESH, PADS, RANDOM, TRAINING, TRIALS, Pair, Trial

_SPARE = 4  # calls: two measure rounding, and two find the layer


class Difference(NamedTuple):
    """One row of one output from step `start` on, in two plans. `sizes` is 0 where they agree."""

    output: Output
    pair: Pair
    row: Row
    start: int
    values: tuple[np.ndarray, np.ndarray]
    sizes: np.ndarray


class Experiment:
    def __init__(self, runner: Runner, given: Given, options: set[str]) -> None:
        self.runner, self.given, self.training = runner, given, Training(runner)
        self.pairs: dict[Trial, list[Pair]] = defaultdict(list)
        self.skipped: dict[Trial, str] = {}
        self.options, self.unshared = options, runner.base.unshared
        for trial in (trial for trial in TRIALS if trial.option in {"", *options}):
            for pair in trial.pairs(runner):
                if failed := next((plan for plan in pair if not self._run(plan)), None):
                    self.skipped.setdefault(trial, runner.errors[failed])
                else:
                    self.pairs[trial].append(pair)
        self._compare_all()
        # Before calling anything a fault, see what rounding alone can do.
        for discrete in () if given or self.moved(AGAIN) else (False, True):
            moved = [self.tolerances[d.output.name] for t in (*FAULTS, PADS) for d in self.moved(t)]
            if size := max((t.precision for t in moved if t.discrete == discrete), default=0):
                # A near tie must flip for certain, so discrete outputs get a harder push.
                runner.run_nudged(max(4 * size, 64 * FLOAT32) if discrete else size)
                self._compare_all()
        if self.moved(RANDOM):
            self.skipped[TRAINING], self.rows[TRAINING] = "it is random even with dropout off", []
        for trial in self.failed() if runner.rebuilder.guessed and not self.unshared else ():
            self._confirm(trial)

    def moved(self, trial: Trial) -> list[Difference]:
        return [difference for difference in self.rows[trial] if difference.sizes.any()]

    def compared(self) -> list[Trial]:
        return [trial for trial in FAULTS if trial is not AGAIN and self.rows[trial]]

    def failed(self) -> list[Trial]:
        return [AGAIN] if self.moved(AGAIN) else [trial for trial in FAULTS if self.moved(trial)]

    def _run(self, plan: Plan) -> bool:
        return self.runner.run(plan, _SPARE, self.training.measure if plan.training else None)

    def _confirm(self, trial: Trial) -> None:
        """Drop a fault that goes away when the entries that only seem to follow steps are uncut."""
        worst = max(self.moved(trial), key=lambda d: d.sizes.max())
        first, second = (plan._replace(unshared=True) for plan in worst.pair)
        if self.runner.run(second) and self.runner.run(first):
            outputs = [o for o in self.runner.outputs().values() if o and o.name in self.tolerances]
            rows = [
                d for output in outputs for d in self._compare(output, trial, [(first, second)])
            ]
            if rows and not any(d.sizes.any() for d in rows):
                self.rows[trial], self.unshared = rows, True

    def _compare_all(self) -> None:
        found = self.runner.outputs()
        self.outputs = [output for output in found.values() if output]
        self.unread = [name for name, output in found.items() if not output]
        self.tolerances = {o.name: Tolerance(o, self.runner, self.given) for o in self.outputs}
        self.rows = {
            trial: [d for o in self.outputs for d in self._compare(o, trial, self.pairs[trial])]
            for trial in TRIALS
        }

    def _compare(self, output: Output, trial: Trial, pairs: list[Pair]) -> list[Difference]:
        runner, tolerance, found, cells = self.runner, self.tolerances[output.name], [], 0
        singles = {row: runner.base.alone(row) for row in runner.base.rows}
        takes_rows_alone = any(plan in runner.results for plan in singles.values())
        for pair in pairs:
            for row, start, a, b in trial.cells(output, *pair):
                if takes_rows_alone and runner.raised(singles.get(row)):
                    continue  # too short for this model, so its output means nothing
                excess = (
                    gap(a, b) if trial is FRESH else tolerance.excess(a, b, bool(pair[1].steps))
                )
                if excess.any() or is_finite(a).any():  # NaN against NaN shows nothing
                    found.append(Difference(output, pair, row, start, (a, b), excess.max(1)))
                    cells += int(np.count_nonzero(excess))
        if cells <= tolerance.flips and trial not in (AGAIN, FRESH):
            return [d._replace(sizes=np.zeros_like(d.sizes)) for d in found]
        return found


def is_finite(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) if values.dtype.kind in "fc" else np.ones(values.shape, bool)
