"""Run a recording in a process of its own, and keep it until what it was made from changes."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_FRAMEWORKS = "torch|tensorflow|keras|transformers|tokenizers"
_IMPORTED = re.compile(rf"^\s*(?:import|from) ({_FRAMEWORKS})\b", re.MULTILINE)
_LIBRARIES = re.compile(rf"{_FRAMEWORKS}|numpy|matplotlib|pillow")


def missing_frameworks(code: str) -> list[str]:
    return sorted(name for name in set(_IMPORTED.findall(code)) if not find_spec(name))


def recorded(module: str, source: Path, inputs: str, cache: Path) -> Path:
    """The folder that `python -m MODULE SOURCE FOLDER` filled, now or in an earlier build.

    `inputs` is the part of the source that matters, so that a change of prose costs nothing.
    """
    folder = cache / source.stem / _digest(module, inputs)
    if folder.is_dir():
        return folder
    shutil.rmtree(folder.parent, ignore_errors=True)
    unfinished = folder.with_name("unfinished")
    unfinished.mkdir(parents=True)
    paths = [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", module, source.resolve(), unfinished.resolve()]
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:  # for the files that a lesson writes
        run = subprocess.run(command, cwd=scratch, env=environment)
    if run.returncode:
        raise RuntimeError(f"{source.name} could not be recorded. Its error is above.")
    print(f"Recorded {source.name} in {time.monotonic() - start:.0f} s.", flush=True)
    return unfinished.rename(folder)


def _digest(module: str, inputs: str) -> str:
    versions = sorted(f"{d.name} {d.version}" for d in distributions() if _LIBRARIES.match(d.name))
    digest = hashlib.sha256(f"{inputs} {versions}".encode())
    maker = ROOT.joinpath(*module.split(".")[:-1])
    code = {*maker.glob("*.py"), *Path(__file__).parent.glob("*.py"), *ROOT.glob("seqviz/**/*.*")}
    for file in sorted(code):
        if file.suffix != ".pyc":
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
