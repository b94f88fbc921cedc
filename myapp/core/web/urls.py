"""Addresses of this app, as the outside world sees them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import urlsplit

from flask import has_request_context, request

from myapp.core.preferences import Preference
from myapp.core.settings import settings

# Where `monark serve` last listened: the best guess for links when no base URL is set.
SERVED_AT = Preference("server.address", "http://127.0.0.1:8000")

_for_others = ContextVar("links_for_others", default=False)


def trusted_base_url() -> str:
    """For links sent to someone else. It never comes from a request's Host header."""
    return settings().base_url or SERVED_AT.get()


def base_url() -> str:
    """For links given back to the caller. It has no trailing slash."""
    if not settings().base_url and has_request_context() and not _for_others.get():
        current = request._get_current_object()  # type: ignore[attr-defined]
        return f"{current.scheme}://{current.host}{current.root_path}"
    return trusted_base_url()


@contextmanager
def links_for_others() -> Iterator[None]:
    """For a part of a request whose results go to other people, such as an automation's payload."""
    earlier = _for_others.set(True)
    try:
        yield
    finally:
        _for_others.reset(earlier)


def absolute_url(path: str) -> str:
    return base_url() + path


def app_path(path: str) -> str:
    """A path of this app as a browser must ask for it, behind a prefix too."""
    return urlsplit(settings().base_url).path + path


def is_local_path(target: str) -> bool:
    """Whether a browser sent to `target` stays on this host."""
    # Browsers read a backslash as a slash, and drop tabs and line breaks.
    tricks = "\\" in target or any(ord(character) < 0x20 for character in target)
    return target.startswith("/") and not target.startswith("//") and not tricks


def next_path() -> str | None:
    """Where the request's `next` asks to go, if that is one of our own pages."""
    target = request.values.get("next", "")
    return target if is_local_path(target) else None
