"""The rules for addresses: where a code may be sent, and what a token is for."""

import re
from urllib.parse import SplitResult, urlsplit

from myapp.core.errors import quoted
from myapp.core.settings import settings
from myapp.core.web.urls import absolute_url

MAX_ADDRESS_LENGTH = 1000
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")

# Only what RFC 3986 allows, less fragments, so that a browser reads the same host as we do.
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:[A-Za-z0-9._~:/?\[\]@!$&'()*+,;=%-]+")
# Schemes that a browser handles itself, or that only wrap a web address.
_NOT_AN_APPS = re.compile(
    "javascript|vbscript|data|blob|file|filesystem|about|view-source|jar|ftp|wss?|mailto|intent|"
    r"microsoft-edge|googlechromes?|web\+.*|.+https?"
)


def _split(address: str) -> SplitResult | None:
    """None for anything that is malformed, or that has a fragment or a user name."""
    if len(address) > MAX_ADDRESS_LENGTH or not _ADDRESS.fullmatch(address):
        return None
    try:
        parts = urlsplit(address)
        _ = parts.port
    except ValueError:
        return None
    is_web = parts.scheme in ("http", "https")
    if "@" in parts.netloc or "%" in parts.netloc or (is_web and not parts.hostname):
        return None
    return parts


def is_secure(address: str) -> bool:
    """HTTPS, or HTTP that never leaves the machine."""
    parts = _split(address)
    return parts is not None and (parts.scheme == "https" or is_loopback(address))


def checked_redirect_uri(uri: str) -> str:
    parts = _split(uri)
    if parts is None:
        raise ValueError(f"{quoted(uri)} must be a whole address, with no # part and no user name")
    if _NOT_AN_APPS.fullmatch(parts.scheme) or (parts.scheme == "http" and not is_loopback(uri)):
        raise ValueError(f"{quoted(uri)} must use https, http on localhost, or an app's own scheme")
    return uri


def redirect_matches(registered: str, requested: str) -> bool:
    """Exactly, except that an app on this machine listens on whichever port is free."""
    ours, theirs = _split(registered), _split(requested)
    if ours and theirs and is_loopback(registered):
        return _without_port(ours) == _without_port(theirs)
    return registered == requested


def _without_port(parts: SplitResult) -> tuple[object, ...]:
    return parts.scheme, parts.hostname, parts.path or "/", parts.query


def is_loopback(address: str) -> bool:
    parts = urlsplit(address)
    return parts.scheme in ("http", "https") and parts.hostname in LOOPBACK_HOSTS


def is_on_device(redirect_uri: str) -> bool:
    """Whether it leads to a program on the user's own device, not to a web site."""
    return urlsplit(redirect_uri).scheme != "https" or is_loopback(redirect_uri)


def place_of(address: str) -> str:
    """The part of an address that says who gets what is sent there."""
    parts = urlsplit(address)
    if parts.scheme in ("http", "https"):
        return parts.netloc
    return f"{parts.scheme}://{parts.netloc}" if parts.netloc else f"{parts.scheme}:"


def is_document_address(client_id: str) -> bool:
    parts = _split(client_id)
    if parts is None or parts.scheme != "https":
        return False
    return len(parts.path) > 1 and not {".", ".."} & set(parts.path.split("/"))


def endpoint_url() -> str:
    """The MCP endpoint, which is the one resource that tokens are issued for."""
    return absolute_url(settings().mcp_route)


def is_our_resource(resource: str) -> bool:
    ours = endpoint_url()
    return resource == ours or _canonical(resource) == (_canonical(ours) or ours)


def _canonical(address: str) -> tuple[object, ...] | None:
    if (parts := _split(address)) is None:
        return None
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    return parts.scheme, parts.hostname, port, parts.path.rstrip("/"), parts.query
