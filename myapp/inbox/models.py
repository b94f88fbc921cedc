from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base

NOTE = "note"
# A note that shows only while its user sees the records and pages that it quotes.
QUOTE = "quote"
# In `about`, the ids after this count only for erasure.
ONLY_FOR_ERASURE = " | "
# It waits for its user, read or not, until its sender withdraws it.
APPROVAL = "approval"


class Notification(Base):
    __tablename__ = "notifications"
    __table_args__ = (
        Index(None, "user_id", "read", "id"),
        Index(None, "user_id", "created_at"),
        Index(None, "user_id", "topic"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    # Who or what sent it, such as an automation's name.
    sender: Mapped[str]
    title: Mapped[str]
    message: Mapped[str]
    link: Mapped[str | None]
    # What gave rise to it, such as a run. The sender withdraws its notifications by this.
    source_id: Mapped[str] = mapped_column(index=True)
    # The ids of what its text may quote, with spaces between. It goes when one of them is erased.
    about: Mapped[str] = mapped_column(server_default="")
    # While one of a topic is unread, more of that topic only add to its count.
    topic: Mapped[str | None]
    # While it is an open question: where to post `answer`, which is yes or no.
    answer_path: Mapped[str | None]
    count: Mapped[int]
    read: Mapped[bool]
    created_at: Mapped[datetime]
    # A key of `items.KINDS` is worded, and checked against access, whenever it is shown.
    kind: Mapped[str] = mapped_column(server_default=NOTE)
    # When to mail it, unless it has been read by then; and the job that took it on.
    mail_due_at: Mapped[datetime | None]
    mail_job: Mapped[str | None]


class Follow(Base):
    """Someone hears of the changes to a record or a page, and of the comments on it."""

    __tablename__ = "follows"

    subject_id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(
        ForeignKey("users.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    created_at: Mapped[datetime]


class MailChoice(Base):
    """Someone with no row gets mail at once."""

    __tablename__ = "mail_choices"

    user_id: Mapped[str] = mapped_column(
        ForeignKey("users.id", ondelete="CASCADE"), primary_key=True
    )
    frequency: Mapped[str]
