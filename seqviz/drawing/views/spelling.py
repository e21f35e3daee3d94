"""The text that stands for a step."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ...core.frameworks import is_array, to_numpy
from ...core.reading import Step
from ...core.wording import brief, printable, shorten
from ..fonts import drawable

Vocab = Callable[[int], Any]
LONGEST_WORD = 12
# A byte-level tokenizer writes each visible byte as itself, and the others from U+0100 on.
_VISIBLE = [byte for byte in range(256) if chr(byte).isprintable() and byte != 32]
_BYTES = {chr(byte): byte for byte in _VISIBLE} | {
    chr(256 + n): byte for n, byte in enumerate(sorted({*range(256)} - {*_VISIBLE}))
}


def vocab_from(vocab: Any, keyword: str = "vocab") -> Vocab | None:
    """A lookup from id to text, which gives None for an id that it lacks."""
    if vocab is None:
        return None
    lookup = _lookup(vocab, keyword)

    @cache
    def first_tokens() -> list[str]:
        return [token for token in map(lookup, range(1024)) if isinstance(token, str)]

    def text(id_: int) -> Any:
        token = lookup(id_)
        if not isinstance(token, str):
            return token
        if byte := re.fullmatch("<0x([0-9A-F]{2})>", token):  # SentencePiece's fallback
            return bytes.fromhex(byte[1])
        in_bytes = not token.isascii() and set(token) <= _BYTES.keys()
        if in_bytes and _is_byte_level([token, *first_tokens()]):
            return bytes(_BYTES[character] for character in token)
        return token if token.startswith("<") else token.replace("▁", " ")

    return cache(text)


def _is_byte_level(tokens: list[str]) -> bool:
    """Ġ is such a vocabulary's space. As a letter, it stands alone among other scripts."""
    fitting = [token for token in tokens if set(token) <= _BYTES.keys()]
    spaced = [token for token in fitting if token.startswith("Ġ")]
    return bool(spaced) and (len(fitting) == len(tokens) or max(map(len, spaced)) > 1)


def _lookup(vocab: Any, keyword: str) -> Vocab:
    for listing in ("get_vocabulary", "get_itos"):  # Keras, torchtext
        if hasattr(vocab, listing):
            vocab = getattr(vocab, listing)()
    if isinstance(vocab, Mapping):
        if not all(isinstance(key, int | np.integer) for key in vocab):
            return {int(id_): token for token, id_ in _ids_by_token(vocab, keyword).items()}.get
        return vocab.get
    if isinstance(vocab, Sequence) or hasattr(vocab, "__array__"):
        tokens = to_numpy(vocab) if is_array(vocab) or hasattr(vocab, "iloc") else vocab
        return lambda id_: tokens[id_] if 0 <= id_ < len(tokens) else None
    methods = ("convert_ids_to_tokens", "id_to_token", "id_to_piece", "decode_single_token_bytes")
    lookup = next((getattr(vocab, name) for name in methods if hasattr(vocab, name)), vocab)
    if not callable(lookup):
        raise TypeError(
            f"{keyword} is {brief(vocab)}, but it must turn an id into a token.\n"
            "Pass a list, a dict, a function or a tokenizer."
        )

    def token(id_: int) -> Any:
        try:
            return lookup(id_) if id_ >= 0 else None
        except (LookupError, OverflowError):
            return None

    return token


def _ids_by_token(vocab: Mapping, keyword: str) -> Mapping:
    if not all(isinstance(id_, int | np.integer) for id_ in vocab.values()):
        raise TypeError(
            f"{keyword} is {brief(vocab)}, in which neither the keys nor the values are all ints.\n"
            "Map ids to tokens, or tokens to ids. JSON turns int keys into strings: int() them."
        )
    return vocab


def spell(
    step: Step | None,
    vocab: Vocab | None = None,
    *,
    as_shape: bool = False,
    longest: int = LONGEST_WORD,
) -> str:
    """A value, a few whole numbers, the first of many values, or a shape."""
    if step is None:
        return "None"
    size = math.prod(step.shape)
    few = size <= 3 and len(step.shape) == 1 and not any(isinstance(v, float) for v in step.first)
    if not size:
        return "[]"
    if len(step.shape) > 1 and (as_shape or size > 1):
        return "×".join(map(str, step.shape))
    texts = [spell_value(v, vocab, longest) for v in step.first[: size if few else 1]]
    if size == len(texts):
        return ",".join(texts)
    return f"{texts[0]}… of {size}" if as_shape else f"{texts[0]}…"


def spell_value(value: Any, vocab: Vocab | None = None, longest: int = LONGEST_WORD) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if vocab and type(value) is int and (token := vocab(value)) is not None:
        value = token if isinstance(token, bytes) else str(token)
    if isinstance(value, bytes):
        value = value[: 4 * longest + 4].decode(errors="backslashreplace")
    if isinstance(value, str):
        # Cut first, so that an escape is never cut in half.
        return drawable(shorten(value, longest).replace(" ", "␣")) or '""'
    if isinstance(value, float):
        return _number(value)
    return f"{value:.3g}" if isinstance(value, complex) else printable(str(value))


def _number(value: float) -> str:
    """
    >>> [_number(x) for x in (3.0, 0.25, 0.99999, 1234.56, 16777216.0, 1e-9)]
    ['3', '0.25', '1.0', '1234.6', '16777216', '1e-09']
    """
    if value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    text = f"{value:.3g}" if abs(value) >= 1 else f"{value:.2g}"
    looks_whole = text.lstrip("-").isdigit() or 100 <= abs(value) < 1e6
    return f"{value:.1f}" if looks_whole else text
