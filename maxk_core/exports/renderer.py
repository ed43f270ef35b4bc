"""One headless browser, kept warm, that turns figures into images."""

import asyncio
import atexit
import contextlib
import os
import shutil
import threading
from collections.abc import Coroutine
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
    """Kaleido's own server hangs when its browser fails, so this one waits with a time limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._kaleido: Any = None

    def _run(self, task: Coroutine[Any, Any, Any], seconds: float) -> Any:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            threading.Thread(target=self._loop.run_forever, daemon=True).start()
            atexit.register(self.close)
        return asyncio.run_coroutine_threadsafe(
            asyncio.wait_for(task, seconds), self._loop
        ).result()

    async def _draw(self, browser: str, figure: Figure, options: dict[str, Any]) -> bytes:
        if self._kaleido is None:
            self._kaleido = _offline_kaleido(browser)
            await self._kaleido.open()
        return await self._kaleido.calc_fig(figure, opts=options)

    def close(self) -> None:
        kaleido, self._kaleido = self._kaleido, None
        if kaleido is not None:
            with contextlib.suppress(Exception):  # a browser that died cannot be closed politely
                self._run(kaleido.close(), 10)

    def render(self, figure: Figure, **options: Any) -> bytes:
        if (browser := find_browser()) is None:
            raise MaxKError(NO_BROWSER)
        with self._lock:
            try:
                return self._run(self._draw(browser, figure, options), TIMEOUT_SECONDS)
            except Exception as error:
                self.close()
                raise MaxKError(
                    f"The browser could not draw the image ({type(error).__name__}). Check that "
                    "Chrome or Chromium starts on this machine, or export HTML or CSV."
                ) from error


render = _Renderer().render
