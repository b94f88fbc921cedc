"""Keep a turn's system prompt and tools for as long as the turn lasts."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json

revision = "0036"
down_revision = "0035"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("briefing", Json))
