"""Count the writes to each model's records."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import RowNumber

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    writes = sa.Column("writes", RowNumber, nullable=False, server_default="0")
    op.add_column("data_record_counts", writes)
