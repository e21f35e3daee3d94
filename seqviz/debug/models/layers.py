"""Find the first layer whose real steps differ between two trials."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from .comparing import Difference
from .outputs import Output, gap, leaves, plain, readings
from .plans import Trial
from .rebuilding import is_a
from .trials import FLOAT32, MOST_CALLS, Trials


class Culprit(NamedTuple):
    """`through` is where the difference shows: in the output, the input too, or only the state."""

    layer: Any
    name: str
    through: str


class _Seen(NamedTuple):
    layer: Any
    output_differs: bool
    wrong_input: np.ndarray
    wrong_state: np.ndarray


def first_faulty(trials: Trials, difference: Difference, any_order: bool) -> Culprit | None:
    """Run the pair of trials again, listening to every layer.

    With `any_order`, a layer may hold the rows in another order, as after a sort that is undone.
    """
    if trials.calls + 2 > MOST_CALLS or not trials.watch.ran:
        return None
    first, second = difference.pair
    recorded: dict[int, list[tuple[Any, Any]]] = {}
    counts: Counter[int] = Counter()
    seen: list[_Seen] = []

    def record(layer: Any, args: tuple, output: Any) -> None:
        recorded.setdefault(id(layer), []).append((plain(args[:1]), plain(output)))

    def wrong(now: Any, before: Any) -> list[np.ndarray]:
        found = leaves({first: plain(now), second: before}, "")
        return [_wrong_values(results, trials, any_order) for _, results in found] or [_NONE]

    def compare(layer: Any, args: tuple, output: Any) -> None:
        before = recorded.get(id(layer), [])[counts[id(layer)] :]
        counts[id(layer)] += 1
        if before:
            main, *state = wrong(output, before[0][1])
            given = wrong(args[:1], before[0][0])[0]
            seen.append(_Seen(layer, main.size > 0, given, np.concatenate([_NONE, *state])))

    trials.call_model(second, record)
    trials.call_model(first, compare)
    # A cell that runs once a step cannot be matched call by call.
    seen = [s for s in seen if counts[id(s.layer)] == len(recorded[id(s.layer)])]
    seen = [s for s in seen if not _is_whole_model(s.layer, trials)]
    found = next((s for s in seen if s.output_differs), None)
    # An RNN's final state is often wrong and unused, so it counts only if its values travel on.
    arrived = found.wrong_input if found else difference.values[0]
    for earlier in seen:
        if earlier is found:
            break
        if (
            earlier.wrong_state.size
            and np.isin(arrived, earlier.wrong_state).sum() > arrived.size / 3
        ):
            return Culprit(earlier.layer, trials.watch.name(earlier.layer), "state")
    if found is None:
        return None
    through = "input" if found.wrong_input.size else "output"
    return Culprit(found.layer, trials.watch.name(found.layer), through)


_NONE = np.zeros(0)


def _is_whole_model(layer: Any, trials: Trials) -> bool:
    if is_a(layer, "keras", "Layer"):
        return is_a(layer, "keras", "Model")
    return trials.watch.is_outermost(layer) and any(
        id(m) in trials.watch.ran for m in layer.children()
    )


def _wrong_values(results: dict[Trial, Any], trials: Trials, any_order: bool) -> np.ndarray:
    """The values that differ in the first trial; none if any reading of the shapes agrees."""
    if len(results) < 2:
        return _NONE
    (first, values), (second, _) = results.items()
    left = trials.caller.sample.main.left
    if left and isinstance(values, np.ndarray) and values.shape[:2] == (1, first.width):
        # Position embeddings are computed once, for all rows.
        results = {t: np.repeat(r, len(t.rows), 0) for t, r in results.items()}
    # Positions are the same in every row, so they always agree on the other side.
    dense = isinstance(values, np.ndarray) and values.ndim > 1
    sides = (left,) if dense and (values == values[:1]).all() else (left, not left)
    share = 8 * trials.precision if trials.precision > FLOAT32 else 1e-4
    wrong = None
    for reading in readings("", results, sides):
        if reading.kind == "whole" and len(second.rows) < len(first.rows):
            continue
        differing = _differing(reading, first, second, share, any_order)
        if wrong is None or not differing.size:
            wrong = differing
    return _NONE if wrong is None else wrong


def _differing(
    reading: Output, first: Trial, second: Trial, share: float, any_order: bool
) -> np.ndarray:
    ours, wrong = reading.values[first], [_NONE]
    for row, expected in reading.values.get(second, {}).items():
        if row in ours and expected.dtype.kind in "iuf":
            limit = share * np.abs(expected[np.isfinite(expected)]).max(initial=0)
            options = ours.values() if any_order else [ours[row]]
            if all((gap(values[: len(expected)], expected) > limit).any() for values in options):
                wrong.append(ours[row].ravel())
    return np.concatenate(wrong)
