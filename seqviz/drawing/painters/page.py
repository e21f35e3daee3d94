"""A Scene as one offline web page, which can step through time."""

from __future__ import annotations

import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import NamedTuple

from ..scene import Scene
from . import svg
from .palette import Palette

PHONE_WIDTH = 400
_HINT = "Point at a token to see its address, or reach it with Tab and the arrow keys."


class Page(NamedTuple):
    scene: Scene
    narrow: Scene | None = None  # rearranged for a phone
    captions: Sequence[str] = ()  # for the time before t0, and then for each step
    step: int | None = None  # where the page opens
    hint: str = _HINT


def paint(page: Page, palette: Palette) -> str:
    return Template((files(__package__) / "page.html").read_text("utf-8")).substitute(
        title=escape(svg.title_of(page.scene)),
        background=palette.background,
        text=palette.text,
        muted=palette.muted,
        wide=svg.paint(page.scene, palette),
        narrow=svg.paint(page.narrow, palette) if page.narrow else "",
        hint=page.hint if page.scene.addresses else "",
        script=svg.SCRIPT,
        captions=json.dumps(list(page.captions)).replace("<", r"\u003c"),
        step=-1 if page.step is None else page.step,
    )
