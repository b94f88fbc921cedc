"""Create the tables of data views."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "data_saved_views",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("model_id", RowNumber, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("state", Json, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["data_models.id"],
            name=op.f("fk_data_saved_views_model_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["owner_id"],
            ["users.id"],
            name=op.f("fk_data_saved_views_owner_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_data_saved_views")),
    )
    op.create_index(
        op.f("ix_data_saved_views_model_id"), "data_saved_views", ["model_id"], unique=False
    )
