"""Run the trials, and hold every row that they compared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.frameworks import FLOAT32
from ..report import Finding
from .outputs import Output, gap
from .plans import Row
from .running import Runner
from .tolerance import Limits, Tolerance
from .trials import AGAIN, FRESH, WIDER, Pair, Trial


class Difference(NamedTuple):
    """One row of one output from step `start` on, in two plans. `sizes` is 0 where they agree."""

    output: Output
    tolerance: Tolerance
    pair: Pair
    row: Row
    start: int
    values: tuple[np.ndarray, np.ndarray]
    sizes: np.ndarray


class Experiment:
    """What the trials gave. A trial that does not apply is in none of these dicts."""

    def __init__(self, runner: Runner, limits: Limits = None) -> None:
        self.runner, self.limits = runner, limits
        self.runners: dict[Trial, Runner] = {}
        self.pairs: dict[Trial, list[Pair]] = defaultdict(list)  # those that ran
        self.skipped: dict[Trial, str] = {}  # why
        self.rows: dict[Trial, list[Difference]] = {}
        self.tolerances: list[Tolerance] = []  # of the first trials
        self.left_out: list[str] = []  # outputs that follow neither rows nor steps
        self.not_finite: list[Row] = []

    def run(self, runner: Runner, trials: Sequence[Trial]) -> None:
        for trial in trials:
            for pair in trial.pairs(runner):
                self.runners[trial] = runner
                if failed := next((plan for plan in pair if not runner.run(plan)), None):
                    self.skipped.setdefault(trial, f"The model raised {runner.errors[failed]}")
                else:
                    self.pairs[trial].append(pair)
        trials = [trial for trial in trials if trial in self.runners]
        tolerances = self._compare_all(runner, trials)
        # Before calling anything a fault, see what rounding alone can do.
        for discrete in () if self.limits or self.moved(AGAIN) else (False, True):
            moved = [d.tolerance for t in trials if t is not FRESH for d in self.moved(t)]
            if size := max((t.precision for t in moved if t.discrete == discrete), default=0):
                # A near tie must flip for certain, so discrete outputs get a harder push.
                runner.run_nudged(max(4 * size, 64 * FLOAT32) if discrete else size)
                tolerances = self._compare_all(runner, trials)
        self.tolerances = self.tolerances or tolerances

    def moved(self, trial: Trial) -> list[Difference]:
        return [difference for difference in self.rows.get(trial, ()) if difference.sizes.any()]

    def compared(self) -> list[Trial]:
        """The trials that could have shown a fault."""
        return [t for t, rows in self.rows.items() if rows and t.code and t is not AGAIN]

    def failed(self) -> list[Trial]:
        return [trial for trial in self.rows if trial.code and self.moved(trial)]

    def not_run(self) -> Iterator[Finding]:
        """A warning for the trials that could not run, if there are any."""
        if self.skipped:
            names = ", ".join(repr(trial.name) for trial in self.skipped)
            message = f"Could not run in full: {names}. {next(iter(self.skipped.values()))}"
            code = "padding-untested" if WIDER in self.skipped else "trial-skipped"
            fix = "Let the model take any number of rows, in any order, at any width."
            yield Finding(code, "warning", message, fix)

    def _compare_all(self, runner: Runner, trials: list[Trial]) -> list[Tolerance]:
        self.rows |= {trial: [] for trial in trials}
        tolerances = []
        for name, output in runner.outputs().items():
            if not output or output.trimmed:
                self.left_out.append(f"the added columns of the {name}" if output else name)
            if not output:
                continue
            tolerances.append(tolerance := Tolerance(output, runner, self.limits))
            for trial in trials:
                self.rows[trial] += self._compare(output, tolerance, trial)
            for row, values in output.values[runner.base].items():
                # A score of -inf is only a mask.
                if row.length and values.dtype.kind == "f" and not (values < np.inf).all():
                    self.not_finite.append(row)
        return tolerances

    def _compare(self, output: Output, tolerance: Tolerance, trial: Trial) -> list[Difference]:
        found, cells = [], 0
        for pair in self.pairs[trial]:
            for row, start, a, b in trial.cells(output, *pair):
                excess = (
                    gap(a, b) if trial is FRESH else tolerance.excess(a, b, bool(pair[1].steps))
                )
                # NaN against NaN shows nothing.
                if excess.any() or (np.isfinite(a).any() if a.dtype.kind == "f" else a.size):
                    sizes = excess.max(1)
                    found.append(Difference(output, tolerance, pair, row, start, (a, b), sizes))
                    cells += int(np.count_nonzero(excess))
        if cells <= tolerance.flips and trial not in (AGAIN, FRESH):
            return [d._replace(sizes=np.zeros_like(d.sizes)) for d in found]
        return found
