"""Find the entries of a record that say where the padding is, and the field that each is for."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..frameworks import adapter_for, is_array, to_numpy
from ..frameworks.containers import Padded
from .entries import Entries, Path, keys, matching, rank
from .evidence import filling
from .fields import How
from .sequences import read_field
from .stores import Dense

_TARGET = re.compile(r"targets?|tgt|trg|out|label|tag|ys?(_|$)|olens", re.I)
# Entries that say where the padding is, by keyword. A prefix names the field that they are for.
PATTERNS = {
    "key_padding_mask": re.compile(r"(?:(.+)_)?key_padding_mask"),
    "mask": re.compile(r"(?:(.+)_)?attention_mask|(?:input_)?mask"),
    "lengths": re.compile(
        r"(?!max|min_|total)(?:(.+?(?=_)|[a-z]|src|tgt)_?)??(?:(?:seq|sequence|valid)_?)?len(?:gth)?s?"
    ),
}
_SNUG = 3  # the best fit of a guide to a field


class Guide(NamedTuple):
    keyword: str
    value: Any
    path: Path | None = None  # None if the value came as an argument
    asked: bool = False


def grid_of(value: Any) -> tuple[int, ...] | None:
    """The first two sizes of a padded tensor, or of lists that could be one."""
    container = adapter_for(value).unwrap(value)
    if isinstance(container, Padded):
        return tuple(container.values.shape)[:2] if container.mask is None else None
    if isinstance(container, list) and all(isinstance(row, list) for row in container):
        widths = {len(row) for row in container}
        return (len(container), *widths) if len(widths) == 1 else None
    return None


def asked_guides(entries: Entries, lengths: Any, how: How) -> list[Guide]:
    guides = []
    arguments = {"lengths": lengths, "mask": how.mask, "key_padding_mask": how.key_padding_mask}
    for keyword, value in arguments.items():
        is_path = isinstance(value, tuple) and any(isinstance(part, str) for part in value)
        if (
            isinstance(value, str | int)
            or is_path
            or (keyword != "lengths" and _is_index_path(value))
        ):
            found = matching(entries, value, keyword)
            found = [p for p in found if keyword != "lengths" or rank(entries[p]) == 1] or found
            guides += [Guide(keyword, entries[path], path, True) for path in found]
        elif _is_index_path(value) and value in entries:
            guides.append(Guide(keyword, entries[value], value, True))
        elif value is not None:
            guides.append(Guide(keyword, value, None, True))
    return guides


def _is_index_path(value: Any) -> bool:
    return isinstance(value, tuple) and all(isinstance(part, int) for part in value)


def named_guides(entries: Entries) -> list[Guide]:
    guides = []
    lists = {path[-1] for path, value in entries.items() if (rank(value) or 0) > 1}
    for path, value in entries.items():
        name = path[-1]
        for keyword, pattern in PATTERNS.items() if isinstance(name, str) else ():
            # parse_sequence_example returns lengths under the names of the feature lists.
            twin = keyword == "lengths" and name in lists and path[0] == 2
            if (pattern.fullmatch(name) or twin) and rank(value) == 2 - (keyword == "lengths"):
                guides.append(Guide(keyword, value, path))
    return guides


def assign(
    guides: list[Guide], groups: dict[Any, list[Path]], chosen: list[Path]
) -> dict[Any, list[tuple[Guide, Path | None]]]:
    """For each group of one shape, its guides, each with the one field it names, if it does."""
    owned: dict[Any, list[tuple[Guide, Path | None]]] = {grid: [] for grid in groups}
    for guide in guides:
        name = str(guide.path[-1]) if guide.path else ""
        match = PATTERNS[guide.keyword].fullmatch(name)
        prefix = (match.group(1) if match else name) or None
        wanted = (
            [g for g, paths in groups.items() if set(paths) & set(chosen)]
            if guide.asked
            else list(groups)
        )
        named = [
            (g, p) for g in wanted for p in groups[g] if prefix and str(p[-1]).startswith(prefix)
        ]
        named = [(g, p) for g, p in named if p[-1] == prefix] or named
        for grid, path in named:
            owned[grid].append((guide, path))
        if not named:
            fits = {grid: _fit(guide, grid) for grid in wanted}
            for grid in wanted:
                # The lengths of CTC targets fit inside the input too, but are not its own.
                foreign = is_target(guide.path) and not any(map(is_target, groups[grid]))
                unlikely = (foreign and fits[grid] < _SNUG) or grid[0] == "alone"
                if fits[grid] == max(fits.values()) and (guide.asked or not unlikely):
                    owned[grid].append((guide, None))
    return owned


def is_target(path: Path | None) -> bool:
    return bool(path and _TARGET.match(str(path[-1])))


def _fit(guide: Guide, grid: Any) -> int:
    if grid[0] == "alone":
        return 0
    if guide.keyword != "lengths":
        return _SNUG if grid_of(guide.value) in (grid, grid[::-1]) else 1
    lengths = _whole_numbers(guide.value)
    for rows, width in (grid, grid[::-1]):
        if lengths is not None and len(lengths) == rows and lengths.max() <= width:
            return _SNUG if lengths.max() == width else 2
    return 1


def _whole_numbers(value: Any) -> np.ndarray | None:
    if rank(value) != 1 or (not is_array(value) and not all(isinstance(n, int) for n in value)):
        return None
    array = to_numpy(value)
    return array if array.dtype.kind in "iu" and array.size and array.min() >= 0 else None


def unnamed_lengths(path: Path, entries: Entries, how: How) -> list[Guide]:
    """In a tuple, the entry that the padding bears out as the lengths. Labels do not pass."""
    numbers = {p: _whole_numbers(v) for p, v in entries.items() if isinstance(p[-1], int)}
    scored = []
    for other, lengths in numbers.items():
        if lengths is None or not is_array(entries[path]):
            continue
        field = read_field(entries[path], lengths, how)
        if field.faults or not isinstance(field.store, Dense):
            continue
        by_pad = read_field(entries[path], None, replace(how, batch_first=not field.time_first))
        exact = np.array_equal(by_pad.layout.lengths, lengths)
        snug = lengths.max() == field.layout.width
        unpadded = not by_pad.layout.padding_share
        borne_out = filling(field.store, lengths, how.pad) is not None
        if exact or borne_out or (snug and (unpadded or lengths.min() == lengths.max())):
            scored.append((exact, borne_out, Guide("lengths", entries[other], other)))
    return [max(scored, key=lambda score: score[:2])[2]] if scored else []


def likeliest(value: Any, guides: list[Guide], how: How) -> list[Guide]:
    """Of several entries that could be the lengths, keep the one that the padding bears out."""
    rivals = [guide for guide in guides if guide.keyword == "lengths"]
    if len(rivals) < 2 or rivals[0].asked:
        return guides
    scored = []
    for guide in rivals:
        field = read_field(value, guide.value, how)
        store, lengths = field.store, field.layout.lengths
        borne_out = isinstance(store, Dense) and filling(store, lengths, how.pad) is not None
        score = (not field.faults, borne_out, bool(lengths.max() == field.layout.width))
        scored.append((score, lengths, guide))
    best, lengths, chosen = max(scored, key=lambda found: found[0])
    for score, own, guide in scored:
        if score == best and best[0] and not np.array_equal(own, lengths):
            raise ValueError(
                f"The entries {keys([chosen.path or (), guide.path or ()])} differ, and either "
                "could be the lengths.\nName the right one with lengths=."
            )
    return [guide for guide in guides if guide.keyword != "lengths" or guide is chosen]
