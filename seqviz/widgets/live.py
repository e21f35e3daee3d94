"""The one live widget: controls, and the picture that a function draws from their values."""

from __future__ import annotations

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from html import escape
from importlib.resources import files
from typing import Any

import ipywidgets as widgets

from ..core.errors import NOISE
from ..core.wording import brief, shorten
from ..drawing.painters import svg
from ..drawing.painters.palette import palette_for
from ..drawing.picture import Illustrated, Picture
from .figures import RenderedFigure, own_figures

WIDGET = "application/vnd.jupyter.widget-view+json"
_MAX_TEXT = 4000
_CSS, _JS = ((files(__package__) / name).read_text("utf-8") for name in ("live.css", "live.js"))
# An HTML widget runs no <script>, but it does run a <style>'s onload. There, a bare name would mean
# the element's own property before the window's.
_SCRIPT = f'<style onload="with (window) {{ {escape(svg.SCRIPT + _JS)} }}">{_CSS}</style>'
# Stored with the notebook. Its rule hides the error that stands for a widget with no kernel.
_NOTE = (
    "<style>.jp-OutputArea:has(.seqviz-stored) .jp-OutputArea-output.lm-Panel:not(:has(*))"
    "{display:none}</style>"
    '<em class="seqviz-stored">Run this cell to get the controls.</em>'
)


def line(*children: widgets.Widget) -> widgets.Box:
    return widgets.Box(children).add_class("seqviz-line")


def boxed(text: str, attributes: str = "") -> str:
    """Text that stays text, or nothing."""
    return text and f"<pre {attributes}>{escape(text)}</pre>"


def described(error: Exception) -> str:
    return shorten(f"{type(error).__name__}: {NOISE.sub('', str(error))}".strip(), _MAX_TEXT)


class LivePicture(widgets.VBox):
    """`result` is what `draw` last returned, and `error` what it raised instead."""

    def __init__(self, draw: Callable[..., Any], /, **controls: widgets.ValueWidget) -> None:
        self._pictures: list[Picture | RenderedFigure] = []
        self._words = ""
        self.result: Any = None
        self.error: Exception | None = None
        super().__init__()
        self.controls, self._draw = controls, draw
        self._script = widgets.HTML(_SCRIPT, layout={"display": "none"})
        self._travel = widgets.Button(description="Move the tokens").add_class("seqviz-travel")
        self._image = widgets.HTML().add_class("seqviz-image")
        self._caption = widgets.HTML()
        self.add_class("seqviz-live")
        above = line(*controls.values(), self._travel)
        self.children = [self._script, above, self._image, self._caption]
        for control in controls.values():
            control.observe(lambda _: self._redraw(), "value")
        self._redraw()

    def _redraw(self) -> None:
        values = {name: control.value for name, control in self.controls.items()}
        printed = io.StringIO()
        try:
            with own_figures(), redirect_stdout(printed):
                self.result, self.error = self._draw(**values), None
                self._pictures, words = _parts(self.result)
        except Exception as error:  # anything may be raised, and a callback would hide it
            self.result, self.error, self._pictures, words = None, error, [], []
        said = [shorten(printed.getvalue().rstrip(), _MAX_TEXT), *words]
        self._words = "\n\n".join(filter(None, said))
        self._caption.value = boxed(self._words)
        if self.error is not None:
            self._image.value = boxed(described(self.error), 'role="alert"')
        else:
            self._image.value = "".join(
                picture.html() if isinstance(picture, RenderedFigure) else self._svg(picture)
                for picture in self._pictures
            )

    def _svg(self, picture: Picture) -> str:
        follow = picture._palette == palette_for("light")  # a dark picture was asked for
        return svg.paint(picture._scene, picture._palette, follow=follow)

    def _stills(self) -> list[Picture | RenderedFigure]:
        """The pictures that a notebook stores, and a terminal prints."""
        return self._pictures

    def _paragraphs(self) -> list[str]:
        error = "" if self.error is None else described(self.error)
        return list(filter(None, [error, self._words]))

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self._stills()), *self._paragraphs()])

    def _ipython_display_(self, **_: Any) -> None:
        # A trusted notebook never falls back from a widget to a PNG in the same output. So the
        # picture is an output of its own, which live.js hides.
        from IPython.display import display

        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        outputs: list[tuple[dict, dict]] = [
            ({"text/html": _NOTE}, {}),
            *(picture._repr_mimebundle_() for picture in self._stills()),
            *(({"text/plain": text}, {}) for text in self._paragraphs()),
            ({WIDGET: view, "text/plain": ""}, {}),
        ]
        for data, metadata in outputs:
            display(data, metadata=metadata, raw=True)


def _parts(result: Any) -> tuple[list[Picture | RenderedFigure], list[str]]:
    """The pictures in what `draw` returned, and the words."""
    pictures: list[Picture | RenderedFigure] = []
    words = []
    for part in result if isinstance(result, list | tuple) else [result]:
        if isinstance(part, Illustrated):
            pictures += [part._picture] if part._picture else []
            words.append(part._notebook_words())
        elif isinstance(part, Picture):
            pictures.append(part)
        elif hasattr(part, "savefig"):
            pictures.append(RenderedFigure(part))
        else:
            raise TypeError(
                f"draw returned {brief(part)}, which is not a picture.\n"
                "End it with `return sv.show(...)`, or return a Report or a matplotlib figure."
            )
    return pictures, words
