"""Stands before every route, Dagster's and its WebSocket included. Nothing passes without a secret.

The secret comes in the address (`?token=`), in an `Authorization: Bearer` header, or in the cookie that the address
sets. A browser adds that cookie to requests that other pages cause, so the request's origin is checked too. The check
of Host stops a page whose own name has been pointed at this machine.
"""

import hashlib
import re
from collections.abc import Callable
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from breedhouse_orchestration.server.secrets import Secrets

COOKIE_SECONDS = 30 * 24 * 3600
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
"""On any port, since an SSH tunnel may have another."""
_HEADERS = {
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
WRONG_HOST = "This server does not accept that host name. Behind a proxy, start it with `breedhouse up --url ADDRESS`."
WRONG_ORIGIN = "This request did not come from a page of breedhouse, so it is refused."
NO_SECRET = (
    "Open the whole address that `breedhouse up` printed, with its token, or ask the person who runs it for a link."
)
READ_ONLY = "This link is for reading only. To change something, or to see Dagster, ask for the link that can edit."


class Guard:
    """`is_for_readers` says which paths the second secret may fetch. `public` is a proxy's origin."""

    def __init__(
        self, app: ASGIApp, secrets: Secrets, is_for_readers: Callable[[str], bool], public: str | None = None
    ) -> None:
        self._app = app
        self._secrets = secrets
        self._is_for_readers = is_for_readers
        self._public = public
        # Cookies do not tell ports apart, so each site on a machine has a name of its own.
        self._cookie = f"breedhouse-{hashlib.sha256(secrets.read.encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # Dagster's scripts have a digest in their names, and are large.
                headers["Cache-Control"] = "private" if "/_next/static/" in scope["path"] else "no-store"
            await send(message)

        answer = self._answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
        else:
            await (answer or self._app)(scope, receive, send_with_headers)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """None lets the request through."""
        host = request.headers.get("host", "").lower()
        is_public = self._public is not None and host == urlsplit(self._public).netloc
        if not is_public and not _LOOPBACK.fullmatch(host):
            return PlainTextResponse(WRONG_HOST, 403)
        only_reads = request.scope.get("method") in ("GET", "HEAD")
        origin = request.headers.get("origin")
        if origin is not None and origin not in (self._public, None if is_public else f"http://{host}"):
            return PlainTextResponse(WRONG_ORIGIN, 403)
        is_a_followed_link = only_reads and request.headers.get("sec-fetch-dest") == "document"
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not is_a_followed_link:
            return PlainTextResponse(WRONG_ORIGIN, 403)

        kind, _, bearer = request.headers.get("authorization", "").partition(" ")
        # Any other kind of authorization is a proxy's own.
        given = request.query_params.get("token") or (bearer if kind.lower() == "bearer" else "")
        role = self._secrets.role_of(given or request.cookies.get(self._cookie, ""))
        if role is None:
            return PlainTextResponse(NO_SECRET, 401, {"WWW-Authenticate": "Bearer"})
        if not given and not only_reads and origin is None:  # A browser names the origin of all that can change things.
            return PlainTextResponse(WRONG_ORIGIN, 403)
        if role == "read" and not (only_reads and self._is_for_readers(request.scope["path"])):
            return PlainTextResponse(READ_ONLY, 403)
        if only_reads and "token" in request.query_params and given:
            return self._signed_in(request, given, is_public)
        request.scope["role"] = role
        return None

    def _signed_in(self, request: HTTPConnection, secret: str, is_public: bool) -> Response:
        """Moves the secret into a cookie, so that it is in no bookmark and in no address that is passed on."""
        others = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        path = f"/{quote(request.scope['path'].lstrip('/'))}"
        response = RedirectResponse(f"{path}?{others}" if others else path, 303)
        is_https = is_public and str(self._public).startswith("https:")
        response.set_cookie(self._cookie, secret, COOKIE_SECONDS, secure=is_https, httponly=True, samesite="lax")
        return response
