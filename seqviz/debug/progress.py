"""A progress bar that leaves nothing behind: not in a terminal, a pipe or a saved notebook."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 1.0


def announced_length(source: Any) -> int | None:
    try:
        return len(source)
    except (TypeError, NotImplementedError):
        return None


def progress(batches: Iterable[Any], total: int, name: str) -> Any:
    """`with progress(loader, 1000, "check") as batches:` gives the batches, counted on a bar."""
    ipython = sys.modules.get("IPython")
    in_notebook = ipython and hasattr(ipython.get_ipython(), "kernel")
    return tqdm(
        batches,
        name,
        total,
        unit="batch",
        file=_NotebookLine() if in_notebook else None,
        delay=QUIET_SECONDS,
        leave=False,
        disable=None,  # in a pipe
    )


class _NotebookLine:
    """An output that starts and ends empty. tqdm's own widget would stay in the saved notebook."""

    encoding = "utf-8"
    _handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        line = text.strip()
        if line and not self._handle:
            self._handle = display({}, raw=True, display_id=True)
        if self._handle:
            self._handle.update({"text/plain": line} if line else {}, raw=True)
