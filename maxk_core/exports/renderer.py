"""One headless browser, kept warm, that turns figures into images."""

import asyncio
import atexit
import base64
import contextlib
import os
import shutil
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from maxk_core.drawing.theme import Figure
from maxk_core.errors import MaxKError

TIMEOUT_SECONDS = 90
OFFLINE_FLAGS = (
    "--disable-background-networking",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
NO_BROWSER = (
    "SVG, PDF and PNG need Chrome or Chromium on the machine that runs maxk, and none was found. "
    "Install one, or set BROWSER_PATH to it. HTML and CSV work without, as does the camera in "
    "a chart's toolbar."
)
_LOADED = 'document.readyState == "complete" || new Promise(done => window.onload = done)'


def find_browser() -> str | None:
    if named := os.environ.get("BROWSER_PATH"):
        return shutil.which(named)
    from choreographer.browsers import Chromium

    return Chromium.find_browser(skip_local=False)


def _offline_kaleido(browser: str) -> Any:
    from choreographer.browsers import Chromium
    from kaleido import Kaleido

    class Offline(Chromium):
        def get_cli(self) -> list[str]:
            return [*super().get_cli(), *OFFLINE_FLAGS]

    return Kaleido(n=1, path=browser, browser_cls=Offline, mathjax=False)  # MathJax is on a CDN


class _Renderer:
    """Kaleido's own server hangs when its browser fails, so this one waits with a time limit.

    It has an event loop and a thread to itself, so it also works inside a notebook's loop.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._kaleido: Any = None
        self._tab: Any = None

    def _run(self, task: Coroutine[Any, Any, Any], seconds: float) -> Any:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=self._loop.run_forever, daemon=True).start()
            atexit.register(self.close)
        return asyncio.run_coroutine_threadsafe(
            asyncio.wait_for(task, seconds), self._loop
        ).result()

    def close(self) -> None:
        kaleido, self._kaleido = self._kaleido, None
        if kaleido is not None:
            with contextlib.suppress(Exception):  # a browser that died cannot be closed politely
                self._run(kaleido.close(), 10)

    def _ask(self, job: Callable[[], Awaitable[bytes]]) -> bytes:
        if (browser := find_browser()) is None:
            raise MaxKError(NO_BROWSER)

        async def opened_first() -> bytes:
            if self._kaleido is None:
                self._tab, self._kaleido = None, _offline_kaleido(browser)
                await self._kaleido.open()
            return await job()

        with self._lock:
            try:
                return self._run(opened_first(), TIMEOUT_SECONDS)
            except Exception as error:
                self.close()
                raise MaxKError(
                    f"The browser could not draw the image ({type(error).__name__}). Check that "
                    "Chrome or Chromium starts where maxk runs, or export HTML or CSV."
                ) from error

    async def _capture(self, page: str, command: str, **options: Any) -> bytes:
        """Show a web page in a tab of our own, and take what a DevTools command makes of it."""
        tab = self._tab = self._tab or await self._kaleido.create_tab(window=True)
        await tab.send_command("Page.setDocumentContent", {"frameId": tab.target_id, "html": page})
        await tab.send_command("Runtime.evaluate", {"expression": _LOADED, "awaitPromise": True})
        return base64.b64decode((await tab.send_command(command, options))["result"]["data"])

    def svg(self, figure: Figure, scale: float) -> str:
        size = {side: figure["layout"][side] for side in ("width", "height")}
        options = {"format": "svg", "scale": scale, **size}
        return self._ask(lambda: self._kaleido.calc_fig(figure, opts=options)).decode()

    def pdf(self, page: str) -> bytes:
        options = {"preferCSSPageSize": True, "printBackground": True, "pageRanges": "1"}
        return self._ask(lambda: self._capture(page, "Page.printToPDF", **options))

    def png(self, page: str, width: int, height: int) -> bytes:
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        options = {"clip": clip, "captureBeyondViewport": True, "optimizeForSpeed": True}
        return self._ask(lambda: self._capture(page, "Page.captureScreenshot", **options))


renderer = _Renderer()
