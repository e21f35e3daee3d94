"""Find the first layer whose real steps differ between two plans, and pass that on."""

import zlib
from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.frameworks import FLOAT32, dtype_name, is_array, to_numpy
from ..experiment.outputs import gap, readings
from ..experiment.plans import Plan
from ..experiment.results import Results, feature_axes, folded, leaves, plain
from ..experiment.running import scaled
from ..experiment.watching import has_weights
from .experiment import Difference, Experiment
from .training import largest
from .trials import ORDER, PADS, Trial

_NONE = np.zeros(0)
Visit = tuple[int, int]  # a layer's id, and which of its calls


class Culprit(NamedTuple):
    """`through` is where the difference shows: in the output, the input too, or only the state."""

    layer: Any
    name: str
    through: str


class Wrong(NamedTuple):
    """The values that differ from the other plan's, in one visit."""

    given: np.ndarray
    made: np.ndarray
    state: np.ndarray


class LayerSearch:
    """Runs a difference's two plans again, listening to every layer."""

    def __init__(self, experiment: Experiment, trial: Trial, difference: Difference) -> None:
        self.experiment, self.runner, self.trial = experiment, experiment.runner, trial
        self.watch, self.difference = self.runner.watch, difference
        self.first, self.second = difference.pair
        self.named = {key for key, layer in self.watch.ran.items() if self.watch.name(layer)}
        self.disturbed = False
        self.digests: dict[Visit, str] = {}

    def culprit(self) -> Culprit | None:
        if not (self.runner.can_call(2) and self.named):
            return None
        self.recorded, _ = self._visits(self.second, lambda visit, *values: plain(values))
        seen, self.result = self._visits(self.first, self._wrong)
        # A cell that runs once a step cannot be matched call by call.
        uneven = {key for key, _ in seen.keys() ^ self.recorded.keys()}
        self.seen = {visit: wrong for visit, wrong in seen.items() if visit[0] not in uneven}
        states, found, arrived, harmless = [], None, self.difference.values[0], set[Visit]()
        for visit, wrong in self.seen.items():
            if wrong.made.size and visit not in harmless:
                if not (excused := self._harmless(visit)):
                    found = self._named(visit, "input" if wrong.given.size else "output")
                    arrived = wrong.given
                    break
                harmless |= excused
            states.append((self._named(visit, "state"), wrong.state))
        # An RNN's final state is often wrong and unused, so it counts only if its values travel on.
        return next(
            (c for c, state in states if np.isin(arrived, state).sum() > arrived.size / 3), found
        )

    def _named(self, visit: Visit, through: str) -> Culprit:
        return Culprit(layer := self.watch.ran[visit[0]], self.watch.name(layer), through)

    def _visits(self, plan: Plan, note: Any, disturb: Visit | None = None) -> tuple[dict, Any]:
        """What `note` says of each layer's input and output, and a digest of the model's result."""
        notes, calls = {}, Counter[int]()

        def listen(layer: Any, given: Any, output: Any) -> Any:
            calls[id(layer)] += 1
            if id(layer) in self.named:
                visit = (id(layer), calls[id(layer)])
                notes[visit] = note(visit, given, output)
                if visit == disturb:
                    output = _disturbed(output)
                    self.disturbed = _digest(output) != notes[visit]
                return output

        return notes, self.runner.call(plan, listen, _digest)

    def _wrong(self, visit: Visit, given: Any, output: Any) -> Wrong:
        def wrong(now: Any, before: Any) -> list[np.ndarray]:
            pair = {self.first: plain(now, to_numpy), self.second: before}
            if features := feature_axes(pair):
                pair = {plan: plain(r, partial(folded, features)) for plan, r in pair.items()}
            return [self._wrong_values(results) for _, results in leaves(pair)] or [_NONE]

        before = self.recorded.get(visit, (None, None))
        made, *rest = wrong(output, before[1])
        layer = self.watch.ran[visit[0]]
        is_rnn = hasattr(layer, "bidirectional") or hasattr(layer, "return_state")
        inputs = wrong(given, before[0])[0] if made.size else _NONE
        self.digests[visit] = _digest(output)
        return Wrong(inputs, made, np.concatenate([_NONE, *rest]) if is_rnn else _NONE)

    def _harmless(self, visit: Visit) -> set[Visit]:
        """This visit and those that follow from it, if its difference misses the output."""
        if not self.runner.can_call() or self.first in self.runner.errors:
            return set()
        digests, result = self._visits(self.first, lambda _, given, out: _digest(out), visit)
        if self.first in self.runner.errors or not self.disturbed:
            return set()
        after = [v for v in self.seen if v in digests and digests[v] != self.digests[v]]
        if result == self.result:
            return {visit, *after}
        # Rotary positions differ, but only until attention, which sees their distances.
        for i, later in enumerate(after):
            layer, wrong = self.watch.ran[later[0]], self.seen[later]
            if not wrong.made.size or has_weights(layer):
                heals = not wrong.made.size and not wrong.state.size
                excused = heals or (wrong.given.size and self._pad_values_reach(visit, later))
                return {visit, *after[:i]} if excused else set()
        return set()

    def _pad_values_reach(self, visit: Visit, later: Visit) -> bool:
        """Whether pad values arrive at the later layer by a way of their own, as in attention."""
        if not (self.experiment.moved(PADS) and self.runner.left and self.runner.can_call()):
            return False
        digests = dict(self.digests)
        other, _ = self._visits(self.first._replace(change="padding"), self._wrong)
        self.digests = digests
        return (
            later in other
            and not gap(self.seen[visit].made[None], other[visit].made[None]).any()
            and bool(gap(self.seen[later].given[None], other[later].given[None]).any())
        )

    def _wrong_values(self, results: Results) -> np.ndarray:
        """The values that differ in the first plan; none if any reading of the shapes agrees."""
        sides: tuple[bool, ...] = (self.runner.left, not self.runner.left)
        if len(results) < 2:
            return _NONE
        if _is_shared(results):
            results = {p: np.broadcast_to(r, (len(p.rows), *r.shape)) for p, r in results.items()}
        if isinstance(values := results[self.first], np.ndarray) and values.ndim > 1:
            # Positions that are the same for all rows always agree on the right.
            sides = sides[:1] if self.runner.left and (values == values[:1]).all() else sides
        share = 8 * self.runner.precision if self.runner.precision > FLOAT32 else 1e-4
        share /= 20 if self.second.steps else 1
        options = [results]
        if (
            not self.experiment.moved(ORDER) and not self.second.steps
        ):  # a sort that is undone later
            options.append({plan.longest_first(): r for plan, r in results.items()})
        verdicts = []
        for option in (option for option in options if len(option) == 2):
            for reading in readings("", option, sides):
                cells = [
                    c[2:] for c in self.trial.cells(reading, *option) if c[3].dtype.kind in "iuf"
                ]
                wrong = [a.ravel() for a, b in cells if (gap(a, b) > share * largest(b)).any()]
                if cells and not wrong:
                    return _NONE
                verdicts += [np.concatenate(wrong)] if wrong else []
        return verdicts[0] if verdicts else _NONE


def _is_shared(results: Results) -> bool:
    """Computed once for all rows, as position embeddings are: axes follow the width alone."""
    shapes = [(p, r.shape) for p, r in results.items() if isinstance(r, np.ndarray)]
    by_width = all(plan.width in shape[:2] for plan, shape in shapes)
    by_rows = any(all(s[a : a + 1] == (len(p.rows),) for p, s in shapes) for a in (0, 1))
    return len(shapes) == 2 and by_width and not by_rows


def _digest(value: Any) -> str:
    """Changes when the values do."""

    def summed(array: Any) -> Any:
        values = to_numpy(array).ravel()
        return zlib.crc32(values.view(np.uint8).data) if values.dtype.kind in "biufc" else None

    return repr(plain(value, summed))


def _is_plain(value: Any) -> bool:
    return is_array(value) or isinstance(value, tuple)


def _disturbed(output: Any) -> Any:
    if is_array(output):
        return scaled(output, 0.5, shift=1) if "float" in dtype_name(output) else output
    if isinstance(output, tuple | list) and any(map(_is_plain, output[:1])):
        return getattr(output, "_make", type(output))([*map(_disturbed, output)])
    return output
