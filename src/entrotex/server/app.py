"""The server's routes, and the guards in front of them."""

import asyncio
import base64
import gc
import hashlib
import ipaddress
import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from entrotex import __version__
from entrotex.errors import InputError
from entrotex.io.tables.writing import json_line
from entrotex.learn.inputs.samples import Sample
from entrotex.parallel import limit_workers, worker_count
from entrotex.server import uploads
from entrotex.server.connections import TimedConnection
from entrotex.workflows.learning import Predictor

MOST_BYTES = 2**27  # Of a body
TIMEOUT = 30  # Seconds for a header to arrive, for a body, and for an answer to be taken
WAITING = 8  # This many requests may wait for a thread. Any more are refused.
MOST_CONNECTIONS = 256
MOST_NAME_LENGTH = 255
GARBAGE_THRESHOLD = 2000  # New objects between collections
QUERY = ("name", "map", "pixel_size", "objects")

Handler = Callable[[Request], Awaitable[Response]]


class Server:
    """Answers each posted image with one model.

    Parameters
    ----------
    predictor : Predictor
    task : str
    template : Sample
        Its mask and reading options serve every image.
    token : str, optional
        What requests must give as "Authorization: Bearer TOKEN". Without one, they must be
        addressed to this machine by a loopback name.
    """

    def __init__(
        self, predictor: Predictor, task: str, template: Sample, token: str | None = None
    ) -> None:
        self.predictor, self.task, self.template, self.token = predictor, task, template, token
        self._workers, self._under_way = worker_count(), 0
        self._threads = ThreadPoolExecutor(self._workers)
        routes = [
            Route("/", self._guarded(self._page, needs_token=False)),
            Route("/health", self._guarded(self._health)),
            Route("/predict", self._guarded(self._predict), methods=["POST"]),
        ]
        self.config = uvicorn.Config(
            Starlette(routes=routes, exception_handlers={HTTPException: _refusal}),
            http=TimedConnection,
            timeout_keep_alive=TIMEOUT,
            limit_concurrency=MOST_CONNECTIONS,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            log_config=None,
        )

    def run(self, listener: socket.socket) -> None:
        """Until a signal stops it. Requests that are under way are still answered."""
        # A command puts off collecting garbage, which a server cannot. What is loaded is skipped.
        gc.freeze()
        gc.set_threshold(GARBAGE_THRESHOLD)
        uvicorn.Server(self.config).run([listener])

    def _guarded(self, handler: Handler, needs_token: bool = True) -> Handler:
        async def guarded(request: Request) -> Response:
            host, origin = request.headers.get("host", ""), request.headers.get("origin")
            # A web page elsewhere can make a browser call loopback, under that page's own name.
            if not self.token and not is_loopback(re.sub(r":\d+$", "", host)):
                raise HTTPException(403, "the Host header must be localhost or 127.0.0.1")
            if origin and origin.partition("://")[2] != host:
                raise HTTPException(403, "pages of other sites may not call this server")
            given = request.headers.get("authorization", "").encode("latin-1")
            expected = f"Bearer {self.token}".encode()
            if self.token and needs_token and not secrets.compare_digest(given, expected):
                message = "send the server's token in the header Authorization: Bearer TOKEN"
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
            return await handler(request)

        return guarded

    async def _page(self, request: Request) -> Response:
        page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        script = page.partition("<script>")[2].partition("</script>")[0]
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy = (
            f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
            "img-src data: blob:; connect-src 'self'; frame-ancestors 'none'"
        )
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    async def _health(self, request: Request) -> Response:
        model = self.predictor.model
        facts = {"status": "ok", "task": self.task, "input": model.profile.describe()}
        if legend := getattr(model, "map_legend", None):
            colours = [f"#{bytes(colour).hex()}" for colour in legend.colours]
            facts |= {"classes": legend.names, "values": legend.values, "colours": colours}
        elif classes := getattr(model, "classes", None):
            facts["classes"] = classes
        return _json(facts | {"entrotex": __version__})

    async def _predict(self, request: Request) -> Response:
        query = _query(request)
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            raise HTTPException(415, "send the image file's bytes as the body, and not as a form")
        if int(request.headers.get("content-length", 0)) > MOST_BYTES:
            raise _too_large()
        if self._under_way >= self._workers + WAITING:
            raise HTTPException(503, "the server is busy; try again", {"Retry-After": "1"})
        self._under_way += 1
        try:
            upload = uploads.Upload(await _body(request), *query)
            return await asyncio.wrap_future(self._threads.submit(self._answer, upload))
        except HTTPException:
            asyncio.get_running_loop().call_soon(gc.collect)  # Its traceback holds the chunks.
            raise
        finally:
            self._under_way -= 1

    def _answer(self, upload: uploads.Upload) -> Response:
        try:
            with limit_workers(max(self._workers // max(self._under_way, 1), 1)):
                return _json(uploads.answer(self.predictor, self.template, upload))
        except InputError as error:
            reason = str(error).replace("`", "")
        # Tracebacks hold the body and its pixels in cycles, which would stay for a long time.
        gc.collect()
        return _json({"status": "error", "reason": reason}, 422)


def is_loopback(host: str) -> bool:
    """
    >>> [*map(is_loopback, ["localhost", "127.0.0.1", "[::1]", "0.0.0.0", "localhost.example"])]
    [True, True, True, False, False]
    """
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _query(request: Request) -> tuple[str, str | None, str | None, bool]:
    given = request.query_params
    if unknown := sorted(given.keys() - set(QUERY)):
        raise HTTPException(400, f"{unknown[0][:40]!r} is no parameter; use {', '.join(QUERY)}")
    if given.get("map", "png") not in uploads.MAP_FORMATS:
        raise HTTPException(400, f"map must be {' or '.join(uploads.MAP_FORMATS)}")
    if given.get("objects", "0") not in ("0", "1"):
        raise HTTPException(400, "objects must be 1 or 0")
    name = given.get("name", "image")[:MOST_NAME_LENGTH]
    return name, given.get("map"), given.get("pixel_size"), given.get("objects") == "1"


async def _body(request: Request) -> bytes:
    chunks, size = [], 0
    try:
        async with asyncio.timeout(TIMEOUT):
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > MOST_BYTES:
                    raise _too_large()
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive within {TIMEOUT} seconds") from None
    if not size:
        raise HTTPException(400, "the body is empty; send an image file's bytes")
    return b"".join(chunks)


def _too_large() -> HTTPException:
    return HTTPException(413, f"the body is over the limit of {MOST_BYTES // 2**20} MiB")


async def _refusal(request: Request, error: Any) -> Response:
    row = {"status": "error", "reason": error.detail}
    return _json(row, error.status_code, error.headers)


def _json(row: dict[str, Any], status: int = 200, headers: Any = None) -> Response:
    return Response(json_line(row) + "\n", status, headers, "application/json")
