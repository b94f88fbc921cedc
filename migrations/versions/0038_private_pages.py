"""Let a wiki page be limited to some roles and people."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json

revision = "0038"
down_revision = "0037"


def upgrade() -> None:
    op.add_column("wiki_pages", sa.Column("access", Json))
    op.add_column("wiki_pages", sa.Column("limited_by", sa.Text()))
    limited = sa.text("access IS NOT NULL")
    op.create_index(
        op.f("ix_wiki_pages_id"),
        "wiki_pages",
        ["id"],
        sqlite_where=limited,
        postgresql_where=limited,
    )
