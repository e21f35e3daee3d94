"""Tell records from rows, and flatten a record into named entries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import MAX_NESTING
from ..frameworks import adapter_for, arrays, is_array
from ..frameworks.containers import Flat, Packed, Padded
from ..typeset import brief, listed
from .nested import is_list

Path = tuple
Entries = dict[Path, Any]


def rank(value: Any, depth: int = 0) -> int | None:
    """How many axes a value has, judged by its first items; None if it is empty."""
    if is_array(value):
        return len(value.shape)
    if adapter_for(value) is not arrays:
        container = adapter_for(value).unwrap(value)
        if isinstance(container, Flat | Packed | Padded):
            return len(container.values.shape) + (not isinstance(container, Padded))
        value = container
    if not is_list(value) or depth > MAX_NESTING:
        return 0
    first = next((item for item in value if item is not None and not _is_empty(item)), None)
    if first is None:
        return 2 if len(value) and _is_empty(next(iter(value))) else None
    return 1 + (rank(first, depth + 1) or int(is_list(first)))


def _is_empty(value: Any) -> bool:
    return is_list(value) and not len(value)


def _named(value: Any) -> Mapping | None:
    """The value as a mapping, if its parts have names."""
    if isinstance(value, Mapping):
        return value
    if adapter_for(value) is not arrays:
        return None
    if hasattr(value, "_asdict"):
        return value._asdict()
    if hasattr(value, "columns") and hasattr(value, "items"):  # a DataFrame
        return dict(value.items())
    if isinstance(value, list) and value and all(isinstance(row, Mapping) for row in value):
        odd = next((i for i, row in enumerate(value) if row.keys() != value[0].keys()), None)
        if odd is not None:
            raise ValueError(
                f"Row {odd} has the keys {brief(list(value[odd]))}, but row 0 has "
                f"{brief(list(value[0]))}.\nGive every row the same keys."
            )
        return {name: [row[name] for row in value] for name in value[0]}
    return None


def is_record(value: Any) -> bool:
    if _named(value) is not None:
        return True
    if not isinstance(value, tuple | list) or adapter_for(value) is not arrays:
        return False
    if any(isinstance(part, Mapping) for part in value):
        return True
    if isinstance(value, list):
        # torch's default collate returns a list where the dataset's items were tuples.
        tensors = all(is_array(part) and adapter_for(part) is not arrays for part in value)
        if not tensors or len({tuple(part.shape)[:1] for part in value}) > 1:
            return False
    ranks = {rank(part) for part in value if not isinstance(part, str)} - {None}
    return len(ranks) > 1 and max(ranks) > 1  # type: ignore[type-var,operator]


def flatten(record: Any, path: Path = ()) -> Entries:
    if len(path) > MAX_NESTING:
        raise ValueError(
            f"The record nests more than {MAX_NESTING} levels deep, which is the limit.\n"
            "Pass the entry that holds the sequences."
        )
    named = _named(record)
    entries: Entries = {}
    for name, value in enumerate(record) if named is None else named.items():
        nested = is_record(value)
        entries |= flatten(value, (*path, name)) if nested else {(*path, name): value}
    return entries


def matching(entries: Entries, key: Any, keyword: str) -> list[Path]:
    """The entries at or under a key. A bare name is also found inside nested records."""
    wanted = key if isinstance(key, tuple) else (key,)
    top = list(dict.fromkeys(path[0] for path in entries))
    if wanted and isinstance(wanted[0], int) and wanted[0] not in top:
        wanted = (top[wanted[0]], *wanted[1:]) if -len(top) <= wanted[0] < len(top) else wanted
    found = [path for path in entries if path[: len(wanted)] == wanted]
    found = found or [path for path in entries if isinstance(key, str) and path[-1] == key]
    if not found:
        raise ValueError(
            f"{keyword} is {brief(key)}, but the record has no such entry.\n"
            f"Choose from {keys(list(entries))}."
        )
    return found


def key_of(path: Path) -> Any:
    return path[0] if len(path) == 1 else path


def label_of(path: Path) -> str:
    return f"entry {brief(key_of(path))}"


def keys(paths: list[Path]) -> str:
    return listed([brief(key_of(path)) for path in paths], 20)
