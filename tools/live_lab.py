"""Drive a real JupyterLab, on loopback, in the Chromium on PATH. For tests, benchmarks and docs."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
from playwright.sync_api import Page, sync_playwright

NO_CHROMIUM = "needs Chromium on PATH: `apt install chromium`, or `brew install chromium`"
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}
_ALL_CELLS = {"notebook-extension/tracker": {"windowingMode": "none"}}
_KERNEL_IDLE = (
    "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
)


def chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)


class Lab:
    def __init__(self, browser: Any, home: Path) -> None:
        self.browser, self.folder, self._home = browser, home / "work", home
        self._token = secrets.token_hex(16)

    def start(self) -> None:
        kinds = ("config", "data", "runtime")
        folders = {f"JUPYTER_{kind.upper()}_DIR": str(self._home / kind) for kind in kinds}
        options = [
            *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
            f"--IdentityProvider.token={self._token}",
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
        ]
        with (self._home / "log").open("w") as log:
            self._server = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *options],
                cwd=self.folder,
                env=os.environ | folders,
                stdout=log,
                stderr=log,
            )
        self._url = _address(self._server, self._home)

    def stop(self) -> None:
        self._server.terminate()
        try:
            self._server.wait(60)
        except subprocess.TimeoutExpired:  # one that is still starting may miss the signal
            self._server.kill()
            self._server.wait()

    def open(self, name: str, width: int = 1400, height: int = 1100, scale: float = 1) -> Page:
        """A notebook of `folder`, as it is stored, with its kernel ready."""
        page = self.browser.new_page(
            viewport={"width": width, "height": height}, device_scale_factor=scale
        )
        page.set_default_timeout(120_000)
        workspace = secrets.token_hex(4)
        page.goto(f"{self._url}lab/workspaces/{workspace}/tree/{name}?token={self._token}")
        page.wait_for_function(_KERNEL_IDLE)
        if page.evaluate("!jupyterapp.shell.leftCollapsed"):
            command(page, "application:toggle-left-area")
        return page

    def run(self, *sources: str, **size: Any) -> Page:
        """A new notebook of these cells, after Run All."""
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        name = f"{secrets.token_hex(4)}.ipynb"
        nbformat.write(notebook, self.folder / name)
        page = self.open(name, **size)
        command(page, "notebook:run-all-cells")
        return page


def command(page: Page, name: str, **arguments: Any) -> None:
    page.evaluate(
        "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments]
    )


@contextmanager
def live_lab(*, windowed: bool = False) -> Iterator[Lab]:
    """With settings, trust and files of its own, so that the user's stay untouched.

    `windowed` is JupyterLab's default, under which cells outside the window are not in the page.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        home = Path(name)
        (home / "work").mkdir()
        for plugin, values in (_SETTINGS if windowed else _SETTINGS | _ALL_CELLS).items():
            file = home / f"config/lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(values))
        with sync_playwright() as playwright:
            lab = Lab(playwright.chromium.launch(executable_path=chromium(), args=_OFFLINE), home)
            try:
                lab.start()
                yield lab
            finally:
                lab.stop()


def _address(server: subprocess.Popen, home: Path) -> str:
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        for file in (home / "runtime").glob(f"jpserver-{server.pid}.json"):
            if text := file.read_text():
                return json.loads(text)["url"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")
