"""The controls of a widget, and the positions at which each is recorded."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import ipywidgets as widgets

from seqviz.widgets.live import LivePicture

# The explorer has too many controls to record them all. These are its keywords for `choices`.
EXPLORER = {
    "rows": "Rows, one a line",
    "view": "View",
    "step": "Time step",
    "side": "Side",
    "batch_first": "batch_first",
}
# The explorer arranges its panels for the room that it has: a laptop's column, or a phone.
ROOMS = ["740 620", "400 2000"]
SLIDERS = (widgets.IntSlider, widgets.FloatSlider, widgets.BoundedIntText, widgets.BoundedFloatText)


@dataclass(frozen=True)
class Control:
    widget: widgets.Widget
    kind: str  # "slider", "choice", "checkbox", or "room", which the page sets by its width
    values: list[Any]
    labels: list[str]
    trait: str = "value"

    def move_to(self, position: int) -> None:
        setattr(self.widget, self.trait, self.values[position])

    def position(self) -> int | None:
        """Where the control is now, if at a recorded stop. A widget may move it by itself."""
        now = getattr(self.widget, self.trait)
        if self.trait == "index" and now is None:  # ipywidgets takes the choice None for no choice
            now = self.widget._options_values.index(None)
        return self.values.index(now) if now in self.values else None


def visible_parts(widget: widgets.Widget) -> Iterator[widgets.Widget]:
    if widget.layout.display != "none":
        yield widget
        for child in getattr(widget, "children", ()):
            yield from visible_parts(child)


def controls_of(widget: LivePicture, choices: dict[str, list[Any]]) -> list[Control]:
    """The controls to record. `choices` gives the values of some of them, by keyword."""
    if widget.controls:
        named, rooms = widget.controls, []
    else:
        named, rooms = _explorer_controls(widget)
    if unknown := sorted(set(choices) - set(named)):
        raise ValueError(f"choices names {unknown}, but the widget's controls are {list(named)}.")
    return [*rooms, *(_control(name, part, choices.get(name)) for name, part in named.items())]


def thinned(controls: list[Control], most_settings: int) -> list[Control]:
    """The controls, with every other stop of the longest slider dropped until they are few."""
    controls = list(controls)
    while math.prod(len(control.values) for control in controls) > most_settings:
        sliders = [c for c in controls if c.kind == "slider" and len(c.values) > 4]
        if not sliders:
            break
        longest = max(sliders, key=lambda control: len(control.values))
        last = len(longest.values) - 1
        kept = sorted({0, last, *range(longest.position() % 2, last, 2)})
        controls[controls.index(longest)] = replace(
            longest,
            values=[longest.values[stop] for stop in kept],
            labels=[longest.labels[stop] for stop in kept],
        )
    return controls


def _explorer_controls(explorer: LivePicture) -> tuple[dict[str, widgets.Widget], list[Control]]:
    for part in visible_parts(explorer):
        if "seqviz-fold" in part._dom_classes:
            part.value = True
    parts = {getattr(part, "description", ""): part for part in visible_parts(explorer)}
    named = {keyword: parts[name] for keyword, name in EXPLORER.items() if name in parts}
    room = Control(parts["Room"], "room", ROOMS, ROOMS)
    room.move_to(0)
    return named, [room]


def _control(name: str, part: widgets.Widget, given: list[Any] | None) -> Control:
    if hasattr(part, "options"):
        values = list(part._options_values)
        indices = [
            i for i, value in enumerate(values) if not given or value in [*given, part.value]
        ]
        kind = "slider" if isinstance(part, widgets.SelectionSlider) else "choice"
        return Control(part, kind, indices, [part._options_labels[i] for i in indices], "index")
    if isinstance(part.value, bool):
        return Control(part, "checkbox", [False, True], ["no", "yes"])
    if isinstance(part.value, str):
        texts = list(dict.fromkeys([part.value, *(given or _rearranged(part.value))]))
        return Control(part, "choice", texts, [text.strip().replace("\n", ", ") for text in texts])
    if isinstance(part.value, int | float) and (given or isinstance(part, SLIDERS)):
        stops = sorted({part.value, *(given or _stops(part))})
        return Control(part, "slider", stops, [_label(part, stop) for stop in stops])
    raise ValueError(
        f"{name} is a {type(part).__name__}, whose positions the recorder cannot list.\n"
        f'For a number, give them in the cell\'s metadata: "choices": {{"{name}": [1, 2]}}.'
    )


def _stops(slider: widgets.Widget) -> list[float]:
    step = slider.step or 0.1
    count = int(round((slider.max - slider.min) / step, 6)) + 1
    return [min(round(slider.min + number * step, 10), slider.max) for number in range(count)]


def _label(slider: widgets.Widget, stop: float) -> str:
    if slider.description == EXPLORER["step"] and slider.min == -1:
        return "all" if stop < 0 else f"t{stop}"
    return f"{stop:g}"


def _rearranged(text: str) -> list[str]:
    """Stand-ins for typing: the same lines, or words, reversed and longest first."""
    separator = "\n" if "\n" in text else " "
    pieces = text.split(separator)
    return [separator.join(pieces[::-1]), separator.join(sorted(pieces, key=len, reverse=True))]
