"""The colour scale that turns values into levels, and its legend."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..fonts import text_width
from ..scene import Cell, CellFace, Item, Label, Raster, Scene, drawing
from .spelling import spell_value

_HALF, _PALE = 24, 10  # colours on each side of zero
# What the pixels of an image of values stand for.
KEY = (
    *(CellFace("", level=n / _HALF - 1) for n in range(2 * _HALF + 1)),
    CellFace("", level=math.nan),
    CellFace("", padding=True),
    CellFace("", clear=True),
)
NOT_FINITE, PADDING, NOTHING = range(len(KEY) - 3, len(KEY))
_BAR = 180


class Scale(NamedTuple):
    low: float
    high: float
    padding_beyond: bool = False  # it takes the colour of an end
    not_finite: bool = False
    pale: bool = False  # behind numbers, where strong colours would drown edges and hatching

    def pixels(self, values: np.ndarray) -> np.ndarray:
        """Indices into KEY. Values of one sign take that sign's half of the colours."""
        reach = _PALE if self.pale else _HALF
        first, last = _HALF - reach * (self.low < 0), _HALF + reach * (self.high > 0)
        finite = np.isfinite(values)
        inside = np.where(finite, values, self.low).clip(self.low, self.high)
        shares = (inside / 2 - self.low / 2) / (self.high / 2 - self.low / 2 or 1)
        return np.where(finite, np.rint(first + shares * (last - first)), NOT_FINITE).astype("u1")

    def spell(self, value: float) -> str:
        """With two decimals where they suit the scale, so that a column lines up."""
        suits = 0.1 <= max(-self.low, self.high) < 100 and abs(value) < 100
        return f"{value:z.2f}" if suits and not value.is_integer() else spell_value(value)

    def legend(self, name: str = "") -> Scene:
        ends = self.spell(self.low), self.spell(self.high)
        start = f"{name}  {ends[0]}".lstrip()
        left = math.ceil(text_width(start, "small")) + 6
        unit = max(-self.low, self.high)  # the ends themselves may overflow
        low, high = self.low / unit, self.high / unit
        bar = self._replace(low=low, high=high).pixels(np.linspace(low, high, 2 * _HALF + 1)[None])
        end = f"{ends[1]}  (some padding lies beyond)" if self.padding_beyond else ends[1]
        items: list[Item] = [
            Label(0, 8, start, "small", "muted", "start"),
            Raster(left, 2, _BAR, 12, bar, KEY),
            Label(left + _BAR + 6, 8, end, "small", "muted", "start"),
        ]
        x = left + _BAR + 6 + text_width(end, "small")
        if self.not_finite:
            items.append(Cell(x + 16, 1, 14, 14, KEY[NOT_FINITE]._replace(ink="text")))
            items.append(Label(x + 35, 8, "NaN or inf", "small", "muted", "start"))
            x += 35 + text_width("NaN or inf", "small")
        return drawing(items, x, 16, f"Colours{name and ' of '}{name}: {ends[0]} to {end}")


def scale_of(real: Iterable[np.ndarray], padding: Iterable[np.ndarray]) -> Scale:
    """Padding counts too, unless it would wash out the real values, as -100 or -1e9 do."""
    (low, high, real_finite), (least, most, padding_finite) = extent(real), extent(padding)
    if low > high:
        low, high = (least, most) if least <= most else (0.0, 1.0)
    elif max(-least, most) <= 4 * max(-low, high):
        low, high = min(low, least), max(high, most)
    if low < 0 < high:
        low, high = -max(-low, high), max(-low, high)
    elif low == high or min(abs(low), abs(high)) < max(-low, high) / 2:
        low, high = min(low, 0.0), max(high, 0.0)
    high = high if low < high else 1.0
    return Scale(low, high, least < low or most > high, not (real_finite and padding_finite))


def extent(arrays: Iterable[np.ndarray]) -> tuple[float, float, bool]:
    """The least and the greatest finite value, and whether all are finite."""
    low, high, all_finite = math.inf, -math.inf, True
    for values in arrays:
        finite = np.isfinite(values)
        low, high = values.min(initial=low, where=finite), values.max(initial=high, where=finite)
        all_finite &= bool(finite.all())
    return float(low), float(high), all_finite
