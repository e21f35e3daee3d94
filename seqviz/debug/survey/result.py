"""`survey`, and the Survey that it returns."""

from __future__ import annotations

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.reading import How
from ...core.typeset import brief
from ...drawing.painters.palette import palette_for
from ...drawing.picture import Illustrated, Picture
from .chart import chart
from .recipes import recipes
from .sources import Sample, sample
from .strategies import compare, consecutive


@dataclass(frozen=True, repr=False, eq=False)
class Survey(Illustrated):
    """Padding shares, from 0 to 1: of the batches as they come, and of four other ways to batch.

    `boundaries` are those of the "bucketed" strategy; a length equal to one is in the next bucket.
    """

    padding_share: float
    strategies: dict[str, float]
    boundaries: list[int]
    _recipes: str
    _picture: Picture | None
    _sample: Sample
    _settings: tuple[int, int, str]  # batch size, buckets, theme

    def explore(self) -> Any:
        """The picture under sliders for batch size and bucket count. No loader is read again."""
        from .sliders import Sliders

        batch_size, buckets, theme = self._settings
        return Sliders(
            lambda size, count: _surveyed(self._sample, size, count, theme)._drawn(),
            batch_size,
            buckets,
        )

    def _words(self) -> str:
        return self._recipes

    def __repr__(self) -> str:
        return f"{self._picture}\n\n{self._recipes}"


def survey(
    source: Any,
    *,
    batch_size: int = 32,
    buckets: int = 8,
    max_batches: int = 1000,
    lengths: Any = None,
    mask: Any = None,
    key_padding_mask: Any = None,
    pad: Any = None,
    side: str | None = None,
    batch_first: bool | None = None,
    time_axis: int | None = None,
    key: Any = None,
    theme: str = "light",
) -> Survey:
    """Measure the padding of a loader, or of an array of lengths, and compare ways to cut it.

    >>> found = survey([2, 9, 1, 10, 2, 9, 2, 10], batch_size=4, buckets=2)
    >>> found.padding_share, found.strategies["bucketed"], found.boundaries
    (0.4375, 0.0625, [3])

    A loader is a DataLoader, a tf.data.Dataset or any iterable of batches. At most `max_batches`
    are read, each as `describe` would with the other keywords; `lengths` and the masks name
    entries of a batch. `batch_size` and `buckets` are for the strategies that are compared.
    """
    batch_size = _positive("batch_size", batch_size)
    buckets = _positive("buckets", buckets)
    max_batches = _positive("max_batches", max_batches)
    palette_for(theme)  # refuse a misspelt theme before reading a slow loader
    how = How(mask, key_padding_mask, pad, side, batch_first, time_axis, key)
    found = sample(source, lengths, how, batch_size, max_batches)
    return _surveyed(found, batch_size, buckets, theme)


def _surveyed(found: Sample, batch_size: int, buckets: int, theme: str) -> Survey:
    real = int(found.lengths.sum())
    given = found.cost or consecutive(found.lengths, batch_size)
    comparison = compare(np.sort(found.lengths), batch_size, buckets)
    return Survey(
        given.padding_share(real),
        {name: cost.padding_share(real) for name, cost in comparison.costs.items()},
        comparison.boundaries,
        recipes(comparison.boundaries, batch_size, len(found.lengths), found.path, found.axis),
        Picture(chart(comparison, given, found.notes), theme),
        found,
        (batch_size, buckets, theme),
    )


def _positive(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} is {brief(value)}, but it must be a whole number, 1 or more.")
    if int(value) < 1:
        raise ValueError(f"{name} is {value}, but it must be 1 or more.")
    return int(value)
