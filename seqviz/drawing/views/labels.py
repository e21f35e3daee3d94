"""Which tokens are trained, which are only read, and which are padding."""

from __future__ import annotations

import numpy as np

from ...core.layout import first_steps, mask_of
from ...core.reading import Labels
from ...core.wording import count
from ..scene import Face, Ink, Scene
from .bars import runs
from .overview import IMAGE_HEIGHT, averaged
from .text_rows import Telling, Word, text_rows
from .visible import VisibleCells

_PADDING, _READ, _PARTLY, _TRAINED = range(4)
_KEY = Face("", padding=True), *(Face("", 0, tint=tint) for tint in (0, 0.5, 1))


def heading(labels: Labels, end: int | None) -> str:
    layout = labels.of.layout
    trained, steps = labels.scored & layout.mask, int(layout.lengths.sum())
    noun = "token" if labels.of.step_shape == () else "step"
    said = (
        f"{trained.sum():,} of {count(steps, noun)} {'is' if trained.sum() == 1 else 'are'} trained"
    )
    if end is not None and labels.kind != "tags":
        ends = labels.of.equals(end) & layout.mask
        if layout.has_documents:
            said += f"; {(ends & trained).sum():,} of {count(int(ends.sum()), 'end token')}"
        else:
            rows = (ends & trained).any(axis=1)
            said += f"; the end token in {rows.sum():,} of {count(len(rows), 'row')}"
    if extra := int(labels.scored.sum() - trained.sum()):
        said += f"; {count(extra, 'pad step')} too"
    return said


def draw_labels(visible: VisibleCells, labels: Labels, tags: VisibleCells | None) -> Scene:
    scored, window = labels.scored, slice(visible.times.start, visible.times.stop)
    below: dict[int, list[Face]] = {}

    def word(row: int, plain: Word) -> Word:
        face, is_scored = plain.face, bool(scored[row, plain.column])
        if is_scored and tags:
            below[row] = below.get(row) or tags.padded(row)
            plain = plain._replace(below=below[row][plain.column - window.start].text)
        if is_scored and face.padding and not face.marked:
            face = face._replace(ink="warn", marked=True)
        elif not is_scored and not face.padding:
            face = face._replace(
                tint=0, faded=not face.marked, ink=face.ink if face.marked else "muted"
            )
        return plain._replace(face=face._replace(underlined=is_scored))

    def note(row: int) -> tuple[str, Ink]:
        trained = int((scored[row] & visible.layout.mask[row]).sum())
        return f"{trained:,} trained", "muted" if trained or labels.by_chance else "fault"

    def pixels(rows: np.ndarray, across: int) -> np.ndarray:
        real, trained = mask_of(visible.layout, rows, visible.times), scored[rows, window]
        held, share = (averaged(f, (IMAGE_HEIGHT, across)) for f in (real | trained, trained))
        kinds = [held == 0, share == 0, share < held]
        return np.select(kinds, [_PADDING, _READ, _PARTLY], _TRAINED).astype(np.uint8)

    def in_short(row: int) -> str:
        real, trained = visible.real(row), scored[row, window]
        kinds = {"read": real & ~trained, "trained": trained, "padding": ~real & ~trained}
        spans = sorted((a, b, kind) for kind, flags in kinds.items() for a, b in runs(flags))
        parts = [f"{kind} t{visible.times[a]}-t{visible.times[b - 1]}" for a, b, kind in spans[:6]]
        return ", ".join(parts + [f"and {len(spans) - 6:,} more runs"] * (len(spans) > 6))

    word_legend = "Underlined: trained. Plain: only read. Hatched: padding."
    if tags:
        word_legend += " Below a token: its label."
    elif labels.shifted:
        word_legend += "\nThe labels run one step ahead; each is drawn on the token that it names."
    elif labels.kind == "next-token" and not (scored & first_steps(visible.layout.mask)).any():
        word_legend += "\nA row's first token is never trained: nothing comes before it."
    bar_legend = "Blue: trained, or partly where paler. Empty: only read. Grey: padding."
    return text_rows(visible, Telling(word, note, pixels, _KEY, in_short, word_legend, bar_legend))
