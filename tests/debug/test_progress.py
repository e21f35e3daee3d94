"""The bar shows on a slow run, and leaves nothing behind."""

import io
import time

import nbformat
import pytest
from nbclient import NotebookClient

from seqviz.debug import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("screen", "quiet", "shown"),
    [(Terminal, 0.01, True), (Terminal, 60, False), (io.StringIO, 0.01, False)],
)
def test_only_a_slow_run_in_a_terminal_prints(monkeypatch, screen, quiet, shown):
    monkeypatch.setattr("sys.stderr", stream := screen())
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
    read = progress.walk(lambda batch: time.sleep(0.12) or batch, "abc", 3, 2, "survey")
    assert list(read) == ["a", "b"]
    assert ("1/2" in stream.getvalue()) == bool(stream.getvalue()) == shown
    assert not stream.getvalue().rstrip("\r").split("\r")[-1].strip(), "the line is wiped"


def test_a_notebook_shows_the_bar_and_stores_none_of_it():
    run = "for _ in progress.walk(str, 'ab', 2, 9, 'survey'): {}"
    sources = [
        "import time; from seqviz.debug import progress",
        run.format("pass"),
        "progress.QUIET_SECONDS = 0.01\n" + run.format("time.sleep(0.12)"),
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    sent = []

    class Watcher(NotebookClient):
        def process_message(self, message, *where):
            sent.append((message["msg_type"], message["content"].get("data")))
            return super().process_message(message, *where)

    Watcher(notebook).execute()
    assert any(kind == "update_display_data" and "1/2" in str(data) for kind, data in sent)
    # nbval compares an output as it first appears.
    assert [data for kind, data in sent if kind == "display_data"] == [{}]
    assert notebook.cells[1].outputs == []
    assert [output.get("data") for output in notebook.cells[2].outputs] == [{}]
