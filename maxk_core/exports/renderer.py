"""One headless browser, kept warm, that turns figures into images."""

import asyncio
import base64
import contextlib
import os
import shutil
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any

from maxk_core.drawing.theme import Figure
from maxk_core.errors import MaxKError
from maxk_core.running import ticks

TIMEOUT_SECONDS = 90
_CLOSING_SECONDS = 10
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

    It has an event loop and a thread to itself, so it also works inside a notebook's loop. Jobs
    take turns there. One that its caller abandons runs to its end, since a browser that is stopped
    while it opens can be neither used nor closed.
    """

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turn = asyncio.Lock()
        self._kaleido: Any = None
        self._tab: Any = None

    def _start(self, task: Coroutine[Any, Any, Any]) -> Future[Any]:
        with self._starting:
            if self._loop is None:
                loop = asyncio.new_event_loop()
                # `_ask` reports a job's error. The loop would also log those of Kaleido's tasks.
                loop.set_exception_handler(lambda _loop, _context: None)
                threading.Thread(target=loop.run_forever, daemon=True).start()
                threading.Thread(target=self._close_at_exit, daemon=False).start()
                self._loop = loop
        return asyncio.run_coroutine_threadsafe(task, self._loop)

    def _close_at_exit(self) -> None:
        """`atexit` is too late: by then Python may be removing the live browser's profile."""

        async def in_turn() -> None:
            async with self._turn:
                await self._close_browser()

        threading.main_thread().join()
        with contextlib.suppress(TimeoutError):
            self._start(in_turn()).result(_CLOSING_SECONDS)

    async def _close_browser(self) -> None:
        kaleido = self._kaleido
        self._kaleido = self._tab = None
        if kaleido is not None:
            with contextlib.suppress(Exception):  # a browser that died cannot be closed politely
                await asyncio.wait_for(kaleido.close(), _CLOSING_SECONDS)

    async def _run(self, browser: str, job: Callable[[], Awaitable[bytes]]) -> bytes:
        async with self._turn:
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    if self._kaleido is None:
                        self._kaleido = _offline_kaleido(browser)
                        await self._kaleido.open()
                    return await job()
            except Exception:
                await self._close_browser()
                raise

    def _ask(self, job: Callable[[], Awaitable[bytes]]) -> bytes:
        browser = find_browser()
        if browser is None:
            raise MaxKError(NO_BROWSER)
        drawing = self._start(self._run(browser, job))
        ticks.wait_until(lambda seconds: wait([drawing], seconds).done)
        try:
            return drawing.result()
        except Exception as error:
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
