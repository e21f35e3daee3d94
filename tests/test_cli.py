import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from seqviz import cli
from seqviz.core import optional

ROOT = Path(__file__).parents[1]
LESSONS = cli.original_lessons()
FIRST = "00_start.ipynb"


def copy_to(folder):
    cli.main(["lessons", str(folder), "--no-launch"])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("typed", "where"),
    [
        ([], "seqviz-lessons"),
        (["my class/week 1"], "my class/week 1"),
        (["leçons/"], "leçons"),
        (["~/course"], "home/course"),
    ],
)
def test_every_lesson_is_copied_to_the_folder(typed, where, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    cli.main(["lessons", *typed, "--no-launch"])
    assert FIRST in LESSONS
    assert contents(tmp_path / where) == LESSONS
    assert f"{tmp_path / where}: {len(LESSONS)} copied" in capsys.readouterr().out


def test_a_second_run_keeps_edits_names_them_and_restores_what_is_missing(tmp_path, capsys):
    copy_to(tmp_path)
    (tmp_path / FIRST).write_bytes(b"my answers")
    (tmp_path / "notes.txt").write_bytes(b"my notes")
    (tmp_path / max(LESSONS)).unlink()
    capsys.readouterr()

    copy_to(tmp_path)

    assert contents(tmp_path) == LESSONS | {FIRST: b"my answers", "notes.txt": b"my notes"}
    said = capsys.readouterr().out
    assert said.count("Kept") == 1
    assert f"Kept your {FIRST}" in said
    assert f"1 copied, {len(LESSONS) - 1} already there" in said


def test_without_solutions_the_lessons_lose_those_and_nothing_else(tmp_path, capsys):
    cli.main(["lessons", str(tmp_path), "--no-launch", "--no-solutions"])
    assert contents(tmp_path).keys() == LESSONS.keys() > {"homework.ipynb"}
    assert "public source" in capsys.readouterr().out
    removed = 0
    for name, content in LESSONS.items():
        original = nbformat.reads(content.decode(), as_version=4)
        for cell in original.cells:
            while "<summary>Solution" in cell.source:
                before, _, rest = cell.source.partition("<details><summary>Solution</summary>")
                cell.source = before.rstrip() + rest.split("</details>", 1)[1]
                removed += 1
        handed_out = nbformat.read(tmp_path / name, as_version=4)
        nbformat.validate(handed_out)
        assert handed_out == original
    assert removed == sum(content.count(b"<summary>Hint") for content in LESSONS.values()) > 30


def test_without_solutions_it_overwrites_nothing_and_warns_of_what_it_kept(tmp_path, capsys):
    copy_to(tmp_path / "full")
    for folder, warned in [("new", False), ("new", False), ("full", True)]:
        cli.main(["lessons", str(tmp_path / folder), "--no-launch", "--no-solutions"])
        assert ("may hold solutions" in capsys.readouterr().out) == warned
    assert contents(tmp_path / "full") == LESSONS


def test_nothing_is_written_through_a_dangling_link(tmp_path, capsys):
    (tmp_path / FIRST).symlink_to(tmp_path / "elsewhere")
    copy_to(tmp_path)
    assert not (tmp_path / "elsewhere").exists()
    assert f"Kept your {FIRST}" in capsys.readouterr().out


def test_a_failed_copy_leaves_no_half_notebook(tmp_path):
    small_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    program = f"from seqviz.cli import main; {small_disk}; main()"
    run = subprocess.run(
        [sys.executable, "-c", program, "lessons", tmp_path, "--no-launch"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1
    assert run.stderr.startswith(f"Cannot copy the lessons to {tmp_path}")
    assert contents(tmp_path) == {}


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / FIRST).write_bytes(b"mine")
    with pytest.raises(SystemExit, match="it is not a folder"):
        copy_to(tmp_path / FIRST)
    assert contents(tmp_path) == {FIRST: b"mine"}


def test_without_the_extras_it_copies_and_gives_each_install_command(tmp_path):
    # -S hides site-packages, which is what an install without extras looks like to the command.
    run = subprocess.run(
        [sys.executable, "-S", "-m", "seqviz", "lessons", tmp_path],
        cwd=ROOT,
        env=os.environ | {"PATH": ""},
        capture_output=True,
        text=True,
    )
    assert contents(tmp_path).keys() == LESSONS.keys()
    assert '-m pip install "torch>=2.10"' in run.stdout
    assert '-m pip install "transformers>=5"' in run.stdout
    assert '-m pip install "tensorflow>=2.19" "keras>=3.12,!=3.16.0"' in run.stdout
    assert '-m pip install "jupyterlab>=4.2"' in run.stderr
    assert sys.executable in run.stderr
    assert run.returncode == 1


def test_in_an_environment_made_by_uv_the_advice_uses_uv(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.setattr(shutil, "which", {"uv": "uv"}.get)
    assert "uv pip install --python " in optional.missing("transformers")


@pytest.mark.parametrize(
    "typed",
    ["x" * 300, "x" * 300 + "/week 1", "deep/" * 2000, "a\0b", "file/below", "loop", "loop/below"],
    ids=lambda typed: ascii(typed[-12:]),
)
def test_a_folder_that_cannot_exist_gets_a_message_and_no_traceback(typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    Path("loop").symlink_to("loop")
    with pytest.raises(SystemExit, match=r"Cannot copy the lessons to .*: \w.*Name a folder"):
        copy_to(typed)
    assert sorted(os.listdir()) == ["file", "loop"]


def test_a_working_folder_that_was_deleted_gets_a_message(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    with pytest.raises(SystemExit, match="Cannot copy the lessons to here: No such file"):
        copy_to("here")


def test_a_blank_name_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        copy_to("")
    assert "DIR is blank" in capsys.readouterr().err
    assert contents(tmp_path) == {}


def test_a_name_that_the_terminal_cannot_spell_is_still_used(tmp_path):
    said = subprocess.check_output(
        [sys.executable, "-m", "seqviz", "lessons", tmp_path / "課程", "--no-launch"],
        cwd=ROOT,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert f"{len(LESSONS)} copied".encode() in said


ORIGINALS = {FIRST: b"start\n", "01_masks.ipynb": b"masks\n", "10_more.ipynb": b"more\n"}
COPIES = ["00_start-Copy1.ipynb", "00_start (2).ipynb", "00_start copy.ipynb", "00_start.1.ipynb"]


def git(*arguments):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *settings, *arguments], check=True, capture_output=True)


@pytest.fixture
def download(tmp_path, monkeypatch):
    """The notebooks folder of a ZIP download, which is also where the command is run."""
    folder = tmp_path / "my clone" / "notebooks"
    folder.mkdir(parents=True)
    for name, content in ORIGINALS.items():
        (folder / name).write_bytes(content)
    monkeypatch.setattr(cli, "_SOURCE", folder)
    monkeypatch.chdir(folder.parent)
    return folder


@pytest.fixture
def clone(download):
    git("init")
    git("add", ".")
    git("commit", "--no-gpg-sign", "--message=Lessons")
    return download


@pytest.fixture
def opened(monkeypatch):
    """The notebook that JupyterLab would be started on, for these arguments."""

    def run(*typed):
        launched = []
        monkeypatch.setattr(cli, "launch", launched.append)
        cli.main(["lessons", *typed])
        return launched.pop()

    return run


@pytest.mark.parametrize("where", ["download", "clone"])
def test_a_new_learner_works_on_copies_and_can_get_a_fresh_one(where, opened, request):
    source = request.getfixturevalue(where)
    mine = opened()
    assert mine == source.parent / "seqviz-lessons" / FIRST
    mine.write_bytes(b"my answers")
    mine.rename(mine.with_name("00_mine.ipynb"))
    assert opened() == mine
    assert contents(mine.parent) == ORIGINALS | {"00_mine.ipynb": b"my answers"}
    assert contents(source) == ORIGINALS


def test_work_in_the_clones_own_folder_is_neither_copied_nor_overwritten(clone, opened):
    work = {FIRST: b"my answers", "00_mine.ipynb": b"mine", "été 1.ipynb": b"notes"}
    for name, content in work.items():
        (clone / name).write_bytes(content)
    git("add", ".")
    (clone / "01_masks.ipynb").unlink()
    assert contents(opened().parent) == ORIGINALS
    assert contents(clone) == work | {"10_more.ipynb": b"more\n"}
    assert opened("notebooks") == clone / FIRST
    assert contents(clone) == ORIGINALS | work


@pytest.mark.parametrize("where", ["download", "clone"])
def test_a_copy_is_never_taken_for_a_lesson(where, opened, request):
    source = request.getfixturevalue(where)
    for name in COPIES:
        (source / name).write_bytes(b"my answers")
    assert opened("notebooks") == source / FIRST
    assert contents(opened("other").parent) == ORIGINALS


def test_line_endings_that_git_converts_are_not_taken_for_edits(clone, opened, capsys):
    git("config", "core.autocrlf", "true")
    (clone / FIRST).unlink()
    git("checkout", f"notebooks/{FIRST}")
    assert opened("notebooks").read_bytes() == b"start\r\n"
    assert FIRST not in capsys.readouterr().out
