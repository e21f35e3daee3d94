"""The computed slides in a folder of their own, with all that they need to be shown offline."""

from __future__ import annotations

import shutil
from pathlib import Path
from string import Template

from pygments.formatters import HtmlFormatter

from seqviz.drawing.painters import svg

from ..recorder.frames import FOLDER as FRAMES
from .compute import SLIDES

HERE = Path(__file__).resolve().parent
DECK = HERE / "deck.md"
REVEAL = HERE / "node_modules" / "reveal.js"
NO_REVEAL = "reveal.js: install npm, and run `make reveal`"


def write_page(computed: Path, folder: Path) -> None:
    """Fill `folder` from the one that compute.py filled."""
    shutil.copytree(computed / FRAMES, folder / FRAMES)
    (folder / "reveal").mkdir()
    shutil.copy(REVEAL / "LICENSE", folder / "reveal" / "LICENSE.txt")
    for name in ("reveal.js", "reveal.css", "plugin/notes.js"):
        shutil.copy(REVEAL / "dist" / name, folder / "reveal")
    for name in ("deck.css", "deck.js", "../recorder/player.css", "../recorder/player.js"):
        shutil.copy(HERE / name, folder)
    (folder / "tokens.js").write_text(svg.SCRIPT, encoding="utf-8")
    page = Template((HERE / "page.html").read_text(encoding="utf-8")).substitute(
        code_colours=HtmlFormatter(style="xcode").get_style_defs(".highlight"),
        slides=(computed / SLIDES).read_text(encoding="utf-8"),
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
