"""Undo of what an agent changed for a user: one call, a whole turn, or a change over MCP or REST."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from itertools import chain, groupby
from operator import itemgetter

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import aliased

from myapp.changes.approval.waiting import asker_of, proposal_of, standing
from myapp.changes.area import changes
from myapp.changes.models import UndoneChange
from myapp.changes.schemas import ChangeId, ChangeInfo
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.audit.activity import DENIED, PERSONAL_DATA_READ, Activity, Entry, stored_entry
from myapp.core.audit.subjects import Change, Link
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.db.paging import Slice, led_by, paginate
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict, DomainError, Forbidden, NotFound, Outage, quoted
from myapp.core.guards import requires, signed_in
from myapp.core.registry import registry
from myapp.core.schemas import PageArguments
from myapp.core.util.ids import new_id
from myapp.core.web.urls import absolute_url
from myapp.data.permissions import WRITE_OR_DELETE

AGENT_CHANNELS = ("assistant", "mcp", "api", "cli")
NOT_CHANGES = (DENIED, PERSONAL_DATA_READ)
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
    # How many more there are beyond the sample in `changes`.
    more: int = 0
    # One for each of `changes`.
    subject_ids: Sequence[str] = ()

    @property
    def count(self) -> int:
        return len(self.changes) + self.hidden + self.more


@signed_in
def changes_made(actor: Actor, change_ids: Collection[str]) -> dict[str, Done]:
    rows, more = _sampled_rows(actor, change_ids) if change_ids else ([], {})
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
        subject_ids = [row.subject_id for row, change in group if change]
        made[change_id] = Done(
            change_id,
            group[0][0],
            seen,
            hidden,
            is_undone,
            can_undo,
            more.get(change_id, 0),
            subject_ids,
        )
    return made


@signed_in
def own_change(actor: Actor, change_id: str) -> Done:
    if done := changes_made(actor, [change_id]).get(change_id):
        return done
    raise NotFound(
        f"There is no change {quoted(change_id)}. A write that changed nothing has none."
    )


@signed_in
def list_agent_changes(
    actor: Actor, page: PageArguments, credential: str | None = None
) -> Slice[Done]:
    """Newest first."""
    later = aliased(Activity)
    has_later = exists().where(
        later.change_id == Activity.change_id,
        later.id > Activity.id,
        later.action.not_in(NOT_CHANGES),
    )
    query = select(Activity).where(
        Activity.channel.in_(AGENT_CHANNELS),
        # PostgreSQL tests a bound in the index, but a list only on the row. This passes over "web".
        Activity.channel <= max(AGENT_CHANNELS),
        Activity.change_id.is_not(None),
        Activity.action.not_in(NOT_CHANGES),
        ~has_later,
    )
    if credential:
        query = query.filter_by(credential=credential)
    last_rows = paginate(led_by(query, Activity.user_id, actor.me), page, Activity.id)
    ids = [row.change_id or "" for row in last_rows.rows]
    made = changes_made(actor, ids)
    return Slice([made[change_id] for change_id in ids], last_rows.next_cursor)


@signed_in
@transaction()
def undo_changes(actor: Actor, change_ids: Collection[str]) -> None:
    """Reverse them all, newest first, or else none, saying why."""
    lock(f"undo:{actor.me}")
    entries = _entries(actor, change_ids)
    if _undone(change_ids):
        raise Conflict("This has been undone already.")
    undoing = replace(actor, change_id=actor.change_id or new_id("chg"))
    for run in _runs(reversed(entries)):
        kind = registry().subject_types.get(run[0].subject_type)
        left: Sequence[Entry] = run
        if len(run) > 1 and kind and kind.undo_together:
            with _refusing(actor):
                left = kind.undo_together(undoing, run)
        for entry in left:
            with _refusing(actor, entry):
                if kind is None or kind.undo is None:
                    raise Conflict("This kind of change cannot be undone.")
                with transaction():
                    kind.undo(undoing, entry)
    db.session.execute(delete(UndoneChange).where(UndoneChange.undone_by.in_(change_ids)))
    db.session.add_all(
        UndoneChange(change_id=one, undone_by=undoing.change_id) for one in set(change_ids)
    )
    db.session.flush()


@contextmanager
def _refusing(actor: Actor, *entry: Entry) -> Iterator[None]:
    try:
        yield
    except Outage:
        raise
    except DomainError as error:
        seen = filter(None, previews.describe(actor, entry))
        subject = "".join(f"{quoted(change.subject.title)}: " for change in seen)
        raise type(error)(f"Nothing was undone. {subject}{error.for_people()}") from None


def _runs(entries: Iterable[tuple[str, Entry]]) -> Iterator[list[Entry]]:
    """Neighbours of one change and one action, each about another subject."""
    for _, alike in groupby(entries, lambda pair: (pair[0], pair[1].action)):
        run: dict[str, Entry] = {}
        for _, entry in alike:
            if entry.subject_id in run:
                yield list(run.values())
                run = {}
            run[entry.subject_id] = entry
        yield list(run.values())


def _entries(actor: Actor, change_ids: Collection[str]) -> list[tuple[str, Entry]]:
    """With their changes' ids, oldest first. As plain rows, since writers wait meanwhile."""
    columns = (getattr(Activity, field.name) for field in fields(Entry))
    # Sifted and sorted here, so that the database has only the change's index to go by.
    found = select(Activity.id, Activity.user_id, Activity.change_id, *columns)
    rows = db.session.connection().execute(found.where(Activity.change_id.in_(change_ids))).all()
    entries = [
        (change_id, stored_entry(*values))
        for _, user_id, change_id, *values in sorted(rows, key=itemgetter(0))
        if user_id == actor.user_id and values[0] not in NOT_CHANGES
    ]
    if not entries or {change_id for change_id, _ in entries} != set(change_ids):
        raise NotFound("There is no such change.")
    return entries


def _sampled_rows(
    actor: Actor, change_ids: Collection[str]
) -> tuple[list[Activity], dict[str, int]]:
    """The rows to show, and by change how many are left out."""
    numbers: dict[str, list[int]] = defaultdict(list)
    found = select(Activity.id, Activity.user_id, Activity.change_id, Activity.action)
    rows = db.session.connection().execute(found.where(Activity.change_id.in_(change_ids)))
    for number, user_id, change_id, action in rows:
        if user_id == actor.user_id and change_id and action not in NOT_CHANGES:
            numbers[change_id].append(number)
    shown = {change_id: previews.sample(sorted(every)) for change_id, every in numbers.items()}
    wanted = select(Activity).where(among(Activity.id.expression, list(chain(*shown.values()))))
    more = {change_id: len(numbers[change_id]) - len(some) for change_id, some in shown.items()}
    return list(db.session.scalars(wanted.order_by(Activity.id))) if shown else [], more


@changes.tool("monark_get_change", label="Look at a change", area="data", rest="GET /changes/{id}")
@signed_in
def get_change(actor: Actor, args: ChangeId) -> ChangeInfo:
    """The status of one of your changes."""
    url, proposed = absolute_url(f"/changes/{args.id}"), proposal_of(actor, args.id)
    # What a write answered is for the credential that made it, whose scopes may be wider.
    is_asker = proposed is not None and proposed.asker == asker_of(actor)
    if proposed and proposed.status != "applied":
        status, reason = standing(proposed)
        told = reason if is_asker or status != "failed" else None
        return ChangeInfo(id=args.id, status=status, url=url, result=None, reason=told)
    # An approved change may have had nothing left to do.
    done = changes_made(actor, [args.id]).get(args.id) if proposed else own_change(actor, args.id)
    items = [
        ChangeInfo.Item(
            id=subject_id,
            action=one.action,
            title=one.subject.title,
            url=one.subject.path and absolute_url(one.subject.path),
        )
        for subject_id, one in (zip(done.subject_ids, done.changes, strict=True) if done else ())
    ]
    result = ChangeInfo.Result(
        count=done.count if done else 0,
        items=items[: previews.SAMPLE],
        writes=proposed.writes if proposed and is_asker else None,
    )
    is_undone = done is not None and done.is_undone
    return ChangeInfo(
        id=args.id, status="undone" if is_undone else "applied", url=url, result=result
    )


@changes.tool(
    "monark_undo_change",
    label="Undo a change",
    area="data",
    writes=True,
    destructive=True,
    rest="POST /changes/{id}/undo",
)
@requires(WRITE_OR_DELETE)
def undo_change(actor: Actor, args: ChangeId) -> ChangeInfo:
    """Undo a change that you made, whole. It never overwrites later work."""
    if (proposed := proposal_of(actor, args.id)) and proposed.status != "applied":
        raise Conflict("This change has not been applied, so there is nothing to undo.")
    if not _made_by(actor, own_change(actor, args.id).first):
        raise Forbidden(
            "This change was made with another credential. Its user can undo it at "
            f"{absolute_url(f'/changes/{args.id}')}."
        )
    undo_changes(actor, [args.id])
    return get_change.function(actor, args)


def _made_by(actor: Actor, row: Activity) -> bool:
    """An assistant or an automation has no credential, and is known by its name."""
    if actor.credential or row.credential:
        return actor.credential == row.credential
    return (actor.channel, actor.client) == (row.channel, row.client)


def _undone(change_ids: Collection[str]) -> set[str]:
    column = UndoneChange.change_id
    return set(db.session.scalars(select(column).where(column.in_(change_ids))))


def _is_reversible(row: Activity) -> bool:
    kind = registry().subject_types.get(row.subject_type)
    # Erasing a subject takes the values from its earlier entries.
    has_values = row.before is not None or row.after is not None
    return bool(kind and kind.undo) and has_values and row.action not in _FINAL
