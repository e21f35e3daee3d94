"""The one live widget: controls, and the picture that a function draws from their values."""

from __future__ import annotations

import base64
import io
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from html import escape
from importlib.resources import files
from typing import Any

import ipywidgets as widgets

from ..core.typeset import brief, shorten
from ..drawing.painters import svg
from ..drawing.picture import Illustrated, Picture

WIDGET = "application/vnd.jupyter.widget-view+json"
_MAX_TEXT = 4000
# An HTML widget runs no <script>, but a <style> reports that it has loaded.
_PAGE = '<style onload="{script}">{style}</style>'.format(
    script=escape(files(__package__).joinpath("live.js").read_text("utf-8")),
    style=files(__package__).joinpath("live.css").read_text("utf-8"),
)
# Stored with the notebook. Its rule hides what JupyterLab writes for a widget with no kernel.
_NOTE = (
    f'<style>.jp-OutputArea:has(.seqviz-stored) > :has(> [data-mime-type="{WIDGET}"])'
    ":not(:has(.jp-OutputArea-output > *)){display:none}</style>"
    '<em class="seqviz-stored">Run this cell to get the controls.</em>'
)


def line(*children: widgets.Widget) -> widgets.Box:
    return widgets.Box(children).add_class("seqviz-line")


def boxed(text: str, attributes: str = "") -> str:
    """Text that stays text, or nothing."""
    return text and f"<pre {attributes}>{escape(text)}</pre>"


class LivePicture(widgets.VBox):
    """`result` is what `draw` last returned, and `error` what it raised instead."""

    def __init__(self, draw: Callable[..., Any], **controls: widgets.ValueWidget) -> None:
        super().__init__()
        self.controls, self._draw = controls, draw
        self.result: Any = None
        self.error: Exception | None = None
        self._printed = ""
        self._page = widgets.HTML(_PAGE, layout={"display": "none"})
        self._image = widgets.HTML().add_class("seqviz-image")
        self._caption = widgets.HTML()
        self.add_class("seqviz-live")
        self.children = [self._page, line(*controls.values()), self._image, self._caption]
        for control in controls.values():
            control.observe(lambda _: self._redraw(), "value")
        self._redraw()

    def _redraw(self) -> None:
        values = {name: control.value for name, control in self.controls.items()}
        printed = io.StringIO()
        try:
            with _closing_figures(), redirect_stdout(printed):
                result = self._draw(**values)
                image = self._html(result)
            self.result, self.error = result, None
        except Exception as error:  # anything may be raised, and a callback would hide it
            self.result, self.error = None, error
            image = boxed(_described(error), 'role="alert"')
        self._printed = shorten(printed.getvalue().rstrip(), _MAX_TEXT)
        self._image.value, self._caption.value = image, boxed(self._words())

    def _html(self, result: Any) -> str:
        if isinstance(result, Illustrated):
            return self._html(result._picture) if result._picture else ""
        if isinstance(result, Picture):
            return svg.paint(result._scene, result._palette)
        if not hasattr(result, "savefig"):
            raise TypeError(
                f"draw returned {brief(result)}, which is not a picture.\n"
                "End it with `return sv.show(...)`, or return a Report or a matplotlib figure."
            )
        data, metadata = _bundle(result)
        return (
            f'<img src="data:image/png;base64,{data["image/png"]}" '
            f'width="{metadata["image/png"]["width"]}" alt="{escape(data["text/plain"])}">'
        )

    def _words(self) -> str:
        said = self.result._notebook_words() if isinstance(self.result, Illustrated) else ""
        return "\n\n".join(filter(None, [self._printed, said]))

    def _still(self) -> tuple[dict, dict]:
        """The picture on show, or the error in its place, as a notebook stores it."""
        if self.error:
            return {"text/plain": _described(self.error)}, {}
        picture = self.result._picture if isinstance(self.result, Illustrated) else self.result
        return _bundle(picture) if picture else ({}, {})

    def __repr__(self) -> str:
        if not hasattr(self, "result"):  # traitlets may ask while the box is being built
            return "<seqviz widget>"
        picture = self.result._picture if isinstance(self.result, Illustrated) else self.result
        text = _described(self.error) if self.error else _text_of(picture) if picture else ""
        return "\n\n".join(filter(None, [text, self._words()]))

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict, dict]:
        data, metadata = self._still()
        return {**data, "text/plain": repr(self), **self._view_bundle()}, metadata

    def _view_bundle(self) -> dict:
        return {WIDGET: {"version_major": 2, "version_minor": 0, "model_id": self.model_id}}

    def _ipython_display_(self, **_: Any) -> None:
        # The picture is an output of its own, which live.js hides. Inside the widget's output, a
        # trusted notebook would never fall back to it.
        from IPython.display import display

        (data, metadata), words = self._still(), self._words()
        display({"text/html": _NOTE}, raw=True)
        if data:
            display(data, metadata=metadata, raw=True)
        if words:
            display({"text/plain": words}, raw=True)
        display({**self._view_bundle(), "text/plain": ""}, raw=True)


def _described(error: Exception) -> str:
    return shorten("".join(traceback.format_exception_only(error)).strip(), _MAX_TEXT)


def _text_of(picture: Any) -> str:
    if isinstance(picture, Picture):
        return repr(picture)
    titles = [axes.get_title(place) for axes in picture.axes for place in ("left", "center")]
    return "\n".join(filter(None, [picture.get_suptitle(), *titles])) or repr(picture)


def _bundle(picture: Any) -> tuple[dict, dict]:
    if isinstance(picture, Picture):
        return picture._repr_mimebundle_()
    file = io.BytesIO()
    picture.savefig(file, format="png", dpi=2 * picture.dpi, bbox_inches="tight")
    png = file.getvalue()
    width = int.from_bytes(png[16:20]) // 2  # from the PNG's header
    data = {"image/png": base64.b64encode(png).decode(), "text/plain": _text_of(picture)}
    return data, {"image/png": {"width": width}}


@contextmanager
def _closing_figures() -> Iterator[None]:
    """pyplot keeps every figure that is not closed, and a notebook would show it again."""

    def numbers() -> set[int]:
        pyplot = sys.modules.get("matplotlib.pyplot")
        return set(pyplot.get_fignums()) if pyplot else set()

    before = numbers()
    try:
        yield
    finally:
        for number in numbers() - before:
            sys.modules["matplotlib.pyplot"].close(number)


class Live(widgets.VBox):
    def _picture(self) -> Picture | None:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self._picture() or "<seqviz explorer>")

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict, dict]:
        picture = self._picture()
        data, metadata = picture._repr_mimebundle_() if picture else ({}, {})
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        return {**data, "application/vnd.jupyter.widget-view+json": view}, metadata

    def _ipython_display_(self, **_: Any) -> None:
        # ipywidgets 7 displays itself through this method, and would leave the PNG out.
        from IPython.display import display

        data, metadata = self._repr_mimebundle_()
        display(data, metadata=metadata, raw=True)
