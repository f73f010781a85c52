"""The server's access rules and request limits."""

import hmac
import ipaddress
import re
import socket
from dataclasses import dataclass

from taglore.errors import SettingError

MAX_BODY = 2**21  # bytes
MAX_BATCH = 1000
MAX_N = 1000
MAX_ROWS = 50_000  # the batch's size times n

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?")
_SHORTEST_TOKEN = 8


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


def _as_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
