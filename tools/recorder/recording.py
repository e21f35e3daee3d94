"""Walk a widget through every setting of its controls, and keep what it shows at each."""

from __future__ import annotations

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from seqviz.widgets.live import LivePicture

from . import frames
from .controls import Control, controls_of, thinned, visible_parts

MOST_SETTINGS = 1500


def record(
    widget: LivePicture,
    folder: Path,
    *,
    choices: dict[str, list[Any]] | None = None,
    intended_errors: Collection[str] = (),
    most_settings: int = MOST_SETTINGS,
) -> str:
    """The name of the widget's recording, which is saved with its frames in `folder`.

    A recording lists the controls, and maps each setting, such as "0,3,1", to its frame.
    """
    controls = thinned(controls_of(widget, choices or {}), most_settings)
    start = [control.position() for control in controls]
    settings, errors = {}, {}
    for setting in walk([len(control.values) for control in controls]):
        _move(controls, setting)
        shown = list(visible_parts(widget))
        entry: dict[str, Any] = {"frame": frames.save(frame_of(widget), folder)}
        if hidden := [n for n, control in enumerate(controls) if control.widget not in shown]:
            entry["hidden"] = hidden
        held = [control.position() for control in controls]
        if held != setting:  # shorter rows, for one, hold the time step back
            entry["held"] = held
        settings[",".join(map(str, setting))] = entry
        if widget.error and type(widget.error).__name__ not in intended_errors:
            errors[type(widget.error)] = f"{_described(controls, setting)}: {widget.error!r}"
    _move(controls, start)
    for error in errors.values():
        print(f"A widget shows an error that is not intended, at {error}", file=sys.stderr)
    seen = [control for control in controls if control.kind != "room"]
    recording = {
        "controls": [
            {"name": c.widget.description, "kind": c.kind, "labels": c.labels} for c in controls
        ],
        "start": start,
        "settings": settings,
        "has_text_box": any(isinstance(c.widget, widgets.Text | widgets.Textarea) for c in seen),
    }
    return frames.save(recording, folder)


def walk(sizes: list[int]) -> list[list[int]]:
    """Every setting, in an order that moves one control at a time: each move costs a redraw.

    >>> walk([2, 3])
    [[0, 0], [0, 1], [0, 2], [1, 2], [1, 1], [1, 0]]
    """
    if not sizes:
        return [[]]
    settings, rest = [], walk(sizes[1:])
    for position in range(sizes[0]):
        settings += [[position, *others] for others in rest]
        rest.reverse()
    return settings


def _move(controls: list[Control], setting: list[int]) -> None:
    for control, position in zip(controls, setting, strict=True):
        control.move_to(position)
    for control in controls:
        if control.position() is None:  # held back at a stop that the page does not offer
            control.move_to(0)


def first_frame(name: str, folder: Path) -> dict[str, str]:
    """The frame at which a saved recording starts."""
    recording = frames.load(name, folder)
    start = ",".join(map(str, recording["start"]))
    return frames.load(recording["settings"][start]["frame"], folder)


def frame_of(widget: LivePicture) -> dict[str, str]:
    """The HTML that the widget shows now."""
    frame = {"picture": "", "text": "", "code": ""}
    for part in visible_parts(widget):
        if not isinstance(part, widgets.HTML):
            continue
        if "seqviz-image" in part._dom_classes:
            frame["picture"] += frames.with_small_figures(part.value)
        elif "seqviz-code" in part._dom_classes:
            frame["code"] += part.value
        else:
            frame["text"] += part.value
    return frame


def _described(controls: list[Control], setting: list[int]) -> dict[str, str]:
    return {c.widget.description: c.labels[at] for c, at in zip(controls, setting, strict=True)}
