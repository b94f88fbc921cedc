"""Call a conversation's ticket a lease, and keep how each turn ended."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.alter_column("conversations", "ticket", new_column_name="lease")
    op.add_column("chat_messages", sa.Column("ending", sa.Text(), nullable=True))
