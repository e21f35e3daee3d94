"""`probe`: does a model's output depend on the padding, or on the other rows of the batch?"""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.errors import check_flags
from ...core.reading import ReadOptions
from ...drawing.painters.palette import palette_for
from ..experiment.calling import caller_for
from ..experiment.plans import plans
from ..experiment.running import Runner
from ..experiment.watching import Watch
from ..report import Report
from .experiment import Experiment
from .verdict import verdict

__all__ = ["probe"]
MOST_CALLS, CALLS_PER_OPTION = 20, 5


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
    roles: dict[Any, str] | None = None,
    documents: Any = None,
    causal: bool = False,
    train: bool = False,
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

    `model` is any torch, Keras, JAX or NumPy callable. It is called at most 20 times, on a few of
    the batch's rows, and left as it was found. A dict is passed as `model(**batch)`; otherwise
    parameters such as `lengths`, `attention_mask` and `key_padding_mask` are filled in by name.
    The batch is read as in `describe`, and the documents of packed rows must stay apart.

    `causal=True` also tests that no output depends on a later step, and `train=True` (torch only)
    that padding changes neither outputs, statistics nor gradients in training mode. Each adds up
    to 5 calls. `atol` and `rtol` replace the automatic tolerance.
    """
    for name, value in (("atol", atol), ("rtol", rtol)):
        if value is not None and not (isinstance(value, numbers.Real) and 0 <= value < np.inf):
            raise ValueError(f"{name} is {value!r}, but must be a finite number, 0 or more.")
    check_flags(causal=causal, train=train)
    palette_for(theme)
    given = None if atol is None and rtol is None else (atol or 0, rtol or 0)
    options = {name for name, flag in (("causal", causal), ("train", train)) if flag}
    caller = caller_for("probe", model, batch, lengths, ReadOptions.among(locals()))
    if train and not (caller.is_torch and not caller.is_keras):
        raise TypeError(
            "train=True is for torch, but neither the model nor the batch is torch's.\nFor Keras, "
            "probe lambda x: model(x, training=True) with dropout off."
        )
    with Watch() as watch:
        watch.start(model, set_modes=train)
        runner = Runner(caller, watch, MOST_CALLS + CALLS_PER_OPTION * len(options), bool(given))
        if runner.start(plans(runner.layout)):
            return verdict(Experiment(runner, given, options), theme)
    return runner.refusal()
