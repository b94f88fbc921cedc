"""Let a field be read-only for some roles."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    op.add_column("data_fields", sa.Column("read_only_for", Json))
