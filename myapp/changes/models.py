from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.actor import Channel
from myapp.core.db import Base
from myapp.core.util import clock

Status = Literal["pending_approval", "applied", "rejected", "expired", "failed"]
PENDING: Status = "pending_approval"


class UndoneChange(Base):
    __tablename__ = "undone_changes"

    change_id: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=lambda: clock.now())
    # The change that undid it. Undoing that one puts this one back.
    undone_by: Mapped[str | None] = mapped_column(index=True)


class ProposedChange(Base):
    """An outside agent's writes, which its user approves or rejects as one."""

    __tablename__ = "proposed_changes"
    __table_args__ = (Index(None, "user_id", "status", "asker"),)

    # Also the `change_id` of the activity that it causes.
    id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    channel: Mapped[Channel] = mapped_column(Text)
    # The id of the token or grant; for a caller that has none, the channel.
    asker: Mapped[str]
    client: Mapped[str | None]
    status: Mapped[Status] = mapped_column(Text)
    created_at: Mapped[datetime]
    # The fingerprint of the card that its user was last shown.
    shown: Mapped[str | None]
    # Why it was rejected, failed or ended.
    reason: Mapped[str | None]
    # A digest of each call, with spaces between, by which a repeat is known.
    calls: Mapped[str]
    # The ids of what it names or would change, with spaces between, for erasure.
    about: Mapped[str]
    # Each has `tool`. While it waits: `arguments`, `at`, its `call` digest, the key of its `model`,
    # how many things it `creates`, and `after` how many that the writes before it create.
    # Once applied: `result`, with ids and counts only.
    writes: Mapped[list[dict[str, Any]]]

    @property
    def credential(self) -> str | None:
        return None if self.asker == self.channel else self.asker


class ConnectionRead(Base):
    """When a token or grant last made one kind of read. Single reads are in the log file only."""

    __tablename__ = "connection_reads"

    credential: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    # 0 where the read named none.
    model_id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
