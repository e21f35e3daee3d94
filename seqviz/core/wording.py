"""Put numbers, lists and users' text into the words of a message."""

from __future__ import annotations

import reprlib
import textwrap
from collections.abc import Container


def printable(text: str, undrawable: Container[str] = ()) -> str:
    r"""Spell out what would be invisible or would move the cursor.

    >>> print(printable("a\tb\u202e"))
    a\tb\u202e
    """
    if text.isprintable() and not undrawable:
        return text
    return "".join(c if c.isprintable() and c not in undrawable else ascii(c)[1:-1] for c in text)


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def listed(values: object, most: int = 12) -> str:
    """A list or array as Python writes a list, saying how much of a long one is left out."""
    total = len(values)  # type: ignore[arg-type]
    head = ", ".join(str(value) for value in values[:most])  # type: ignore[index]
    return f"[{head}]" if total <= most else f"[{head}, … {total - most:,} more]"


def brief(value: object) -> str:
    """A value as an error may repeat it, however large it is."""
    return printable(shorten(" ".join(reprlib.repr(value).split()), 80))


def wrapped(text: str) -> str:
    """For a notebook, which would break lines mid-word. Code, indented by four, stays whole."""

    def fill(line: str) -> str:
        indent = line[: len(line) - len(line.lstrip())]
        if len(indent) >= 4:
            return line
        return textwrap.fill(line, 88, subsequent_indent=indent, break_on_hyphens=False)

    return "\n".join(map(fill, text.split("\n")))
