"""The keywords that say how to read a batch, validated, with their arrays in NumPy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ..errors import MAX_CELLS, Fault, check_size
from ..frameworks import is_array, to_numpy
from ..roles import IGNORED_LABEL
from ..wording import brief, listed
from .nested import Walker, is_list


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
    def ignored(self) -> int:
        return IGNORED_LABEL if self.ignore_index is None else self.ignore_index

    def special(self, token: Literal["pad", "eos", "mask"]) -> int | None:
        """The id of one of the tokenizer's special tokens."""
        return getattr(self.vocab, token, None)


def numbers_from(value: Any, keyword: str) -> np.ndarray | None:
    """None if the value is not a rectangular block of numbers."""
    if isinstance(value, str | int):
        raise TypeError(
            f"{keyword} is {brief(value)}, which would name an entry, but the batch is not a "
            f"record (a dict or a tuple of entries).\nPass the {keyword} as a list or a tensor."
        )
    if not is_list(value) and not is_array(value):
        return None
    shape = Walker().shape(value, 0, 1)
    if np.prod(shape, dtype=float) > MAX_CELLS:
        check_size(shape[0], int(np.prod(shape[1:], dtype=float)))
    if is_list(value):
        value = [to_numpy(item) if is_array(item) else item for item in value]
    try:
        array = to_numpy(value)
    except ValueError:  # rows of different lengths
        return None
    return array if array.dtype.kind in "biuf" else None


def lengths_from(value: Any) -> np.ndarray:
    array = numbers_from(value, "lengths")
    if array is None or array.dtype == bool:
        raise TypeError(
            f"lengths is {brief(value)}, but it must hold one whole number for each row.\n"
            "Pass a list or a 1-D tensor such as [2, 4, 3]; a mask goes in mask=."
        )
    if array.ndim != 1:
        column = array.ndim and array.size == max(array.shape)
        raise Fault(
            "length-invalid",
            f"lengths has shape {array.shape}, but it must be 1-D, one number for each row.",
            "Flatten it: lengths.reshape(-1)."
            if column or not array.ndim
            else "If this is a mask, pass it as mask=.",
        )
    invalid = ~np.isfinite(array) | (array < 0) | (array != np.floor(array))
    if invalid.any():
        rows = np.flatnonzero(invalid)
        raise Fault(
            "length-invalid",
            f"lengths[{rows[0]}] is {array[rows[0]]:g}, but a length is a whole number, 0 or more."
            + also(rows),
            "Count the steps of each row. After downsampling, round as the layer does, with //.",
            rows,
        )
    return np.minimum(array.astype(np.float64), 2.0**62).astype(np.int64)


def mask_from(how: ReadOptions) -> np.ndarray:
    """True on real steps, whichever keyword brought it. Its shape is not checked here."""
    inverted = how.mask is None
    keyword, value = ("key_padding_mask", how.key_padding_mask) if inverted else ("mask", how.mask)
    array = numbers_from(value, keyword)
    if array is None:
        raise TypeError(
            f"{keyword} is {brief(value)}, but it must be a rectangular array of booleans, or of "
            "0 and 1.\nGive it the shape (batch, time), or pass lengths= instead."
        )
    if array.dtype != bool:
        # torch also takes a key_padding_mask to add to the scores: 0 or -inf.
        on = array == (-np.inf if inverted and np.isneginf(array).any() else 1)
        other = ~on & (array != 0)
        if other.any():
            raise Fault(
                "mask-invalid",
                f"{keyword} holds {array[other][0]:g}, but a mask holds only booleans, or 0 and 1.",
                "For a mask that is added to attention scores, pass mask=(additive == 0). "
                "For token ids, pass pad= instead.",
            )
        array = on
    return ~array if inverted else array


def also(rows: np.ndarray) -> str:
    return f" The same goes for rows {listed(rows[1:])}." if len(rows) > 1 else ""


def disagreement(counted: np.ndarray, lengths: np.ndarray) -> Fault | None:
    """Between a mask's counts of real steps and the lengths."""
    rows = np.flatnonzero(counted != lengths)
    if not len(rows):
        return None
    cause = "One of them is stale"
    if np.ptp(lengths) == 0 and lengths[0] >= counted.max():
        cause = "The lengths seem to count the padding, as a tokenizer's return_length does"
    return Fault(
        "mask-disagrees",
        f"The mask gives row {rows[0]} {counted[rows[0]]} real steps, but its length is "
        f"{lengths[rows[0]]}." + also(rows),
        f"{cause}: derive both from one source, as in lengths = mask.sum(1).",
        rows,
    )
