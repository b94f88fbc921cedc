"""Keep the last automatic number that each field has given."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import RowNumber

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    field = sa.ForeignKey("data_fields.id", ondelete="CASCADE")
    op.create_table(
        "data_last_numbers",
        sa.Column("field_id", RowNumber, field, primary_key=True, autoincrement=False),
        sa.Column("last", RowNumber, nullable=False),
    )
