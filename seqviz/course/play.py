"""`play`: ipywidgets' `interact`, for a function that returns a picture."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..core.wording import brief

if TYPE_CHECKING:
    from ..widgets.live import LivePicture


def play(draw: Callable[..., Any], **controls: Any) -> LivePicture:
    """A widget that calls `draw` with the controls' values, and shows what it returns.

    >>> from seqviz import show
    >>> def draw(side):
    ...     return show(["to", "a"], view="padded", side=side)
    >>> widget = play(draw, side=["right", "left"])
    >>> widget.controls["side"].value = "left"
    >>> print(widget)
    2 sequences...
    #1  (0)   a    1

    `draw` returns a Picture, a Report or a matplotlib figure, or a list of them. A control is a
    range such as `(0, 10)`, a list or dict of choices, a bool, a string or a widget, and starts at
    `draw`'s default. An error is shown in place of the picture, and kept in `widget.error`.
    """
    from ..widgets.live import LivePicture

    if not callable(draw):
        raise TypeError(
            f"draw is {brief(draw)}, but it must be a function.\n"
            "Pass the function itself, without calling it: play(draw, columns=(0, 8))."
        )
    signature = inspect.signature(draw)
    try:
        signature.bind(**controls)
    except TypeError as mismatch:
        raise TypeError(
            f"The controls do not fit draw{signature}: {mismatch}.\n"
            "Give one control for each parameter that has no default, under the same name."
        ) from None
    defaults = {name: p.default for name, p in signature.parameters.items()}
    made = {
        name: _control(name, given, defaults.get(name, signature.empty))
        for name, given in controls.items()
    }
    return LivePicture(draw, **made)


def _control(name: str, given: Any, default: Any) -> Any:
    import ipywidgets as widgets

    control = widgets.interactive.widget_from_abbrev(given, default)
    if not isinstance(control, widgets.DOMWidget) or getattr(control, "options", None) == ():
        raise TypeError(
            f"{name} is {brief(given)}, which makes no control.\n"
            "Pass a range such as (0, 10), a list of choices, a bool, a string or a widget."
        )
    if not getattr(control, "description", None):
        control.description = name.replace("_", " ")
    if control is not given:
        control.style.description_width = "initial"  # or a long name is cut off
        control.layout.width = "24em" if hasattr(control, "max") else "auto"
        if isinstance(control, widgets.Checkbox):
            control.indent = False
    return control
