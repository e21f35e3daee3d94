"""The part that every explorer has: a picture, and the controls for looking at it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from html import escape
from typing import Any, NamedTuple

import ipywidgets as widgets

from ...core.reading import Batch, Field
from ...drawing.painters import svg
from ...drawing.painters.palette import palette_for
from ...drawing.picture import Picture, picture_of
from ...drawing.scene import Ink, Scene
from ...drawing.views import VIEWS, Options, draw, fits_labels, view_of
from ...drawing.views.sheet import window
from ...drawing.views.spelling import Vocab
from ..live import Live

LARGE = 1.5
_ZOOM_ROWS, _ZOOM_TIMES = 16, 24
_STYLE = """<style>
.seqviz-explorer .widget-html-content {line-height: 1.4; min-width: 0}
.seqviz-explorer textarea {font-family: monospace}
.seqviz-explorer :focus-visible {outline: 2px solid var(--jp-brand-color1, Highlight) !important}
.seqviz-large {--jp-widgets-font-size: 19px; --jp-widgets-inline-height: 38px; font-size: 19px}
</style>"""
FIT = {"style": {"description_width": "initial"}, "layout": {"width": "auto"}}


class Look(NamedTuple):
    view: str
    vocab: Vocab | None
    theme: str
    large: bool
    rows: slice | None
    times: slice | None


def line(*children: widgets.Widget) -> widgets.HBox:
    layout = {"flex_flow": "row wrap", "align_items": "center", "grid_gap": "2px 10px"}
    return widgets.HBox(children, layout=layout)


def button(description: str, action: Callable[[], None]) -> widgets.Button:
    made = widgets.Button(description=description, layout={"width": "auto"})
    made.on_click(lambda _: action())
    return made


def _slider(description: str, **options: Any) -> widgets.IntSlider:
    layout = {"width": "22em"}
    return widgets.IntSlider(description=description, style=FIT["style"], layout=layout, **options)


def _checkbox(description: str, value: bool) -> widgets.Checkbox:
    return widgets.Checkbox(value, description=description, indent=False, **FIT)


class Viewer(Live):
    def __init__(self, look: Look) -> None:
        super().__init__()
        self._look, self._quiet = look, False
        self._batch: Batch | None = None
        palette_for(look.theme)
        self._view = widgets.Dropdown(options=["auto", *VIEWS], description="View", **FIT)
        self._large = _checkbox("Large type", bool(look.large))
        self._dark = _checkbox("Dark", look.theme == "dark")
        # One before the first step stands for no step at all.
        self._step = _slider("Time step", value=-1, min=-1, readout=False)
        self._play = widgets.Play(value=-1, min=-1, interval=900, show_repeat=False)
        self._now = widgets.Label(layout={"width": "3.5em"})
        self._link = widgets.jslink((self._play, "value"), (self._step, "value"))
        self._zoom = _checkbox("Zoom to cells", bool(look.rows or look.times))
        self._first_row = _slider("First row", continuous_update=False)
        self._first_time = _slider("First step", continuous_update=False)
        self._zooming = line(self._zoom, self._first_row, self._first_time)
        self._message, self._image = widgets.HTML(), widgets.HTML()
        self._stepping = line(self._step, self._now, widgets.Label("Play"), self._play)
        self._looking = line(self._view, self._large, self._dark)
        self._arrange([], [])
        self.add_class("seqviz-explorer")
        for control in (self._view, self._large, self._dark, self._step, self._zoom):
            self._on_change(control, self._redraw)
        for control in (self._first_row, self._first_time):
            self._on_change(control, self._pan)

    def _present(self, batch: Batch) -> None:
        """Draw another batch, with the controls fitted to it."""
        rows = max(len(field.layout.lengths) for field in batch.fields)
        width = max(field.layout.width for field in batch.fields)
        last_step = max(int(field.layout.lengths.max()) for field in batch.fields) - 1
        is_first, self._batch = self._batch is None, batch
        self._set(self._step, max=last_step)
        self._set(self._play, max=last_step)
        self._set(self._first_row, max=rows - 1)
        self._set(self._first_time, max=max(width - 1, 0))
        if is_first:
            views = {view_of(field, self._look.view) for field in batch.fields}
            self._set(self._view, value=views.pop() if len(views) == 1 else "auto")
            self._set(self._first_row, value=window(self._look.rows, rows, "rows").start)
            self._set(self._first_time, value=window(self._look.times, width, "times").start)
        is_big = not all(fits_labels(field, len(batch.fields)) for field in batch.fields)
        self._zooming.layout.display = None if is_big or self._zoom.value else "none"
        self._redraw()

    def _arrange(self, above: list[widgets.Widget], below: list[widgets.Widget]) -> None:
        controls = line(self._looking, self._stepping)
        style = widgets.HTML(_STYLE, layout={"display": "none"})
        self.children = [style, *above, controls, self._zooming, self._message, self._image, *below]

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
        self._message.value = text and self._boxed(text, "div", 'role="alert"', "warn")

    def _boxed(self, text: str, tag: str, attributes: str, ink: Ink, style: str = "") -> str:
        palette = palette_for(self._theme)
        return (
            f'<{tag} {attributes} style="background:{palette.padding};color:{palette.colour(ink)};'
            f"padding:8px 12px;margin:0;white-space:pre-wrap;overflow-wrap:anywhere;{style}"
            f'">{escape(text)}</{tag}>'
        )

    @property
    def _theme(self) -> str:
        return "dark" if self._dark.value else "light"

    def _pan(self) -> None:
        self._set(self._zoom, value=True)
        self._redraw()

    def _window(self, field: Field) -> dict[str, Any]:
        if not self._zoom.value:
            return {}
        windows = {}
        for name, first, usual, size in (
            ("rows", self._first_row.value, _ZOOM_ROWS, len(field.layout.lengths)),
            ("times", self._first_time.value, _ZOOM_TIMES, field.layout.width),
        ):
            asked = getattr(self._look, name)
            span = range(size)[asked.start : asked.stop : asked.step] if asked else range(usual)
            start = max(0, min(first, size - 1))
            windows[name] = slice(start, start + max(len(span), 1) * span.step, span.step)
        return windows

    def _scene(self, undrawable: frozenset[str] = frozenset()) -> Scene:
        assert self._batch is not None
        step = self._step.value if self._step.value >= 0 else None
        shared = Options(self._view.value, vocab=self._look.vocab, step=step, undrawable=undrawable)
        return draw(self._batch, [replace(shared, **self._window(f)) for f in self._batch.fields])

    def _redraw(self) -> None:
        (self.add_class if self._large.value else self.remove_class)("seqviz-large")
        self._now.value = f"t{self._step.value}" if self._step.value >= 0 else "off"
        if self._batch is not None:
            scale = LARGE if self._large.value else 1
            image = svg.paint(self._scene(), palette_for(self._theme), scale)
            spec = self._batch.parse_spec
            self._image.value = image + (self._code(spec) if spec else "")

    def _code(self, code: str) -> str:
        attributes = 'tabindex="0" aria-label="Code" title="Click to select all"'
        return self._boxed(code, "pre", attributes, "text", "user-select:all;font-size:inherit")

    def _picture(self) -> Picture | None:
        return picture_of(self._scene, self._theme) if getattr(self, "_batch", None) else None
