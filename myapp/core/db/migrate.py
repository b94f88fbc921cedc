"""Brings the database up to this version's schema."""

import re
from typing import TYPE_CHECKING, Literal

from sqlalchemy import inspect, text

from myapp.core.db import Json, RowNumber, UtcDateTime, db
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict
from myapp.core.util.folders import MIGRATIONS

if TYPE_CHECKING:
    from alembic.config import Config

# Made at run time, so no model declares them: record tables and search indexes.
_UNDECLARED = re.compile(r"records_\d+|.*_search")


def known_revisions() -> list[str]:
    """The newest first. They are numbered in order, and each file's name starts with its number."""
    return sorted((path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py")), reverse=True)


def current_revision() -> str | None:
    connection = db.session.connection()
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def known_revision() -> str | None:
    """The current one, unless a newer Monark made it."""
    if (current := current_revision()) and current not in known_revisions():
        raise Conflict("This database was last used by a newer Monark. Upgrade Monark to open it.")
    return current


def upgrade(target: str | None = None) -> None:
    """Migrate in one transaction. Processes that start together take turns."""
    target = target or known_revisions()[0]
    if known_revision() == target:
        return
    from alembic import command  # It takes 8 MB, and most starts have nothing to migrate.

    config = _config()
    with transaction():
        lock("migrations")
        config.attributes["connection"] = db.session.connection()
        command.upgrade(config, target)


def write_revision(message: str) -> None:
    """Draft a migration from the difference between the models and the database."""
    from alembic import command

    config = _config()
    config.attributes["connection"] = db.session.connection()
    number = len(known_revisions()) + 1
    command.revision(config, message, autogenerate=True, rev_id=f"{number:04}")


def is_declared(name: str | None, kind: str, _parents: object) -> bool:
    return not (kind in ("table", "index") and _UNDECLARED.match(name or ""))


def render_type(kind: str, item: object, _context: object) -> str | Literal[False]:
    """Name our own column types in a drafted migration."""
    if kind == "type":
        for name, ours in (("Json", Json), ("RowNumber", RowNumber)):
            if type(item) is type(ours):
                return name
        if isinstance(item, UtcDateTime):
            return "UtcDateTime()"
    return False


def _config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
