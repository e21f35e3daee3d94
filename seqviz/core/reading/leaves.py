"""The role of each leaf of a record, as far as a keyword, its name and its shape tell."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import MAX_CELLS
from ..frameworks import dtype_name, is_array, to_numpy
from ..masks.entries import is_query_by_key
from ..roles import Name, Role, lists_documents, named
from .keywords import ReadOptions, numbers_from
from .nested import Shape, is_list
from .sequences import padded_shape
from .structure import Leaves, Path, are_pairs, flatten, label_of, matching, rank

MASKS: tuple[Role, ...] = ("mask", "key padding mask")
DOCUMENTS = ("positions", "offsets", "document ids", "document lengths")
DRAWN = ("values", "labels", "loss mask", "positions", "document ids", "other")
KEYWORDS: dict[Role, str] = {
    "lengths": "lengths",
    "mask": "mask",
    "key padding mask": "key_padding_mask",
    "document ids": "documents",
}


@dataclass(eq=False)
class Leaf:
    value: Any
    path: Path = ()  # empty if the value came as an argument
    role: Role = "other"
    asked: bool = False  # a keyword gave the role
    guessed: bool = False  # nothing bears its role, or its sharing of a mask, out

    @cached_property
    def name(self) -> Name:
        return named(self.path[-1] if self.path else None)

    @property
    def is_unnamed(self) -> bool:
        return bool(self.path and isinstance(self.path[-1], int))

    @cached_property
    def rank(self) -> int:
        return rank(self.value) or 0

    @cached_property
    def shape(self) -> Shape | None:
        """None unless it is, or could be, a padded tensor."""
        return padded_shape(self.value) if self.rank > 1 else None

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """Its values, if they are a block of numbers that is small enough to copy."""
        if is_array(self.value) and np.prod(tuple(self.value.shape), dtype=float) > MAX_CELLS:
            return None
        try:
            return numbers_from(self.value, "") if self.rank else None
        except TypeError:
            return None

    @property
    def whole_numbers(self) -> np.ndarray | None:
        """Its values, if they could be lengths."""
        array = self.numbers if self.rank == 1 else None
        whole = array is not None and array.dtype.kind in "iu" and array.size and array.min() >= 0
        return array if whole else None

    @property
    def is_binary(self) -> bool:
        return self.numbers is not None and bool(((self.numbers == 0) | (self.numbers == 1)).all())

    def is_one_value_a_row(self, rows: int) -> bool:
        """A column of labels, or a score for each class, has two axes and is no sequence."""
        values = self.numbers if self.rank == 2 else None
        if values is None or len(values) != rows or not (self.role == "labels" or self.is_unnamed):
            return False
        scores = ((values >= 0) & (values <= 1)).all() or (
            values.dtype.kind == "f" and values.all()
        )
        return values.shape[1] == 1 or bool(scores)


def batched(record: Any, how: ReadOptions) -> tuple[Leaves, list[str]]:
    """The record's leaves, each with a batch axis, and what had to be done to give them one."""
    if are_pairs(record) and not isinstance(how.key, tuple):
        columns = {(i,): list(column) for i, column in enumerate(zip(*record, strict=True))}
        return columns, ["Read each tuple as an item like (x, y); if it is a row, make it a list."]
    values = flatten(record)
    if _is_one_example(values):
        said = "Read as one unbatched example; else pass the batched record."
        return {path: [value] for path, value in values.items()}, [said]
    # CTC also takes its targets end to end, in one vector.
    targets = [Leaf(value, path) for path, value in values.items() if "target" in named(path[-1])]
    vectors = {leaf.name.role: leaf for leaf in targets if leaf.whole_numbers is not None}
    if (joined := vectors.get("labels")) and (counts := vectors.get("lengths")):
        ids, lengths = np.asarray(joined.numbers), np.asarray(counts.numbers)
        if len(lengths) != len(ids) == lengths.sum():
            rows = np.split(ids, lengths.cumsum()[:-1])
            said = f"Split {label_of(joined.path)} into rows by {label_of(counts.path)}."
            return {**values, joined.path: rows}, [said]
    return values, []


def leaves_of(values: Leaves, lengths: Any, how: ReadOptions) -> list[Leaf]:
    """One for each entry, and one for each argument that is not the name of an entry."""
    leaves = {path: Leaf(value, path) for path, value in values.items()}
    sequences = {path[-1] for path, leaf in leaves.items() if leaf.rank > 1}
    for leaf in leaves.values():
        leaf.role = _role_by_name(leaf, sequences)
        if leaf.role == "attention mask" and any(
            "ids" in other.name and other.shape == leaf.shape for other in leaves.values()
        ):
            leaf.role = "other"  # the padding of several choices for each row
    arguments = []
    for role, keyword in KEYWORDS.items():
        given = lengths if role == "lengths" else getattr(how, keyword)
        if _names_an_entry(given, values, role):
            found = [leaves[path] for path in matching(values, given, keyword)]
            if role == "lengths":
                found = [leaf for leaf in found if leaf.rank == 1] or found
            for leaf in found:
                if not (role == "document ids" and leaf.role in DOCUMENTS):
                    leaf.role = role
                leaf.asked = True
        elif given is not None:
            arguments.append(Leaf(given, (), role, asked=True))
    return [*leaves.values(), *arguments]


def _names_an_entry(given: Any, values: Leaves, role: Role) -> bool:
    if not isinstance(given, tuple):
        return isinstance(given, str | int)
    if all(isinstance(part, int) for part in given):
        return role != "lengths" or given in values
    return any(isinstance(part, str) for part in given)


def _role_by_name(leaf: Leaf, sequences: set) -> Role:
    name, path = leaf.name, leaf.path
    if leaf.rank == 0:
        return "other"
    if name.role == "offsets":
        return "offsets"
    if leaf.rank == 1:
        # parse_sequence_example returns lengths under the names of the feature lists.
        twin = (
            len(path) > 1 and path[0] == 2 and isinstance(path[-1], str) and path[-1] in sequences
        )
        return "lengths" if name.role == "lengths" or twin else "per row"
    if name.role == "lengths":
        if leaf.rank == 2 and lists_documents(name):
            return "document lengths"
        return "lengths" if leaf.shape and leaf.shape[1:] == (1,) else "other"
    if name.role is None and "either way" in name and is_query_by_key(leaf.value):
        return "attention mask"
    if leaf.rank > 2 and (name.role in MASKS or "attention" in name):
        axes = sum(size > 1 for size in (leaf.shape or (0, 2, 2))[1:])
        if axes < 2 and name.role and leaf.is_binary:  # shaped for broadcasting
            return name.role
        return "attention mask" if "attention" in name or is_query_by_key(leaf.value) else "other"
    if name.role in ("positions", "document ids", "loss mask") and leaf.rank > 2:
        return "values" if name.text == "positions" else "other"
    if name.text == "positions" and is_array(leaf.value) and "int" not in dtype_name(leaf.value):
        return "values"
    if name.role == "loss mask":
        # Beside completion_ids, a completion_mask says where their padding is.
        owners = (named(other) for other in sequences)
        if any(other.role == "values" and other.text.startswith(f"{name.of}_") for other in owners):
            return "mask"
    return name.role or ("other" if "per step" in name else "values")


def is_texts(value: Any) -> bool:
    return is_list(value) and len(value) > 0 and all(isinstance(item, str) for item in value)


def _is_one_example(values: Leaves) -> bool:
    """Whether the record has no batch axis."""
    leaves = [Leaf(value, path) for path, value in values.items()]
    longest = max(leaves, key=lambda leaf: leaf.rank, default=None)
    if longest is None or longest.rank < 2:
        ranks = {leaf.rank for leaf in leaves}
        return 1 in ranks and (0 in ranks or not any(map(is_texts, values.values())))
    lengths = [leaf for leaf in leaves if leaf.name.role == "lengths"]
    of_a_batch = any(
        leaf.rank > 1 and ("ids" in leaf.name or leaf.name.role in MASKS) for leaf in leaves
    )
    if of_a_batch or not lengths or any(leaf.rank for leaf in lengths):
        return False
    # One number says how long an example is, or how wide a batch.
    length, shape = to_numpy(lengths[0].value), longest.shape
    if shape is None or length.dtype.kind not in "iu":
        return shape is None and bool(length == len(longest.value))
    return bool(length == shape[0] or (length < shape[0] and length != shape[1]))
