"""Let tokens and grants ask first, or be paused. Existing ones go on writing directly."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber, UtcDateTime

revision = "0039"
down_revision = "0038"


def upgrade() -> None:
    for table in ("api_tokens", "oauth_grants"):
        op.add_column(table, sa.Column("mode", sa.Text, nullable=False, server_default="direct"))
        op.add_column(
            table, sa.Column("paused", sa.Boolean, nullable=False, server_default=sa.false())
        )
    op.add_column("idempotent_answers", sa.Column("status", RowNumber))
    op.add_column("undone_changes", sa.Column("undone_by", sa.Text))
    op.create_index("ix_undone_changes_undone_by", "undone_changes", ["undone_by"])
    op.create_table(
        "proposed_changes",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column(
            "user_id", sa.Text, sa.ForeignKey("users.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("asker", sa.Text, nullable=False),
        sa.Column("client", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("created_at", UtcDateTime, nullable=False),
        sa.Column("shown", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("calls", sa.Text, nullable=False),
        sa.Column("about", sa.Text, nullable=False),
        sa.Column("writes", Json, nullable=False),
    )
    op.create_index(
        "ix_proposed_changes_user_id_status_asker",
        "proposed_changes",
        ["user_id", "status", "asker"],
    )
    op.create_table(
        "connection_reads",
        sa.Column("credential", sa.Text, primary_key=True),
        sa.Column("label", sa.Text, primary_key=True),
        sa.Column("model_id", RowNumber, primary_key=True),
        sa.Column("at", UtcDateTime, nullable=False),
    )
