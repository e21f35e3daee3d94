"""A survey as bars: real steps solid, padding hatched."""

from __future__ import annotations

from ...core.wording import count, listed
from ...drawing.fonts import text_width
from ...drawing.scene import Cell, CellFace, Ink, Item, Label, Scene, drawing, prose, stack
from .sources import Measured
from .strategies import Cost, Packing, Strategies

_BAR_WIDTH, _BAR_HEIGHT, _PITCH = 400, 20, 26
_MOST_BUCKETS = 16
Bar = tuple[str, float, float, Ink, str]  # name, real, real and padding, ink, figures


def chart(strategies: Strategies, given: Cost, found: Measured) -> Scene:
    batch_size, budget, boundaries, buckets, costs, packing = strategies
    real = int(found.lengths.sum())
    notes = [prose(note, ink="muted") for note in found.notes]
    if found.stopped_at:
        words = (
            f"Stopped at max_batches={found.stopped_at:,}: the figures leave out any later rows."
        )
        notes.insert(0, prose(f"{words} Raise it to read more.", ink="warn"))
    settings = f"Strategies take {count(batch_size, 'row')} a batch, or {count(budget, 'cell')}."
    title = (
        f"{count(len(found.lengths), 'sequence')}, {count(real, 'real step')}, "
        f"{given.padding_share(real):.0%} padding as they come"
    )
    digits = len(f"{max(cost.batches for cost in [given, *costs.values()]):,}")
    epoch: list[Bar] = [
        (
            name,
            real - cost.lost,
            cost.cells,
            0,
            f"{cost.padding_share(real):6.1%} padding  {cost.batches:{digits},} "
            + ("batch" if cost.batches == 1 else "batches"),
        )
        for name, cost in {"as they come": given, **costs}.items()
    ]
    digits = len(f"{max(map(len, buckets)):,}")
    spans: list[Bar] = [
        (
            f"{bucket[0]:,}" + (f" to {bucket[-1]:,}" if bucket[-1] > bucket[0] else ""),
            bucket.mean(),
            int(bucket[-1]),
            2,
            count(len(bucket), "row").rjust(digits + 5 - (len(bucket) == 1)),
        )
        for bucket in buckets[:_MOST_BUCKETS]
    ]
    left = max(text_width(bar[0], "mono") for bar in epoch + spans)
    part = f" (the first {_MOST_BUCKETS} are drawn)" if len(buckets) > _MOST_BUCKETS else ""
    return stack(
        stack(prose(title, "title", width=900), *notes),
        stack(
            prose("Cells computed: real steps solid, padding hatched", "heading"),
            prose(settings, ink="muted"),
            _bars(epoch, left),
            prose(_about(packing, real)) if packing else Scene(),
        ),
        stack(
            prose(f"{count(len(buckets), 'bucket')}{part}", "heading"),
            prose(f"boundaries = {listed(boundaries, _MOST_BUCKETS)}", "mono", "muted"),
            prose("Solid up to the bucket's mean length, hatched up to its longest.", ink="muted"),
            _bars(spans, left),
        ),
        gap=20,
    )


def _about(packing: Packing, real: int) -> str:
    rows = f"Packed: {count(packing.rows, 'row')} of {count(packing.max_length, 'step')}."
    if not packing.too_long:
        return f"{rows} No sequence is longer than a row."
    verb = "is" if packing.too_long == 1 else "are"
    return (
        f"{rows} {count(packing.too_long, 'sequence')} {verb} longer than a row.\n"
        f"Cutting to fit loses {packing.lost:,} of the {real:,} real steps. "
        "The other strategies cut nothing."
    )


def _bars(bars: list[Bar], left: float) -> Scene:
    scale = _BAR_WIDTH / (max(bar[2] for bar in bars) or 1)
    start, right = left + 12, left + _BAR_WIDTH + 24
    items: list[Item] = []
    for line, (name, real, total, ink, figures) in enumerate(bars):
        top = 4 + line * _PITCH
        if total > real:
            items.append(Cell(start, top, total * scale, _BAR_HEIGHT, CellFace("", padding=True)))
        if real:
            items.append(Cell(start, top, real * scale, _BAR_HEIGHT, CellFace("", ink, tint=0.6)))
        items.append(Label(left, top + _BAR_HEIGHT / 2, name, anchor="end"))
        items.append(Label(right, top + _BAR_HEIGHT / 2, figures, anchor="start"))
    names = max(len(bar[0]) for bar in bars)
    words = "\n".join(f"{bar[0]:>{names}}  {bar[4]}" for bar in bars)
    width = right + max(text_width(bar[4], "mono") for bar in bars)
    return drawing(items, width, 4 + len(bars) * _PITCH, words)
