"""Let a model be limited to some roles."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("data_models", sa.Column("limited_to", sa.JSON(), nullable=True))
