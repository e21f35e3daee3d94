"""Read a record: find its sequence fields, and the lengths or mask that goes with each."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..adapters import adapter_for, is_array, to_numpy
from ..adapters.containers import Padded
from ..typeset import brief, listed
from .entries import Entries, Path, flatten, keys, label_of, matching, rank
from .evidence import constant_over, filling
from .fields import Batch, Field, How, name_of
from .nested import is_list
from .sequences import read_field
from .stores import Dense

MAX_FIELDS = 200
TOKEN_NAMES = ("input_ids", "tokens", "ids")
# Entries that say where the padding is, by keyword. A prefix names the field that they are for.
_GUIDES = {
    "key_padding_mask": re.compile(r"(?:(.+)_)?key_padding_mask"),
    "mask": re.compile(r"(?:(.+)_)?attention_mask|(?:input_)?mask"),
    "lengths": re.compile(r"(?:(.+?)_?)??(?:(?:seq|sequence|valid)_?)?(?:lengths?|lens?)"),
}


class Guide(NamedTuple):
    keyword: str
    value: Any
    path: Path | None = None  # None if the value came as an argument
    asked: bool = False


def read_record(record: Any, lengths: Any, how: How) -> Batch:
    entries, notes = flatten(record), []
    if _is_one_example(entries):
        entries = {path: [value] for path, value in entries.items()}
        notes.append("Read as one unbatched example; else pass the batched record.")
    asked = _asked_guides(entries, lengths, how)
    guides = asked + [g for g in _named_guides(entries) if g.path not in {a.path for a in asked}]
    candidates = [path for path, value in entries.items() if (rank(value) or 0) > 1]
    candidates = [path for path in candidates if path not in {guide.path for guide in guides}]
    chosen = candidates or [path for path, value in entries.items() if _is_texts(value)]
    if how.key is not None:
        under = matching(entries, how.key, "key")
        chosen = [path for path in under if path in candidates] or under[:1]
    if not chosen or len(chosen) > MAX_FIELDS:
        raise ValueError(
            f"The record has {len(chosen)} entries with a batch axis and a time axis; it needs "
            f"from 1 to {MAX_FIELDS}.\nIts entries are {keys(list(entries))}: pick one with key=."
        )
    groups: dict[Any, list[Path]] = {}
    for path in sorted(
        {*candidates, *chosen}, key=lambda p: (p[-1] not in TOKEN_NAMES, list(entries).index(p))
    ):
        groups.setdefault(_grid(entries[path]) or ("alone", path), []).append(path)
    owned = _assign(guides, groups, entries, chosen)
    fields: dict[Path, Field] = {}
    plain = replace(how, mask=None, key_padding_mask=None, key=None)
    for grid, paths in groups.items():
        if set(paths) & set(chosen):
            fields |= _read_group(paths, chosen, entries, owned[grid], plain, notes)
    used = {guide.path for guide in guides} | {*candidates, *chosen}
    used |= {path for field in fields.values() for path in field.guides}
    context = [context_line(name_of(p), v) for p, v in entries.items() if p not in used]
    return Batch([fields[path] for path in chosen], tuple(context))


def context_line(name: str, value: Any) -> str:
    if rank(value) == 0:
        return f"{name}: {brief(to_numpy(value).item() if is_array(value) else value)}"
    total = value.shape[0] if is_array(value) else len(value)
    first = [to_numpy(item).tolist() if is_array(item) else item for item in value[:8]]
    shown = [f"{item:.3g}" if isinstance(item, float) else brief(item) for item in first]
    more = f", … {total - len(shown):,} more" if total > len(shown) else ""
    return f"{name}: {listed(shown)[:-1]}{more}]"


def _is_texts(value: Any) -> bool:
    return is_list(value) and len(value) > 0 and all(isinstance(item, str) for item in value)


def _is_one_example(entries: Entries) -> bool:
    ranks = {path: rank(value) or 0 for path, value in entries.items()}
    if max(ranks.values(), default=0) == 1:
        return 0 in ranks.values() or not any(map(_is_texts, entries.values()))
    return any(
        not r and _GUIDES["lengths"].fullmatch(str(p[-1])) and not str(p[-1]).startswith("max")
        for p, r in ranks.items()
    )


def _grid(value: Any) -> tuple[int, ...] | None:
    """The first two sizes of a padded tensor, or of lists that could be one."""
    container = adapter_for(value).unwrap(value)
    if isinstance(container, Padded):
        return tuple(container.values.shape)[:2] if container.mask is None else None
    if isinstance(container, list) and all(isinstance(row, list) for row in container):
        widths = {len(row) for row in container}
        return (len(container), *widths) if len(widths) == 1 else None
    return None


def _asked_guides(entries: Entries, lengths: Any, how: How) -> list[Guide]:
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


def _named_guides(entries: Entries) -> list[Guide]:
    guides = []
    lists = {path[-1] for path, value in entries.items() if (rank(value) or 0) > 1}
    for path, value in entries.items():
        name = path[-1]
        for keyword, pattern in _GUIDES.items() if isinstance(name, str) else ():
            # parse_sequence_example returns lengths under the names of the feature lists.
            twin = keyword == "lengths" and name in lists and path[0] == 2
            if (pattern.fullmatch(name) or twin) and rank(value) == 2 - (keyword == "lengths"):
                guides.append(Guide(keyword, value, path))
    return guides


def _assign(
    guides: list[Guide], groups: dict[Any, list[Path]], entries: Entries, chosen: list[Path]
) -> dict[Any, list[tuple[Guide, Path | None]]]:
    """For each group of one shape, its guides, each with the one field it names, if it does."""
    owned: dict[Any, list[tuple[Guide, Path | None]]] = {grid: [] for grid in groups}
    for guide in guides:
        name = str(guide.path[-1]) if guide.path else ""
        match = _GUIDES[guide.keyword].fullmatch(name)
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
                alone = grid[0] == "alone"
                if fits[grid] == max(fits.values()) and (guide.asked or not alone):
                    owned[grid].append((guide, None))
    return owned


def _fit(guide: Guide, grid: Any) -> int:
    if grid[0] == "alone":
        return 0
    if guide.keyword != "lengths":
        return 3 if _grid(guide.value) in (grid, grid[::-1]) else 1
    lengths = _whole_numbers(guide.value)
    for rows, width in (grid, grid[::-1]):
        if lengths is not None and len(lengths) == rows and lengths.max() <= width:
            return 2 + (lengths.max() == width)
    return 1


def _whole_numbers(value: Any) -> np.ndarray | None:
    if rank(value) != 1 or (not is_array(value) and not all(isinstance(n, int) for n in value)):
        return None
    array = to_numpy(value)
    return array if array.dtype.kind in "iu" and array.size and array.min() >= 0 else None


def _read_group(
    paths: list[Path],
    chosen: list[Path],
    entries: Entries,
    guides: list[tuple[Guide, Path | None]],
    how: How,
    notes: list[str],
) -> dict[Path, Field]:
    """Fields of one shape. Those without a guide of their own follow the first."""
    fields: dict[Path, Field] = {}
    for path in [paths[0], *(path for path in paths[1:] if path in chosen)]:
        own = [g for g, target in guides if target == path] or [g for g, t in guides if t is None]
        own = [guide for guide in own if guide.asked] or own
        lead = fields.get(paths[0])
        field = None if own or lead is None else _following(lead, entries[path])
        if field is None:
            field = _guided(entries[path], own or _unnamed_lengths(path, entries, how), how)
        layout = replace(field.layout, assumptions=(*notes, *field.layout.assumptions))
        fields[path] = replace(field, path=path, layout=layout)
    return fields


def _guided(value: Any, guides: list[Guide], how: How) -> Field:
    found = {guide.keyword: guide for guide in reversed(guides)}
    if "mask" in found:
        found.pop("key_padding_mask", None)
    values = {keyword: guide.value for keyword, guide in found.items()}
    field = read_field(value, values.pop("lengths", None), replace(how, **values))
    notes = [
        f"Took the {guide.keyword} from {label_of(guide.path)}; else pass {guide.keyword}=."
        for guide in found.values()
        if guide.path and not guide.asked and guide.path[-1] != "attention_mask"
    ]
    layout = replace(field.layout, assumptions=(*notes, *field.layout.assumptions))
    used = {guide.path: guide.value for guide in found.values() if guide.path}
    return replace(field, layout=layout, guides=used)


def _following(lead: Field, value: Any) -> Field | None:
    """The field under the lead's mask, unless its values show that it has another."""
    if not isinstance(lead.store, Dense) or lead.store.time_axis > 1:
        return None
    field = read_field(value, None, How(mask=lead.layout.mask, batch_first=not lead.time_first))
    padding = ~lead.layout.mask
    if not isinstance(field.store, Dense):
        return None
    pad = constant_over(field.store, padding)
    if padding.any() and pad is None:
        return None
    return replace(field, layout=lead.layout, pad=pad, doubts=(), basis="lead")


def _unnamed_lengths(path: Path, entries: Entries, how: How) -> list[Guide]:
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
