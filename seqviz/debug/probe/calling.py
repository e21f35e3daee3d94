"""How to call a model: its parameters are bound by name."""

import inspect
import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.frameworks import dtype_name, is_array
from .plans import Trial
from .rebuilding import Sample
from .tensors import is_a, like

_LENGTHS = re.compile(r"(?!max|min|total|t(ar)?ge?t|trg|out|label|y_)(\w+_|seq)?len(gth)?s?", re.I)
_UNCLEAR = re.compile(r"(\w+_)?masks?")
_MAYBE_PADDING = re.compile(f"(?!encoder|decoder|cross|head|memory){_UNCLEAR.pattern}")
# What can be passed, named as the report prints it. The batch or an entry is its path instead.
LENGTHS, REAL, ONES, PADDING = "lengths", "is_real", "is_real_01", "is_padding"
Source = str | tuple


class Call(NamedTuple):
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


class Caller:
    """Turns a trial into the model's arguments."""

    def __init__(self, model: Any, sample: Sample, lengths: Any) -> None:
        self.model, self.sample, self.lengths, self.how = model, sample, lengths, sample.how
        self.is_keras = is_a(model, "keras.Layer")
        self.is_module = is_a(model, "torch.nn.Module") and not self.is_keras
        self.is_torch = self.is_module or is_a(sample.main.template, "torch.Tensor")
        self.left_out: list[str] = []  # optional masks of unclear meaning
        first, *others = map(Call, self._bindings())
        if self.is_module and sample.main.axes and not is_a(sample.main.template, "torch.Tensor"):
            first, *others = (call._replace(padded=True) for call in (first, *others))
        # The ways to try, the likeliest first.
        self.calls = [first, *(others[:1] if sample.main.axes else [first._replace(padded=True)])]

    def _parameters(self) -> list[inspect.Parameter]:
        model = getattr(self.model, "_orig_mod", self.model)  # torch.compile hides the signature
        target = model.call if self.is_keras else model.forward if self.is_module else model
        try:
            return list(inspect.signature(target).parameters.values())
        except ValueError:  # compiled code, which has no signature
            return [inspect.Parameter("kwargs", inspect.Parameter.VAR_KEYWORD)]

    def _bindings(self) -> list[dict[int | str, Source]]:
        batch, main, every = self.sample.batch, self.sample.field.path, self._parameters()
        keys, is_dict = list(self.sample.entries(batch)), isinstance(batch, Mapping)
        named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        required = [p.name for p in named if p.default is p.empty]
        roles = {p.name: self._role(p.name, p.name in required) for p in named[1:]}
        in_order = keys and len(keys) == len(required) and not any(map(roles.get, required))
        if not is_dict and (in_order or not named):
            spread: list[Source] = [(key,) for key in keys]
            return [dict(enumerate(spread or [main, LENGTHS])), {0: main}]

        takes_any = any(p.kind is p.VAR_KEYWORD for p in every)
        matched = [k for k in keys if is_dict and (takes_any or k in [p.name for p in named])]
        spare = [(key,) for key in keys if (key,) != main and not is_dict]
        if LENGTHS in roles.values():
            spare = [path for path in spare if path not in self.sample.length_paths]
        bound: dict[int | str, Source] = {}
        for i, p in enumerate(named):
            if p.name in matched:
                continue
            if i == 0 and (required or not matched):
                bound[0] = main
            elif p.name in required:
                source = roles[p.name] or (spare.pop(0) if spare else _unnamed(p.name, required))
                bound[i if i == len(bound) and p.kind is not p.KEYWORD_ONLY else p.name] = source
            elif p.default is None and (role := roles.get(p.name)):
                bound[p.name] = role
            elif self.is_torch and _MAYBE_PADDING.fullmatch(p.name):
                self.left_out.append(p.name)
        bound |= {key: (key,) for key in matched if 0 not in bound or (key,) != main}
        if main and 0 in bound and len(required) <= 1:  # the one argument may be the whole record
            whole_first = len(bound) == 1 and (is_dict or "batch" in named[0].name)
            return [{0: ()}, bound] if whole_first else [bound, {0: ()}]
        # Some models do arithmetic on a mask, which booleans refuse.
        ones = {name: ONES if source == REAL else source for name, source in bound.items()}
        return [bound] if ones == bound else [bound, ones]

    def _role(self, name: str, required: bool) -> str | None:
        if _LENGTHS.fullmatch(name) or (required and name == "n"):
            return LENGTHS
        if name in ("attention_mask", "key_padding_mask", "src_key_padding_mask"):
            return REAL if name == "attention_mask" else PADDING
        if name == "mask" and not self.is_torch:
            # Every Sequential and Functional model has this parameter, and `fit` leaves it out.
            generic = is_a(self.model, "keras.Sequential") or is_a(self.model, "keras.Function")
            return None if generic and self.how.mask is None else REAL
        if required and _UNCLEAR.fullmatch(name) and self.how.has_mask:
            return PADDING if self.how.mask is None else REAL
        return None

    def arguments(self, call: Call, trial: Trial) -> tuple[list[Any], dict[str, Any]]:
        sample, convert = self.sample, self._as_tensor if call.padded else None
        template = convert(sample.main.template, np.zeros(0)) if convert else sample.main.template

        def value(source: Source) -> Any:
            if isinstance(source, tuple):
                return sample.build(sample.entry(source), source, trial, convert)
            given = {LENGTHS: self.lengths, PADDING: None}.get(source, self.how.mask)
            mask = trial.mask(sample.main.left) != (source == PADDING)
            values = {LENGTHS: trial.lengths, ONES: mask.astype(np.int64)}.get(source, mask)
            if is_array(given) and type(given) is type(template):
                return like(given, values, cast=source != ONES or dtype_name(given) != "bool")
            made = like(template, values, cast=False)
            return made.cpu() if source == LENGTHS and is_a(made, "torch.Tensor") else made

        made = {name: value(source) for name, source in call.sources.items()}
        keywords = {name: v for name, v in made.items() if isinstance(name, str)}
        return [v for name, v in made.items() if name not in keywords], keywords

    def _as_tensor(self, template: Any, values: np.ndarray) -> Any:
        is_numpy = isinstance(template, np.ndarray)
        if is_array(template) and not (is_numpy and self.is_module):
            return like(template, values)
        values = values.astype(np.float32 if values.dtype == float else values.dtype, order="C")
        if "torch" not in sys.modules or self.is_keras or values.dtype.kind not in "biuf":
            return values
        weight = next(self.model.parameters(), None) if self.is_module else None
        return sys.modules["torch"].from_numpy(values).to(getattr(weight, "device", "cpu"))


def _unnamed(name: str, required: list[str]) -> str:
    """What to pass for a required parameter whose name says nothing."""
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
            f"{name!r}.\nPut it in a dict batch under that name, or wrap the model in a lambda."
        )
    return LENGTHS
