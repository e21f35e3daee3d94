"""How to call a model: each parameter gets an entry of the batch, or what its name asks for."""

import inspect
from collections.abc import Mapping
from functools import reduce
from inspect import Parameter
from typing import Any

import numpy as np

from ...core.frameworks import is_a, is_array, is_loader, like
from ...core.reading import Batch, ReadOptions, read
from ...core.records.names import named
from ...core.structure import parts_of
from ...core.wording import printable
from .plans import Plan
from .rebuilding import Rebuilder

# What can be passed, named as the report prints it. The batch or an entry is its path instead.
LENGTHS, REAL, PADDING = "lengths", "is_real", "is_padding"
Source = str | tuple
MASKS = {"mask", "key padding mask", "attention mask"}


def one_batch(tool: str, batch: Any, lengths: Any, how: ReadOptions) -> Batch:
    if is_loader(batch):
        raise TypeError(
            f"{tool} takes one batch, not a {type(batch).__name__}. Pass next(iter(loader))."
        )
    reading = read(batch, lengths, how)
    if not reading.main.layout.lengths.any():
        raise ValueError("No row of the batch has a real step. Check the lengths, mask or pad.")
    return reading


def parameters_of(model: Any) -> list[Parameter]:
    """A model's parameters. A wrapper such as DataParallel has those of its module."""
    if is_a(model, "torch.ScriptModule"):
        return [
            Parameter(a.name.replace(".", "_"), Parameter.POSITIONAL_OR_KEYWORD, default=default)
            for a in model.forward.schema.arguments[1:]
            for default in [a.default_value if a.has_default_value() else Parameter.empty]
        ]
    is_keras, is_module = is_a(model, "keras.Layer"), is_a(model, "torch.Module")
    try:
        target = model.call if is_keras else model.forward if is_module else model
        found = list(inspect.signature(target).parameters.values())
    except ValueError:  # compiled code, which has no signature
        found = [Parameter("kwargs", Parameter.VAR_KEYWORD)]
    inner = list(model.children()) if is_module and not is_keras else []
    is_wrapper = is_a(model, "OptimizedModule") or not _named(found)
    return parameters_of(inner[0]) if is_wrapper and len(inner) == 1 else found


def _named(parameters: list[Parameter]) -> list[Parameter]:
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


class Caller:
    """Turns a plan into the model's arguments. As a string, it is the call that it makes."""

    def __init__(self, tool: str, model: Any, batch: Any, lengths: Any, how: ReadOptions) -> None:
        if not callable(model) or isinstance(model, type):
            got = "a class, not an instance" if callable(model) else f"a {type(model).__name__}"
            raise TypeError(
                f"{tool} takes a callable model first and then a batch, but the first argument is "
                f"{got}.\nTo look at a batch by itself, use sv.check(batch)."
            )
        self.is_keras = is_a(model, "keras.Layer")
        self.model, self.lengths, self.how = model, lengths, how
        self.rebuilder, self.calls = Rebuilder(one_batch(tool, batch, lengths, how)), 0
        self.is_torch = is_a(self.rebuilder.template, "torch.Tensor")
        self.left_out: list[str] = []  # optional masks of unclear meaning
        self.sources = self._sources()  # a number is a position

    def __str__(self) -> str:
        words = []
        for name, source in self.sources.items():
            if isinstance(source, tuple):
                source = "batch" + "".join(f"[{key!r}]" for key in source)
            words.append(source if isinstance(name, int) else f"{name}={source}")
        return printable(f"model({', '.join(words)})")

    def _sources(self) -> dict[int | str, Source]:
        batch, main = self.rebuilder.batch, self.rebuilder.main.path
        every = parameters_of(self.model)
        slots = _named(every)
        required = [p.name for p in slots if p.default is p.empty]
        roles = {p.name: self._by_name(p.name, p.name in required) for p in slots[1:]}
        keys = list(dict.fromkeys(path[0] for path in batch.entries if path))
        is_dict = isinstance(batch.source, Mapping)
        matched = [p.name for p in slots if is_dict and p.name in keys]
        if slots and len(required) <= 1 and not matched and _takes_all(slots[0].name, is_dict):
            main = () if keys else main
        if is_dict and main and any(p.kind is p.VAR_KEYWORD for p in every):
            matched = keys
        fit_in_order = len(keys) == len(required) and not any(map(roles.get, required))
        if not is_dict and (fit_in_order or not slots):
            return dict(enumerate([(key,) for key in keys] or [main]))

        taken = [main, *(e.path for e in batch.entries.values() if e.role == "lengths")]
        spare = [(key,) for key in keys if (key,) not in taken and not is_dict]
        bound: dict[int | str, Source] = {}
        for i, p in enumerate(slots):
            if p.name in matched:
                continue
            if i == 0 and (required or not matched):
                bound[0] = main
            elif p.name in required:
                source = roles[p.name] or (spare.pop(0) if spare else self._second(p.name, i))
                bound[i if i == len(bound) and p.kind is not p.KEYWORD_ONLY else p.name] = source
            elif is_dict or (
                keys and not main
            ):  # the record is the whole call, as its owner makes it
                continue
            elif p.default is None and (role := roles.get(p.name)):
                bound[p.name] = role
            elif self.is_torch and _is_unclear(p.name):
                self.left_out.append(p.name)
        return bound | {key: (key,) for key in matched if (key,) != bound.get(0)}

    def _by_name(self, parameter: str, required: bool) -> str | None:
        name = named(parameter)
        if "foreign" in name.traits:
            return None
        if name.role == "lengths" or (required and "count" in name.traits):
            return LENGTHS
        if name.role in MASKS and "either way" not in name.traits:
            return REAL if name.role == "mask" else PADDING
        if name.role == "mask" and not self.is_torch:
            # Every Sequential and Functional model has this parameter, and `fit` leaves it out.
            generic = is_a(self.model, "keras.Sequential", "keras.Function")
            return None if generic and self.how.mask is None else REAL
        return None

    def _second(self, name: str, place: int) -> str:
        """For a required parameter whose name settles nothing: what was given beside the batch."""
        if self.how.has_mask and (_is_unclear(name) or (place == 1 and self.lengths is None)):
            return PADDING if self.how.mask is None else REAL
        if _is_unclear(name):
            raise TypeError(
                f"The model requires {name!r}, which is True on real steps in some code and on "
                "padding in other code. Say which with a lambda:\n"
                "  lambda x, attention_mask: model(x, attention_mask)      # True on real steps\n"
                "  lambda x, key_padding_mask: model(x, key_padding_mask)  # True on padding"
            )
        if place != 1:
            raise TypeError(
                f"The model requires more than the batch holds: there is nothing to pass as "
                f"{name!r}.\nPut it in a dict batch under that name, or wrap the model in a lambda."
            )
        return LENGTHS

    def arguments(self, plan: Plan) -> tuple[list[Any], dict[str, Any]]:
        rebuilder, template = self.rebuilder, self.rebuilder.template
        record = rebuilder.batch.rebuilt(rebuilder.build(plan))
        givens = {LENGTHS: self.lengths, REAL: self.how.mask, PADDING: self.how.key_padding_mask}

        def value(source: Source) -> Any:
            if isinstance(source, tuple):
                return reduce(lambda outer, key: parts_of(outer)[key], source, record)
            given, values = givens[source], plan.lengths
            if source != LENGTHS:
                values = self._shaped(plan.mask(rebuilder.left) == (source == REAL), given)
            if type(given) is type(template) and is_array(given) and source != PADDING:
                return like(given, values)
            made = like(template, values, cast=False)
            return made.cpu() if source == LENGTHS and is_a(made, "torch.Tensor") else made

        made = {name: value(source) for name, source in self.sources.items()}
        keywords = {name: v for name, v in made.items() if isinstance(name, str)}
        return [v for name, v in made.items() if name not in keywords], keywords

    def _shaped(self, mask: np.ndarray, given: Any) -> np.ndarray:
        """With the axes of the mask that was given: time first, or shaped for broadcasting."""
        shape = tuple(given.shape) if is_array(given) else ()
        mask = mask.T if len(shape) > 1 and self.rebuilder.field.mask_axes[0] else mask
        inner = 1 + int(np.argmax(shape[1:] or [0]))
        return np.expand_dims(mask, [axis for axis in range(1, len(shape)) if axis != inner])


def _takes_all(parameter: str, is_dict: bool) -> bool:
    """Whether a model's only parameter asks for the whole record, rather than its sequences."""
    if is_dict:
        return parameter == "inputs" or named(parameter).role != "values"
    return "batch" in parameter


def _is_unclear(parameter: str) -> bool:
    return "either way" in named(parameter).traits and "foreign" not in named(parameter).traits
