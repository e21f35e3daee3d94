"""The part that every explorer has: a picture, and the controls for looking at it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from math import inf, prod
from typing import Any, NamedTuple

import ipywidgets as widgets

from ...core.reading import Batch, Field
from ...core.wording import brief
from ...drawing.painters import svg
from ...drawing.picture import Picture, picture_of
from ...drawing.scene import MAX_WIDTH, Scene
from ...drawing.views import Options, draw, view_of, views_for
from ...drawing.views.visible import window
from ..live import LivePicture, boxed, line

LARGE = 1.5
THEMES = ("auto", "light", "dark")
_TIMELESS = ("labels", "documents")  # views that are not about what an RNN reads
_SCALES = (1.3, 1.15, 1, 0.9, 0.8)  # to try a picture at; below the last, live.css scrolls it
# The rows and steps that a zoom may show, most cells first.
_ZOOMS = sorted(product((16, 12, 8, 4), (24, 16, 12, 8)), key=prod, reverse=True)


class Appearance(NamedTuple):
    options: Options
    theme: str
    large: bool


def button(description: str, action: Callable[[], None]) -> widgets.Button:
    made = widgets.Button(description=description)
    made.on_click(lambda _: action())
    return made


def checkbox(description: str, value: bool) -> widgets.Checkbox:
    return widgets.Checkbox(value, description=description, indent=False)


def reveal(widget: widgets.Widget, shown: object) -> None:
    widget.layout.display = None if shown else "none"


def folded(description: str, *children: widgets.Widget) -> widgets.VBox:
    toggle = widgets.ToggleButton(description=description).add_class("seqviz-fold")
    inside = widgets.VBox(children, layout={"display": "none"})
    toggle.observe(lambda change: reveal(inside, change.new), "value")
    return widgets.VBox([toggle, inside])


class Viewer(LivePicture):
    def __init__(self, batch: Batch, appearance: Appearance) -> None:
        options, theme, large = appearance
        if not isinstance(theme, str) or theme not in THEMES:
            raise ValueError(f'theme is {brief(theme)}, but it must be "auto", "light" or "dark".')
        self._options = replace(options, zoom_hint="Use Zoom to cells for a closer look.")
        self._quiet = False
        self._batch: Batch | Exception = batch
        self._width = 0.0  # that the panels are arranged in; 0 until they are fitted
        self._span = _ZOOMS[0]
        view = view_of(batch, options.view)
        self._view = widgets.Dropdown(options=[view], description="View")
        self._theme = widgets.Dropdown(options=THEMES, value=theme, description="Theme")
        self._large = checkbox("Large type", bool(large))
        self._fit = checkbox("Fit the window", True)
        # One before the first step stands for no step at all.
        self._step = widgets.IntSlider(-1, min=-1, description="Time step", readout=False)
        self._play = widgets.Play(value=-1, min=-1, interval=900, show_repeat=False)
        self._link = widgets.jslink((self._play, "value"), (self._step, "value"))
        self._now = widgets.Label()
        self._stepping = widgets.VBox([self._step, line(self._play, self._now)])
        self._zoom = checkbox("Zoom to cells", bool(options.rows or options.times))
        rows = max(len(field.layout.lengths) for field in batch.fields)
        width = max(field.layout.width for field in batch.fields)
        self._first_row = _first("First row", options.rows, rows, "rows")
        self._first_time = _first("First step", options.times, width, "times")
        self._zooming = widgets.VBox([self._zoom, self._first_row, self._first_time])
        self._message, self._listing = widgets.HTML(), widgets.HTML().add_class("seqviz-code")
        self._room = widgets.Text(description="Room").add_class("seqviz-room")  # live.js fills it
        super().__init__(self._drawing)
        self.add_class("seqviz-explorer")
        self._on_change(self._step, self._redraw)
        for control in (self._view, self._theme, self._large, self._fit, self._zoom, self._room):
            self._on_change(control, self._refit)
        for control in (self._first_row, self._first_time):
            self._on_change(control, self._pan)
        self._arrange()
        self._present(batch)
        if self.error:  # a mistake in the call, which the caller should meet there
            raise self.error

    def _arrange(
        self,
        first: Sequence[widgets.Widget] = (),
        of_view: Sequence[widgets.Widget] = (),
        more: Sequence[widgets.Widget] = (),
        of_code: Sequence[widgets.Widget] = (),
    ) -> None:
        moving = [self._stepping, self._travel, self._zooming]
        rest = folded("More", *more, self._large, self._fit, self._theme)
        controls = widgets.VBox([*first, self._view, *of_view, *moving, rest])
        stage = widgets.VBox([self._message, self._image]).add_class("seqviz-stage")
        copy = widgets.Button(description="Copy").add_class("seqviz-copy")
        self._code = folded("Code", line(*of_code, copy), self._listing).add_class("seqviz-source")
        body = line(stage, controls.add_class("seqviz-controls"))
        self.children = [self._room, self._script, body, self._code]
        reveal(self._code, self._listing.value)

    def _present(self, batch: Batch | Exception) -> None:
        """Draw another batch, with the controls fitted to it, or say why there is none."""
        self._batch = batch
        self._refit()

    def _fit_controls(self, batch: Batch) -> None:
        last_step = max(int(field.layout.lengths.max()) for field in batch.fields) - 1
        self._set(self._step, max=last_step)
        self._set(self._play, max=last_step)
        view, views = self._view.value, self._views(batch)
        if view not in (*views, self._options.view):  # it suited another page or entry
            view = view_of(batch, "auto")
        views = views if view in views else [view, *views]
        if (tuple(views), view) != (self._view.options, self._view.value):
            self._set(self._view, options=views, value=view)
        # Under a question the cells are drawn as they lie, with no views and no time.
        reveal(self._view, not batch.question)
        reveal(self._stepping, self._is_timed and not batch.question)
        reveal(self._zooming, self._zoom.value or any(map(_is_big, batch.fields)))

    def _views(self, batch: Batch) -> list[str]:
        views = views_for(batch)
        return ["auto", *views] if view_of(batch, "auto") == "auto" else views

    def _source(self) -> str:
        """The code that belongs to the picture."""
        return self._batch.parse_spec if isinstance(self._batch, Batch) else ""

    def _on_change(self, control: widgets.Widget, action: Callable[[], None]) -> None:
        control.observe(lambda _: None if self._quiet else action(), "value")

    def _set(self, control: widgets.Widget, **traits: Any) -> None:
        """Change a control without acting as if the user had."""
        was_quiet, self._quiet = self._quiet, True
        try:
            for name, value in traits.items():
                setattr(control, name, value)
        finally:
            self._quiet = was_quiet

    def _say(self, text: str = "") -> None:
        self._message.value = boxed(text, 'role="alert"')

    def _pan(self) -> None:
        if self._zoom.value:
            self._redraw()
        self._zoom.value = True

    def _refit(self) -> None:
        """Redraw after any change but a step or a pan, which keep the arrangement."""
        (self.add_class if self._large.value else self.remove_class)("seqviz-large")
        (self.remove_class if self._fit.value else self.add_class)("seqviz-whole")
        if isinstance(self._batch, Batch):
            self._fit_controls(self._batch)
        self._width = 0
        self._redraw()
        if isinstance(self._batch, Batch):
            last = [self._window(field, inf, inf) for field in self._batch.fields]
            self._set(self._first_row, max=max(rows.start for rows, _ in last))
            self._set(self._first_time, max=max(times.start for _, times in last))
        self._listing.value = boxed(self._source(), 'tabindex="0" aria-label="Code to copy"')
        reveal(self._code, self._listing.value)

    def _drawing(self) -> Picture:
        self._now.value = f"at t{self._step.value}" if self._step.value >= 0 else "all steps"
        scene = self._arranged(self._width) if self._width else self._fitted()
        return Picture(scene, self._palette_name)

    def _fitted(self) -> Scene:
        """The arrangement that is largest in the room that the page has."""
        width, height = map(float, self._room.value.split() or (MAX_WIDTH * self._scale, inf))
        if not self._fit.value:
            height = inf

        def scale_of(scene: Scene) -> float:
            return min(width / scene.width, height / scene.height)

        self._width = width / self._scale
        # A zoom shows as many cells as fit at nearly their full size.
        for span in _ZOOMS if self._zoom.value else _ZOOMS[-1:]:
            self._span = span
            best = self._arranged(self._width)
            if scale_of(best) >= 0.9 * self._scale:
                return best
        # At a smaller scale the room is wider, so the panels may stand side by side.
        for scale in _SCALES:
            scene = self._arranged(width / scale)
            if scale_of(scene) > scale_of(best):
                best, self._width = scene, width / scale
        return best

    def _arranged(self, width: float) -> Scene:
        return self._scene(width=width, playing=self._is_timed)

    def _scene(self, **arrangement: Any) -> Scene:
        if isinstance(self._batch, Exception):
            raise self._batch
        step = self._step.value if self._step.value >= 0 and self._is_timed else None
        shared = replace(self._options, view=self._view.value, step=step, **arrangement)
        each = []
        for field in self._batch.fields:
            rows = times = None
            if self._zoom.value:
                rows, times = self._window(field, self._first_row.value, self._first_time.value)
            each.append(replace(shared, rows=rows, times=times))
        return draw(self._batch, each)

    def _window(self, field: Field, row: float, time: float) -> tuple[slice, slice]:
        """The rows and steps of a zoom that starts there, or as near as keeps it full."""
        rows, times = self._span
        return (
            _part(row, self._options.rows, rows, len(field.layout.lengths)),
            _part(time, self._options.times, times, field.layout.width),
        )

    @property
    def _is_timed(self) -> bool:
        return self._view.value not in _TIMELESS

    @property
    def _scale(self) -> float:
        return LARGE if self._large.value else 1

    @property
    def _palette_name(self) -> str:
        return "dark" if self._theme.value == "dark" else "light"

    def _svg(self, picture: Picture) -> str:
        follow = self._theme.value == "auto"
        return svg.paint(picture._scene, picture._palette, self._scale, follow=follow)

    def _stills(self) -> list:
        return [] if self.error else [picture_of(self._scene, self._palette_name)]


def _is_big(field: Field) -> bool:
    rows, times = _ZOOMS[0]
    return len(field.layout.lengths) > rows or field.layout.width > times


def _part(first: float, asked: slice | None, usual: int, size: int) -> slice:
    """As many of `size` places as the user `asked` for, or else the usual number."""
    span = range(size)[asked.start : asked.stop : asked.step] if asked else range(usual)
    reach = (max(len(span), 1) - 1) * span.step + 1
    start = int(max(min(first, size - reach), 0))
    return slice(start, start + reach, span.step)


def _first(description: str, asked: slice | None, size: int, keyword: str) -> widgets.IntSlider:
    start = window(asked, size, keyword).start
    return widgets.IntSlider(start, max=size, description=description, continuous_update=False)
