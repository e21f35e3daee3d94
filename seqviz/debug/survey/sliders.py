"""A survey's picture under two sliders."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from ...drawing.painters import svg
from ...drawing.picture import Picture
from ...widgets.live import Live


class Sliders(Live):
    def __init__(self, draw: Callable[[int, int], Picture], batch_size: int, buckets: int) -> None:
        self._draw = draw
        self._batch_size = widgets.SelectionSlider(
            options=sorted({*(2**power for power in range(10)), batch_size}),
            value=batch_size,
            description="batch size",
        )
        self._buckets = widgets.SelectionSlider(
            options=sorted({*range(1, 17), buckets}), value=buckets, description="buckets"
        )
        self._canvas = widgets.HTML()
        super().__init__([widgets.HBox([self._batch_size, self._buckets]), self._canvas])
        self._batch_size.observe(self._redraw, "value")
        self._buckets.observe(self._redraw, "value")
        self._redraw()

    def _redraw(self, change: Any = None) -> None:
        self._drawn = self._draw(self._batch_size.value, self._buckets.value)
        self._canvas.value = svg.paint(self._drawn._scene, self._drawn._palette)

    def _picture(self) -> Picture:
        return self._drawn
