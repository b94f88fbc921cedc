"""The database file in the hands of a program that knows none of our functions."""

import sqlite3
from contextlib import closing


def check_usable_by_other_programs(path):
    """On a copy: check, vacuum, dump and reload, and delete."""
    with (
        closing(sqlite3.connect(path)) as ours,
        closing(sqlite3.connect(":memory:", isolation_level=None)) as copy,
        closing(sqlite3.connect(":memory:")) as reloaded,
    ):
        assert ours.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        ours.backup(copy)
        copy.execute("VACUUM")
        for name in _tables(copy, "CREATE VIRTUAL TABLE"):  # Which Python cannot dump.
            copy.execute(f"DROP TABLE {name}")
        reloaded.executescript("\n".join(copy.iterdump()))
        assert reloaded.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        records = _tables(copy, "CREATE TABLE records")
        assert records
        for name in records:
            rows = f"SELECT * FROM {name} ORDER BY id"
            assert reloaded.execute(rows).fetchall() == copy.execute(rows).fetchall()
            copy.execute(f"DELETE FROM {name} WHERE id % 2 OR version > 0")
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def _tables(connection, start):
    listing = (
        "SELECT name FROM sqlite_master WHERE type = 'table' AND replace(sql, '\"', '') LIKE ?"
    )
    return [name for (name,) in connection.execute(listing, [f"{start}%"])]
