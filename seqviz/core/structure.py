"""Tell a record, such as a dict or (x, lengths), from rows, and find or replace its parts."""

from __future__ import annotations

import copy
import dataclasses
from collections import UserDict
from collections.abc import Mapping
from typing import Any

from .errors import MAX_NESTING
from .frameworks import adapter_for, arrays, is_array
from .frameworks.containers import Flat, Packed, Padded
from .sequences.nested import is_list, size_of
from .wording import brief

Path = tuple  # the keys that lead to an entry of a record


def is_record(value: Any) -> bool:
    """Whether its parts have names, or differ in rank.

    >>> is_record({"x": [[1]]}), is_record(([[1, 2], [3]], [2, 1])), is_record([[1, 2], [3]])
    (True, True, False)
    """
    if _named_parts(value) is not None:
        return True
    if not is_plain_sequence(value):
        return False
    if any(isinstance(part, Mapping) for part in value):
        return True
    # torch's default collate returns a list where the dataset's items were tuples.
    if isinstance(value, list) and not are_equally_tall(value):
        return False
    ranks = {rank(part) or 0 for part in value if not isinstance(part, str) and not _is_empty(part)}
    return len(ranks) > 1 and max(ranks) > 1


def are_pairs(value: Any) -> bool:
    """Whether these are a dataset's items, such as (tokens, tags), that were never collated."""
    if not isinstance(value, list) or not all(type(item) is tuple for item in value):
        return False
    if len({len(item) for item in value}) != 1 or not 1 < len(value[0]) < 5:
        return False
    first, *others = ({size(part) for part in column} for column in zip(*value, strict=True))
    are_sequences = None not in first and len(first) > 1
    return are_sequences and all(len(sizes) == 1 or None not in sizes for sizes in others)


def is_plain_sequence(value: Any) -> bool:
    """A tuple or list, and not a framework's container such as a PackedSequence."""
    return isinstance(value, tuple | list) and adapter_for(value) is arrays


def are_equally_tall(parts: Any) -> bool:
    return all(map(is_array, parts)) and len(set(map(size, parts))) == 1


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


def size(value: Any) -> int | None:
    """Of the first axis, if there is one."""
    if is_array(value) and len(value.shape):
        return value.shape[0]
    return size_of(value) if is_list(value) else None


def _is_empty(value: Any) -> bool:
    return is_list(value) and not len(value)


def _named_parts(value: Any) -> Mapping | None:
    if isinstance(value, Mapping):
        return value
    if adapter_for(value) is not arrays:
        return None
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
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


def parts_of(record: Any) -> Mapping:
    """By name, or else by position."""
    named = _named_parts(record)
    return dict(enumerate(record)) if named is None else named


def stands_as_read(record: Any) -> bool:
    """False if rows of dicts, or a table, had to be turned into entries."""
    is_container = isinstance(record, Mapping | tuple) or dataclasses.is_dataclass(record)
    if not is_container and _named_parts(record) is not None:
        return False
    return all(stands_as_read(part) for part in parts_of(record).values() if is_record(part))


def rebuilt(record: Any, values: dict[Path, Any], path: Path = ()) -> Any:
    """A record like this one, with these values for its entries."""
    if path in values:
        return values[path]
    parts = {name: rebuilt(part, values, (*path, name)) for name, part in parts_of(record).items()}
    if isinstance(record, UserDict):  # such as a tokenizer's output
        made = copy.copy(record)
        made.update(parts)
        return made
    if isinstance(record, Mapping):
        return parts
    if dataclasses.is_dataclass(record):
        twin = copy.copy(record)  # and not a new one, whose __post_init__ would run again
        for name, part in parts.items():
            object.__setattr__(twin, name, part)
        return twin
    return getattr(record, "_make", type(record))(parts.values())


def key_of(path: Path) -> Any:
    """The entry as `key=` would take it."""
    return path[0] if len(path) == 1 else path


def name_of(path: Path) -> str:
    if len(path) == 1 and isinstance(path[0], str):
        return path[0]
    return f"entry {key_of(path)!r}" if path else ""
