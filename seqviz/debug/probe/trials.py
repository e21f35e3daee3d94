"""Call the model on each trial's batch, within a fixed number of calls."""

import re
from functools import partial
from typing import Any

import numpy as np

from ...core.typeset import shorten
from .calling import Caller
from .outputs import leaves
from .plans import MOST, Trial, alone, plans
from .tensors import like, plain, precision
from .watching import Listener, Watch

MOST_CALLS = 20
_KEPT_FOR_LATER = 4  # two calls measure rounding, and two find the layer

AGAIN, ALONE, WIDER = "same call twice", "alone against batched", "more pad columns"
ORDER, PADS, FRESH = "rows reordered", "other pad values", "other real values"
Pair = tuple[Trial, Trial]


class Trials:
    """What the model returned for each trial, and which pairs of trials should agree."""

    def __init__(self, caller: Caller, watch: Watch) -> None:
        self.caller, self.sample, self.watch = caller, caller.sample, watch
        self.results: dict[Trial, Any] = {}
        self.errors: dict[Trial, str] = {}
        self.pairs: dict[str, list[Pair]] = {}
        self.skipped: dict[str, str] = {}
        self.calls, self.nudged, self.precision = 0, False, precision(self.sample.main.template)

    def start(self) -> bool:
        """Find a call and a batch that the model accepts. If none, `skipped` says why."""
        bold, *others = plans(self.sample.lengths, self.sample.field.layout.width)
        calls = self.caller.calls
        for self.base in dict.fromkeys([bold, *others]):
            for self.call in calls:
                self.results, self.errors = {}, {}
                if not self.run(self.base):
                    self.skipped[str(self.call)] = self.errors[self.base]
                elif self.base in others or self._shortest_is_valid():
                    self.skipped = {}
                    return True
                else:
                    calls = [self.call]
                    break
        return False

    def _shortest_is_valid(self) -> bool:
        """A row cut very short may be too short for a convolution, or for a CTC loss."""
        row = min(self.base.rows, key=lambda row: row.length)
        if row.length == self.sample.lengths[row.source]:
            return True
        trial = alone(row)
        found = leaves({trial: self.results[trial]}, "") if self.run(trial) else ()
        floats = [a for _, r in found if getattr(a := r[trial], "dtype", np.dtype(int)).kind == "f"]
        return trial in self.results and all(np.isfinite(a).any() for a in floats)

    def call_model(self, trial: Trial, listener: Listener) -> Any:
        args, kwargs = self.caller.arguments(self.call, trial)
        self.calls += 1
        self.watch.listener = listener
        try:
            return self.caller.model(*args, **kwargs)
        except Exception as error:
            # Keras adds colour codes, and puts its own banner before the cause.
            words = re.sub(r"\x1b\[\d+m|^Exception encountered.*", "", str(error)).strip()
            self.errors[trial] = shorten(f"{type(error).__name__}: {words}".splitlines()[0], 200)
            return None

    def run(self, trial: Trial, keep: int = _KEPT_FOR_LATER) -> bool:
        if trial in self.results or trial in self.errors:
            return trial in self.results
        if self.calls + keep >= MOST_CALLS:
            self.errors[trial] = f"the limit of {MOST_CALLS} calls was reached"
            return False
        result = self.call_model(trial, partial(self._listen, trial.nudge))
        if trial not in self.errors:
            self.precision = max(self.precision, precision(result))
            self.results[trial] = plain(result)
        return trial in self.results

    def _listen(self, nudge: float, layer: Any, args: tuple, output: Any) -> Any:
        self.precision = max(self.precision, precision(output))
        given, made = (str(getattr(v, "dtype", "")) for v in (args[0] if args else None, output))
        if not (nudge and "int" in given and "float" in made):
            return None
        # Ids cannot be nudged, so their embeddings are.
        if not isinstance(values := plain(output), np.ndarray):
            return None
        signs, self.nudged = np.random.default_rng(0).choice([-1, 1], values.shape), True
        nudged = like(output, values * (1 + nudge * signs).astype(values.dtype))
        if hasattr(output, "_keras_mask"):
            nudged._keras_mask = output._keras_mask
        return nudged

    def compare(self, name: str, first: Trial, second: Trial) -> bool:
        if self.run(second) and self.run(first):
            self.pairs.setdefault(name, []).append((first, second))
            return True
        self.skipped.setdefault(name, self.errors.get(second) or self.errors[first])
        return False

    def run_changes(self) -> None:
        base, padded = self.base, self.sample.main.axes or self.call.padded
        rows = [row for row in base.longest_first().rows[::-1] if row.length]
        self.compare(FRESH, base, base._replace(change="real"))
        # A multiple of 8 suits models that stride, and half as much again shows in bfloat16.
        wider = base._replace(width=base.width + 8 * max(1, base.width // 16))
        # The batch may be as wide as the model allows: then take columns away instead.
        fewer = Trial(tuple(row for row in base.rows if row.length < base.width), base.width)
        if padded and not self.compare(WIDER, base, wider) and fewer.lengths.any():
            self.compare(WIDER, fewer, fewer._replace(width=int(fewer.lengths.max())))
        if len(base.rows) > 1:
            self.compare(ORDER, base, base._replace(rows=base.rows[1:] + base.rows[:1]))
            for tried, row in enumerate(rows[:MOST]):
                if tried < 2 or ALONE in self.pairs:
                    self.compare(ALONE, base, alone(row))
            # A model that insists on one width may still take one row.
            for row in () if ALONE in self.pairs else rows[:MOST]:
                if not self.compare(ALONE, base, Trial((row,), base.width)):
                    break
        if padded:
            self.compare(PADS, base, base._replace(change="padding"))

    def run_nudged(self, size: float) -> None:
        """Move the real values up and down by about a rounding error."""
        for nudge in (size, -size):
            self.run(self.base._replace(change="nudge", nudge=nudge), keep=0)
        steps = self.sample.main.real(self.base.longest_first().rows[0].source)
        self.nudged |= bool(steps.dtype.kind == "f" and (steps != steps.round()).any())
