"""Files and pictures in conversations, and an index of their words, which a worker fills."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber
from myapp.core.search.index import SearchIndex

revision = "0041"
down_revision = "0040"


def upgrade() -> None:
    op.add_column("chat_messages", sa.Column("files", Json))
    op.add_column("chat_calls", sa.Column("picture", sa.Text))
    op.add_column(
        "conversations",
        sa.Column("is_indexed", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.create_index(
        op.f("ix_conversations_is_indexed_user_id"), "conversations", ["is_indexed", "user_id"]
    )
    op.create_table(
        "conversation_terms",
        sa.Column("id", RowNumber, primary_key=True),
        sa.Column(
            "conversation_id",
            sa.Text,
            sa.ForeignKey("conversations.id", ondelete="CASCADE"),
            nullable=False,
            unique=True,
        ),
        sa.Column("terms", sa.Text, nullable=False),
        sa.Column("next_position", RowNumber, nullable=False),
    )
    SearchIndex(sa.Table("conversation_terms", sa.MetaData()), ("terms",)).create(op.get_bind())
