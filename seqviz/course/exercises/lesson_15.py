"""Lengths through convolutions, and CTC."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import Exercise, Mistake
from .cases import NOISY_PADDING, ZEROS, Case
from .torch_cases import rnn, torch
from .wording import count, numbers, summed

Layers = list[tuple[int, int, int]]  # each one's kernel, stride and padding


def _lengths_case(case: Case) -> dict[str, Any]:
    first = case.pick((3, 2, 1), (3, 2, 0), (5, 1, 1), (4, 3, 2), (2, 2, 0))
    later = case.pick([], [], [(3, 2, 1)], [(2, 1, 0), (3, 3, 2)])
    return {"lengths": torch.tensor(case.lengths) + 6, "layers": [first, *later]}


def _run_alone(lengths: Any, layers: Layers) -> Any:
    rows = [torch.ones(1, length) for length in lengths.tolist()]
    for kernel, stride, padding in layers:
        rows = [torch.conv1d(row, torch.ones(1, 1, kernel), None, stride, padding) for row in rows]
    return lengths.new_tensor([row.shape[1] for row in rows])


def _divided(lengths: Any, layers: Layers) -> Any:
    for _, stride, _ in layers:
        lengths = lengths // stride
    return lengths


def _lengths_working(lengths: Any, layers: Layers) -> Iterator[str]:
    for i, (kernel, stride, padding) in enumerate(layers):
        padded = lengths + 2 * padding
        lengths = _run_alone(lengths, [layers[i]])
        yield (
            f"Layer {i} pads each end by {padding}, which gives {numbers(padded)} frames. Its "
            f"kernel of {kernel} can slide {numbers(padded - kernel)}. That is "
            f"{numbers(lengths - 1)} whole strides of {stride}, and with the first stop, "
            f"{numbers(lengths)} frames."
        )


def _normalise_case(case: Case) -> dict[str, Any]:
    features, rows = case.pick(2, 3), []
    for length in case.lengths:
        # All different within a feature, so that its standard deviation is not 0.
        values = [torch.randperm(length + 4)[: length + 1] for _ in range(features)]
        rows.append(torch.stack(values, dim=1) + (0.0 if ZEROS in case.traps else 1.0))
    x = rnn.pad_sequence(rows, True, 9 if NOISY_PADDING in case.traps else -2).mT
    return {"x": x, "counts": torch.tensor(case.lengths) + 1}


def _normalised(x: Any, counts: Any, correction: int = 0) -> Any:
    result = torch.zeros_like(x)
    for i, length in enumerate(counts.tolist()):
        deviation, mean = torch.std_mean(x[i, :, :length], 1, correction=correction, keepdim=True)
        result[i, :, :length] = (x[i, :, :length] - mean) / deviation
    return result


def _normalise_working(x: Any, counts: Any) -> Iterator[str]:
    for i, length in enumerate(counts.tolist()):
        real = x[i, 0, :length]
        squares = (real - real.mean()).square()
        yield (
            f"In row {i}, feature 0 is {numbers(x[i, 0])}. Its {length} real frames have the mean "
            f"{numbers(real.mean())}."
        )
        yield (
            f"    Their standard deviation is the root of ({summed(squares)}) / {length}, "
            f"which is {numbers(squares.mean().sqrt())}."
        )
        yield f"    So it becomes {numbers(_normalised(x, counts)[i, 0])}."
    yield f"Each of the {x.shape[1]} features is treated in the same way, by itself."


def _frames_case(case: Case) -> dict[str, Any]:
    rows = [torch.randint(1, 4, (length,)) for length in case.lengths]
    return {"targets": rnn.pad_sequence(rows, True), "lengths": torch.tensor(case.lengths)}


def _shortest_path(letters: list[int]) -> list[int]:
    path: list[int] = []
    for letter in letters:
        path += [0, letter] if path[-1:] == [letter] else [letter]
    return path


def _frames_needed(targets: Any, lengths: Any) -> Any:
    rows = zip(targets.tolist(), lengths.tolist(), strict=True)
    return lengths.new_tensor([len(_shortest_path(row[:length])) for row, length in rows])


def _frames_working(targets: Any, lengths: Any) -> Iterator[str]:
    for i, length in enumerate(lengths.tolist()):
        letters = targets[i, :length].tolist()
        path = _shortest_path(letters)
        yield (
            f"Row {i} is {letters}. With a blank, 0, between equal neighbours it is {path}: "
            f"{count(len(path), 'frame')}."
        )


EXERCISES = {
    "lengths": Exercise(
        given=_lengths_case,
        solution=_run_alone,
        working=_lengths_working,
        mistakes={
            "only-divided": Mistake(
                _divided, "Dividing by the stride leaves out the kernel and the padding."
            ),
            "first-layer": Mistake(
                lambda lengths, layers: _run_alone(lengths, layers[:1]),
                "Those are the lengths after the first layer. Each layer starts from the last.",
            ),
        },
    ),
    "normalise": Exercise(
        given=_normalise_case,
        solution=_normalised,
        working=_normalise_working,
        axes=["row", "feature", "frame"],
        traps=[ZEROS, NOISY_PADDING],
        mistakes={
            "padding-included": Mistake(
                lambda x, counts: _normalised(x, torch.full_like(counts, x.shape[2])),
                "You normalise over all the frames, the padding included.",
            ),
            "one-frame-fewer": Mistake(
                lambda x, counts: _normalised(x, counts, correction=1),
                "You divide the squared distances by one less than the number of frames, as "
                "torch's std does by default. The task asks for their mean.",
            ),
        },
    ),
    "frames": Exercise(
        given=_frames_case,
        solution=_frames_needed,
        working=_frames_working,
        mistakes={
            "repeats-forgotten": Mistake(
                lambda targets, lengths: lengths,
                "That is a frame for each letter. Two equal neighbours would then merge into one.",
            ),
            "padding-counted": Mistake(
                lambda targets, lengths: lengths + (targets.diff() == 0).sum(1),
                "Two pads in a row count as a repeat in your answer.",
            ),
        },
    ),
}
