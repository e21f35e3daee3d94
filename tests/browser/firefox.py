"""Drive the Firefox on PATH through WebDriver BiDi. Playwright needs a build of its own."""

import json
import re
import shutil
import subprocess
import time
from contextlib import closing, contextmanager

import websocket

FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")


class Tab:
    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url, width):
        size = {"width": width, "height": 768}
        self.send("browsingContext.setViewport", context=self.context, viewport=size)
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, script):
        reply = self.send(
            "script.evaluate",
            expression=f"(async () => JSON.stringify(await ({script}) ?? null))()",
            target={"context": self.context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def wait_for(self, script):
        _wait_for(lambda: self.evaluate(script), script)


def _wait_for(found, what):
    deadline = time.monotonic() + 60
    while not (result := found()):
        assert time.monotonic() < deadline, f"Still waiting for {what}"
        time.sleep(0.1)
    return result


@contextmanager
def firefox_tab(profile):
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')  # offline
    log = profile / "log"
    with log.open("w") as file:
        options = ["--headless", "--no-remote", "--remote-debugging-port=0", "--profile", profile]
        process = subprocess.Popen([FIREFOX, *options], stdout=file, stderr=file)
    try:
        address = _wait_for(lambda: re.search(r"(ws://\S+)\n", log.read_text()), "Firefox")[1]
        socket = websocket.create_connection(f"{address}/session", 60, suppress_origin=True)
        with closing(socket):
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait()
