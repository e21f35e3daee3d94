"""Finding and repairing a leak."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake

torch = require("torch")


def _batch(lengths: list[int]) -> dict[str, Any]:
    rows = [torch.randn(length, 3) for length in lengths]
    x = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    return {"x": x, "lengths": torch.tensor(lengths)}


class LastColumn:
    """The lesson's faulty model, untrained."""

    def __init__(self) -> None:
        self.gru = torch.nn.GRU(3, 5, batch_first=True).requires_grad_(False)

    def __call__(self, x: Any, lengths: Any) -> Any:
        return self.gru(x)[0][:, -1]


def _differences(model: Any, x: Any, lengths: Any) -> Any:
    alone = [model(x[i : i + 1, :n], lengths[i : i + 1]) for i, n in enumerate(lengths)]
    return model(x, lengths) - torch.cat(alone)


def _gaps(model: Any, x: Any, lengths: Any) -> Any:
    return _differences(model, x, lengths).abs().amax(dim=1)


def _changed(lengths: Any) -> list[int]:
    return (_gaps(LastColumn(), **_batch(lengths.tolist())) > 1e-5).nonzero()[:, 0].tolist()


def _convolutions(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    first, second = torch.nn.Conv1d(3, 6, 3, padding=1), torch.nn.Conv1d(6, 5, 3, padding=1)
    return {"first": first, "second": second, **_batch(lengths)}


def _alone(first: Any, second: Any, x: Any, lengths: Any) -> Any:
    rows = zip(x.mT, lengths, strict=True)
    return torch.stack([second(first(row[:, :n]).tanh()).mean(dim=1) for row, n in rows])


def _masked(*, between: bool, summed: bool, divided: bool) -> Callable[..., Any]:
    def summarise(first: Any, second: Any, x: Any, lengths: Any) -> Any:
        mask = torch.arange(x.shape[1]) < lengths[:, None, None]
        steps = second(first(x.mT).tanh() * (mask if between else 1)) * (mask if summed else 1)
        return steps.sum(dim=2) / (lengths[:, None] if divided else x.shape[1])

    return summarise


EXERCISES = {
    "predict": Exercise(
        predict=True,
        lengths=[[4, 6, 1, 6, 5]],
        case=lambda lengths, rng: {"lengths": np.array(lengths)},
        solution=_changed,
        mistakes={
            "longest": Mistake(
                lambda lengths: np.flatnonzero(lengths == lengths.max()),
                "Those are the rows without padding, so they are the ones that do not change.",
            ),
            "every-row": Mistake(
                lambda lengths: np.arange(len(lengths)),
                "Not all of them. For a row that fills the batch, the last column is a real step.",
            ),
            "much-padding": Mistake(
                lambda lengths: np.flatnonzero(lengths < lengths.max() - 1),
                "One step of padding is enough to move the state.",
            ),
        },
    ),
    "gaps": Exercise(
        case=lambda lengths, rng: {"model": LastColumn(), **_batch(lengths)},
        solution=_gaps,
        mistakes={
            "still-padded": Mistake(
                lambda model, x, lengths: torch.zeros(len(x)),
                "You find no difference, so the row alone probably still has its padding. Cut it "
                "to its length.",
            ),
            "signed": Mistake(
                lambda *case: _differences(*case).amax(dim=1),
                "A difference may be negative. Take abs() before the maximum.",
            ),
            "one-number": Mistake(
                lambda *case: _gaps(*case).max(),
                "That is the largest difference in the whole batch. Return one for each row.",
            ),
        },
    ),
    "repair": Exercise(
        case=_convolutions,
        solution=_alone,
        mistakes={
            "both-leaks": Mistake(
                _masked(between=False, summed=False, divided=False),
                "Both leaks are still there. Which steps does the mean count, and what does the "
                "second convolution find next to a row's last real step?",
            ),
            "mean-of-padding": Mistake(
                _masked(between=True, summed=False, divided=False),
                "One leak down: every real step is right. But the mean still counts the padding.",
            ),
            "divided-by-width": Mistake(
                _masked(between=True, summed=True, divided=False),
                "The sum is right now, but mean() divides it by the width. Divide by the lengths.",
            ),
            "masked-once": Mistake(
                _masked(between=False, summed=True, divided=True),
                "One leak down: the mean is over real steps. But the first convolution fills the "
                "padding with its bias, and the second reads that. Zero it between the two.",
            ),
        },
    ),
}
