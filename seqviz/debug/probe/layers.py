"""Find the first layer whose real steps differ between two trials."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from .comparing import Difference
from .outputs import Results, gap, leaves, readings
from .tensors import FLOAT32, plain
from .trials import MOST_CALLS, Trials

_NONE = np.zeros(0)


class Culprit(NamedTuple):
    """`through` is where the difference shows: in the output, the input too, or only the state."""

    layer: Any
    name: str
    through: str


def first_faulty(trials: Trials, difference: Difference, may_sort: bool) -> Culprit | None:
    """Run the pair of trials again, listening to every layer.

    With `may_sort`, a layer may hold the rows longest first, as in a sort that is undone later.
    """
    if trials.calls + 2 > MOST_CALLS or not trials.watch.ran:
        return None
    first, second = difference.pair
    recorded: dict[int, list[tuple]] = defaultdict(list)
    seen, uneven = [], set()

    def wrong(now: Any, before: Any) -> list[np.ndarray]:
        found = leaves({first: plain(now), second: before}, "")
        return [_wrong_values(results, trials, may_sort) for _, results in found] or [_NONE]

    def record(layer: Any, args: tuple, output: Any) -> None:
        recorded[id(layer)].append((plain(args[0] if args else None), plain(output)))

    def compare(layer: Any, args: tuple, output: Any) -> None:
        if not recorded[id(layer)]:
            return uneven.add(id(layer))
        given, made = recorded[id(layer)].pop(0)
        main, *rest = wrong(output, made)
        is_rnn = hasattr(layer, "bidirectional") or hasattr(layer, "return_state")
        if main.size or is_rnn:
            inputs = wrong(args[0] if args and main.size else None, given)[0]
            seen.append((layer, inputs, main.size, np.concatenate([_NONE, *rest])))

    trials.call_model(second, record)
    trials.call_model(first, compare)
    # A cell that runs once a step cannot be matched call by call.
    uneven |= {key for key, calls in recorded.items() if calls}
    states, found, arrived = [], None, difference.values[0]
    for layer, inputs, differs, state in seen:
        if id(layer) not in uneven and (name := trials.watch.name(layer)):
            if differs:
                found, arrived = Culprit(layer, name, "input" if inputs.size else "output"), inputs
                break
            states.append((Culprit(layer, name, "state"), state))
    # An RNN's final state is often wrong and unused, so it counts only if its values travel on.
    return next(
        (c for c, state in states if np.isin(arrived, state).sum() > arrived.size / 3), found
    )


def _wrong_values(results: Results, trials: Trials, may_sort: bool) -> np.ndarray:
    """The values that differ in the first trial; none if any reading of the shapes agrees."""
    first, values = next(iter(results.items()))
    left = trials.sample.main.left
    sides: tuple[bool, ...] = (left, not left)
    if left and isinstance(values, np.ndarray) and values.ndim > 1 and len(results) == 2:
        # Position embeddings may be computed once for all rows, and always agree on the right.
        if values.shape[:2] == (1, first.width):
            results = {t: np.repeat(r, len(t.rows), 0) for t, r in results.items()}
        sides = sides[:1] if (values == values[:1]).all() else sides
    share = 8 * trials.precision if trials.precision > FLOAT32 else 1e-4
    verdicts = []
    for option in [results, {t.longest_first(): r for t, r in results.items()}][: 1 + may_sort]:
        for reading in readings("", option, sides) if len(option) == 2 else ():
            ours, theirs = [*reading.values.values(), {}][:2]
            if reading.kind == "whole" and len({len(trial.rows) for trial in option}) > 1:
                continue
            pairs = [(ours[row], b) for row, b in theirs.items() if b.dtype.kind in "iuf"]
            wrong = [a.ravel() for a, b in pairs if (gap(a, b) > share * _largest(b)).any()]
            if not wrong:
                return _NONE
            verdicts.append(np.concatenate(wrong))
    return verdicts[0] if verdicts else _NONE


def _largest(values: np.ndarray) -> float:
    return np.abs(values[np.isfinite(values)]).max(initial=0)
