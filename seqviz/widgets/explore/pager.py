"""Page through a loader, reading one batch at a time."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as widgets

from ...core.frameworks import dtype_name, is_a, is_array, sequence_examples, to_numpy
from ...core.loaders import announced_length, saved_state
from ...core.reading import Batch, ReadOptions, raising_faults
from ...core.records.loaders import LoaderReader
from ...core.records.paths import flatten
from ...core.wording import count, printable, shorten
from ..live import line
from .viewer import Appearance, Viewer, button, reveal

_KEPT = 8  # pages to go back to; each holds on to its memory
_UNBATCHED = 8  # elements on a page, when the loader does not batch them


class Pager(Viewer):
    def __init__(self, loader: Any, lengths: Any, how: ReadOptions, appearance: Appearance) -> None:
        self._loader, self._lengths, self._how = loader, lengths, how
        self._readers: dict[Any, LoaderReader] = {}  # for each choice of entry
        self._own_state = ExitStack()  # the random states that our last fetch left
        self._start()
        if isinstance(self._pages[0], Exception):
            raise self._pages[0]
        self._key = self._entry_menu()
        self._first_key = self._key.value
        super().__init__(self._read_page(), appearance)
        self._restart = button("Start again", self._start_again)
        self._previous = button("Previous batch", partial(self._turn, -1))
        self._next = button("Next batch", partial(self._turn, 1))
        self._place, self._remark = widgets.Label(), widgets.HTML()
        self._on_change(self._key, self._choose_entry)
        reveal(self._restart, not isinstance(loader, Iterator))
        turning = line(self._previous, self._next, self._restart)
        self._arrange([self._place, turning, self._remark, self._key])
        self._say_where()

    def _start(self) -> None:
        # An error takes its batch's place, so that the later ones keep their numbers.
        self._pages: deque[Any] = deque(maxlen=_KEPT)
        self._coming = _pages_of(self._loader)
        self._fetched = self._number = 0
        self._ended = False
        self._fetch()

    def _start_again(self) -> None:
        self._start()
        self._turn(0)

    def _fetch(self) -> None:
        # The loader draws from random states of its own, so a seeded run stays as it was.
        with saved_state(self._loader):
            self._own_state.close()
            for page in self._coming:
                self._pages.append(page)
                self._fetched += 1
                break
            else:
                self._ended = True
            self._own_state = saved_state(self._loader)

    def _choose_entry(self) -> None:
        self._options = replace(self._options, view="auto")  # that of the call may not suit it
        self._turn(0)

    def _entry_menu(self) -> widgets.Dropdown:
        try:
            reader = LoaderReader(self._loader, None, ReadOptions())
            fields = reader.read_leniently(self._pages[0]).fields
        except (TypeError, ValueError):  # perhaps readable only with the user's keywords
            fields = []
        options = [(printable(shorten(f.name, 40)), f.path) for f in fields if f.path]
        key = self._how.key
        given = None if key is None else key if isinstance(key, tuple) else (key,)
        if given is not None and given not in (path for _, path in options):
            options.append((str(key), given))
        index = [None, *(path for _, path in options)].index(given)
        menu = widgets.Dropdown(options=[("all", None), *options], index=index, description="Entry")
        reveal(menu, len(options) > 1)
        return menu

    @property
    def _page(self) -> Any:
        return self._pages[self._number - self._fetched]

    @property
    def _oldest(self) -> int:
        return self._fetched - len(self._pages)

    def _read_page(self) -> Batch:
        if isinstance(self._page, Exception):
            raise self._page
        key = self._key.value
        if key not in self._readers:
            how = replace(self._how, key=key[0] if key and len(key) == 1 else key)
            self._readers[key] = LoaderReader(self._loader, self._lengths, how)
        batch = self._readers[key].read_leniently(self._page)
        if not batch.question:
            raising_faults(batch)
        # A picture of labels draws them with their tokens, whichever of the two was chosen.
        return batch if key in (None, self._first_key) else replace(batch, all_labels=())

    def _turn(self, by: int) -> None:
        wanted = self._number + by
        if wanted == self._fetched:
            self._fetch()
        if self._oldest <= wanted < self._fetched:
            self._number = wanted
        self._say_where()
        try:
            batch: Batch | Exception = self._read_page()
        except Exception as error:  # the user's loader may have raised anything
            batch = error
        self._present(batch)

    def _say_where(self) -> None:
        is_loose = isinstance(self._page, _LooseRows)
        pages = announced_length(self._loader) or 0
        if is_loose:
            pages = math.ceil(pages / _UNBATCHED)
        if self._fetched == self._number + 1 == pages:
            self._fetch()  # a loader's length may be only an estimate
        if self._ended:
            pages = self._fetched
        total = f" of {pages:,}" if self._fetched <= pages else ""
        self._place.value = f"{'Page' if is_loose else 'Batch'} {self._number + 1:,}{total}"
        self._previous.disabled = self._number == self._oldest
        self._next.disabled = self._ended and self._number + 1 == self._fetched
        back = "Start again for earlier ones."
        if isinstance(self._loader, Iterator):
            back = "An iterator cannot start again."
        remarks = {
            f"Not batched, so shown {_UNBATCHED} at a time. {_advice(self._loader)}": is_loose,
            "This is the first.": self._number == 0,
            f"Only the last {_KEPT} are kept. {back}": 0 < self._number == self._oldest,
            f"The loader ended after {count(self._fetched, 'page')}.": self._next.disabled,
        }
        self._remark.value = " ".join(text for text, holds in remarks.items() if holds)


class _LooseRows(list):
    """Rows that a loader gave one by one."""


def _pages_of(loader: Any) -> Iterator[Any]:
    """Each batch, or the error that came in its place. There is always a first."""
    loose, is_empty = _LooseRows(), True
    for element in _elements_of(loader):
        is_empty = False
        if is_row := _is_one_row(element):
            is_scalar = is_array(element) and not len(element.shape)
            loose.append(to_numpy(element).item() if is_scalar else element)
        if loose and (len(loose) == _UNBATCHED or not is_row):
            yield loose
            loose = _LooseRows()
        if not is_row:
            yield _not_batched(element, loader) or element
    if loose:
        yield loose
    if is_empty:
        yield LoaderReader(loader, None, ReadOptions()).none_came()


def _elements_of(loader: Any) -> Iterator[Any]:
    iterator = None
    while True:
        try:
            iterator = iter(loader) if iterator is None else iterator
            yield next(iterator)
        except StopIteration:
            return
        except Exception as error:  # a DataLoader goes on with the next batch
            yield error
            if iterator is None:
                return


def _is_one_row(element: Any) -> bool:
    if not is_array(element):
        return sequence_examples.is_example(element)
    return len(element.shape) == (0 if dtype_name(element) == "string" else 1)


def _not_batched(element: Any, loader: Any) -> ValueError | None:
    """The error for a record that is one example, such as a sequence and its label."""
    parts = list(flatten(element).values()) if isinstance(element, Mapping | tuple | list) else []
    if not parts or not all(map(is_array, parts)):
        return None
    shapes = [tuple(part.shape) for part in parts]
    has_scalar, has_matrix = () in shapes, max(map(len, shapes)) > 1
    if is_a(loader, "DatasetV2"):  # which batches every part, and never gives a tuple of rows
        is_text = any(dtype_name(part) == "string" for part in parts)
        is_one = has_scalar or not (has_matrix or is_text)
    else:
        is_one = has_scalar and not has_matrix
    text = f"The {type(loader).__name__} gives one example at a time, with shapes {shapes}."
    return ValueError(f"{shorten(text, 300)}\n{_advice(loader)}") if is_one else None


def _advice(loader: Any) -> str:
    if is_a(loader, "DatasetV2"):
        return "To batch it, call dataset.padded_batch(8)."
    return "To batch it, give a DataLoader a batch_size and a collate_fn."
