"""Where an agent may offer to send someone."""

import re
from urllib.parse import unquote

from myapp.core.errors import choices
from myapp.core.web.urls import is_local_path

SECTIONS = (
    "/calendar",
    "/kanban",
    "/data",
    "/wiki",
    "/automation",
    "/admin",
    "/account",
    "/forms",
    "/events",
    "/inbox",
    "/dashboards",
    "/query",
)
NAVIGABLE = f"/ or a path under {choices(SECTIONS)}"


def is_navigable(url: str) -> bool:
    """Whether a browser sent to `url` ends in one of the sections, or on the home page."""
    path = re.split("[?#]", url, maxsplit=1)[0]
    # Browsers resolve `..` and `%2e%2e`, and some proxies decode `%2f` before they do the same.
    decoded = unquote(path)
    steps_around = "//" in decoded or any(
        part.strip() in (".", "..") for part in decoded.split("/")
    )
    if steps_around or not (is_local_path(url) and is_local_path(decoded)):
        return False
    return path == "/" or f"/{path.split('/')[1]}" in SECTIONS
