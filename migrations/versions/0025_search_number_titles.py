"""Add the titles that are numbers or times to their records' search terms."""

# ruff: noqa: S608 (the names of tables and columns are made from numbers)

import json
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

from myapp.core.search.terms import index_terms
from myapp.core.util.money import from_units

revision = "0025"
down_revision = "0024"

_TITLES = """
    SELECT model.id, model.generation, field.id, field.type, CAST(field.options AS TEXT)
    FROM data_models model JOIN data_fields field ON field.id = model.title_field_id
    WHERE field.type IN ('integer', 'decimal', 'number', 'datetime')
"""


def upgrade() -> None:
    connection = op.get_bind()
    tables = set(sa.inspect(connection).get_table_names())
    for model_id, generation, field_id, kind, options in connection.execute(sa.text(_TITLES)).all():
        name = f"records_{model_id}_g{generation}" if generation else f"records_{model_id}"
        _add_titles(connection, name, f"f{field_id}", kind, json.loads(options))
        if f"{name}_search" in tables:  # Only on SQLite, and not yet during a restore.
            op.execute(f"INSERT INTO {name}_search ({name}_search) VALUES ('delete-all')")
            op.execute(
                f"INSERT INTO {name}_search (rowid, terms, personal_terms) "
                f"SELECT id, terms, personal_terms FROM {name}"
            )


def _add_titles(
    connection: sa.Connection, table: str, column: str, kind: str, options: dict[str, Any]
) -> None:
    reading = sa.text(
        f"SELECT id, {column}, terms FROM {table} "
        f"WHERE id > :after AND {column} IS NOT NULL ORDER BY id LIMIT 2000"
    )
    writing = sa.text(f"UPDATE {table} SET terms = :terms WHERE id = :id")
    after = -1
    while rows := connection.execute(reading, {"after": after}).all():
        changes = [
            {"id": number, "terms": _with(terms, _title(stored, kind, options))}
            for number, stored, terms in rows
        ]
        connection.execute(writing, changes)
        after = rows[-1].id


def _with(terms: str, title: str) -> str:
    return "".join(f" {term}" for term in dict.fromkeys((index_terms(title) + terms).split()))


def _title(stored: Any, kind: str, options: dict[str, Any]) -> str:
    if kind == "datetime":
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=stored)
        return moment.isoformat().replace("+00:00", "Z")
    return str(from_units(stored, options["decimals"]) if kind == "decimal" else stored)
