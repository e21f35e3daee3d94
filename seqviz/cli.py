"""The command line: `seqviz lessons [DIR] [--no-launch] [--no-solutions]`."""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from .core.optional import missing

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the notebooks inside the package; a clone has them beside it.
_SOURCE = (_PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent) / "notebooks"
_DEFAULT = "seqviz-lessons"
# Not "00_start-Copy1.ipynb" or "00_start (2).ipynb".
_LESSON = re.compile(r"(\d\d_[a-z0-9_]+|homework)\.ipynb")
_SOLUTION = re.compile(r"\s*<details>\s*<summary>Solution</summary>.*?</details>", re.DOTALL)


def lessons_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if _LESSON.fullmatch(path.name))


def _git(*arguments: str) -> bytes:
    """What git says about the clone: nothing for a wheel or a ZIP download, or without git."""
    clone = _SOURCE.parent
    command = ["git", "--no-optional-locks", "--git-dir=.git", *arguments]
    try:
        return subprocess.run(command, cwd=clone, capture_output=True).stdout
    except OSError:
        return b""


def original_lessons() -> dict[str, bytes]:
    """By name. In a clone they are those of the last commit: the files may hold answers."""
    names = os.fsdecode(_git("ls-tree", "-z", "--name-only", "HEAD:notebooks")).split("\0")
    committed = {
        name: _git("cat-file", "--filters", f"HEAD:notebooks/{name}")
        for name in filter(_LESSON.fullmatch, names)
    }
    return committed or {path.name: path.read_bytes() for path in lessons_in(_SOURCE)}


def without_solutions(lesson: bytes) -> bytes:
    """The notebook without its folded solutions. The hints stay."""
    notebook = json.loads(lesson)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = _SOLUTION.sub("", "".join(cell["source"])).splitlines(keepends=True)
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def copy_lessons(lessons: dict[str, bytes], folder: Path) -> bool:
    """Copy those that are not there yet, and say what was kept. True if any of that differs."""
    folder.mkdir(parents=True, exist_ok=True)
    copied, kept = 0, False
    for name, content in lessons.items():
        target = folder / name
        if not os.path.lexists(target):
            _write_new(target, content)
            copied += 1
        elif not (os.path.isfile(target) and target.read_bytes() == content):
            print(f"Kept your {name}, which differs from the original.")
            kept = True
    if kept:
        print("For a fresh copy of a lesson, rename yours and run this again.")
    print(f"Lessons in {folder}: {copied} copied, {len(lessons) - copied} already there.")
    return kept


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


def _arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="seqviz", description="See padding, masks and packing.")
    about = "Copy the lessons to a folder and open them in JupyterLab. No file is overwritten."
    command = parser.add_subparsers(required=True).add_parser(
        "lessons", help=about, description=about
    )
    command.add_argument("folder", nargs="?", metavar="DIR", help=f"default: {_DEFAULT}")
    command.add_argument("--no-launch", action="store_true", help="only copy")
    command.add_argument(
        "--no-solutions",
        action="store_true",
        help="leave out the folded solutions (they are still in the public source)",
    )
    arguments = parser.parse_args(argv)
    if arguments.folder is not None and not arguments.folder.strip():
        command.error(f"DIR is blank. Name a folder, or leave it out for {_DEFAULT}.")
    return arguments


def main(argv: list[str] | None = None) -> None:
    arguments = _arguments(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot spell
    lessons = original_lessons()
    if not lessons:
        sys.exit(f"The copy of seqviz in {_PACKAGE} has no lessons. Install it again.")
    if arguments.no_solutions:
        lessons = {name: without_solutions(lesson) for name, lesson in lessons.items()}

    folder = Path(os.path.expanduser(arguments.folder or _DEFAULT))
    try:
        folder = folder.absolute()
        kept = copy_lessons(lessons, folder)
    except (OSError, ValueError) as error:
        reason = (
            "it is not a folder" if os.path.isfile(folder) else getattr(error, "strerror", error)
        )
        sys.exit(f"Cannot copy the lessons to {folder}: {reason}. Name a folder you can write to.")
    if arguments.no_solutions:
        print("The copies have no solutions. Anyone can still read those in the public source.")
        if kept:
            print("The files that were kept may hold solutions. To hand out, name a new folder.")

    for package in ("torch", "tensorflow", "transformers"):
        if advice := missing(package):
            print(f"Some lessons will not run: {advice}")
    if not arguments.no_launch:
        if advice := missing("jupyterlab"):
            sys.exit(f"Cannot open the lessons: {advice}")
        sys.stdout.flush()
        launch(folder / min(lessons))
