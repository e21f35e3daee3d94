"""How time and memory grow with ten times the input."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import seqviz as sv

from .drawing import our_png
from .measure import batch_of, lengths_of, peak_bytes, seconds


def main() -> None:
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
