"""RNN outputs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import Exercise, Mistake
from .cases import EVERY_TRAP, Case
from .torch_cases import padded, rnn, torch, with_lengths
from .wording import count, numbers


def _gru(hidden: int, layers: int) -> Any:
    return torch.nn.GRU(3, hidden, num_layers=layers, bidirectional=True, batch_first=True)


def _states_case(case: Case) -> dict[str, Any]:
    gru = _gru(hidden=case.pick(3, 3, 4), layers=case.pick(2, 3))
    return {"h_n": gru(padded(case, case.noise(3)))[1].detach()}


def _top_layer(h_n: Any) -> Any:
    forward, backward = h_n.unflatten(0, (-1, 2))[-1]
    return torch.cat([forward, backward], dim=1)


def _encoder_case(case: Case) -> dict[str, Any]:
    gru = torch.nn.GRU(3, 5, batch_first=True)
    return with_lengths(case, gru=gru, x=padded(case, case.noise(3)))


def _alone(gru: Any, x: Any, lengths: Any) -> Any:
    return torch.stack([gru(row[:n])[0][-1] for row, n in zip(x, lengths, strict=True)])


def _last_column(gru: Any, x: Any, lengths: Any) -> Any:
    return _alone(gru, x, lengths) * (lengths == lengths.max())[:, None]


def _order(lengths: Any) -> Any:
    return lengths.argsort(descending=True)


_LAST_COLUMN = "You read the last column, which is padding for every row but the longest."


def _shape_case(case: Case) -> dict[str, Any]:
    gru = _gru(hidden=case.pick(8, 4), layers=case.pick(2, 3))
    return {"gru": gru, "input_shape": (len(case.lengths), max(case.lengths), 3)}


def _shape_working(gru: Any, input_shape: tuple[int, ...]) -> Iterator[str]:
    states, rows, hidden = gru(torch.zeros(input_shape))[1].shape
    yield f"{count(gru.num_layers, 'layer')} in 2 directions leave {states} final states."
    yield f"Each has {count(hidden, 'number')} for each of the {count(rows, 'row')}."
    yield f"The states come first, whatever batch_first says: {[states, rows, hidden]}."


def _last_step_working(out: Any, lengths: Any) -> Iterator[str]:
    for i, length in enumerate(lengths.tolist()):
        yield (
            f"Row {i} has length {length}, so its last real step is step {length - 1}: "
            f"{numbers(out[i, length - 1])}."
        )


def _directions_working(h_n: Any) -> Iterator[str]:
    layers = len(h_n) // 2
    for layer in range(layers):
        yield f"Layer {layer} leaves h_n[{2 * layer}] forward, and h_n[{2 * layer + 1}] backward."
    yield f"The top layer is layer {layers - 1}. Join its two states, row by row:"
    for i in range(h_n.shape[1]):
        yield f"Row {i} is {numbers(h_n[-2, i])}, and then {numbers(h_n[-1, i])}."


def _encoder_working(gru: Any, x: Any, lengths: Any) -> Iterator[str]:
    for i, state in enumerate(_alone(gru, x, lengths)):
        yield f"Row {i} of x ends at step {lengths[i] - 1}, in the state {numbers(state)}."
    yield "The result holds those states, in the order of x."


EXERCISES = {
    "predict": Exercise(
        predict=True,
        lengths=[[2, 7, 4, 1, 3], [9, 5]],
        given=_shape_case,
        solution=lambda gru, shape: list(gru(torch.zeros(shape))[1].shape),
        working=_shape_working,
        mistakes={
            "batch-first": Mistake(
                lambda gru, shape: [shape[0], 2 * gru.num_layers, gru.hidden_size],
                "Those are the right sizes, in another order. Does batch_first apply to h_n?",
            ),
            "one-factor": Mistake(
                lambda gru, shape: [2, shape[0], gru.hidden_size],
                "There is a final state for each layer and each direction: multiply the two.",
            ),
            "output": Mistake(
                lambda gru, shape: list(gru(torch.zeros(shape))[0].shape),
                "That is the shape of out. h_n holds final states only, so it has no time axis.",
            ),
        },
    ),
    "last_step": Exercise(
        given=lambda case: with_lengths(case, out=padded(case, case.steps(case.pick(2, 2, 5)))),
        solution=lambda out, lengths: torch.stack(
            [row[-1] for row in rnn.unpad_sequence(out, lengths, batch_first=True)]
        ),
        working=_last_step_working,
        traps=EVERY_TRAP,
        mistakes={
            "last-column": Mistake(lambda out, lengths: out[:, -1], _LAST_COLUMN),
            "off-by-one": Mistake(
                lambda out, lengths: out[torch.arange(len(out)), lengths],
                "That is one step too far, and for the longest row it raises an IndexError.",
            ),
            "every-pair": Mistake(
                lambda out, lengths: out[:, lengths - 1],
                "With a colon for the rows, you get every row at every row's last step. Give a "
                "tensor of row numbers instead, so that rows and steps are paired.",
            ),
        },
    ),
    "both_directions": Exercise(
        given=_states_case,
        solution=_top_layer,
        working=_directions_working,
        traps=[],
        mistakes={
            "first-layer": Mistake(
                lambda h_n: _top_layer(h_n[:2]),
                "Those are the two directions of the first layer. The top layer is at the end.",
            ),
            "backward-only": Mistake(
                lambda h_n: h_n[-1],
                "h_n[-1] is only the backward direction. The forward one comes just before it.",
            ),
            "swapped": Mistake(
                lambda h_n: _top_layer(h_n[[-1, -2]]),
                "The halves are swapped. Forward is h_n[-2], and comes first.",
            ),
            "reshaped": Mistake(
                lambda h_n: h_n[-2:].reshape(h_n.shape[1], -1),
                "The shape is right, but reshape does not move axes: it has joined the states of "
                "different rows. Use torch.cat, or transpose before you reshape.",
            ),
        },
    ),
    "repair": Exercise(
        given=_encoder_case,
        solution=_alone,
        working=_encoder_working,
        traps=EVERY_TRAP,
        mistakes={
            "still-sorted": Mistake(
                lambda gru, x, lengths: _alone(gru, x, lengths)[_order(lengths)],
                "One bug down: every state is right. But the rows are still sorted by length.",
            ),
            "both-bugs": Mistake(
                lambda gru, x, lengths: _last_column(gru, x, lengths)[_order(lengths)],
                "Both bugs are still there. Ask of the result: which step is it, and whose?",
            ),
            "last-column": Mistake(
                _last_column, f"One bug down: the rows are in the right order. {_LAST_COLUMN}"
            ),
            "permutation": Mistake(
                lambda gru, x, lengths: _alone(gru, x, lengths)[_order(lengths)][_order(lengths)],
                "You unsort with the permutation itself, which sorts a second time. Use its "
                "inverse, order.argsort().",
            ),
            "not-packed": Mistake(
                lambda gru, x, lengths: gru(x)[1][-1],
                "Without packing, the GRU runs on through the padding, so its final state is "
                "wrong for every row but the longest.",
            ),
        },
    ),
}
