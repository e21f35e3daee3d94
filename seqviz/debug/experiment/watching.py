"""See every torch module and Keras layer that a callable runs, and leave each as it was."""

import functools
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from ...core.frameworks import is_a, is_array
from ...core.loaders import saved_random_state
from ...core.wording import printable
from .guarding import Guard, layers_in

# Called with a layer, its first input and its output. Anything it returns replaces the output.
Listener = Callable[[Any, Any, Any], Any]
_WRITES = re.compile(r"[a-z_]\w*[a-z0-9]_|__(setitem|i[a-z]+)__")
_DROP_RATE = re.compile(r"dropout|layerdrop|drop_?(p|rate)")


def has_weights(layer: Any) -> bool:
    return bool(layer.weights if is_a(layer, "keras.Layer") else list(layer.parameters()))


class Watch(ExitStack):
    """Its hooks are global, so they also see the layers behind a lambda."""

    def start(self, model: Any, *, set_modes: bool = False) -> None:
        self.listener: Listener = lambda layer, given, output: None
        self.guard, self._thread = Guard(), threading.get_ident()
        self.training = False if set_modes else None  # None leaves each torch module's own mode
        self.any_width = False  # let a Keras model past the width that its Input declares
        self.modules: dict[int, Any] = {}
        self.parents: dict[int, Any] = {}
        self.ran: dict[int, Any] = {}
        self.given: dict[int, set[int | str]] = {}  # the arguments that each layer has received
        self._names: dict[int, tuple[str, str]] = {}  # the outermost module, and the path in it
        # Odd batches make models warn, and NaN in their outputs makes NumPy warn.
        self.enter_context(warnings.catch_warnings(action="ignore"))
        self.enter_context(np.errstate(all="ignore"))
        self.enter_context(saved_random_state())
        self.callback(self.guard.restore)
        if torch := sys.modules.get("torch"):
            self._hook_torch(torch)
        if tf := sys.modules.get("tensorflow"):  # a graph would hide its layers and variables
            self.callback(tf.config.run_functions_eagerly, tf.config.functions_run_eagerly())
            tf.config.run_functions_eagerly(True)
            if keras := sys.modules.get("keras"):
                self._hook_keras(keras, tf)
        self.guard.keep(getattr(model, "__self__", model))
        for name, layer in layers_in(model):
            self.guard.keep(layer)
            if is_a(layer, "torch.Module"):
                self._meet(layer, (), name)

    def name(self, layer: Any) -> str:
        """Empty for a whole model, and for a helper that the user could not find in one."""
        root, path = self._names[id(layer)]
        roots = {self._names[key][0] for key in self.ran} - {""}
        if path or not root:
            return printable(f"{root}.{path}" if root and len(roots) > 1 else path)
        return "" if any(id(child) in self.ran for child in layer.children()) else printable(root)

    @contextmanager
    def one_call(self, *, training: bool, fast: bool) -> Iterator[None]:
        """Around one call. If modes are ours to set, each call starts from the model as it was."""
        torch: Any = sys.modules.get("torch")
        with ExitStack() as stack:
            if self.training is not None:
                self.guard.restore()
                self.training = training
                for key, module in self.modules.items():
                    if key not in self.parents:
                        self._set_modes(module)
                stack.enter_context(torch.set_grad_enabled(training))
            if torch and not fast:
                self._without_shortcuts(torch, stack)
            yield

    def _without_shortcuts(self, torch: Any, stack: ExitStack) -> None:
        # Without gradients, attention has a fast path that reads a float mask as boolean, and
        # zeroes the padding: both hide faults that training has.
        mha, cudnn = torch.backends.mha, torch.backends.cudnn
        stack.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
        mha.set_fastpath_enabled(False)
        with suppress(RuntimeError):  # raised if the user chose with fp32_precision, which stands
            if cudnn.allow_tf32:  # cuDNN's default, whose rounding would hide small leaks
                cudnn.allow_tf32 = False
                stack.callback(setattr, cudnn, "allow_tf32", True)
        # Any such mode also turns the fast path off, so a fast call goes without this one.
        method = {"__torch_function__": lambda mode, *call: self._before_torch(*call)}
        stack.enter_context(type("Mode", (torch.overrides.TorchFunctionMode,), method)())

    def _set_modes(self, module: Any) -> None:
        """Training mode comes with dropout off. The guard undoes both."""
        if self.training is not None:
            module.train(self.training)
        for inner in module.modules() if self.training else ():
            rates = [k for k, v in vars(inner).items() if type(v) is float and _DROP_RATE.search(k)]
            vars(inner).update(dict.fromkeys(rates, 0.0))

    def _meet(self, module: Any, args: tuple, name: str = "") -> None:
        """Remember a torch module and all inside it, before any of them runs."""
        if threading.get_ident() == self._thread and id(module) not in self._names:
            if has_weights(module) or list(module.children()):  # a loss may be made for one call
                name = name or type(module).__name__
            for path, inner in module.named_modules():
                self.guard.keep(inner)
                self._names[id(inner)], self.modules[id(inner)] = (name, path), inner
                self.parents |= {id(child): inner for child in inner.children()}
            self._set_modes(module)

    def _after(self, layer: Any, args: tuple, kwargs: dict, output: Any) -> Any:
        if threading.get_ident() != self._thread:
            return None
        self.ran[id(layer)] = layer
        passed = {key for key, value in [*enumerate(args), *kwargs.items()] if value is not None}
        self.given.setdefault(id(layer), set()).update(passed)
        first = args[0] if args else next(filter(is_array, kwargs.values()), None)
        return self.listener(layer, first, output)

    def _before_torch(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if _WRITES.fullmatch(name) or kwargs.get("out") is not None or kwargs.get("max_norm"):
            target = kwargs.get("out", args[name.startswith("embedding")] if args else kwargs)
            for tensor in sys.modules["torch"].utils._pytree.tree_leaves(target):
                self.guard.before_write(tensor)
        if self.training and "dropout" in name:
            return args[0]
        if self.training and "dropout_p" in kwargs:
            kwargs = kwargs | {"dropout_p": 0.0}
        return function(*args, **kwargs)

    def _hook_torch(self, torch: Any) -> None:
        self.enter_context(torch.no_grad())
        if "torch._dynamo" in sys.modules:  # odd shapes would use up a model's recompilations
            self.enter_context(torch.compiler.set_stance("force_eager"))
        hooks = torch.nn.modules.module
        self.enter_context(hooks.register_module_forward_pre_hook(self._meet))
        after = self.enter_context(
            hooks.register_module_forward_hook(self._after, with_kwargs=True)
        )
        self.callback(hooks._global_forward_hooks_with_kwargs.pop, after.id, None)  # torch forgets

    def _hook_keras(self, keras: Any, tf: Any) -> None:
        original, running = keras.Layer.__call__, list[str]()  # Keras has no hooks
        check_shapes = keras.Layer._assert_input_compatibility

        @functools.wraps(original)
        def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() != self._thread or not tf.executing_eagerly():
                return original(layer, *args, **kwargs)
            self.guard.keep(layer)
            running.append("" if isinstance(layer, keras.Model) else layer.name)
            self._names[id(layer)] = ("", running[-1] and ".".join(filter(None, running)))
            try:
                output = original(layer, *args, **kwargs)
            finally:
                running.pop()
            replaced = self._after(layer, args, kwargs, output)
            return output if replaced is None else replaced

        def check(layer: Any, inputs: Any) -> None:
            if not (self.any_width and running and isinstance(layer, keras.Model)):
                check_shapes(layer, inputs)

        for name, patch in (("__call__", call), ("_assert_input_compatibility", check)):
            self.callback(setattr, keras.Layer, name, getattr(keras.Layer, name))
            setattr(keras.Layer, name, patch)
