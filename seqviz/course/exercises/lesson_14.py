"""Rows that are too long."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from . import Exercise, Mistake, Wrong
from .cases import FALLING, ZEROS, Case
from .torch_cases import tensors, torch
from .wording import count, numbers, places


def _truncate_case(case: Case) -> dict[str, Any]:
    return {"row": max(tensors(case.ids()), key=len), "limit": case.pick(5, 2, 3, 1, 4)}


def _kept_steps(row: Any, limit: int) -> list[int]:
    return [t for t in range(len(row)) if t == 0 or len(row) - t < limit]


def _truncate_working(row: Any, limit: int) -> Iterator[str]:
    kept = _kept_steps(row, limit)
    lost = [t for t in range(len(row)) if t not in kept]
    yield f"The row has {count(len(row), 'token')}. To fit in {limit}, it loses {len(lost)}."
    yield f"The first token stays, and the oldest of the others go: {places('step', lost)}."
    yield f"That leaves {numbers(row[kept])}."


def _join_case(case: Case) -> dict[str, Any]:
    size, stride = case.pick((3, 2), (4, 1), (3, 3), (5, 2), (4, 3), (2, 1))
    length = sum(case.lengths[:2])
    starts = range(0, max(length - size, 0) + stride, stride)
    # Tens for the window and units for the column, so that a tag tells where it came from.
    guesses = torch.tensor([[10 * (i + 1) + t for t in range(size)] for i in range(len(starts))])
    guesses[-1, length - starts[-1] :] = 0
    if ZEROS in case.traps:
        guesses[guesses % 2 == case.seed % 2] = 0
    return {"guesses": guesses, "stride": stride, "length": length}


def _tags_by_step(guesses: Any, stride: int, length: int) -> list[list[int]]:
    """For each step of the row, its tag in every window that has it."""
    found: list[list[int]] = [[] for _ in range(length)]
    for i, window in enumerate(guesses.tolist()):
        for step, tag in zip(range(i * stride, length), window, strict=False):
            found[step].append(tag)
    return found


def _join_working(guesses: Any, stride: int, length: int) -> Iterator[str]:
    done = 0
    for i, window in enumerate(guesses):
        start, end = i * stride, min(i * stride + len(window), length)
        tags = window[done - start : end - start]
        yield (
            f"Window {i} has {places('step', range(start, end))}. New in it: "
            f"{places('step', range(done, end))}, tagged {numbers(tags)}."
        )
        done = end


def _state_case(case: Case) -> dict[str, Any]:
    rows = len(case.lengths)
    state = torch.randint(1, 10, (case.pick(1, 2), rows, case.pick(3, 4, 2))) / 10
    return {"state": state, "opens": torch.tensor([length % 3 == 1 for length in case.lengths])}


def _handed_over(answer: Callable[..., Any], state: Any, opens: Any) -> Any:
    """The answer's result, for a state that has a history, as in training."""
    with torch.enable_grad():
        result = answer(state + torch.zeros((), requires_grad=True), opens)
    if getattr(result, "requires_grad", False):
        raise Wrong(
            "not-detached",
            "Your state still carries its history, so the next backward pass would run into "
            "this batch again.",
        )
    return result


def _state_working(state: Any, opens: Any) -> Iterator[str]:
    for i, is_new in enumerate(opens.tolist()):
        if is_new:
            yield f"Row {i} opens a sequence, so its state becomes zeros, in every layer."
        else:
            yield f"Row {i} goes on, so it keeps its state: {numbers(state[0, i])} in layer 0."
    yield "The result keeps the state's shape, and has no history."


EXERCISES = {
    "truncate": Exercise(
        given=_truncate_case,
        solution=lambda row, limit: row[_kept_steps(row, limit)],
        working=_truncate_working,
        traps=[FALLING, ZEROS],
        mistakes={
            "first-lost": Mistake(
                lambda row, limit: row[-limit:], "You keep the end, but the first token is gone."
            ),
            "wrong-end": Mistake(
                lambda row, limit: row[:limit], "You keep the start, and lose the latest tokens."
            ),
        },
    ),
    "join": Exercise(
        given=_join_case,
        solution=lambda *given: torch.tensor([tags[0] for tags in _tags_by_step(*given)]),
        working=_join_working,
        steps=(1, 4),
        traps=[ZEROS],
        mistakes={
            "overlap-kept": Mistake(
                lambda guesses, _, length: guesses.flatten()[:length],
                "The windows lie end to end in your result, so the overlap stands in it twice.",
            ),
            "last-window": Mistake(
                lambda *given: torch.tensor([tags[-1] for tags in _tags_by_step(*given)]),
                "You take a tag from the last window that has its token, where it had the least "
                "context.",
            ),
        },
    ),
    "state": Exercise(
        given=_state_case,
        solution=lambda state, opens: state.detach() * ~opens[None, :, None],
        working=_state_working,
        call=_handed_over,
        axes=["layer", "row", "unit"],
        traps=[],
        mistakes={
            "never-reset": Mistake(
                lambda state, opens: state.detach(),
                "No row is reset, so a new sequence inherits the state of the one before it.",
            ),
            "all-reset": Mistake(
                lambda state, opens: state.detach() * ~opens.any(),
                "When one row opens a sequence, you reset them all. The others should go on.",
            ),
        },
    ),
}
