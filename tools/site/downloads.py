"""What a visitor can take away, and the address from which pip installs it."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = "seqviz-notebooks.zip"
SLIDES = "seqviz-slides.zip"
PLACEHOLDER = "git+<this repository's URL>"
_WITH_EXTRAS = re.compile(rf"seqviz-lessons(\[[\w,]+\]) @ {re.escape(PLACEHOLDER)}")


def checked_address(repository: str) -> str:
    """The address, if it is safe to write into a command, a notebook and a page."""
    if repository and not re.fullmatch(r"https?://[\w.:-]+/[\w./~-]+", repository):
        raise ValueError(
            f"The repository is {repository!r}, which is not its web address.\n"
            "Give it as https://HOST/OWNER/NAME, with no password, or leave it out."
        )
    return repository.rstrip("/")


def with_address(text: str, repository: str, wheel: str) -> str:
    """The text, with the repository's address in its commands, or else the downloaded wheel."""
    if repository:
        return text.replace(PLACEHOLDER, f"git+{repository}")
    return _WITH_EXTRAS.sub(rf"./{wheel}\1", text).replace(PLACEHOLDER, f"./{wheel}")


def write_downloads(folder: Path, lessons: Sequence[Path], repository: str) -> str:
    """The name of the wheel, which goes into the folder with the notebooks, singly and zipped."""
    folder.mkdir(parents=True)
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    name = Path(wheel).name
    with ZipFile(folder / NOTEBOOKS, "w", ZIP_DEFLATED) as archive:
        for lesson in lessons:
            text = with_address(lesson.read_text(encoding="utf-8"), repository, name)
            (folder / lesson.name).write_text(text, encoding="utf-8")
            archive.write(folder / lesson.name, lesson.name)
    return name


def zip_slides(slides: Path, folder: Path) -> None:
    shutil.make_archive(str(folder / Path(SLIDES).stem), "zip", slides.parent, slides.name)
