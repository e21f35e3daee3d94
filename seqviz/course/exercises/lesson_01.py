"""Padding and masks."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.optional import require
from . import Exercise, Mistake, token_rows

torch = require("torch")
pad_sequence = torch.nn.utils.rnn.pad_sequence
cross_entropy = torch.nn.functional.cross_entropy


def _mask(lengths: Any) -> Any:
    return pad_sequence([torch.ones(n, dtype=torch.bool) for n in lengths], batch_first=True)


def _pad(rows: list[Any], pad_value: int, side: str = "left") -> Any:
    return pad_sequence(rows, batch_first=True, padding_value=pad_value, padding_side=side)


def _rows_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    rows = [torch.from_numpy(row) for row in token_rows(lengths, rng)]
    return {"rows": rows, "pad_value": int(rng.choice([-1, -100]))}


def _features_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    x = torch.randint(1, 10, (len(lengths), max(lengths), 2)).float()
    return {"x": x, "lengths": torch.tensor(lengths)}


def _loss_case(lengths: list[int], rng: np.random.RandomState) -> dict[str, Any]:
    targets = torch.randint(1, 5, (len(lengths), max(lengths))) * _mask(lengths)
    targets[np.argmax(lengths), 0] = 0
    logits = torch.randn(*targets.shape, 5)
    return {"logits": logits, "targets": targets, "lengths": torch.tensor(lengths)}


def _row_losses(logits: Any, targets: Any, lengths: Any) -> list[Any]:
    rows = zip(logits, targets, lengths, strict=True)
    return [cross_entropy(row[:n], wanted[:n], reduction="none") for row, wanted, n in rows]


def _sum_where(x: Any, mask: Any) -> Any:
    return (x * mask[..., None]).sum(1)


EXERCISES = {
    "mask": Exercise(
        case=lambda lengths, rng: {"lengths": torch.tensor(lengths)},
        solution=_mask,
        mistakes={
            "inverted": Mistake(
                lambda lengths: ~_mask(lengths),
                "Your mask is inverted: True on the padding. Some torch layers do want that, as "
                "key_padding_mask, but here True means a real step.",
            ),
            "off-by-one": Mistake(
                lambda lengths: _mask(lengths + 1)[:, :-1],
                "Each short row has one True too many. Steps start at 0, so a row of length 2 "
                "has steps 0 and 1: compare with <, not <=.",
            ),
            "time-first": Mistake(
                lambda lengths: _mask(lengths).T,
                "That is the right mask with time first. Return (batch, time).",
            ),
        },
    ),
    "pad_left": Exercise(
        case=_rows_case,
        solution=_pad,
        mistakes={
            "right-side": Mistake(
                lambda rows, value: _pad(rows, value, "right"),
                "Your padding is on the right. Each row should end in the last column.",
            ),
            "reversed": Mistake(
                lambda rows, value: _pad(rows, value, "right").flip(1),
                "The padding is on the left, but the tokens now run backwards: flipping a "
                "right-padded batch flips the sequences too.",
            ),
            "zeros": Mistake(
                lambda rows, value: _pad(rows, 0),
                "The tokens are in the right places, but the padding is 0. Use pad_value.",
            ),
        },
    ),
    "mean": Exercise(
        case=_features_case,
        solution=lambda x, lengths: torch.stack(
            [row[:n].mean(0) for row, n in zip(x, lengths, strict=True)]
        ),
        mistakes={
            "padding-counted": Mistake(
                lambda x, lengths: x.mean(1),
                "This averages over every column, padding included, so only the longest rows "
                "come out right.",
            ),
            "padding-summed": Mistake(
                lambda x, lengths: x.sum(1) / lengths[:, None],
                "You divide by the right number, but the sum still includes the padding, which "
                "is not zero here. Mask it out before you add.",
            ),
            "divided-by-width": Mistake(
                lambda x, lengths: _sum_where(x, _mask(lengths)) / x.shape[1],
                "The padding is out of the sum, but you still divide by the number of columns. "
                "Divide each row by its own length.",
            ),
            "inverted": Mistake(
                lambda x, lengths: _sum_where(x, ~_mask(lengths)) / lengths[:, None],
                "Your mask is inverted: you keep the padding and drop the real steps.",
            ),
        },
    ),
    "loss": Exercise(
        case=_loss_case,
        solution=lambda *batch: torch.cat(_row_losses(*batch)).mean(),
        mistakes={
            "padding-counted": Mistake(
                lambda logits, targets, _: cross_entropy(logits.transpose(1, 2), targets),
                "This loss also scores the padded steps, as if their right answer were class 0.",
            ),
            "real-zeros-ignored": Mistake(
                lambda logits, targets, _: cross_entropy(
                    logits[targets != 0], targets[targets != 0]
                ),
                "You skip every target that is 0, but here 0 is also a real class. Only the "
                "lengths say which steps are padding.",
            ),
            "divided-by-width": Mistake(
                lambda *batch: torch.cat(_row_losses(*batch)).sum() / batch[1].numel(),
                "The padded steps add nothing now, but they still count in the average, so more "
                "padding means a smaller loss. Divide by the number of real steps.",
            ),
            "mean-of-means": Mistake(
                lambda *batch: torch.stack([row.mean() for row in _row_losses(*batch)]).mean(),
                "That gives each row the same weight. It is a fair loss and ignores the padding, "
                "but the exercise asks for each real step to have the same weight.",
            ),
        },
    ),
}
