"""How to call a model: each parameter gets an entry of the batch, or what its role asks for."""

import inspect
import sys
from collections.abc import Mapping
from functools import reduce
from inspect import Parameter
from typing import Any, NamedTuple

import numpy as np

from ...core.frameworks import dtype_name, is_a, is_array, is_loader, like
from ...core.reading import Batch, ReadOptions, read
from ...core.records.names import named
from .plans import Plan
from .rebuilding import Rebuilder

# What can be passed, named as the report prints it. The batch or an entry is its path instead.
LENGTHS, REAL, ONES, PADDING = "lengths", "is_real", "is_real_01", "is_padding"
Source = str | tuple
MASKS = ("mask", "key padding mask", "attention mask")


class Binding(NamedTuple):
    """One way to call the model; a number is a position. `padded` first makes rows one tensor."""

    sources: dict[int | str, Source]
    padded: bool = False

    def __str__(self) -> str:
        words = []
        for name, source in self.sources.items():
            if isinstance(source, tuple):
                keys = "".join(f"[{key!r}]" for key in source)
                source = ("padded" if self.padded else "batch") + keys
            words.append(source if isinstance(name, int) else f"{name}={source}")
        return f"model({', '.join(words)})"


def parameters_of(model: Any) -> list[Parameter]:
    """A wrapper that only hands its arguments on, as DataParallel does, has those of its module."""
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
    """Turns a plan into the model's arguments."""

    def __init__(self, model: Any, rebuilder: Rebuilder, lengths: Any, how: ReadOptions) -> None:
        self.model, self.rebuilder, self.lengths, self.how = model, rebuilder, lengths, how
        self.is_keras, has_tensors = (
            is_a(model, "keras.Layer"),
            is_a(rebuilder.template, "torch.Tensor"),
        )
        self.is_module = is_a(model, "torch.Module") and not self.is_keras
        self.is_torch = self.is_module or has_tensors
        self.left_out: list[str] = []  # optional masks of unclear meaning
        padded = bool(self.is_module and rebuilder.axes and not has_tensors)
        first, *others = (Binding(sources, padded) for sources in self._sources())
        # The ways to try, the likeliest first.
        self.bindings = [first, *(others if rebuilder.axes else [first._replace(padded=True)])]

    def _sources(self) -> list[dict[int | str, Source]]:
        batch, main, every = (
            self.rebuilder.batch,
            self.rebuilder.field.path,
            parameters_of(self.model),
        )
        keys = list(dict.fromkeys(path[0] for path in batch.entries if path))
        is_dict, slots = isinstance(batch.source, Mapping), _named(every)
        required = [p.name for p in slots if p.default is p.empty]
        roles = {p.name: self._source(p.name, p.name in required) for p in slots[1:]}
        masks = [PADDING if self.how.mask is None else REAL] * self.how.has_mask
        in_order = keys and len(keys) == len(required) and not any(map(roles.get, required))
        if not is_dict and (in_order or not slots):
            ways: list[list[Source]] = [[main, second] for second in (LENGTHS, *masks)]
            ways = [[(key,) for key in keys]] if keys else ways
            ways.append([main])
            return [dict(enumerate(way)) for way in ways]

        takes_any = any(p.kind is p.VAR_KEYWORD for p in every)
        matched = [k for k in keys if is_dict and (takes_any or k in [p.name for p in slots])]
        spare = [(key,) for key in keys if (key,) != main and not is_dict]
        if LENGTHS in roles.values():
            spare = [p for p in spare if getattr(batch.entries.get(p), "role", "") != "lengths"]
        bound: dict[int | str, Source] = {}
        for i, p in enumerate(slots):
            if p.name in matched:
                continue
            if i == 0 and (required or not matched):
                bound[0] = main
            elif p.name in required:
                source = roles[p.name] or (spare.pop(0) if spare else _unnamed(p.name, required))
                bound[i if i == len(bound) and p.kind is not p.KEYWORD_ONLY else p.name] = source
            elif is_dict:  # which is the whole call, as its owner makes it
                continue
            elif p.default is None and (role := roles.get(p.name)):
                bound[p.name] = role
            elif self.is_torch and _is_unclear(p.name):
                self.left_out.append(p.name)
        bound |= {key: (key,) for key in matched if 0 not in bound or (key,) != main}
        if main and 0 in bound and len(required) <= 1:  # the one argument may be the whole record
            whole_first = len(bound) == 1 and (is_dict or "batch" in slots[0].name)
            return [{0: ()}, bound] if whole_first else [bound, {0: ()}]
        # Some models do arithmetic on a mask, which booleans refuse.
        swaps: dict[Source, Source] = {
            REAL: ONES,
            LENGTHS: masks[0] if masks and LENGTHS not in roles.values() else LENGTHS,
        }
        other = {name: swaps.get(source, source) for name, source in bound.items()}
        return [bound] if other == bound else [bound, other]

    def _source(self, parameter: str, required: bool) -> str | None:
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
        if required and "either way" in name.traits and self.how.has_mask:
            return PADDING if self.how.mask is None else REAL
        return None

    def passes(self, binding: Binding, *roles: str) -> bool:
        """Whether the call gives the model something in one of these roles."""
        sources = binding.sources.values()
        paths = [e.path for e in self.rebuilder.own if e.role in roles]
        made = "mask" in roles and bool({REAL, ONES, PADDING} & {*sources})
        return made or any(path[: len(s)] == s for path in paths for s in sources)

    def arguments(self, binding: Binding, plan: Plan) -> tuple[list[Any], dict[str, Any]]:
        rebuilder, convert = self.rebuilder, self._as_tensor if binding.padded else None
        template = convert(rebuilder.template, np.zeros(0)) if convert else rebuilder.template
        record = rebuilder.batch.rebuilt(rebuilder.build(plan, convert))

        def value(source: Source) -> Any:
            if isinstance(source, tuple):
                return reduce(_part, source, record)
            given = {LENGTHS: self.lengths, PADDING: self.how.key_padding_mask}.get(
                source, self.how.mask
            )
            mask = self._shaped(plan.mask(rebuilder.left) != (source == PADDING), given)
            values = {LENGTHS: plan.lengths, ONES: mask.astype(np.int64)}.get(source, mask)
            if is_array(given) and type(given) is type(template) and source != PADDING:
                return like(given, values, cast=source != ONES or dtype_name(given) != "bool")
            made = like(template, values, cast=False)
            return made.cpu() if source == LENGTHS and is_a(made, "torch.Tensor") else made

        made = {name: value(source) for name, source in binding.sources.items()}
        keywords = {name: v for name, v in made.items() if isinstance(name, str)}
        return [v for name, v in made.items() if name not in keywords], keywords

    def _shaped(self, mask: np.ndarray, given: Any) -> np.ndarray:
        """With the axes of the mask that was given: time first, or shaped for broadcasting."""
        shape = tuple(given.shape) if is_array(given) else ()
        mask = mask.T if len(shape) > 1 and self.rebuilder.field.mask_axes[0] else mask
        inner = 1 + int(np.argmax(shape[1:] or [0]))
        return np.expand_dims(mask, [axis for axis in range(1, len(shape)) if axis != inner])

    def _as_tensor(self, template: Any, values: np.ndarray) -> Any:
        is_numpy = isinstance(template, np.ndarray)
        if is_array(template) and not (is_numpy and self.is_module):
            return like(template, values)
        values = values.astype(np.float32 if values.dtype == float else values.dtype, order="C")
        if "torch" not in sys.modules or self.is_keras or values.dtype.kind not in "biuf":
            return values
        weight = next(self.model.parameters(), None) if self.is_module else None
        return sys.modules["torch"].from_numpy(values).to(getattr(weight, "device", "cpu"))


def one_batch(tool: str, batch: Any, lengths: Any, how: ReadOptions) -> Batch:
    if is_loader(batch):
        raise TypeError(
            f"{tool} takes one batch, not a {type(batch).__name__}. Pass next(iter(loader))."
        )
    reading = read(batch, lengths, how)
    if not reading.main.layout.lengths.any():
        raise ValueError("No row of the batch has a real step. Check the lengths, mask or pad.")
    return reading


def caller_for(tool: str, model: Any, batch: Any, lengths: Any, how: ReadOptions) -> Caller:
    if not callable(model) or isinstance(model, type):
        got = "a class, not an instance" if callable(model) else f"a {type(model).__name__}"
        raise TypeError(
            f"{tool} takes a callable model first and then a batch, but the first argument is "
            f"{got}.\nTo look at a batch by itself, use sv.check(batch)."
        )
    reading = one_batch(tool, batch, lengths, how)
    for doubt in reading.main.conflicts:
        if doubt.code == "mask-inverted":  # only the padding would be tested
            raise doubt
    return Caller(model, Rebuilder(reading), lengths, how)


def _part(record: Any, key: Any) -> Any:
    return (
        getattr(record, key) if isinstance(record, tuple) and isinstance(key, str) else record[key]
    )


def _is_unclear(parameter: str) -> bool:
    return "either way" in named(parameter).traits and "foreign" not in named(parameter).traits


def _unnamed(name: str, required: list[str]) -> str:
    """What to pass for a required parameter whose name says nothing."""
    if _is_unclear(name):
        raise TypeError(
            f"The model requires {name!r}, which is True on real steps in some code and on "
            "padding in other code. Say which with a lambda:\n"
            "  lambda x, attention_mask: model(x, attention_mask)      # True on real steps\n"
            "  lambda x, key_padding_mask: model(x, key_padding_mask)  # True on padding"
        )
    if required.index(name) != 1:
        raise TypeError(
            f"The model requires ({', '.join(required)}), and probe has nothing to pass as "
            f"{name!r}.\nPut it in a dict batch under that name, or wrap the model in a lambda."
        )
    return LENGTHS
