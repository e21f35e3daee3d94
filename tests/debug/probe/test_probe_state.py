"""The probe leaves the model, the data and the random state as it found them."""

import copy
import random
import warnings
from collections import defaultdict, deque
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

import seqviz as sv
from tests.debug.probe import probe_cases as cases


class Restless(nn.Module):
    """Changes everything that it can reach, and then perhaps raises."""

    def __init__(self, error=None, after=0):
        super().__init__()
        self.norm, self.linear = nn.BatchNorm1d(4), nn.Linear(4, 4).eval()
        self.table = nn.Embedding(3, 4, max_norm=0.1)
        self.register_buffer("replaced", torch.zeros(1))
        self.carried, self.error, self.lives = None, error, iter(range(after))

    def forward(self, x, lengths):
        x += 1
        lengths -= 1
        random.random(), np.random.rand(), torch.rand(1)
        self.replaced, self.carried = self.replaced + 1, x
        self.linear.train()
        with torch.enable_grad():
            out = self.linear(self.norm(x.mT).mT) + self.table(torch.tensor(1))
            out.sum().backward()
        if self.error and next(self.lives, None) is None:
            raise self.error
        return out


def snapshot(model, x, n):
    hooks = nn.modules.module
    return copy.deepcopy(
        {
            "modes": [module.training for module in model.modules()],
            "values": {name: value.tolist() for name, value in model.state_dict().items()},
            "gradients": [p.grad is not None and p.grad.tolist() for p in model.parameters()],
            "carried": model.carried,
            "hooks": [list(module._forward_hooks) for module in model.modules()],
            "global hooks": [*hooks._global_forward_hooks, *hooks._global_forward_pre_hooks],
            "data": (x.tolist(), n.tolist()),
            "random": (random.getstate(), str(np.random.get_state())),
            "torch": (torch.get_rng_state().tolist(), torch.is_grad_enabled()),
            "warnings": (len(warnings.filters), np.geterr()),
        }
    )


@pytest.mark.parametrize("hidden", [False, True], ids=["module", "inside a list"])
@pytest.mark.parametrize(
    "error, after", [(None, 0), (ValueError, 0), (ValueError, 3), (KeyboardInterrupt, 3)]
)
def test_everything_is_put_back(error, after, hidden):
    model, (x, n) = Restless(error, after), cases.batch()
    model.linear.weight.grad = torch.ones(4, 4)
    model.norm.register_forward_hook(lambda *_: None)
    before, holder = snapshot(model, x, n), [model]
    with suppress(KeyboardInterrupt):
        sv.probe((lambda x, n: holder[0](x, n)) if hidden else model, x, n)
    assert snapshot(model, x, n) == before
    model.error = None
    model(x, n)
    assert snapshot(model, x, n) != before


def test_an_interrupt_is_not_swallowed():
    with pytest.raises(KeyboardInterrupt):
        sv.probe(Restless(KeyboardInterrupt, 3), *cases.batch())


def test_a_pending_backward_pass_still_works():
    model, (x, n) = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(7)), cases.batch()
    loss = model(x.requires_grad_()).square().sum()
    expected = torch.autograd.grad(loss, x, retain_graph=True)[0]
    sv.probe(model, x, n)
    loss.backward()
    assert torch.equal(x.grad, expected)


def test_a_numpy_model_cannot_write_to_the_batch():
    x = np.array([[1.5, 2.5], [3.5, 0.0]])
    assert sv.probe(lambda x: np.negative(x, out=x), x).ok
    assert x.tolist() == [[1.5, 2.5], [3.5, 0.0]]


def test_a_lazy_module_keeps_the_parameters_that_it_makes():
    model, (x, n) = nn.LazyLinear(3), cases.batch()
    assert sv.probe(model, x, n).ok
    assert model(x).shape == (4, 7, 3)


def test_a_model_made_or_run_in_inference_mode():
    x, n = cases.batch()
    with torch.inference_mode():
        model = nn.BatchNorm1d(4).eval()
        assert sv.probe(model, x.mT, n, time_axis=2).ok
    assert sv.probe(model, x.mT, n, time_axis=2).ok


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_scripted_and_compiled_modules():
    x, n = cases.batch()
    for wrap in (torch.jit.script, lambda module: torch.compile(module, backend="eager")):
        assert sv.probe(wrap(nn.Sequential(nn.Linear(4, 3), nn.Tanh())), x, n).ok
        assert not sv.probe(wrap(nn.Sequential(nn.Linear(4, 3), nn.Softmax(1))), x, n).ok


def test_counters_and_logs_are_put_back():
    class Counting(nn.Module):
        def __init__(self):
            super().__init__()
            self.step, self.log, self.seen = 0, ["start"], {}

        def forward(self, x):
            self.step += 1
            self.log.append(x)
            self.seen[self.step] = self.last = x.shape
            return x.sum(1)

    model = Counting()
    assert sv.probe(model, torch.tensor([[1.5, 2.5], [3.5, 0]]), [2, 1]).ok
    assert (model.step, model.log, model.seen) == (0, ["start"], {})
    assert not hasattr(model, "last")


class Hoarder(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.book, self.scale = nn.Embedding(size, 4, max_norm=1), nn.Parameter(torch.ones(size, 4))
        self.swapped, self.steps, self.table = (
            nn.Parameter(torch.ones(2)),
            torch.zeros(()),
            np.zeros(2),
        )
        self.queue, self.sizes, self.counts = deque([1], 2), {0}, defaultdict(list, a=[])
        self.inner, self.generator = SimpleNamespace(calls=0), torch.Generator()

    def hoard(self, x):
        self.scale.data[0].mul_(0.9)
        self.swapped.data = self.swapped + 1
        self.steps += 1
        self.table += 1
        self.inner.calls += 1
        self.queue.append(len(x)), self.sizes.add(len(x)), self.counts["a"].append(self.counts[1])
        torch.rand(1, generator=self.generator), self.book(torch.arange(9))
        return x * 2

    forward = hoard

    def state(self):
        tensors = [*self.parameters(), self.steps, self.generator.get_state()]
        held = (self.table, self.queue, self.sizes, self.counts, self.inner)
        return [tensor.detach().numpy().tobytes() for tensor in tensors], repr(held)


class Pipeline:
    def __init__(self, model):
        self.parts = {"model": model}

    def predict(self, x):
        return self.parts["model"].hoard(x)


@pytest.mark.parametrize("size", [9, 300_000], ids=["small", "copied on a write"])
@pytest.mark.parametrize(
    "reach",
    [lambda m: m, lambda m: m.hoard, lambda m: Pipeline(m).predict, lambda m: lambda x: m.hoard(x)],
)
def test_whatever_a_model_holds_is_put_back(reach, size):
    model, (x, n) = Hoarder(size), cases.batch()
    before = model.state()
    assert sv.probe(reach(model), x, n).ok
    assert model.state() == before
    model(x)
    assert model.state() != before
