"""Call the model on each plan's batch, within a fixed number of calls, and keep the results."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...core.errors import NOISE
from ...core.frameworks import dtype_name, is_array, like, precision, to_numpy
from ...core.wording import printable, shorten
from ..report import Finding, Report
from .calling import Caller
from .outputs import Output, generated, line_up
from .plans import Plan, documents_in
from .results import Features, Results, feature_axes, folded, leaves, plain
from .watching import Listener, Watch


class Runner:
    """`exact` keeps every value of a large output, which is otherwise folded."""

    def __init__(self, caller: Caller, watch: Watch, most_calls: int, exact: bool) -> None:
        self.caller, self.watch, self.rebuilder = caller, watch, caller.rebuilder
        self.layout, self.left = self.rebuilder.layout, self.rebuilder.left
        self.most_calls, self.calls, self.exact = most_calls, 0, exact
        self._limit = f"the limit of {most_calls} calls was reached"
        self.results: Results = {}
        self.errors: dict[Plan, str] = {}
        self.refusals: dict[str, str] = {}  # for each way to call the model, what it raised
        self.precision, self.nudged = 0.0, False
        self._note_precision(self.rebuilder.template)

    def start(self, plans: list[Plan]) -> bool:
        """Find a binding and a base plan that the model accepts, the first plan if it can."""
        bindings = self.caller.bindings
        for self.base in dict.fromkeys(plans):
            for self.binding in bindings:
                self.results, self.errors = {}, {}
                self.features: Features | None = set() if self.exact else None
                if not self.run(self.base):
                    self.refusals.setdefault(str(self.binding), self.errors[self.base])
                elif self._takes_the_shortest() or self.base == plans[-1]:
                    return True
                else:
                    bindings = [self.binding]
                    break
        return False

    def _takes_the_shortest(self) -> bool:
        """A row cut very short may be too short for a convolution, or for a CTC loss."""
        rows = [row for whole in self.base.rows for row in documents_in(whole, self.layout)]
        row = min((row for row in rows if row.length), key=lambda row: row.length)
        if not self.run(plan := self.base.alone(row)) and self.rebuilder.guessed:
            other = self.base._replace(unshared=True)
            if self.run(other.alone(row)) and self.run(other):  # then the guess was wrong
                self.base, plan = other, other.alone(row)
                self.results = {p: self.results[p] for p in (other, plan)}
        if row.length > 2 or row.length == self.layout.lengths[row.source]:
            return True
        found = [r[plan] for _, r in leaves({plan: self.results.get(plan)})]
        floats = [a for a in found if isinstance(a, np.ndarray) and a.dtype.kind == "f"]
        valid = plan in self.results and all(np.isfinite(a).any() for a in floats)
        return valid or self.layout.has_documents

    def refusal(self) -> Report:
        tried = "\n".join(f"{call} raised {error}" for call, error in self.refusals.items())
        fix = "Wrap the model so that the call fits: lambda x, lengths: model(...)."
        finding = Finding("nothing-compared", "error", tried, fix)
        return Report("Nothing was compared: the model raised on every batch", (finding,))

    def raised(self, plan: Plan | None) -> bool:
        return plan in self.errors and self.errors[plan] != self._limit

    def can_call(self, times: int = 1) -> bool:
        return self.calls + times <= self.most_calls

    def call(self, plan: Plan, listener: Listener, then: Callable = lambda result: result) -> Any:
        """What `then` makes of the model's result. If either raises, `errors` says why."""
        args, kwargs = self.caller.arguments(self.binding, plan)
        self.calls += 1
        # One step would broadcast against whatever has the fixed width.
        self.watch.listener, self.watch.any_width = listener, plan.width > 1
        with self.watch.mode_of(plan.training):
            try:
                return then(self.caller.model(*args, **kwargs))
            except Exception as error:
                words = f"{type(error).__name__}: {NOISE.sub('', str(error)).strip()}"
                self.errors[plan] = printable(shorten(words.splitlines()[0], 200))
                return None

    def run(self, plan: Plan, spare: int = 0, inspect: Callable | None = None) -> bool:
        """Whether there is a result for this plan. `spare` calls are left for later."""

        def keep(result: Any) -> None:
            self._note_precision(result)
            self.results[plan] = plain(result, partial(folded, self.features or set()))
            if inspect:
                inspect(plan, result)

        if plan not in self.results and plan not in self.errors:
            if not self.can_call(1 + spare):
                self.errors[plan] = self._limit
                return False
            self.call(plan, partial(self._listen, plan.nudge), keep)
        if self.features is None and len({(len(p.rows), p.width) for p in self.results}) > 1:
            self.features = feature_axes(self.results)
            fold = partial(folded, self.features)
            self.results = {p: plain(result, fold) for p, result in self.results.items()}
        return plan in self.results

    def run_nudged(self, size: float) -> None:
        """Move the real values up and down by about a rounding error."""
        for nudge in (size, -size):
            self.run(self.base._replace(change="nudge", nudge=nudge))
        self.nudged |= self.rebuilder.is_inexact

    def outputs(self) -> dict[str, Output | None]:
        """Each returned array, lined up with the rows and steps; None if it cannot be."""
        return {
            name: generated(name, results, self.rebuilder.main_values, self.left)
            or self._by_document(line_up(name, results, self.left))
            for name, results in leaves(self.results)
        }

    def _by_document(self, output: Output | None) -> Output | None:
        if not (output and output.kind == "steps" and self.layout.has_documents):
            return output
        rows = output.values[self.base]
        starts = {row.slot: [d.start for d in documents_in(row, self.layout)] for row in rows}
        is_pooled = all(len(steps) == len(starts[row.slot]) for row, steps in rows.items())
        return output._replace(starts=starts) if is_pooled else output

    def _note_precision(self, result: Any) -> None:
        found = [self.precision]
        plain(result, lambda array: found.append(precision(array) if is_array(array) else 0))
        self.precision = max(found)

    def _listen(self, nudge: float, layer: Any, given: Any, output: Any) -> Any:
        if len(self.results) < 2:
            self._note_precision(output)
        if not (nudge and is_array(given) and is_array(output)):
            return None
        if "int" not in dtype_name(given) or "float" not in dtype_name(output):
            return None
        self.nudged = True  # ids cannot be nudged, so their embeddings are
        return scaled(output, nudge)


def scaled(array: Any, share: float, shift: int = 0) -> Any:
    """With each value moved up or down by this share of itself."""
    values = to_numpy(array)
    signs = np.random.default_rng(0).integers(2, size=values.shape[-2:], dtype=np.int8)
    made = like(array, values * np.array([1 - share, 1 + share], values.dtype)[signs] + shift)
    if hasattr(array, "_keras_mask"):
        made._keras_mask = array._keras_mask
    return made
