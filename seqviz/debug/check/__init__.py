"""`check`: find what is wrong with a batch or a loader, and mark it on the picture."""

from __future__ import annotations

from functools import partial
from typing import Any

from ...core.errors import Fault, check_flags, positive
from ...core.frameworks import is_loader
from ...core.layout import Side, summary
from ...core.reading import ReadOptions, read_leniently
from ...core.roles import IGNORED_LABEL
from ...drawing.painters.palette import palette_for
from ...drawing.picture import picture_of
from ...drawing.scene import Scene
from ...drawing.views import Options, titled
from ...drawing.views.spelling import vocab_from
from ..report import Report
from .batch import caveats, findings_of, marked, spots_in
from .loader import check_loader
from .spots import from_fault, headline


def check(
    batch: Any,
    lengths: Any = None,
    *,
    vocab: Any = None,
    title: str | None = None,
    theme: str = "light",
    mask: Any = None,
    key_padding_mask: Any = None,
    pad: Any = None,
    side: Side | None = None,
    batch_first: bool | None = None,
    time_axis: int | None = None,
    key: Any = None,
    documents: Any = None,
    ignore_index: int = IGNORED_LABEL,
    shifted: bool = False,
    strict: bool = True,
    max_batches: int = 1000,
) -> Report:
    """Look for faults in a batch, read as `describe` reads it, or in every batch of a loader.

    >>> report = check([[1, 2, 3], [4, 0, 0]], [2, 1], pad=0)
    >>> report.ok, report.findings[0].code, report.findings[0].rows
    (False, 'data-after-length', (0,))

    Pass all that you have, the tokenizer as `vocab` too. `ignore_index` and `shifted=True` describe
    a loss of your own. With `strict=False`, a warning does not fail `ok`.
    """
    how = ReadOptions.among(locals())
    check_flags(shifted=shifted, strict=strict)
    max_batches = positive("max_batches", max_batches)
    lookup, _, _ = vocab_from(vocab), palette_for(theme), titled(title)
    if is_loader(batch):
        words, findings, scene = check_loader(batch, lengths, how, max_batches, shifted=shifted)
    else:
        try:
            found = read_leniently(batch, lengths, how)
        except Fault as fault:
            return Report("The batch cannot be read: 1 error.", (from_fault(fault).finding,))
        spots = spots_in(found, lengths, how, shifted=shifted)
        findings, scene = findings_of(found, spots), partial(marked, found, spots)
        words = "\n".join([headline(findings, summary(found.main.layout)), *caveats(found, how)])

    def drawn(missing: frozenset[str]) -> Scene:
        return scene(Options(vocab=lookup, end=how.special("eos"), undrawable=missing), title)

    return Report(words, tuple(findings), _picture=picture_of(drawn, theme), _strict=strict)
