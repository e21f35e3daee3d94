"""Call the model on each plan's batch, and keep the results."""

import math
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
from .plans import Plan
from .results import Features, Results, feature_sizes, folded, leaves, plain
from .watching import Listener, Watch


class Runner:
    """Runs plans that are variations of one base plan.

    `features` are the axes to fold in large outputs: None finds them, and an empty set keeps every
    value. With `fast`, torch's fast paths stay as the user has them.
    """

    def __init__(
        self, caller: Caller, watch: Watch, features: Features | None = None, *, fast: bool = False
    ) -> None:
        self.caller, self.watch, self.rebuilder = caller, watch, caller.rebuilder
        self.layout, self.left = self.rebuilder.layout, self.rebuilder.left
        self.features, self.fast = features, fast
        self.results: Results = {}
        self.errors: dict[Plan, str] = {}
        self.precision = 0.0
        self.in_training: Callable = lambda plan, result: None  # sees each result, with its graph

    def start(self, plans: list[Plan]) -> bool:
        """Take as the base the first of these plans that the model accepts, if there is one."""
        for self.base in plans:
            self.results = {}
            if self.run(self.base) and (self._takes_the_shortest() or self.base == plans[-1]):
                return True
        return False

    def _takes_the_shortest(self) -> bool:
        """A row cut very short may be too short for a convolution, or for a CTC loss."""
        row = min(self.base.rows, key=lambda row: row.length or math.inf)
        accepted = self.run(plan := row.alone())
        found = [each[plan] for _, each in leaves({plan: self.results.get(plan)})]
        is_void = any(
            is_array(a) and a.dtype.kind == "f" and not np.isfinite(a).any() for a in found
        )
        return row.length == self.layout.lengths[row.source] or (accepted and not is_void)

    def refusal(self) -> Report:
        """The report for a model that accepted no plan."""
        message = f"{self.caller} raised {self.errors[self.base]}"
        fix = (
            "If that is not the call that the model expects, write it out in a lambda, as in "
            "lambda x, lengths, attention_mask: model(x, valid=attention_mask.long())."
        )
        if not self.rebuilder.axes:
            fix += " The rows were passed unpadded: sv.to_tensor pads them."
        finding = Finding("nothing-compared", "error", message, fix)
        return Report("Nothing was compared: the model raised on every batch", (finding,))

    def call(self, plan: Plan, listener: Listener, then: Callable | None = None) -> None:
        """Call the model, and pass its result to `then`. If either raises, `errors` says why."""
        args, kwargs = self.caller.arguments(plan)
        self.caller.calls += 1
        # One step would broadcast against whatever has the fixed width.
        self.watch.listener, self.watch.any_width = listener, plan.width > 1
        with self.watch.one_call(training=plan.training, fast=self.fast):
            try:
                result = self.caller.model(*args, **kwargs)
                if then:
                    then(result)
            except Exception as error:
                words = f"{type(error).__name__}: {NOISE.sub('', str(error)).strip()}"
                self.errors[plan] = printable(shorten(words.splitlines()[0], 200))

    def run(self, plan: Plan) -> bool:
        """Call the model unless this plan has run, and return whether there is a result."""

        def keep(result: Any) -> None:
            self._weigh(self.rebuilder.template)  # here, where TF32 is as the call had it
            size = self._weigh(result)
            if plan == self.base:
                self.bytes_a_row = size / len(plan.rows)
            self.results[plan] = plain(result, partial(folded, self.features or set()))
            if plan.training:
                self.in_training(plan, result)

        if plan not in self.results and plan not in self.errors:
            self.call(plan, partial(self._listen, plan.nudge), keep)
        if plan in self.errors:  # perhaps only in the backward pass
            self.results.pop(plan, None)
        if self.features is None and len({(len(p.rows), p.width) for p in self.results}) > 1:
            self.features = feature_sizes(self.results)
            fold = partial(folded, self.features)
            self.results = {p: plain(result, fold) for p, result in self.results.items()}
        return plan in self.results

    def run_nudged(self, size: float) -> None:
        """Move the real values up and down by about a rounding error."""
        for nudge in (size, -size):
            self.run(self.base._replace(change="nudge", nudge=nudge))

    def outputs(self) -> dict[str, Output | None]:
        """Each returned array, lined up with the rows and steps; None if it cannot be."""
        return {
            name: generated(name, results, self.rebuilder.main_values, self.left)
            or line_up(name, results, self.left)
            for name, results in leaves(self.results)
        }

    def _weigh(self, result: Any) -> int:
        """Note the coarsest precision in a result, and return its bytes, as float32 or wider."""
        found: list[Any] = []
        plain(result, found.append)
        arrays = [array for array in found if is_array(array)]
        self.precision = max([self.precision, *map(precision, arrays)])
        return sum(math.prod(a.shape) * (8 if "64" in dtype_name(a) else 4) for a in arrays)

    def _listen(self, nudge: float, layer: Any, given: Any, output: Any) -> Any:
        if not self.results:
            self._weigh(output)
        if not (nudge and is_array(given) and is_array(output)):
            return None
        if "int" not in dtype_name(given) or "float" not in dtype_name(output):
            return None
        # Ids cannot be nudged, so their embeddings are.
        values = to_numpy(output)
        signs = np.random.default_rng(0).integers(2, size=values.shape[-2:], dtype=np.int8)
        nudged = like(output, values * np.array([1 - nudge, 1 + nudge], values.dtype)[signs])
        if hasattr(output, "_keras_mask"):
            nudged._keras_mask = output._keras_mask
        return nudged
