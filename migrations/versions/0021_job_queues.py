"""Give each job a queue, and the command that it comes from."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.drop_index("ix_jobs_brief_due_at", "jobs")
    op.add_column("jobs", sa.Column("queue", sa.Text()))
    op.execute("UPDATE jobs SET queue = kind")
    with op.batch_alter_table("jobs") as jobs:
        jobs.drop_column("brief")
        jobs.alter_column("queue", nullable=False)
        jobs.add_column(sa.Column("origin", sa.Text()))
    for columns, rows in (
        (["queue", "due_at"], sa.text("due_at IS NOT NULL")),
        (["origin"], sa.text("due_at IS NOT NULL AND origin IS NOT NULL")),
    ):
        name = f"ix_jobs_{'_'.join(columns)}"
        op.create_index(name, "jobs", columns, sqlite_where=rows, postgresql_where=rows)
