"""`probe`: does a model's output depend on the padding, or on the other rows of the batch?"""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.frameworks import is_loader
from ...core.reading import How, read_one
from ...drawing.painters.palette import palette_for
from ..report import Finding, Report
from .calling import Caller
from .comparing import Comparison
from .rebuilding import Sample
from .trials import Trials
from .verdict import verdict
from .watching import Watch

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
    if not callable(model) or isinstance(model, type):
        got = "a class, not an instance" if callable(model) else f"a {type(model).__name__}"
        raise TypeError(
            f"probe takes a callable model first and then a batch, but the first argument is {got}."
            "\nTo look at a batch by itself, use sv.check(batch)."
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
    for doubt in field.doubts:
        if doubt.code == "mask-inverted":  # the trials would test the padding alone
            raise doubt
    caller = Caller(model, Sample(batch, field, how), lengths)
    with Watch() as watch:
        watch.start(model)
        trials = Trials(caller, watch)
        if trials.start():
            return verdict(Comparison(trials, given), theme)
    tried = "\n".join(f"{call} raised {error}" for call, error in trials.skipped.items())
    fix = "Wrap the model so that the call fits: sv.probe(lambda x, lengths: model(...), ...)."
    finding = Finding("nothing-compared", "error", tried, fix)
    return Report("Nothing was compared: the model raised on every batch", (finding,))
