"""Numbers as a working or a refusal writes them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...core.frameworks import is_array, to_numpy
from ...core.wording import count

__all__ = ["count", "numbers", "places", "summed", "within_documents"]


def numbers(value: Any) -> str:
    """A number, list or tensor as Python would write it, to three decimals.

    >>> numbers([(1, 2 / 3), [True, -0.0]])
    '[(1, 0.667), [True, 0]]'
    """
    if is_array(value):
        value = to_numpy(value).tolist()
    if isinstance(value, list | tuple):
        items = ", ".join(map(numbers, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return f"{round(value, 3) + 0.0:g}" if isinstance(value, float) else str(value)


def summed(values: Any) -> str:
    """The values as a sum.

    >>> summed([1.5, -2, 3])
    '1.5 - 2 + 3'
    """
    return " + ".join(map(numbers, values)).replace("+ -", "- ") or "0"


def places(noun: str, indices: Any) -> str:
    """Numbered things, with a run of them shortened.

    >>> places("step", [4]), places("step", [1, 2, 3]), places("step", [0, 3]), places("step", [])
    ('step 4', 'steps 1 to 3', 'steps 0 and 3', 'no step')
    """
    found = [int(index) for index in indices]
    if len(found) < 2:
        return f"{noun} {found[0]}" if found else f"no {noun}"
    if len(found) > 2 and found == list(range(found[0], found[-1] + 1)):
        return f"{noun}s {found[0]} to {found[-1]}"
    return f"{noun}s {', '.join(map(str, found[:-1]))} and {found[-1]}"


def within_documents(lengths: list[int], noun: str) -> Iterator[str]:
    """The working of a causal mask for documents that are laid end to end."""
    start = 0
    for number, length in enumerate(lengths):
        steps = range(start, start + length)
        seen = [f"query {step} sees {places('key', range(start, step + 1))}" for step in steps]
        yield f"{noun} {number} takes {places('step', steps)}: {'; '.join(seen)}."
        start += length
