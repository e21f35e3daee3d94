"""The findings of a Sight, and its report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import check_flags
from ...core.reading import Field, ReadOptions
from ...core.sight import ANY, PAD, Sight, pattern_of
from ...core.wording import count, printable
from ...drawing.painters.page import PHONE_WIDTH, Page
from ...drawing.painters.palette import palette_for
from ...drawing.picture import picture_of
from ...drawing.scene import MAX_WIDTH, Ink, Scene, prose, stack, unspoken
from ...drawing.views import Options, titled
from ...drawing.views.attention import draw_sight
from ...drawing.views.spelling import vocab_from
from ..report import LEVELS, Finding, Report


class Rule(NamedTuple):
    heading: str
    fault: str
    for_a_mask: str
    for_a_model: str


RULES = {
    "sees-padding": Rule(
        "Real steps see padding",
        "a real step sees padding",
        "Hide the pad keys, on the last axis: allowed & is_real[:, None, :].",
        "Give attention the mask, pack the batch for an RNN, and zero the padding before each "
        "convolution. sv.probe names the first layer that leaks.",
    ),
    "sees-other-document": Rule(
        "Documents see each other",
        "a step sees another document",
        "Keep each query to its document: allowed & (ids[:, :, None] == ids[:, None, :]).",
        "Give attention a block-diagonal mask. A convolution or a recurrent state crosses any "
        "mask. sv.probe names the first layer that leaks, and a fix for it.",
    ),
    "sees-future": Rule(
        "Steps see the future",
        "a step sees a later one",
        "Keep the diagonal and what is below it: allowed.tril(keys - queries).",
        "Give attention a causal mask, pad a convolution on the left only, and run an RNN one "
        "way. sv.probe(..., causal=True) names the first layer that looks ahead.",
    ),
}
_HEADINGS = {code: rule.heading for code, rule in RULES.items()} | {
    "sees-nothing": "Steps see nothing",
    "sees-other-row": "Rows see each other",
}
_SMALL = 1 << 22
_HINT = "Point at a line to light up what it sees, or reach it with Tab and the arrow keys."


class Look(NamedTuple):
    """How the caller wants the picture."""

    options: Options
    title: str | None
    theme: str


def settings(tool: str, how: dict[str, Any], look: Look, **flags: Any) -> tuple[ReadOptions, Look]:
    """Refuse bad keywords before any work is done."""
    if unknown := sorted(how.keys() - ReadOptions.__dataclass_fields__.keys()):
        raise TypeError(
            f"{tool} has no keyword {unknown[0]!r}.\n"
            f"Those that say how to read a batch are {', '.join(ReadOptions.__dataclass_fields__)}."
        )
    check_flags(**flags)
    palette_for(look.theme), titled(look.title)
    vocab = look.options.vocab
    options = replace(look.options, vocab=vocab_from(vocab))
    return ReadOptions(**how, vocab=vocab), look._replace(options=options)


def crossings(sight: Sight) -> Iterator[Finding]:
    """A finding for each rule that some cell breaks, with the first such cell."""
    for code, rule in RULES.items():
        if (counts := sight.tally.faults.get(code)) is None:
            continue
        row, query = np.argwhere(counts)[0].tolist()
        part, _, seen = next(sight.strips(row, range(query, query + 1)))
        keys = np.flatnonzero(sight.by_key(row, sight.faults(row, part, seen)[code][0]))
        seen_there = f"t{keys[0]}"
        if sight.blocks is not None:
            block = np.flatnonzero(sight.blocks[row] == sight.blocks[row, keys[0]])
            seen_there += f" to t{block[-1]}, or part of it" * (len(block) > 1)
        message = (
            f"In {count(int(counts.sum()), 'cell')}, {rule.fault}. The first: "
            f"{_query(sight, row, query)} sees {seen_there}."
        )
        fix = rule.for_a_model if sight.measured else rule.for_a_mask
        yield Finding(code, "error", message, fix, _rows(sight, counts))


def blind(sight: Sight, queries: np.ndarray, level: Any, words: str, fix: str) -> Iterator[Finding]:
    """`sees-nothing` for these queries, if there are any. `words` has a place to name them."""
    if queries.any():
        first = _query(sight, *np.argwhere(queries)[0].tolist())
        number = int(queries.sum())
        message = words.format(f"{first} and {number - 1:,} more" if number > 1 else first)
        yield Finding("sees-nothing", level, message, fix, _rows(sight, queries))


def empty_lines(sight: Sight) -> Iterator[Finding]:
    """The queries to which a mask leaves no key."""
    empty = sight.tally.seen == 0
    # Queries that no batch describes may be padding, if they stand at an end.
    ends = np.minimum.accumulate(empty, 1) | np.minimum.accumulate(empty[:, ::-1], 1)[:, ::-1]
    excused = (sight.owners == PAD) | ((sight.owners == ANY) & ends & ~empty.all(1, keepdims=True))
    excused |= not sight.described
    fix = "Let each query see at least itself: allowed | eye."
    words = "No key is left for {}: real, and NaN in a plain softmax."
    yield from blind(sight, empty & ~excused, "error", words, fix)
    which = "padding" if sight.described and sight.aligned else "perhaps padding"
    words = f"No key is left for {{}}: {which}, but some kernels give NaN there, and it spreads."
    yield from blind(sight, empty & excused, "note", words, fix)


def _query(sight: Sight, row: int, query: int) -> str:
    name = sight.query_name(row, query)
    return f"{name} of row {sight.rows[row]}" if sight.rows.any() else name


def _rows(sight: Sight, flags: np.ndarray) -> tuple[int, ...]:
    return tuple(sight.rows[flags.any(1)].tolist())


def report(
    sight: Sight,
    field: Field | None,
    look: Look,
    source: str,
    findings: Sequence[Finding],
    remarks: Sequence[str],
    untested: str = "",
) -> Report:
    """`untested` is the code of a rule that could not be applied."""
    findings = sorted(findings, key=lambda finding: LEVELS.index(finding.level))
    heading, ink = _heading(sight, findings, untested)
    pattern = [f"Pattern: {name}." for name in [pattern_of(sight)] if name]
    lines = [*pattern, *remarks, *(field.layout.assumptions if field else ())]

    def scene(undrawable: frozenset[str], room: float = MAX_WIDTH) -> Scene:
        body = draw_sight(sight, field, replace(look.options, undrawable=undrawable, width=room))
        title, width = titled(look.title, undrawable, room), max(body.width, min(room, 560))
        said = [
            prose(heading, "heading" if title.blocks else "title", ink, width),
            prose(printable(source, undrawable), "mono", "muted", width),
            *(prose(line, width=width) for line in pattern),
        ]
        return stack(stack(title, *map(unspoken, said), gap=2), body, gap=10)

    words = "\n".join([f"{heading}.", source, *lines])
    # A small one is built now, as the caller may go on to change the mask.
    sees = sight.array().copy if np.prod(sight.shape, dtype=float) <= _SMALL else sight.array
    picture = picture_of(scene, look.theme)
    picture._page = lambda: Page(picture._scene, scene(frozenset(), PHONE_WIDTH), hint=_HINT)
    return Report(words, tuple(findings), None, picture, sees)


def _heading(sight: Sight, findings: Sequence[Finding], untested: str) -> tuple[str, Ink]:
    """Green only for rules that were tested."""
    if errors := [finding.code for finding in findings if finding.level == "error"]:
        first, *others = (_HEADINGS[code] for code in errors)
        return "; ".join([first, *map(str.lower, others)]), "fault"
    if any(finding.level == "warning" for finding in findings):
        return "Added to the scores, this mask blocks nothing", "warn"
    tested = [
        *["padding"] * (bool((sight.documents == PAD).any()) and untested != "sees-padding"),
        *["another document"] * bool(sight.documents.max() > 0 and (sight.owners >= 0).any()),
        *["the future"] * bool(sight.causal and sight.shape[1] > 1),
    ]
    if not tested:
        return "Who sees whom", "text"
    named = " or ".join(filter(None, [", ".join(tested[:-1]), tested[-1]]))
    return f"No {'real ' * sight.described}step sees {named}", "text" if untested else "good"
