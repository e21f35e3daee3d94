"""The error that a faulty batch raises, and the limits on size."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np

from .wording import brief

MAX_CELLS = 100_000_000  # rows x longest length
MAX_VALUES = 10_000_000_000  # in one padded tensor, which may be scanned for its pad value
MAX_NESTING = 8
# What TensorFlow and Keras put before the message proper, and their terminal colours.
NOISE = re.compile(
    r"\x1b\[\d+m|\{\{function_node \S+\}\} |Error in user-defined function passed to .*?::\S+: "
    r"|^(Exception encountered when calling \S+\s+(\x1b\[1m)?)+"
    r"|^in user code:(?s:.*)\n\n +\w+Error: "
)


class Fault(ValueError):
    """Something wrong with a batch, which `check` reports and everything else raises."""

    def __init__(self, code: str, message: str, fix: str, rows: Iterable[int] = ()) -> None:
        self.code, self.message, self.fix = code, message, fix
        self.rows = tuple(int(row) for row in rows)
        # All four, so that it survives pickling on its way out of a DataLoader worker.
        super().__init__(code, message, fix, self.rows)

    def __str__(self) -> str:
        return f"{self.message}\n{self.fix}"


class Question(Fault):
    """A batch that can be read in more than one way. Its fix names the keyword that settles it."""


def check_flags(**flags: object) -> None:
    for name, flag in flags.items():
        if not isinstance(flag, bool | np.bool_):
            raise TypeError(f"{name} is {brief(flag)}; pass True or False.")


def positive(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} is {brief(value)}, but it must be a whole number, 1 or more.")
    if value < 1:
        raise ValueError(f"{name} is {value}, but it must be 1 or more.")
    return int(value)


def check_size(rows: int, longest: int) -> None:
    if rows == 0:
        raise Fault(
            "empty-batch",
            "The batch is empty: it has 0 sequences.",
            "Pass at least one; a filter or a slice may have removed them all.",
        )
    if rows * max(longest, 1) > MAX_CELLS:
        raise ValueError(
            f"The batch has {rows:,} rows of up to {longest:,} steps, past the limit of "
            f"{MAX_CELLS:,} cells.\nSlice it first, to fewer rows or fewer steps."
        )
