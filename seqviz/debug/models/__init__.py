"""`probe`: does a model's output depend on the padding, or on the other rows of the batch?"""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...adapters import is_loader
from ...painters.palette import palette_for
from ...reading import How, read_one
from ..report import Report
from .calling import Caller
from .comparing import Comparison
from .rebuilding import Sample
from .trials import AGAIN, ALONE, FLOAT32, FRESH, ORDER, PADS, WIDER, Trials
from .verdict import refusal, verdict
from .watching import watching

__all__ = ["probe"]


def probe(
    model: Callable[..., Any],
    batch: Any,
    lengths: Any = None,
    *,
    mask: Any = None,
    key_padding_mask: Any = None,
    pad: Any = None,
    side: str | None = None,
    batch_first: bool | None = None,
    time_axis: int | None = None,
    key: Any = None,
    atol: float | None = None,
    rtol: float | None = None,
    theme: str = "light",
) -> Report:
    """Test whether padding, or the other rows of a batch, change a model's output.

    >>> x = np.array([[1.5, 2.1, 3.7], [4.2, 0.0, 0.0]])
    >>> probe(lambda x: x.mean(1), x, [3, 1]).findings[0].code
    'depends-on-batch'
    >>> probe(lambda x, lengths: x.sum(1) / lengths, x, [3, 1]).ok
    True

    `model` is any torch, Keras or NumPy callable. It is called at most 20 times, on a few of the
    batch's rows, and left as it was found. A dict is passed as `model(**batch)`; otherwise
    parameters such as `lengths`, `attention_mask` and `key_padding_mask` are filled in by name.
    The batch is read as in `describe`. `atol` and `rtol` replace the automatic tolerance.
    """
    if not callable(model):
        raise TypeError(
            f"probe takes a callable model first and then a batch, but the first argument is "
            f"a {type(model).__name__}. To look at a batch by itself, use sv.check(batch)."
        )
    if is_loader(batch):
        raise TypeError(
            f"probe takes one batch, not a {type(batch).__name__}. Pass next(iter(loader))."
        )
    for name, value in (("atol", atol), ("rtol", rtol)):
        if value is not None and not (isinstance(value, numbers.Real) and 0 <= value < np.inf):
            raise ValueError(f"{name} is {value!r}, but must be a finite number, 0 or more.")
    given = None if atol is None and rtol is None else (atol or 0, rtol or 0)
    palette_for(theme)
    how = How(mask, key_padding_mask, pad, side, batch_first, time_axis, key)
    field = read_one(batch, lengths, how)
    if not field.layout.lengths.any():
        raise ValueError("No row of the batch has a real step. Check the lengths, mask or pad.")
    caller = Caller(model, Sample(batch, field), lengths, how)

    # Odd batches make models warn, and NaN in their outputs makes NumPy warn.
    with watching(model) as watch, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        trials = Trials(caller, watch)
        if not trials.start():
            return refusal(trials)
        return verdict(_compare(trials, given), theme)


def _compare(trials: Trials, given: tuple[float, float] | None) -> Comparison:
    base = trials.base
    trials.compare(AGAIN, base, base._replace(change="again"))
    trials.compare(FRESH, base, base._replace(change="real"))
    trials.run_changed_layouts()
    comparison = Comparison(trials, given)
    if given or comparison.moved(AGAIN):
        return comparison
    # Before calling anything a fault, see what rounding alone can do.
    for discrete in (False, True):
        moved = [d for name in (ALONE, WIDER, ORDER, PADS) for d in comparison.moved(name)]
        suspects = [t for t in map(comparison.tolerance, moved) if t.discrete == discrete]
        if suspects:
            size = max(FLOAT32 if discrete else 0, *(t.precision for t in suspects))
            # A near tie must flip for certain, so discrete outputs get a harder push.
            trials.run_nudged(size * ((4 if size > FLOAT32 else 64) if discrete else 1))
            comparison = Comparison(trials, given)
    return comparison
