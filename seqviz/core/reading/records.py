"""Read a record: find its sequence fields, and the lengths or mask that goes with each."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..frameworks import is_array, to_numpy
from ..typeset import brief, listed
from .entries import Entries, Path, flatten, keys, label_of, matching, rank
from .evidence import constant_over
from .fields import Batch, Field, How, name_of
from .guides import (
    PATTERNS,
    Guide,
    asked_guides,
    assign,
    grid_of,
    is_target,
    likeliest,
    named_guides,
    unnamed_lengths,
)
from .nested import is_list
from .sequences import read_field
from .stores import Dense

MAX_FIELDS = 200
IGNORED_LABEL = -100  # the default ignore_index of torch's losses
TOKEN_NAMES = ("input_ids", "tokens", "ids")


def read_record(record: Any, lengths: Any, how: How) -> Batch:
    entries, notes = flatten(record), []
    if _is_one_example(entries):
        entries = {path: [value] for path, value in entries.items()}
        notes.append("Read as one unbatched example; else pass the batched record.")
    asked = asked_guides(entries, lengths, how)
    guides = asked + [g for g in named_guides(entries) if g.path not in {a.path for a in asked}]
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
        groups.setdefault(grid_of(entries[path]) or ("alone", path), []).append(path)
    owned = assign(guides, groups, chosen)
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
    return any(not r and PATTERNS["lengths"].fullmatch(str(p[-1])) for p, r in ranks.items())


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
            field = _guided(entries[path], own or unnamed_lengths(path, entries, how), how)
        if field.basis == "pad" and is_target(path) and how.pad != IGNORED_LABEL:
            labels = read_field(entries[path], None, replace(how, pad=IGNORED_LABEL))
            if labels.layout.padding_share:
                field = labels.noting(f"Read {IGNORED_LABEL} as the padding of {label_of(path)}.")
        role = "labels" if is_target(path) else "values"
        fields[path] = replace(field.noting(*notes), path=path, role=role)
    return fields


def _guided(value: Any, guides: list[Guide], how: How) -> Field:
    found = {guide.keyword: guide for guide in reversed(likeliest(value, guides, how))}
    if "mask" in found:
        found.pop("key_padding_mask", None)
    values = {keyword: guide.value for keyword, guide in found.items()}
    field = read_field(value, values.pop("lengths", None), replace(how, **values))
    notes = [
        f"Took the {guide.keyword} from {label_of(guide.path)}; else pass {guide.keyword}=."
        for guide in found.values()
        if guide.path and not guide.asked and guide.path[-1] != "attention_mask"
    ]
    used = {guide.path: guide.value for guide in found.values() if guide.path}
    return replace(field.noting(*notes), guides=used)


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
