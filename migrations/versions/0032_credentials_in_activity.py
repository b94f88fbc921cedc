"""Note which token or grant made a change, so that it alone can undo it by a tool."""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    op.add_column("activity", sa.Column("credential", sa.Text))
