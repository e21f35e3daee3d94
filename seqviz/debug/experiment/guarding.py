"""Remember all that a model may change as it runs, and put it back."""

import functools
import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ...core.frameworks import is_a
from ...core.loaders import save_generator

_LARGE = 1 << 20  # values: a larger torch tensor is copied only just before it is written to
_MOST_ITEMS, _DEPTH = 1000, 5  # a longer container is put back, but not looked into
_FOREIGN = {"torch", "tensorflow", "keras", "jax", "numpy", "pandas", *sys.stdlib_module_names}


class Guard:
    def __init__(self) -> None:
        self._undo: list[Callable[[], Any]] = []
        self._kept: dict[int, Any] = {}
        self._large: dict[int, list[Any]] = {}  # by the address of their storage

    def restore(self) -> None:
        for undo in reversed(self._undo):
            undo()

    def keep(self, value: Any, depth: int = _DEPTH) -> None:
        """A model, or anything that one holds."""
        if id(value) in self._kept or isinstance(value, str | int | float | None):
            return
        self._kept[id(value)] = value
        save_generator(value, self._later)
        if is_a(value, "torch.Tensor"):
            self._keep_tensor(value)
        elif is_a(value, "tensorflow.Variable"):  # whose buffer is copied only if it is written to
            self._later(value.assign, value.read_value())
        elif is_a(value, "keras.Variable"):
            self.keep(value.value)
        elif isinstance(value, np.ndarray) and value.flags.writeable:
            self._later(np.copyto, value, value.copy())
        elif isinstance(value, list | deque | set | dict | tuple):
            items = list(value.values() if isinstance(value, dict) else value)
            self._later(_refill, value, list(value), items)
            for item in items if depth and len(items) <= _MOST_ITEMS else ():
                self.keep(item, depth - 1)
        elif is_a(value, "torch.Module", "keras.Layer"):
            self._keep_layer(value)
        elif depth and _is_users(value):
            self.keep(vars(value), depth - 1)

    def _later(self, undo: Callable, *args: Any) -> None:
        self._undo.append(functools.partial(undo, *args))

    def _keep_layer(self, layer: Any) -> None:
        """A lazy layer keeps the weights that it makes, and their sizes."""
        if is_a(layer, "torch.Module"):
            for tensor in [*layer.parameters(recurse=False), *layer.buffers(recurse=False)]:
                if is_a(tensor, "UninitializedTensorMixin"):
                    return self._later(setattr, layer, "training", layer.training)
                self.keep(tensor)
                if is_a(layer, "ScriptModule"):  # whose writes cannot be seen coming
                    self.before_write(tensor)
        if not is_a(layer, "keras.Layer"):
            self._kept |= {id(v): v for k, v in vars(layer).items() if "_hooks" in k}  # many, empty
            return self.keep(vars(layer))
        for name, value in vars(layer).items() if layer.built else ():
            if not name.startswith("_"):  # the others are Keras's own bookkeeping
                self._later(vars(layer).__setitem__, name, value)
                self.keep(value)
        for variable in layer.variables:
            self.keep(variable)

    def _keep_tensor(self, tensor: Any) -> None:
        if address := _address(tensor):
            self._large.setdefault(address, []).append(tensor.data)
            if tensor.numel() <= _LARGE:
                self.before_write(tensor)
            self._later(_rebind, tensor, tensor.data, tensor.grad if tensor.is_leaf else None)
            if tensor.is_leaf:
                tensor.grad = None  # or a backward pass would add to it in place

    def before_write(self, tensor: Any) -> None:
        for data in self._large.pop(_address(tensor), ()):
            self._later(_rewrite, data, data.clone())


def _address(tensor: Any) -> int:
    """0 for what has no plain storage: sparse, meta and lazy tensors, and anything else."""
    with suppress(AttributeError, RuntimeError, ValueError):
        return tensor.untyped_storage().data_ptr()
    return 0


def _rebind(tensor: Any, data: Any, gradient: Any) -> None:
    if not tensor.is_set_to(data):
        tensor.data = data
    if tensor.is_leaf:
        tensor.grad = gradient


def _rewrite(data: Any, saved: Any) -> None:
    if not data.equal(saved):
        with sys.modules["torch"].inference_mode():
            data.copy_(saved)


def _refill(container: Any, keys: list, items: list) -> None:
    is_dict = isinstance(container, dict)
    now = [*container, *(container.values() if is_dict else container)]
    if list(map(id, now)) != list(map(id, keys + items)):
        container.clear()
        fill = container.extend if hasattr(container, "extend") else container.update
        fill(dict(zip(keys, items, strict=True)) if is_dict else items)


def _is_users(value: Any) -> bool:
    package = str(type(value).__module__).partition(".")[0]
    is_plain = package not in _FOREIGN or type(value).__name__ == "SimpleNamespace"
    return is_plain and isinstance(getattr(value, "__dict__", None), dict)


def layers_in(value: Any, name: str = "", depth: int = _DEPTH) -> Iterator[tuple[str, Any]]:
    """The modules, layers and variables that a callable refers to, with its names for them."""
    inside: dict[str, Any] = {}
    if is_a(value, "torch.Module", "keras.Layer", "tensorflow.Variable", "keras.Variable"):
        yield name, value
    elif inspect.ismethod(value):
        inside = {name: value.__self__, "function": value.__func__}
    elif isinstance(value, functools.partial):
        inside = {name: value.func, **value.keywords} | {
            str(i): v for i, v in enumerate(value.args)
        }
    elif is_a(value, "tensorflow.Function"):
        inside = {name: value.python_function}
    elif inspect.isfunction(value):
        with suppress(ValueError):  # a variable that has no value yet
            variables = inspect.getclosurevars(value)
            inside = {**variables.globals, **variables.nonlocals}
    elif isinstance(value, list | tuple | dict) and len(value) <= _MOST_ITEMS:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        inside = {f"{name}[{key!r}]": item for key, item in items if isinstance(key, str | int)}
    elif _is_users(value):
        inside = vars(value)
    for key, inner in inside.items() if depth else ():
        yield from layers_in(inner, key, depth - 1)
