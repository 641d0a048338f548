"""Who may see the dashboard: this machine, or whoever has the token."""

import hashlib
import hmac
import ipaddress
import os
import re
import secrets
import socket

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from idiomsearch.errors import InputError

USUAL_PORT = 8270


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def given_token(token: str | None) -> str | None:
    """The given token, or else the one in the environment. A weak one is refused."""
    if token is None:
        token = os.environ.get("IDIOMSEARCH_DASHBOARD_TOKEN") or None
    if token is not None and not re.fullmatch(r"[\w.~+/=-]{12,200}", token, re.ASCII):
        raise InputError(
            "The dashboard's token must be 12 to 200 ASCII letters, digits or any of ._~+/=-. "
            "Give such a one, or give none to have one made."
        )
    return token


def required_token(host: str, token: str | None) -> str | None:
    """The given token; without one, a new one unless the host is loopback."""
    return token if token or is_loopback(host) else secrets.token_urlsafe(24)


def free_port(host: str, port: int | None) -> int:
    """The port, if nothing listens on it: Serve would silently share it with another Serve.

    None is the usual port, or any other if that is taken.
    """
    if port is None:
        try:
            return free_port(host, USUAL_PORT)
        except InputError:
            return free_port(host, 0)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise InputError(
            f"{host}:{port}: the dashboard cannot listen there ({error}). "
            "Choose another port, or an address of this machine."
        ) from error


def turn_away(request: Request, token: str | None) -> Response | None:
    """The answer to a request that may not pass as it is, or None."""
    if request.method not in ("GET", "HEAD"):
        return PlainTextResponse("The dashboard is read-only.", 405, {"Allow": "GET, HEAD"})
    if token is None:
        # A web page can point its own name at 127.0.0.1, but can't hide that name from us.
        host = re.sub(r":\d+$", "", request.headers.get("host", "")).strip("[]")
        if is_loopback(host):
            return None
        return PlainTextResponse("Open the dashboard as localhost, or start it with a token.", 403)

    # Cookies ignore ports, so each token has a cookie of its own.
    cookie = f"idiomsearch_{hashlib.sha256(token.encode()).hexdigest()[:8]}"
    if _same(request.query_params.get("token"), token) and request.url.path.endswith("/"):
        response = RedirectResponse("./", 303)  # which takes the token out of the address bar
        secure = request.url.scheme == "https"
        response.set_cookie(cookie, token, httponly=True, samesite="lax", secure=secure)
        return response
    bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
    if _same(bearer, token) or _same(request.cookies.get(cookie), token):
        return None
    return PlainTextResponse(
        "This dashboard needs its token. Open the address that was printed when it started.",
        401,
        {"WWW-Authenticate": "Bearer"},
    )


def _same(given: str | None, token: str) -> bool:
    return given is not None and hmac.compare_digest(given.encode(), token.encode())
