"""Give each entry of a record its role. No other module does.

A keyword comes first. Then a name, if the entry's shape and values fit it. An entry that is still
open is tried on one field, and becomes its lengths or its mask only if the padding bears that out.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import Question
from ..layout import run_lengths, side_of
from ..masks.entries import is_query_by_key
from ..reading import Field, ReadOptions, Role
from ..sequences.padding import support_for
from ..sequences.stores import Dense
from ..structure import Path, key_of
from .entries import DOCUMENTS, DRAWN, GUIDES, MASKS, RawEntry
from .owners import KEYWORDS, guides_of, owner_of, reaches_width, read_under
from .paths import label_of, matching

Settled = dict[Path, tuple[Role, Path]]  # an entry's role, and the field that it was tried on
_STATED: dict[str, Role] = {"loss_mask": "loss mask", "other": "per row"}  # the rest read the same
_INPUT_SIDE = ("", "i", "input", "src", "source")
_PADDING_WORDS = ("pad", "padding", "key", "valid", "seq", "sequence")


def entries_with_roles(values: dict[Path, Any], lengths: Any, how: ReadOptions) -> list[RawEntry]:
    """One for each entry, and one for each argument that is not the name of an entry."""
    entries = {path: RawEntry(value, path) for path, value in values.items()}
    fields = [entry for entry in entries.values() if _could_be_a_field(entry)]
    for entry in entries.values():
        entry.role = _role_by_name(entry, fields)
    arguments = []
    for role, keyword in KEYWORDS.items():
        given = lengths if role == "lengths" else getattr(how, keyword)
        if _names_an_entry(given, values, role):
            found = [entries[path] for path in matching(values, given, keyword)]
            if role == "lengths":
                found = [entry for entry in found if entry.rank == 1] or found
            for entry in found:
                if not (role == "document ids" and entry.role in DOCUMENTS):
                    entry.role = role
                entry.is_stated, entry.covers_grid = True, role in GUIDES
        elif given is not None:
            arguments.append(RawEntry(given, (), role, is_stated=True, covers_grid=role in GUIDES))
    for key, stated in (how.roles or {}).items():
        for path in matching(values, key, "roles"):
            entry = entries[path]
            is_one_a_row = entry.rank < 2 and stated not in (
                "lengths",
                "mask",
            )  # as class labels are
            entry.role = "per row" if is_one_a_row else _STATED.get(stated, stated)  # type: ignore[arg-type]
            entry.is_stated = True
    return [*entries.values(), *arguments]


def picked_by_key(
    entries: list[RawEntry], values: dict[Path, Any], how: ReadOptions
) -> list[RawEntry]:
    """The sequences under `key`. If there are none, its first entry is made one."""
    paths = [] if how.key is None else matching(values, how.key, "key")
    under = [entry for entry in entries if entry.path in paths]
    if under and not any(entry.role in DRAWN for entry in under):
        under[0].role, under[0].is_stated = "values", True
    return [entry for entry in under if entry.role in DRAWN]


def _names_an_entry(given: Any, values: dict[Path, Any], role: Role) -> bool:
    if not isinstance(given, tuple):
        return isinstance(given, str | int)
    if all(isinstance(part, int) for part in given):
        return role != "lengths" or given in values
    return any(isinstance(part, str) for part in given)


def _could_be_a_field(entry: RawEntry) -> bool:
    is_mask = "either way" in entry.name.traits
    return entry.rank > 1 and entry.name.role in (None, "values", "labels") and not is_mask


def _role_by_name(entry: RawEntry, fields: list[RawEntry]) -> Role:
    name, traits = entry.name, entry.name.traits
    if entry.rank == 0:
        return "per row"
    if name.role in ("offsets", "per row"):
        return name.role
    if name.role == "lengths":
        return _role_of_lengths(entry, fields)
    if entry.rank == 1 and not fields and all(isinstance(item, str) for item in entry.value):
        return "values"  # with no other sequence in the record, texts are sequences of letters
    if entry.rank == 1:
        # parse_sequence_example returns lengths under the names of the feature lists.
        is_twin = entry.path[:-1] == (2,) and any(name == field.name for field in fields)
        return "lengths" if is_twin and name.text else "per row"
    if name.role in MASKS or "either way" in traits:
        return _role_of_mask(entry, fields)
    if "if it fits" in traits:
        fits = _are_positions if name.role == "positions" else _are_document_ids
        numbers = entry.integers(2)
        has_field = any(entry.shape in (f.shape[:2], (1, f.shape[1])) for f in fields if f.shape)
        return name.role if name.role and has_field and fits(numbers) else "values"
    if name.role == "loss mask" and _names_a_field(name.of + "_", fields, role="values"):
        return "mask"  # beside completion_ids, a completion_mask says where their padding is
    return name.role or ("other" if "per step" in traits else "values")


def _names_a_field(prefix: str, fields: list[RawEntry], role: Role | None = None) -> bool:
    names = (field.name for field in fields if role in (None, field.name.role or "values"))
    return any(name.text.startswith(prefix) for name in names)


def _role_of_lengths(entry: RawEntry, fields: list[RawEntry]) -> Role:
    name = entry.name
    if entry.rank > 1 and (entry.shape or ())[1:] != (1,):
        lists_documents = entry.rank == 2 and name.text.startswith(("seq", "doc"))
        return "document lengths" if lists_documents else "other"
    if name.of in _INPUT_SIDE or _names_a_field(name.of, fields):
        return "lengths"
    has_targets = any(field.name.is_target for field in fields)
    return "lengths" if name.is_target and has_targets else "per row"


def _role_of_mask(entry: RawEntry, fields: list[RawEntry]) -> Role:
    role, traits = entry.name.role, entry.name.traits
    if role is None and is_query_by_key(entry.value):
        return "attention mask"
    if entry.rank == 2:
        return role or ("attention mask" if _is_steps_by_steps(entry, fields) else "other")
    axes = sum(size > 1 for size in (entry.shape or (0, 2, 2))[1:])
    if role and axes < 2 and entry.is_binary:  # shaped for broadcasting
        return role
    if any("ids" in field.name.traits and field.shape == entry.shape for field in fields):
        return "other"  # the padding of several choices for each row
    return "attention mask" if "attention" in traits or is_query_by_key(entry.value) else "other"


def _is_steps_by_steps(mask: RawEntry, fields: list[RawEntry]) -> bool:
    """Whether a matrix is square and as wide as a field, without having any field's shape."""
    if mask.shape is None or mask.shape[0] != mask.shape[1]:
        return False
    is_as_wide = any(mask.shape[0] in field.shape[:2] for field in fields if field.shape)
    return is_as_wide and not any(map(mask.is_on_grid_of, fields))


def _are_positions(numbers: np.ndarray | None) -> bool:
    """Whether each number is one more than the one before, or starts the count again."""
    if numbers is None:
        return False
    return bool(((np.diff(numbers) == 1) | (numbers[:, 1:] <= numbers.min() + 1)).all())


def _are_document_ids(numbers: np.ndarray | None) -> bool:
    """Whether they stand in runs, as tokens do not."""
    if numbers is None:
        return False
    changes = np.diff(numbers, prepend=-2) != 0
    lone, long = changes[:, 1:-1] & changes[:, 2:], changes[:, :-1] & ~changes[:, 1:]
    return bool(lone.sum() < long.sum())


def try_open_entries(
    entries: list[RawEntry], fields: list[RawEntry], how: ReadOptions, settled: Settled
) -> None:
    """Give a role to each entry that may be a mask or lengths, though no name says so.

    The first of `fields` is the main one. `settled` holds what earlier batches of a loader showed,
    and gains what this one shows.
    """
    by_path = {field.path: field for field in fields}
    still_open = [entry for entry in entries if entry is not fields[0] and _is_open(entry)]
    found: Settled = {}
    for entry in sorted(still_open, key=lambda entry: -entry.rank):  # a mask outweighs lengths
        if entry.path in settled and settled[entry.path][1] in by_path:
            entry.role, field = settled[entry.path][0], by_path[settled[entry.path][1]]
        else:
            field = _field_to_try(entry, fields, entries)
            try:
                entry.role = _role_by_values(entry, field, guides_of(field, entries), how)
            except Question as question:
                field.question = field.question or question
        if entry.role in GUIDES:
            entry.owner = field
        found[entry.path] = entry.role, field.path
    for field in fields:
        if guides_of(field, entries):
            field.question = None
    if not fields[0].question:
        settled.update(found)


def _field_to_try(entry: RawEntry, fields: list[RawEntry], entries: list[RawEntry]) -> RawEntry:
    if entry.rank > 1:
        return fields[0] if entry.is_unnamed else owner_of(entry, fields) or fields[0]
    for field in fields:
        has_lengths = any(guide.role == "lengths" for guide in guides_of(field, entries))
        if not has_lengths and reaches_width(entry, field):
            return field
    return fields[0]


def _is_open(entry: RawEntry) -> bool:
    if entry.is_stated:
        return False
    if entry.role == "per row":
        return entry.rank == 1 and entry.name.role != "labels" and "cache" not in entry.name.traits
    is_mask = entry.role == "other" and "either way" in entry.name.traits
    return entry.rank == 2 and (is_mask or (entry.role == "values" and entry.is_unnamed))


def _role_by_values(
    entry: RawEntry, field: RawEntry, guides: list[RawEntry], how: ReadOptions
) -> Role:
    if entry.rank == 1:
        return "lengths" if _are_lengths(entry, field, guides, how) else "per row"
    has_mask = any(guide.role in MASKS for guide in guides)
    could_be_a_mask = not has_mask and entry.is_on_grid_of(field) and entry.is_binary
    if could_be_a_mask and (role := _mask_role(entry, field, how)):
        return role
    numbers = entry.integers(2) if entry.is_unnamed else None
    # In a tuple, whole numbers for each step after the input are what a model should give.
    if numbers is not None and (entry.is_on_grid_of(field) or (numbers == how.ignored).any()):
        return "labels"
    return entry.role


def _are_lengths(
    entry: RawEntry, field: RawEntry, guides: list[RawEntry], how: ReadOptions
) -> bool:
    numbers = entry.integers(1)
    if numbers is None or numbers.min() < 0 or not numbers.any():
        return False
    known = read_under(field, guides, how)
    if not known.faults and np.array_equal(known.layout.lengths, numbers):
        return True
    if guides or not known.axes:
        return False
    tried = read_under(field, [replace(entry, role="lengths")], how)
    if tried.faults:
        return False
    lengths, width = tried.layout.lengths, tried.layout.width
    if _is_borne_out(tried, how):
        runs = run_lengths(tried.equals(tried.padding_value()), tried.layout.side)
        # A real step may hold the pad value too, where the end token pads.
        if (runs - (width - lengths)).max() <= (1 if known.faults and entry.is_unnamed else 0):
            return True
    # Beside clear padding, numbers far below its lengths are classes.
    is_clear = not known.faults and known.layout.padding_share > 0
    are_small = is_clear and 2 * lengths.max() <= known.layout.lengths.max()
    if entry.is_unnamed and 0 < lengths.min() < width and not are_small:
        key = key_of(entry.path)
        raise Question(
            "unclear",
            f"The numbers in {label_of(entry.path)} could be the lengths of "
            f"{label_of(field.path)}, but no padding bears them out.",
            f"If they are its lengths, pass lengths={key!r}. If not, pass "
            f'roles={{{key!r}: "other"}}.',
        )
    return False


def _mask_role(entry: RawEntry, field: RawEntry, how: ReadOptions) -> Role | None:
    """Which way round an entry of 0 and 1 is the field's mask, if it is one."""
    flags = np.asarray(entry.numbers)
    ways: dict[Role, np.ndarray] = {"mask": flags != 0}
    # Whole numbers in a tuple that are 0 on real steps are likelier to be types or tags.
    if flags.dtype == bool or not entry.is_unnamed:
        ways["key padding mask"] = flags == 0
    fitting = [role for role, real in ways.items() if _is_tidy(real) or _is_tidy(real.T)]
    if entry.is_unnamed and not fitting:
        return None
    for role in fitting:
        tried = read_under(field, [replace(entry, role=role)], how)
        if _is_borne_out(tried, how) or (ways[role].all() and _says_padding(entry, field)):
            return role
    if not _says_padding(entry, field):
        return None
    if len(fitting) == 1 and not entry.is_unnamed:
        return fitting[0]
    key = key_of(entry.path)
    raise Question(
        "unclear",
        f"The {label_of(entry.path)} may be the mask of {label_of(field.path)}, but the values do "
        "not show that, or which way round.",
        f"If it is True on real steps, pass mask={key!r}, and if on padding, "
        f'key_padding_mask={key!r}. If it is neither, pass roles={{{key!r}: "other"}}.',
    )


def _is_tidy(real: np.ndarray) -> bool:
    return side_of(~real) is not None and bool(real.any(axis=1).all())


def _says_padding(entry: RawEntry, field: RawEntry) -> bool:
    """False for a name such as answer_mask, which marks something else."""
    prefix = entry.name.of
    return field.name.text.startswith(prefix) or prefix.rpartition("_")[2] in _PADDING_WORDS


def _is_borne_out(field: Field, how: ReadOptions) -> bool:
    """Whether all that its layout calls padding holds one value."""
    if field.faults or not isinstance(field.store, Dense):
        return False
    return support_for(field.store, ~field.layout.mask, how).one_value
