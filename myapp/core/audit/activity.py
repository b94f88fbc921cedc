"""The activity log: audit trail, history, source of Undo and of automation triggers, in one."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

from blinker import Signal
from sqlalchemy import Dialect, Index, Text, cast, or_, select, text
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.actor import Actor
from myapp.core.audit import long_texts
from myapp.core.audit.long_texts import DELTAS, Side
from myapp.core.db import Base, db
from myapp.core.db.many_rows import insert_values
from myapp.core.db.scope import connection
from myapp.core.db.transactions import in_rehearsal, in_transaction, transaction
from myapp.core.errors import Forbidden, Unavailable
from myapp.core.util import clock, codec

log = logging.getLogger(__name__)

# Sent inside the writer's transaction, as `(actor, entries=[Entry])`. What a receiver writes
# commits with the change or not at all, so a trigger is never lost and never early.
recorded = Signal()

DENIED = "access.denied"
PERSONAL_DATA_READ = "personal_data.read"

# A change with more entries is shown by a sample, and sets off its automations from a job.
MANY_ENTRIES = 200

_captures = ContextVar[Sequence[list["Entry"]]]("activity_captures", default=())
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
    # The id of the token or grant in use.
    credential: Mapped[str | None]
    change_id: Mapped[str | None]
    action: Mapped[str]
    subject_type: Mapped[str]
    subject_id: Mapped[str]
    before: Mapped[dict[str, Any] | None]
    after: Mapped[dict[str, Any] | None]
    version: Mapped[int | None]

    @property
    def entry(self) -> Entry:
        return stored_entry(
            self.action, self.subject_type, self.subject_id, self.before, self.after, self.version
        )


def stored_entry(
    action: str, kind: str, subject_id: str, before: Side, after: Side, version: int | None
) -> Entry:
    """With its long texts whole, which `before` and `after` may hold only as deltas."""
    if (before and DELTAS in before) or (after and DELTAS in after):
        before, after = long_texts.unpacked((before, after), _stored_sides)
    return Entry(action, kind, subject_id, before, after, version)


_TABLE = Base.metadata.tables["activity"]


def record(
    actor: Actor, *entries: Entry, announce: bool = True, texts: Collection[str] = ()
) -> None:
    """Append to the log, in the change's own transaction. Unannounced entries trigger nothing.

    `texts` are the keys that may hold long texts, which are then stored as deltas.
    """
    if not in_transaction():
        raise RuntimeError("Activity is recorded in the transaction of the change it describes.")
    if not entries:
        return
    for captured in _captures.get():
        captured.extend(entries)
    if (
        len(entries) > MANY_ENTRIES and in_rehearsal()
    ):  # Writers would wait for rows that never stay.
        return
    _insert(actor, [_packed(entry, texts) for entry in entries] if texts else entries)
    if announce:
        for receiver in recorded.receivers_for(
            actor
        ):  # `send` would ask each if it is a coroutine.
            receiver(actor, entries=entries)


@contextmanager
def capturing(*, alone: bool = False) -> Iterator[list[Entry]]:
    """Collect the entries that the block records. `alone` keeps them from any capture around it."""
    outer, captured = _captures.get(), list[Entry]()
    _captures.set([captured] if alone else [*outer, captured])
    try:
        yield captured
    finally:
        _captures.set(outer)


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


def _packed(entry: Entry, keys: Collection[str]) -> Entry:
    if entry.before is None:  # A new subject has nothing to differ from.
        return entry
    find_base = partial(_latest_base, entry.subject_id)
    before, after = long_texts.packed((entry.before, entry.after), keys, find_base)
    return replace(entry, before=before, after=after)


def _latest_base(subject_id: str, key: str) -> tuple[int, str] | None:
    """The subject's last entry with this key either holds the text whole, or names one that does."""
    columns = Activity.before, Activity.after
    has_key = or_(*(cast(side, Text).contains(f'"{key}":', autoescape=True) for side in columns))
    earlier = select(Activity.id, *columns).filter_by(subject_id=subject_id).where(has_key)
    if not (last := db.session.execute(earlier.order_by(Activity.id.desc()).limit(1)).first()):
        return None
    number, sides = last.id, (last.before, last.after)
    if not long_texts.whole_text(sides, key) and (base := long_texts.base_of(sides, key)):
        number, sides = base, _stored_sides(base)
    whole = long_texts.whole_text(sides, key)
    return (number, whole) if whole else None


def _stored_sides(number: int) -> long_texts.Sides:
    stored = select(Activity.before, Activity.after).filter_by(id=number)
    before, after = db.session.execute(stored).one()
    return before, after


def _insert(actor: Actor, entries: Sequence[Entry]) -> None:
    who = {
        "at": _time_as_stored(connection().dialect)(clock.now()),
        "user_id": actor.user_id,
        "channel": actor.channel,
        "client": actor.client,
        "credential": actor.credential,
        "change_id": actor.change_id,
    }
    same = tuple(who.values())
    rows = [
        (
            *same,
            one.action,
            one.subject_type,
            one.subject_id,
            _json(one.before),
            _json(one.after),
            one.version,
        )
        for one in entries
    ]
    insert_values(_TABLE, rows, (*who, *vars(entries[0])))


@lru_cache(maxsize=4)
def _time_as_stored(dialect: Dialect) -> Any:
    return _TABLE.c.at.type.dialect_impl(dialect).bind_processor(dialect)


def _json(side: Side) -> str | None:
    return None if side is None else codec.dumps(side)
