"""Which tokens are trained, which are only read, and which are padding."""

from __future__ import annotations

import numpy as np

from ...core.layout import mask_of
from ...core.reading import Labels
from ...core.wording import count
from ..scene import CellFace, Ink, Scene
from .overview import IMAGE_HEIGHT, averaged
from .text_rows import Restyle, RowStyle, Word, text_rows
from .visible import VisibleCells

LEGEND = "Underlined: trained. Plain: only read. Hatched: padding."
_PADDING, _READ, _PARTLY, _TRAINED = range(4)
_KEY = CellFace("", padding=True), *(CellFace("", 0, tint=tint) for tint in (0, 0.5, 1))


def heading(labels: Labels, end: int | None) -> str:
    layout = labels.of.layout
    trained, steps = labels.scored & layout.mask, int(layout.lengths.sum())
    noun = "token" if labels.of.step_shape == () else "step"
    said = (
        f"{trained.sum():,} of {count(steps, noun)} {'is' if trained.sum() == 1 else 'are'} trained"
    )
    if end is not None and labels.kind != "tags":
        ends = trained_ends(labels, end)
        if layout.has_documents:
            every = int((labels.of.equals(end) & layout.mask).sum())
            said += f"; {ends.sum():,} of {count(every, 'end token')}"
        else:
            said += f"; the end token in {ends.any(axis=1).sum():,} of {count(len(ends), 'row')}"
    if extra := int(labels.scored.sum() - trained.sum()):
        said += f"; {count(extra, 'pad step')} too"
    return said


def trained_ends(labels: Labels, end: int) -> np.ndarray:
    """Where the loss asks for the end token. Shifted labels may hold one that the ids lack."""
    if labels.shifted and labels.field:
        return labels.field.equals(end) & labels.of.layout.mask
    return labels.of.equals(end) & labels.of.layout.mask & labels.scored


def underlining(scored: np.ndarray, tags: VisibleCells | None) -> Restyle:
    def word(row: int, plain: Word) -> Word:
        face, is_scored = plain.face, bool(scored[row, plain.column])
        if is_scored and tags:
            one = VisibleCells(tags.field, tags.options, range(plain.column, plain.column + 1))
            plain = plain._replace(below=one.padded(row)[0].text)
        if is_scored and face.padding and not face.marked:
            face = face._replace(ink="warn", marked=True)
        elif not is_scored and not face.padding:
            face = face._replace(
                tint=0, faded=not face.marked, ink=face.ink if face.marked else "muted"
            )
        return plain._replace(face=face._replace(underlined=is_scored))

    return word


def draw_labels(visible: VisibleCells, labels: Labels, tags: VisibleCells | None) -> Scene:
    scored = labels.scored

    def note(row: int) -> tuple[str, Ink]:
        trained = int((scored[row] & visible.layout.mask[row]).sum())
        if pads := int(scored[row].sum()) - trained:
            return f"{trained:,} trained + {count(pads, 'pad')}", "warn"
        return f"{trained:,} trained", "muted" if trained or labels.by_chance else "fault"

    def pixels(rows: np.ndarray, across: int) -> np.ndarray:
        real, trained = mask_of(visible.layout, rows, visible.times), scored[rows, visible.window]
        held, share = (averaged(f, (IMAGE_HEIGHT, across)) for f in (real | trained, trained))
        kinds = [held == 0, share == 0, share < held]
        return np.select(kinds, [_PADDING, _READ, _PARTLY], _TRAINED).astype(np.uint8)

    word_legend = LEGEND
    if tags:
        word_legend += " Below a token: its label."
    elif labels.shifted:
        word_legend += "\nThe labels run one step ahead; each is drawn on the token that it names."
    elif labels.kind == "next-token" and visible.times.start == 0:
        word_legend += "\nThe first column is never trained: nothing comes before it."
    bar_legend = "Blue: trained, or partly where paler. Empty: only read. Grey: padding."
    style = RowStyle(underlining(scored, tags), scored, note, pixels, _KEY, word_legend, bar_legend)
    return text_rows(visible, style)
