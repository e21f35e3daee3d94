"""What a call in training mode leaves behind in torch: running statistics, and gradients."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.frameworks import FLOAT32, is_a, like, to_numpy
from ..experiment.outputs import gap, largest
from ..experiment.plans import Plan
from ..experiment.results import leaves, plain
from ..experiment.running import Runner


class Trace(NamedTuple):
    what: str  # "running statistic" or "gradient"
    layer: Any
    name: str
    values: np.ndarray


class Training:
    """Listens to a runner's calls in training mode."""

    def __init__(self, runner: Runner) -> None:
        self.runner, runner.in_training = runner, self._measure
        self.traces: dict[Plan, dict[tuple, Trace]] = {}

    def _measure(self, plan: Plan, result: Any) -> None:
        """Statistics in the order of the forward pass, then gradients in that of the backward."""
        if plan.change != "layout":
            return
        layers = [*(self.runner.watch.ran | self.runner.watch.modules).values()]
        found = [
            Trace("running statistic", layer, name, np.array(to_numpy(buffer)))
            for layer in layers
            for name, buffer in layer.named_buffers(recurse=False)
            if buffer.is_floating_point() and name not in layer._non_persistent_buffers_set
        ]
        learning = [
            (layer, name, parameter)
            for layer in reversed(layers)
            for name, parameter in layer.named_parameters(recurse=False)
            if parameter.requires_grad
        ]
        gradients = self._gradients(plan, result, [parameter for *_, parameter in learning])
        for (layer, name, _), gradient in zip(learning, gradients, strict=False):
            if gradient is not None:
                found.append(Trace("gradient", layer, name, to_numpy(gradient.to_dense())))
        self.traces[plan] = {(id(trace.layer), trace.name): trace for trace in found}

    def gradients(self) -> list[Trace]:
        return [
            t for traces in self.traces.values() for t in traces.values() if t.what == "gradient"
        ]

    def differing(self, first: Plan, second: Plan) -> Iterator[Trace]:
        share = 1e-3 if self.runner.precision <= FLOAT32 else 16 * self.runner.precision
        # A gradient that should be 0, such as that of a bias before a norm, is all rounding.
        floor = max((largest(trace.values) for trace in self.gradients()), default=0) / 50
        for key, trace in self.traces[first].items():
            a, b = trace.values, self.traces[second].get(key, trace).values
            scale = largest(a) + (floor if trace.what == "gradient" else 1e-3)
            if a.shape == b.shape and (gap(a, b) > share * scale).any():
                yield trace

    def _gradients(self, plan: Plan, result: Any, parameters: list) -> tuple:
        """Those of a fixed random weighting of the real outputs."""
        torch, tensors = sys.modules["torch"], list[Any]()

        def numbered(array: Any) -> np.ndarray:
            if not (is_a(array, "torch.Tensor") and array.grad_fn and array.is_floating_point()):
                return np.full(np.shape(array), -1)
            start = sum(map(len, tensors))
            tensors.append(array.flatten().float())
            return np.arange(start, start + array.numel()).reshape(array.shape)

        outputs, numbers = self.runner.outputs(), plain(result, numbered)
        if not (tensors and parameters):
            return ()
        flat = torch.cat(tensors)
        weights = np.zeros(len(flat) + 1, np.float32)  # the last is for -1
        for i, (name, found) in enumerate(leaves(self.runner.results | {plan: numbers})):
            if (output := outputs.get(name)) and plan in output.values:
                for row, cells in output.cut(plan, found[plan]).items():
                    rng = np.random.default_rng([i, row.slot + 1])
                    weights[cells] = rng.normal(size=cells.shape)
        return torch.autograd.grad(flat, parameters, like(flat, weights[:-1]), allow_unused=True)
