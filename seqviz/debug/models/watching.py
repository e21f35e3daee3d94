"""See every torch module and Keras layer that a callable runs, and put each back as it was."""

from __future__ import annotations

import functools
import inspect
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from .rebuilding import is_a

# Called with a layer, its arguments and its output. Anything it returns replaces the output.
Listener = Callable[[Any, tuple, Any], Any]


class Watch:
    """Hooks are global, so they also see the layers behind a lambda."""

    def __init__(self, undo: ExitStack) -> None:
        self.listener: Listener = lambda layer, args, output: None
        self.ran: dict[int, Any] = {}
        self._undo, self._thread = undo, threading.get_ident()
        self._names: dict[int, tuple[str, str]] = {}  # the outermost module, and the path in it

    def name(self, layer: Any) -> str:
        if is_a(layer, "keras", "Layer"):
            return layer.name
        root, path = self._names[id(layer)]
        several = len({self._names[key][0] for key in self.ran if key in self._names}) > 1
        return f"{root}.{path}" if path and several else path or root

    def is_outermost(self, module: Any) -> bool:
        return not self._names[id(module)][1]

    def meet(self, module: Any, name: str = "") -> None:
        """Remember a torch module and all inside it, before any of them runs."""
        if threading.get_ident() == self._thread and id(module) not in self._names:
            for path, inner in module.named_modules():
                if id(inner) not in self._names:
                    self._undo.enter_context(_torch_state(inner))
                self._names[id(inner)] = (name or type(module).__name__, path)

    def after(self, layer: Any, args: tuple, output: Any) -> Any:
        if threading.get_ident() != self._thread:
            return None
        self.ran[id(layer)] = layer
        return self.listener(layer, args, output)

    def hook_torch(self, torch: Any) -> None:
        hooks = torch.nn.modules.module
        self._undo.enter_context(hooks.register_module_forward_pre_hook(lambda m, _: self.meet(m)))
        self._undo.enter_context(hooks.register_module_forward_hook(self.after))

    def hook_keras(self, keras: Any) -> None:
        # Keras has no hooks.
        original, met = keras.Layer.__call__, set()

        @functools.wraps(original)
        def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
            for variable in layer.variables:
                state = not variable.trainable and id(variable) not in met
                if state and sys.modules["tensorflow"].executing_eagerly():
                    met.add(id(variable))
                    self._undo.callback(variable.assign, variable.numpy())
            output = original(layer, *args, **kwargs)
            replaced = self.after(layer, args, output)
            return output if replaced is None else replaced

        self._undo.callback(setattr, keras.Layer, "__call__", original)
        keras.Layer.__call__ = call


@contextmanager
def watching(model: Any) -> Iterator[Watch]:
    with ExitStack() as undo:
        watch = Watch(undo)
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            undo.enter_context(torch.random.fork_rng(gpus))
            undo.enter_context(torch.no_grad())
            for name, module in _modules_in(model, "", depth=3):
                watch.meet(module, name)
            watch.hook_torch(torch)
        if "keras" in sys.modules and "tensorflow" in sys.modules:
            watch.hook_keras(sys.modules["keras"])
        yield watch


def _modules_in(value: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    """The torch modules that a callable refers to, with the names that it has for them."""
    inside: dict[str, Any] = {}
    if is_a(value, "torch.nn", "Module"):
        yield name, value
    elif inspect.ismethod(value):
        inside = {name: value.__self__}
    elif isinstance(value, functools.partial):
        inside = {name: value.func, **value.keywords}
    elif inspect.isfunction(value):
        code = value.__code__
        inside = {key: value.__globals__.get(key) for key in code.co_names}
        for key, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # a variable that has no value yet
                inside[key] = cell.cell_contents
    for key, inner in inside.items() if depth else ():
        yield from _modules_in(inner, key, depth - 1)


@contextmanager
def _torch_state(module: Any) -> Iterator[None]:
    torch = sys.modules["torch"]
    attributes, parameters = dict(vars(module)), list(module.parameters(recurse=False))
    buffers = dict(module._buffers.items())
    changing = [buffer for buffer in buffers.values() if buffer is not None]
    if getattr(module, "max_norm", None):  # such an Embedding rescales its weights as it runs
        changing += parameters
    copies = [(t, t.clone()) for t in changing if not torch.nn.parameter.is_lazy(t)]
    gradients = [(p, p.grad) for p in parameters if p.grad is not None or p.requires_grad]
    for parameter, _ in gradients:
        parameter.grad = None
    training = module.training
    try:
        yield
    finally:
        module.training = training
        for parameter, gradient in gradients:
            parameter.grad = gradient
        for tensor, copy in copies:
            tensor.data.copy_(copy)  # through .data, so that a pending backward pass stays valid
        before, now = attributes | buffers, vars(module) | dict(module._buffers.items())
        if any(_holds_tensor(value) and value is not before.get(k) for k, value in now.items()):
            # A carried state or a cache. Its size may be in a plain attribute, so all go back.
            vars(module).clear()
            vars(module).update(attributes)
            for key, buffer in buffers.items():
                module._buffers[key] = buffer


def _holds_tensor(value: Any) -> bool:
    items = value if isinstance(value, tuple) else [value]
    return any(is_a(item, "torch", "Tensor") for item in items)
