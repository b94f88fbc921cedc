"""Keep who an admin agreed may read a form's answers in a model. Nobody has been agreed to yet."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    readers = sa.Column("readers", sa.JSON(), server_default="[]", nullable=False)
    op.add_column("form_destinations", readers)
