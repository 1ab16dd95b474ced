"""Keeps another site's page from reading or changing campaigns through its visitor's browser."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from werkzeug.exceptions import Forbidden, UnsupportedMediaType
from werkzeug.wrappers import Request

from leadline.errors import quoted

# Plotly adds an empty style element, and then its rules through the CSS object model.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
CHALLENGE = 'Basic realm="Leadline: any user name, and your token as the password"'
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def check(request: Request, names: Collection[str]) -> None:
    """`names` are the host names that the operator gave, in lower case."""
    host = request.headers.get("Host", "").lower()
    if not _is_ours(host, names):
        raise Forbidden(f"this server is not known as {quoted(host)}; use its IP address, or give it --web-name")
    # The scheme is not compared, as a proxy may add TLS.
    if request.headers.get("Origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
        raise Forbidden("another site's page may not call this server")
    # A browser sends this type to another site only after asking leave, which is never given.
    if request.method == "POST" and request.mimetype != "application/json":
        raise UnsupportedMediaType("send JSON, with the header Content-Type: application/json")


def token(request: Request) -> str:
    """A program's bearer token, or the password from a browser's own sign-in dialog.

    A browser keeps that from scripts and, unlike a cookie, sends it to no other port.
    """
    given = request.authorization
    if given is None:
        return ""
    if given.type == "bearer":  # Werkzeug takes a token with = inside it for parameters
        return request.headers["Authorization"].partition(" ")[2].strip()
    return (given.password or "").strip() if given.type == "basic" else ""


def _is_ours(host: str, names: Collection[str]) -> bool:
    """Any site can point its own name at this server (DNS rebinding), but its pages never come from our address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or name in names or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
