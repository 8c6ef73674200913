"""Who may ask: only a caller that has the token, and that no other site's page has sent."""

import secrets

from starlette.datastructures import Headers, QueryParams
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SAFE_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-frame-options", b"DENY"),
    (b"cache-control", b"private, no-cache"),
]
_LARGEST_JSON = 1 << 16
UPLOAD_ROUTES = ("/api/search", "/api/setlist")


class Guard:
    """Middleware. A player cannot send a header, so a GET may have the token in its address."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFE_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app)(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, token = headers.get("host", "").lower(), headers.get("authorization", "").partition(" ")[2]
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "this server answers only its own page, and programs on this computer"
        if scope["method"] in ("GET", "HEAD"):
            token = token or QueryParams(scope["query_string"]).get("token", "")
        if not secrets.compare_digest(token.encode(), self._token):
            return 401, "the token is missing or wrong: use the address that `coversets serve` printed"
        is_large = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGEST_JSON
        if is_large and scope["path"] not in UPLOAD_ROUTES:
            return 413, f"a request must state its length, of at most {_LARGEST_JSON:,} bytes"
        return None
