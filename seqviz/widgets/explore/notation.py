"""Rows as people type them, one on each line, and back to text."""

from __future__ import annotations

import ast
import re
import unicodedata
from typing import NamedTuple

from ...core.wording import brief, count

MAX_ROWS, MAX_STEPS, MAX_CHARACTERS = 32, 48, 20_000
UNITS = ("auto", "letters", "words", "numbers")
Value = str | int | float
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_LARGEST = 2**53  # pad_sequence takes its pad value as a double


class TypedRows(NamedTuple):
    rows: list[list]
    unit: str  # "letters", "words" or "numbers"


def parse(text: str, unit: str = "auto") -> TypedRows:
    """
    >>> parse("to\\nbe").rows, parse("to be\\nor").rows, parse("1, 2\\n[3]").rows
    ([['t', 'o'], ['b', 'e']], [['to', 'be'], ['or']], [[1, 2], [3]])
    """
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"That is {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    text = unicodedata.normalize("NFC", text).strip()
    whole = _literal(text) if text.startswith("[") else None
    if isinstance(whole, list) and whole and all(isinstance(row, list | tuple) for row in whole):
        lines = [(number, repr(list(row))) for number, row in enumerate(whole, 1)]
    else:
        lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise ValueError("There are no rows. Type a word, a sentence or numbers on each line.")
    if unit == "auto":
        unit = _likely_unit([line for _, line in lines if line != "[]"])
    rows = [_row(line, number, unit) for number, line in lines]
    check_limits([len(row) for row in rows])
    return TypedRows(rows, unit)


def check_limits(lengths: list[int]) -> None:
    if len(lengths) > MAX_ROWS or max(lengths) > MAX_STEPS:
        raise ValueError(
            f"That is {count(len(lengths), 'row')} of up to {count(max(lengths), 'step')}. The "
            f"playground takes {MAX_ROWS} rows of {MAX_STEPS} steps; sv.explore(batch) shows more."
        )


def write(typed: TypedRows) -> str:
    """Text that `parse` reads back as these rows, given their unit."""
    lines = []
    for row in typed.rows:
        plain = ("" if typed.unit == "letters" else " ").join(map(str, row))
        is_safe = row and plain == plain.strip() and plain.isprintable() and "[" not in plain
        is_safe = is_safe and _row(unicodedata.normalize("NFC", plain), 0, typed.unit) == row
        lines.append(plain if is_safe or (row and typed.unit == "numbers") else ascii(row))
    return "\n".join(lines)


def parse_lengths(text: str) -> list[int]:
    pieces = _pieces(text)
    odd = next((piece for piece in pieces if not piece.isdecimal() or len(piece) > 9), None)
    if odd is not None or not pieces:
        raise ValueError(f"Lengths: {brief(odd or text)} is no length. Type them as 2, 5, 1.")
    lengths = [int(piece) for piece in pieces]
    check_limits(lengths)
    return lengths


def parse_pad(text: str, unit: str) -> Value:
    pieces = _pieces(text)
    if len(pieces) == 1 and _NUMBER.fullmatch(pieces[0]):
        number = _number(pieces[0], "Pad value")
        if unit == "numbers" or isinstance(number, int):
            return number
    elif text.strip() and unit != "numbers":
        return text.strip()
    rule = "a number, such as 0" if unit == "numbers" else "an id such as 0, or a token like <pad>"
    raise ValueError(f"Pad value: {brief(text)} cannot pad {unit}. Type {rule}.")


def _literal(text: str) -> object:
    if "\\" in re.sub(r"\\[\\'\"nrtxuU]", "", text):  # Python would warn of the escape
        return None
    try:
        return ast.literal_eval(text.rstrip(","))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None


def _pieces(line: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", line).replace("−", "-")
    return re.findall(r"[^\s,;\[\]()]+", plain)


def _likely_unit(lines: list[str]) -> str:
    pieces = [piece for line in lines for piece in _pieces(line)]
    numbers = [piece for piece in pieces if _NUMBER.fullmatch(piece)]
    opens = any(re.match(r"\[\s*[-+.\d]", line) for line in lines)
    if opens or (2 * len(numbers) > len(pieces) and not all(map(str.isalpha, numbers))):
        return "numbers"
    return "words" if any(len(line.split()) > 1 or line[0] == "[" for line in lines) else "letters"


def _row(line: str, number: int, unit: str) -> list:
    if unit == "numbers":
        brackets = "".join(re.findall(r"[\[\]()]", line))
        if brackets not in ("", "[]", "()"):
            raise ValueError(f"Line {number}: the brackets of {brief(line)} do not close one row.")
        return [_number(piece, f"Line {number}") for piece in _pieces(line)]
    if re.match(r"""\[\s*['"\]]""", line):
        tokens = _literal(line)
        if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
            raise ValueError(f"Line {number}: {brief(line)} is no list like ['to', 'be'].")
        return tokens
    return list(line) if unit == "letters" else line.split()


def _number(piece: str, where: str) -> int | float:
    if not _NUMBER.fullmatch(piece):
        raise ValueError(
            f"{where}: {brief(piece)} is not a number. Correct it, or set Split into to words."
        )
    is_whole = piece.lstrip("+-").isdecimal()
    if not piece.lstrip("+-").isalpha() and (len(piece) > 40 or abs(float(piece)) >= _LARGEST):
        raise ValueError(f"{where}: {brief(piece)} is too large; the limit is {_LARGEST - 1:,}.")
    return int(piece) if is_whole else float(piece)
