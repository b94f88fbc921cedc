"""Puts the app together from its areas."""

import logging
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from flask import Flask, Response
from sqlalchemy import select

from myapp.core import migrate
from myapp.core.area import Area
from myapp.core.db import db, init_database
from myapp.core.folders import STATIC, TEMPLATES
from myapp.core.garbage import collect_garbage_rarely
from myapp.core.guards import checks_own_credentials
from myapp.core.jobs.broker import WAKER, Waker
from myapp.core.plugins import with_plugins
from myapp.core.registry import Registry
from myapp.core.settings import Settings
from myapp.core.web.errors import init_error_pages
from myapp.core.web.layout import init_layout, static_url_path
from myapp.core.web.responses import json_response
from myapp.core.web.security import init_security

AREA_PACKAGES = (
    "accounts",
    "data",
    "wiki",
    "forms",
    "billing",
    "events",
    "automations",
    "workspace",
    "assistant",
    "api",
    "oauth",
    "mcp",
    "admin",
)
# Importing these is what attaches an area's tools, pages and jobs to it.
DECLARING_MODULES = ("models", "operations", "resources", "subjects", "tasks", "views")


def create_app(
    settings: Settings | None = None, *, plugins: Sequence[Area] = (), migrated: bool = True
) -> Flask:
    """The app, on an up-to-date database unless `migrated` is false."""
    settings = settings or Settings()
    settings.prepare()
    app = Flask(
        "myapp", template_folder=TEMPLATES, static_folder=STATIC, static_url_path=static_url_path()
    )
    app.url_map.strict_slashes = False
    app.extensions.update({"monark.settings": settings, WAKER: Waker(settings)})
    init_database(app, settings)
    init_security(app, settings)
    init_layout(app)
    init_error_pages(app)
    app.add_url_rule("/healthz", view_func=healthz)
    Registry(with_plugins(app, built_in_areas(), plugins)).install(app)
    if migrated:
        with app.app_context():
            migrate.upgrade()
    return app


def create_served_app(settings: Settings | None = None) -> Flask:
    """The app for a server or a worker, which logs every tool call."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
    logging.getLogger("monark").setLevel(logging.INFO)
    app = create_app(settings)
    collect_garbage_rarely()
    return app


def built_in_areas() -> list[Area]:
    areas: list[Area] = []
    for package in AREA_PACKAGES:
        declared = vars(import_module(f"myapp.{package}.area")).values()
        areas.extend(value for value in declared if isinstance(value, Area) and value not in areas)
        for module in DECLARING_MODULES:
            if find_spec(f"myapp.{package}.{module}"):
                import_module(f"myapp.{package}.{module}")
    return areas


@checks_own_credentials
def healthz() -> Response:
    db.session.execute(select(1))
    return json_response({"status": "ok"})
