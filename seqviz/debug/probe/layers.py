"""Find the first layer whose real steps differ between two plans."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.frameworks import FLOAT32, to_numpy
from ..experiment.comparing import Difference
from ..experiment.outputs import gap, largest, readings
from ..experiment.plans import Plan
from ..experiment.results import Results, feature_sizes, folded, leaves, plain
from ..experiment.running import Runner
from ..experiment.trials import ORDER, Trial
from ..experiment.watching import has_weights

_NONE = np.zeros(0)
Visit = tuple[int, int]  # a layer's id, and which of its calls


class Culprit(NamedTuple):
    """`through` is where the difference shows: in the output, the input too, or only the state."""

    layer: Any = None
    name: str | None = None
    through: str = ""


class Differing(NamedTuple):
    """The values that differ from the other plan's, in one visit."""

    given: np.ndarray
    made: np.ndarray
    state: np.ndarray


class LayerSearch:
    """Runs a difference's two plans again, listening to every layer."""

    def __init__(self, runner: Runner, trial: Trial, difference: Difference) -> None:
        self.runner, self.watch, self.trial = runner, runner.watch, trial
        self.difference, (self.first, self.second) = difference, difference.pair

    def culprit(self) -> Culprit:
        """An empty one, if no layer differs."""
        if not any(map(self.watch.name, self.watch.ran.values())):
            return Culprit()
        self.recorded = self._visits(self.second, lambda visit, *values: plain(values))
        seen = self._visits(self.first, self._differing)
        # A cell that runs once a step cannot be matched call by call.
        uneven = {key for key, _ in seen.keys() ^ self.recorded.keys()}
        visits = [visit for visit in seen if visit[0] not in uneven]
        found, arrived, states = Culprit(), self.difference.values[0], []
        for visit, following in zip(visits, [*visits[1:], None], strict=False):
            given, made, state = seen[visit]
            # Rotary positions differ, but what follows them sees only their distances.
            heals = following and not seen[following].made.size
            if made.size and (has_weights(self.watch.ran[visit[0]]) or not heals):
                found, arrived = self._named(visit, "input" if given.size else "output"), given
                break
            states.append((self._named(visit, "state"), state))
        # An RNN's final state is often wrong and unused, so it counts only if its values travel on.
        return next(
            (c for c, state in states if np.isin(arrived, state).sum() > arrived.size / 3), found
        )

    def _named(self, visit: Visit, through: str) -> Culprit:
        return Culprit(layer := self.watch.ran[visit[0]], self.watch.name(layer), through)

    def _visits(self, plan: Plan, note: Callable) -> dict[Visit, Any]:
        """What `note` says of each layer's input and output."""
        notes, calls = {}, Counter[int]()

        def listen(layer: Any, given: Any, output: Any) -> None:
            calls[id(layer)] += 1
            if self.watch.name(layer):
                visit = (id(layer), calls[id(layer)])
                notes[visit] = note(visit, given, output)

        self.runner.call(plan, listen)
        return notes

    def _differing(self, visit: Visit, given: Any, output: Any) -> Differing:
        def differing(now: Any, before: Any) -> list[np.ndarray]:
            pair = {self.first: plain(now, to_numpy), self.second: before}
            if features := feature_sizes(pair):
                pair = {plan: plain(r, partial(folded, features)) for plan, r in pair.items()}
            return [self._differing_values(results) for _, results in leaves(pair)] or [_NONE]

        given_before, output_before = self.recorded.get(visit, (None, None))
        made, *rest = differing(output, output_before)
        layer = self.watch.ran[visit[0]]
        is_rnn = hasattr(layer, "bidirectional") or hasattr(layer, "return_state")
        inputs = differing(given, given_before)[0] if made.size else _NONE
        return Differing(inputs, made, np.concatenate([_NONE, *rest]) if is_rnn else _NONE)

    def _differing_values(self, results: Results) -> np.ndarray:
        """The values that differ in the first plan; none if any reading of the shapes agrees."""
        if len(results) < 2:
            return _NONE
        if _is_shared(results):
            results = {p: np.broadcast_to(r, (len(p.rows), *r.shape)) for p, r in results.items()}
        # A model may reverse time. But positions that count left padding would agree on the right.
        sides = (True,) if self.runner.left else (False, True)
        share = 8 * self.runner.precision if self.runner.precision > FLOAT32 else 1e-4
        share /= 20 if self.second.steps else 1
        options = [results]
        if self.trial is not ORDER and not self.second.steps:  # a sort that is undone later
            options.append({plan.longest_first(): r for plan, r in results.items()})
        verdicts = []
        for option in options:
            for reading in readings("", option, sides):
                cells = [
                    c[2:] for c in self.trial.cells(reading, *option) if c[3].dtype.kind in "iuf"
                ]
                wrong = [a.ravel() for a, b in cells if (gap(a, b) > share * largest(b)).any()]
                if cells:
                    verdicts.append(np.concatenate([_NONE, *wrong]))
        return verdicts[0] if verdicts and all(map(len, verdicts)) else _NONE


def _is_shared(results: Results) -> bool:
    """Whether it is computed once for all rows, as positions are: its axes follow the width."""
    shapes = [(plan, getattr(result, "shape", ())) for plan, result in results.items()]
    by_width = all(plan.width in shape[:2] for plan, shape in shapes)
    by_rows = any(all(s[a : a + 1] == (len(p.rows),) for p, s in shapes) for a in (0, 1))
    return by_width and not by_rows
