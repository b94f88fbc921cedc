"""Finding records by a value that has no index, without reading their table for each."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import select

from myapp.core.db import db
from myapp.data.types.base import Context, Field, Targets, parse_value

_CHUNK = 5000
_RECENT_TITLES = 20_000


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


class Titles:
    """The titles of one related model. They are read once, when the first is asked for."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._scratch: sqlite3.Connection | None = None
        self._recent: dict[str, list[int]] = {}

    def rows_called(self, targets: Targets, text: str) -> list[int]:
        """Those with just this title, or else those that have it in another letter case."""
        if targets.title and text not in self._recent:
            if len(self._recent) >= _RECENT_TITLES:
                self._recent.clear()
            self._recent[text] = self._look_up(targets, targets.title, text)
        return self._recent.get(text, [])

    def _look_up(self, targets: Targets, title: Field, text: str) -> list[int]:
        stored = parse_value(title, text, self._context)
        scratch = self._scratch = self._scratch or _read_titles(targets, title)
        alike = scratch.execute(
            "SELECT row, title = ? AS exact FROM titles WHERE folded = ? ORDER BY exact DESC LIMIT 2",
            (stored, str(stored).casefold()),
        ).fetchall()
        return [row for row, is_exact in alike if is_exact == alike[0][1]]


def _read_titles(targets: Targets, title: Field) -> sqlite3.Connection:
    scratch, key, column = scratch_database(), targets.table.c.id, targets.table.c[title.column]
    scratch.execute("CREATE TABLE titles (folded, title, row)")
    query = select(key, column).where(targets.visible, column.is_not(None)).order_by(key)
    last = -1
    while rows := db.session.connection().execute(query.where(key > last).limit(_CHUNK)).all():
        titles = ((str(stored).casefold(), stored, row) for row, stored in rows)
        scratch.executemany("INSERT INTO titles VALUES (?, ?, ?)", titles)
        last = rows[-1][0]
    scratch.execute("CREATE INDEX by_title ON titles (folded)")
    return scratch
