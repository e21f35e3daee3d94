"""`explore`: a widget for a batch, for a loader, or for rows typed in by hand."""

from __future__ import annotations

from typing import Any

from ...core.layout import Side
from ...core.loaders import is_loader
from ...core.reading import ReadOptions, read_to_draw
from ...core.wording import brief
from ...drawing.views import Options
from ...drawing.views.spelling import vocab_from
from .code import FRAMEWORKS
from .pager import Pager
from .playground import Playground, editable_rows
from .viewer import Appearance, Viewer

_WORDS = ["to", "model", "a", "pads"]


def explore(
    batch: Any = None,
    lengths: Any = None,
    *,
    view: str = "auto",
    vocab: Any = None,
    tags: Any = None,
    theme: str = "auto",
    large: bool = False,
    framework: str = "torch",
    rows: slice | None = None,
    times: slice | None = None,
    mask: Any = None,
    key_padding_mask: Any = None,
    pad: Any = None,
    side: Side | None = None,
    batch_first: bool | None = None,
    time_axis: int | None = None,
    key: Any = None,
    roles: dict[Any, str] | None = None,
    documents: Any = None,
    ignore_index: int | None = None,
) -> Viewer:
    """A widget that follows each token through the views, and steps through time.

    With no batch, or a small one of tokens, it is a playground: edit the rows, and copy the
    `framework` code ("torch" or "tensorflow") that makes them. A DataLoader or tf.data.Dataset is
    read a page at a time. `large` is for a projector, and the theme "auto" follows JupyterLab's.
    The other keywords are those of `show`.
    """
    if framework not in FRAMEWORKS:
        raise ValueError(f'framework is {brief(framework)}; pass "torch" or "tensorflow".')
    how = ReadOptions.among(locals())
    if batch is None:
        if lengths is not None:
            raise ValueError("lengths were given without a batch.\nPass the batch first.")
        batch, view = _WORDS, "packed" if view == "auto" else view
    names, end = vocab_from(tags, "tags"), how.special("eos")
    options = Options(view, vocab_from(vocab), rows, times, pad=how.pad, tags=names, end=end)
    appearance = Appearance(options, theme, large)
    if is_loader(batch):
        return Pager(batch, lengths, how, appearance)
    found = read_to_draw(batch, lengths, how)
    typed = editable_rows(found)
    if typed is None:
        return Viewer(found, appearance)
    return Playground(found, typed, framework, appearance)
