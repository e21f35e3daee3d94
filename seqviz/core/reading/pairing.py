"""Pair each entry that describes a field, such as a mask or lengths, with that field."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..layout import side_of
from .batch import Field
from .keywords import ReadOptions
from .leaves import DOCUMENTS, KEYWORDS, MASKS, Leaf
from .padding import Filling, filling
from .sequences import read_field
from .stores import Dense
from .structure import keys, label_of, standing

_LOOSE, _SNUG = 1, 2  # how well a guide fits a field, if at all
TAKEN = "Took the {0} from {1}; else pass {0}=."


def owner_of(guide: Leaf, fields: list[Leaf], how: ReadOptions) -> Leaf | None:
    # A guide may also stand under the very name of its field.
    says_role = guide.name.role in ("lengths", *MASKS, *DOCUMENTS)
    prefix = guide.name.of or ("" if says_role else guide.name.text)

    def score(field: Leaf) -> tuple[bool, ...]:
        fit = _fit(guide, field)
        same_side = ("target" in guide.name) == ("target" in field.name)
        return (
            bool(prefix) and field.name.text == prefix,
            bool(prefix) and field.name.text.startswith(prefix),
            guide.path[:-1] == field.path[:-1],
            same_side and (fit > 0 or guide.role != "lengths"),
            fit > 0,
            field.role == "values",
            "ids" in field.name,
        )

    scores = {field: score(field) for field in fields}
    best = max(scores.values())
    tied = [field for field in fields if scores[field] == best]
    if len(tied) > 1:
        # A keyword covers them all alike, so there the record's order decides nothing but the lead.
        names = {field: () if guide.asked else (-field.rank, repr(field.path)) for field in tied}
        tied.sort(key=lambda field: (standing(field.path), names[field]))
        if guide.role in ("lengths", *MASKS):
            tied.sort(key=lambda field: _merit(field, guide, how), reverse=True)
    if guide.asked or best[1]:
        return tied[0]
    if guide.role in DOCUMENTS:
        return None if "foreign" in guide.name and "target" not in tied[0].name else tied[0]
    # The lengths of CTC targets fit inside the input too, but are not its own.
    foreign = "target" in guide.name and "target" not in tied[0].name
    unlikely = foreign and (guide.role != "lengths" or _fit(guide, tied[0]) < _SNUG)
    return None if unlikely or tied[0].shape is None else tied[0]


def _fit(guide: Leaf, field: Leaf) -> int:
    if field.shape is None:
        return 0
    grids = field.shape[:2], field.shape[1::-1]
    if guide.role != "lengths":
        return _SNUG * bool(guide.shape and guide.shape[:2] in grids)
    lengths = guide.whole_numbers
    for rows, width in grids:
        if lengths is not None and len(lengths) == rows and lengths.max() <= width:
            return _SNUG if lengths.max() == width else _LOOSE
    return 0


def read_guided(value: Leaf, guides: list[Leaf], how: ReadOptions) -> Field:
    """The field under at most one mask and one set of lengths."""
    given = {KEYWORDS[guide.role]: guide.value for guide in guides}
    lengths = given.pop("lengths", None)
    for guide in guides:
        if guide.role == "lengths" and not guide.asked and guide.rank > 1:  # one column
            lengths = np.ravel(guide.value if guide.numbers is None else guide.numbers)
    return read_field(value.value, lengths, replace(how, **given))


def _padding_seen(field: Field, how: ReadOptions) -> Filling | None:
    store = field.store
    return filling(store, field.layout.lengths, how) if isinstance(store, Dense) else None


def _merit(field: Leaf, guide: Leaf, how: ReadOptions) -> tuple[bool, ...]:
    try:
        read = read_guided(field, [guide], how)
    except (ValueError, TypeError):
        return (False,)
    seen, snug = _padding_seen(read, how), read.layout.lengths.max() == read.layout.width
    return not read.faults, seen is not None, bool(snug), bool(seen and seen.clean)


def likeliest(field: Leaf, guides: list[Leaf], how: ReadOptions) -> list[Leaf]:
    """Of the guides that describe a field, its one mask and its one set of lengths."""
    chosen = []
    for roles in (MASKS, ("lengths",)):
        rivals = sorted((g for g in guides if g.role in roles), key=lambda g: repr(g.path))
        rivals = [guide for guide in rivals if guide.asked][:1] or rivals
        if len(rivals) > 1:
            scores = {guide: _claim(field, guide, how) for guide in rivals}
            rivals = [guide for guide in rivals if scores[guide] == max(scores.values())]
            _refuse_a_tie(field, rivals, how)
        chosen += rivals[:1]
    return chosen


def _claim(field: Leaf, guide: Leaf, how: ReadOptions) -> tuple:
    meant = not guide.name.of or field.name.text.startswith(guide.name.of)
    if guide.role == "lengths":
        return _merit(field, guide, how)[:3], meant  # a stale length leaves pad values inside too
    return meant, "transformer" in guide.name, guide.role == "mask", _merit(field, guide, how)


def _refuse_a_tie(field: Leaf, rivals: list[Leaf], how: ReadOptions) -> None:
    first, *others = (read_guided(field, [guide], how) for guide in rivals)
    for guide, other in zip(rivals[1:], others, strict=True):
        if not first.faults and not np.array_equal(first.layout.mask, other.layout.mask):
            raise ValueError(
                f"The entries {keys([rivals[0].path, guide.path])} differ, and either "
                f"could be the {guide.role}.\nName the right one with {KEYWORDS[guide.role]}=."
            )


def taken(guides: list[Leaf]) -> list[str]:
    """What to print about the guides that no keyword and no convention chose."""
    return [
        TAKEN.format(KEYWORDS[guide.role], label_of(guide.path))
        for guide in guides
        if not guide.asked and "transformer" not in guide.name
    ]


def by_values(
    field: Leaf, alone: Field, others: list[Leaf], how: ReadOptions, *, guess: bool
) -> list[Leaf]:
    """The entry that is the field's mask or lengths though its name does not say so, if any.

    `alone` is the field as its pad value shows it.
    """
    found = [
        (evidence, guide, other)
        for other in sorted(others, key=lambda other: repr(other.path))
        for guide in _as_guides(other, field)
        if (evidence := _evidence(field, alone, guide, how, guess=guess))
    ]
    # Lengths show which axis is the batch, and a mask does not.
    rows = {e.rows for e, _, _ in found if e.borne_out and not e.is_mask}
    found = [candidate for candidate in found if not rows or candidate[0].rows in rows]
    if not found:
        return []
    evidence, guide, other = max(found, key=lambda candidate: candidate[0])
    other.role, other.guessed = guide.role, not evidence.borne_out
    return [other]


class _Evidence(NamedTuple):
    """For an entry being a guide, the weightiest first."""

    exact: bool  # it gives what the pad value gives
    borne_out: bool
    is_mask: bool
    leaves_one_value: bool
    rows: int


def _evidence(
    field: Leaf, alone: Field, guide: Leaf, how: ReadOptions, *, guess: bool
) -> _Evidence | None:
    read, is_mask = read_guided(field, [guide], how), guide.role in MASKS
    layout, seen = read.layout, _padding_seen(read, how)
    filled, full = layout.lengths > 0, layout.lengths == layout.width
    if read.faults or read.doubts or not (filled.all() if is_mask else filled.any()):
        return None
    if seen and is_mask and seen.side != layout.side:
        seen = None
    exact = np.array_equal(alone.layout.mask, layout.mask)
    borne_out = exact or bool(seen and (seen.clean or is_mask))
    unpadded = not alone.layout.padding_share and how.pad is None
    if is_mask:
        likely = full.any() and unpadded and not guide.is_unnamed
    else:
        reaches = full.any() and (seen or unpadded or full.all())
        other_pad = seen and seen.value != alone.pad
        likely = guess and guide.is_unnamed and filled.all() and (reaches or other_pad)
    evidence = _Evidence(exact, borne_out, is_mask, seen is not None, len(filled))
    return evidence if borne_out or likely else None


def _as_guides(leaf: Leaf, field: Leaf) -> list[Leaf]:
    if "target" in leaf.name and ("target" not in field.name or leaf.name.role == "labels"):
        return []
    if leaf.role == "per row":
        return [] if leaf.whole_numbers is None else [replace(leaf, role="lengths")]
    unclear = "either way" in leaf.name or (leaf.is_unnamed and leaf.role == "values")
    if not unclear or leaf.rank != 2 or not _fit(leaf, field) or not leaf.is_binary:
        return []
    on = np.asarray(leaf.numbers, bool)
    guides = []
    for role, real in zip(MASKS, (on, ~on), strict=True):
        runs = any(side_of(~rows) and rows.any(axis=1).all() for rows in (real, real.T))
        # Whole numbers that are all 0 are likelier to be tags or types than a mask.
        tags = role != "mask" and leaf.is_unnamed and np.asarray(leaf.numbers).dtype != bool
        if runs and not tags:
            guides.append(replace(leaf, role=role))
    return guides
