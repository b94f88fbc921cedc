"""Tells trouble with what Monark runs on from a fault in Monark: the first passes by itself."""

import errno
import logging
import select
from typing import Any

from sqlalchemy import exc

from myapp.core.errors import DatabaseAway, DatabaseBusy, DiskFull, Outage

log = logging.getLogger(__name__)

# PostgreSQL: serialization failure, deadlock, and too long a wait for a lock.
_LOST_RACE = ("40001", "40P01", "55P03")
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100")
# PostgreSQL: no connection, out of resources, shutting down, a failing disk, and now a standby.
_AWAY = ("08", "53", "57P", "58", "25006", "SQLITE_IOERR", "SQLITE_CANTOPEN")

# libpq would wait for minutes on a machine that has gone without closing its connections.
POSTGRES_PATIENCE = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 5,
    "tcp_user_timeout": 20_000,
}


def outage_behind(error: BaseException | None) -> Outage | None:
    """The refusal that an error amounts to, or None where it is no outage."""
    while error:
        if isinstance(error, Outage):
            return error
        if kind := _kind_of(error):
            log.warning("%s: %s", kind.__name__, " ".join(str(error).split()))
            return kind()
        # Rolling back after an outage often fails in a way of its own, which hides the first error.
        is_from_database = _package_of(error) in ("sqlalchemy", "sqlite3", "psycopg")
        error = (error.__cause__ or error.__context__) if is_from_database else None
    return None


def _kind_of(error: BaseException) -> type[Outage] | None:
    if isinstance(error, exc.TimeoutError):  # Every connection of the pool stayed taken.
        return DatabaseBusy
    if isinstance(error, OSError):
        return DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT) else None
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)
    if code is None:  # As from psycopg, where no server has answered.
        is_silence = type(error).__name__ in ("OperationalError", "ConnectionTimeout")
        return DatabaseAway if is_silence and _package_of(error) == "psycopg" else None
    # PostgreSQL gives up when its log has no room, perhaps with this very commit written.
    if hasattr(error, "diag") and error.diag.severity_nonlocalized == "PANIC":
        return DatabaseAway
    if code in _LOST_RACE:
        return DatabaseBusy
    return DiskFull if code in _NO_ROOM else DatabaseAway if code.startswith(_AWAY) else None


def _package_of(error: BaseException) -> str:
    """By name, so that a SQLite install never imports psycopg."""
    return type(error).__module__.partition(".")[0]


def refuse_closed(connection: Any, *_checkout: object) -> None:
    """Have the pool replace a connection that PostgreSQL closed while it lay there.

    An idle connection has nothing to read but that news, so this needs no round trip.
    """
    if not connection.closed:
        waiting = select.poll()
        waiting.register(connection.fileno(), select.POLLIN)
        if not waiting.poll(0):
            return
    raise exc.DisconnectionError
