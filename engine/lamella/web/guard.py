"""Keeps out other users of the computer, and the other sites that this user has open."""

import re
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lamella.web.keys import Keys

# Any port, so that an SSH tunnel works. A rebound DNS name fails on the name.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_PICTURES = ("/api/picture", "/api/crop", "/api/heat")
_NO_KEY = "This browser has no key for the gallery. Open the whole address that `lamella serve` printed."

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        await (self._refusal(HTTPConnection(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        path = request.scope["path"]
        if message := _foreign(request.headers, path):
            return PlainTextResponse(message, 403)
        # The page's own files are the same for everybody, and hold nothing of an archive.
        if path == "/" or path.startswith("/static/"):
            return None
        fitting = [self._keys.token, self._keys.browser, *[self._keys.pictures] * (path in _PICTURES)]
        shown = [request.query_params.get("token", ""), *request.headers.get("authorization", "").split()[1:]]
        if any(compare_digest(key.encode(), each.encode()) for key in fitting for each in shown):
            return None
        return JSONResponse({"error": _NO_KEY}, 403)


def _foreign(headers: Headers, path: str) -> str | None:
    """Why a request counts as another site's, if it does."""
    host = headers.get("host", "")
    if not _LOOPBACK_HOST.fullmatch(host):
        return "The gallery answers only at 127.0.0.1 or localhost. Open the address that it printed."
    # An image or a link sends no Origin. Another site may link to the page, but to nothing behind it.
    embedded = path != "/" and headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    if embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "The gallery answers only its own page. Open the address that it printed."
    return None
