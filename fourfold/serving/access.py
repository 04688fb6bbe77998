"""Who may reach the server."""

import hmac
import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from ..core.errors import FourfoldError
from .refusal import Refusal

TOKEN_VARIABLE = "FOURFOLD_TOKEN"
_SHORTEST_TOKEN = 16
_MAKE_TOKEN = (
    f"export {TOKEN_VARIABLE}=$(python -c 'import secrets; print(secrets.token_urlsafe())')"
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_exposure(host: str, token: str | None) -> None:
    """Refuse to start a server that others could use without a secret."""
    if token is None and not is_loopback(host):
        raise FourfoldError(
            f"Other machines can reach '{host}', so the server needs a token. Make one with "
            f"`{_MAKE_TOKEN}`, and have clients send `Authorization: Bearer TOKEN`."
        )
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise FourfoldError(
            f"{TOKEN_VARIABLE} is short enough to guess: it needs {_SHORTEST_TOKEN} characters or "
            f"more. Make one with `{_MAKE_TOKEN}`."
        )


def check_request(headers: Headers, token: str | None) -> None:
    if token is not None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), token.encode())
        if scheme.lower() != "bearer" or not matches:
            raise Refusal(
                401,
                "Send the server's token in the header `Authorization: Bearer TOKEN`.",
                field="Authorization",
                headers={"WWW-Authenticate": "Bearer"},
            )
    elif not is_loopback(_host_name(headers.get("host", "localhost"))):
        # A web page can point its own name at 127.0.0.1, and so read this server's answers.
        raise Refusal(
            403,
            "Without a token, this server answers only to localhost. Call it by that name, or "
            f"start it with {TOKEN_VARIABLE} set.",
            field="Host",
        )


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise FourfoldError(
            f"Can't listen on {host}, port {port}: {error}. Choose another with --port."
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
