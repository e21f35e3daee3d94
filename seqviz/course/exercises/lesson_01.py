"""Padding and masks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import Exercise, Mistake
from .cases import EVERY_TRAP, ODD_ROWS, Case
from .torch_cases import padded, real_steps, rnn, tensors, torch, with_lengths
from .wording import count, numbers, places, summed

cross_entropy = torch.nn.functional.cross_entropy


def _mask(lengths: Any) -> Any:
    return rnn.pad_sequence([lengths.new_ones(n, dtype=torch.bool) for n in lengths], True)


def _sum(x: Any, lengths: Any) -> Any:
    return (x * real_steps(x, lengths)[..., None]).sum(1)


def _loss_case(case: Case) -> dict[str, Any]:
    targets = padded(case, [(row % 4 + 1) * (row != 0) for row in case.ids()])
    classes = case.pick(5, 5, 6)
    logits = padded(case, case.noise(classes)) + torch.randn(*targets.shape, classes)
    return with_lengths(case, logits=logits, targets=targets)


def _losses(logits: Any, targets: Any, lengths: Any) -> Any:
    return cross_entropy(logits.mT, targets, reduction="none") * real_steps(targets, lengths)


def _mask_working(lengths: Any) -> Iterator[str]:
    yield f"The longest row has {count(int(lengths.max()), 'step')}: that is the width."
    for i, length in enumerate(lengths.tolist()):
        yield f"Row {i} has length {length}, so it is True at {places('step', range(length))}."


def _pad_left_working(rows: list[Any], value: int) -> Iterator[str]:
    width = max(map(len, rows))
    yield f"The longest row has {count(width, 'step')}: that is the width."
    for i, row in enumerate(rows):
        pads = [value] * (width - len(row))
        yield f"Row {i} is short by {len(pads)}, so it becomes {pads + row.tolist()}."


def _mean_working(x: Any, lengths: Any) -> Iterator[str]:
    for i, length in enumerate(lengths.tolist()):
        real = x[i, :length, 0]
        yield (
            f"Row {i} has {count(length, 'real step')}. In feature 0, its mean is "
            f"({summed(real)}) / {length} = {numbers(real.mean())}."
        )
    yield f"Each of the {x.shape[2]} features has a mean of its own, found in the same way."


def _loss_working(logits: Any, targets: Any, lengths: Any) -> Iterator[str]:
    losses, steps = _losses(logits, targets, lengths), int(lengths.sum())
    for i, length in enumerate(lengths.tolist()):
        yield (
            f"Row {i} has {count(length, 'real step')}. The targets "
            f"{numbers(targets[i, :length])} give the losses {numbers(losses[i, :length])}."
        )
    yield (
        f"Their sum, divided by the {count(steps, 'real step')} of the batch, is "
        f"{numbers(losses.sum())} / {steps} = {numbers(losses.sum() / steps)}."
    )


EXERCISES = {
    "mask": Exercise(
        given=with_lengths,
        solution=_mask,
        working=_mask_working,
        mistakes={
            "off-by-one": Mistake(
                lambda lengths: _mask(lengths + 1)[:, :-1],
                "Each short row has one True too many. Steps start at 0: compare with <, not <=.",
            ),
        },
    ),
    "pad_left": Exercise(
        given=lambda case: {"rows": tensors(case.ids()), "pad_value": case.pick(-1, -100, 7)},
        solution=lambda rows, value: rnn.pad_sequence(rows, True, value, "left"),
        working=_pad_left_working,
        forbidden=["pad_sequence", "pad_sequences", "to_tensor"],
        traps=ODD_ROWS,
        mistakes={
            "right-side": Mistake(
                lambda rows, value: rnn.pad_sequence(rows, True, value),
                "The padding is on the right. Each row should end in the last column.",
            ),
            "zeros": Mistake(
                lambda rows, value: rnn.pad_sequence(rows, True, 0, "left"),
                "The padding is in the right place, but it holds 0. Use pad_value.",
            ),
            "reversed": Mistake(
                lambda rows, value: rnn.pad_sequence(rows, True, value).flip(1),
                "The padding is on the left, but the tokens now run backwards: flipping a "
                "right-padded batch flips the sequences too.",
            ),
        },
    ),
    "mean": Exercise(
        given=lambda case: with_lengths(
            case, x=padded(case, case.steps(case.pick(4, 4, 5)), pad_value=5)
        ),
        solution=lambda x, lengths: _sum(x, lengths) / lengths.to(x.device)[:, None],
        working=_mean_working,
        traps=EVERY_TRAP,
        mistakes={
            "padding-summed": Mistake(
                lambda x, lengths: x.sum(1) / lengths[:, None],
                "You divide by the right number, but the sum still includes the padding, which "
                "is not zero here. Mask it out before you add.",
            ),
            "divided-by-width": Mistake(
                lambda x, lengths: _sum(x, lengths) / x.shape[1],
                "The padding is out of the sum, but you still divide by the number of columns. "
                "Divide each row by its own length.",
            ),
        },
    ),
    "loss": Exercise(
        given=_loss_case,
        solution=lambda *batch: _losses(*batch).sum() / batch[2].sum(),
        working=_loss_working,
        traps=EVERY_TRAP,
        mistakes={
            "divided-by-width": Mistake(
                lambda *batch: _losses(*batch).mean(),
                "The padded steps add nothing now, but they still count in the average, so more "
                "padding means a smaller loss. Divide by the number of real steps.",
            ),
            "mean-of-means": Mistake(
                lambda *batch: (_losses(*batch).sum(1) / batch[2]).mean(),
                "That gives each row the same weight. It is a fair loss and ignores the padding, "
                "but the exercise asks for each real step to have the same weight.",
            ),
        },
    ),
}
