"""Reading the activity log. Values come only from `describe`, which knows what a viewer may see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field
from sqlalchemy import ColumnElement, Select, and_, any_, func, select

from myapp.accounts import directory
from myapp.admin.area import READ_ACTIVITY
from myapp.core.actor import Actor, Channel
from myapp.core.audit.activity import DENIED, PERSONAL_DATA_READ, Activity
from myapp.core.audit.previews import describe, listable_by
from myapp.core.audit.subjects import Change, FieldChange
from myapp.core.db import db, on_sqlite
from myapp.core.db.paging import Slice, count, led_by, paginate
from myapp.core.errors import NotFound
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.core.util.spreadsheets import Cell
from myapp.core.web.urls import absolute_url

Kind = Literal["changes", "permissions", "sign-ins", "denials", "personal-data"]
Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(9000, 1, 1))]

EXPORT_HEADER = ("Time", "User", "Channel", "Client", "Action", "Subject", "Link", "Changes")
MAX_LISTED_CLIENTS = 500

_BRIEF_FIELDS = 3
_BUSY_FROM = 20_000
_EXPORT_BATCH = 500
_ACTIONS: dict[Kind, tuple[str, ...]] = {
    "permissions": (
        *(f"user.{verb}" for verb in ("created", "access_changed", "deactivated", "reactivated")),
        *(f"role.{verb}" for verb in ("created", "updated", "deleted")),
        *(f"token.{verb}" for verb in ("created", "revoked")),
        *(f"app.{verb}" for verb in ("connected", "disconnected")),
        *(f"application.{verb}" for verb in ("created", "updated", "deleted")),
        *(f"application.{verb}" for verb in ("secret_replaced", "policy_changed")),
        *(f"assistant.{verb}" for verb in ("created", "updated", "deleted")),
        *(f"tool_server.{verb}" for verb in ("added", "updated", "removed")),
        "exposure.changed",
        "sign_in_policy.changed",
        "row_rule.changed",
        "model.access_changed",
        "page.access_changed",
    ),
    "sign-ins": (
        *(f"sign_in.{verb}" for verb in ("succeeded", "failed", "ended")),
        *(f"second_factor.{verb}" for verb in ("added", "replaced", "removed", "reset")),
        *(f"identity.{verb}" for verb in ("linked", "unlinked")),
        "recovery_code.used",
        "recovery_codes.renewed",
        "user.link_created",
        "user.password_changed",
    ),
    "denials": (DENIED,),
    "personal-data": (PERSONAL_DATA_READ,),
}
_PHRASES = {
    DENIED: "Denied",
    PERSONAL_DATA_READ: "Read personal data",
    "sign_in.succeeded": "Signed in",
    "sign_in.failed": "Sign-in failed",
    "sign_in.ended": "Signed out",
    "sign_in_policy.changed": "Sign-in settings changed",
    "identity.linked": "Single sign-on linked",
    "identity.unlinked": "Single sign-on unlinked",
    "user.link_created": "One-time link created",
    "user.password_changed": "Password changed",
}


class ActivityFilter(PageArguments):
    limit: int = 50
    kind: Kind | None = None
    user: str | None = None
    client: str | None = None
    channel: Channel | None = None
    # Whole days in the viewer's time zone, both included.
    since: Day | None = None
    until: Day | None = None


@dataclass(frozen=True)
class Happening:
    """An entry as one viewer may see it."""

    id: int
    at: datetime
    who: str
    channel: str
    client: str | None
    action: str
    # None where the viewer cannot see its subject.
    change: Change | None

    @property
    def phrase(self) -> str:
        words = self.action.replace(".", " ").replace("_", " ")
        return _PHRASES.get(self.action, words.capitalize())

    @property
    def brief_fields(self) -> list[FieldChange]:
        """As much as fits a row of a list. A new thing's many values are left to its own page."""
        fields = self.change.fields if self.change else ()
        if len(fields) > _BRIEF_FIELDS and self.action.endswith(".created"):
            return []
        return [
            FieldChange(field.label, _clipped(field.before), _clipped(field.after))
            for field in fields[:_BRIEF_FIELDS]
        ]

    @property
    def is_refusal(self) -> bool:
        return self.action in (DENIED, "sign_in.failed")


@requires(READ_ACTIVITY)
def list_activity(actor: Actor, args: ActivityFilter) -> Slice[Happening]:
    """The latest first."""
    page = _page(_matching(actor, args), args)
    return Slice(_described(actor, page.rows), page.next_cursor)


@requires(READ_ACTIVITY)
def get_happening(actor: Actor, entry_id: int) -> Happening:
    row = db.session.scalar(select(Activity).where(Activity.id == entry_id, listable_by(actor)))
    if row is None:
        raise NotFound("There is no such entry.")
    return _described(actor, [row])[0]


@requires(READ_ACTIVITY)
def export_rows(actor: Actor, args: ActivityFilter) -> Iterator[Sequence[Cell]]:
    """All that matches, under `EXPORT_HEADER`, read a batch at a time."""
    query, zone = _matching(actor, args), ZoneInfo(actor.timezone)
    batch = args.model_copy(update={"limit": _EXPORT_BATCH, "cursor": None})
    while True:
        page = _page(query, batch)
        happenings = _described(actor, page.rows)
        yield from (_exported(happening, zone) for happening in happenings)
        if page.next_cursor is None:
            return
        batch.cursor = page.next_cursor


@requires(READ_ACTIVITY)
def known_clients(actor: Actor) -> list[str]:
    """It hops through the index from one name to the next, where DISTINCT would read all of it."""
    first = select(func.min(Activity.client).label("name")).where(Activity.client.is_not(None))
    names = first.cte(recursive=True)
    following = select(func.min(Activity.client)).where(Activity.client > names.c.name)
    found = names.c.name.is_not(None)
    names = names.union_all(select(following.correlate(names).scalar_subquery()).where(found))
    listed = select(names.c.name).where(names.c.name.is_not(None)).limit(MAX_LISTED_CLIENTS)
    return sorted(db.session.scalars(listed), key=str.casefold)


def _matching(actor: Actor, args: ActivityFilter) -> Select[Activity]:
    chosen = (
        (Activity.user_id, args.user),
        (Activity.client, args.client),
        (Activity.channel, args.channel),
    )
    period = _within_days(args, ZoneInfo(actor.timezone))
    equalities = {column == value: (column, value) for column, value in chosen if value}
    # The period comes first, so that it leads where all are busy: its index has the pages' order.
    tests = [*period, *equalities]
    if args.kind in _ACTIONS:
        tests.append(Activity.action.in_(_ACTIONS[args.kind]))
    query = select(Activity).where(listable_by(actor))
    if on_sqlite() and len(tests) > 1:  # It cannot tell a busy value from a rare one.
        rarest, *others = sorted(tests, key=_matches)
        query = query.where(rarest, *map(_without_index, others))
    elif on_sqlite() or period or not tests:
        query = query.where(*tests)
    else:  # PostgreSQL cannot tell a recent value from an old one.
        rarest, *others = sorted(tests, key=_matches) if len(tests) > 1 else tests
        if rarest in equalities:
            query = led_by(query.where(*others), *equalities[rarest])
        else:
            query = query.where(_looked_up_if_rare(rarest), *others)
    if args.kind == "changes":
        no_changes = (*_ACTIONS["sign-ins"], DENIED, PERSONAL_DATA_READ)
        query = query.where(Activity.action.not_in(no_changes))
    return query


def _page(query: Select[Activity], args: ActivityFilter) -> Slice[Activity]:
    """A period is read in the order of its index, however long it is."""
    by_time = [Activity.at] if args.since or args.until else []
    return paginate(query, args, *by_time, Activity.id)


def _matches(test: ColumnElement[bool]) -> int:
    return count(select(Activity.id).where(test).limit(_BUSY_FROM))


def _looked_up_if_rare(test: ColumnElement[bool]) -> ColumnElement[bool]:
    """An array of ids keeps PostgreSQL from walking the whole primary key."""
    few = select(Activity.id).where(test).correlate(None).scalar_subquery()
    return Activity.id == any_(func.array(few)) if _matches(test) < _BUSY_FROM else test


def _without_index(test: ColumnElement[bool]) -> ColumnElement[bool]:
    return test.is_(True)


def _within_days(args: ActivityFilter, zone: ZoneInfo) -> list[ColumnElement[bool]]:
    period = []
    if args.since:
        period.append(Activity.at >= datetime.combine(args.since, time(), zone))
    if args.until:
        period.append(Activity.at < datetime.combine(args.until + timedelta(days=1), time(), zone))
    return [and_(*period)] if period else []


def _described(actor: Actor, rows: Sequence[Activity]) -> list[Happening]:
    changes = describe(actor, [row.entry for row in rows])
    return [
        Happening(row.id, row.at, _who(row), row.channel, row.client, row.action, change)
        for row, change in zip(rows, changes, strict=True)
    ]


def _clipped(text: str | None) -> str | None:
    return f"{text[:100]}…" if text and len(text) > 100 else text


def _who(row: Activity) -> str:
    # What the system does by itself on a page's behalf has a client, which says why.
    if row.user_id is None and row.channel == "web" and row.client in (None, "A visitor"):
        return "A visitor"
    return directory.name_of(row.user_id)


def _exported(happening: Happening, zone: ZoneInfo) -> Sequence[Cell]:
    change = happening.change
    return (
        happening.at.astimezone(zone).isoformat(timespec="seconds"),
        happening.who,
        happening.channel,
        happening.client,
        happening.action,
        change.subject.title if change else None,
        absolute_url(change.subject.path) if change and change.subject.path else None,
        "\n".join(map(_change_text, change.fields)) if change else None,
    )


def _change_text(field: FieldChange) -> str:
    if field.before is None:
        return f"{field.label}: {field.after or ''}"
    return f"{field.label}: {field.before} → {field.after or '(empty)'}"
