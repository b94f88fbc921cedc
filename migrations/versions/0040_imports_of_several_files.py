"""Let an upload hold several files, and a model remember how its last file was read."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber, UtcDateTime

revision = "0040"
down_revision = "0039"


def upgrade() -> None:
    # An upload lasts a day, and its page then says to choose the file again.
    op.drop_table("data_imports")
    user = sa.ForeignKey("users.id", ondelete="CASCADE")
    op.create_table(
        "data_imports",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("user_id", sa.Text(), user, nullable=False),
        sa.Column("model_key", sa.Text()),
        sa.Column("contents", Json, nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("created_at", UtcDateTime(), nullable=False),
    )
    model = sa.ForeignKey("data_models.id", ondelete="CASCADE")
    op.create_table(
        "data_last_imports",
        sa.Column("model_id", RowNumber, model, primary_key=True, autoincrement=False),
        sa.Column("memory", Json, nullable=False),
    )
