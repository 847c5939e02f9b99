"""Who may ask what, and the headers that bind the browser."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TOKEN_PATH = "/api/token"
MAX_BODY = 1 << 20  # bytes; a selection of every point on the map takes about 0.6 MB

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?")  # any port, since a tunnel has its own
_PUBLIC = re.compile(r"/|/openapi\.json|/static/.*")  # these hold no data
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'; "  # no string can be parsed as HTML
    "frame-ancestors "
)
_NOTEBOOKS = "http://127.0.0.1:* http://localhost:* https://localhost:* vscode-webview: vscode-file:"
_HEADERS = {
    "Content-Security-Policy": _POLICY + "'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Keys:
    """The token that opens the data, and a ticket that can be exchanged for it once.

    A browser is started with the ticket, since other users of the machine can read its command line.
    A third secret opens no data, but lets a notebook on this machine show the page in a frame.
    """

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self.ticket = secrets.token_urlsafe(24)
        self.frame = secrets.token_urlsafe(24)
        self._ticket_used = False

    def admit(self, authorization: str, path: str) -> bool:
        if path == TOKEN_PATH and not self._ticket_used and _bears(authorization, self.ticket):
            self._ticket_used = True
            return True
        return _bears(authorization, self.token)

    def may_frame(self, path: str, query: bytes) -> bool:
        return path == "/" and secrets.compare_digest(query, f"frame={self.frame}".encode())


class Guard:
    """ASGI middleware. Every path needs the token unless it is listed as public."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if self._keys.may_frame(scope["path"], scope["query_string"]):
                    headers["Content-Security-Policy"] = _POLICY + _NOTEBOOKS
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope), scope["path"])
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> JSONResponse | None:
        host = headers.get("host", "").lower()
        if not _LOOPBACK.fullmatch(host):
            return JSONResponse({"message": "This server answers only as 127.0.0.1 or localhost."}, 403)
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return JSONResponse({"message": "This server answers only its own page."}, 403)
        if not _PUBLIC.fullmatch(path) and not self._keys.admit(headers.get("authorization", ""), path):
            message = "The token is missing or out of date. Open the address that 'starlace serve' printed."
            return JSONResponse({"message": message}, 401, {"WWW-Authenticate": "Bearer"})
        return None


def _bears(authorization: str, secret: str) -> bool:
    return secrets.compare_digest(authorization.encode(), f"Bearer {secret}".encode())
