"""Stored sort keys, the use of automatic indexes, and the personal mark of archived copies."""

import json
import re

import sqlalchemy as sa
from alembic import op

from myapp.core.db import RowNumber, UtcDateTime
from myapp.data.types.alphabet import fill_sort_keys

revision = "0028"
down_revision = "0027"

_KEYED_FIELDS = sa.text(
    "SELECT id FROM data_fields WHERE model_id = :model AND NOT archived "
    "AND type IN ('text', 'select', 'email', 'phone', 'url')"
)
_TEXT_INDEXES = sa.text(
    "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql LIKE '%translate(%'"
)
_OLD_KEY = re.compile(r"CASE WHEN \(length\(CAST\((f\d+) AS BLOB\)\).* END")


def upgrade() -> None:
    op.create_table(
        "data_index_uses",
        sa.Column("model_id", RowNumber, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("used_at", UtcDateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["data_models.id"],
            name=op.f("fk_data_index_uses_model_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("model_id", "name", name=op.f("pk_data_index_uses")),
    )
    _store_sort_keys()
    _mark_archived_copies()


def _store_sort_keys() -> None:
    connection = op.get_bind()
    indexes = connection.execute(_TEXT_INDEXES).all() if connection.dialect.name == "sqlite" else []
    for name, _ in indexes:
        op.drop_index(name)
    in_use = set()
    for model, generation in connection.execute(
        sa.text("SELECT id, generation FROM data_models")
    ).all():
        in_use.add(table := f"records_{model}_g{generation}" if generation else f"records_{model}")
        op.add_column(table, sa.Column("sort_keys", sa.Text()))
        fields = connection.scalars(_KEYED_FIELDS, {"model": model}).all()
        fill_sort_keys(table, [f"f{field}" for field in fields])
    for name, sql in indexes:
        new = _OLD_KEY.sub(r"coalesce(json_extract(sort_keys, '$.\1'), lower(\1))", sql)
        if name.partition("_auto_")[0] in in_use and "translate(" not in new:
            connection.exec_driver_sql(new)


def _mark_archived_copies() -> None:
    """A change of type left a copy of the values, which a later personal mark did not reach."""
    connection = op.get_bind()
    entries = "SELECT CAST(before AS TEXT) FROM activity WHERE action = 'field.converted'"
    pairs = [
        {int(column[1:]) for column in (json.loads(before or "{}") or {}).get("columns", ())}
        for before in connection.scalars(sa.text(entries))
    ]
    personal = set(connection.scalars(sa.text("SELECT id FROM data_fields WHERE personal")))
    while more := set().union(*(pair for pair in pairs if pair & personal)) - personal:
        personal |= more
    fields = sa.table(
        "data_fields", sa.column("id"), sa.column("personal"), sa.column("archived", sa.Boolean)
    )
    connection.execute(
        sa.update(fields).where(fields.c.archived, fields.c.id.in_(personal)).values(personal=True)
    )
