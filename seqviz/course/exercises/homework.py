"""The homework: a tagger, and a loader for fine-tuning. Its bugs are for the student to name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import Exercise
from .cases import TIES, ZEROS, Case, Trap
from .torch_cases import padded, real_steps, rnn, tensors, torch, with_lengths
from .wording import count, numbers

END, IGNORED, TAGS = 1, -100, 3  # the notebook's own
END_INSIDE = Trap(
    "end-inside", "Your answer is right until an example has an end token before its last one."
)


def _sentences_case(case: Case) -> dict[str, Any]:
    rng = case.rng()
    tags = [rng.randint(TAGS, size=length, dtype=np.int64) for length in case.lengths]
    return {"sentences": list(zip(tensors(case.ids()), tensors(tags), strict=True))}


def _collate_sentences(sentences: list[Any]) -> tuple[Any, Any, Any]:
    words, tags = map(list, zip(*sentences, strict=True))
    lengths = torch.tensor([len(row) for row in words])
    return rnn.pad_sequence(words, True), rnn.pad_sequence(tags, True, IGNORED), lengths


def _sentences_working(sentences: list[Any]) -> Iterator[str]:
    words, tags, lengths = _collate_sentences(sentences)
    for i, length in enumerate(lengths.tolist()):
        yield (
            f"Sentence {i} has {count(length, 'word')}. Padded, they are {numbers(words[i])}, "
            f"and their tags are {numbers(tags[i])}."
        )
    yield f"The loss skips a tag of {IGNORED}. It scores any other."


def _tagger_case(case: Case) -> dict[str, Any]:
    features, hidden = case.pick((4, 5), (2, 6))
    return with_lengths(
        case,
        embedding=torch.nn.Embedding(100, features),
        gru=torch.nn.GRU(features, hidden, bidirectional=True, batch_first=True),
        head=torch.nn.Linear(2 * hidden, TAGS),
        words=padded(case, case.ids()),
    )


def _alone(embedding: Any, gru: Any, head: Any, words: Any, lengths: Any) -> Any:
    rows = [embedding(row[:length]) for row, length in zip(words, lengths, strict=True)]
    return rnn.pad_sequence([head(gru(row + row.mean(dim=0))[0]) for row in rows], True)


def _on_real_words(answer: Any, *given: Any) -> Any:
    """The answer's scores, with zeros on the padding, where they do not matter."""
    scores, (*_, words, lengths) = answer(*given), given
    if isinstance(scores, torch.Tensor) and scores.shape == (*words.shape, TAGS):
        return scores.masked_fill(~real_steps(words, lengths)[:, :, None], 0)
    return scores


def _tagger_working(embedding: Any, gru: Any, head: Any, words: Any, lengths: Any) -> Iterator[str]:
    scores = _alone(embedding, gru, head, words, lengths)
    for i, length in enumerate(lengths.tolist()):
        topic = embedding(words[i, :length]).mean(dim=0)
        yield f"Sentence {i} alone is {numbers(words[i, :length])}."
        yield f"    Its topic, the mean of {count(length, 'vector')}, is {numbers(topic)}."
        yield f"    The GRU reads it forwards from step 0, and backwards from step {length - 1}."
        yield f"    The scores of its first word are then {numbers(scores[i, 0])}."
    yield "Scores on padding are not compared, and are drawn as 0."


def _batches_case(case: Case) -> dict[str, Any]:
    rng, size = case.rng(), case.pick(2, 2, 3)
    tags = [rng.randint(TAGS, size=length, dtype=np.int64) for length in case.lengths]
    batches = []
    for start in range(0, len(tags), size):
        wanted = rnn.pad_sequence(tensors(tags[start : start + size]), True, IGNORED)
        guesses = torch.randint(TAGS, wanted.shape)
        lucky = (torch.rand(wanted.shape) < 0.5) & (wanted != IGNORED)
        batches.append((wanted.where(lucky, guesses), wanted))
    return {"batches": batches}


def _accuracy(batches: list[Any]) -> float:
    predicted, tags = (np.concatenate(part, axis=None) for part in zip(*batches, strict=True))
    return float(np.mean((predicted == tags)[tags != IGNORED]))


def _accuracy_working(batches: list[Any]) -> Iterator[str]:
    right, words = 0, 0
    for i, (predicted, tags) in enumerate(batches):
        hits, real = int((predicted == tags).sum()), int((tags != IGNORED).sum())
        yield f"Batch {i} predicts {numbers(predicted)}, for the tags {numbers(tags)}."
        yield f"    It has {count(real, 'real word')}, and gets {hits} right."
        right, words = right + hits, words + real
    yield f"Of all the words, that is {right} / {words} = {numbers(right / words)}."


def _example_case(case: Case) -> dict[str, Any]:
    prompt, answer = (row.tolist() for row in case.ids()[:2])
    room = case.pick(9, 2, 1, 3)  # for the prompt
    return {"prompt": prompt, "answer": answer, "max_length": room + len(answer) + 1}


def _encode(prompt: list[int], answer: list[int], max_length: int) -> tuple[list[int], list[int]]:
    trained = [*answer, END]
    kept = prompt[-(max_length - len(trained)) :]
    return kept + trained, [IGNORED] * len(kept) + trained


def _encode_working(prompt: list[int], answer: list[int], max_length: int) -> Iterator[str]:
    ids, labels = _encode(prompt, answer, max_length)
    total = len(prompt) + len(answer) + 1
    yield f"Prompt, answer and end token make {len(prompt)} + {len(answer)} + 1 = {total} tokens."
    if total > max_length:
        yield f"That is {total - max_length} too many, so the prompt loses its start: {ids}."
    else:
        yield f"They fit in {max_length}: {ids}."
    yield f"Each token of the answer, and the end token, is the label in its own column: {labels}."


def _sampler_case(case: Case) -> dict[str, Any]:
    return {"lengths": case.lengths, "batch_size": case.pick(2, 3, 2, 4, 1)}


def _by_length(lengths: list[int], batch_size: int) -> list[list[int]]:
    order = np.argsort(lengths, kind="stable").tolist()
    return list(torch.utils.data.BatchSampler(order, batch_size, drop_last=False))


def _sampler_working(lengths: list[int], batch_size: int) -> Iterator[str]:
    yield f"Shortest first, the lengths are {sorted(lengths)}."
    for i, batch in enumerate(_by_length(lengths, batch_size)):
        yield f"Batch {i} takes the examples {batch}, of the lengths {[lengths[j] for j in batch]}."
    yield "Every example is in exactly one batch."


def _examples_case(case: Case) -> dict[str, Any]:
    rng, examples = case.rng(), []
    for row in case.ids():
        if END_INSIDE in case.traps:
            row[rng.randint(len(row) - 1)] = END
        border = rng.randint(1, len(row))
        examples.append(_encode(row[:border].tolist(), row[border:-1].tolist(), len(row)))
    return {"examples": examples}


def _collate_examples(examples: list[Any]) -> dict[str, Any]:
    ids, labels = ([*map(torch.tensor, part)] for part in zip(*examples, strict=True))
    return {
        "input_ids": rnn.pad_sequence(ids, True, END),
        "attention_mask": rnn.pad_sequence([*map(torch.ones_like, ids)], True),
        "labels": rnn.pad_sequence(labels, True, IGNORED),
    }


def _examples_working(examples: list[Any]) -> Iterator[str]:
    width = max(len(ids) for ids, _ in examples)
    for i, (ids, labels) in enumerate(examples):
        pads = width - len(ids)
        yield f"Example {i} has {count(len(ids), 'real token')}, and gets {count(pads, 'pad')}."
        yield f"    It reads all of {ids}, and keeps the labels {labels}."
    yield f"A pad has the id {END}, as the end token has. Its mask is 0, and its label {IGNORED}."


EXERCISES = {
    "collate_sentences": Exercise(
        given=_sentences_case,
        solution=_collate_sentences,
        working=_sentences_working,
        parts=["words", "tags", "lengths"],
        traps=[ZEROS, TIES],
    ),
    "tag_scores": Exercise(
        given=_tagger_case,
        call=_on_real_words,
        solution=_alone,
        working=_tagger_working,
        lengths=[[1, 3], [3, 1], [2, 1, 4], [2, 5, 1, 4], [3]],
        random_cases=6,
        traps=[ZEROS, TIES],
    ),
    "accuracy": Exercise(
        given=_batches_case, solution=_accuracy, working=_accuracy_working, rows=(2, 7), traps=[]
    ),
    "encode": Exercise(
        given=_example_case,
        solution=_encode,
        working=_encode_working,
        parts=["ids", "labels"],
        lengths=[[3, 2], [4, 1], [2, 3], [5, 2], [1, 1]],
        rows=(2, 2),
        traps=[ZEROS],
    ),
    "batches_by_length": Exercise(
        given=_sampler_case, solution=_by_length, working=_sampler_working, rows=(2, 8)
    ),
    "collate_examples": Exercise(
        given=_examples_case,
        solution=_collate_examples,
        working=_examples_working,
        lengths=[[3, 5], [6, 4, 3], [4, 7, 3, 6], [4]],
        steps=(2, 9),
        traps=[END_INSIDE, ZEROS, TIES],
    ),
}
