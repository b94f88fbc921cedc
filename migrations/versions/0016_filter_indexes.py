"""Index runs by status, and a user's activity by channel."""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.drop_index("ix_activity_user_id_id", "activity")
    op.create_index("ix_activity_user_id_id_channel", "activity", ["user_id", "id", "channel"])
    op.create_index(
        "ix_automation_runs_automation_id_status_id",
        "automation_runs",
        ["automation_id", "status", "id"],
    )
