"""Create the tables of assistant."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber, UtcDateTime

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "assistants",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("instructions", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("role_ids", Json, nullable=True),
        sa.Column("areas", Json, nullable=True),
        sa.Column("opt_ins", Json, nullable=False),
        sa.Column("server_ids", Json, nullable=False),
        sa.Column("plugins", Json, nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_assistants")),
        sa.UniqueConstraint("id", name=op.f("uq_assistants_id")),
    )
    op.create_table(
        "token_use",
        sa.Column("id", RowNumber, nullable=False),
        sa.Column("at", UtcDateTime(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("input", RowNumber, nullable=False),
        sa.Column("cached", RowNumber, nullable=False),
        sa.Column("output", RowNumber, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_token_use")),
    )
    op.create_index(op.f("ix_token_use_at"), "token_use", ["at"], unique=False)
    op.create_table(
        "tool_servers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("header_name", sa.Text(), nullable=False),
        sa.Column("header_value", sa.Text(), nullable=False),
        sa.Column("tools", Json, nullable=False),
        sa.Column("safe", Json, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tool_servers")),
        sa.UniqueConstraint("name", name=op.f("uq_tool_servers_name")),
    )
    op.create_table(
        "undone_changes",
        sa.Column("change_id", sa.Text(), nullable=False),
        sa.Column("at", UtcDateTime(), nullable=False),
        sa.PrimaryKeyConstraint("change_id", name=op.f("pk_undone_changes")),
    )
    op.create_table(
        "conversations",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("assistant_id", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("length", RowNumber, nullable=False),
        sa.Column("turn_start", RowNumber, nullable=False),
        sa.Column("window_start", RowNumber, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("ticket", sa.Text(), nullable=True),
        sa.Column("steps", RowNumber, nullable=False),
        sa.Column("tokens", RowNumber, nullable=False),
        sa.Column("asked_at", UtcDateTime(), nullable=False),
        sa.Column("alive_at", UtcDateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_conversations_user_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_conversations")),
    )
    op.create_index(
        op.f("ix_conversations_user_id_asked_at_id"),
        "conversations",
        ["user_id", "asked_at", "id"],
        unique=False,
    )
    op.create_table(
        "chat_calls",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("position", RowNumber, nullable=False),
        sa.Column("number", RowNumber, nullable=False),
        sa.Column("provider_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("server", sa.Text(), nullable=True),
        sa.Column("arguments", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("notice", sa.Text(), nullable=True),
        sa.Column("subjects", Json, nullable=False),
        sa.Column("needs", Json, nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
            name=op.f("fk_chat_calls_conversation_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_chat_calls")),
    )
    op.create_index(
        op.f("ix_chat_calls_conversation_id_position_number"),
        "chat_calls",
        ["conversation_id", "position", "number"],
        unique=False,
    )
    op.create_table(
        "chat_messages",
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("position", RowNumber, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("context", sa.Text(), nullable=False),
        sa.Column("opaque", Json, nullable=True),
        sa.Column("sources", Json, nullable=False),
        sa.Column("by_hand", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
            name=op.f("fk_chat_messages_conversation_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("conversation_id", "position", name=op.f("pk_chat_messages")),
    )
    # Not declared by a model: the built-in assistant.
    op.execute(
        "INSERT INTO assistants (key, id, name, instructions, model, opt_ins, server_ids, plugins) "
        "VALUES ('default', 'ast_default', 'Assistant', '', '', '[]', '[]', '[]')"
    )
