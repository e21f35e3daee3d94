"""Pictures, against drawing them by hand with matplotlib."""

from __future__ import annotations

import io
import subprocess
import sys

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import seqviz as sv
from seqviz.drawing.painters import glyphs, mpl

from .measure import batch_of, faster, report, seconds, within

# In a process of its own, by the kernel's count, since tracemalloc cannot see torch's memory.
_PEAK = """
import re, torch, seqviz as sv
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
x, lengths = torch.ones(256, 512, 1024), torch.arange(512, 0, -2)
for row, length in zip(x, lengths):
    row[length:] = 0
sv.show(x[:8, :12, :8], [12] * 8)._repr_mimebundle_()  # this one pays for the imports
before = peak()
picture = sv.show(x, lengths)
shown = peak()
picture._repr_mimebundle_()
print(x.nbytes, shown - before, peak() - before)
"""


def by_hand(ax, batch, lengths, labelled=True):
    """What people write today."""
    ax.imshow(np.arange(batch.shape[1]) < lengths[:, None], aspect="auto")
    for (row, step), value in np.ndenumerate(batch) if labelled else ():
        ax.text(step, row, str(value), ha="center", va="center")


def our_png(batch: np.ndarray, lengths: np.ndarray) -> bytes:
    glyphs.outline.cache_clear()  # a new batch has new tokens
    picture = sv.show(batch, lengths, batch_first=True)
    return mpl.png(picture._scene, picture._palette)


def their_png(
    batch: np.ndarray, lengths: np.ndarray, size: tuple[int, int], labelled: bool
) -> None:
    figure = Figure((size[0] / 200, size[1] / 200), 200)
    by_hand(figure.subplots(), batch, lengths, labelled)
    figure.savefig(io.BytesIO(), format="png")


def picture(rows: int, steps: int, target: float, *, labelled: bool) -> bytes:
    batch = batch_of(rows, steps)
    png = our_png(*batch)
    size = Image.open(io.BytesIO(png)).size
    times = seconds(lambda: our_png(*batch), lambda: their_png(*batch, size, labelled))
    faster(f"{'labelled' if labelled else 'overview of'} {rows} x {steps} to PNG", *times, target)
    return png


def memory() -> None:
    tensor, shown, painted = map(
        int, subprocess.check_output([sys.executable, "-c", _PEAK]).split()
    )
    for work, rise, target in (
        ("memory to show 256 x 512 x 1024 in torch", shown, 0.02),
        ("the same with the pixels of its PNG", painted, 0.05),
    ):
        sizes = (f"{size / 1e6:,.0f} MB" for size in (rise, tensor))
        report(work, *sizes, f"{rise / tensor:.1%}", f"{target:.0%}", rise <= target * tensor)


def values(rows: int, steps: int, features: int) -> None:
    _, lengths = batch_of(rows, steps)
    batch = np.random.default_rng(0).normal(size=(rows, steps, features)).astype(np.float32)
    size = Image.open(io.BytesIO(our_png(batch, lengths))).size

    def with_imshow() -> None:
        figure = Figure((size[0] / 200, size[1] / 200), 200)
        for ax, row in zip(figure.subplots(rows), batch, strict=True):
            figure.colorbar(ax.imshow(row.T, aspect="auto"))
        figure.savefig(io.BytesIO(), format="png")

    times = seconds(lambda: our_png(batch, lengths), with_imshow)
    faster(f"values of {rows} x {steps} x {features} to PNG", *times, 1)


def importing() -> None:
    def python(code: str) -> str:
        return subprocess.check_output([sys.executable, "-c", code], text=True).strip()

    within(
        "import seqviz",
        *seconds(lambda: python("import seqviz"), lambda: python("import numpy")),
        1.5,
    )
    heavy = "{'torch', 'tensorflow', 'matplotlib', 'ipywidgets'}"
    loaded = python(f"import sys, seqviz; print(len({heavy} & set(sys.modules)))")
    report("heavy packages that it loads", loaded, "", "", "0", loaded == "0")


def main() -> None:
    picture(32, 40, 8, labelled=True)
    picture(8, 12, 4, labelled=True)
    size = len(picture(4096, 2048, 4, labelled=False))
    report("size of that overview", f"{size / 1000:.0f} KB", "", "", "150 KB", size < 150_000)
    values(8, 300, 80)
    memory()
    importing()
