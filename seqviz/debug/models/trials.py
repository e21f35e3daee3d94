"""Call the model on each trial's batch, within a fixed number of calls."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...typeset import shorten
from .calling import Caller
from .outputs import leaves, plain
from .plans import MOST, Row, Trial, alone, plans
from .rebuilding import is_a, like
from .watching import Listener, Watch

MOST_CALLS = 20
_KEPT_FOR_LATER = 4  # two calls measure rounding, and two find the layer

AGAIN, ALONE, WIDER = "same call twice", "alone against batched", "more pad columns"
ORDER, PADS, FRESH = "rows reordered", "other pad values", "other real values"
Pair = tuple[Trial, Trial]

FLOAT32, FLOAT16, BFLOAT16 = 2.0**-23, 2.0**-10, 2.0**-7  # the gap between 1 and the next number


def precision(value: Any) -> float:
    """How coarsely a tensor was computed; 0 for anything finer than float32, or not a float."""
    if isinstance(value, tuple):
        return max(map(precision, value), default=0)
    dtype = str(getattr(value, "dtype", ""))
    if "float16" in dtype:
        return BFLOAT16 if "bfloat16" in dtype else FLOAT16
    if "float32" not in dtype:
        return 0
    # A GPU may multiply float32 as TF32, which has the digits of float16.
    device = str(getattr(value, "device", "")).lower()
    return FLOAT16 if "cuda" in device or "gpu" in device else FLOAT32


class Trials:
    """What the model returned for each trial, and which pairs of trials should agree."""

    def __init__(self, caller: Caller, watch: Watch) -> None:
        self.caller, self.watch = caller, watch
        self.results: dict[Trial, Any] = {}
        self.errors: dict[Trial, str] = {}
        self.pairs: dict[str, list[Pair]] = {}
        self.skipped: dict[str, str] = {}
        self.calls, self.nudged = 0, False
        self.precision = precision(caller.sample.main.template)

    def start(self) -> bool:
        """Find a call and a batch that the model accepts."""
        field = self.caller.sample.field
        options = list(dict.fromkeys(plans(field.layout.lengths, field.layout.width)))
        calls, complaints = self.caller.calls(), {}
        for self.base in options:
            for self.call in calls:
                self.results, self.errors = {}, {}
                if not self.run(self.base):
                    complaints[str(self.call)] = self.errors[self.base]
                elif self.base is options[0] and not self._shortest_is_valid():
                    calls = [self.call]
                    break
                else:
                    return True
        self.skipped = complaints
        return False

    def _shortest_is_valid(self) -> bool:
        """A row cut very short may be too short for a convolution, or for a CTC loss."""
        row = min(self.base.rows, key=lambda row: row.length)
        if not self.is_altered(row):
            return True
        if not self.run(alone(row)):
            return False
        arrays = [
            found[alone(row)] for _, found in leaves({alone(row): self.results[alone(row)]}, "")
        ]
        floats = [a for a in arrays if isinstance(a, np.ndarray) and a.dtype.kind == "f"]
        return all(np.isfinite(a).any() for a in floats)

    def is_altered(self, row: Row) -> bool:
        return bool(row.length != self.caller.sample.lengths[row.source])

    def call_model(self, trial: Trial, listener: Listener) -> Any:
        args, kwargs = self.caller.arguments(self.call, trial)
        self.calls += 1
        self.watch.listener = listener
        try:
            return self.caller.model(*args, **kwargs)
        except Exception as error:
            # Keras puts its own banner before the cause, and both frameworks add colour codes.
            lines = [line for line in str(error).splitlines() if line.strip()] or [""]
            line = lines[len(lines) > 1 and lines[0].startswith("Exception encountered")]
            cause = line.replace("\x1b[1m", "").replace("\x1b[0m", "")
            self.errors[trial] = f"{type(error).__name__}: {shorten(cause, 200)}"
            return None

    def run(self, trial: Trial, keep: int = _KEPT_FOR_LATER) -> bool:
        if trial not in self.results and trial not in self.errors:
            if self.calls + keep >= MOST_CALLS:
                self.errors[trial] = f"the limit of {MOST_CALLS} calls was reached"
                return False
            result = self.call_model(trial, lambda _, args, out: self._listen(trial, args, out))
            if trial not in self.errors:
                self.precision = max(self.precision, precision(result))
                self.results[trial] = plain(result)
        return trial in self.results

    def _listen(self, trial: Trial, args: tuple, output: Any) -> Any:
        self.precision = max(self.precision, precision(output))
        # Ids cannot be nudged, so their embeddings are.
        takes_ids = args and "int" in str(getattr(args[0], "dtype", ""))
        if trial.nudge and takes_ids and "float" in str(getattr(output, "dtype", "")):
            if not isinstance(values := plain(output), np.ndarray):
                return None
            self.nudged = True
            signs = np.random.default_rng(0).choice([-1, 1], values.shape)
            nudged = like(output, values * (1 + trial.nudge * signs).astype(values.dtype))
            if not is_a(output, "torch", "Tensor") and hasattr(output, "_keras_mask"):
                nudged._keras_mask = output._keras_mask
            return nudged
        return None

    def compare(self, name: str, first: Trial, second: Trial) -> bool:
        if self.run(second) and self.run(first):
            self.pairs.setdefault(name, []).append((first, second))
            return True
        self.skipped.setdefault(name, self.errors.get(second) or self.errors[first])
        return False

    def run_changed_layouts(self) -> None:
        base = self.base
        rows = sorted(base.rows, key=lambda row: row.length)
        if self.caller.sample.main.axes or self.call.padded:
            # A multiple of 8 suits models that stride, and half as much again shows in bfloat16.
            wider = base._replace(width=base.width + 8 * max(1, base.width // 16))
            if not self.compare(WIDER, base, wider) and len(rows) > 1:
                # The batch may be as wide as the model allows, so take columns away instead.
                fewer = tuple(row for row in base.rows if row is not rows[-1])
                if 0 < rows[-2].length < base.width:
                    self.compare(WIDER, Trial(fewer, base.width), Trial(fewer, rows[-2].length))
        if len(rows) > 1:
            self.compare(ORDER, base, base._replace(rows=base.rows[1:] + base.rows[:1]))
            self._run_alone([row for row in rows if row.length][:MOST])
        if self.caller.sample.main.axes or self.call.padded:
            self.compare(PADS, base, base._replace(change="padding"))

    def _run_alone(self, rows: list[Row]) -> None:
        worked = [self.compare(ALONE, self.base, alone(row)) for row in rows[:2]]
        for row in rows[2:] if any(worked) else ():
            self.compare(ALONE, self.base, alone(row))
        # A model that insists on one width may still take one row.
        for row in () if any(worked) else rows:
            if not self.compare(ALONE, self.base, alone(row, self.base.width)):
                break

    def run_nudged(self, size: float) -> None:
        """Move the real values up and down by about a rounding error."""
        for nudge in (size, -size):
            self.run(self.base._replace(change="nudge", nudge=nudge), keep=0)
        steps = self.caller.sample.main.real(self.base.rows[0].source)
        self.nudged |= bool(steps.dtype.kind == "f" and (steps != steps.round()).any())
