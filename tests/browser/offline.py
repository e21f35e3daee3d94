"""Chromium for pages that must work from their files, with no network."""

import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tools.live_lab import _OFFLINE, NO_CHROMIUM, chromium

LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 664}  # what a browser's own bars leave of the screen


def needs(program, advice):
    if not program:
        (pytest.fail if os.environ.get("SEQVIZ_REQUIRE_BROWSER") else pytest.skip)(advice)


@contextmanager
def launched():
    needs(chromium(), NO_CHROMIUM)
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=_OFFLINE)


@contextmanager
def watched(browser, folder, size):
    """The folder's first page. It fails if a script does, or asks for anything from outside."""
    context = browser.new_context(viewport=size, has_touch=size == PHONE, is_mobile=size == PHONE)
    faults, inside = [], (folder.as_uri(), "data:")
    context.on("weberror", lambda error: faults.append(error.error.message))
    context.on("console", lambda said: said.type == "error" and faults.append(said.text))
    context.on("request", lambda asked: asked.url.startswith(inside) or faults.append(asked.url))
    page = context.new_page()
    page.goto((folder / "index.html").as_uri())
    yield page
    context.close()
    assert faults == []
