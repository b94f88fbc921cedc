"""Marks that say "something of this topic has changed", by which open pages know to look again.

They are only ever appended, so that writers on PostgreSQL never wait for each other.
"""

from datetime import datetime, timedelta

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base, db
from myapp.core.db.transactions import transaction
from myapp.core.util import clock

KEEP_MARKS = timedelta(minutes=6)


class ChangeMark(Base):
    __tablename__ = "change_marks"

    id: Mapped[int] = mapped_column(primary_key=True)
    topic: Mapped[str]
    at: Mapped[datetime]


_INSERT = insert(Base.metadata.tables[ChangeMark.__tablename__])
# The count too, since an earlier mark may commit after a later one.
_BY_TOPIC = select(ChangeMark.topic, func.count(), func.max(ChangeMark.at)).group_by(
    ChangeMark.topic
)


def mark_changed(*topics: str) -> None:
    """In the transaction of the change."""
    if rows := [{"topic": topic, "at": clock.now()} for topic in set(topics)]:
        db.session.connection().execute(_INSERT, rows)


def marks_by_topic() -> dict[str, object]:
    """For each topic that has changed lately, a value that differs after each further change."""
    return {topic: tuple(rest) for topic, *rest in db.session.connection().execute(_BY_TOPIC)}


@transaction()
def prune_marks() -> None:
    db.session.execute(delete(ChangeMark).where(ChangeMark.at < clock.now() - KEEP_MARKS))
