"""How to call a model: its parameters are bound by name."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...adapters import is_array
from ...reading import How
from .plans import Trial
from .rebuilding import Sample, is_a, like, mask_of

_LENGTHS = re.compile(r"(?!max|min|total|t(ar)?ge?t|trg|out|label|y_)(\w+_|seq)?len(gth)?s?", re.I)
_UNCLEAR = re.compile(r"(\w+_)?masks?")
# What can be passed, named as the report prints it. An entry of the batch is its path instead.
BATCH, LENGTHS, REAL, ONES, PADDING = "batch", "lengths", "is_real", "is_real_01", "is_padding"
Source = str | tuple


class Call(NamedTuple):
    """One way to call the model. With `padded`, rows are first made into one tensor."""

    positional: tuple[Source, ...]
    named: dict[str, Source]
    padded: bool = False
    left_out: tuple[str, ...] = ()

    def __str__(self) -> str:
        def spell(source: Source) -> str:
            path = () if source == BATCH else source
            if isinstance(path, str):
                return path
            return ("padded" if self.padded else "batch") + "".join(f"[{key!r}]" for key in path)

        named = [f"{name}={spell(source)}" for name, source in self.named.items()]
        return f"model({', '.join([*map(spell, self.positional), *named])})"


class Caller:
    """Turns a trial into the model's arguments."""

    def __init__(self, model: Any, sample: Sample, lengths: Any, how: How) -> None:
        self.model, self.sample, self.lengths, self.how = model, sample, lengths, how
        self.is_module = is_a(model, "torch.nn", "Module") and not is_a(model, "keras", "Layer")
        self.is_torch = self.is_module or is_a(sample.main.template, "torch", "Tensor")

    def calls(self) -> list[Call]:
        """The ways to try, the likeliest first."""
        calls = self._bound()
        main = self.sample.main
        foreign = self.is_module and not is_a(main.template, "torch", "Tensor")
        if foreign and main.axes:
            calls = [call._replace(padded=True) for call in calls]
        elif not main.axes:
            calls = [calls[0], calls[0]._replace(padded=True), *calls[1:]]
        return calls[:2]

    def _bound(self) -> list[Call]:
        is_keras = is_a(self.model, "keras", "Layer")
        target = (
            self.model.call if is_keras else self.model.forward if self.is_module else self.model
        )
        try:
            parameters = list(inspect.signature(target).parameters.values())
        except ValueError:  # compiled code, which has no signature
            parameters = list(inspect.signature(lambda *args, **kwargs: 0).parameters.values())
        names = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        required = [p.name for p in names if p.default is p.empty]
        batch, path = self.sample.batch, self.sample.field.path
        main: Source = path or BATCH

        if isinstance(batch, Mapping):
            takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
            taken = [key for key in batch if takes_any or key in [p.name for p in names]]
            named: dict[str, Source] = {key: (key,) for key in taken}
            missing = [name for name in required if name not in named]
            if missing == required[:1] != [] and (len(required) == 1 or is_keras):
                return [Call((BATCH,), {}), Call((main,), {})]
            first = required[0] in missing if required else not named
            named.pop(path[0] if first else "", None)
            named |= {n: self._required(n, required, []) for n in missing[first:]}
            return [Call((main,) if first else (), named)]

        entries: list[Source] = [(i,) for i in range(len(batch))] if path else []
        if not names:
            whole = tuple(entries) or (BATCH, LENGTHS)
            return [Call(whole, {}), Call((main,), {})]
        roles = {p.name: self._role(p.name, p.default is p.empty) for p in names[1:]}
        if entries and len(entries) == len(required) and {*roles.values()} <= {None, LENGTHS}:
            return [Call(tuple(entries), {})]
        spare = [e for e in entries if e != main and e not in self.sample.length_paths]
        positional, named = [main], {}
        for p in names[1:]:
            if p.default is p.empty:
                source = self._required(p.name, required, spare)
                if p.kind is p.KEYWORD_ONLY:
                    named[p.name] = source
                else:
                    positional.append(source)
            elif p.default is None and (role := roles[p.name]):
                named[p.name] = role
        left_out = tuple(n for n in roles if _UNCLEAR.fullmatch(n) and n not in [*named, *required])
        call = Call(tuple(positional), named, left_out=left_out if self.is_torch else ())
        if "attention_mask" in roles:  # some models do arithmetic that booleans refuse
            ones = {name: ONES if s == REAL else s for name, s in named.items()}
            return [call, Call(tuple(ONES if s == REAL else s for s in positional), ones)]
        if entries and len(positional) == 1 and not named:
            return [call, Call((BATCH,), {})][:: -1 if "batch" in names[0].name else 1]
        return [call]

    def _role(self, name: str, required: bool) -> Source | None:
        if _LENGTHS.fullmatch(name):
            return LENGTHS
        if name == "attention_mask":
            return REAL
        if name in ("key_padding_mask", "src_key_padding_mask"):
            return PADDING
        if name == "mask" and not self.is_torch:
            # Every Sequential and Functional model has this parameter, and `fit` leaves it out.
            generic = is_a(self.model, "keras", "Sequential") or is_a(
                self.model, "keras", "Function"
            )
            return None if generic and self.how.mask is None else REAL
        if required and _UNCLEAR.fullmatch(name):
            if self.how.mask is not None:
                return ONES if _is_numeric(self.how.mask) else REAL
            return None if self.how.key_padding_mask is None else PADDING
        return None

    def _required(self, name: str, required: list[str], spare: list[Source]) -> Source:
        if role := self._role(name, required=True):
            return role
        if spare:
            return spare.pop(0)
        if _UNCLEAR.fullmatch(name):
            raise TypeError(
                f"The model requires {name!r}, which is True on real steps in some code and on "
                "padding in other code. Say which with a lambda:\n"
                "  lambda x, attention_mask: model(x, attention_mask)      # True on real steps\n"
                "  lambda x, key_padding_mask: model(x, key_padding_mask)  # True on padding"
            )
        if required.index(name) != 1:
            raise TypeError(
                f"The model requires ({', '.join(required)}), and probe has nothing to pass as "
                f"{name!r}. Put it in a dict batch under that name, or wrap the model: "
                "lambda x, lengths: model(x, ...)."
            )
        return LENGTHS

    def arguments(self, call: Call, trial: Trial) -> tuple[list[Any], dict[str, Any]]:
        batch = self.sample.build(trial, self._as_tensor if call.padded else None)
        template = self.sample.main.template
        if call.padded:
            template = self._as_tensor(template, np.zeros(0))

        def value(source: Source) -> Any:
            if source == LENGTHS:
                lengths = np.array([row.length for row in trial.rows], np.int64)
                if type(self.lengths) is type(template) and is_array(template):
                    return like(self.lengths, lengths)
                made = like(template, lengths, cast=False)
                return made.cpu() if is_a(made, "torch", "Tensor") else made
            if source in (REAL, ONES, PADDING):
                mask = mask_of(trial, self.sample.main.left) != (source == PADDING)
                if source == ONES and _is_numeric(self.how.mask):
                    return like(self.how.mask, mask)
                return like(template, mask.astype(np.int64) if source == ONES else mask, cast=False)
            entry = batch
            for key in () if source == BATCH else source:
                entry = entry[key]
            return entry

        return [*map(value, call.positional)], {n: value(s) for n, s in call.named.items()}

    def _as_tensor(self, template: Any, values: np.ndarray) -> Any:
        if is_array(template) and not isinstance(template, np.ndarray):
            return like(template, values)
        values = values.astype(np.float32) if values.dtype == np.float64 else values
        is_keras = is_a(self.model, "keras", "Layer")
        if "torch" not in sys.modules or is_keras or (is_array(template) and not self.is_module):
            return values.copy()
        parameter = next(self.model.parameters(), None) if self.is_module else None
        tensor = sys.modules["torch"].from_numpy(values.copy())
        return tensor if parameter is None else tensor.to(parameter.device)


def _is_numeric(mask: Any) -> bool:
    return is_array(mask) and "bool" not in str(mask.dtype)
