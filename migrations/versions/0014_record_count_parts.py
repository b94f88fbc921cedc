"""Keep each model's count in parts, so that writers do not wait for one row."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import RowNumber

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    counts = op.get_bind().exec_driver_sql("SELECT model_id, live FROM data_record_counts").all()
    op.drop_table("data_record_counts")
    parts = op.create_table(
        "data_record_counts",
        sa.Column("model_id", RowNumber, nullable=False),
        sa.Column("part", RowNumber, nullable=False),
        sa.Column("live", RowNumber, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"],
            ["data_models.id"],
            name=op.f("fk_data_record_counts_model_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("model_id", "part", name=op.f("pk_data_record_counts")),
    )
    op.bulk_insert(parts, [{"model_id": model, "part": 0, "live": live} for model, live in counts])
