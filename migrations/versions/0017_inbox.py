"""Let a notification come from any area, and say what it is about."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.alter_column("notifications", "run_id", new_column_name="source_id")
    op.add_column("notifications", sa.Column("about", sa.Text(), server_default="", nullable=False))
    op.create_index("ix_notifications_source_id", "notifications", ["source_id"])
