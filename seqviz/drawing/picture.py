"""Results that display themselves: a Picture, and words that come with one."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .fonts import UNDRAWABLE, is_plain
from .painters import page, svg, text
from .painters.page import Page
from .painters.palette import palette_for
from .scene import Cell, Label, Scene


class Picture:
    """A drawn batch: an image in a notebook, a text grid in a terminal."""

    def __init__(self, scene: Scene, theme: str = "light", respelled: Scene | None = None) -> None:
        self._page: Callable[[], Page] | None = None  # if a web page can show more than the scene
        self._scene = scene
        self._palette = palette_for(theme)
        self._for_matplotlib = respelled or scene

    def __getstate__(self) -> dict[str, Any]:
        # The page is drawn first: what draws it holds the user's tensors and functions.
        return {**vars(self), "_page": self._page and partial(Page._make, self._page())}

    def __repr__(self) -> str:
        return text.paint(self._scene)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .png, .svg or .pdf, or an offline .html page with the linked hover."""
        target = Path(path).expanduser()
        suffix = target.suffix.lower()
        if suffix == ".svg":
            content = svg.paint(self._scene, self._palette).encode()
        elif suffix == ".html":
            content = page.paint(
                self._page() if self._page else Page(self._scene), self._palette
            ).encode()
        elif suffix in (".png", ".pdf"):
            from .painters import mpl

            encode = mpl.png if suffix == ".png" else mpl.pdf
            content = encode(self._for_matplotlib, self._palette)
        else:
            raise ValueError(
                f"Cannot tell a format from {str(path)!r}. "
                "End the file name in .png, .svg, .pdf or .html."
            )
        target.write_bytes(content)

    def plot(self, ax: Any = None) -> Any:
        """Draw into matplotlib axes (new ones by default) and return them."""
        from .painters import mpl

        return mpl.plot(self._for_matplotlib, self._palette, ax)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> tuple[dict, dict]:
        # PNG is the one image type that an untrusted notebook shows.
        from .painters import mpl

        png = base64.b64encode(mpl.png(self._for_matplotlib, self._palette)).decode()
        width = mpl.pixel_size(self._for_matplotlib)[0] // mpl.SCALE
        return {"image/png": png, "text/plain": repr(self)}, {"image/png": {"width": width}}


def picture_of(draw: Callable[[], Scene], theme: str) -> Picture:
    """A Picture of users' tokens.

    Terminals and browsers find their own fonts. If matplotlib cannot, it gets a second scene, in
    which those characters are spelled as escapes.
    """
    scene = draw()
    items = [item for block in scene.blocks for item in block.items]
    texts = {item.face.text for item in items if isinstance(item, Cell)}
    texts.update(item.text for item in items if isinstance(item, Label))
    unusual = {c for text in texts if not is_plain(text) for c in text}
    if unusual:
        from .painters.glyphs import undrawable

        if missing := undrawable(unusual):
            before = UNDRAWABLE.set(missing)
            try:
                return Picture(scene, theme, draw())
            finally:
                UNDRAWABLE.reset(before)
    return Picture(scene, theme)


class Illustrated:
    """A result with words and perhaps a picture. In a notebook the words stay copyable text."""

    _picture: Picture | None

    def _words(self) -> str:
        raise NotImplementedError

    def _notebook_words(self) -> str:
        return self._words()

    def _drawn(self) -> Picture:
        if self._picture is None:
            raise ValueError(f"This {type(self).__name__} has no picture; print it instead.")
        return self._picture

    def __repr__(self) -> str:
        return self._words() + (f"\n\n{self._picture}" if self._picture else "")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture, as `Picture.save` does."""
        self._drawn().save(path)

    def plot(self, ax: Any = None) -> Any:
        """Draw the picture into matplotlib axes and return them."""
        return self._drawn().plot(ax)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> tuple[dict, dict]:
        data, metadata = self._picture._repr_mimebundle_() if self._picture else ({}, {})
        return {**data, "text/plain": str(self)}, metadata

    def _ipython_display_(self) -> None:
        from IPython.display import display

        if self._picture:
            display(self._picture)
        display({"text/plain": self._notebook_words()}, raw=True)
