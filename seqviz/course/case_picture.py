"""The picture of a failing case: what was given, and the expected result beside the learner's."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.frameworks import is_array
from ..drawing.scene import MAX_WIDTH, Face, Ink, Scene, beside, prose, stack
from ..drawing.views.grid import grid
from .exercises import Wrong
from .results import Part, Value, as_array, as_rows, differs, is_rows, shape_of, written

MAX_CELLS = 400


def draw_case(
    given: dict[str, Any], lengths: list[int], parts: list[Part], *, answered: bool
) -> Scene:
    panels = [prose("The smallest case that fails", "title")]
    panels += [_argument(name, value, lengths) for name, value in given.items()]
    for whole in parts:
        part, index = _telling(whole) if answered else (whole, "")
        left = _panel(f"Expected {part.name}".strip() + index, part.expected, "good")
        heading = f"Your {part.name or 'result'}{index}"
        if not answered:
            right = Scene()
        elif shape_of(part.expected) == shape_of(part.yours):
            right = _panel(heading, part.yours, 0, expected=part.expected)
        else:  # no cell has a counterpart to be marked against
            right = _panel(heading, part.yours, "fault")
        fits = answered and left.width + right.width + 40 <= MAX_WIDTH
        panels.append(beside(left, right) if fits else stack(left, right, gap=14))
    return stack(*panels, gap=14)


def _telling(part: Part) -> tuple[Part, str]:
    """A cell shows a step's first entry. If that hides a fault, take the first wrong row alone."""
    expected, yours = part.expected, part.yours
    if not (isinstance(expected, np.ndarray) and isinstance(yours, np.ndarray)):
        return part, ""
    if expected.ndim != 3 or expected.shape != yours.shape:
        return part, ""
    wrong = differs(expected, yours)
    if not wrong.any() or (expected.dtype != bool and wrong[..., 0].any()):
        return part, ""
    row = int(wrong.any(axis=(1, 2)).argmax())
    return part._replace(expected=expected[row], yours=yours[row]), f", row {row} alone"


def draw_prediction(given: dict[str, Any], part: Part) -> tuple[str, Scene | None]:
    """Words and a picture that point at the first wrong place, and keep the answer back."""
    expected, yours = np.asarray(part.expected), np.asarray(part.yours)
    if yours.ndim != expected.ndim:
        return f"Write {'a flat list of numbers' if expected.ndim == 1 else 'another shape'}.", None
    expected, yours = expected.ravel(), yours.ravel()
    both = min(len(expected), len(yours))
    first = int(np.append(differs(expected[:both], yours[:both]), True).argmax())
    words = f"The first wrong entry is at [{first}]."
    if len(yours) != len(expected):
        size = "Your list is too short." if len(yours) == both else "Your list is too long."
        words = f"{size} {words if first < both else 'Up to there it is right.' * bool(both)}"
    texts = [written(value, 3) for value in yours[: first + 20]] + ["?"] * (first == len(yours))
    faces = [
        Face(text, "good" if t < first else "fault" if t == first else "muted", marked=t == first)
        for t, text in enumerate(texts)
    ]
    row = grid([faces], [""], [str(t) for t in range(len(faces))])
    panels = [_argument(name, value, []) for name, value in given.items()]
    title = prose("Your prediction, checked up to its first wrong place", "title")
    return words.strip(), stack(title, *panels, row, gap=14)


def _argument(name: str, value: Any, lengths: list[int]) -> Scene:
    try:
        values = as_rows(value) if is_rows(value) else as_array(value)
    except Wrong:  # a layer, a dataset, or steps of different shapes
        return prose(f"{name} = {_outline(value)}", "mono")
    if isinstance(values, list) and len({row.shape[1:] for row in values if row.size}) > 1:
        return prose(f"{name} = {_outline(value)}", "mono")
    if isinstance(values, np.ndarray) and values.ndim < 2 and values.size <= 40:
        return prose(f"{name} = {_outline(values.tolist())}", "mono")
    is_padded = isinstance(values, np.ndarray) and values.shape[:2] == (
        len(lengths),
        max(lengths or [0]),
    )
    return _panel(f"Given {name}", values, "muted", lengths=lengths if is_padded else None)


def _outline(value: Any) -> str:
    if is_array(value):
        return f"<array {tuple(value.shape)}>"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_outline, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, float):
        return f"{value:.3g}"
    text = repr(value)
    return text if len(text) < 80 and " at 0x" not in text else f"<{type(value).__name__}>"


def _rows(value: Value) -> list[np.ndarray]:
    """Rows of steps, where a step is a number or an array."""
    return [
        np.atleast_1d(row) for row in (value if isinstance(value, list) else np.atleast_2d(value))
    ]


def _panel(
    heading: str, value: Value, ink: Ink, expected: Value | None = None, lengths: Any = None
) -> Scene:
    rows = _rows(value)
    caption = f"shape {shape_of(value)}" if isinstance(value, np.ndarray) else f"{len(rows)} rows"
    if any(row.ndim > 1 for row in rows):
        caption += ", first entry of each step"
    is_scalar = isinstance(value, np.ndarray) and not value.ndim
    caption = "one value" if is_scalar else caption
    header = stack(prose(heading, "heading"), prose(caption, "mono", "muted"), gap=0)
    width = max(map(len, rows), default=0)
    if not 0 < len(rows) * width <= MAX_CELLS:
        return header

    targets = rows if expected is None else _rows(expected)
    faces: list[list[Face | None]] = []
    for i, (row, target) in enumerate(zip(rows, targets, strict=True)):
        faces.append([None] * width)
        for t, step in enumerate(row):
            wrong = bool(differs(np.asarray(target[t]), np.asarray(step)).any())
            padding = bool(lengths) and t >= lengths[i]
            faces[i][t] = Face(_text(step), "fault" if wrong else ink, padding, marked=wrong)
    is_table = isinstance(value, list) or value.ndim > 1
    row_labels = [f"[{i}]" if is_table else "" for i in range(len(rows))]
    return stack(
        header, grid(faces, row_labels, ["" if is_scalar else str(t) for t in range(width)])
    )


def _text(step: Any) -> str:
    if not np.size(step):
        return ""
    return written(np.ravel(step)[0], 3) + "…" * (np.size(step) > 1)
