"""Undo of what an agent changed for a user: one call, a whole turn, or a change over MCP or REST."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import exists, select
from sqlalchemy.orm import aliased

from myapp.changes.models import UndoneChange
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.audit.activity import DENIED, PERSONAL_DATA_READ, Activity
from myapp.core.audit.subjects import Change, Link
from myapp.core.db import db
from myapp.core.db.paging import Slice, paginate
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict, DomainError, NotFound, Outage, quoted
from myapp.core.guards import signed_in
from myapp.core.registry import registry
from myapp.core.schemas import PageArguments
from myapp.core.util.ids import new_id

AGENT_CHANNELS = ("assistant", "mcp", "api", "cli")
_NOT_CHANGES = (DENIED, PERSONAL_DATA_READ)
_ERASED = "record.erased"
_FINAL = (_ERASED, "automation.tested")


@dataclass(frozen=True)
class Done:
    """What one call changed, as far as its user may see that now."""

    id: str
    first: Activity
    changes: Sequence[Change]
    # How many more it made, to things that are out of sight.
    hidden: int
    is_undone: bool
    can_undo: bool


@signed_in
def changes_made(actor: Actor, change_ids: Collection[str]) -> dict[str, Done]:
    rows = _rows(actor, change_ids) if change_ids else []
    if not rows:
        return {}
    undone = _undone(change_ids)
    groups: dict[str, list[tuple[Activity, Change | None]]] = defaultdict(list)
    for row, change in zip(
        rows, previews.describe(actor, [row.entry for row in rows]), strict=True
    ):
        # Nothing is left to describe, but its user knows what they did.
        erasure = Change(row.action, Link("A record")) if row.action == _ERASED else None
        groups[row.change_id or ""].append((row, change or erasure))
    made = {}
    for change_id, group in groups.items():
        seen = [change for _, change in group if change]
        is_undone = change_id in undone
        can_undo = bool(seen) and not is_undone and all(_is_reversible(row) for row, _ in group)
        hidden = len(group) - len(seen)
        made[change_id] = Done(change_id, group[0][0], seen, hidden, is_undone, can_undo)
    return made


@signed_in
def list_agent_changes(actor: Actor, page: PageArguments) -> Slice[Done]:
    """Newest first."""
    later = aliased(Activity)
    has_later = exists().where(
        later.change_id == Activity.change_id,
        later.id > Activity.id,
        later.action.not_in(_NOT_CHANGES),
    )
    query = select(Activity).where(
        Activity.user_id == actor.me,
        Activity.channel.in_(AGENT_CHANNELS),
        Activity.change_id.is_not(None),
        Activity.action.not_in(_NOT_CHANGES),
        ~has_later,
    )
    last_rows = paginate(query, page, Activity.id)
    ids = [row.change_id or "" for row in last_rows.rows]
    made = changes_made(actor, ids)
    return Slice([made[change_id] for change_id in ids], last_rows.next_cursor)


@signed_in
@transaction()
def undo_changes(actor: Actor, change_ids: Collection[str]) -> None:
    """Reverse them all, newest first, or else none, saying why."""
    lock(f"undo:{actor.me}")
    rows = _rows(actor, change_ids)
    if not rows or {row.change_id for row in rows} != set(change_ids):
        raise NotFound("There is no such change.")
    if _undone(change_ids):
        raise Conflict("This has been undone already.")
    undoing = replace(actor, change_id=new_id("chg"))
    for entry in [row.entry for row in reversed(rows)]:
        kind = registry().subject_types.get(entry.subject_type)
        try:
            if kind is None or kind.undo is None:
                raise Conflict("This kind of change cannot be undone.")
            with transaction():
                kind.undo(undoing, entry)
        except Outage:
            raise
        except DomainError as error:
            (change,) = previews.describe(actor, [entry])
            subject = f"{quoted(change.subject.title)}: " if change else ""
            raise type(error)(f"Nothing was undone. {subject}{error.for_people()}") from None
    db.session.add_all(UndoneChange(change_id=change_id) for change_id in set(change_ids))


def _rows(actor: Actor, change_ids: Collection[str]) -> list[Activity]:
    # Sifted and sorted here, so that the database has only the change's index to go by.
    found = db.session.scalars(select(Activity).where(Activity.change_id.in_(change_ids)))
    mine = (row for row in found if row.user_id == actor.me and row.action not in _NOT_CHANGES)
    return sorted(mine, key=lambda row: row.id)


def _undone(change_ids: Collection[str]) -> set[str]:
    column = UndoneChange.change_id
    return set(db.session.scalars(select(column).where(column.in_(change_ids))))


def _is_reversible(row: Activity) -> bool:
    kind = registry().subject_types.get(row.subject_type)
    # Erasing a subject takes the values from its earlier entries.
    has_values = row.before is not None or row.after is not None
    return bool(kind and kind.undo) and has_values and row.action not in _FINAL
