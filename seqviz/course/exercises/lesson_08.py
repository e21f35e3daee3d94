"""Finding and repairing a leak."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import Exercise, Mistake
from .cases import ODD_ROWS, Case
from .torch_cases import padded, real_steps, torch, with_lengths


def _with_batch(case: Case, **layers: Any) -> dict[str, Any]:
    return with_lengths(case, **layers, x=padded(case, case.noise(3)))


class LastColumn(torch.nn.Module):
    """The lesson's faulty model, untrained."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = torch.nn.GRU(3, 5, batch_first=True).requires_grad_(False)

    def forward(self, x: Any, lengths: Any) -> Any:
        if (count := torch.as_tensor(lengths).numel()) != len(x):
            raise ValueError(f"The model got {count} lengths for an x of shape {tuple(x.shape)}.")
        return self.gru(x)[0][:, -1]


def _differences(model: Any, x: Any, lengths: Any) -> Any:
    alone = [model(x[i : i + 1, :n], lengths[i : i + 1]) for i, n in enumerate(lengths)]
    return model(x, lengths) - torch.cat(alone)


def _gaps(model: Any, x: Any, lengths: Any) -> list[float]:
    return list(_differences(model, x, lengths).abs().amax(dim=1).tolist())


def _changed(lengths: list[int]) -> Any:
    return np.flatnonzero(np.array(_gaps(LastColumn(), **_with_batch(Case(lengths, 0)))) > 1e-5)


def _convolutions(case: Case) -> dict[str, Any]:
    first, second = torch.nn.Conv1d(3, 6, 3, padding=1), torch.nn.Conv1d(6, 5, 3, padding=1)
    return _with_batch(case, first=first, second=second)


def _alone(first: Any, second: Any, x: Any, lengths: Any) -> Any:
    rows = zip(x.mT, lengths, strict=True)
    return torch.stack([second(first(row[:, :n]).tanh()).mean(dim=1) for row, n in rows])


def _masked(*, between: bool, summed: bool, divided: bool) -> Any:
    def summarise(first: Any, second: Any, x: Any, lengths: Any) -> Any:
        mask = real_steps(x, lengths)[:, None]
        steps = second(first(x.mT).tanh() * (mask if between else 1)) * (mask if summed else 1)
        return steps.sum(dim=2) / (mask.sum(dim=2) if divided else x.shape[1])

    return summarise


EXERCISES = {
    "predict": Exercise(
        predict=True,
        lengths=[[4, 6, 1, 6, 5]],
        given=lambda case: {"lengths": np.array(case.lengths)},
        solution=lambda lengths: _changed(lengths.tolist()),
        mistakes={
            "longest": Mistake(
                lambda lengths: np.flatnonzero(lengths == lengths.max()),
                "Those rows have no padding. What does the model read at their last column?",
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
        given=lambda case: _with_batch(case, model=LastColumn()),
        solution=_gaps,
        traps=ODD_ROWS,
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
                lambda *case: max(_gaps(*case)),
                "That is the largest difference in the whole batch. Return one for each row.",
            ),
        },
    ),
    "repair": Exercise(
        given=_convolutions,
        solution=_alone,
        traps=ODD_ROWS,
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
