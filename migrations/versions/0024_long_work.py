"""Leases, follow-ups and tasks for long work, and generations of a model's table and links."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber, UtcDateTime

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column(
        "data_models", sa.Column("generation", RowNumber, server_default="0", nullable=False)
    )
    op.add_column("data_fields", sa.Column("link_set", RowNumber))
    _free_links_from_fields()
    op.create_table(
        "data_leases",
        sa.Column("id", RowNumber, nullable=False),
        sa.Column("model_id", RowNumber, nullable=False),
        sa.Column("work", sa.Text(), nullable=False),
        sa.Column("expires_at", UtcDateTime(), nullable=False),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.Column("closes_search", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_data_leases")),
        sa.UniqueConstraint("model_id", name=op.f("uq_data_leases_model_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "data_follow_ups",
        sa.Column("id", RowNumber, nullable=False),
        sa.Column("lease_id", RowNumber, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("blocking", sa.Boolean(), nullable=False),
        sa.Column("due_at", UtcDateTime(), nullable=False),
        sa.Column("state", Json, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_data_follow_ups")),
    )
    op.create_index(
        "ix_data_follow_ups_lease_id_blocking_id", "data_follow_ups", ["lease_id", "blocking", "id"]
    )
    op.create_table(
        "data_tasks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("model_id", RowNumber, nullable=False),
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("arguments", Json, nullable=False),
        sa.Column("result", Json),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("created_at", UtcDateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_data_tasks_user_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_data_tasks")),
    )


def _free_links_from_fields() -> None:
    op.drop_index("ix_data_record_links_field_id_target_source", "data_record_links")
    with op.batch_alter_table(
        "data_record_links", table_kwargs={"sqlite_with_rowid": False}
    ) as links:
        links.drop_constraint("fk_data_record_links_field_id", type_="foreignkey")
        links.alter_column("field_id", new_column_name="link_set")
    op.create_index(
        "ix_data_record_links_link_set_target_source",
        "data_record_links",
        ["link_set", "target", "source"],
    )
