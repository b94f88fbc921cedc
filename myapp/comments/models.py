from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base
from myapp.core.search.index import SearchIndex


class Comment(Base):
    """Its text is kept here alone: the activity log and notifications hold only its id."""

    __tablename__ = "comments"
    __table_args__ = (
        Index(None, "subject_id", "created_at"),
        Index(None, "model_id", "row_number"),
    )

    # The order of writing, and the key of the search index.
    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    # A record or a wiki page.
    subject_id: Mapped[str]
    # The parts of a record's id, for joining its table. Null on a page.
    model_id: Mapped[int | None]
    row_number: Mapped[int | None]
    # The id of the comment that began the thread, which may be its own.
    thread_id: Mapped[str] = mapped_column(index=True)
    user_id: Mapped[str | None]
    channel: Mapped[str]
    # The assistant, app or automation that wrote it for them.
    client: Mapped[str | None]
    text: Mapped[str]
    terms: Mapped[str]
    created_at: Mapped[datetime]
    edited_at: Mapped[datetime | None]
    # Of a thread, on its first comment.
    resolved_by: Mapped[str | None]
    # A deleted comment's row stays, empty, only while it holds replies together.
    deleted: Mapped[bool]

    @property
    def begins_thread(self) -> bool:
        return self.thread_id == self.id

    @property
    def is_by_agent(self) -> bool:
        return self.channel != "web"


INDEX = SearchIndex(Base.metadata.tables[Comment.__tablename__], ("terms",))
