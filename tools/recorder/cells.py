"""Run code as a notebook would, but keep the objects that it displays, and paint none of them."""

from __future__ import annotations

import io
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


class CellResult(NamedTuple):
    printed: str
    displayed: list[Any]


def run_cell(source: str) -> CellResult:
    """What a cell printed and displayed. All the cells of a process share their names."""
    plt.switch_backend("agg")
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    displayed: list[Any] = []
    shell.display_formatter.ipython_display_formatter.for_type(object, displayed.append)
    shell.displayhook.write_output_prompt = lambda: None
    with redirect_stdout(io.StringIO()) as printed:
        result = shell.run_cell(source)
    plt.close("all")
    result.raise_error()
    return CellResult(printed.getvalue(), displayed)


def evaluate(field: str) -> str:
    """What the field of an f-string, such as "share:.0%", gives on the cells' names."""
    return InteractiveShell.instance().ev(f"f'''{{{field}}}'''")
