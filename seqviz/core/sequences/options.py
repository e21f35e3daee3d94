"""The keywords that say how to read a batch, validated."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ..frameworks import is_array, to_numpy
from ..wording import brief

IGNORED_LABEL = -100  # the default ignore_index of torch's losses
ROLES = ("values", "labels", "mask", "lengths", "positions", "loss_mask", "other")


class Specials(NamedTuple):
    """All that reading needs of a tokenizer, which is slow to ask."""

    pad: int | None
    eos: int | None
    mask: int | None


@dataclass(frozen=True, eq=False)
class ReadOptions:
    """The keywords that every public function shares."""

    mask: Any = None
    key_padding_mask: Any = None
    pad: Any = None
    side: Any = None
    batch_first: bool | None = None
    time_axis: int | None = None
    key: Any = None
    roles: Mapping[Any, str] | None = None
    documents: Any = None
    ignore_index: int | None = None
    vocab: Any = None  # a tokenizer knows the pad and end ids

    def __post_init__(self) -> None:
        if self.vocab is not None and not isinstance(self.vocab, Specials):
            ids = (getattr(self.vocab, f"{token}_token_id", None) for token in Specials._fields)
            known = (id_ if isinstance(id_, int) else None for id_ in ids)
            object.__setattr__(self, "vocab", Specials(*known))
        if self.side not in (None, "right", "left"):
            raise ValueError(
                f'side is {brief(self.side)}, but it must be "right" or "left".\n'
                'Keras calls them "post" and "pre".'
            )
        if not isinstance(self.batch_first, bool | np.bool_ | None):
            raise TypeError(f"batch_first is {brief(self.batch_first)}; pass True or False.")
        if not isinstance(self.time_axis, int | np.integer | None):
            raise TypeError(f"time_axis is {brief(self.time_axis)}; pass an axis number, like 2.")
        if not isinstance(self.ignore_index, int | np.integer | None):
            raise TypeError(
                f"ignore_index is {brief(self.ignore_index)}; pass the whole number that your "
                "loss skips, such as -100."
            )
        if self.roles is not None and not (
            isinstance(self.roles, Mapping)
            and all(isinstance(role, str) and role in ROLES for role in self.roles.values())
        ):
            raise ValueError(
                f"roles is {brief(self.roles)}, but it must be a dict from entries to roles, such "
                f'as {{"pos_ids": "other"}}.\nChoose each role from {", ".join(map(repr, ROLES))}.'
            )
        if self.mask is not None and self.key_padding_mask is not None:
            raise ValueError(
                "Both mask= and key_padding_mask= were given, and one is the inverse of the "
                "other.\nPass one: mask is True on real steps, key_padding_mask on padding."
            )
        if is_array(self.pad) and not len(self.pad.shape):
            object.__setattr__(self, "pad", to_numpy(self.pad).item())
        if not isinstance(self.pad, int | float | complex | str | bytes | None):
            raise TypeError(
                f"pad is {brief(self.pad)}, but it must be one number or string, such as 0."
            )

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> ReadOptions:
        """From the `locals()` of a public function, which spells its keywords out for `help`."""
        return cls(**{name: arguments.get(name) for name in cls.__dataclass_fields__})

    @property
    def has_mask(self) -> bool:
        return self.mask is not None or self.key_padding_mask is not None

    @property
    def has_axes(self) -> bool:
        return self.batch_first is not None or self.time_axis is not None

    @property
    def ignored(self) -> int:
        return IGNORED_LABEL if self.ignore_index is None else self.ignore_index

    def special(self, token: Literal["pad", "eos", "mask"]) -> int | None:
        """The id of one of the tokenizer's special tokens."""
        return getattr(self.vocab, token, None)
