"""Tell a real difference from rounding."""

from typing import NamedTuple

import numpy as np

from .outputs import Output, gap, leaves, line_up
from .plans import Row, alone
from .tensors import BFLOAT16, FLOAT16, FLOAT32
from .trials import AGAIN, ALONE, FRESH, ORDER, PADS, WIDER, Pair, Trials

Given = tuple[float, float] | None  # the caller's atol and rtol


class Tolerance:
    """What rounding can do to one output.

    It is the sum of a few last digits of the value itself, a small share of how far the output
    moves for other input (so an offset hides nothing), and a multiple of how far it moves when the
    input is nudged (which is what covers outputs that cancel to zero).
    """

    def __init__(self, output: Output, trials: Trials, given: Given) -> None:
        every = np.concatenate([a.ravel() for p in output.values.values() for a in p.values()])
        self.precision, self.discrete = max(trials.precision, 2.0**-52), every.dtype.kind != "c"
        stored = 0.0  # the precision that the values themselves have
        if every.dtype.kind == "f":
            finite = every[np.isfinite(every)].astype(float)
            small = np.abs(finite).max(initial=0) < 1 / (8 * max(self.precision, FLOAT32))
            self.discrete = bool(small and (finite == finite.round()).all())
            # The values give away a half-precision result that was cast up.
            digits = 2 * np.frexp(finite)[0]
            fits = (p for p in (BFLOAT16, FLOAT16, FLOAT32) if not (digits % p).any())
            stored = 0 if self.discrete else next(fits, 0)
        self.precision = max(self.precision, stored)
        self.coarse, base = self.precision > FLOAT32, output.values[trials.base]

        def moves(change: str, rounding: float = 0) -> np.ndarray:
            changed = [rows for trial, rows in output.values.items() if trial.change == change]
            pairs = [
                (base[r], a)
                for rows in changed
                for r, a in rows.items()
                if a.shape == base[r].shape
            ]
            gaps = [gap(a, b) - (rounding and rounding * np.abs(a)) for a, b in pairs]
            flat = np.concatenate([[], *map(np.ravel, gaps)])
            return flat[np.isfinite(flat) & (flat > 0)]

        # Rounding flips near ties in an argmax. As many flips as a nudge makes are no evidence.
        self.flips = moves("nudge").size + self.coarse if self.discrete and not given else 0
        self.atol, self.rtol = given or (0.0, 0.0)
        if given or self.discrete:
            return
        self.rtol = self.precision * (2 if self.coarse else 16)
        if (
            output.kind == "whole"
        ):  # one rounded sum, which a nudge seldom moves and exp() magnifies
            self.rtol = max(self.rtol, 8 * stored)
        # Last digits are left out of the noise, or one huge value would excuse all the others.
        self.atol = (4 if self.coarse else 16) * moves("nudge", self.precision).max(initial=0)
        if (signal := moves("real")).size:
            self.atol += (2 * self.precision if self.coarse else 1e-4) * np.quantile(signal, 0.9)
        if not trials.nudged and any(trial.nudge for trial in trials.results):
            self.atol += self.rtol  # nothing could be nudged: assume inner values near 1

    def excess(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The gap between two arrays where it is too large, and 0 elsewhere."""
        gaps = gap(first, second)
        if first.shape != second.shape or second.dtype.kind not in "iufc":
            return gaps
        size = np.nan_to_num(np.abs(second.astype(np.result_type(second, float))), posinf=0)
        return np.where(gaps > self.atol + self.rtol * size, gaps, 0)


class Difference(NamedTuple):
    """One row of one output, in two trials. `sizes` is 0 on the steps that agree."""

    output: Output
    tolerance: Tolerance
    pair: Pair
    row: Row
    values: tuple[np.ndarray, np.ndarray]
    sizes: np.ndarray


class Comparison:
    """Runs the trials, and holds every row that they compared, by the name of the trial."""

    def __init__(self, trials: Trials, given: Given) -> None:
        self.trials = trials
        trials.compare(AGAIN, trials.base, trials.base._replace(change="again"))
        trials.run_changes()
        self._compare_all(given)
        # Before calling anything a fault, see what rounding alone can do.
        for discrete in () if given or self.moved(AGAIN) else (False, True):
            moved = [d.tolerance for name in (ALONE, WIDER, ORDER, PADS) for d in self.moved(name)]
            if size := max((t.precision for t in moved if t.discrete == discrete), default=0):
                # A near tie must flip for certain, so discrete outputs get a harder push.
                trials.run_nudged(max(4 * size, 64 * FLOAT32) if discrete else size)
                self._compare_all(given)

    def moved(self, name: str) -> list[Difference]:
        return [difference for difference in self.rows[name] if difference.sizes.any()]

    def _compare_all(self, given: Given) -> None:
        trials, self.outputs, self.unread = self.trials, [], []
        self.rows = {name: list[Difference]() for name in (AGAIN, ALONE, WIDER, ORDER, PADS, FRESH)}
        for label, results in leaves(trials.results, "output"):
            if (output := line_up(label, results, trials.sample.main.left)) is None:
                self.unread.append(label)
                continue
            self.outputs.append((output, tolerance := Tolerance(output, trials, given)))
            for name in trials.pairs:
                if output.kind != "whole" or name != ALONE:  # losses weigh rows in many ways
                    self.rows[name] += self._compare(output, tolerance, name)

    def _compare(self, output: Output, tolerance: Tolerance, name: str) -> list[Difference]:
        trials, found, cells = self.trials, [], 0
        takes_rows_alone = any(alone(row) in trials.results for row in trials.base.rows)
        for pair in trials.pairs[name]:
            first, second = (output.values.get(trial, {}) for trial in pair)
            for row in (row for row in first if row in second and row.length):
                if takes_rows_alone and alone(row) in trials.errors:
                    continue  # too short for this model, so its output means nothing
                a, b = first[row], second[row]
                excess = gap(a, b) if name == FRESH else tolerance.excess(a, b)
                if excess.any() or (a == a).any():  # NaN against NaN shows nothing
                    found.append(Difference(output, tolerance, pair, row, (a, b), excess.max(1)))
                    cells += int(np.count_nonzero(excess))
        if cells <= tolerance.flips and name not in (AGAIN, FRESH):
            return [d._replace(sizes=np.zeros_like(d.sizes)) for d in found]
        return found
