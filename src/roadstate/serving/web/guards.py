"""Who may ask: no page of another origin, and off loopback nobody without the token."""

import hashlib
import hmac
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roadstate.serving.settings import ServeSettings, is_loopback

COOKIE_DAYS = 400


def _refusal(status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": message}, status, headers)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _is_foreign(request: Request) -> bool:
    """Whether a browser sends it for a page of another origin. A link that is followed gives that page nothing."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not is_link
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _content_policy(settings: ServeSettings, *, inline: bool) -> str:
    """A page may load nothing from elsewhere but the tiles. Swagger UI needs inline code, and the dashboard none."""
    tiles = urlsplit(settings.tile_source[0]) if settings.tile_source else None
    images = f" {tiles.scheme}://{tiles.netloc.replace('{s}', '*')}" if tiles else ""
    own = "'self' 'unsafe-inline'" if inline else "'self'"
    return f"default-src {own}; img-src 'self' data:{images}; frame-ancestors 'none'; base-uri 'none'"


class Guard:
    """ASGI middleware in front of every address of the service."""

    def __init__(self, app: ASGIApp, settings: ServeSettings) -> None:
        self.app, self.token = app, settings.token
        self.policies = {inline: _content_policy(settings, inline=inline) for inline in (False, True)}
        # A browser shows a cookie to every port of the host. So it is not the token itself, and it can only read.
        self.pass_to_read = hmac.new((self.token or "").encode(), b"read", hashlib.sha256).hexdigest()
        self.cookie = f"roadstate-{settings.port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = self.policies[scope["path"] == "/docs"]
                headers["Cross-Origin-Resource-Policy"] = "same-origin"
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Referrer-Policy"] = "same-origin"
                headers["Cache-Control"] = "private, no-cache"
            await send(message)

        answer = self._intercept(Request(scope)) or self.app
        return await answer(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        if _is_foreign(request):
            return _refusal(403, "A page from another origin may not use this service.")
        if self.token:
            return self._check_token(request, self.token)
        # A page can point its own name at 127.0.0.1, and so pass for the same origin.
        if not _names_loopback(request.headers.get("host", "")):
            return _refusal(403, "With no token, the service answers only as localhost. Set ROADSTATE_TOKEN.")
        return None

    def _check_token(self, request: Request, token: str) -> Response | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(given, token):
            return None
        if request.method in ("GET", "HEAD"):
            if request.scope["path"] == "/" and _same(request.query_params.get("token", ""), token):
                response = RedirectResponse("./", 303)
                response.set_cookie(self.cookie, self.pass_to_read, max_age=COOKIE_DAYS * 86_400, httponly=True)
                return response
            if _same(request.cookies.get(self.cookie, ""), self.pass_to_read):
                return None
        return _refusal(401, "Send the header `Authorization: Bearer TOKEN`, or in a browser open /?token=TOKEN once.")
