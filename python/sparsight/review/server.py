"""The page's server. It answers only this machine, and only those who have its token."""

import asyncio
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any

import uvicorn
from jinja2 import Template
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from sparsight._text import printable, reason
from sparsight.report.pictures import encode
from sparsight.review.session import Session

_LOOPBACK = "127.0.0.1"
_PICTURE_SIDE = 1024
_MOST_BODY_BYTES = 1 << 16
# A request for a newer state is held for at most so many looks, so many seconds apart.
_LOOKS, _SECONDS_BETWEEN_LOOKS = 500, 0.02
_POLICY = (
    "default-src 'none'; img-src 'self' data:; connect-src 'self'; script-src 'nonce-{0}'; "
    "style-src 'nonce-{0}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """Listens from the start, at `address`. `run` answers until the page or a signal stops it."""

    def __init__(self, session: Session, port: int = 0):
        self._session, self._token = session, secrets.token_urlsafe(24)
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise OSError(f"cannot listen on port {port}: {reason(error)}") from None
        # Otherwise an answer's body would wait some 40 ms behind its header.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}/?token={self._token}"
        app = Starlette(
            routes=[
                Route("/", self._page),
                Route("/state", self._state),
                Route("/grid", self._grid),
                Route("/image/{number:int}", self._picture(session.image)),
                Route("/example/{number:int}", self._picture(session.example)),
                Route("/answer", self._answer, methods=["POST"]),
                Route("/show/{number:int}", self._show, methods=["POST"]),
                Route("/undo", self._undo, methods=["POST"]),
                Route("/finish", self._finish, methods=["POST"]),
            ],
            middleware=[
                Middleware(TrustedHostMiddleware, [_LOOPBACK, "localhost"], www_redirect=False),
                Middleware(BaseHTTPMiddleware, dispatch=self._guard),
            ],
            exception_handlers={
                LookupError: _refusal(404),
                ValueError: _refusal(400),
                OSError: _refusal(409),
            },
        )
        quiet: dict[str, Any] = {"log_level": "critical", "log_config": None, "access_log": False}
        config = uvicorn.Config(
            app, lifespan="off", ws="none", timeout_graceful_shutdown=2, **quiet
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        with self._socket, suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    async def _guard(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """The token is in each address, since a cookie would go to every port of this machine."""
        own = f"http://{request.headers['host']}"
        token = request.query_params.get("token", "").encode(errors="replace")
        if request.headers.get("origin", own) != own:
            return PlainTextResponse("Requests from other pages are refused.", 403)
        if not secrets.compare_digest(token, self._token.encode()):
            return PlainTextResponse("Open the whole address that the command printed.", 403)
        response = await call_next(request)
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def _page(self, request: Request) -> Response:
        page, style, script = (
            (files("sparsight.review") / "page" / f"page.{kind}").read_text("utf-8")
            for kind in ("html", "css", "js")
        )
        nonce = secrets.token_hex(16)
        text = Template(page).render(style=style, script=script, nonce=nonce)
        return HTMLResponse(text, headers={"Content-Security-Policy": _POLICY.format(nonce)})

    async def _state(self, request: Request) -> Response:
        for _ in range(_LOOKS):
            if (
                self._session.version != request.query_params.get("after")
                or self._server.should_exit
            ):
                break
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        return JSONResponse(await run_in_threadpool(self._session.state))

    def _grid(self, request: Request) -> Response:
        return JSONResponse(self._session.grid(request.query_params.get("label", "")))

    def _picture(self, read: Callable[[int], Any]) -> Callable[[Request], Response]:
        def respond(request: Request) -> Response:
            kind, content = encode(read(request.path_params["number"]), _PICTURE_SIDE)
            return Response(content, 200, {"Cache-Control": "private, max-age=86400"}, kind)

        return respond

    async def _answer(self, request: Request) -> Response:
        if not 0 < int(request.headers.get("content-length", 0)) <= _MOST_BODY_BYTES:
            raise ValueError(f"an answer has 1 to {_MOST_BODY_BYTES:,} bytes")
        match await request.json():
            case {
                "images": list(numbers),
                "status": str(status),
                "label": str(label),
                "showing": int() | None as showing,
            } if all(type(number) is int for number in numbers):
                await run_in_threadpool(self._session.answer, numbers, status, label, showing)
                return JSONResponse({})
        raise ValueError("an answer needs images, status, label and showing")

    def _show(self, request: Request) -> Response:
        self._session.show(request.path_params["number"])
        return JSONResponse({})

    def _undo(self, request: Request) -> Response:
        return JSONResponse(self._session.undo())

    def _finish(self, request: Request) -> Response:
        self._server.should_exit = True
        return JSONResponse({})


def _refusal(status: int) -> Callable[[Request, Exception], Response]:
    return lambda _, error: PlainTextResponse(printable(reason(error)), status)
