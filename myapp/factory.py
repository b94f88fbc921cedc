"""Puts the app together from its areas."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from flask import Flask, template_rendered

from myapp.core.area import Area
from myapp.core.audit.logs import start_logging
from myapp.core.cluster import join_workspace
from myapp.core.db import init_database, migrate
from myapp.core.db.request_lock import one_at_a_time
from myapp.core.jobs.broker import WAKER, Waker
from myapp.core.plugins import with_plugins
from myapp.core.registry import Registry
from myapp.core.settings import Settings
from myapp.core.util.folders import STATIC, TEMPLATES
from myapp.core.util.garbage import collect_garbage_rarely
from myapp.core.web.application import Application
from myapp.core.web.errors import init_error_pages
from myapp.core.web.layout import init_layout, static_url_path
from myapp.core.web.security import init_security
from myapp.core.web.templates import compile_templates_in_background
from myapp.core.web.visits import observed
from myapp.monitoring.counting import count
from myapp.monitoring.presence import Role, start_reporting

AREA_PACKAGES = (
    "accounts",
    "inbox",
    "data",
    "wiki",
    "forms",
    "billing",
    "events",
    "analysis",
    "comments",
    "changes",
    "automations",
    "workspace",
    "live",
    "assistant",
    "api",
    "oauth",
    "mcp",
    "admin",
    "monitoring",
)
# Importing these is what attaches an area's tools and jobs to it, as `views` does its pages.
DECLARING_MODULES = ("models", "operations", "resources", "subjects", "tasks")


def create_app(
    settings: Settings | None = None,
    *,
    plugins: Sequence[Area] = (),
    migrated: bool = True,
    views: bool = True,
) -> Flask:
    """The app, on an up-to-date database unless `migrated` is false.

    Commands and workers answer no requests, and start sooner and smaller without `views`.
    """
    settings = settings or Settings()
    settings.prepare()
    app = Application(
        "myapp", template_folder=TEMPLATES, static_folder=STATIC, static_url_path=static_url_path()
    )
    app.url_map.strict_slashes = False
    app.extensions.update({"monark.settings": settings, WAKER: Waker(settings)})
    init_database(app, settings)
    init_security(app, settings)
    init_layout(app)
    init_error_pages(app)
    Registry(with_plugins(app, built_in_areas(views=views), plugins)).install(app)
    is_sqlite = settings.database.get_backend_name() == "sqlite"
    served = one_at_a_time(app.wsgi_app) if is_sqlite else app.wsgi_app
    app.wsgi_app = observed(served)  # type: ignore[method-assign, assignment]
    if migrated:
        with app.app_context():
            migrate.upgrade()
    return app


def create_served_app(role: Role = "web", settings: Settings | None = None) -> Flask:
    """The app for a server or a worker, which keeps a log and reports that it is running."""
    settings = settings or Settings()
    start_logging(settings.log_format, [count] if settings.metrics_token else [])
    app = create_app(settings, views=role == "web")
    with app.app_context():
        join_workspace()
    start_reporting(app, role)
    if role == "web":
        _compile_templates_after_the_first_page(app)
    collect_garbage_rarely()
    return app


def _compile_templates_after_the_first_page(app: Flask) -> None:
    """They take 6 MB, which a process that only agents use can do without."""

    def start(_sender: Flask, **_page: object) -> None:
        template_rendered.disconnect(start)
        compile_templates_in_background(app)

    template_rendered.connect(start, app, weak=False)


def built_in_areas(*, views: bool = True) -> list[Area]:
    areas: list[Area] = []
    for package in AREA_PACKAGES:
        declared = vars(import_module(f"myapp.{package}.area")).values()
        areas.extend(value for value in declared if isinstance(value, Area) and value not in areas)
        for module in (*DECLARING_MODULES, "views") if views else DECLARING_MODULES:
            if find_spec(f"myapp.{package}.{module}"):
                import_module(f"myapp.{package}.{module}")
    return areas
