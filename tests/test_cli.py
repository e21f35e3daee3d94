import subprocess
import sys
from pathlib import Path

import pytest

from seqviz import cli

ROOT = Path(__file__).parents[1]
LESSONS = {path.name: path.read_bytes() for path in (ROOT / "notebooks").glob("0*.ipynb")}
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
        capture_output=True,
        text=True,
    )
    assert contents(tmp_path) == LESSONS
    assert '-m pip install "torch>=2.10"' in run.stdout
    assert '-m pip install "tensorflow>=2.19" "keras>=3.12,!=3.16.0"' in run.stdout
    assert '-m pip install "jupyterlab>=4.2"' in run.stderr
    assert sys.executable in run.stderr
    assert run.returncode == 1
