"""Build the lessons, from their stored outputs, and the manual as a site that works offline.

python tools/build_site.py FOLDER

The pages are gathered in a temporary folder, changed only where a page differs from a running
notebook, and handed to Sphinx. Its settings and styles are in tools/site.
"""

import base64
import os
import re
import shutil
import struct
import sys
import tempfile
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.cmd.build import build_main

import seqviz as sv
from seqviz.cli import lessons_in

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = ROOT / "tools" / "site"
WIDGET = "application/vnd.jupyter.widget-view+json"
WIDGET_NOTE = (
    '<p class="widget-note">This is a widget, shown as it starts. For the live one, '
    '<a href="install.html">install the course</a> and run this lesson.</p>'
)
_PREDICT = re.compile(r"^\*\*Predict\b", re.MULTILINE)
_ONLY_IN_JUPYTER = re.compile(r"^\*\*In Jupyter:\*\*.*?(\n\n|\Z)", re.MULTILINE | re.DOTALL)
# A paragraph, with the list that it introduces.
_FIRST_PARAGRAPH = re.compile(r"(?!#|<details|\*\*Predict).+?(\n\n(?![-*] |\d\. )|\Z)", re.DOTALL)


def picture(source: str, alt: str, width: int) -> str:
    image = f'<img src="{source}" alt="{escape(alt)}" style="--width: {width}px">'
    return f'<div class="picture">{image}</div>'


def with_page_links(text: str) -> str:
    """Lessons and manual lie side by side here, and Sphinx writes anchors in lower case."""
    text = text.replace("](../notebooks/", "](")
    return re.sub(r"(?<=\.ipynb#)[^)]+", lambda anchor: _slug(anchor[0]), text)


def _slug(heading: str) -> str:
    return re.sub(r"[^\w-]", "", heading.lower())


def _is_for_a_reader(output: NotebookNode) -> bool:
    """Not an empty output, nor a widget's advice to run its cell."""
    data = output.get("data")
    return data is None or (bool(data) and "seqviz-stored" not in data.get("text/html", ""))


def show_pictures(cell: NotebookNode, stem: Path) -> None:
    """Give each picture a file, a readable size and its text form as alt text."""
    cell.outputs = list(filter(_is_for_a_reader, cell.outputs))
    for number, output in enumerate(cell.outputs):
        data = output.get("data", {})
        html = WIDGET_NOTE if WIDGET in data else ""
        if "image/png" in data:
            file = stem.with_name(f"{stem.name}-{number}.png")
            file.write_bytes(png := base64.b64decode(data["image/png"]))
            (pixels,) = struct.unpack(">I", png[16:20])
            width = output.metadata.get("image/png", {}).get("width", pixels)
            text = data.get("text/plain", "")
            alt = cell.metadata.get("alt", text) if text.startswith("<Figure") else text
            html = picture(f"images/{file.name}", alt, width) + html
        if html:
            output.data = {"text/html": html}


def fold_answers(cells: list[NotebookNode]) -> Iterator[NotebookNode]:
    """A Predict question is answered by the next cell's output and the paragraph after that."""
    nothing = new_markdown_cell()
    for before, cell, after in zip([nothing, *cells], cells, [*cells[1:], nothing], strict=False):
        asked = before.cell_type == "markdown" and _PREDICT.search(before.source)
        if not (asked and cell.get("outputs")):
            yield cell
            continue
        said = after.cell_type == "markdown" and _FIRST_PARAGRAPH.match(after.source)
        answer = said[0] if said else ""
        after.source = after.source.removeprefix(answer)
        yield new_code_cell(cell.source)
        yield new_markdown_cell('<details class="answer"><summary>Show the answer</summary>')
        yield new_code_cell(cell.source, outputs=cell.outputs, metadata={"tags": ["remove-input"]})
        yield new_markdown_cell(f"{answer}\n\n</details>")


def lesson_page(lesson: Path, images: Path) -> NotebookNode:
    notebook = nbformat.read(lesson, as_version=4)
    notebook.metadata.pop("widgets", None)  # saved state would load scripts from the network
    for number, cell in enumerate(notebook.cells):
        if cell.cell_type == "code":
            show_pictures(cell, images / f"{lesson.stem}-{number}")
        else:
            cell.source = with_page_links(_ONLY_IN_JUPYTER.sub("", cell.source))
    notebook.cells = list(fold_answers(notebook.cells))
    return notebook


def manual_page(page: Path, folder: Path) -> str:
    text = with_page_links(page.read_text(encoding="utf-8"))
    text = text.replace("](../README.md", "](index.md")
    # Any other file of the repository becomes a download.
    text = text.replace("](../", f"]({Path(os.path.relpath(ROOT, folder)).as_posix()}/")
    return re.sub(
        r'<img src="([^"]+)" width="(\d+)" alt="([^"]*)">',
        r'<div class="picture"><img src="\1" alt="\3" style="--width: \2px"></div>',
        text,
    )


def moving_picture(folder: Path) -> str:
    """The saved page, once in each theme. Inline, so that its height can be read from a file."""
    frames = []
    for theme in ("light", "dark"):
        file = folder / f"{theme}.html"
        sv.show(["to", "model", "a", "pads"], view="packed", theme=theme).save(file)
        page = escape(file.read_text(encoding="utf-8"))
        title = "Four words are padded, sorted and packed"
        frames.append(
            f'<iframe class="packing only-{theme}" title="{title}" srcdoc="{page}"></iframe>'
        )
    return "```{raw} html\n" + "\n".join(frames) + "\n```"


def manual_pages() -> list[Path]:
    """In the order of the README's last link to each, which is its table of the manual."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = sorted((ROOT / "docs").glob("*.md"))
    return sorted(pages, key=lambda page: readme.rfind(f"(docs/{page.name}") % len(readme))


def gather(folder: Path) -> None:
    shutil.copytree(ROOT / "docs" / "images", folder / "images")
    lessons, manual = lessons_in(ROOT / "notebooks"), manual_pages()
    for lesson in lessons:
        nbformat.write(lesson_page(lesson, folder / "images"), folder / lesson.name)
    for page in manual:
        (folder / page.name).write_text(manual_page(page, folder), encoding="utf-8")
    index = Template((SETTINGS / "index.md").read_text(encoding="utf-8")).substitute(
        packing=moving_picture(folder),
        start=lessons[0].stem,
        lessons="\n".join(lesson.stem for lesson in lessons[1:]),
        manual="\n".join(page.stem for page in manual),
    )
    (folder / "index.md").write_text(index, encoding="utf-8")


def build(site: Path) -> int:
    """Sphinx's exit status. A warning, such as a link that leads nowhere, is a failure."""
    with tempfile.TemporaryDirectory() as name:
        pages, built = Path(name).resolve() / "pages", Path(name).resolve() / "html"
        gather(pages)
        options = ["-q", "-W", "-c", SETTINGS, "-d", Path(name) / "doctrees"]
        status = build_main(list(map(str, [*options, pages, built])))
        shutil.copytree(built, site, dirs_exist_ok=True)
        shutil.copytree(pages / "images", site / "images", dirs_exist_ok=True)
    return status


if __name__ == "__main__":
    site = Path(sys.argv[1])
    if build(site):
        sys.exit(f"The site in {site} has the faults above.")
    print(f"Built the site. Open {site / 'index.html'}.")
