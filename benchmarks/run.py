"""Each speed target beside its baseline, measured in turns in one run: python benchmarks/run.py"""

from __future__ import annotations

import inspect
import io
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import seqviz as sv
from seqviz.painters import glyphs, mpl

sys.path.insert(0, str(Path(__file__).parents[1]))
from tools.live_lab import NO_CHROMIUM, chromium, live_lab

missed: list[str] = []


def batch_of(rows: int, steps: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, steps + 1, rows)
    lengths[0] = steps
    ids = rng.integers(1, 100, (rows, steps), np.int8)
    return ids * (np.arange(steps) < lengths[:, None]), lengths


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


def seconds(*jobs: Callable[[], object], repeats: int = 7) -> list[float]:
    """The median for each job. They take turns, after one round of warm-up."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def peak_bytes(job: Callable[[], object]) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def report(work: str, ours: str, baseline: str, result: str, target: str, met: bool) -> None:
    print(f"| {work} | {ours} | {baseline} | {result} | {target} | {'met' if met else 'MISSED'} |")
    missed.extend([work] * (not met))


def ms(duration: float) -> str:
    return f"{duration * 1000:,.0f} ms"


def faster(work: str, ours: float, theirs: float, target: float) -> None:
    ratio = theirs / ours
    report(work, ms(ours), ms(theirs), f"{ratio:.1f}x faster", f"{target}x", ratio >= target)


def within(work: str, ours: float, theirs: float, target: float) -> None:
    ratio = ours / theirs
    report(work, ms(ours), ms(theirs), f"{ratio:.2f}x the time", f"{target}x", ratio <= target)


def picture(rows: int, steps: int, target: float, *, labelled: bool) -> bytes:
    batch = batch_of(rows, steps)
    png = our_png(*batch)
    size = Image.open(io.BytesIO(png)).size
    times = seconds(lambda: our_png(*batch), lambda: their_png(*batch, size, labelled))
    faster(f"{'labelled' if labelled else 'overview of'} {rows} x {steps} to PNG", *times, target)
    return png


# Presses the slider's key, and waits for the frame after the new picture is in the page.
_MOVE = """async ([number, key, target]) => {
    const output = document.querySelectorAll('.jp-CodeCell')[number];
    const shown = () => output.querySelector(target);
    const before = shown(), start = performance.now();
    output.querySelector('.noUi-handle').dispatchEvent(new KeyboardEvent('keydown', {key}));
    const frame = () => new Promise(requestAnimationFrame);
    while (!shown() || shown() === before || shown().complete === false) await frame();
    await frame();
    return (performance.now() - start) / 1000;
}"""


def slider() -> None:
    if not chromium():
        print(f"| slider move in a browser | skipped: {NO_CHROMIUM} |")
        return
    width, height = Image.open(io.BytesIO(our_png(*batch_of(8, 12)))).size
    cells = (
        "import ipywidgets, matplotlib.pyplot as plt, numpy as np, seqviz as sv\n"
        f"{inspect.getsource(batch_of)}{inspect.getsource(by_hand)}"
        "batch, lengths = batch_of(8, 12)",
        "sv.explore(batch.astype(int), lengths, view='padded')",
        "@ipywidgets.interact(step=(0, 11))\ndef draw(step=0):\n"
        f"    _, ax = plt.subplots(figsize=({width / 200}, {height / 200}), dpi=200)\n"
        "    by_hand(ax, batch, lengths)\n    ax.axvline(step)\n    plt.show()",
    )
    with live_lab() as lab:
        page = lab.run(*cells, height=2400)
        page.locator(".widget-output img").wait_for()
        times: dict[tuple[int, str], list[float]] = {(1, "svg.seqviz"): [], (2, "img"): []}
        for _ in range(10):
            for (number, target), taken in times.items():
                page.wait_for_timeout(300)
                taken.append(page.evaluate(_MOVE, [number, "ArrowRight", target]))
    ours, theirs = (statistics.median(taken[1:]) for taken in times.values())
    faster("slider move in a browser, 8 x 12", ours, theirs, 4)


def memory() -> None:
    # NumPy, because tracemalloc sees its allocations and not torch's. The code path is the same.
    _, lengths = batch_of(256, 512)
    tensor = np.ones((256, 512, 1024), np.float32)
    tensor *= (np.arange(512) < lengths[:, None])[..., None]
    extra = peak_bytes(lambda: sv.show(tensor, lengths)._repr_mimebundle_())
    sizes = (f"{size / 1e6:,.0f} MB" for size in (extra, tensor.nbytes))
    share = extra / tensor.nbytes
    report("memory to show 256 x 512 x 1024", *sizes, f"{share:.1%}", "10%", share < 0.1)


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


def probe_calls(rows: int) -> int:
    calls = []

    def model(batch: np.ndarray) -> np.ndarray:
        calls.append(1)
        return batch.mean(axis=1)

    batch, lengths = batch_of(rows, 40)
    sv.probe(model, batch.astype(np.float32), lengths)
    return len(calls)


def lengths_of(rows: int) -> np.ndarray:
    return np.random.default_rng(0).lognormal(3, 0.8, rows).astype(np.int64) + 1


def growth() -> None:
    print(
        "\n| Work | Size | Ten times the size | Time grows | Memory grows |\n|---|---|---|---|---|"
    )
    jobs: list[tuple[str, Callable, Callable, tuple, tuple]] = [
        ("labelled PNG", our_png, batch_of, (8, 16), (32, 40)),
        ("overview PNG", our_png, batch_of, (4096, 2048), (40960, 2048)),
        ("describe", sv.describe, batch_of, (4096, 512), (40960, 512)),
        ("check", sv.check, batch_of, (4096, 512), (40960, 512)),
        ("survey", sv.survey, lambda rows: (lengths_of(rows),), (10**6,), (10**7,)),
    ]
    for name, function, make, *sizes in jobs:
        runs = [partial(function, *make(*size)) for size in sizes]
        small, large = seconds(*runs, repeats=3)
        few, many = map(peak_bytes, runs)
        shapes = " | ".join(" x ".join(f"{n:,}" for n in size) for size in sizes)
        print(f"| {name} | {shapes} | {large / small:.1f}x | {many / few:.1f}x |")


def main() -> None:
    print("| Work | seqviz | Baseline | Result | Target | |\n|---|---|---|---|---|---|")
    picture(32, 40, 8, labelled=True)
    picture(8, 12, 4, labelled=True)
    slider()
    size = len(picture(4096, 2048, 2, labelled=False))
    report("size of that overview", f"{size / 1000:.0f} KB", "", "", "150 KB", size < 150_000)
    memory()
    importing()
    calls = [probe_calls(rows) for rows in (8, 8000)]
    report(
        "probe's model calls, 8 and 8,000 rows", str(calls)[1:-1], "", "", "20", max(calls) <= 20
    )
    lengths = lengths_of(10**7)
    times = seconds(lambda: sv.survey(lengths), lambda: np.argsort(lengths), repeats=3)
    within("survey of 10 million lengths", *times, 5)
    growth()
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
