"""The tests that rules.toml names. Each returns something false, True, or what it has `Seen`.

A clue may assume that the values it wants are there: one that raises has seen nothing.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ....core.frameworks import is_a
from ....core.reading import Role
from ....core.records.names import role_of
from ....drawing.picture import Picture
from ..evidence import Evidence
from ..sketch import sketch


@dataclass(frozen=True)
class Seen:
    text: str = ""
    rows: tuple[int, ...] = ()
    draw: Callable[[], Picture] | None = None


Clue = Seen | bool


def listing(values: dict[str, Any]) -> str:
    facts = [f"{name} is {sketch(value)}" for name, value in values.items()]
    return f"Here {'; '.join(facts)}." if facts else ""


def where(flags: Iterable[Any]) -> tuple[int, ...]:
    return tuple(i for i, flag in enumerate(flags) if flag)


def tensors_among(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if is_a(value, "Tensor")}


def named(values: dict[str, Any], role: Role) -> dict[str, Any]:
    """The values with a word for the role in their names: `batch["lens"]`, `self.pad_mask`."""

    def fits(name: str) -> bool:
        words = re.findall("[A-Za-z][a-z]*", name)
        return any(role_of(word) == role for word in [name, *words])

    return {name: value for name, value in values.items() if fits(name)}


def about_images(e: Evidence) -> bool:
    """An image's mask fails with the same words as a batch's, and at times the same shapes."""
    return any(re.search("image|img|pixel", name.lower()) for name in e.operands)


def sizes_quoted(e: Evidence) -> set[int]:
    """The sizes in the error's text, without the numbers of axes and entries."""
    return {
        int(n) for n in re.findall(r"(?<!dimension )(?<!number )(?<!at index )\b\d+", e.message)
    }


def inputs(e: Evidence) -> dict[str, Any]:
    """What went into the failing call: as the user named it, else as a framework did."""
    values = dict(e.operands)
    for call in reversed(e.calls):
        for name in ("input", "query", "batch", "sequences", "arrays", "value", "x"):
            if name in call.values and not any(call.values[name] is v for v in values.values()):
                values.setdefault(name, call.values[name])
    return values
