import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from seqviz.core import optional

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
PINS = re.findall(r"^\S+==\S+$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
EXTRAS = SETTINGS["project"]["optional-dependencies"]


def python(*arguments, cwd=ROOT):
    run = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def tracked(*folders):
    listed = subprocess.check_output(["git", "ls-files", "-z", *folders], cwd=ROOT, text=True)
    return [name for name in listed.split("\0") if (ROOT / name).is_file()]


def test_install_advice_has_the_bounds_of_the_extras():
    expected = {
        "torch": EXTRAS["torch"],
        "tensorflow": EXTRAS["tensorflow"],
        "transformers": EXTRAS["transformers"],
        "jupyterlab": EXTRAS["lab"],
    }
    assert expected == optional.REQUIREMENTS


def test_uv_installs_the_versions_that_made_the_lessons_outputs():
    first_block = (ROOT / "constraints.txt").read_text().split("\n\n")[0].splitlines()[1:]
    assert set(first_block) <= set(SETTINGS["tool"]["uv"]["constraint-dependencies"]) <= set(PINS)


def test_importing_seqviz_loads_nothing_heavy():
    loaded = python("-c", "import seqviz, sys; print(*sys.modules)").split()
    assert "seqviz" in loaded
    assert not {"torch", "tensorflow", "keras", "matplotlib", "ipywidgets"} & set(loaded)


def test_nothing_tells_the_user_to_install_the_unrelated_project_of_the_same_name():
    by_name = re.compile(rb"""install\s+(-\S+\s+)*\\?["']?seqviz(?![-\w/])""")
    assert [name for name in tracked() if by_name.search((ROOT / name).read_bytes())] == []


@pytest.mark.parametrize("lesson", tracked("notebooks"))
def test_a_lessons_first_import_of_seqviz_says_where_to_get_it(lesson):
    cells = json.loads((ROOT / lesson).read_text(encoding="utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    # The traceback of a failed import shows the line above it.
    above = re.split(r"\n(?:import|from) seqviz\b", code)[0].splitlines()[-1]
    assert "%pip install git+" in above
    assert "PyPI" in above


def test_the_wheel_holds_the_package_its_data_and_the_lessons(tmp_path):
    pytest.importorskip("hatchling")
    clone = tmp_path / "clone"
    for name in tracked("seqviz", "notebooks", "pyproject.toml", "README.md"):
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, clone / name)
    (clone / "notebooks" / "00_start-Copy1.ipynb").touch()
    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=clone)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
        shipped = set(wheel.namelist())
    lessons = tracked("notebooks")
    assert {*tracked("seqviz"), *(f"seqviz/{name}" for name in lessons)} <= shipped
    assert all(name.startswith("seqviz") and "Copy1" not in name for name in shipped)

    python("-S", "-m", "seqviz", "lessons", "notebooks", "--no-launch", cwd=tmp_path)
    assert lessons
    assert all((tmp_path / name).read_bytes() == (ROOT / name).read_bytes() for name in lessons)


def test_the_keras_that_drops_masks_is_excluded_on_every_route():
    keras = next(wanted for wanted in EXTRAS["tensorflow"] if wanted.startswith("keras"))
    assert "3.16.0" not in Requirement(keras).specifier
    assert f"- {keras}" in (ROOT / "environment.yml").read_text()


def build(checkout, requirement="pip", python=sys.executable, wheels=""):
    """Run the Makefile's builder on a requirement that needs no download."""
    only_these = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels or "."}
    return subprocess.run(
        ["sh", ROOT / "tools" / "venv.sh", ".venv", requirement],
        cwd=checkout,
        env=os.environ | only_these | {"PYTHON": python},
        capture_output=True,
        text=True,
    )


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "my clone"
    folder.mkdir()
    (folder / "pyproject.toml").touch()
    (folder / "constraints.txt").touch()
    return folder


def test_the_environment_is_built_once_updated_when_stale_and_rebuilt_when_unfinished(checkout):
    assert build(checkout).stdout.startswith("Building")
    again = build(checkout, python="no-such-python")
    assert (again.returncode, again.stdout) == (0, "")

    added_by_hand = checkout / ".venv" / "mine"
    added_by_hand.touch()
    offline = build(checkout, "./no-such-package")
    assert offline.returncode == 1
    assert "pip reaches no package index" in offline.stderr
    assert build(checkout).stdout.startswith("Updating")
    (checkout / "constraints.txt").write_text("numpy==2.0.0\n")
    assert build(checkout).stdout.startswith("Updating")
    assert added_by_hand.exists()

    (checkout / ".venv" / "unfinished").touch()
    assert build(checkout).stdout.startswith("Building")
    assert not added_by_hand.exists()


def test_a_framework_with_no_wheel_is_named_with_the_lessons_that_can_run(checkout):
    (checkout / "constraints.txt").write_text("numpy==2.4.6\ntensorflow==2.22.0\ntorch==2.13.0\n")
    (checkout / "wheels").mkdir()
    for wheel in [
        "numpy-2.4.6-py3-none-any",
        "tqdm-4.70.2-py3-none-any",
        "torch-2.13.0+cpu-py3-none-any",
        "tensorflow-2.16.2-py3-none-any",
        "tensorflow-2.22.0-cp27-cp27m-win32",
    ]:
        (checkout / "wheels" / f"{wheel}.whl").touch()
    run = build(checkout, "tensorflow>=2.19", wheels="wheels")
    assert run.returncode == 1
    assert "There is no wheel of tensorflow 2.22.0 for Python 3." in run.stderr
    assert "make lab EXTRAS=torch,transformers" in run.stderr


def test_without_a_suitable_python_nothing_is_built_and_the_message_says_why(checkout):
    run = build(checkout, python="no-such-python")
    assert run.returncode == 1
    assert "needs Python 3.11 or later, but no-such-python is not found" in run.stderr
    assert not (checkout / ".venv").exists()
