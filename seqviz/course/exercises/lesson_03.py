"""RNN outputs."""

from __future__ import annotations

from typing import Any

from . import Exercise, Mistake
from .cases import EVERY_TRAP, Case
from .torch_cases import padded, rnn, torch, with_lengths


def _gru(hidden: int, layers: int) -> Any:
    return torch.nn.GRU(3, hidden, num_layers=layers, bidirectional=True, batch_first=True)


def _states_case(case: Case) -> dict[str, Any]:
    return {"h_n": _gru(3, case.pick(2, 3))(padded(case, case.noise(3)))[1].detach()}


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

EXERCISES = {
    "predict": Exercise(
        predict=True,
        lengths=[[2, 7, 4, 1, 3]],
        given=lambda case: {"gru": _gru(8, layers=2), "input_shape": (5, 7, 3)},
        solution=lambda gru, shape: list(gru(torch.zeros(shape))[1].shape),
        mistakes={
            "batch-first": Mistake("reordered", "Does batch_first apply to h_n?"),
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
        given=lambda case: with_lengths(case, out=padded(case, case.steps(2))),
        solution=lambda out, lengths: torch.stack(
            [row[-1] for row in rnn.unpad_sequence(out, lengths, batch_first=True)]
        ),
        traps=EVERY_TRAP,
        mistakes={
            "last-column": Mistake(lambda out, lengths: out[:, -1], _LAST_COLUMN),
            "off-by-one": Mistake(
                lambda out, lengths: out[torch.arange(len(out)), lengths],
                "That is one step too far, and for the longest row it raises an IndexError. A "
                "row of length 3 ends at step 2.",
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
        traps=EVERY_TRAP,
        mistakes={
            "still-sorted": Mistake("still-sorted", "One bug down, and one to go."),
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
