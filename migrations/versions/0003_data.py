"""Create the tables of data."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber, UtcDateTime

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "data_models",
        sa.Column("id", RowNumber, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("title_field_id", RowNumber, nullable=True),
        sa.Column("has_limited_records", sa.Boolean(), nullable=False),
        sa.Column("deleted_at", UtcDateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_data_models")),
        sa.UniqueConstraint("key", name=op.f("uq_data_models_key")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "data_fields",
        sa.Column("id", RowNumber, nullable=False),
        sa.Column("model_id", RowNumber, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("options", Json, nullable=False),
        sa.Column("required", sa.Boolean(), nullable=False),
        sa.Column("unique", sa.Boolean(), nullable=False),
        sa.Column("personal", sa.Boolean(), nullable=False),
        sa.Column("default", Json, nullable=True),
        sa.Column("help", sa.Text(), nullable=False),
        sa.Column("position", RowNumber, nullable=False),
        sa.Column("archived", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["data_models.id"],
            name=op.f("fk_data_fields_model_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_data_fields")),
        sa.UniqueConstraint("model_id", "key", name=op.f("uq_data_fields_model_id_key")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "data_record_counts",
        sa.Column("model_id", RowNumber, nullable=False),
        sa.Column("live", RowNumber, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["data_models.id"],
            name=op.f("fk_data_record_counts_model_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("model_id", name=op.f("pk_data_record_counts")),
    )
    op.create_table(
        "data_row_rules",
        sa.Column("model_id", RowNumber, nullable=False),
        sa.Column("role_id", sa.Text(), nullable=False),
        sa.Column("conditions", Json, nullable=False),
        sa.Column("match", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["data_models.id"],
            name=op.f("fk_data_row_rules_model_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["role_id"], ["roles.id"], name=op.f("fk_data_row_rules_role_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "role_id", name=op.f("pk_data_row_rules")),
    )
    op.create_table(
        "data_record_links",
        sa.Column("field_id", RowNumber, nullable=False),
        sa.Column("source", RowNumber, nullable=False),
        sa.Column("target", RowNumber, nullable=False),
        sa.ForeignKeyConstraint(
            ["field_id"],
            ["data_fields.id"],
            name=op.f("fk_data_record_links_field_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("field_id", "source", "target", name=op.f("pk_data_record_links")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_data_record_links_field_id_target_source"),
        "data_record_links",
        ["field_id", "target", "source"],
        unique=False,
    )
