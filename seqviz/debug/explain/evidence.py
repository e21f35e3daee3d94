"""What a traceback can tell. Only stored values are read, so none of the user's code runs."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from types import FrameType, TracebackType
from typing import Any, NamedTuple, TypeVar

from ...core.errors import NOISE
from ...core.frameworks import PACKAGES
from .expression import failing_expression, names_in

WORKER = re.compile(r"Caught (\w+) in (?:DataLoader worker|replica|pin memory)")
T = TypeVar("T")


class FrameworkCall(NamedTuple):
    """A framework function that was running, and its variables."""

    name: str
    values: dict[str, Any]


@dataclass(frozen=True)
class Evidence:
    kind: str
    message: str
    calls: list[FrameworkCall]  # outermost first
    given: dict[str, Any] = field(default_factory=dict)  # of the call that a rule is `inside`
    # The rest describes the innermost frame that is the user's own.
    operands: dict[str, Any] = field(default_factory=dict)  # values in the failing expression
    words: frozenset[str] = frozenset()  # every name in that expression
    nearby: dict[str, Any] = field(default_factory=dict)  # values that its function can see
    mentions: frozenset[str] = frozenset()  # every name in that function
    package: str = ""  # that the function is from

    @property
    def receiver(self) -> Any:
        """The layer, or other object, whose method the rule is `inside`."""
        return self.given["self"]

    @property
    def input(self) -> Any:
        return self.given["input"]

    @property
    def gist(self) -> str:
        """The sentence that matters, without TensorFlow's trace or Keras's list of arguments."""
        text = self.message.strip()
        if text.startswith("Graph execution error"):
            text = re.split(r"^  File .*\n\n(?!  File)", text, flags=re.MULTILINE)[-1]
        text = re.split(r"\n\s*\n|\s*\[\[\{\{|\s*\[Op:|\nTraceback|\n \* ", text)[0]
        return textwrap.shorten(text, 200, placeholder=" …")


def attempt(look: Callable[[], T]) -> T | None:
    """Frames hold whatever broke the call: odd types, a dead GPU, or nothing at all."""
    try:
        return look()
    except Exception:
        return None


def gather(error: BaseException) -> Evidence:
    kind = type(error).__name__
    message = attempt(lambda: str(error)) or ""
    if worker := WORKER.match(message):
        return _from_worker(worker[1], message)
    message = NOISE.sub("", message[:20_000])
    steps = []
    step = error.__traceback__
    while step:
        steps.append(step)
        step = step.tb_next
    calls = [_call(frame) for frame in _unfiltered(steps) if _package(frame) in PACKAGES]
    # A __torch_function__ stands between the user's line and torch.
    before = takewhile(lambda step: step.tb_frame.f_code.co_name != "__torch_function__", steps)
    own = [step for step in before if _package(step.tb_frame) not in PACKAGES]
    if not own:
        return Evidence(kind, message, calls)
    frame = own[-1].tb_frame
    scope = {**frame.f_globals, **frame.f_locals}
    mentions = names_in(frame.f_code)
    nearby = {k: v for k, v in scope.items() if k in mentions or k in frame.f_locals}
    operands, words = failing_expression(own[-1], scope)
    return Evidence(kind, message, calls, {}, operands, words, nearby, mentions, _package(frame))


def _from_worker(kind: str, text: str) -> Evidence:
    """A worker's frames arrive as text: function names and source lines, but no values."""
    calls, line = [], ""
    for path, name, source in re.findall(r'File "(.*)", line .*, in (\S+)(?:\n    (.*))?', text):
        if re.search(r"[\\/](torch[\\/](nn|utils)|numpy[\\/]_?core)[\\/]", path):
            calls.append(FrameworkCall(name, {}))
        else:
            line = source
    message = re.split(rf"^[\w.]*{kind}: ", text, flags=re.MULTILINE)[-1]
    return Evidence(kind, message, calls, words=frozenset(re.findall(r"\w+", line)))


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _unfiltered(steps: list[TracebackType]) -> list[FrameType]:
    """TensorFlow and Keras cut their frames out of a traceback; each frame knows its caller."""
    frames: list[FrameType] = []
    for step in steps:
        between, caller = [], step.tb_frame.f_back
        while frames and caller and caller is not frames[-1]:
            between.append(caller)
            caller = caller.f_back
        frames += [*reversed(between if caller else []), step.tb_frame]
    return frames


def _call(frame: FrameType) -> FrameworkCall:
    code, values = frame.f_code, dict(frame.f_locals)
    if frame.f_back and "Module._call_impl" in frame.f_back.f_code.co_qualname:
        # forward() reshapes its arguments in place; the module's caller has the originals.
        caller = frame.f_back.f_locals
        names = code.co_varnames[1 : code.co_argcount]
        values |= dict.fromkeys(names) | dict(zip(names, caller.get("args", ()), strict=False))
        values |= caller.get("kwargs", {})
    elif "orig_input" in values:
        values["input"] = values["orig_input"]
    return FrameworkCall(code.co_qualname, values)
