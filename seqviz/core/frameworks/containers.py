"""The frameworks' variable-length containers, taken apart. `values` stay on their device."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


class Padded(NamedTuple):
    values: Any
    mask: Any = None  # one that the container itself carries
    kind: str = "dense"


class Flat(NamedTuple):
    values: Any
    starts: np.ndarray
    lengths: np.ndarray


class Packed(NamedTuple):
    values: Any
    batch_sizes: np.ndarray
    sorted_indices: np.ndarray | None


# A list is rows.
Container = Padded | Flat | Packed | list
