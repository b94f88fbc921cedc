"""One token or connected app: its mode, Pause, what it read, and Undo of all that it did since."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import func, select

from myapp.accounts.access import lock_accounts
from myapp.accounts.connections import MODE_NAMES, Connection, find_connection
from myapp.changes.models import ConnectionRead, UndoneChange
from myapp.changes.operations import NOT_CHANGES, Done, changes_made, undo_changes
from myapp.core.actor import Actor, Mode
from myapp.core.audit import activity
from myapp.core.audit.activity import PERSONAL_DATA_READ, Activity, Entry
from myapp.core.db import db
from myapp.core.db.cache import configuration_changed
from myapp.core.db.transactions import rehearsal, transaction
from myapp.core.errors import Conflict, DomainError, NotFound, Outage
from myapp.core.guards import in_session
from myapp.data.access import known_model

CONNECTION = "connection"
# Other writers wait while these are tried, and again while they are undone.
MAX_UNDONE_CHANGES, MAX_UNDONE_ENTRIES = 200, 10_000


@dataclass(frozen=True)
class Read:
    label: str
    model: str | None
    at: datetime


@dataclass
class UndoPlan:
    """Newest first."""

    can: list[Done] = field(default_factory=list)
    cannot: list[tuple[Done, str]] = field(default_factory=list)
    # How many earlier ones are left for another round.
    more: int = 0


@in_session
def own_connection(actor: Actor, credential: str) -> Connection:
    connection = find_connection(credential)
    if connection is None or connection.row.user_id != actor.user_id:
        raise NotFound("You have no such token or connected app. It may have been revoked.")
    return connection


@in_session
@transaction()
def change_connection(
    actor: Actor, credential: str, *, mode: Mode | None = None, paused: bool | None = None
) -> None:
    lock_accounts()
    connection = own_connection(actor, credential)
    row = connection.row
    before = {"changes": MODE_NAMES[row.mode], "paused": row.paused}
    row.mode, row.paused = mode or row.mode, row.paused if paused is None else paused
    if (after := {"changes": MODE_NAMES[row.mode], "paused": row.paused}) != before:
        configuration_changed()
        named = after | {"owner": actor.me, "asker": connection.name}
        activity.record(actor, Entry("connection.changed", CONNECTION, row.id, before, named))


@in_session
def reads_of(actor: Actor, credential: str) -> list[Read]:
    """The latest first."""
    own_connection(actor, credential)
    noted = select(ConnectionRead).filter_by(credential=credential)
    reads = []
    for row in db.session.scalars(noted.order_by(ConnectionRead.at.desc())):
        if (model := known_model(actor, row.model_id)) or not row.model_id:
            reads.append(Read(row.label, model.name if model else None, row.at))
    return reads


@in_session
def personal_reads_of(actor: Actor, credential: str) -> tuple[int, datetime | None]:
    """How many calls were given other people's personal data, and when the last was."""
    reads = select(func.count(), func.max(Activity.at)).filter_by(
        user_id=actor.me, credential=credential, action=PERSONAL_DATA_READ
    )
    count, last = db.session.execute(reads).one()
    return count, last


@in_session
def plan_undo(actor: Actor, credential: str, since: datetime, skip: int = 0) -> UndoPlan:
    """Found by undoing each in a rehearsal, so one that is stuck holds up only those that it must.

    `skip` passes over the latest, where an earlier round has found them stuck.
    """
    own_connection(actor, credential)
    standing, chosen, entries = _standing_since(actor, credential, since)[skip:], list[str](), 0
    for change_id, size in standing[:MAX_UNDONE_CHANGES]:
        if chosen and (entries + size) > MAX_UNDONE_ENTRIES:
            break
        chosen.append(change_id)
        entries += size
    refusals = {}
    with rehearsal():
        for change_id in chosen:
            try:
                undo_changes(actor, [change_id])
            except Outage:
                raise
            except DomainError as error:
                refusals[change_id] = error.for_people().removeprefix("Nothing was undone. ")
    made = changes_made(actor, chosen)
    return UndoPlan(
        [made[one] for one in chosen if one not in refusals],
        [(made[one], reason) for one, reason in refusals.items()],
        len(standing) - len(chosen),
    )


@in_session
@transaction()
def undo_planned(actor: Actor, change_ids: Sequence[str]) -> None:
    """Those that a plan listed, in its order: all of them, or none."""
    if not 0 < len(change_ids) <= MAX_UNDONE_CHANGES:
        raise Conflict(f"Choose from 1 to {MAX_UNDONE_CHANGES} changes.")
    for change_id in change_ids:
        undo_changes(actor, [change_id])


def _standing_since(actor: Actor, credential: str, since: datetime) -> list[tuple[str, int]]:
    """Ids and sizes, newest first. A change and the connection's own Undo of it cancel out."""
    sizes = (
        select(Activity.change_id, func.count(), UndoneChange.change_id, UndoneChange.undone_by)
        .outerjoin(UndoneChange, UndoneChange.change_id == Activity.change_id)
        .where(Activity.user_id == actor.me, Activity.credential == credential)
        .where(Activity.at >= since, Activity.action.not_in(NOT_CHANGES))
        .group_by(Activity.change_id, UndoneChange.change_id, UndoneChange.undone_by)
        .order_by(func.max(Activity.id).desc())
    )
    rows = db.session.execute(sizes).all()
    undoings = {undone_by for *_, undone_by in rows}
    return [
        (change_id, size)
        for change_id, size, undone, _ in rows
        if change_id and not undone and change_id not in undoings
    ]
