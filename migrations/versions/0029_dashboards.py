"""Add dashboards, and what a stored answer in SQL could reach."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    op.create_table(
        "dashboards",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column(
            "owner_id", sa.Text(), sa.ForeignKey("users.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("range", sa.Text(), nullable=False),
        sa.Column("version", RowNumber, nullable=False),
    )
    op.create_table(
        "dashboard_tiles",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column(
            "dashboard_id",
            sa.Text(),
            sa.ForeignKey("dashboards.id", ondelete="CASCADE"),
            nullable=False,
        ),
        sa.Column("position", RowNumber, nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("width", sa.Text(), nullable=False),
        sa.Column("definition", Json, nullable=False),
        sa.Column("author_id", sa.Text(), nullable=False),
        sa.Column("warning", sa.Text()),
    )
    op.create_index("ix_dashboard_tiles_dashboard_id", "dashboard_tiles", ["dashboard_id"])
    op.add_column("chat_calls", sa.Column("access_marks", Json))
