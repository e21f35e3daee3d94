"""The findings of a Visibility, and its report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.masks.patterns import pattern_of
from ...core.masks.visibility import PAD, Visibility
from ...core.reading import Field, ReadOptions
from ...core.wording import count
from ...drawing.painters.page import PHONE_WIDTH, Page
from ...drawing.painters.palette import palette_for
from ...drawing.picture import picture_of
from ...drawing.scene import MAX_WIDTH, Ink, Scene, prose, stack, unspoken
from ...drawing.views import Options, titled
from ...drawing.views.query_by_key import draw_visibility
from ...drawing.views.spelling import vocab_from
from ..report import Finding, Report, gravity


class Crossing(NamedTuple):
    """The words for something that a step must not see."""

    fault: str
    fix_for_a_mask: str
    fix_for_a_model: str


_CROSSINGS = {
    "sees-padding": Crossing(
        "a real step sees padding",
        "Block each pad step as a key, for every query. The keys are the mask's last axis.",
        "Give attention the mask, pack the batch for an RNN, and zero the padding before each "
        "convolution. sv.probe names the first layer that leaks.",
    ),
    "sees-other-document": Crossing(
        "a step sees another document",
        "Also block each key whose document is not that of the query.",
        "Every layer that mixes steps must stop at the borders: attention by hiding the other "
        "documents as well as what it hid before, a convolution or a recurrent state by starting "
        "anew. sv.probe names the first layer that leaks.",
    ),
    "sees-future": Crossing(
        "a step sees a later one",
        "Also block each key that comes after its query.",
        "Give attention a causal mask, pad a convolution on the left only, and run an RNN one "
        "way. sv.probe(..., causal=True) names the first layer that looks ahead.",
    ),
}
_HEADINGS = {
    "sees-padding": "Real steps see padding",
    "sees-other-document": "Documents see each other",
    "sees-future": "Steps see the future",
    "sees-nothing": "Steps see nothing",
    "sees-other-row": "Rows see each other",
    "depends-on-padding": "Padding changes the output",
    "depends-on-documents": "Its row changes a document's output",
    "mask-inverted": "The mask is inverted",
    "mask-not-additive": "Added to the scores, this mask blocks nothing",
}
_SMALL = 1 << 22
_HINT = "Point at a line to light up what it sees, or reach it with Tab and the arrow keys."


def read_options(tool: str, how: dict[str, Any], vocab: Any) -> ReadOptions:
    """From the keywords that a tool collects in `**how`."""
    if unknown := sorted(how.keys() - ReadOptions.__dataclass_fields__.keys()):
        raise TypeError(
            f"{tool} has no keyword {unknown[0]!r}.\n"
            f"Those that say how to read a batch are {', '.join(ReadOptions.__dataclass_fields__)}."
        )
    return ReadOptions(**how, vocab=vocab)


class PictureOptions:
    """How the caller wants the picture. Bad keywords are refused before any work is done."""

    def __init__(self, vocab: Any, rows: Any, times: Any, title: str | None, theme: str) -> None:
        palette_for(theme), titled(title)
        self.options = Options(vocab=vocab_from(vocab), rows=rows, times=times)
        self.title, self.theme = title, theme


def crossings(visibility: Visibility) -> Iterator[Finding]:
    """A finding for each rule that some cell breaks, with the first such cell."""
    for code, rule in _CROSSINGS.items():
        if (counts := visibility.tally.faults.get(code)) is None:
            continue
        row, query = np.argwhere(counts)[0].tolist()
        part, _, seen = next(visibility.strips(row, range(query, query + 1)))
        keys = np.flatnonzero(visibility.by_key(row, visibility.faults(row, part, seen)[code][0]))
        seen_there = f"t{keys[0]}"
        if visibility.blocks is not None:
            block = np.flatnonzero(visibility.blocks[row] == visibility.blocks[row, keys[0]])
            if len(block) > 1:
                seen_there += f" to t{block[-1]}, or part of it"
        message = (
            f"In {count(int(counts.sum()), 'cell')}, {rule.fault}. The first: "
            f"{_query(visibility, row, query)} sees {seen_there}."
        )
        fix = rule.fix_for_a_model if visibility.measured else rule.fix_for_a_mask
        yield Finding(code, "error", message, fix, _rows(visibility, counts))


def blind(
    visibility: Visibility, queries: np.ndarray, level: Any, words: str, fix: str
) -> Iterator[Finding]:
    """`sees-nothing` for these queries, if there are any. `words` has a place to name them."""
    if queries.any():
        first = _query(visibility, *np.argwhere(queries)[0].tolist())
        number = int(queries.sum())
        message = words.format(f"{first} and {number - 1:,} more" if number > 1 else first)
        yield Finding("sees-nothing", level, message, fix, _rows(visibility, queries))


def empty_lines(visibility: Visibility) -> Iterator[Finding]:
    """The queries to which a mask leaves no key."""
    words = "No key is left for {}. A real step needs one, in every head."
    fix = "Let each real query see at least itself. Padding is blocked as a key, not as a query."
    yield from blind(visibility, visibility.blind, "error", words, fix)
    words = (
        "No key is left for {}, taken for padding. scaled_dot_product_attention gives zeros there. "
        "A plain softmax gives NaN, which spreads, and so does nn.MultiheadAttention by default."
    )
    fix = "To suit them all, let each pad query see itself."
    yield from blind(visibility, visibility.tally.empty & ~visibility.blind, "note", words, fix)


def _query(visibility: Visibility, row: int, query: int) -> str:
    name = visibility.query_name(row, query)
    return f"{name} of row {visibility.rows[row]}" if visibility.rows.any() else name


def _rows(visibility: Visibility, flags: np.ndarray) -> tuple[int, ...]:
    return tuple(visibility.rows[flags.any(1)].tolist())


def report(
    visibility: Visibility,
    field: Field | None,
    look: PictureOptions,
    source: str,
    findings: Sequence[Finding],
    remarks: Sequence[str],
    caveat: str = "",
) -> Report:
    """`caveat` ends a heading that names no error."""
    findings = sorted(findings, key=gravity)
    heading, ink = _heading(visibility, findings)
    if caveat and ink != "fault":
        heading += caveat
    pattern = [f"Pattern: {name}."] if (name := pattern_of(visibility)) else []
    lines = [*pattern, *remarks, *(field.layout.assumptions if field else ())]

    def scene(room: float = MAX_WIDTH) -> Scene:
        body = draw_visibility(visibility, field, replace(look.options, width=room))
        title, width = titled(look.title, room), max(body.width, min(room, 560))
        said = [
            prose(heading, "heading" if title.blocks else "title", ink, width),
            prose(source, "mono", "muted", width),
            *(prose(line, width=width) for line in pattern),
        ]
        return stack(stack(title, *map(unspoken, said), gap=2), body, gap=10)

    words = "\n".join([f"{heading}.", source, *lines])
    # A small one is built now, as the caller may go on to change the mask.
    sees = (
        visibility.array().copy
        if np.prod(visibility.shape, dtype=float) <= _SMALL
        else visibility.array
    )
    picture = picture_of(scene, look.theme)
    picture._page = lambda: Page(picture._scene, scene(PHONE_WIDTH), hint=_HINT)
    return Report(words, tuple(findings), None, picture, sees)


def _heading(visibility: Visibility, findings: Sequence[Finding]) -> tuple[str, Ink]:
    """Green only for rules that were tested."""
    if errors := [finding.code for finding in findings if finding.level == "error"]:
        first, *others = (_HEADINGS[code] for code in errors)
        return "; ".join([first, *map(str.lower, others)]), "fault"
    if findings and findings[0].level == "warning":
        return _HEADINGS.get(findings[0].code, "Not everything was tested"), "warn"
    tested = []
    if (visibility.documents == PAD).any():
        tested.append("padding")
    if visibility.documents.max() > 0 and (visibility.owners >= 0).any():
        tested.append("another document")
    if visibility.causal and visibility.shape[1] > 1:
        tested.append("the future")
    if not tested:
        return "Who sees whom", "text"
    subject = "No real step" if visibility.described else "No step"
    return f"{subject} sees {' or '.join(tested)}", "good"
