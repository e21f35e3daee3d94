"""A matplotlib figure as a widget's picture."""

from __future__ import annotations

import base64
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from ..drawing.painters.palette import palette_for


class RenderedFigure:
    """Rendered once, at twice the resolution. Its titles are its text."""

    def __init__(self, figure: Any) -> None:
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=2 * figure.dpi, bbox_inches="tight")
        self._png = base64.b64encode(file.getvalue()).decode()
        self._width = int.from_bytes(file.getvalue()[16:20]) // 2  # from the PNG's header
        titles = [axes.get_title(place) for axes in figure.axes for place in ("left", "center")]
        self._text = "\n".join(filter(None, [figure.get_suptitle(), *titles])) or repr(figure)

    def __repr__(self) -> str:
        return self._text

    def _repr_mimebundle_(self) -> tuple[dict, dict]:
        data = {"image/png": self._png, "text/plain": self._text}
        return data, {"image/png": {"width": self._width}}

    def html(self) -> str:
        source = f"data:image/png;base64,{self._png}"
        return f'<img src="{source}" width="{self._width}" alt="{escape(self._text)}">'


@contextmanager
def own_figures() -> Iterator[None]:
    """Figures made inside take the rows' colours, and are closed, or a notebook would show them."""
    from matplotlib import rcParams
    from matplotlib.rcsetup import cycler

    style: dict[Any, Any] = {
        "axes.prop_cycle": cycler(color=palette_for("light").rows),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "figure.constrained_layout.use": True,
    }
    # Not rc_context, which would also undo what a notebook's first figure sets up.
    users, before = {name: rcParams[name] for name in style}, _open_figures()
    rcParams.update(style)
    try:
        yield
    finally:
        rcParams.update(users)
        for number in _open_figures() - before:
            sys.modules["matplotlib.pyplot"].close(number)


def _open_figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()
