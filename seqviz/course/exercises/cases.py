"""The batches that an answer is tried on, and the traps that can be laid in them."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Trap(NamedTuple):
    """What an answer is told that passes the plain cases, and fails the same cases with this."""

    code: str
    words: str


TIES = Trap("ties", "Your answer is right until two rows have the same length.")
ZEROS = Trap(
    "real-zeros-ignored",
    "Your answer is right until a real step holds 0. Here 0 is a value like any other: it does not "
    "mark a step to leave out.",
)
FALLING = Trap(
    "values-assumed",
    "Your answer is right until the values fall, repeat or go below 0, as real ones do. Find a "
    "step by its place, not by its value.",
)
NOISY_PADDING = Trap(
    "padding-counted",
    "The padding reaches your result: with other values in the padded cells, it changes. Use the "
    "lengths to keep to the real steps.",
)
ODD_ROWS = (FALLING, ZEROS, TIES)
EVERY_TRAP = (*ODD_ROWS, NOISY_PADDING)  # where the task does not say what the padding holds

LENGTHS = [[1, 3], [3, 1], [2, 1, 4], [4, 2, 1], [1, 5, 3], [2, 5, 1, 4], [6, 4, 3, 1]]
LENGTHS += [[3, 1, 7, 2, 6], [2, 4, 5, 7, 1, 3], [1], [3], [2, 3, 1], [3, 12, 4, 2]]
FIRST_RANDOM_SEED = 1000


class Case(NamedTuple):
    lengths: list[int]
    seed: int
    traps: tuple[Trap, ...] = ()

    def rng(self) -> np.random.RandomState:
        """A new generator, which gives the same numbers whenever this case is built."""
        return np.random.RandomState(self.seed)

    def pick(self, *options: Any) -> Any:
        """One of these plain values: each in its turn for the fixed cases, any for a random one.

        Within a case, the same options give the same pick.
        """
        if self.seed < FIRST_RANDOM_SEED:
            return options[self.seed % len(options)]
        return random.Random(f"{self.seed} {options}").choice(options)

    def with_traps(self, traps: Sequence[Trap]) -> Case:
        lengths = [*self.lengths, self.lengths[0]] if TIES in traps else self.lengths
        return Case(lengths, self.seed, tuple(traps))

    def with_some_of(self, traps: Sequence[Trap]) -> Case:
        chooser = random.Random(self.seed)
        return self.with_traps(chooser.sample(list(traps), chooser.randint(2, len(traps))))

    def size(self) -> tuple[bool, int]:
        """To sort by. Square and unpadded batches come last: they explain a fault badly."""
        rows, width = len(self.lengths), max(self.lengths)
        return rows == width or min(self.lengths) == width, rows * width

    def ids(self) -> list[np.ndarray]:
        """Rows of int64. But for a trap, the tens tell the row and the units the step."""
        rng = self.rng()
        tens = zip(np.resize(rng.permutation(8) + 1, len(self.lengths)), self.lengths, strict=True)
        rows = [10 * ten + np.arange(length, dtype=np.int64) for ten, length in tens]
        for i, row in enumerate(rows):
            if FALLING in self.traps:
                repeats = rng.choice([-100, -1, 4, 7], len(row))
                row[:] = (-row, repeats, row[::-1])[self.seed % 3]
            if ZEROS in self.traps and self.seed < FIRST_RANDOM_SEED:
                row[(-1, 0, len(row) // 2)[(i + self.seed) % 3]] = 0
            elif ZEROS in self.traps:
                row[rng.rand(len(row)) < 0.4] = 0
        return rows

    def steps(self, *shape: int) -> list[np.ndarray]:
        """Float64 rows of steps that begin with the ids, so that they can be followed."""
        eighths = np.arange(np.prod(shape)).reshape(shape) / 8
        return [np.array([(n + eighths) * (n != 0) for n in row]) for row in self.ids()]

    def noise(self, features: int) -> list[np.ndarray]:
        """Rows of small random vectors, for a layer to read. They are zeros where the id is."""
        rng = self.rng()
        return [rng.randn(len(row), features) * np.sign(row)[:, None] for row in self.ids()]


def random_case(seed: int, rows: tuple[int, int], steps: tuple[int, int], *, ties: bool) -> Case:
    rng = np.random.RandomState(seed)
    count, choices = rng.randint(rows[0], rows[1] + 1), np.arange(steps[0], steps[1] + 1)
    lengths = rng.choice(choices, count) if ties else rng.permutation(choices)[:count]
    return Case(lengths.tolist(), seed)
