"""Let an import write its pages out of sight."""

import sqlalchemy as sa
from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    op.add_column("wiki_pages", sa.Column("staged_by", sa.Text()))
    staged = sa.text("staged_by IS NOT NULL")
    op.create_index(
        op.f("ix_wiki_pages_staged_by_position"),
        "wiki_pages",
        ["staged_by", "position"],
        sqlite_where=staged,
        postgresql_where=staged,
    )
