"""Create the tables of core."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber, UtcDateTime
from myapp.core.util.ids import new_id

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "activity",
        sa.Column("id", RowNumber, nullable=False),
        sa.Column("at", UtcDateTime(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=True),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("client", sa.Text(), nullable=True),
        sa.Column("change_id", sa.Text(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject_type", sa.Text(), nullable=False),
        sa.Column("subject_id", sa.Text(), nullable=False),
        sa.Column("before", Json, nullable=True),
        sa.Column("after", Json, nullable=True),
        sa.Column("version", RowNumber, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_activity")),
    )
    op.create_index(op.f("ix_activity_action_id"), "activity", ["action", "id"], unique=False)
    op.create_index(op.f("ix_activity_at_id"), "activity", ["at", "id"], unique=False)
    op.create_index(
        op.f("ix_activity_change_id"),
        "activity",
        ["change_id"],
        unique=False,
        sqlite_where=sa.text("change_id IS NOT NULL"),
        postgresql_where=sa.text("change_id IS NOT NULL"),
    )
    op.create_index(op.f("ix_activity_channel_id"), "activity", ["channel", "id"], unique=False)
    op.create_index(op.f("ix_activity_client_id"), "activity", ["client", "id"], unique=False)
    op.create_index(
        op.f("ix_activity_subject_id_id"), "activity", ["subject_id", "id"], unique=False
    )
    op.create_index(op.f("ix_activity_user_id_id"), "activity", ["user_id", "id"], unique=False)
    op.create_table(
        "configuration_stamp",
        sa.Column("id", RowNumber, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_configuration_stamp")),
    )
    op.create_table(
        "files",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", RowNumber, nullable=False),
        sa.Column("uploaded_by", sa.Text(), nullable=True),
        sa.Column("owner_id", sa.Text(), nullable=True),
        sa.Column("created_at", UtcDateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_files")),
    )
    op.create_index(op.f("ix_files_owner_id"), "files", ["owner_id"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("payload", Json, nullable=False),
        sa.Column("brief", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("due_at", UtcDateTime(), nullable=True),
        sa.Column("attempt", RowNumber, nullable=False),
        sa.Column("result", Json, nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("created_at", UtcDateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
    )
    op.create_index(
        op.f("ix_jobs_brief_due_at"),
        "jobs",
        ["brief", "due_at"],
        unique=False,
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "preferences",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", Json, nullable=True),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_preferences")),
    )
    # Not declared by a model: the rows that every workspace starts with.
    stamp = sa.table("configuration_stamp", sa.column("id"), sa.column("value"))
    op.bulk_insert(stamp, [{"id": 1, "value": new_id("first")}])
    preferences = sa.table("preferences", sa.column("key"), sa.column("value", Json))
    op.bulk_insert(preferences, [{"key": "organization.id", "value": new_id("org")}])
