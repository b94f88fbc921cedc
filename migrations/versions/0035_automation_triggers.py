"""Triggers on filters and dates, signed webhooks, and questions in the Inbox."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import RowNumber

revision = "0035"
down_revision = "0034"


def upgrade() -> None:
    op.add_column("automations", sa.Column("signing_secret", sa.Text))
    op.add_column("automations", sa.Column("swept_through", sa.Text))
    op.add_column("automation_runs", sa.Column("delivery", sa.Text))
    op.add_column("notifications", sa.Column("answer_path", sa.Text))
    has_one = sa.text("delivery IS NOT NULL")
    op.create_index(
        "ix_automation_runs_automation_id_delivery",
        "automation_runs",
        ["automation_id", "delivery"],
        sqlite_where=has_one,
        postgresql_where=has_one,
    )
    automation = sa.ForeignKey("automations.id", ondelete="CASCADE")
    op.create_table(
        "automation_matches",
        sa.Column("automation_id", sa.Text, automation, primary_key=True),
        sa.Column("row", RowNumber, primary_key=True, autoincrement=False),
    )
