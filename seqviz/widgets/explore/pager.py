"""Page through a loader, reading one batch at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import ipywidgets as widgets

from ...core.frameworks import dtype_name, is_array, sequence_examples, to_numpy
from ...core.reading import How, read, read_leniently
from ...core.typeset import count, printable, shorten
from .viewer import FIT, Look, Viewer, button, line

_KEPT = 8  # pages to go back to; each holds on to its memory
_UNBATCHED = 8  # elements on a page, when the loader does not batch them


class Pager(Viewer):
    def __init__(self, loader: Any, lengths: Any, how: How, look: Look) -> None:
        super().__init__(look)
        self._loader, self._lengths, self._how = loader, lengths, how
        self._restart = button("Start again", lambda: self._guarded(self._start))
        self._previous = button("Previous batch", lambda: self._guarded(self._turn, -1))
        self._next = button("Next batch", lambda: self._guarded(self._turn, 1))
        self._place = widgets.Label()
        self._key = widgets.Dropdown(options=[("all", None)], description="Entry", **FIT)
        self._on_change(self._key, lambda: self._guarded(self._turn, 0))
        self._arrange([line(self._restart, self._previous, self._next, self._place, self._key)], [])
        self._restart.disabled = isinstance(loader, Iterator)
        self._start()

    def _start(self) -> None:
        self._iterator = iter(self._loader)
        self._pages: deque[Any] = deque(maxlen=_KEPT)
        self._read, self._number, self._ended, self._unit = 0, 0, False, "Batch"
        if not self._fetch():
            raise ValueError(
                f"The {type(self._loader).__name__} gave no batch.\n"
                "See that it has data, and that drop_last or drop_remainder does not drop it all."
            )
        if self._batch is None:
            self._offer_keys()
        self._turn(0)

    def _fetch(self) -> bool:
        page = list(islice(self._iterator, 1))
        if not page:
            self._ended = True
            return False
        if _is_one_row(page[0]):
            page += islice(self._iterator, _UNBATCHED - 1)
            self._unit = "Unbatched elements, page"
            page = [[_plain(element) for element in page]]
        self._pages += page
        self._read += 1
        return True

    def _offer_keys(self) -> None:
        try:
            fields = read_leniently(self._pages[0], None, How(), from_loader=True).fields
        except (TypeError, ValueError):  # perhaps readable only with the user's keywords
            fields = []
        options = [(printable(shorten(f.name, 40)), f.path) for f in fields if f.path]
        key = self._how.key
        given = None if key is None else key if isinstance(key, tuple) else (key,)
        if given is not None and given not in (path for _, path in options):
            options.append((str(key), given))
        self._set(self._key, options=[("all", None), *options])
        self._set(self._key, index=[None, *(path for _, path in options)].index(given))
        self._key.layout.display = None if len(options) > 1 else "none"

    def _turn(self, by: int) -> None:
        wanted = self._number + by
        if self._read - len(self._pages) <= wanted and (wanted < self._read or self._fetch()):
            self._number = wanted
        total = f" of {self._read:,}" if self._ended else ""
        self._place.value = f"{self._unit} {self._number + 1:,}{total}"
        self._previous.disabled = self._number == self._read - len(self._pages)
        self._next.disabled = self._ended and self._number + 1 == self._read
        key = self._key.value
        how = replace(self._how, key=key[0] if key and len(key) == 1 else key)
        self._present(
            read(self._pages[self._number - self._read], self._lengths, how, from_loader=True)
        )
        self._say(f"The loader ended after {count(self._read, 'page')}." * self._next.disabled)

    def _guarded(self, action: Any, *arguments: Any) -> None:
        try:
            action(*arguments)
        except Exception as error:  # the user's loader may raise anything, and a callback hides it
            self._image.value = ""
            self._say(f"{type(error).__name__}: {shorten(str(error), 2000)}")


def _is_one_row(element: Any) -> bool:
    if not is_array(element):
        return sequence_examples.is_record(element)
    return len(element.shape) == (0 if dtype_name(element) == "string" else 1)


def _plain(element: Any) -> Any:
    return to_numpy(element).item() if is_array(element) and not len(element.shape) else element
