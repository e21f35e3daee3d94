"""Tell a real difference from rounding."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .outputs import Output, gap, leaves, line_up
from .plans import Row, alone
from .trials import AGAIN, ALONE, BFLOAT16, FLOAT16, FLOAT32, FRESH, Pair, Trials


class Difference(NamedTuple):
    """One row of one output, in two trials. `sizes` is 0 on the steps that agree."""

    output: Output
    pair: Pair
    row: Row
    sizes: np.ndarray

    @property
    def values(self) -> tuple[np.ndarray, np.ndarray]:
        first, second = (self.output.values[trial][self.row] for trial in self.pair)
        return first, second


class Tolerance:
    """What rounding can do to one output.

    It is the sum of a few last digits of the value itself, a small share of how far the output
    moves for other input (so an offset hides nothing), and a multiple of how far it moves when the
    input is nudged (which is what covers outputs that cancel to zero).
    """

    def __init__(self, output: Output, trials: Trials, given: tuple[float, float] | None) -> None:
        self.given = given
        base = output.values[trials.base]
        every = np.concatenate(
            [a.ravel() for rows in output.values.values() for a in rows.values()]
        )
        self.precision = max(trials.precision, 2.0**-52)
        self.discrete = every.dtype.kind not in "fc"
        if every.dtype.kind == "f":
            finite = every[np.isfinite(every)].astype(float)
            small = np.abs(finite).max(initial=0) < 1 / (8 * max(self.precision, FLOAT32))
            self.discrete = bool(small and (finite == finite.round()).all())
            # The values give away a half-precision result that was cast up.
            digits = 2 * np.frexp(finite)[0]
            fits = (p for p in (BFLOAT16, FLOAT16, FLOAT32) if not (digits % p).any())
            self.precision = max(self.precision, 0 if self.discrete else next(fits, 0))
        self.coarse = self.precision > FLOAT32

        def moves(change: str) -> list[tuple[np.ndarray, np.ndarray]]:
            changed = [rows for trial, rows in output.values.items() if trial.change == change]
            return [(base[r], gap(base[r], a)) for rows in changed for r, a in rows.items()]

        signal = np.concatenate([[], *(moved.ravel() for _, moved in moves("real"))])
        signal = signal[np.isfinite(signal) & (signal > 0)]
        nudged = [(value, moved) for value, moved in moves("nudge") if value.shape == moved.shape]
        self.unstable = sum(np.count_nonzero(moved) for _, moved in nudged)
        self.floor = 0.0
        if self.discrete:
            return
        # Last digits are allowed for apart, or one huge value would excuse all the others.
        noise = np.concatenate(
            [[0], *((m - self.precision * np.abs(v)).ravel() for v, m in nudged)]
        )
        self.floor = (4 if self.coarse else 16) * noise[np.isfinite(noise)].max()
        if signal.size:
            self.floor += (2 * self.precision if self.coarse else 1e-4) * np.quantile(signal, 0.9)
        if nudged and not trials.nudged:
            self.floor += self._digits  # nothing could be nudged: assume inner values near 1

    @property
    def _digits(self) -> float:
        return (2 if self.coarse else 16) * self.precision

    def excess(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The gap between two arrays where it is too large, and 0 elsewhere."""
        gaps = gap(first, second)
        if first.shape != second.shape or first.dtype.kind not in "iufc":
            return gaps
        atol, rtol = self.given or (self.floor, 0 if self.discrete else self._digits)
        size = np.nan_to_num(np.abs(second.astype(np.result_type(second, float))), posinf=0)
        return np.where(gaps > atol + rtol * size, gaps, 0)


class Comparison:
    """Every difference between the trials so far, by the name of the trial."""

    def __init__(self, trials: Trials, given: tuple[float, float] | None) -> None:
        self.trials = trials
        self.outputs: dict[str, tuple[Output, Tolerance]] = {}
        self.unread: list[str] = []
        self.rows: dict[str, list[Difference]] = {name: [] for name in trials.pairs}
        for name, results in leaves(trials.results, "output"):
            output = line_up(name, results, trials.caller.sample.main.left)
            if output is None:
                self.unread.append(name)
                continue
            tolerance = Tolerance(output, trials, given)
            self.outputs[name] = output, tolerance
            for trial_name, pairs in trials.pairs.items():
                self.rows[trial_name] += self._compare(output, tolerance, trial_name, pairs)

    def _compare(
        self, output: Output, tolerance: Tolerance, name: str, pairs: list[Pair]
    ) -> list[Difference]:
        if output.kind == "whole" and name == ALONE:
            return []  # correct losses weigh their rows in many ways
        found, cells = [], 0
        for pair in pairs:
            first, second = (output.values.get(trial, {}) for trial in pair)
            for row in (row for row in first if row in second and self._is_valid(row)):
                a, b = first[row], second[row]
                excess = gap(a, b) if name == FRESH else tolerance.excess(a, b)
                if excess.any() or (a.size and (a == a).any()):  # NaN against NaN shows nothing
                    found.append(Difference(output, pair, row, excess.max(1)))
                    cells += np.count_nonzero(excess)
        # Rounding flips near ties in an argmax. As many flips as a nudge makes are no evidence.
        excused = tolerance.unstable + tolerance.coarse
        if tolerance.discrete and not tolerance.given and name not in (AGAIN, FRESH):
            return (
                [d._replace(sizes=np.zeros_like(d.sizes)) for d in found]
                if cells <= excused
                else found
            )
        return found

    def _is_valid(self, row: Row) -> bool:
        """False for an empty row, and for one that was cut to a length that the model refuses."""
        trials = self.trials
        refused = alone(row) in trials.errors and any(
            trial.width < trials.base.width for _, trial in trials.pairs.get(ALONE, ())
        )
        return row.slot < 0 or (row.length > 0 and not (refused and trials.is_altered(row)))

    def moved(self, name: str) -> list[Difference]:
        return [difference for difference in self.rows.get(name, ()) if difference.sizes.any()]

    def tolerance(self, difference: Difference) -> Tolerance:
        return self.outputs[difference.output.name][1]
