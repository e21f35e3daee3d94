"""Find the entries of a record by their keys, and name them in messages."""

from __future__ import annotations

from typing import Any

from ..errors import MAX_NESTING
from ..structure import Path, is_record, key_of, parts_of
from ..wording import brief, listed


def flatten(record: Any, path: Path = ()) -> dict[Path, Any]:
    if len(path) > MAX_NESTING:
        raise ValueError(
            f"The record nests more than {MAX_NESTING} levels deep, which is the limit.\n"
            "Pass the entry that holds the sequences."
        )
    values: dict[Path, Any] = {}
    for name, value in parts_of(record).items():
        values |= flatten(value, (*path, name)) if is_record(value) else {(*path, name): value}
    return values


def matching(values: dict[Path, Any], key: Any, keyword: str) -> list[Path]:
    """The entries at or under a key. A bare name is also found inside nested records."""
    wanted = key if isinstance(key, tuple) else (key,)
    top = list(dict.fromkeys(path[0] for path in values))
    if wanted and isinstance(wanted[0], int) and wanted[0] not in top:
        wanted = (top[wanted[0]], *wanted[1:]) if -len(top) <= wanted[0] < len(top) else wanted
    found = [path for path in values if path[: len(wanted)] == wanted]
    found = found or [path for path in values if isinstance(key, str) and path[-1] == key]
    if not found:
        raise ValueError(
            f"{keyword} names {brief(key)}, but the record has no such entry.\n"
            f"Choose from {keys(list(values))}."
        )
    return found


def label_of(path: Path) -> str:
    return f"entry {brief(key_of(path))}" if path else "the argument"


def keys(paths: list[Path]) -> str:
    return listed([brief(key_of(path)) for path in paths], 20)
