"""What a call in training mode leaves behind in torch: running statistics, and gradients."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.frameworks import FLOAT32, is_a, like, to_numpy
from ..experiment.outputs import gap
from ..experiment.plans import Plan
from ..experiment.results import leaves, plain
from ..experiment.running import Runner


class Trace(NamedTuple):
    what: str  # "running statistic" or "gradient"
    layer: Any  # None for a parameter outside any module
    name: str
    values: np.ndarray


class Training:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.traces: dict[Plan, dict[tuple, Trace]] = {}

    def measure(self, plan: Plan, result: Any) -> None:
        """Statistics in the order of the forward pass, then gradients in that of the backward."""
        if plan.change != "layout":
            return
        watch, gradients = self.runner.watch, self._gradients(plan, result)
        layers = [*(watch.modules | watch.ran).values()]
        layers.sort(key=lambda layer: [*watch.ran, id(layer)].index(id(layer)))
        found = [
            Trace("running statistic", layer, name, np.array(to_numpy(buffer)))
            for layer in layers
            for name, buffer in layer.named_buffers(recurse=False)
            if buffer.is_floating_point() and name not in layer._non_persistent_buffers_set
        ]
        for layer in reversed(layers):
            for name, parameter in layer.named_parameters(recurse=False):
                if id(parameter) in gradients:
                    found.append(Trace("gradient", layer, name, gradients.pop(id(parameter))))
        found += [
            Trace("gradient", None, f"tensor {i}", g) for i, g in enumerate(gradients.values())
        ]
        self.traces[plan] = {(id(trace.layer), trace.name): trace for trace in found}

    def gradients(self) -> list[Trace]:
        return [
            t for traces in self.traces.values() for t in traces.values() if t.what == "gradient"
        ]

    def differing(self, first: Plan, second: Plan) -> Iterator[Trace]:
        ours, theirs = (self.traces.get(plan, {}) for plan in (first, second))
        share = 1e-3 if self.runner.precision <= FLOAT32 else 16 * self.runner.precision
        # A gradient that should be 0, such as that of a bias before a norm, is all rounding.
        floor = max((largest(trace.values) for trace in self.gradients()), default=0) / 50
        for key, trace in ours.items():
            a, b = trace.values, theirs.get(key, trace).values
            scale = largest(a) + (floor if trace.what == "gradient" else 1e-3)
            if a.shape == b.shape and (gap(a, b) > share * scale).any():
                yield trace

    def _gradients(self, plan: Plan, result: Any) -> dict[int, np.ndarray]:
        """Those of a fixed random weighting of the real outputs, for every parameter reached."""
        torch, tensors = sys.modules["torch"], list[Any]()

        def numbered(array: Any) -> np.ndarray:
            if not (is_a(array, "torch.Tensor") and array.grad_fn and array.is_floating_point()):
                return np.full(np.shape(array), -1)
            start = sum(map(len, tensors))
            tensors.append(array.flatten().float())
            return start + np.arange(array.numel()).reshape(array.shape)

        outputs, numbers = self.runner.outputs(), plain(result, numbered)
        weights = np.zeros(sum(map(len, tensors)) + 1, np.float32)  # the last is for -1
        for i, (name, found) in enumerate(leaves(self.runner.results | {plan: numbers})):
            if (output := outputs.get(name)) and plan in output.values and plan in found:
                for row, cells in output.cut(plan, found[plan]).items():
                    weights[cells] = np.random.default_rng([i, row.slot + 1]).normal(
                        size=cells.shape
                    )
        if not (parameters := _reached([tensor.grad_fn for tensor in tensors])):
            return {}
        flat = torch.cat(tensors)
        found = torch.autograd.grad(flat, parameters, like(flat, weights[:-1]), allow_unused=True)
        pairs = zip(parameters, found, strict=True)
        return {id(p): to_numpy(g.to_dense()) for p, g in pairs if g is not None}


def _reached(nodes: list[Any]) -> list[Any]:
    """The leaves of an autograd graph."""
    seen = set(nodes)
    for node in nodes:  # the list grows
        for below, _ in node.next_functions:
            if below is not None and below not in seen:
                seen.add(below)
                nodes.append(below)
    return [node.variable for node in nodes if hasattr(node, "variable")]


def largest(values: np.ndarray) -> float:
    return np.abs(values[np.isfinite(values)]).max(initial=0)
