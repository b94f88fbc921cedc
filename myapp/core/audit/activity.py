"""The activity log: audit trail, history, source of Undo and of automation triggers, in one."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from blinker import Signal
from sqlalchemy import Index, insert, text
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.actor import Actor
from myapp.core.db import Base, db
from myapp.core.db.transactions import in_transaction, transaction
from myapp.core.errors import Forbidden, Unavailable
from myapp.core.util import clock

log = logging.getLogger(__name__)

# Sent inside the writer's transaction, as `(actor, entries=[Entry])`. What a receiver writes
# commits with the change or not at all, so a trigger is never lost and never early.
recorded = Signal()

DENIED = "access.denied"
PERSONAL_DATA_READ = "personal_data.read"

_CAPTURES = "activity_captures"
_HAS_CHANGE = text("change_id IS NOT NULL")


@dataclass(frozen=True)
class Entry:
    """One thing that happened. `before` and `after` hold JSON values, and never a secret."""

    # Such as `record.updated`.
    action: str
    # The name of a `SubjectType`, which knows who may see these values.
    subject_type: str
    subject_id: str
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    # The subject's version after the change, where it has one.
    version: int | None = None


class Activity(Base):
    __tablename__ = "activity"
    __table_args__ = (
        Index(None, "subject_id", "id"),
        # For the filters of the activity page.
        *(Index(None, name, "id") for name in ("client", "channel", "action", "at")),
        # With the channel, a busy user's few changes by agents are found without reading the rest.
        Index(None, "user_id", "id", "channel"),
        Index(None, "change_id", sqlite_where=_HAS_CHANGE, postgresql_where=_HAS_CHANGE),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    user_id: Mapped[str | None]
    channel: Mapped[str]
    client: Mapped[str | None]
    change_id: Mapped[str | None]
    action: Mapped[str]
    subject_type: Mapped[str]
    subject_id: Mapped[str]
    before: Mapped[dict[str, Any] | None]
    after: Mapped[dict[str, Any] | None]
    version: Mapped[int | None]

    @property
    def entry(self) -> Entry:
        return Entry(
            self.action, self.subject_type, self.subject_id, self.before, self.after, self.version
        )


_INSERT = insert(Base.metadata.tables["activity"])


def record(actor: Actor, *entries: Entry, announce: bool = True) -> None:
    """Append to the log, in the change's own transaction. Unannounced entries trigger nothing."""
    if not in_transaction():
        raise RuntimeError("Activity is recorded in the transaction of the change it describes.")
    if not entries:
        return
    _insert(actor, entries)
    for captured in db.session.info.get(_CAPTURES, ()):
        captured.extend(entries)
    if announce:
        recorded.send(actor, entries=entries)


@contextmanager
def capturing() -> Iterator[list[Entry]]:
    """Collect the entries that the block records."""
    captures: list[list[Entry]] = db.session.info.setdefault(_CAPTURES, [])
    captures.append([])
    try:
        yield captures[-1]
    finally:
        captures.pop()


def note_personal_read(actor: Actor, subject_type: str, subject_id: str, count: int = 1) -> None:
    """Log that an agent was given others' personal data. If that fails, so does the read."""
    if actor.is_agent and count:
        entry = Entry(PERSONAL_DATA_READ, subject_type, subject_id, after={"count": count})
        with transaction():
            _insert(actor, [entry])


def note_denial(actor: Actor, attempted: str, error: Forbidden) -> None:
    """Log a refusal once, however many layers it passes through."""
    if error.logged:
        return
    error.logged = True
    try:
        with transaction(wait=False):
            _insert(actor, [Entry(DENIED, "attempt", attempted, after={"reason": error.message})])
    except Unavailable:
        log.warning("Denied %s to %s, while too busy to record it", attempted, actor.user_id)


def _insert(actor: Actor, entries: Sequence[Entry]) -> None:
    who = {
        "at": clock.now(),
        "user_id": actor.user_id,
        "channel": actor.channel,
        "client": actor.client,
        "change_id": actor.change_id,
    }
    db.session.connection().execute(_INSERT, [who | vars(entry) for entry in entries])
