"""Tell a real difference from rounding."""

import math
from collections.abc import Iterable

import numpy as np

from ...core.frameworks import BFLOAT16, FLOAT16, FLOAT32
from .outputs import Output, gap, largest
from .running import Runner

Limits = tuple[float, float] | None  # the caller's atol and rtol


class Tolerance:
    """What rounding can do to one output.

    It is the sum of a few last digits of the value itself, a multiple of how far the output moves
    when the input is nudged (which covers outputs that cancel to zero), and, between batches of
    two shapes, a small share of how far it moves for other input (so an offset hides nothing).
    """

    def __init__(self, output: Output, runner: Runner, given: Limits = None) -> None:
        pieces = [a for rows in output.values.values() for a in rows.values()]
        some = np.concatenate([a[a != 0][:4096].copy() for a in pieces])
        self.precision, self.discrete = max(runner.precision, 2.0**-52), some.dtype.kind != "c"
        stored = 0.0  # the precision that the values themselves have
        if some.dtype.kind == "f":
            finite = some[np.isfinite(some)].astype(float)
            small = np.abs(finite).max(initial=0) < 1 / (8 * max(self.precision, FLOAT32))
            self.discrete = bool(small and (finite == finite.round()).all())
            # The values give away a half-precision result that was cast up.
            digits = 2 * np.frexp(finite)[0]
            fits = (p for p in (BFLOAT16, FLOAT16, FLOAT32) if not (digits % p).any())
            stored = 0 if self.discrete else next(fits, 0)
        self.precision = max(self.precision, stored)
        self.coarse, base = self.precision > FLOAT32, output.values[runner.base]

        def moves(change: str, rounding: float = 0) -> np.ndarray:
            changed = [rows for plan, rows in output.values.items() if plan.change == change]
            pairs = [(base[r], a) for rows in changed for r, a in rows.items()]
            gaps = [gap(a, b) - (rounding and rounding * np.abs(a)) for a, b in pairs]
            return np.concatenate([[], *(g[np.isfinite(g) & (g > 0)] for g in gaps)])

        # Rounding flips near ties in an argmax. As many flips as a nudge makes are no evidence.
        self.flips = moves("nudge").size + self.coarse if self.discrete and not given else 0
        (self.atol, self.rtol), self.reshaped = given or (0.0, 0.0), 0.0
        self.hidden = (
            0.0  # the leak that half precision could hide, as a share of the largest value
        )
        if given or self.discrete:
            return
        self.rtol = self.precision * (2 if self.coarse else 16)
        if output.kind == "whole":  # one rounded sum, which a nudge seldom moves
            self.rtol = max(self.rtol, 8 * stored)
        # Last digits are left out of the noise, or one huge value would excuse all the others.
        self.atol = (4 if self.coarse else 16) * moves("nudge", self.precision).max(initial=0)
        if (signal := moves("real")).size:
            self.reshaped = (2 * self.precision if self.coarse else 1e-4) * np.quantile(signal, 0.9)
        if not moves("nudge").size and any(plan.nudge for plan in runner.results):
            self.atol += self.rtol  # nothing could be nudged: assume inner values near 1
        if self.coarse:
            self.hidden = self.rtol + (self.atol + self.reshaped) / max(map(largest, base.values()))

    def excess(self, first: np.ndarray, second: np.ndarray, same_shape: bool = False) -> np.ndarray:
        """The gap between two arrays where it is too large, and 0 elsewhere.

        With `same_shape` they come from batches that differ only in some values, and so were
        rounded alike.
        """
        gaps = gap(first, second)
        if first.shape != second.shape or second.dtype.kind not in "iufc":
            return gaps
        size = np.nan_to_num(np.abs(second.astype(np.result_type(second, float))), posinf=0)
        atol = self.atol + self.reshaped / (50 if same_shape else 1)
        return np.where(gaps > atol + self.rtol * size, gaps, 0)


def caveat(tolerances: Iterable[Tolerance]) -> str:
    """The end of a heading that found nothing: what half precision could hide."""
    if share := max((tolerance.hidden for tolerance in tolerances), default=0):
        percent = math.ceil(1000 * share) / 10
        return f", but half precision could hide a leak of {percent:g}% of the largest output"
    return ""
