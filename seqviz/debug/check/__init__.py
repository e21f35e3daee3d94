"""`check`: find what is wrong with a batch or a loader, and mark it on the picture."""

from __future__ import annotations

from functools import partial
from typing import Any

from ...core.errors import Fault, check_flags, positive
from ...core.layout import Side
from ...core.loaders import is_loader
from ...core.reading import IGNORED_LABEL, ReadOptions, read_leniently
from ...drawing.painters.palette import palette_for
from ...drawing.picture import picture_of
from ...drawing.views import Options, titled
from ...drawing.views.spelling import vocab_from
from ..report import Report
from .batch import Given, caveats, draw_marked, examine, findings_of, verdict
from .counts import Tally, counted_field
from .loader import LoaderCheck
from .marks import from_fault
from .overview import draw_loader


def check(
    batch: Any,
    lengths: Any = None,
    *,
    vocab: Any = None,
    tags: Any = None,
    title: str | None = None,
    theme: str = "light",
    mask: Any = None,
    key_padding_mask: Any = None,
    pad: Any = None,
    side: Side | None = None,
    batch_first: bool | None = None,
    time_axis: int | None = None,
    key: Any = None,
    roles: dict[Any, str] | None = None,
    documents: Any = None,
    ignore_index: int = IGNORED_LABEL,
    shifted: bool = False,
    strict: bool = True,
    max_batches: int | None = None,
) -> Report:
    """Look for faults in a batch, read as `describe` reads it, or in every batch of a loader.

    >>> report = check([[1, 2, 3], [4, 0, 0]], [2, 1], pad=0)
    >>> report.ok, report.findings[0].code, report.findings[0].rows
    (False, 'data-after-length', (0,))

    Pass all that you have, the tokenizer as `vocab` too. `tags` names a tagger's tags.
    `ignore_index` and `shifted=True` describe a loss of your own. With `strict=False`, a warning
    does not fail `ok`. A loader is read to its end, or to `max_batches`.
    """
    how = ReadOptions.among(locals())
    check_flags(shifted=shifted, strict=strict)
    if max_batches is not None:
        max_batches = positive("max_batches", max_batches)
    palette_for(theme), titled(title)  # refuse these before a long pass, not after it
    options = Options(
        "labels", vocab_from(vocab), tags=vocab_from(tags, "tags"), end=how.special("eos")
    )
    given, tally = Given(lengths, how, options.vocab, shifted, tags is not None), Tally(vocab)
    if is_loader(batch):
        checked = LoaderCheck(batch, given, tally, max_batches)
        findings, lines = checked.findings, [checked.verdict, *checked.caveats]
        scene = partial(draw_loader, checked)
    else:
        try:
            found = read_leniently(batch, lengths, how)
        except Fault as fault:
            return Report("The batch cannot be read.", (from_fault(fault).finding,))
        marked = examine(found, given)
        findings, scene = findings_of(found, marked), partial(draw_marked, found, marked)
        lines = [verdict(findings, found), *dict.fromkeys(caveats(found, given))]
        if not counted_field(found).faults:
            tally.add(found, 0)
    picture = picture_of(partial(scene, options, title), theme)
    return Report(
        "\n".join(lines), tuple(findings), _picture=picture, counts=tally.counts(), _strict=strict
    )
