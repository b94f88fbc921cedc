"""Tool servers that need OAuth."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import UtcDateTime

revision = "0037"
down_revision = "0036"


def upgrade() -> None:
    op.create_table(
        "tool_server_sign_ins",
        sa.Column(
            "server_id",
            sa.Text,
            sa.ForeignKey("tool_servers.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("pending", sa.Text, nullable=False),
        sa.Column("tokens", sa.Text, nullable=False),
        sa.Column("renew_at", UtcDateTime()),
        sa.Column("renewing_until", UtcDateTime()),
    )
