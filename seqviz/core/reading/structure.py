"""Tell records from rows, take a record apart into its leaves, and put it together again."""

from __future__ import annotations

import copy
from collections import UserDict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..errors import MAX_NESTING
from ..frameworks import adapter_for, arrays, is_array
from ..frameworks.containers import Flat, Packed, Padded
from ..roles import named
from ..wording import brief, listed
from .nested import is_list, size_of

Path = tuple
Leaves = dict[Path, Any]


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


def _mapping(value: Any) -> Mapping | None:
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
    if _mapping(value) is not None:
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


def are_pairs(value: Any) -> bool:
    """Whether these are a dataset's items, such as (tokens, tags), that were never collated."""
    if not isinstance(value, list) or not all(type(item) is tuple for item in value):
        return False
    if len({len(item) for item in value}) != 1 or not 1 < len(value[0]) < 5:
        return False
    sizes = [{_size(part) for part in parts} for parts in zip(*value, strict=True)]
    return (
        None not in sizes[0]
        and len(sizes[0]) > 1
        and all(len(s) == 1 or None not in s for s in sizes)
    )


def _size(value: Any) -> int | None:
    return (
        value.shape[0]
        if is_array(value) and len(value.shape)
        else size_of(value)
        if is_list(value)
        else None
    )


def _parts(record: Any) -> Mapping:
    mapping = _mapping(record)
    return dict(enumerate(record)) if mapping is None else mapping


def stands_as_read(record: Any) -> bool:
    """False if rows of dicts, or a table, had to be turned into entries."""
    is_container = isinstance(record, Mapping | tuple) or _mapping(record) is None
    return is_container and all(stands_as_read(v) for v in _parts(record).values() if is_record(v))


def rebuilt(record: Any, leaves: Leaves, path: Path = ()) -> Any:
    if path in leaves:
        return leaves[path]
    parts = {name: rebuilt(part, leaves, (*path, name)) for name, part in _parts(record).items()}
    if isinstance(record, UserDict):  # such as a tokenizer's output
        (made := copy.copy(record)).update(parts)
        return made
    if isinstance(record, Mapping):
        return parts
    return getattr(record, "_make", type(record))(parts.values())


def flatten(record: Any, path: Path = ()) -> Leaves:
    if len(path) > MAX_NESTING:
        raise ValueError(
            f"The record nests more than {MAX_NESTING} levels deep, which is the limit.\n"
            "Pass the entry that holds the sequences."
        )
    entries: Leaves = {}
    for name, value in _parts(record).items():
        nested = is_record(value)
        entries |= flatten(value, (*path, name)) if nested else {(*path, name): value}
    return entries


def matching(entries: Leaves, key: Any, keyword: str) -> list[Path]:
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


@lru_cache(maxsize=1024)
def standing(path: Path) -> tuple:
    """Orders entries, the likeliest input first. A tuple's order counts, and a dict's does not."""
    name = named(path[-1] if path else None)
    places = [part if type(part) is int else 0 for part in path]
    return (
        "target" in name,
        "ids" not in name,
        places,
        "transformer" not in name,
        "input" not in name,
    )


def key_of(path: Path) -> Any:
    return path[0] if len(path) == 1 else path


def name_of(path: Path) -> str:
    """The entry as `key=` would take it."""
    if len(path) == 1 and isinstance(path[0], str):
        return path[0]
    return f"entry {key_of(path)!r}" if path else ""


def label_of(path: Path) -> str:
    return f"entry {brief(key_of(path))}" if path else "the argument"


def keys(paths: list[Path]) -> str:
    return listed([brief(key_of(path)) for path in paths], 20)
