"""The command line: `seqviz lessons [DIR] [--no-launch]`."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from .core.optional import missing

_PACKAGE = Path(__file__).resolve().parent


def packaged_lessons() -> list[Path]:
    """A wheel carries the notebooks inside the package; a checkout has them beside it."""
    inside = _PACKAGE / "notebooks"
    home = inside if inside.is_dir() else _PACKAGE.parent / "notebooks"
    return sorted(home.glob("[0-9][0-9]_*.ipynb"))


def copy_lessons(lessons: list[Path], folder: Path) -> None:
    """Copy those that are not there yet, and say what was kept."""
    folder.mkdir(parents=True, exist_ok=True)
    copied, kept = 0, False
    for lesson in lessons:
        target, content = folder / lesson.name, lesson.read_bytes()
        if not os.path.lexists(target):
            _write_new(target, content)
            copied += 1
        elif not (target.is_file() and target.read_bytes() == content):
            print(f"Kept your {lesson.name}, which differs from the original.")
            kept = True
    if kept:
        print("For a fresh copy of a lesson, rename yours and run this again.")
    print(f"Lessons in {folder}: {copied} copied, {len(lessons) - copied} already there.")


def _write_new(target: Path, content: bytes) -> None:
    file = target.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        # The next run would keep half a notebook as the learner's own.
        target.unlink()
        raise


def launch(lesson: Path) -> None:
    """Run JupyterLab on the lesson's folder, in this process, until the user stops it."""
    # A kernel named python3 in the user's home may belong to a Python without seqviz.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    from jupyterlab.labapp import main as jupyterlab

    # Unlike a file argument, default_url also reaches the link that JupyterLab prints.
    jupyterlab(
        [
            f"--ServerApp.root_dir={lesson.parent}",
            f"--LabApp.default_url=/lab/tree/{lesson.name}",
            "--allow-root",  # containers often have no other user
        ]
    )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="seqviz", description="See padding, masks and packing.")
    about = "Copy the lessons to a folder and open them in JupyterLab. No file is overwritten."
    command = parser.add_subparsers(required=True).add_parser(
        "lessons", help=about, description=about
    )
    command.add_argument(
        "folder", nargs="?", default="seqviz-lessons", metavar="DIR", help="default: %(default)s"
    )
    command.add_argument("--no-launch", action="store_true", help="only copy")
    arguments = parser.parse_args(argv)

    lessons = packaged_lessons()
    if not lessons:
        sys.exit(f"The copy of seqviz in {_PACKAGE} has no lessons. Install it again.")
    folder = Path(os.path.expanduser(arguments.folder)).absolute()
    try:
        copy_lessons(lessons, folder)
    except OSError as error:
        reason = "it is not a folder" if folder.is_file() else error
        sys.exit(f"Cannot copy the lessons to {folder}: {reason}. Name a folder you can write to.")

    for framework in ("torch", "tensorflow"):
        if advice := missing(framework):
            print(f"Some lessons will not run: {advice}")
    if not arguments.no_launch:
        if advice := missing("jupyterlab"):
            sys.exit(f"Cannot open the lessons: {advice}")
        sys.stdout.flush()
        launch(folder / lessons[0].name)
