"""Build the lessons, the slides and the manual as a site that works offline.

python -m tools.build_site FOLDER [--stills] [--repository ADDRESS] [--jobs N]

The pages are gathered in a temporary folder, and handed to Sphinx. A lesson's outputs are those
that it stores; only its widgets, and the slides, need the frameworks.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path
from string import Template

import nbformat
from sphinx.cmd.build import build_main

import seqviz as sv
from seqviz.drawing.painters import svg

from .recorder.cache import missing_frameworks, recorded
from .recorder.frames import FOLDER as FRAMES
from .recorder.lesson import INDEX, cells_to_run
from .site import downloads, errors
from .site.lessons import lesson_page, picture, pixel_width, with_page_links
from .slides.page import DECK, NO_REVEAL, REVEAL, write_page

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = ROOT / "tools" / "site"
CACHE = ROOT / ".site_cache"
# The lessons and the homework, but not a learner's copy such as 00_start-Copy1.ipynb.
LESSONS = sorted(
    path for path in ROOT.glob("notebooks/*.ipynb") if re.fullmatch("[a-z0-9_]+", path.stem)
)
MOST_BYTES = 100_000_000
_MOVED = {"../README.md": "index.md", "../CHANGELOG.md": "CHANGELOG.md", "docs/": ""}
_NO_SLIDES = (
    '<!doctype html><html lang="en"><meta charset="utf-8"><title>Slides</title>'
    "<p>This site was built without its slides, which need PyTorch and npm. "
    'Build it with <code>make html</code>, or <a href="../index.html">read the lessons</a>.</html>'
)


def record(source: Path, cache: Path) -> Path | None:
    """The folder with a lesson's recordings, or with the deck. None if it cannot be run here."""
    if source == DECK:
        module, code = "tools.slides.compute", source.read_text(encoding="utf-8")
        inputs = code
        if not REVEAL.is_dir():
            print(f"The slides are left out: they need {NO_REVEAL}.")
            return None
    else:
        cells = cells_to_run(source)
        module, code = "tools.recorder.lesson", "\n".join(cell.source for cell in cells.values())
        inputs = repr([(number, cell.source, cell.metadata) for number, cell in cells.items()])
    if missing := missing_frameworks(code):
        print(f"{source.name} is not recorded: it needs {' and '.join(missing)}.")
        return None
    return recorded(module, source, inputs, cache) if code else None


def manual_pages() -> list[Path]:
    """In the order of the README's last link to each, which is its table of the manual."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = sorted((ROOT / "docs").glob("*.md"))
    pages.sort(key=lambda page: readme.rfind(f"(docs/{page.name}") % len(readme))
    return [*pages, ROOT / "CHANGELOG.md"]


def manual_page(page: Path, folder: Path) -> str:
    text = with_page_links(page.read_text(encoding="utf-8"))
    if page.stem == "troubleshooting":
        text = errors.troubleshooting_page(text)
    for link, on_the_site in _MOVED.items():
        text = text.replace(f"]({link}", f"]({on_the_site}")
    to_the_deck = r"\[([^\]]+)\]\(\.\./tools/slides/deck\.md\)"
    text = re.sub(to_the_deck, r'<a href="slides/index.html">\1</a>', text)
    # Any other file of the repository becomes a download.
    text = text.replace("](../", f"]({Path(os.path.relpath(ROOT, folder)).as_posix()}/")
    text = re.sub(r"!\[(.*)\]\((images/.*\.png)\)", _at_half_size, text)
    image = r'<img src="([^"]+)" width="(\d+)" alt="([^"]*)">'
    return re.sub(image, lambda found: picture(found[1], found[3], found[2]), text)


def _at_half_size(image: re.Match[str]) -> str:
    """Markdown gives an image no width, and ours are drawn at twice their size."""
    alt, source = image.groups()
    return picture(source, escape(alt), pixel_width((ROOT / "docs" / source).read_bytes()) // 2)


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


def download_page(repository: str, wheel: str, has_slides: bool) -> str:
    in_a_kernel, source, slides = "Put the file above beside it, and run this in a cell.", "", ""
    if repository:
        in_a_kernel = "Run this in a cell."
        source = f"## The source\n\nThe repository is at <{repository}>."
    if has_slides:
        link = f'<a href="downloads/{downloads.SLIDES}" download>the slides</a>'
        slides = f"## For a class\n\nUnpack {link} and open `index.html`. They need no network."
    return Template((SETTINGS / "download.md").read_text(encoding="utf-8")).substitute(
        wheel=wheel,
        notebooks=downloads.NOTEBOOKS,
        in_a_kernel=in_a_kernel,
        slides=slides,
        source=source,
    )


def gather(
    pages: Path, files: Path, lessons: Sequence[Path], recordings: dict[Path, Path], repository: str
) -> None:
    """Write Sphinx's sources into `pages`, and what the site holds as it is into `files`."""
    shutil.copytree(ROOT / "docs" / "images", pages / "images")
    wheel = downloads.write_downloads(files / "downloads", lessons, repository)
    manual = manual_pages()
    texts = {page.name: manual_page(page, pages) for page in manual}
    for lesson in lessons:
        widgets = {}
        if folder := recordings.get(lesson):
            widgets = json.loads((folder / INDEX).read_text())
            shutil.copytree(folder / FRAMES, files / FRAMES, dirs_exist_ok=True)
        texts[lesson.name] = nbformat.writes(lesson_page(lesson, pages / "images", widgets))
    texts["download.md"] = download_page(repository, wheel, DECK in recordings)
    texts["index.md"] = Template((SETTINGS / "index.md").read_text(encoding="utf-8")).substitute(
        packing=moving_picture(pages),
        start=lessons[0].stem,
        lessons="\n".join(lesson.stem for lesson in lessons[1:]),
        manual="\n".join(page.stem for page in manual),
    )
    for name, text in texts.items():
        (pages / name).write_text(downloads.with_address(text, repository, wheel), encoding="utf-8")
    shutil.copytree(pages / "images", files / "images")

    if DECK in recordings:
        write_page(recordings[DECK], files / "slides")
        downloads.zip_slides(files / "slides", files / "downloads")
    else:
        (files / "slides").mkdir()
        (files / "slides" / "index.html").write_text(_NO_SLIDES)
    guide = (ROOT / "docs" / "troubleshooting.md").read_text(encoding="utf-8")
    (files / "_static").mkdir()
    (files / "_static" / "error-table.js").write_text(errors.table_script(guide))
    (files / "_static" / "tokens.js").write_text(svg.SCRIPT, encoding="utf-8")


def build(
    site: Path,
    *,
    lessons: Sequence[Path] = LESSONS,
    to_record: Sequence[Path] = (*LESSONS, DECK),
    repository: str = "",
    jobs: int = 2,
    cache: Path = CACHE,
) -> int:
    """Sphinx's exit status. A warning, such as a link that leads nowhere, is a failure."""
    with ThreadPoolExecutor(jobs) as pool:
        folders = pool.map(lambda source: record(source, cache), to_record)
        recordings = {source: f for source, f in zip(to_record, folders, strict=True) if f}
    with tempfile.TemporaryDirectory() as name:
        pages, built = Path(name).resolve() / "pages", Path(name).resolve() / "html"
        gather(pages, built, lessons, recordings, repository)
        options = ["-q", "-W", "-c", SETTINGS, "-d", Path(name) / "doctrees"]
        status = build_main(list(map(str, [*options, pages, built])))
        if (site / "searchindex.js").exists():  # an earlier build, whose frames would pile up
            for frames in (site / FRAMES, site / "slides" / FRAMES):
                shutil.rmtree(frames, ignore_errors=True)
        shutil.copytree(built, site, dirs_exist_ok=True)
    return status


def size_of(site: Path) -> int:
    return sum(file.stat().st_size for file in site.rglob("*") if file.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.build_site", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stills", action="store_true", help="record nothing, and make no slides")
    parser.add_argument("--repository", default="", help="the address that pip can install from")
    parser.add_argument("--jobs", type=int, default=2, help="lessons to record at once")
    asked = parser.parse_args()
    try:
        repository = downloads.checked_address(asked.repository)
    except ValueError as mistake:
        parser.error(str(mistake))
    to_record = () if asked.stills else (*LESSONS, DECK)
    if build(asked.folder, to_record=to_record, repository=repository, jobs=asked.jobs):
        sys.exit(f"The site in {asked.folder} has the faults above.")
    size = size_of(asked.folder)
    print(f"Built the site, of {size / 1e6:.0f} MB. Open {asked.folder / 'index.html'}.")
    if size > MOST_BYTES:
        sys.exit(f"That is over {MOST_BYTES / 1e6:.0f} MB. Give a widget fewer `choices`.")


if __name__ == "__main__":
    main()
