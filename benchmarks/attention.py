"""`attention` on large masks: its time against imshow, and the memory of a whole process."""

from __future__ import annotations

import io
import subprocess
import sys

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import seqviz as sv
from seqviz.drawing.painters import mpl

from .measure import faster, report, seconds

# VmHWM, as ru_maxrss would start from that of the process that runs the benchmarks.
_LONG = """
import re, sys
if sys.argv[1] == "torch":
    import torch
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
import seqviz as sv
window = lambda batch, head, query, key: (query >= key) & (query - key < 4096)
report = sv.attention(window, size=32_768, causal=True)
report._repr_mimebundle_()
assert "causal, window 4096" in str(report)
print(before, peak())
"""


def picture(name: str, mask: np.ndarray) -> None:
    def ours() -> bytes:
        drawn = sv.attention(mask)._picture
        return mpl.png(drawn._scene, drawn._palette)

    width, height = Image.open(io.BytesIO(ours())).size

    def theirs() -> None:
        figure = Figure((width / 200, height / 200), 200)
        figure.subplots().imshow(mask)
        figure.savefig(io.BytesIO(), format="png")

    faster(f"attention of a 4096 x 4096 {name} mask to PNG", *seconds(ours, theirs), 3)


def memory(framework: str) -> None:
    printed = subprocess.check_output([sys.executable, "-c", _LONG, framework], text=True)
    before, peak = (int(size) / 1e6 for size in printed.split())
    work = f"memory for a mask_mod of 32,768 steps, in {framework}"
    sizes = f"{peak:,.0f} MB", f"{before:,.0f} MB before importing seqviz"
    report(work, *sizes, f"{peak - before:,.0f} MB more", "300 MB", peak - before < 300)


def main() -> None:
    causal = np.tri(4096, dtype=bool)
    picture("boolean", causal)
    picture("additive", np.where(causal, np.float32(0), np.float32(-np.inf)))
    for framework in ("NumPy", "torch") if sys.platform == "linux" else ():
        memory(framework)
