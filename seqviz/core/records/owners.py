"""Find the field that a mask, lengths or documents describe, and read the field under them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import Question
from ..reading import Field, ReadOptions, Role
from ..sequences.containers import read_field
from .entries import DOCUMENTS, GUIDES, MASKS, RawEntry
from .paths import keys

KEYWORDS: dict[Role, str] = {
    "lengths": "lengths",
    "mask": "mask",
    "key padding mask": "key_padding_mask",
    "document ids": "documents",
}


def owner_of(guide: RawEntry, fields: list[RawEntry]) -> RawEntry | None:
    """The field that its name points to, or else the first of its shape."""
    # A guide may also stand under the very name of its field.
    says_role = guide.name.role in (*GUIDES, *DOCUMENTS)
    prefix = guide.name.of or ("" if says_role else guide.name.text)
    among = fields
    for suits in (
        lambda field: prefix and field.name.text == prefix,
        lambda field: prefix and field.name.text.startswith(prefix),
        lambda field: field.path[:-1] == guide.path[:-1],
        lambda field: field.name.is_target == guide.name.is_target,
        lambda field: _fits(guide, field),
        lambda field: reaches_width(guide, field),
    ):
        among = list(filter(suits, among)) or among
    owner = among[0]
    if guide.is_stated or (prefix and owner.name.text.startswith(prefix)):
        return owner
    if guide.role in DOCUMENTS:
        return None if "foreign" in guide.name.traits and not owner.name.is_target else owner
    # Rows that are not padded know their own lengths.
    return None if owner.shape is None or guide.name.is_target > owner.name.is_target else owner


def _fits(guide: RawEntry, field: RawEntry) -> bool:
    if guide.role != "lengths":
        return guide.is_on_grid_of(field)
    lengths = guide.integers(1)
    if lengths is None or field.shape is None:
        return False
    grids = field.shape[:2], field.shape[1::-1]
    return any(len(lengths) == rows and lengths.max() <= width for rows, width in grids)


def reaches_width(entry: RawEntry, field: RawEntry) -> bool:
    """Whether the entry's numbers, taken as lengths, would fill the field's longest row."""
    lengths = entry.integers(1)
    if lengths is None or field.shape is None:
        return False
    return (len(lengths), lengths.max()) in (field.shape[:2], field.shape[1::-1])


def guides_of(field: RawEntry, entries: list[RawEntry]) -> list[RawEntry]:
    """The masks and lengths that the field owns."""
    return [entry for entry in entries if entry.owner is field and entry.role in GUIDES]


def read_under(
    field: RawEntry, guides: list[RawEntry], how: ReadOptions, *, unpadded: bool = False
) -> Field:
    """The field under the likeliest of these masks, and the likeliest of these lengths."""
    given: dict[str, Any] = {}
    question = None
    for roles in (MASKS, ("lengths",)):
        rivals = [guide for guide in guides if guide.role in roles]
        if len(rivals) > 1:
            best = max(_claim(guide, field) for guide in rivals)
            rivals = [guide for guide in rivals if _claim(guide, field) == best]
            question = question or _tie(rivals)
        for guide in rivals[:1]:
            is_column = guide.role == "lengths" and guide.path and guide.rank > 1
            given[KEYWORDS[guide.role]] = (
                np.asarray(guide.numbers).ravel() if is_column else guide.value
            )
    lengths = given.pop("lengths", None)
    how = replace(how, **given) if given else how
    found = read_field(field.value, lengths, how, unpadded=unpadded)
    return replace(found, faults=(question,)) if question else found


def _claim(guide: RawEntry, field: RawEntry) -> int:
    """How strongly a guide says that it is this field's. The first reason outweighs the rest."""
    reasons = {
        8: guide.is_stated,
        4: bool(guide.name.role) and field.name.text.startswith(guide.name.of),
        2: "hugging face" in guide.name.traits,
        1: guide.name.role == guide.role,
    }
    return sum(weight for weight, holds in reasons.items() if holds)


def _tie(rivals: list[RawEntry]) -> Question | None:
    first, *others = sorted(rivals, key=lambda guide: repr(guide.path))
    for other in others:
        if first.role == other.role and not np.array_equal(first.numbers, other.numbers):  # type: ignore[arg-type]
            message = f"The entries {keys([first.path, other.path])} differ, and either could be "
            fix = f"Name the right one with {KEYWORDS[first.role]}=."
            return Question("unclear", f"{message}the {first.role}.", fix)
    return None
