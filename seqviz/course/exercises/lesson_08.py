"""Finding and repairing a leak."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import Exercise, Mistake
from .cases import ODD_ROWS, Case
from .torch_cases import padded, real_steps, torch, with_lengths
from .wording import count, numbers, summed


def _with_batch(case: Case, **layers: Any) -> dict[str, Any]:
    return with_lengths(case, **layers, x=padded(case, case.noise(3)))


class LastColumn(torch.nn.Module):
    """The lesson's faulty model, untrained."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = torch.nn.GRU(3, 4, batch_first=True).requires_grad_(False)

    def forward(self, x: Any, lengths: Any) -> Any:
        if x.ndim != 3:
            raise ValueError(
                f"The model takes (batch, time, features), and got the shape {tuple(x.shape)}. "
                "A row alone is a batch of one."
            )
        if (count := torch.as_tensor(lengths).numel()) != len(x):
            raise ValueError(f"The model got {count} lengths for an x of shape {tuple(x.shape)}.")
        return self.summarise(self.gru(x)[0], torch.as_tensor(lengths, device=x.device).view(-1, 1))

    def summarise(self, out: Any, lengths: Any) -> Any:
        return out[:, -1]


class SumWithPadding(LastColumn):
    """It uses the lengths, so a row alone must be given its own."""

    def summarise(self, out: Any, lengths: Any) -> Any:
        return out.sum(dim=1) / lengths


class CentredOnTheBatch(LastColumn):
    """Its rows affect each other, which only a run of the whole batch shows."""

    def summarise(self, out: Any, lengths: Any) -> Any:
        return out[:, -1] - out[:, 0].mean(dim=0)


def _model_case(case: Case) -> dict[str, Any]:
    models = [LastColumn, LastColumn, SumWithPadding, CentredOnTheBatch]
    return _with_batch(case, model=models[case.pick(0, 1, 2, 3)]())


def _still_padded(model: Any, x: Any, lengths: Any) -> Any:
    alone = [model(x[i : i + 1], lengths[i : i + 1]) for i in range(len(x))]
    return (model(x, lengths) - torch.cat(alone)).abs().amax(dim=1)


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


def _rows_working(lengths: np.ndarray) -> Iterator[str]:
    width = lengths.max()
    yield f"The batch is {width} wide, so the model reads step {width - 1} of each row."
    for i, length in enumerate(lengths.tolist()):
        if length == width:
            yield f"In row {i} that is the last real step, as it is alone."
        else:
            yield f"In row {i} the GRU has by then read {count(width - length, 'pad')} too."
    yield f"The rows that differ are {numbers(_changed(lengths.tolist()))}."


def _gaps_working(model: Any, x: Any, lengths: Any) -> Iterator[str]:
    together, differences = model(x, lengths), _differences(model, x, lengths)
    if isinstance(model, CentredOnTheBatch):
        yield "This model mixes the rows of its batch, so a row without padding can differ too."
    for i, length in enumerate(lengths.tolist()):
        alone = together[i] - differences[i]
        yield f"Row {i} gives {numbers(together[i])} when the whole batch is run."
        yield f"    Alone, cut to {count(length, 'step')}, it gives {numbers(alone)}."
        yield (
            f"    They differ by {numbers(differences[i])}. Without its sign, the largest is "
            f"{numbers(differences[i].abs().max())}."
        )


def _convolutions_working(first: Any, second: Any, x: Any, lengths: Any) -> Iterator[str]:
    yield "In channel 0, and likewise in the others:"
    for i, length in enumerate(lengths.tolist()):
        hidden = first(x[i].T).tanh()
        real = torch.arange(x.shape[1]) < length
        steps = second(hidden * real)[0]
        yield f"Row {i} has {count(length, 'real step')}."
        if not real.all():
            yield (
                f"    On its padding, the first layer gives {numbers(hidden[0, length:])}. The "
                "second must read zeros there."
            )
            yield f"    The second then gives {numbers(steps[length:])} there, which is left out."
        mean = steps[:length].mean()
        yield f"    The mean is ({summed(steps[:length])}) / {length} = {numbers(mean)}."


EXERCISES = {
    "predict": Exercise(
        predict=True,
        lengths=[[4, 6, 1, 6, 5], [2, 3, 3, 1]],
        given=lambda case: {"lengths": np.array(case.lengths)},
        solution=lambda lengths: _changed(lengths.tolist()),
        working=_rows_working,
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
        given=_model_case,
        solution=_gaps,
        working=_gaps_working,
        traps=ODD_ROWS,
        mistakes={
            "still-padded": Mistake(
                _still_padded, "The row alone still has its padding. Cut it to its length."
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
        working=_convolutions_working,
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
            "padding-summed": Mistake(
                _masked(between=True, summed=False, divided=True),
                "You divide by the right number, but the sum still includes the padding, which "
                "the second convolution has filled again. Mask its output too.",
            ),
            "masked-once": Mistake(
                _masked(between=False, summed=True, divided=True),
                "One leak down: the mean is over real steps. But the first convolution fills the "
                "padding with values, and the second reads them. Zero it between the two.",
            ),
        },
    ),
}
