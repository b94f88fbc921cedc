"""What every template can use: the actor, the sidebar, and values in the viewer's formats."""

import hashlib
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import urlencode

from flask import Flask, has_request_context, request
from flask_bootstrap import Bootstrap5
from jinja2 import StrictUndefined
from markupsafe import Markup

from myapp.core.navigation import place_of
from myapp.core.preferences import ORGANIZATION_NAME
from myapp.core.registry import registry
from myapp.core.search.ranking import highlighted
from myapp.core.util import clock
from myapp.core.util.diffs import line_diff
from myapp.core.util.folders import STATIC
from myapp.core.util.formats import Formats
from myapp.core.util.markdown import render_markdown
from myapp.core.util.wording import argument_label, for_people
from myapp.core.web.session import current_actor
from myapp.core.web.urls import app_path


@cache
def static_url_path() -> str:
    """A path that changes with the files, so that browsers can keep them, imports included."""
    contents = hashlib.sha256()
    for path in sorted(STATIC.rglob("*.*")):
        contents.update(path.read_bytes())
    return f"/static/{contents.hexdigest()[:10]}"


def init_layout(app: Flask) -> None:
    app.config["BOOTSTRAP_SERVE_LOCAL"] = True
    Bootstrap5(app)
    app.jinja_env.undefined = StrictUndefined
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(
        app_path=app_path,
        organization_name=ORGANIZATION_NAME.get,
        destinations=lambda actor: registry().destinations_for(actor),
        current_destination=lambda places: place_of(request.path, places),
        slot=_slot,
        with_query=_with_query,
        line_diff=line_diff,
        viewer_formats=viewer_formats,
    )
    app.jinja_env.filters.update(
        day=lambda day: viewer_formats().day(day),
        moment=_moment,
        ago=_ago,
        money=lambda minor, currency: viewer_formats().money(minor, currency),
        number=lambda value: viewer_formats().number(value),
        initials=_initials,
        markdown=render_markdown,
        highlighted=highlighted,
        for_people=for_people,
        argument_label=argument_label,
    )
    app.context_processor(_viewer)


def viewer_formats() -> Formats:
    return current_actor().formats if has_request_context() else Formats()


def _viewer() -> dict[str, Any]:
    return {"actor": current_actor()} if has_request_context() else {}


def _slot(name: Any) -> list[str]:
    return [area.slots[name] for area in registry().areas.values() if name in area.slots]


def _with_query(**changes: object) -> str:
    """This page's address with some query arguments replaced, or removed where they are None."""
    kept = [pair for pair in request.args.items(multi=True) if pair[0] not in changes]
    query = urlencode(
        kept + [(name, str(value)) for name, value in changes.items() if value is not None]
    )
    return request.script_root + request.path + (f"?{query}" if query else "")


def _moment(moment: datetime) -> Markup:
    shown = viewer_formats().moment(moment)
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), shown)


def _ago(moment: datetime) -> Markup:
    exact = viewer_formats().moment(moment)
    minutes = int((clock.now() - moment).total_seconds() // 60)
    if not 0 <= minutes < 7 * 24 * 60:
        shown = viewer_formats().day(viewer_formats().local(moment))
    elif minutes >= 24 * 60:
        shown = f"{minutes // (24 * 60)} d ago"
    elif minutes >= 60:
        shown = f"{minutes // 60} h ago"
    else:
        shown = f"{minutes} min ago" if minutes else "just now"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        moment.isoformat(), exact, shown
    )


def _initials(name: str) -> str:
    return "".join(word[0] for word in name.split()[:2]).upper()
