"""A progress bar that leaves nothing behind: not in a terminal, a pipe or a saved notebook."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CELLS = 24
_REDRAW_SECONDS = 0.1


@contextmanager
def progress(total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the number of batches read."""
    draw, due = _line(), 0.0

    def advance(done: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            bar = ("#" * (_CELLS * done // max(total, done))).ljust(_CELLS, ".")
            draw(f"survey [{bar}] {done:,} of at most {total:,} batches")
            due = time.monotonic() + _REDRAW_SECONDS

    try:
        yield advance
    finally:
        draw("")


def _line() -> Callable[[str], object]:
    """A function that replaces the text of one line on the user's screen."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        # The output starts and ends empty, so a stored run and a fresh one compare equal.
        handle = ipython.display.display({}, raw=True, display_id=True)
        return lambda text: handle.update({"text/plain": text} if text else {}, raw=True)
    if sys.stderr and sys.stderr.isatty():
        return lambda text: print(f"\r{text:<72}\r", end="", file=sys.stderr, flush=True)
    return lambda text: None
