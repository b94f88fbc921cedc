"""Finding records by a value that has no index, without reading their table for each."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import select

from myapp.core.db import db
from myapp.data.types.base import Field, Stored, Targets

# Past this many, reading all of a related model's names once is quicker.
SINGLE_LOOK_UPS = 20

_CHUNK = 5000
_RECENT_VALUES = 20_000
_FIND = (
    "SELECT row, max(value = ?) AS exact FROM names WHERE field = ? AND folded = ? "
    "GROUP BY row ORDER BY exact DESC LIMIT 2"
)


def scratch_database(cache_megabytes: int = 16) -> sqlite3.Connection:
    # With no name it is a temporary file, which even a killed process leaves nothing of.
    scratch = sqlite3.connect("")
    scratch.executescript(
        f"PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-{cache_megabytes}000"
    )
    return scratch


class LookUp:
    """Rows by value, on disk."""

    def __init__(self) -> None:
        self._scratch = scratch_database()
        self._scratch.execute(
            "CREATE TABLE found (value, row, PRIMARY KEY (value, row)) WITHOUT ROWID"
        )

    def close(self) -> None:
        self._scratch.close()

    def add(self, values_and_rows: Iterable[tuple[Any, int]]) -> None:
        self._scratch.executemany("INSERT INTO found VALUES (?, ?)", values_and_rows)

    def rows_of_any(self, values: Sequence[Any]) -> list[int]:
        query = "SELECT row FROM found WHERE value = ?"
        return [row for value in values for (row,) in self._scratch.execute(query, (value,))]


class RecordFinder:
    """Finds related records by a field's values, which are read once. See `Context.rows_with`."""

    def __init__(self, *, after: int = 0) -> None:
        """It leaves the first few questions, as many as `after`, to the database."""
        self._left_to_others = after
        self._scratch: sqlite3.Connection | None = None
        # The columns that it holds. Each names its field, in whichever model.
        self._read: set[str] = set()
        self._recent: dict[tuple[str, Stored], list[int]] = {}

    def rows_with(self, targets: Targets, field: Field, stored: Stored) -> list[int] | None:
        """Those with just this value, or else those that have it in another letter case."""
        if self._left_to_others:
            self._left_to_others -= 1
            return None
        if (wanted := (field.column, stored)) not in self._recent:
            if len(self._recent) >= _RECENT_VALUES:
                self._recent.clear()
            self.read(targets, field)
            alike = self._database.execute(
                _FIND, (stored, field.column, _folded(stored))
            ).fetchall()
            self._recent[wanted] = [row for row, is_exact in alike if is_exact == alike[0][1]]
        return self._recent[wanted]

    def read(self, targets: Targets, field: Field) -> None:
        if field.column in self._read:
            return
        self.add(field, ())
        key, column = targets.table.c.id, targets.table.c[field.column]
        query = select(column, key).where(targets.visible, column.is_not(None)).order_by(key)
        last = -1
        while rows := db.session.connection().execute(query.where(key > last).limit(_CHUNK)).all():
            self.add(field, map(tuple, rows))
            last = rows[-1][1]

    def add(self, field: Field, values_and_rows: Iterable[Sequence[Any]]) -> None:
        """Records that are not stored yet. Any that are must have been read before."""
        self._read.add(field.column)
        self._recent.clear()
        rows = ((field.column, _folded(stored), stored, row) for stored, row in values_and_rows)
        self._database.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?)", rows)

    @property
    def _database(self) -> sqlite3.Connection:
        if self._scratch is None:
            self._scratch = scratch_database()
            self._scratch.execute(
                "CREATE TABLE names (field, folded, value, row, "
                "PRIMARY KEY (field, folded, value, row)) WITHOUT ROWID"
            )
        return self._scratch


def _folded(stored: Stored) -> str:
    return str(stored).casefold()
