"""Let each user choose a number format and a date format."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("users", sa.Column("number_format", sa.Text(), nullable=True))
    op.add_column("users", sa.Column("date_format", sa.Text(), nullable=True))
