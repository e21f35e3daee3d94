"""The batches that an answer is tried on: plain ones first, then the same with one trap each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np


class Trap(NamedTuple):
    """What an answer is told that passes the plain cases, and fails these."""

    code: str
    words: str


TIES = Trap("ties", "Your answer is right until two rows have the same length.")
ZEROS = Trap(
    "real-zeros-ignored",
    "Your answer is right until a real step holds 0. A value cannot say whether it is padding: "
    "only the lengths can.",
)
FALLING = Trap(
    "values-assumed",
    "Your answer is right only while the values are positive and rise along each row. Real ones "
    "also fall, repeat and go below 0. Find a step by its place, not by its value.",
)
NOISY_PADDING = Trap(
    "padding-counted",
    "The padding reaches your result: with other values in the padded cells, it changes. Use the "
    "lengths to keep to the real steps.",
)
ODD_ROWS = (FALLING, ZEROS, TIES)
EVERY_TRAP = (*ODD_ROWS, NOISY_PADDING)  # where the task does not say what the padding holds

# Square and unpadded batches come last: they hide most faults, and so explain them badly.
_LENGTHS = [[1, 3], [3, 1], [2, 1, 4], [4, 2, 1], [1, 5, 3], [2, 5, 1, 4], [6, 4, 3, 1]]
_LENGTHS += [[3, 1, 7, 2, 6], [2, 4, 5, 7, 1, 3], [1], [3], [2, 3, 1], [3, 1, 4, 2]]
_TIED = [[1, 3, 1], [2, 4, 4], [2, 5, 2, 1, 5], [1, 1], [2, 2, 2]]


class Case(NamedTuple):
    lengths: list[int]
    seed: int
    trap: Trap | None = None

    def pick(self, *options: Any) -> Any:
        """One of the options, each in its turn."""
        return options[self.seed % len(options)]

    def ids(self) -> list[np.ndarray]:
        """Rows of int64. But for a trap, the tens tell the row and the units the step."""
        rng = np.random.RandomState(self.seed)
        tens = zip(np.resize(rng.permutation(9) + 1, len(self.lengths)), self.lengths, strict=True)
        rows = [10 * ten + np.arange(length, dtype=np.int64) % 10 for ten, length in tens]
        for i, row in enumerate(rows):
            if self.trap is ZEROS:
                row[(-1, 0, len(row) // 2)[(i + self.seed) % 3]] = 0
            if self.trap is FALLING:
                row[:] = self.pick(-row, rng.choice([-100, -1, 4, 7], len(row)), row[::-1])
        return rows

    def steps(self, *shape: int) -> list[np.ndarray]:
        """Float64 rows of steps that begin with the ids, so that they can be followed."""
        eighths = np.arange(np.prod(shape)).reshape(shape) / 8
        return [np.array([(n + eighths) * (n != 0) for n in row]) for row in self.ids()]

    def noise(self, features: int) -> list[np.ndarray]:
        """Rows of small random vectors, for a layer to read. They are zeros where the id is."""
        rng = np.random.RandomState(self.seed)
        return [rng.randn(len(row), features) * np.sign(row)[:, None] for row in self.ids()]


def rounds(lengths: Sequence[list[int]], traps: Sequence[Trap]) -> Iterator[list[Case]]:
    for trap in (None, *traps):
        chosen = _TIED if trap is TIES else lengths or _LENGTHS
        yield [Case(each, seed, trap) for seed, each in enumerate(chosen)]
