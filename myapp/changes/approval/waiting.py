"""Finding proposed changes, and ending them."""

from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, select, update

from myapp.accounts.connections import find_connection
from myapp.changes.models import PENDING, ProposedChange, Status
from myapp.core.actor import Actor
from myapp.core.db import db, rows_changed
from myapp.core.db.transactions import lock
from myapp.core.errors import Conflict
from myapp.core.util import clock
from myapp.inbox.delivering import withdraw

LIFETIME = timedelta(days=7)
TOO_LATE = f"It was not decided within {LIFETIME.days} days."
CONNECTION_ENDED = "The connection that asked for it has ended."


def asker_of(actor: Actor) -> str:
    return actor.credential or actor.channel


def topic_of(user_id: str, asker: str) -> str:
    """All that one asker waits for is one notification."""
    return f"approval:{user_id}:{asker}"


def lock_proposals(user_id: str) -> None:
    lock(f"proposals:{user_id}")


def proposal_of(actor: Actor, change_id: str) -> ProposedChange | None:
    """The user's own. Not even an admin has another's."""
    found = db.session.get(ProposedChange, change_id, populate_existing=True)
    return found if found and found.user_id == actor.user_id else None


def waiting_for(user_id: str, *which: ColumnElement[bool]) -> Select[ProposedChange]:
    is_fresh = ProposedChange.created_at > clock.now() - LIFETIME
    return select(ProposedChange).filter_by(user_id=user_id, status=PENDING).where(is_fresh, *which)


def standing(change: ProposedChange) -> tuple[Status, str | None]:
    """Its status and the reason. It expires by the clock, whether or not a worker has noted that."""
    if change.status == PENDING:
        if change.created_at <= clock.now() - LIFETIME:
            return "expired", TOO_LATE
        if change.credential:
            connection = find_connection(change.credential)
            if connection is None or connection.has_expired:
                return "expired", CONNECTION_ENDED
    return change.status, change.reason


def check_waits(change: ProposedChange) -> None:
    if (status := standing(change)[0]) != PENDING:
        has = "was" if status in ("applied", "rejected") else "has"
        raise Conflict(f"This change no longer waits: it {has} {status}.")


def end(
    change: ProposedChange,
    status: Status,
    reason: str | None = None,
    writes: list[dict[str, Any]] | None = None,
) -> bool:
    """False if another transaction ended it first. Its arguments go, whatever became of it."""
    kept = writes or [{"tool": write["tool"]} for write in change.writes]
    undecided = update(ProposedChange).filter_by(id=change.id, status=PENDING)
    if not rows_changed(undecided.values(status=status, reason=reason, writes=kept, calls="")):
        return False
    others = waiting_for(change.user_id, ProposedChange.asker == change.asker)
    if not db.session.scalar(select(others.exists())):
        withdraw([topic_of(change.user_id, change.asker)])
    return True
