"""A dashboard on loopback and a real Chromium, for the benchmarks, the tests and the pictures."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from playwright.sync_api import Browser, Page, sync_playwright

from maxk_core.exports.renderer import OFFLINE_FLAGS

ROOT = Path(__file__).resolve().parent.parent
DASHBOARD = (sys.executable, "-m", "streamlit", "run", str(ROOT / "dashboard.py"))
BARE = (*DASHBOARD[:-1], str(ROOT / "benchmarks" / "bare_app.py"))
_START_SECONDS = 60
_SETTLE = Path(__file__).with_name("settling.js").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    path: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}{self.path}"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(port: int, path: str) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=2)
    try:
        connection.request("GET", f"{path}/_stcore/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def serve(
    command: Sequence[str] = DASHBOARD,
    *,
    path: str = "",  # where the command serves the app
    port: int | None = None,
    cwd: Path = ROOT,
    env: Mapping[str, str] | None = None,
    log: IO[bytes] | int = subprocess.DEVNULL,
) -> Iterator[Server]:
    port = port or free_port()
    options = [f"--server.port={port}", "--server.headless=true"]
    environment = {**os.environ, **(env or {})}
    process = subprocess.Popen(
        [*command, *options], cwd=cwd, env=environment, stdout=log, stderr=log
    )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not answers(port, path):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start: {' '.join(command)}")
            time.sleep(0.05)
        yield Server(port, process.pid, path)
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


def chromium_on_path() -> str | None:
    """The headless shell takes a tenth less time, having no windows to make."""
    names = (
        "chromium-headless-shell",
        "chromium",
        "chromium-browser",
        "google-chrome",
        "google-chrome-stable",
    )
    for name in names:
        if path := shutil.which(name):
            return path
    return None


@contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    """The Chromium on PATH, or else Playwright's own."""
    with sync_playwright() as playwright:
        args = [*OFFLINE_FLAGS, *flags]
        browser = playwright.chromium.launch(executable_path=chromium_on_path(), args=args)
        try:
            yield browser
        finally:
            browser.close()


def settle(page: Page, seconds: float = 90) -> None:
    """Wait until the page has finished all that the last action began."""
    if unmet := page.evaluate(_SETTLE, 1000 * seconds):
        raise TimeoutError(f"The page never came to rest. Not met: {', '.join(unmet)}.")


def thumb_centre(page: Page, key: str) -> tuple[float, float]:
    """Where to take hold of the slider with this key."""
    box = page.locator(f".st-key-{key}").get_by_test_id("stSliderThumbValue").bounding_box()
    assert box is not None
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def open_page(browser: Browser, url: str) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(url)
    settle(page)
    return page
