"""Walk a loader, under a bar that leaves nothing behind in a terminal, a pipe or a notebook."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from tqdm import tqdm

QUIET_SECONDS = 1.0
MOST_NOTES = 4
T = TypeVar("T")


def walk(
    read: Callable[[Any], T], batches: Any, total: int | None, most: int, name: str, hint: str = ""
) -> Iterator[T]:
    """What `read` makes of each of the first `most` batches. `hint` follows the first's error."""
    ipython = sys.modules.get("IPython")
    in_notebook = ipython and hasattr(ipython.get_ipython(), "kernel")
    with tqdm(
        islice(batches, most),
        name,
        min(total or most, most),
        unit="batch",
        file=_NotebookLine() if in_notebook else None,
        delay=QUIET_SECONDS,
        leave=False,
        disable=None,  # in a pipe
    ) as counted:
        for number, batch in enumerate(counted):
            try:
                yield read(batch)
            except (ValueError, TypeError) as error:
                kind = ValueError if isinstance(error, ValueError) else TypeError
                advice = hint if number == 0 else ""
                raise kind(f"In batch {number} of the loader: {error}{advice}") from None


def first_notes(notes: Iterable[str]) -> list[str]:
    every = list(notes)
    if len(every) > MOST_NOTES:
        every[MOST_NOTES:] = ["… and more such notes; describe one batch to see its own."]
    return every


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
