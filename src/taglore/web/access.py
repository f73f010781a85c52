"""Who may make requests and how large they may be, and the middleware that enforces it."""

import hashlib
import hmac
import ipaddress
import re
import socket
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from taglore.errors import SettingError
from taglore.web.responses import API, failure, render

MAX_BODY = 2**21  # bytes
MAX_BATCH = 1000
MAX_N = 1000
MAX_ROWS = 50_000  # the batch's size times n
SIGN_IN = "/sign-in"

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?")
_SHORTEST_TOKEN = 8
_COOKIE = "taglore_token"
_PUBLIC_PATHS = ("/static/", f"{API}/health", SIGN_IN)
_CHALLENGE = {"www-authenticate": "Bearer"}
_TOO_LARGE = f"The body is larger than the limit of {MAX_BODY >> 20} MiB."
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-cache"),  # the model may be replaced
]


@dataclass(frozen=True)
class Access:
    address: str = "127.0.0.1"
    token: str | None = None
    hosts: tuple[str, ...] = ()  # other host names to accept
    origins: tuple[str, ...] = ()  # sites whose pages may call the API

    def check(self, *, no_token: bool) -> None:
        if self.token is not None and no_token:
            raise SettingError("Give --token or --no-token, not both.")
        if self.token is not None and not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", self.token):
            raise SettingError(
                f"A token needs {_SHORTEST_TOKEN} or more ASCII characters, and no spaces."
            )
        if not (self.is_local or self.token or no_token):
            raise SettingError(
                f"On {self.address!r}, other machines could read the whole collection. Set "
                "TAGLORE_TOKEN or --token, or allow it with --no-token."
            )

    @property
    def is_local(self) -> bool:
        number = _as_address(self.address)
        return self.address == "localhost" or (number is not None and number.is_loopback)

    def allows_host(self, header: str) -> bool:
        """Unknown names are refused, which prevents DNS rebinding."""
        if (found := _HOST.fullmatch(header.lower())) is None:
            return False
        name = found[1] or found[2]
        if name in (*_LOOPBACK_NAMES, self.address.lower(), *map(str.lower, self.hosts)):
            return True
        is_own = _as_address(name) is not None or name == socket.gethostname().lower()
        return is_own and not self.is_local

    def allows_token(self, given: str | None) -> bool:
        return self.token is None or hmac.compare_digest(
            (given or "").encode(errors="replace"), self.token.encode()
        )

    @property
    def cookie(self) -> str:
        """Its name. A host's ports share their cookies, so each token has one of its own."""
        return f"{_COOKIE}_{hashlib.sha256((self.token or '').encode()).hexdigest()[:8]}"


def signed_in(access: Access, address: str) -> Response:
    response = RedirectResponse(address, 303)
    response.set_cookie(access.cookie, quote(access.token or "", safe=""), httponly=True)
    return response


def locked(address: str, *, is_wrong: bool) -> Response:
    """The form that asks for the token, and then leads to `address`."""
    response = render("sign_in", 401, action=SIGN_IN, address=address, is_wrong=is_wrong)
    response.headers.update(_CHALLENGE)
    return response


def _as_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        n_received = 0

        async def receive_within_limit() -> Message:
            nonlocal n_received
            message = await receive()
            if (n_received := n_received + len(message.get("body", b""))) > MAX_BODY:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        answer = self._refusal(HTTPConnection(scope)) or self._app
        return await answer(scope, receive_within_limit, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        if not self._access.allows_host(host := headers.get("host", "")):
            message = f"This server refuses the host {host[:80]!r}. Add it with --allow-host."
            return failure(request, 400, message)
        if not path.startswith(_PUBLIC_PATHS) and (response := self._for_token(request)):
            return response
        if float(headers.get("content-length", 0)) > MAX_BODY:
            return failure(request, 413, _TOO_LARGE)
        return None

    def _for_token(self, request: HTTPConnection) -> Response | None:
        """The answer to a request that has no right token, or has one in its address."""
        access, is_page = self._access, not request.scope["path"].startswith("/api/")
        if access.token is None:
            return None
        in_address = request.query_params.get("token") if is_page else None
        if access.allows_token(in_address):  # where it would be seen and shared
            return signed_in(access, _without_token(request))
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        cookie = request.cookies.get(access.cookie) or request.cookies.get(_COOKIE, "")
        if access.allows_token(bearer if scheme.lower() == "bearer" else unquote(cookie)):
            return None
        if is_page:
            return locked(_without_token(request), is_wrong=bool(in_address or bearer))
        cause = "That is not this server's token." if bearer else "This server needs its token."
        response = failure(request, 401, f"{cause} Send it as Authorization: Bearer TOKEN.")
        response.headers.update(_CHALLENGE)
        return response


def _without_token(request: HTTPConnection) -> str:
    rest = [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
    path = "/" + quote(request.scope["path"].lstrip("/"))
    return f"{path}?{urlencode(rest)}" if rest else path
