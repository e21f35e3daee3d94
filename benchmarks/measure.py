"""Time and weigh jobs in turns, and print each result beside its target."""

from __future__ import annotations

import statistics
import time
import tracemalloc
from collections.abc import Callable

import numpy as np

missed: list[str] = []


def batch_of(rows: int, steps: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, steps + 1, rows)
    lengths[0] = steps
    ids = rng.integers(1, 100, (rows, steps), np.int8)
    return ids * (np.arange(steps) < lengths[:, None]), lengths


def lengths_of(rows: int) -> np.ndarray:
    return np.random.default_rng(0).lognormal(3, 0.8, rows).astype(np.int64) + 1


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
    return f"{duration * 1000:,.{0 if duration > 0.01 else 1}f} ms"


def faster(work: str, ours: float, theirs: float, target: float) -> None:
    ratio = theirs / ours
    report(work, ms(ours), ms(theirs), f"{ratio:.1f}x faster", f"{target}x", ratio >= target)


def within(work: str, ours: float, theirs: float, target: float) -> None:
    ratio = ours / theirs
    report(work, ms(ours), ms(theirs), f"{ratio:.2f}x the time", f"{target}x", ratio <= target)
