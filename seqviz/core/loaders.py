"""What a loader is, how far to read it, and how to leave a seeded run as it was."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np

from . import frameworks
from .frameworks import dtype_name, is_a, is_array
from .records.names import named

MOST_BATCHES = 1000  # of a loader that has no length, and so may never end
# Under these names a DataLoader, or accelerate's wrapper of one, holds what keeps a state.
_PARTS = ("base_dataloader", "batch_sampler", "sampler", "collate_fn")


def is_loader(value: Any) -> bool:
    """True for a DataLoader, a tf.data.Dataset, an iterator, or a list of records that are batches.

    >>> is_loader([{"input_ids": np.array([[5, 6]])}]), is_loader([{"input_ids": np.array([5, 6])}])
    (True, False)
    """
    if isinstance(value, list) and value:
        return all(map(_is_batch, value))
    return frameworks.is_loader(value)


def _is_batch(record: Any) -> bool:
    """Whether its ids, or else its first entry, have an axis more than those of one row."""
    if isinstance(record, Mapping):
        names = sorted(record, key=lambda name: "ids" not in named(name).traits)
        record = [record[name] for name in names]
    elif not isinstance(record, tuple | list) or not 1 < len(record) < 5:
        return False
    elif isinstance(record, list) and isinstance(record[0], np.ndarray):
        return False  # a row whose steps are arrays: only torch's collate makes lists
    if not record or not is_array(first := record[0]):
        return False
    return len(first.shape) == (2 if "int" in dtype_name(first) else 3)


def announced_length(loader: Any) -> int | None:
    try:
        return len(loader)
    except (TypeError, NotImplementedError):
        return None


def batch_limit(loader: Any, max_batches: int | None) -> int:
    """How many batches to read: all, unless the user or the lack of a length sets a limit."""
    return max_batches or (MOST_BATCHES if announced_length(loader) is None else sys.maxsize)


def saved_random_state() -> ExitStack:
    """A context that, when it is closed, puts back the global random states."""
    undo = ExitStack()
    undo.callback(random.setstate, random.getstate())
    undo.callback(np.random.set_state, np.random.get_state())
    if torch := sys.modules.get("torch"):
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        if torch.cuda.is_initialized():
            undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
    return undo


def saved_state(loader: Any) -> ExitStack:
    """A context that, when it is closed, puts back what a pass over the loader changes.

    That is the global random states, the generators of the loader and its parts, and their own
    attributes, such as a count of epochs or the persistent workers that the pass started.
    """
    undo = saved_random_state()
    parts = list(_parts(loader)) if is_a(loader, "torch.DataLoader") else []
    for part in parts:
        undo.callback(vars(part).update, dict(vars(part)))
    for part in [*parts, getattr(loader, "dataset", loader)]:
        for value in getattr(part, "__dict__", {}).values():
            save_generator(value, undo.callback)
    return undo


def _parts(holder: Any) -> Iterator[Any]:
    if hasattr(holder, "__dict__") and not isinstance(holder, type):
        yield holder
        for name in _PARTS:
            yield from _parts(vars(holder).get(name))


def save_generator(value: Any, later: Callable) -> None:
    """If the value is a random generator, give `later` the call that puts its state back."""
    if is_a(value, "torch.Generator", "numpy.RandomState"):
        later(value.set_state, value.get_state())
    elif isinstance(value, np.random.Generator):
        later(setattr, value.bit_generator, "state", value.bit_generator.state)
    elif isinstance(value, random.Random):
        later(value.setstate, value.getstate())
