"""What the server answers besides Streamlit's pages. It imports nothing that is slow to load."""

import gzip
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http import HTTPStatus

import plotly
from plotly.offline import get_plotlyjs
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from maxk_core.errors import MaxKError

LIBRARY = f"plotly-{plotly.__version__}.min.js"
_LONGEST_REQUEST = 2**18  # bytes
_GZIP_LEVEL = 5
_LOOPBACK = ("127.0.0.1", "localhost", "::1")

_lock = threading.Lock()
_requests = 0


@contextmanager
def counting_request() -> Iterator[int]:
    """Count a page's run or a preview while it is being answered. Yields the number of others.

    Previews stand back when the server is busy.
    """
    global _requests
    with _lock:
        others = _requests
        _requests += 1
    try:
        yield others
    finally:
        with _lock:
            _requests -= 1


@cache
def _library(compressed: bool) -> bytes:
    script = get_plotlyjs().encode()
    return gzip.compress(script, _GZIP_LEVEL) if compressed else script


def _is_worth_compressing(request: Request) -> bool:
    """On loopback, compressing a response would only delay the chart."""
    remote = request.url.hostname not in _LOOPBACK
    return remote and "gzip" in request.headers.get("accept-encoding", "")


def _send_library(request: Request) -> Response:
    compressed = _is_worth_compressing(request)
    headers = {
        "Cache-Control": "max-age=31536000, immutable",
        "Content-Encoding": "gzip" if compressed else "identity",
        "Vary": "Accept-Encoding",
    }
    return Response(_library(compressed), media_type="text/javascript", headers=headers)


def _answer(body: bytes) -> Response:
    # Imported late, so that the server starts before the numerical libraries load.
    from maxk_core.ui.browser import preview

    try:
        figures = preview.answer(body)
    except MaxKError as error:
        return PlainTextResponse(str(error).encode(errors="replace"), HTTPStatus.BAD_REQUEST)
    if figures is None:
        return Response(status_code=HTTPStatus.NO_CONTENT)
    return JSONResponse(figures)


async def _send_preview(request: Request) -> Response:
    body = b""
    try:
        async for part in request.stream():
            body += part
            if len(body) > _LONGEST_REQUEST:
                refusal = f"A request has at most {_LONGEST_REQUEST} bytes."
                return PlainTextResponse(refusal, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    except ClientDisconnect:
        return Response(status_code=HTTPStatus.NO_CONTENT)
    response = await run_in_threadpool(_answer, body)
    if not _is_worth_compressing(request):
        response.headers["Content-Encoding"] = "identity"  # or Streamlit compresses it
    return response


# Streamlit does not put routes under server.baseUrlPath, so these match below any path.
ROUTES = [
    Route(f"/{LIBRARY}", _send_library, methods=["GET"]),
    Route("/preview", _send_preview, methods=["POST"]),
    Route(f"/{{base:path}}/{LIBRARY}", _send_library, methods=["GET"]),
    Route("/{base:path}/preview", _send_preview, methods=["POST"]),
]
