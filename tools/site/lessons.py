"""A lesson as a page: changed only where a page differs from a running notebook."""

from __future__ import annotations

import base64
import re
from html import escape
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output

from seqviz.widgets.live import WIDGET

from .answers import fold_answers

_TO_RUN_IT = '<a href="download.html">Get the course</a> to run it on data of your own.'
_ONLY_IN_JUPYTER = re.compile(r"^\*\*In Jupyter:\*\*.*?(\n\n|\Z)", re.MULTILINE | re.DOTALL)
_FOR_NBVAL = re.compile(r"^ *# NBVAL_\w+ *(\n|\Z)", re.MULTILINE)
_SENTENCE_ON_NBVAL = re.compile(r" ?[A-Z][^.\n]*`# NBVAL_\w+`[^.\n]*\.")


def lesson_page(lesson: Path, images: Path, recordings: dict[str, list[str]]) -> NotebookNode:
    """The notebook for Sphinx. `recordings` names those of each cell's widgets, by its number."""
    notebook = nbformat.read(lesson, as_version=4)
    notebook.metadata.pop("widgets", None)  # saved state would load scripts from the network
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type == "code":
            cell.source = _FOR_NBVAL.sub("", cell.source)
            if cell.metadata.get("jupyter", {}).get("source_hidden"):
                cell.metadata.tags = ["hide-input"]
            _show_pictures(cell, images / f"{lesson.stem}-{number}")
            cell.outputs = _with_widgets(cell.outputs, recordings.get(str(number), []))
        else:
            prose = _SENTENCE_ON_NBVAL.sub("", _ONLY_IN_JUPYTER.sub("", cell.source))
            cell.source = with_page_links(prose)
    download = new_markdown_cell(
        f'<p><a href="downloads/{lesson.name}" download>Download this notebook</a>, '
        'and <a href="download.html">the package that it needs</a>.</p>'
    )
    notebook.cells = [*fold_answers(notebook.cells), download]
    return notebook


def picture(source: str, alt: str, width: int | str) -> str:
    """The HTML of an image that site.css can size. `alt` is HTML already."""
    return f'<div class="picture"><img src="{source}" alt="{alt}" style="--width: {width}px"></div>'


def pixel_width(png: bytes) -> int:
    return int.from_bytes(png[16:20])  # from its header


def with_page_links(text: str) -> str:
    """Lessons and manual lie side by side here, and Sphinx writes anchors in lower case."""
    text = text.replace("](../notebooks/", "](")
    return re.sub(r"(?<=\.ipynb#)[^)]+", lambda anchor: _slug(anchor[0]), text)


def _slug(heading: str) -> str:
    return re.sub(r"[^\w-]", "", heading.lower())


def _show_pictures(cell: NotebookNode, stem: Path) -> None:
    """Give each picture a file, a readable size and its text form as alt text."""
    for number, output in enumerate(cell.outputs):
        data = output.get("data", {})
        if "image/png" in data:
            file = stem.with_name(f"{stem.name}-{number}.png")
            file.write_bytes(png := base64.b64decode(data["image/png"]))
            width = output.metadata.get("image/png", {}).get("width", pixel_width(png))
            text = data.get("text/plain", "")
            alt = cell.metadata.get("alt", text) if text.startswith("<Figure") else text
            output.data = {"text/html": picture(f"images/{file.name}", escape(alt), width)}


def _with_widgets(outputs: list[NotebookNode], recordings: list[str]) -> list[NotebookNode]:
    """The outputs, with those of each widget made one, which player.js brings to life.

    A widget stores its advice to run the cell, then its pictures and words, and then itself.
    """
    shown: list[NotebookNode] = []
    names, first = iter(recordings), 0
    for output in outputs:
        data = output.get("data")
        if data is not None and "seqviz-stored" in data.get("text/html", ""):
            first = len(shown)
        elif data is not None and WIDGET in data:
            still = "".join(map(_as_html, shown[first:]))
            html = _widget(still, next(names, None))
            shown[first:] = [new_output("display_data", {"text/html": html})]
            first = len(shown)
        elif data != {}:
            shown.append(output)
    return shown


def _as_html(output: NotebookNode) -> str:
    data = output.get("data", {"text/plain": output.get("text", "")})
    return data.get("text/html") or f"<pre>{escape(data['text/plain'])}</pre>"


def _widget(still: str, recording: str | None) -> str:
    name = f' data-recording="{recording}"' if recording else ""
    note = f'<p class="widget-note">This is a widget, shown as it starts. {_TO_RUN_IT}</p>'
    return f'<div class="recorded"{name}><div class="still">{still}</div>{note}</div>'
