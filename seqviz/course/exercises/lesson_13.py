"""Generation."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from . import Exercise, Mistake
from .cases import Case, Trap
from .torch_cases import rnn, tensors, torch
from .wording import count, numbers, places

PAD, END = 0, 1  # the lesson's own
END_IN_PROMPT = Trap(
    "end-in-prompt",
    "Your answer is right until a prompt holds an end token. Cut the prompt off before you look "
    "for one.",
)
NO_END = Trap(
    "no-end",
    "Your answer is right until a reply has no end token. Such a reply is kept whole.",
)
ENDS_TWICE = Trap(
    "last-end",
    "Your answer is right until a row writes a second end token. A reply stops at the first.",
)


def _left_padded(rows: list[Any]) -> Any:
    return rnn.pad_sequence(rows, batch_first=True, padding_side="left")


def _attention_mask(case: Case, more: int = 0) -> Any:
    return _left_padded([torch.ones(length + more, dtype=torch.int64) for length in case.lengths])


def _grown(mask: Any) -> Any:
    return torch.cat([mask, torch.ones_like(mask[:, :1])], dim=1)


def _step_working(mask: Any) -> Iterator[str]:
    for i, (row, grown) in enumerate(zip(mask, _grown(mask), strict=True)):
        real = int(row.sum())
        yield (
            f"Row {i} has {count(real, 'real token')}, at {places('position', range(real))}. The "
            f"new one gets position {real}, and the mask becomes {numbers(grown)}."
        )


def _cache_case(case: Case) -> dict[str, Any]:
    queries = case.pick(2, 3, 1)
    return {"attention_mask": _attention_mask(case, more=queries), "queries": queries}


def _triangle(mask: Any, queries: int, cached: int) -> Any:
    """The real keys, for queries that come after `cached` columns."""
    return mask.bool()[:, None, :].expand(-1, queries, -1).tril(cached)


def _cache_mask(mask: Any, queries: int) -> Any:
    return _triangle(mask, queries, mask.shape[1] - queries)


def _cache_working(mask: Any, queries: int) -> Iterator[str]:
    width = mask.shape[1]
    new = places("column", range(width - queries, width))
    yield f"The keys are all {width} columns. New in this call: {new}."
    for i, lines in enumerate(_cache_mask(mask, queries)):
        seen = [f"query {q} sees {places('key', row.nonzero())}" for q, row in enumerate(lines)]
        yield f"Row {i} has {count(int((mask[i] == 0).sum()), 'pad')}: {', '.join(seen)}."


def _finish_case(case: Case) -> dict[str, Any]:
    """In turn, a row that goes on, ends now, has ended, and has ended but picks the end again."""
    kinds = torch.arange(case.seed, case.seed + len(case.lengths)) % 4
    words = torch.tensor([row[-1] for row in case.ids()])
    return {"chosen": words.masked_fill(kinds % 2 == 1, END), "finished": kinds >= 2}


def _advance(chosen: Any, finished: Any) -> tuple[Any, Any]:
    return torch.where(finished, PAD, chosen), torch.where(chosen == END, True, finished)


def _finish_working(chosen: Any, finished: Any) -> Iterator[str]:
    for i, token in enumerate(chosen.tolist()):
        if finished[i]:
            yield f"Row {i} had finished: it appends the pad in place of {token}, and stays so."
        elif token == END:
            yield f"Row {i} picks the end token: it appends {token}, and has now finished."
        else:
            yield f"Row {i} picks {token}: it appends that, and goes on."


def _output_case(case: Case) -> dict[str, Any]:
    prompts, rows, new = tensors(case.ids()), len(case.lengths), case.pick(3, 4, 5)
    written = torch.arange(2, 2 + new).repeat(rows, 1) + 100 * torch.arange(1, rows + 1)[:, None]
    written[range(rows), (case.seed + 1 + torch.arange(rows)) % new] = END
    if ENDS_TWICE in case.traps:
        written[:, -1] = END
    if NO_END in case.traps:
        written[-1] = torch.arange(2, 2 + new)
    if END_IN_PROMPT in case.traps:
        prompts[0][0] = END
    output = torch.cat([_left_padded(prompts), written], dim=1)
    return {"output": output, "prompt_mask": _attention_mask(case)}


def _before_end(tokens: Any) -> list[int]:
    return list(takewhile(lambda token: token != END, tokens.tolist()))


def _replies_working(output: Any, prompt_mask: Any) -> Iterator[str]:
    width = prompt_mask.shape[1]
    yield f"The prompts are {count(width, 'column')} wide, so every reply starts at column {width}."
    for i, written in enumerate(output[:, width:]):
        if END in written:
            kept = f"Before its first end token comes {numbers(_before_end(written))}."
        else:
            kept = "It has no end token, so all of it stays."
        yield f"Row {i} wrote {numbers(written)}. {kept}"


EXERCISES = {
    "step": Exercise(
        given=lambda case: {"attention_mask": _attention_mask(case)},
        solution=lambda mask: (_grown(mask), _grown(mask).cumsum(dim=1)[:, -1:] - 1),
        working=_step_working,
        parts=["attention_mask", "position_ids"],
        traps=(),
        mistakes={
            "by-column": Mistake(
                lambda mask: (_grown(mask), torch.full((len(mask), 1), mask.shape[1])),
                "The mask is right, but the position is the column, which counts the pads.",
            ),
            "counts-itself": Mistake(
                lambda mask: (_grown(mask), _grown(mask).sum(dim=1, keepdim=True)),
                "The mask is right, but the new token counts itself. Positions start at 0.",
            ),
        },
    ),
    "mask": Exercise(
        lengths=[[1, 2], [2, 1], [3, 1, 2], [1, 4, 2], [2]],
        steps=(1, 6),
        given=_cache_case,
        solution=_cache_mask,
        working=_cache_working,
        axes=["row", "query", "key"],
        traps=(),
        mistakes={
            "top-left": Mistake(
                lambda mask, queries: _triangle(mask, queries, 0),
                "Your triangle starts at the top left, as that of is_causal does. The queries are "
                "the last columns, so it must end at the bottom right.",
            ),
            "sees-padding": Mistake(
                lambda mask, queries: _cache_mask(torch.ones_like(mask), queries),
                "The triangle is in its place, but the queries see the pads in the cache.",
            ),
        },
    ),
    "finish": Exercise(
        given=_finish_case,
        solution=_advance,
        working=_finish_working,
        parts=["ids", "finished"],
        traps=(),
        mistakes={
            "end-not-written": Mistake(
                lambda chosen, finished: _advance(chosen, finished | (chosen == END)),
                "A row that picks the end token gets a pad in its place. It must write that token.",
            ),
            "starts-again": Mistake(
                lambda chosen, finished: (_advance(chosen, finished)[0], chosen == END),
                "A row that had finished starts again when it picks another word.",
            ),
        },
    ),
    "replies": Exercise(
        given=_output_case,
        solution=lambda output, mask: [_before_end(row) for row in output[:, mask.shape[1] :]],
        working=_replies_working,
        traps=[END_IN_PROMPT, NO_END, ENDS_TWICE],
        mistakes={
            "cut-at-length": Mistake(
                lambda output, mask: [
                    _before_end(row[n:]) for row, n in zip(output, mask.sum(dim=1), strict=True)
                ],
                "You cut each row at its prompt's length, but its pads come first. Every prompt "
                "ends at the batch's width.",
            ),
        },
    ),
}
