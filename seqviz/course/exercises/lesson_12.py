"""Subwords and chats."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, takewhile
from typing import Any

from . import Exercise, Mistake
from .cases import Case, Trap
from .torch_cases import torch
from .wording import count, numbers, places

START, END, USER, ASSISTANT, IGNORED = 1, 2, 3, 4, -100  # as in the lesson's tokenizer
MERGED_AT_START = Trap(
    "merged-at-start",
    "Your answer is right until a token holds both the end of the prompt and the start of the "
    "answer. That token must be trained, so ask where it ends.",
)
MERGED_AT_END = Trap(
    "merged-at-end",
    "Your answer is right until a token holds both the end of the answer and what follows. That "
    "token must be trained, so ask where it starts.",
)
MERGED = Trap(
    "merged", "Your answer is right until the prompt's last token merges with the answer."
)
MERGED_EARLIER = Trap(
    "merged-earlier",
    "Your answer is right until the lists differ before the prompt's last token. Only the first "
    "difference counts, whatever comes after it.",
)
CUT_SHORT = Trap(
    "cut-short",
    "Your answer is right until the chat is cut off in the assistant's turn. What is left of that "
    "turn is trained, though it has no </s>.",
)
PADDED = Trap(
    "padding-trained",
    "Your answer is right until the chat is padded with </s>. Only the first </s> after an "
    "<assistant> is trained.",
)
USER_TWICE = Trap(
    "turns-counted",
    "Your answer is right until the user has two turns in a row. Go by the <assistant> tokens.",
)


def _span_case(case: Case) -> dict[str, Any]:
    """A start token, and then a token for each length, of that many characters.

    The answer has at least one token before it, and one after it.
    """
    ends = [0, *accumulate(case.lengths)]
    first, last = sorted(case.rng().randint(2, len(ends) - 1, 2).tolist())
    answer_start, answer_end = ends[first - 1], ends[last]
    if MERGED_AT_START in case.traps:
        answer_start += 1
    if MERGED_AT_END in case.traps:
        answer_end -= 1
    return {
        "input_ids": torch.tensor([START, *range(11, 10 + len(ends))]),
        "starts": torch.tensor([0, *ends[:-1]]),
        "ends": torch.tensor(ends),
        "answer_start": answer_start,
        "answer_end": answer_end,
    }


def _in_span(starts: Any, ends: Any, answer_start: int, answer_end: int) -> Any:
    return ends.clamp(max=answer_end) > starts.clamp(min=answer_start)


def _span_labels(ids: Any, *span: Any) -> Any:
    return ids.where(_in_span(*span), IGNORED)


def _span_working(
    ids: Any, starts: Any, ends: Any, answer_start: int, answer_end: int
) -> Iterator[str]:
    yield f"The answer is {places('character', range(answer_start, answer_end))}."
    trained = _in_span(starts, ends, answer_start, answer_end).nonzero()[:, 0].tolist()
    for t in range(trained[0] - 1, min(trained[-1] + 2, len(ids))):
        held = places("character", range(starts[t], ends[t]))
        yield f"Token {t} holds {held}: {'trained' if t in trained else 'not trained'}."


def _border_case(case: Case) -> dict[str, Any]:
    """The first two lengths are those of the prompt and the answer."""
    prompt_ids, answer_ids = (row.tolist() for row in case.ids()[:2])
    text_ids = prompt_ids + answer_ids
    if MERGED in case.traps:
        text_ids[len(prompt_ids) - 1] = case.pick(5, 95)
    if MERGED_EARLIER in case.traps:
        text_ids[case.rng().randint(len(prompt_ids) - 1)] = case.pick(96, 6)
    return {"prompt_ids": prompt_ids, "text_ids": text_ids}


def _shared(prompt_ids: list[int], text_ids: list[int]) -> int:
    agree = (alone == whole for alone, whole in zip(prompt_ids, text_ids, strict=False))
    return sum(takewhile(bool, agree))


def _border_working(prompt_ids: list[int], text_ids: list[int]) -> Iterator[str]:
    shared = _shared(prompt_ids, text_ids)
    if shared:
        yield f"Both lists begin with {numbers(prompt_ids[:shared])}."
    if shared < len(prompt_ids):
        yield (
            f"At place {shared} the prompt has {prompt_ids[shared]}, and the text has "
            f"{text_ids[shared]}: the first difference."
        )
    else:
        yield "That is all of the prompt."
    yield f"So mask {count(shared, 'token')}."


def _chat_case(case: Case) -> dict[str, Any]:
    """A turn for each length, of that many words. The last turn is the assistant's."""
    input_ids = [START]
    for turns_left, words in zip(range(len(case.lengths), 0, -1), case.ids(), strict=True):
        input_ids += [ASSISTANT if turns_left % 2 else USER, *words.tolist(), END]
    if len(case.lengths) % 2:  # a chat opens with the user, and may end with the user
        input_ids[1:1] = [USER, 91, END]
        input_ids += [USER, 92, END]
    if USER_TWICE in case.traps:
        input_ids[1:1] = [USER, 93, END]
    if CUT_SHORT in case.traps:
        input_ids = input_ids[: _answers(input_ids)[-1][-1]]
    if PADDED in case.traps:
        input_ids += [END, END]
    return {"input_ids": input_ids}


def _answers(ids: list[int]) -> list[range]:
    """The places of each of the assistant's turns, with its end token if it has one."""
    starts = [t + 1 for t, token in enumerate(ids) if token == ASSISTANT]
    return [range(t, ids.index(END, t) + 1 if END in ids[t:] else len(ids)) for t in starts]


def _train_only(ids: list[int], turns: list[range]) -> list[int]:
    return [token if any(t in turn for turn in turns) else IGNORED for t, token in enumerate(ids)]


def _chat_working(ids: list[int]) -> Iterator[str]:
    for turn in _answers(ids):
        ending = f"the next </s> at {turn[-1]}" if ids[turn[-1]] == END else "no </s> follows"
        yield (
            f"<assistant> is at place {turn[0] - 1}, and {ending}: train {places('place', turn)}, "
            f"which is {numbers(ids[turn.start : turn.stop])}."
        )
    yield "Every other label is -100."


EXERCISES = {
    "span": Exercise(
        lengths=[[3, 4, 5], [4, 3, 3, 5], [5, 3, 4, 3, 6]],
        rows=(4, 7),
        steps=(3, 7),
        given=_span_case,
        solution=_span_labels,
        working=_span_working,
        traps=[MERGED_AT_START, MERGED_AT_END],
        mistakes={
            "runs-on": Mistake(
                lambda ids, starts, ends, start, end: ids.where(ends > start, IGNORED),
                "The answer's start is right, but the text after the answer is trained too.",
            ),
            "touching": Mistake(
                lambda ids, starts, ends, start, end: ids.where(
                    (ends >= start) & (starts <= end), IGNORED
                ),
                "A token that only touches the answer is trained. It holds none of its characters.",
            ),
        },
    ),
    "border": Exercise(
        lengths=[[3, 2], [2, 4], [5, 1], [4, 3]],
        rows=(2, 2),
        steps=(2, 9),
        given=_border_case,
        solution=_shared,
        working=_border_working,
        traps=[MERGED, MERGED_EARLIER],
        mistakes={
            "always-one-less": Mistake(
                lambda prompt_ids, _: len(prompt_ids) - 1,
                "You always leave out the prompt's last token, whether it has merged or not.",
            ),
        },
    ),
    "turns": Exercise(
        lengths=[[1, 3], [3, 1], [1, 2, 2, 1], [2, 1, 4]],
        steps=(1, 4),
        given=_chat_case,
        solution=lambda ids: _train_only(ids, _answers(ids)),
        working=_chat_working,
        traps=[CUT_SHORT, PADDED, USER_TWICE],
        mistakes={
            "end-not-trained": Mistake(
                lambda ids: _train_only([IGNORED if n == END else n for n in ids], _answers(ids)),
                "No </s> is trained, so the model would never end its turn.",
            ),
            "last-turn-only": Mistake(
                lambda ids: _train_only(ids, _answers(ids)[-1:]),
                "Only the assistant's last turn is trained. Train each of them.",
            ),
        },
    ),
}
