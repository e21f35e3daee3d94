"""Run an answer on one case: seeded, quiet, on the CPU, and watched for forbidden calls."""

from __future__ import annotations

import contextlib
import inspect
import io
import itertools
import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .exercises import Exercise
from .exercises.cases import Case
from .results import MAX_VALUES

GPUS = ("cuda", "mps")  # what an answer sends to these stays on the CPU
_LIBRARIES = ("torch", "tensorflow", "keras", "seqviz")


class Run(NamedTuple):
    arguments: dict[str, Any]  # as the answer left them
    result: Any
    error: BaseException | None
    printed: str
    forbidden: list[str]  # those that it called


def run(exercise: Exercise, answer: Callable[..., Any], case: Case) -> Run:
    with _quiet() as printed, _torch_on_the_cpu(case.seed):
        arguments = exercise.given(case)
        result, error = None, None
        with _watching(exercise.forbidden) as called:
            try:
                result = exercise.call(answer, *arguments.values())
                if inspect.isgenerator(result):
                    result = list(itertools.islice(result, MAX_VALUES + 1))
            except (Exception, SystemExit) as raised:
                error = raised
        return Run(arguments, result, error, printed.getvalue(), called)


def _library(frame: Any) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES


class _OwnPrints(io.StringIO):
    def write(self, text: str) -> int:
        # In a notebook, AutoGraph prints its warnings as well as logging them.
        return len(text) if _library(sys._getframe(1)) else super().write(text)


@contextlib.contextmanager
def _quiet() -> Iterator[io.StringIO]:
    printed, level = _OwnPrints(), logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(printed):
            yield printed
    finally:
        logging.disable(level)


@contextlib.contextmanager
def _torch_on_the_cpu(seed: int) -> Iterator[None]:
    """Whatever the answer sends to the notebook's `device` stays beside the case, on the CPU.

    A case on the GPU would not do: there one index out of range spoils CUDA until a restart.
    """
    torch: Any = sys.modules.get("torch")
    if not torch:
        yield
        return

    def cpu(value: Any) -> Any:
        is_gpu = isinstance(value, str | torch.device) and str(value).startswith(GPUS)
        return "cpu" if is_gpu else value

    class OnTheCpu(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            if func is torch.Tensor.cuda and "cuda" in GPUS:
                return args[0]
            return func(*map(cpu, args), **{key: cpu(v) for key, v in (kwargs or {}).items()})

    with torch.random.fork_rng(devices=[]), OnTheCpu():
        torch.default_generator.manual_seed(seed)
        yield


@contextlib.contextmanager
def _watching(names: Sequence[str]) -> Iterator[list[str]]:
    """The profiler's hook sees a function's own name, however it was imported or aliased."""
    called: list[str] = []

    def watch(frame: Any, event: str, builtin: Any) -> None:
        if event == "c_call" and getattr(builtin, "__name__", "") in names:
            called.append(builtin.__name__)
        elif event == "call" and frame.f_code.co_name in names and _library(frame):
            called.append(frame.f_code.co_name)

    before = sys.getprofile()
    if names and before is None:  # a profiler that is running could not be put back
        sys.setprofile(watch)
    try:
        yield called
    finally:
        if before is None:
            sys.setprofile(None)
