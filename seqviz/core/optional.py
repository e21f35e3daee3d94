"""Import a package that seqviz does not require, or say how to install it."""

from __future__ import annotations

import importlib
import importlib.util
import shutil
import sys
from typing import Any

# The same bounds as the extras in pyproject.toml; a test holds them together.
REQUIREMENTS = {
    "torch": ["torch>=2.10"],
    "tensorflow": ["tensorflow>=2.19", "keras>=3.12,!=3.16.0"],
    "transformers": ["transformers>=5"],
    "jupyterlab": ["jupyterlab>=4.2"],
}


def missing(name: str) -> str | None:
    """How to install a package, or None if it is there. Imports nothing."""
    if sys.modules.get(name) or importlib.util.find_spec(name):
        return None
    wanted = " ".join(f'"{requirement}"' for requirement in REQUIREMENTS[name])
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    has_pip = importlib.util.find_spec("pip") or not shutil.which("uv")  # uv leaves pip out
    install = f"{python} -m pip install" if has_pip else f"uv pip install --python {python}"
    return f"{name} is not installed. Install it with:\n    {install} {wanted}"


def require(name: str) -> Any:
    if advice := missing(name):
        raise ModuleNotFoundError(advice, name=name)
    return importlib.import_module(name)
