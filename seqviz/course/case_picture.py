"""The picture of a failing case: what was given, the working, and both results side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.frameworks import is_array
from ..core.wording import count
from ..drawing.scene import MAX_WIDTH, CellFace, Ink, Scene, beside, prose, stack
from ..drawing.views.grid import grid
from .exercises import Exercise, Wrong
from .exercises.wording import numbers
from .results import Part, Value, as_array, as_rows, differs, is_rows, shape_of, wrong_value

MAX_CELLS = 400
GAP = 14


def draw_case(
    exercise: Exercise, given: dict[str, Any], parts: list[Part], *, answered: bool
) -> Scene:
    title = prose("The smallest case that fails", "title")
    panels = [title, _arguments(given), _working(exercise, given)]
    for whole in [*filter(wrong_value, parts)] or parts:
        part, which = _telling(whole, exercise.axes)
        axes = exercise.axes[1:] if which else exercise.axes
        both = [_panel(f"Expected {part.name}".strip() + which, part.expected, "good", axes)]
        heading = f"Your {part.name or 'result'}{which}"
        if answered and shape_of(part.expected) == shape_of(part.yours):
            both.append(_panel(heading, part.yours, 0, axes, expected=part.expected))
        elif answered:  # no cell has a counterpart to be marked against
            both.append(_panel(heading, part.yours, "fault"))
        panels.append(_flow(both))
    return stack(*panels, gap=GAP)


def draw_prediction(exercise: Exercise, example: dict[str, Any], guess: Scene) -> Scene:
    title = prose("A case like it, worked out", "title")
    return stack(guess, title, _arguments(example), _working(exercise, example), gap=GAP)


def mark_prediction(part: Part) -> tuple[str, Scene]:
    """Words and a row of cells that point at the first wrong place, and keep the answer back."""
    expected, yours = np.asarray(part.expected), np.asarray(part.yours)
    if yours.ndim != expected.ndim:
        form = {0: "one number", 1: "a flat list of numbers"}.get(expected.ndim, "a list of lists")
        return f"Write {form}.", Scene()
    if not expected.ndim:
        return f"It is not {numbers(yours)}.", Scene()
    expected, yours = expected.ravel(), yours.ravel()
    both = min(len(expected), len(yours))
    first = int(np.append(differs(expected[:both], yours[:both]), True).argmax())
    words = []
    if len(yours) != len(expected):
        words.append("Your list is too short." if len(yours) == both else "Your list is too long.")
    if first < both:
        words.append(f"The first wrong entry is at [{first}].")
    faces = [CellFace(numbers(value), "good") for value in yours[:first]]
    faces.append(
        CellFace(numbers(yours[first]) if first < len(yours) else "?", "fault", marked=True)
    )
    faces += [CellFace(numbers(value)) for value in yours[first + 1 : first + 20]]
    title = prose("Your prediction, checked up to its first wrong place", "title")
    return " ".join(words), stack(title, grid([faces], [""], _labels("{}", len(faces))))


def _working(exercise: Exercise, given: dict[str, Any]) -> Scene:
    lines = "\n".join(exercise.working(*given.values()))
    return stack(prose("The working", "heading"), prose(lines), gap=0)


def _flow(panels: list[Scene]) -> Scene:
    """Side by side, as many as fit on a line."""
    lines = panels[:1]
    for panel in panels[1:]:
        joined = beside(lines[-1], panel)
        lines[-1:] = [joined] if joined.width <= MAX_WIDTH else [lines[-1], panel]
    return stack(*lines, gap=GAP)


def _telling(part: Part, axes: Sequence[str]) -> tuple[Part, str]:
    """A cell shows a step's first entry. Where that would not tell, take one row alone."""
    expected, yours = part.expected, part.yours
    if isinstance(expected, list) or expected.ndim != 3 or expected.shape != np.shape(yours):
        return part, ""
    wrong = differs(expected, np.asarray(yours))
    if not axes and wrong.any() == wrong[..., 0].any():
        return part, ""
    row = int(wrong.any(axis=(1, 2)).argmax())
    return part._replace(
        expected=expected[row], yours=yours[row]
    ), f", {axes[0] if axes else 'row'} {row} alone"


def _arguments(given: dict[str, Any]) -> Scene:
    real = _real_steps(given)
    grids, lines = [], []
    for name, value in given.items():
        values = _drawable(value)
        if values is None:
            lines.append(prose(f"{name} = {_outline(value)}", "mono"))
        else:
            is_padded = isinstance(values, np.ndarray) and values.shape[:2] == real.shape
            grids.append(_panel(f"Given {name}", values, "muted", real=real if is_padded else None))
    return stack(_flow(grids), stack(*lines), gap=GAP)


def _real_steps(given: dict[str, Any]) -> np.ndarray:
    """The case's own (batch, time) mask, from the argument that tells the learner of it."""
    for name in ("attention_mask", "mask"):
        if name in given:
            return as_array(given[name]) != 0
    if "lengths" in given:
        lengths = as_array(given["lengths"])
        return np.arange(lengths.max()) < lengths[..., None]
    return np.empty(0)  # which is the shape of no batch


def _drawable(value: Any) -> Value | None:
    """Its rows of steps, or None for a flat list, a layer, or steps of different shapes."""
    if not is_rows(value) and not is_array(value):
        return None
    try:
        values = as_rows(value) if is_rows(value) else as_array(value)
    except Wrong:
        return None
    if isinstance(values, list):
        return values if len({row.shape[1:] for row in values if row.size}) <= 1 else None
    return values if values.ndim > 1 else None


def _outline(value: Any) -> str:
    if is_array(value) and len(value.shape) > 1:
        return f"<array {tuple(value.shape)}>"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_outline, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    text = numbers(value) if is_array(value) or isinstance(value, float) else repr(value)
    is_object = " at 0x" in text or "name=" in text or "\n" in text or isinstance(value, bytes)
    return f"<{type(value).__name__}>" if is_object else text


def _rows(value: Value) -> list[np.ndarray]:
    """Rows of steps, where a step is a number or an array."""
    return [
        np.atleast_1d(row) for row in (value if isinstance(value, list) else np.atleast_2d(value))
    ]


def _panel(
    heading: str,
    value: Value,
    ink: Ink,
    axes: Sequence[str] = (),
    *,
    expected: Value | None = None,
    real: np.ndarray | None = None,
) -> Scene:
    rows = _rows(value)
    if isinstance(value, list):
        caption, line, column = count(len(rows), "row"), "[{}]", "{}"
    elif not value.ndim:
        caption, line, column = "one value", "", ""
    else:
        caption, line, column = f"shape {value.shape}", "[{}]" if value.ndim > 1 else "", "{}"
    if any(row.ndim > 1 for row in rows):
        caption += ", first entry of each cell"
    if len(axes) > 1:
        line, column = axes[0] + " {}", axes[1] + " {}"
    header = stack(prose(heading, "heading"), prose(caption, "mono", "muted"), gap=0)
    width = max(map(len, rows), default=0)
    if not 0 < len(rows) * width <= MAX_CELLS:
        return header

    targets = rows if expected is None else _rows(expected)
    faces: list[list[CellFace | None]] = [[None] * width for _ in rows]
    for i, row in enumerate(rows):
        for t, step in enumerate(row):
            wrong = bool(differs(np.asarray(targets[i][t]), np.asarray(step)).any())
            padding = real is not None and not real[i, t]
            faces[i][t] = _face(np.ravel(step), "fault" if wrong else ink, padding, wrong)
    return stack(header, grid(faces, _labels(line, len(rows)), _labels(column, width)))


def _labels(template: str, number: int) -> list[str]:
    return [template.format(i) for i in range(number)]


def _face(entries: np.ndarray, ink: Ink, padding: bool, wrong: bool) -> CellFace:
    text = numbers(entries[0]) if entries.size else ""
    if entries.size > 1:
        text += "…"
    face = CellFace(text, ink, padding, marked=wrong)
    if text == "False":  # True is filled and False is empty, so that a mask has a shape
        return face._replace(tint=0, faded=not wrong)
    return face._replace(tint=0.4) if text == "True" else face
