"""Who has a wiki page open in the editor."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import UtcDateTime

revision = "0044"
down_revision = "0043"


def upgrade() -> None:
    op.create_table(
        "wiki_editors",
        sa.Column("page_id", sa.Text, primary_key=True),
        sa.Column(
            "user_id", sa.Text, sa.ForeignKey("users.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("until", UtcDateTime, nullable=False),
    )
