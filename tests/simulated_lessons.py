"""Run a lesson's cells, and the solutions that it prints, on the simulated GPU."""

import ast
import inspect
import io
import re
import tempfile
import traceback
import warnings
from contextlib import chdir, redirect_stdout
from functools import wraps
from unittest.mock import patch

import matplotlib.pyplot as plt
import torch
from torch.nn.utils.rnn import PackedSequence

from seqviz import course
from seqviz.course import grade, runs
from tests.simulated_gpu import simulated_gpu

SOLUTION = re.compile(r"<summary>Solution</summary>.*?```python\n(.*?)```", re.DOTALL)
STAYS_ON_THE_CPU = re.compile("length|batch_sizes")


def moved(value, device):
    if isinstance(value, torch.Tensor | torch.nn.Module | PackedSequence):
        return value.to(device)
    if type(value) in (list, tuple):
        return type(value)(moved(part, device) for part in value)
    if type(value) is dict:
        return {
            key: part if STAYS_ON_THE_CPU.search(str(key)) else moved(part, device)
            for key, part in value.items()
        }
    return value


def grade_with_gpu_arguments(name, answer):
    """As the learner will use the answer: batch and layers on the GPU, lengths on the CPU."""
    if not inspect.isfunction(answer):
        return grade(name, answer)

    @wraps(answer)
    def on_the_gpu(*args, **kwargs):
        call = inspect.signature(answer).bind(*args, **kwargs)
        call.arguments.update(moved(call.arguments, "cuda"))
        try:
            return moved(answer(*call.args, **call.kwargs), "cpu")
        finally:
            moved([*args, *kwargs.values()], "cpu")  # layers move in place

    return grade(name, on_the_gpu)


def run_solution(stub, solution, names):
    *definitions, call = map(ast.unparse, ast.parse(stub).body)
    names = dict(names)
    exec("\n".join([*definitions, solution]), names)
    # grade would keep on the CPU whatever is sent to one of GPUS.
    with patch.object(course, "grade", grade_with_gpu_arguments), patch.object(runs, "GPUS", ()):
        verdict = eval(call, names)
    assert verdict.ok, str(verdict)


def faults_of(cells):
    """Run notebook cells in order, and describe those that would fail on a GPU."""
    faults = []
    names = {"__name__": "__main__", "display": lambda *shown, **options: None}
    plt.switch_backend("agg")
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        simulated_gpu() as refusals,
    ):
        for number, cell in enumerate(cells):
            source = cell["source"]
            try:
                if cell["cell_type"] == "code":
                    exec(compile(source, f"cell {number}", "exec"), names)
                elif solution := SOLUTION.search(source):
                    run_solution(cells[number - 1]["source"], source := solution[1], names)
            except Exception as error:
                if "raises-exception" not in cell["metadata"].get("tags", ()):
                    refusals.append(error)
            finally:
                plt.close("all")
            if refusals:
                trace = "".join(traceback.format_exception(refusals[0]))
                faults.append(f"Cell {number}:\n{source}\n\n{trace}")
                refusals.clear()
                if cell["cell_type"] == "code":  # later cells would only fail for its sake
                    break
    return "\n".join(faults)
