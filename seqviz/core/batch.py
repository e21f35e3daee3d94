"""What reading gives: a Batch of Fields, and the role of each Entry."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from .errors import Question
from .sequences.field import Field, Role
from .sequences.options import ReadOptions
from .structure import Path, name_of, rebuilt


@dataclass(frozen=True, eq=False)
class Entry:
    """One value of a record. A batch that is no record is the one entry with the path ()."""

    path: Path
    value: Any
    role: Role
    of: Path | None = None  # the field that it describes; its own path if it is padded by itself
    per_step: bool = False  # it has a value for each step of that field
    axes: tuple[int, int] | None = None  # then those of the batch and of time, unless it is ragged
    batch_axis: int | None = None
    find_pad: Callable[[], Any] = lambda: None

    @property
    def name(self) -> str:
        return name_of(self.path)

    @cached_property
    def pad(self) -> Any:
        """What more padding would hold. Finding it may take a scan."""
        return self.find_pad()


class Labels(NamedTuple):
    """Which steps a loss scores."""

    kind: Literal["next-token", "targets", "tags"]
    field: Field | None  # None if there is only a loss mask
    of: Field  # whose tokens are trained: the ids, or the targets themselves
    # On the grid of `of`, with shifted labels moved back. No token predicts the first column.
    scored: np.ndarray
    shifted: bool = False
    by_chance: bool = False  # a few steps drawn at random, as for a masked language model
    past_end: np.ndarray | bool = False  # rows whose last step is scored, against no step of theirs


@dataclass(frozen=True, eq=False)
class Batch:
    fields: list[Field]
    context: tuple[str, ...] = ()  # a line for each entry that is not a sequence
    parse_spec: str = ""  # only for SequenceExamples
    entries: dict[Path, Entry] = field(default_factory=dict)
    all_labels: tuple[Labels, ...] = ()
    source: Any = None  # the user's object, if the entries stand in it as they are

    @cached_property
    def main(self) -> Field:
        """The ids, or else the first values: what a vocabulary spells, and the others follow."""
        return min(self.fields, key=lambda field: field.precedence)

    @property
    def labels(self) -> Labels | None:
        return next(iter(self.all_labels), None)

    @property
    def question(self) -> Question | None:
        return next((field.question for field in self.fields if field.question), None)

    def rebuilt(self, values: dict[Path, Any]) -> Any:
        """The batch in the user's own containers, with these entries replaced."""
        if self.source is None:
            raise ValueError(
                "This batch was collated as it was read, so its rows cannot be cut and padded.\n"
                "Pass it collated and padded, as the model takes it."
            )
        return rebuilt(self.source, {path: e.value for path, e in self.entries.items()} | values)


def entry_of_steps(value: Any, field: Field, lead: Path, how: ReadOptions) -> Entry:
    """The entry of a field that has the layout of the one at `lead`, which may be its own."""
    axes, pad = field.axes, partial(_more_padding, field, how)
    return Entry(field.path, value, field.role, lead, True, axes, axes[0] if axes else 0, pad)


def _more_padding(field: Field, how: ReadOptions) -> Any:
    """What further pad columns would hold."""
    are_classes = field.role == "labels" and field.holds_ids
    if are_classes and (field.equals(how.ignored).any() or field.padding_value() is None):
        return how.ignored
    tokenizers = how.special("pad") if field.tokenized else None
    return next(pad for pad in (field.padding_value(), field.pad, tokenizers, 0) if pad is not None)
