"""`probe`: does a model's output depend on the padding, or on the other rows of the batch?"""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.errors import check_flags
from ...core.reading import ReadOptions
from ...drawing.painters.palette import palette_for
from ...drawing.views.spelling import vocab_from
from ..experiment.calling import Caller
from ..experiment.comparing import Experiment
from ..experiment.plans import as_given, starting_plans
from ..experiment.running import Runner
from ..experiment.tolerance import Limits
from ..experiment.trials import ALWAYS, FUTURE, OWN, RANDOM, TRAINING, Trial
from ..experiment.watching import Watch
from ..report import Report
from .training import Training
from .verdict import verdict

__all__ = ["probe"]
MOST_CALLS, CALLS_PER_OPTION = 85, 5
OWN_ROWS, OWN_BYTES = 64, 10**9  # the most that the user's own call may take and give
_SPARE_CALLS = 8  # of that call: itself, five to measure rounding, and two to find the layer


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
    vocab: Any = None,
    theme: str = "light",
) -> Report:
    """Test whether padding, or the other rows of a batch, change a model's output.

    >>> x = np.array([[1.5, 2.1, 3.7], [4.2, 0.0, 0.0]])
    >>> probe(lambda x: x.mean(1), x, [3, 1]).findings[0].code
    'depends-on-batch'
    >>> probe(lambda x, lengths: x.sum(1) / lengths, x, [3, 1]).ok
    True

    `model` is any torch, Keras, JAX or NumPy callable. It is called at most 85 times, and left as
    it was found: on a few rows that are cut, padded and reordered, and then on up to 64 rows as
    they are and on each of those alone. A dict is passed as `model(**batch)`; otherwise parameters
    such as `lengths`, `attention_mask` and `key_padding_mask` are filled in by name. The batch is
    read as in `describe`, and the documents of packed rows must stay apart.

    `causal=True` also tests that no output depends on a later step, and `train=True` (torch only)
    that padding changes neither outputs, statistics nor gradients in training mode. Each adds up
    to 5 calls. `atol` and `rtol` replace the automatic tolerance. `vocab` spells generated ids.
    """
    for name, value in (("atol", atol), ("rtol", rtol)):
        if value is not None and not (isinstance(value, numbers.Real) and 0 <= value < np.inf):
            raise ValueError(f"{name} is {value!r}, but must be a finite number, 0 or more.")
    check_flags(causal=causal, train=train)
    palette_for(theme)
    spelling = vocab_from(vocab)
    limits = None if atol is None and rtol is None else (atol or 0, rtol or 0)
    caller = Caller("probe", model, batch, lengths, ReadOptions.among(locals()))
    if train and (caller.is_keras or not caller.is_torch):
        raise TypeError(
            "train=True is for torch, but neither the model nor the batch is torch's.\nFor Keras, "
            "probe lambda x: model(x, training=True) with dropout off."
        )
    trials = [*ALWAYS, FUTURE] if causal else ALWAYS
    most_calls = MOST_CALLS + CALLS_PER_OPTION * (causal + train)
    with Watch() as watch:
        watch.start(model, set_modes=train)
        experiment = _run_trials(caller, watch, trials, limits)
        if not experiment.runner.results:
            return experiment.runner.refusal()
        if (experiment.failed() or experiment.skipped) and caller.rebuilder.loosen():
            second = _run_trials(caller, watch, trials, limits)
            if second.compared() and not (second.failed() or second.skipped):
                experiment = second
            else:
                caller.rebuilder.loosened = {}
        training = Training(experiment.runner)
        if train:
            experiment.run(experiment.runner, [RANDOM, TRAINING])
            if experiment.moved(RANDOM):
                experiment.rows[TRAINING] = []
                experiment.skipped[TRAINING] = "The model is random there, even with dropout off."
        if experiment.compared() and not experiment.failed():
            _make_own_call(experiment, most_calls - caller.calls - _SPARE_CALLS)
        return verdict(experiment, training, spelling, theme)


def _run_trials(
    caller: Caller, watch: Watch, trials: Sequence[Trial], limits: Limits
) -> Experiment:
    # With the user's own limits, every value is compared.
    runner = Runner(caller, watch, set() if limits else None)
    experiment = Experiment(runner, limits)
    if runner.start(starting_plans(runner.layout)):
        experiment.run(runner, trials)
    return experiment


def _make_own_call(experiment: Experiment, calls_left: int) -> None:
    """Call the model as its user does, on the rows as they are and with fast paths on."""
    first, layout = experiment.runner, experiment.runner.layout
    fitting = int(OWN_BYTES / max(first.bytes_a_row, 1))
    rows = min(len(layout.lengths), OWN_ROWS, calls_left, max(fitting, 1))
    runner = Runner(first.caller, first.watch, first.features, fast=True)
    runner.base = as_given(layout, range(rows))
    experiment.runners[OWN] = runner
    if runner.run(runner.base):
        runner.run(runner.base._replace(change="real"))  # which scales the tolerance
        experiment.run(runner, [OWN])
    else:
        experiment.skipped[OWN] = f"The model raised {runner.errors[runner.base]}"
