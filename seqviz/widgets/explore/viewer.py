"""The part that every explorer has: a picture, and the controls for looking at it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import ipywidgets as widgets

from ...core.reading import Batch, Field
from ...core.wording import brief
from ...drawing.painters import svg
from ...drawing.picture import Picture, picture_of
from ...drawing.scene import MAX_WIDTH, Scene
from ...drawing.views import Options, draw, fits_labels, view_of, views_for
from ...drawing.views.visible import window
from ..live import LivePicture, boxed, line

LARGE = 1.5
THEMES = ("auto", "light", "dark")
_TIMELESS = ("labels", "documents")  # views that are not about what an RNN reads
_ZOOM_ROWS, _ZOOM_TIMES = 16, 24
# Widths to arrange the panels in, as multiples of the room, if the picture does not fit as it is.
_WIDER = (1, 1.3, 1.7)


class Look(NamedTuple):
    options: Options
    theme: str
    large: bool


def button(description: str, action: Callable[[], None]) -> widgets.Button:
    made = widgets.Button(description=description)
    made.on_click(lambda _: action())
    return made


def checkbox(description: str, value: bool) -> widgets.Checkbox:
    return widgets.Checkbox(value, description=description, indent=False)


def reveal(widget: widgets.Widget, shown: bool) -> None:
    widget.layout.display = None if shown else "none"


def folded(description: str, *children: widgets.Widget) -> widgets.VBox:
    toggle = widgets.ToggleButton(description=description).add_class("seqviz-fold")
    inside = widgets.VBox(children, layout={"display": "none"})
    toggle.observe(lambda change: reveal(inside, change.new), "value")
    return widgets.VBox([toggle, inside])


class Viewer(LivePicture):
    def __init__(self, batch: Batch, look: Look) -> None:
        if not isinstance(look.theme, str) or look.theme not in THEMES:
            raise ValueError(
                f'theme is {brief(look.theme)}, but it must be "auto", "light" or "dark".'
            )
        self._options, self._quiet = look.options, False
        self._batch: Batch | Exception = batch
        self._width: float = MAX_WIDTH
        view = view_of(batch, look.options.view)
        self._view = widgets.Dropdown(options=[view], description="View")
        self._theme = widgets.Dropdown(options=THEMES, value=look.theme, description="Theme")
        self._large = checkbox("Large type", bool(look.large))
        self._fit = checkbox("Fit the window", True)
        # One before the first step stands for no step at all.
        self._step = widgets.IntSlider(-1, min=-1, description="Time step", readout=False)
        self._play = widgets.Play(value=-1, min=-1, interval=900, show_repeat=False)
        self._link = widgets.jslink((self._play, "value"), (self._step, "value"))
        self._now = widgets.Label()
        self._stepping = widgets.VBox([self._step, line(self._play, self._now)])
        self._zoom = checkbox("Zoom to cells", bool(look.options.rows or look.options.times))
        rows, width = _extent(batch)
        self._first_row = _first("First row", look.options.rows, rows, "rows")
        self._first_time = _first("First step", look.options.times, width, "times")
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
        body = line(controls.add_class("seqviz-controls"), stage)
        self.children = [self._room, self._script, body, self._code]
        reveal(self._code, bool(self._listing.value))

    def _present(self, batch: Batch | Exception) -> None:
        """Draw another batch, with the controls fitted to it, or say why there is none."""
        self._batch = batch
        self._refit()

    def _fit_controls(self, batch: Batch) -> None:
        rows, width = _extent(batch)
        last_step = max(int(field.layout.lengths.max()) for field in batch.fields) - 1
        self._set(self._step, max=last_step)
        self._set(self._play, max=last_step)
        self._set(self._first_row, max=rows - 1)
        self._set(self._first_time, max=max(width - 1, 0))
        view, views = self._view.value, self._views(batch)
        if view not in (*views, self._options.view):  # it suited another page or entry
            view = view_of(batch, "auto")
        views = views if view in views else [view, *views]
        if (tuple(views), view) != (self._view.options, self._view.value):
            self._set(self._view, options=views, value=view)
        is_big = not all(fits_labels(field, len(batch.fields)) for field in batch.fields)
        reveal(self._zooming, is_big or self._zoom.value)

    def _views(self, batch: Batch) -> list[str]:
        return ["auto"] * (view_of(batch, "auto") == "auto") + views_for(batch)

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
        self._set(self._zoom, value=True)
        self._refit()

    def _refit(self) -> None:
        """Redraw after any change but that of the step, which keeps the arrangement."""
        (self.add_class if self._large.value else self.remove_class)("seqviz-large")
        (self.remove_class if self._fit.value else self.add_class)("seqviz-whole")
        reveal(self._stepping, self._is_timed)
        if isinstance(self._batch, Batch):
            self._fit_controls(self._batch)
        self._width = 0
        self._redraw()
        self._listing.value = boxed(self._source(), 'tabindex="0" aria-label="Code to copy"')
        reveal(self._code, bool(self._listing.value))

    def _drawing(self) -> Picture:
        self._now.value = f"at t{self._step.value}" if self._step.value >= 0 else "all steps"
        scene = (
            self._scene(width=self._width, playing=self._is_timed)
            if self._width
            else self._fitted()
        )
        return Picture(scene, self._palette_name)

    def _fitted(self) -> Scene:
        """The arrangement that shrinks least in the room that the page has."""
        room = [int(pixels) / self._scale for pixels in self._room.value.split()]
        width, height = room or (MAX_WIDTH, float("inf"))
        tried = []
        for factor in _WIDER:
            scene = self._scene(width=factor * width, playing=self._is_timed)
            tried.append((max(scene.width / width, scene.height / height), factor, scene))
            if scene.height <= height or not self._fit.value:
                break
        _, factor, scene = min(tried)
        self._width = factor * width
        return scene

    def _scene(self, undrawable: frozenset[str] = frozenset(), **arrangement: Any) -> Scene:
        if isinstance(self._batch, Exception):
            raise self._batch
        step = self._step.value if self._step.value >= 0 and self._is_timed else None
        shared = replace(
            self._options, view=self._view.value, step=step, undrawable=undrawable, **arrangement
        )
        return draw(self._batch, [replace(shared, **self._window(f)) for f in self._batch.fields])

    def _window(self, field: Field) -> dict[str, Any]:
        if not self._zoom.value:
            return {"rows": None, "times": None}
        windows = {}
        for name, first, usual, size in (
            ("rows", self._first_row.value, _ZOOM_ROWS, len(field.layout.lengths)),
            ("times", self._first_time.value, _ZOOM_TIMES, field.layout.width),
        ):
            asked = getattr(self._options, name)
            span = range(size)[asked.start : asked.stop : asked.step] if asked else range(usual)
            start = max(0, min(first, size - 1))
            windows[name] = slice(start, start + max(len(span), 1) * span.step, span.step)
        return windows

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


def _extent(batch: Batch) -> tuple[int, int]:
    layouts = [field.layout for field in batch.fields]
    return max(len(layout.lengths) for layout in layouts), max(layout.width for layout in layouts)


def _first(description: str, asked: slice | None, size: int, keyword: str) -> widgets.IntSlider:
    start = window(asked, size, keyword).start
    return widgets.IntSlider(start, max=size, description=description, continuous_update=False)
