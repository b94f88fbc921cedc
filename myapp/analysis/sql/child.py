"""The child process. It has no database credentials and no secret key, and answers its parent in JSON."""

import os
import resource
import signal
import sys
import threading
import time
from dataclasses import asdict
from multiprocessing.connection import Connection
from typing import Any

import duckdb

from myapp.analysis.sql.database import Column, Database
from myapp.analysis.sql.limits import MAX_CACHED_BYTES, MAX_MEMORY_BYTES, OUT_OF_MEMORY
from myapp.analysis.sql.outline import Refused, outline_of
from myapp.analysis.sql.results import page_of
from myapp.core.util import codec

_MAX_DATABASES = 8
# Python and DuckDB themselves.
_OWN_BYTES = 200 * 10**6
# Enough for a median or a percentile to be exact.
_SPARE_PLACES = 2
_ENGINE_FAULT = "The SQL engine met a fault of its own in this statement. Write it another way."


class Server:
    """Each public method is a request."""

    def __init__(self, parent: Connection) -> None:
        self._parent = parent
        # By caller, least recently used first.
        self._databases: dict[str, Database] = {}

    @property
    def _database(self) -> Database:
        return next(reversed(self._databases.values()))

    def open(self, caller: str, timezone: str) -> None:
        """Turn to a caller's own database."""
        is_known = caller in self._databases
        self._databases[caller] = self._databases.pop(caller) if is_known else Database(timezone)
        *others, _ = self._databases
        while others and (
            len(others) >= _MAX_DATABASES
            or sum(self._databases[other].bytes_used() for other in others) > MAX_CACHED_BYTES
        ):
            self._databases.pop(others.pop(0)).connection.close()

    def discard(self) -> None:
        """Forget the present caller's database."""
        self._databases.popitem()

    def outline(self, sql: str) -> dict[str, Any]:
        tree = self._database.run("SELECT json_serialize_sql(?)", [sql])[0][0]
        return asdict(outline_of(codec.loads(tree), sql))

    def loaded(self, tables: list[str]) -> dict[str, Any]:
        if self._database.bytes_used() > MAX_CACHED_BYTES:
            self._database.keep_only(tables)
        return self._database.loaded(tables)

    def create(self, table: str, columns: list[dict[str, Any]]) -> None:
        self._database.create(table, [Column(**column) for column in columns])

    def remove(self, table: str, rows: list[int]) -> None:
        self._database.remove(table, rows)

    def append(self, table: str, count: int) -> None:
        """That many JSON arrays follow, each as a message of its own."""
        self._database.append(table, [self._parent.recv_bytes().decode() for _ in range(count)])

    def finish(self, table: str, version: object) -> None:
        self._database.finish(table, version)

    def run(
        self,
        sql: str,
        parameters: list[object],
        *,
        columns: dict[str, list[str]],
        interpolates: bool,
        key: str,
        may_reuse: bool,
        page: list[int],
    ) -> dict[str, Any]:
        database = self._database
        if not (may_reuse and (result := database.cached_result(key))):
            for table, names in columns.items():
                database.show(table, names, spare_places=_SPARE_PLACES * interpolates)
            result = database.store_result(key, sql, parameters)
        return page_of(database, result, *page)


def _answer(server: Server, request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": getattr(server, request["do"])(**request["with"])}
    except Refused as error:
        return {"error": "refused", "message": str(error)}
    except RecursionError:
        return {"error": "refused", "message": "This is nested too deeply."}
    except (duckdb.OutOfMemoryException, MemoryError):
        os._exit(OUT_OF_MEMORY)
    except (duckdb.InternalException, duckdb.FatalException):
        server.discard()  # After a fault of its own, DuckDB refuses every later statement.
        return {"error": "statement", "message": _ENGINE_FAULT}
    except (duckdb.Error, OverflowError, ValueError) as error:
        if request["do"] not in (
            "outline",
            "run",
        ):  # A fault of ours. Its message may hold a value.
            sys.exit(f"The SQL engine met {type(error).__name__} in {request['do']}.")
        kind = "name" if isinstance(error, duckdb.BinderException) else "statement"
        # The quoted line would be that of our own wrapping.
        return {"error": kind, "message": str(error).partition("\n\nLINE ")[0][:2000]}


def _watch(parent: int, busy: threading.Event) -> None:
    """DuckDB's own limit leaves out some of what it allocates, such as long strings and lists."""
    unit = 1 if sys.platform == "darwin" else 1024
    limit = MAX_MEMORY_BYTES + MAX_CACHED_BYTES + _OWN_BYTES
    while busy.wait():
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit > limit:
            os._exit(OUT_OF_MEMORY)
        if os.getppid() != parent:
            os._exit(0)
        time.sleep(0.02)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Its parent decides when it ends.
    os.nice(5)
    parent, busy = Connection(int(sys.argv[1])), threading.Event()
    threading.Thread(target=_watch, args=(os.getppid(), busy), daemon=True).start()
    server = Server(parent)
    try:
        while request := codec.loads(parent.recv_bytes()):
            busy.set()
            parent.send_bytes(codec.dump_bytes(_answer(server, request)))
            busy.clear()
    except (EOFError, OSError):
        os._exit(0)


if __name__ == "__main__":
    main()
