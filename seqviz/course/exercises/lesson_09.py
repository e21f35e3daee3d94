"""Labels."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from . import Exercise, Mistake
from .cases import ZEROS, Case, Trap
from .torch_cases import rnn, tensors, torch
from .wording import count, numbers, places

cross_entropy = torch.nn.functional.cross_entropy
END, IGNORED = 1, -100  # the lesson's own, which an answer may use
PAD_IS_END = Trap(
    "end-not-trained",
    "Your answer is right until the pad is the end token. A value cannot say whether it is "
    "padding: only the mask can.",
)
LEFT_PADDING = Trap(
    "left-padding",
    "Your answer is right until the padding is on the left, where a prompt does not start in "
    "column 0. Count real tokens, not columns.",
)
EMPTY_ROW = Trap(
    "empty-row",
    "Your answer is right until a row trains nothing. Such a row must add 0 to the sum and 0 to "
    "the count. Its own mean is NaN, and so is 0 times that.",
)
WHOLE_TEXT = Trap(
    "first-label-counted",
    "Your answer is right until column 0 holds a label. Nothing comes before that token, so it is "
    "never trained, and must not be counted.",
)
_LENGTHS = [[3, 5], [6, 4, 3], [4, 7, 3, 6], [5, 8, 4], [4]]


def _prompt_lengths(case: Case) -> list[int]:
    if WHOLE_TEXT in case.traps:
        return [0] * len(case.lengths)
    return case.rng().randint(1, np.array(case.lengths) - 1).tolist()


def _conversations(case: Case) -> dict[str, Any]:
    rows = [torch.cat([row[:-1], torch.tensor([END])]) for row in tensors(case.ids())]
    side = "left" if LEFT_PADDING in case.traps else "right"
    return {
        "input_ids": rnn.pad_sequence(rows, True, END if PAD_IS_END in case.traps else 0, side),
        "attention_mask": rnn.pad_sequence([*map(torch.ones_like, rows)], True, 0, side),
        "prompt_lengths": torch.tensor(_prompt_lengths(case)),
    }


def _labels(ids: Any, mask: Any, prompt_lengths: Any) -> Any:
    return ids.where((mask.cumsum(1) > prompt_lengths[:, None]) & mask.bool(), IGNORED)


def _cut_case(case: Case) -> dict[str, Any]:
    return {"labels": _labels(*_conversations(case).values()), "max_length": case.pick(4, 3, 5, 9)}


def _pieces(case: Case) -> dict[str, Any]:
    labels = _labels(*_conversations(case).values())
    labels = labels.where(labels < 0, labels % 5)
    # Not in every case, or all the answers that give NaN would look alike.
    if EMPTY_ROW in case.traps and len(labels) > 1 and case.pick(True, False):
        labels[-1] = IGNORED
    return {
        "logits": [torch.tensor(row) for row in case.noise(case.pick(5, 5, 6))],
        "labels": [row[:length] for row, length in zip(labels, case.lengths, strict=True)],
    }


def _loss(logits: list[Any], labels: list[Any], shift: int = 1) -> Any:
    guesses = torch.cat([row[: len(row) - shift] for row in logits])
    return cross_entropy(guesses, torch.cat([row[shift:] for row in labels]))


def _mean_of_means(logits: list[Any], labels: list[Any], shift: int = 1) -> Any:
    return sum(_loss([x], [y], shift) for x, y in zip(logits, labels, strict=True)) / len(labels)


_NOT_SHIFTED = "Each step is scored against its own token, which teaches the model to copy."


def _labels_working(ids: Any, mask: Any, prompt_lengths: Any) -> Iterator[str]:
    for i, prompt in enumerate(prompt_lengths.tolist()):
        real = mask[i].nonzero()[:, 0]
        yield (
            f"Row {i} is real in {places('column', real)}. Its prompt takes "
            f"{places('column', real[:prompt])}, so it trains {numbers(ids[i, real[prompt:]])}."
        )
    yield f"Those ids stay in their own columns. Every other label is {IGNORED}."


def _count_working(labels: Any, max_length: int) -> Iterator[str]:
    kept = range(min(max_length, labels.shape[1]))
    yield f"The cut keeps {places('column', kept)}. Column 0 is never trained."
    for i, row in enumerate(labels):
        trained = [column for column in kept[1:] if row[column] != IGNORED]
        yield (
            f"From column 1 on, row {i} has a label other than {IGNORED} in "
            f"{places('column', trained)}: {count(len(trained), 'token')}."
        )


def _loss_working(logits: list[Any], labels: list[Any]) -> Iterator[str]:
    total, tokens = 0, 0
    for i, (guesses, answers) in enumerate(zip(logits, labels, strict=True)):
        steps = (answers[1:] != IGNORED).nonzero()[:, 0]
        if not len(steps):
            yield f"Row {i} trains nothing."
            continue
        losses = cross_entropy(guesses[steps], answers[steps + 1], reduction="none")
        yield f"Row {i} trains {count(len(steps), 'token')}, with the losses {numbers(losses)}."
        yield (
            f"    Its logits at {places('step', steps)} meet its labels at "
            f"{places('step', steps + 1)}."
        )
        total, tokens = total + losses.sum(), tokens + len(steps)
    yield (
        f"Their sum, divided by the {count(tokens, 'trained token')} of all the rows, is "
        f"{numbers(total)} / {tokens} = {numbers(total / tokens)}."
    )


EXERCISES = {
    "labels": Exercise(
        lengths=_LENGTHS,
        given=_conversations,
        solution=_labels,
        working=_labels_working,
        steps=(3, 9),
        traps=[PAD_IS_END, LEFT_PADDING, ZEROS],
        mistakes={
            "prompt-trained": Mistake(
                lambda ids, mask, n: _labels(ids, mask, 0 * n),
                "The padding is left out, but the prompts are still trained.",
            ),
            "padding-trained": Mistake(
                lambda ids, mask, n: _labels(ids, torch.ones_like(mask), n),
                "The prompts are left out, but the padding is trained. Find it by the mask.",
            ),
            "end-masked": Mistake(
                lambda ids, mask, n: _labels(ids, mask, n).where(ids != END, IGNORED),
                "The end token is not trained, so the model would never stop. Only the mask can "
                "tell it from padding.",
            ),
            "prompt-too-short": Mistake(
                lambda ids, mask, n: _labels(ids, mask, n - 1),
                "The last token of each prompt is trained. Mask all of the prompt's own columns.",
            ),
            "prompt-too-long": Mistake(
                lambda ids, mask, n: _labels(ids, mask, n + 1),
                "The first token of each answer is not trained. Mask only the prompt's columns.",
            ),
            "shifted": Mistake(
                lambda *batch: _labels(*batch).roll(-1, 1),
                "These labels are one step ahead. The loss shifts them, so that would be twice.",
            ),
        },
    ),
    "count": Exercise(
        lengths=_LENGTHS,
        given=_cut_case,
        solution=lambda labels, width: (labels[:, 1:width] != IGNORED).sum(1).tolist(),
        working=_count_working,
        steps=(3, 9),
        traps=[WHOLE_TEXT, ZEROS],
        mistakes={
            "not-cut": Mistake(
                lambda labels, _: (labels[:, 1:] != IGNORED).sum(1),
                "That is the count before the cut.",
            ),
            "cut-after-shift": Mistake(
                lambda labels, width: (labels[:, 1 : width + 1] != IGNORED).sum(1),
                "You keep one column too many. The batch is cut first, and shifted afterwards.",
            ),
        },
    ),
    "repair": Exercise(
        lengths=[[3, 6], *_LENGTHS[1:]],
        given=_pieces,
        solution=_loss,
        working=_loss_working,
        steps=(3, 9),
        traps=[EMPTY_ROW, WHOLE_TEXT],
        mistakes={
            "both-bugs": Mistake(
                partial(_mean_of_means, shift=0),
                f"{_NOT_SHIFTED} That is the first bug.",
            ),
            "not-shifted": Mistake(
                partial(_loss, shift=0), f"The weights are right. {_NOT_SHIFTED}"
            ),
            "mean-of-means": Mistake(
                _mean_of_means,
                "The shift is right. But each row weighs the same, however many tokens it "
                "trains. Sum the losses, and divide once, by the trained tokens of all the rows.",
            ),
        },
    ),
}
