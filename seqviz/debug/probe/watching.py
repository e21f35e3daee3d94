"""See every torch module and Keras layer that a callable runs, and put each back as it was."""

import functools
import inspect
import random
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from .tensors import is_a

# Called with a layer, its arguments and its output. Anything it returns replaces the output.
Listener = Callable[[Any, tuple, Any], Any]
_TORCH_OWN = ("_parameters", "_buffers", "_modules")


class Watch(ExitStack):
    """Its hooks are global, so they also see the layers behind a lambda."""

    def start(self, model: Any) -> None:
        self.listener: Listener = lambda layer, args, output: None
        self.ran: dict[int, Any] = {}
        self._names: dict[int, tuple[str, str]] = {}  # the outermost module, and the path in it
        self._thread = threading.get_ident()
        # Odd batches make models warn, and NaN in their outputs makes NumPy warn.
        self.enter_context(warnings.catch_warnings(action="ignore"))
        self.enter_context(np.errstate(all="ignore"))
        self.callback(random.setstate, random.getstate())
        self.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            self.enter_context(torch.random.fork_rng(gpus))
            self.enter_context(torch.no_grad())
            # Without gradients, attention has a shortcut that reads a float mask as boolean, and
            # zeroes the padding: both hide faults that training has.
            mha = torch.backends.mha
            self.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
            mha.set_fastpath_enabled(False)
            if "torch._dynamo" in sys.modules:  # odd shapes would use up a model's recompilations
                self.enter_context(torch.compiler.set_stance("force_eager"))
            for name, module in _modules_in(model, "", depth=3):
                self._meet(module, (), name)
            self.enter_context(torch.nn.modules.module.register_module_forward_pre_hook(self._meet))
            self.enter_context(torch.nn.modules.module.register_module_forward_hook(self._after))
        if "keras" in sys.modules and "tensorflow" in sys.modules:
            self._hook_keras(sys.modules["keras"], sys.modules["tensorflow"])

    def name(self, layer: Any) -> str:
        """Empty for a whole model, as against a layer in one."""
        root, path = self._names[id(layer)]
        several = len({self._names[key][0] for key in self.ran}) > 1
        if path or not root:
            return f"{root}.{path}" if root and several else path
        return "" if any(id(child) in self.ran for child in layer.children()) else root

    def _meet(self, module: Any, args: tuple, name: str = "") -> None:
        """Remember a torch module and all inside it, before any of them runs."""
        if threading.get_ident() == self._thread and id(module) not in self._names:
            for path, inner in module.named_modules():
                if id(inner) not in self._names:
                    self.enter_context(_torch_state(inner))
                self._names[id(inner)] = (name or type(module).__name__, path)

    def _after(self, layer: Any, args: tuple, output: Any) -> Any:
        if threading.get_ident() != self._thread:
            return None
        self.ran[id(layer)] = layer
        return self.listener(layer, args, output)

    def _hook_keras(self, keras: Any, tf: Any) -> None:
        original, running = keras.Layer.__call__, list[str]()  # Keras has no hooks

        @functools.wraps(original)
        def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() != self._thread or not tf.executing_eagerly():
                return original(layer, *args, **kwargs)
            for variable in () if id(layer) in self._names or running else layer.variables:
                if not variable.trainable:
                    self.callback(variable.assign, variable.numpy())
            running.append("" if isinstance(layer, keras.Model) else layer.name)
            self._names[id(layer)] = ("", running[-1] and ".".join(filter(None, running)))
            try:
                output = original(layer, *args, **kwargs)
            finally:
                running.pop()
            replaced = self._after(layer, args, output)
            return output if replaced is None else replaced

        self.callback(setattr, keras.Layer, "__call__", original)
        keras.Layer.__call__ = call


def _modules_in(value: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    """The torch modules that a callable refers to, with the names that it has for them."""
    inside: dict[str, Any] = {}
    if is_a(value, "torch.nn.Module"):
        yield name, value
    elif inspect.ismethod(value):
        inside = {name: value.__self__}
    elif isinstance(value, functools.partial):
        inside = {name: value.func, **value.keywords}
    elif inspect.isfunction(value):
        inside = {key: value.__globals__.get(key) for key in value.__code__.co_names}
        for key, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # a variable that has no value yet
                inside[key] = cell.cell_contents
    for key, inner in inside.items() if depth else ():
        yield from _modules_in(inner, key, depth - 1)


@contextmanager
def _torch_state(module: Any) -> Iterator[None]:
    """Let a module run on copies of what it may change."""
    is_lazy = sys.modules["torch"].nn.parameter.is_lazy
    attributes, training = dict(vars(module)), module.training
    held = [
        (v, v.copy())
        for k, v in attributes.items()
        if type(v) in (list, dict) and k not in _TORCH_OWN
    ]
    unbuilt = any(map(is_lazy, [*module.parameters(recurse=False), *module.buffers(recurse=False)]))
    buffers = {k: b for k, b in module._buffers.items() if b is None or not is_lazy(b)}
    weights = [(p, p.grad) for p in module.parameters(recurse=False)]
    # Such an Embedding rescales its weights as it runs.
    rescaled = [(p, p.data) for p, _ in weights if getattr(module, "max_norm", None)]
    for key, buffer in buffers.items():
        module._buffers[key] = buffer if buffer is None else buffer.clone()
    for weight, _ in weights:
        weight.grad = None
    for weight, data in rescaled:
        weight.data = data.clone()
    try:
        yield
    finally:
        if not unbuilt:  # a lazy layer keeps the sizes of the weights that it made
            vars(module).clear()
            vars(module).update(attributes)
        for container, items in held:
            container.clear()
            (container.update if type(container) is dict else container.extend)(items)
        module.training = training
        for key, buffer in buffers.items():
            module._buffers[key] = buffer
        for weight, gradient in weights:
            weight.grad = gradient
        for weight, data in rescaled:
            weight.data = data
