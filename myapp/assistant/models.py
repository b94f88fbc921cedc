from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, Text, false
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base
from myapp.core.db.cache import Configuration
from myapp.core.util import clock
from myapp.core.util.ids import new_id

# The key of the built-in assistant, which a migration adds.
DEFAULT = "default"

State = Literal["idle", "working", "awaiting_confirmation", "max_steps", "stopped", "failed"]
Status = Literal["proposed", "running", "succeeded", "failed", "rejected"]


class Assistant(Configuration, Base):
    __tablename__ = "assistants"

    key: Mapped[str] = mapped_column(primary_key=True)
    # Unlike the key, it is never used again, so conversations refer to this.
    id: Mapped[str] = mapped_column(unique=True, default=lambda: new_id("ast"))
    name: Mapped[str]
    instructions: Mapped[str] = mapped_column(default="")
    # Empty follows the workspace's.
    model: Mapped[str] = mapped_column(default="")
    # Null is everyone who may chat.
    role_ids: Mapped[list[str] | None]
    # Null is every built-in area.
    areas: Mapped[list[str] | None]
    opt_ins: Mapped[list[str]] = mapped_column(default=list)
    server_ids: Mapped[list[str]] = mapped_column(default=list)
    plugins: Mapped[list[str]] = mapped_column(default=list)


class ToolServer(Configuration, Base):
    __tablename__ = "tool_servers"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("srv"))
    name: Mapped[str] = mapped_column(unique=True)
    url: Mapped[str]
    header_name: Mapped[str] = mapped_column(default="")
    # Encrypted.
    header_value: Mapped[str] = mapped_column(default="")
    # As it last listed them.
    tools: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    # Digests of the definitions that an admin lets run unasked.
    safe: Mapped[list[str]] = mapped_column(default=list)


class ServerSignIn(Base):
    """Of a tool server that needs OAuth. Tokens change hourly, so they are not configuration."""

    __tablename__ = "tool_server_sign_ins"

    server_id: Mapped[str] = mapped_column(
        ForeignKey("tool_servers.id", ondelete="CASCADE"), primary_key=True
    )
    # Both are encrypted JSON, or empty: a sign-in under way, and what the last one gave.
    pending: Mapped[str] = mapped_column(default="")
    tokens: Mapped[str] = mapped_column(default="")
    renew_at: Mapped[datetime | None]
    renewing_until: Mapped[datetime | None]


class Conversation(Base):
    __tablename__ = "conversations"
    __table_args__ = (
        Index(None, "user_id", "asked_at", "id"),
        Index(None, "is_indexed", "user_id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("cnv"))
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    assistant_id: Mapped[str]
    title: Mapped[str]
    # How many messages it has, and so the position of the next.
    length: Mapped[int] = mapped_column(default=0)
    # Positions: of the user's latest message, and of the first one that the model still reads.
    turn_start: Mapped[int] = mapped_column(default=0)
    window_start: Mapped[int] = mapped_column(default=0)
    state: Mapped[State] = mapped_column(Text, default="idle")
    problem: Mapped[str | None]
    # Names the turn under way. Whoever holds another must stop, in whatever process.
    lease: Mapped[str | None]
    # The system prompt and tools of a turn that has not ended: see `chat.prompt.Briefing`.
    briefing: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    steps: Mapped[int] = mapped_column(default=0)
    tokens: Mapped[int] = mapped_column(default=0)
    # Whether `search` has all of its words.
    is_indexed: Mapped[bool] = mapped_column(default=False, server_default=false())
    asked_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())
    # Renewed while it is working, so that a turn whose process died can be told apart.
    alive_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())


class ConversationTerms(Base):
    __tablename__ = "conversation_terms"

    id: Mapped[int] = mapped_column(primary_key=True)
    conversation_id: Mapped[str] = mapped_column(
        ForeignKey("conversations.id", ondelete="CASCADE"), unique=True
    )
    terms: Mapped[str]
    # Messages before this position have been read, and will not change.
    next_position: Mapped[int]


class ChatMessage(Base):
    __tablename__ = "chat_messages"

    conversation_id: Mapped[str] = mapped_column(
        ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True
    )
    position: Mapped[int] = mapped_column(primary_key=True)
    role: Mapped[Literal["user", "assistant"]] = mapped_column(Text)
    text: Mapped[str]
    # What the model is told along with a user's words: the time, and the page on screen.
    context: Mapped[str] = mapped_column(default="")
    # Those that came with a user's words: each one's `id`, `name` and `isSpreadsheet`.
    files: Mapped[list[dict[str, Any]] | None]
    opaque: Mapped[dict[str, Any] | None]
    # Those of its turn so far, so the turn's last message has them all.
    sources: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    # Its call came from the tool picker, and no model follows it up.
    by_hand: Mapped[bool] = mapped_column(default=False)
    # On a user's message whose turn was cut short and then left behind: what to say of that.
    ending: Mapped[str | None]


class Call(Base):
    __tablename__ = "chat_calls"
    __table_args__ = (Index(None, "conversation_id", "position", "number"),)

    # Also the `change_id` of the activity that it causes.
    id: Mapped[str] = mapped_column(primary_key=True)
    conversation_id: Mapped[str] = mapped_column(ForeignKey("conversations.id", ondelete="CASCADE"))
    # Its message's position, and its place among that message's calls.
    position: Mapped[int]
    number: Mapped[int]
    provider_id: Mapped[str]
    name: Mapped[str]
    label: Mapped[str]
    # The name of the tool server, for a custom tool.
    server: Mapped[str | None]
    # Exactly as the model wrote them.
    arguments: Mapped[str]
    status: Mapped[Status] = mapped_column(Text)
    # Exactly as the model reads it.
    result: Mapped[str]
    # A JPEG in base64, which the model is shown with the result.
    picture: Mapped[str | None] = mapped_column(deferred=True)
    # Of the preview that was shown. Null for a call that needed no Confirm.
    fingerprint: Mapped[str | None]
    # Why a Confirm did not go through.
    notice: Mapped[str | None]
    # What it takes to be shown the result again: these ids in sight, and these permissions.
    subjects: Mapped[list[str]]
    needs: Mapped[list[str]]
    # And for a question in SQL, the same rows and columns in reach: see `analysis.stored_answers`.
    access_marks: Mapped[dict[str, Any] | None]


class TokenUse(Base):
    """One model step. It outlives its conversation."""

    __tablename__ = "token_use"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(index=True, default=lambda: clock.now())
    user_id: Mapped[str]
    conversation_id: Mapped[str]
    model: Mapped[str]
    input: Mapped[int]
    cached: Mapped[int]
    output: Mapped[int]
