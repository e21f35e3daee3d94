"""`survey`, and the Survey that it returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.errors import positive
from ...core.reading import ReadOptions
from ...drawing.painters.palette import palette_for
from ...drawing.picture import Illustrated, Picture
from .chart import chart
from .recipes import recipes
from .sources import MAX_CELLS, Measured, measure
from .strategies import compare, consecutive


@dataclass(frozen=True, repr=False, eq=False)
class Survey(Illustrated):
    """Padding shares, from 0 to 1: of the batches as they come, and of other ways to batch.

    `boundaries` are those of the "bucketed" strategy; a length equal to one is in the next bucket.
    With `max_length`, "packed" takes `packed_rows` rows, and `too_long` sequences are cut to fit.
    """

    padding_share: float
    strategies: dict[str, float]
    boundaries: list[int]
    packed_rows: int | None
    too_long: int | None
    _recipes: str
    _picture: Picture | None
    _measured: Measured
    _settings: tuple[int, int, int | None, str]  # batch size, buckets, max_length, theme

    def explore(self) -> Any:
        """The picture under sliders for its settings. No loader is read again."""
        from ipywidgets import SelectionSlider

        from ...widgets.live import LivePicture

        def slider(name: str, value: int, options: Iterable[int]) -> SelectionSlider:
            return SelectionSlider(options=sorted({*options, value}), value=value, description=name)

        def draw(batch_size: int, buckets: int, max_length: int | None = None) -> Picture:
            return _surveyed(self._measured, batch_size, buckets, max_length, theme)._drawn()

        batch_size, buckets, max_length, theme = self._settings
        controls = {
            "batch_size": slider("batch size", batch_size, (2**n for n in range(10))),
            "buckets": slider("buckets", buckets, range(1, 17)),
        }
        if max_length:
            controls["max_length"] = slider("row length", max_length, (2**n for n in range(4, 18)))
        return LivePicture(draw, **controls)

    def _words(self) -> str:
        return self._recipes

    def __repr__(self) -> str:
        return f"{self._picture}\n\n{self._recipes}"


def survey(
    source: Any,
    *,
    batch_size: int | None = None,
    buckets: int = 8,
    max_batches: int | None = None,
    max_length: int | None = None,
    lengths: Any = None,
    mask: Any = None,
    key_padding_mask: Any = None,
    pad: Any = None,
    side: str | None = None,
    batch_first: bool | None = None,
    time_axis: int | None = None,
    key: Any = None,
    roles: dict[Any, str] | None = None,
    theme: str = "light",
) -> Survey:
    """Measure the padding of a loader, a data set or an array of lengths, and ways to cut it.

    >>> found = survey([2, 9, 1, 10, 2, 9, 2, 10], batch_size=4, buckets=2)
    >>> found.padding_share, found.strategies["bucketed"], found.boundaries
    (0.4375, 0.0625, [3])

    A loader is a DataLoader, a tf.data.Dataset or any iterable of batches. It is read to its end
    (to 1,000 batches if it has no length), or to `max_batches`, and left as it was. Each batch is
    read as `describe` would with the other keywords; `lengths` and the masks name its entries.
    The strategies take `batch_size` rows a batch: by default the loader's own, and else 32.
    `max_length` adds "packed": sequences end to end in rows of that length.

    >>> found = survey([2, 9, 1, 12, 2, 5], max_length=10)
    >>> found.packed_rows, found.too_long
    (3, 1)
    """
    batch_size = None if batch_size is None else positive("batch_size", batch_size)
    max_batches = None if max_batches is None else positive("max_batches", max_batches)
    max_length = None if max_length is None else positive("max_length", max_length)
    buckets = positive("buckets", buckets)
    if max_length and max_length >= MAX_CELLS:
        raise ValueError(
            "max_length is over the limit of 2**60 steps.\nPass the length of one row."
        )
    palette_for(theme)  # refuse a misspelt theme before reading a slow loader
    found = measure(source, lengths, ReadOptions.among(locals()), batch_size, max_batches)
    return _surveyed(found, batch_size or found.batch_size, buckets, max_length, theme)


def _surveyed(
    found: Measured, batch_size: int, buckets: int, max_length: int | None, theme: str
) -> Survey:
    real = int(found.lengths.sum())
    given = found.cost or consecutive(
        found.lengths if found.widths is None else found.widths, batch_size
    )
    strategies = compare(np.sort(found.lengths), batch_size, buckets, max_length)
    packing = strategies.packing
    return Survey(
        given.padding_share(real),
        {name: cost.padding_share(real) for name, cost in strategies.costs.items()},
        strategies.boundaries,
        packing.rows if packing else None,
        packing.too_long if packing else None,
        recipes(found, strategies),
        Picture(chart(strategies, given, found), theme),
        found,
        (batch_size, buckets, max_length, theme),
    )
