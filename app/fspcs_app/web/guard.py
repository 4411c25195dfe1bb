"""Who may talk to the server, and about what. It stands before every route, Gradio's too."""

import base64
import hmac
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fspcs_app.errors import Refused

LOCAL_USER = "local"

# Gradio also has routes that upload, proxy and serve files. The page needs none of them.
_SERVED = re.compile(
    r"/(|config|theme\.css|manifest\.json|pwa_icon|favicon\.ico|(api|viewer|assets|static)/.*)"
)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


@dataclass(frozen=True)
class Access:
    """`logins` maps names to passwords. `hosts` are the names of the server, besides localhost."""

    logins: Mapping[str, str] = field(default_factory=dict)
    hosts: frozenset[str] = frozenset()

    def knows_host(self, header: str) -> bool:
        """Another site can point its own name at this server, but it cannot borrow an address."""
        host = re.sub(r":\d+$", "", header.lower()).strip("[]")
        return is_loopback(host) or host in self.hosts or (bool(self.logins) and _address(host) is not None)

    def user(self, authorization: str) -> str | None:
        if not self.logins:
            return LOCAL_USER
        for name, password in self.logins.items():
            expected = b"Basic " + base64.b64encode(f"{name}:{password}".encode())
            if hmac.compare_digest(authorization.encode(), expected):
                return name
        return None


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if not scope["path"].startswith(("/assets/", "/static/")):
                    headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._access.knows_host(host):
            return PlainTextResponse("Unknown host name. Start the server with --allow-host NAME.", 400)
        foreign = headers.get("origin") not in (None, f"http://{host}", f"https://{host}")
        # A link from another site may open the page, but nothing else.
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and scope["path"] != "/"
        if foreign or embedded:
            return PlainTextResponse("Requests from other sites are refused.", 403)
        user = self._access.user(headers.get("authorization", ""))
        if user is None:
            challenge = {"WWW-Authenticate": 'Basic realm="fspcs", charset="UTF-8"'}
            return PlainTextResponse("Log in to use this server.", 401, challenge)
        if not _SERVED.fullmatch(scope["path"]):
            return PlainTextResponse("Not found.", 404)
        scope["state"] = {**scope.get("state", {}), "user": user}
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def read_logins(path: Path) -> dict[str, str]:
    """From a file with one `name:password` a line."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise Refused(f"{path}: cannot be read as text. Give a file of name:password lines.") from error
    pairs = [line.strip().partition(":") for line in lines if line.strip()]
    if not pairs or not all(name and password for name, _, password in pairs):
        raise Refused(f"{path}: is not a list of logins. Write one name:password on each line.")
    return {name: password for name, _, password in pairs}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
