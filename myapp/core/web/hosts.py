"""Which `Host` headers are answered.

Any other is forged, or is a stranger's domain that was pointed at this machine so that their page
can read ours (DNS rebinding).
"""

import re
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Response

from myapp.core.web.urls import trusted_base_url

# Probes use whatever name they like, and their answers hold no link.
_PROBES = ("/healthz", "/readyz", "/metrics")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]{1,253}))(?::[0-9]{1,5})?")

_WITHOUT_BASE_URL = (
    "Monark does not answer at this host name. Set MONARK_BASE_URL to the address that people use."
)
_WITH_BASE_URL = (
    "Monark answers only at the address in MONARK_BASE_URL. A proxy must pass on the Host header."
)


def refusal_of(host: str, path: str, base_url: str) -> Response | None:
    if _is_trusted(host, base_url) or path in _PROBES or _is_served_name(host):
        return None
    return Response(_WITH_BASE_URL if base_url else _WITHOUT_BASE_URL, 400, mimetype="text/plain")


@lru_cache(maxsize=64)
def _is_trusted(host: str, base_url: str) -> bool:
    """Links are made from the base URL where there is one, and else from this very header."""
    name = _name_in(host)
    if name is None:
        return not host  # HTTP/1.0 may send none.
    with suppress(ValueError):
        return not ip_address(name).is_global or bool(base_url)
    if name == "localhost":
        return True
    # Nobody can register a name without a dot, such as that of a container or an nginx upstream.
    return bool(base_url) and ("." not in name or name == _name_of(base_url))


def _is_served_name(host: str) -> bool:
    """What `monark serve --host` was given."""
    return _name_in(host) == _name_of(trusted_base_url())


def _name_in(host: str) -> str | None:
    match = _HOST.fullmatch(host.lower())
    return (match[1] or match[2]) if match else None


def _name_of(url: str) -> str:
    return (urlsplit(url).hostname or "").encode("idna").decode()
