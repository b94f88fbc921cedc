"""A record's past: listing it, going back to it, and edits made from an earlier version."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Row, select

from myapp.accounts import directory
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.audit.activity import Activity
from myapp.core.db.paging import Slice, paginate
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, NotFound
from myapp.core.guards import requires
from myapp.core.schemas import Page, PageArguments
from myapp.data import changes
from myapp.data.access import ModelAccess, access_record
from myapp.data.area import data
from myapp.data.operations.bulk.schemas import ChangedValue, GetHistory, HistoryItem
from myapp.data.operations.earlier_values import point_of, values_at, write_back
from myapp.data.operations.writes import update_record
from myapp.data.permissions import READ, WRITE
from myapp.data.presenting import presenter_for
from myapp.data.record_ids import record_id
from myapp.data.schemas import Record
from myapp.data.types.dates import from_micros


@requires(READ)
def record_history(actor: Actor, record: str, page: PageArguments) -> Slice[Activity]:
    """Newest first. Pass the entries through `previews.describe` before showing them."""
    access, row = access_record(actor, record, "read", in_trash=None)
    found = paginate(select(Activity).filter_by(subject_id=record), page, Activity.id)
    if found.rows and not found.next_cursor and all(one.version != 1 for one in found.rows):
        return Slice([*found.rows, _arrival_by_import(access, record, row)], None)
    return found


@data.tool("monark_get_history", label="Read a record's history", rest="GET /records/{id}/history")
@requires(READ)
def get_history(actor: Actor, args: GetHistory) -> Page[HistoryItem]:
    """Who changed a record, when, and from what to what. Newest first."""
    access, _ = access_record(actor, args.id, "read", in_trash=None)
    found = record_history(actor, args.id.strip(), args)
    entries = [row.entry for row in found.rows]
    items = [
        HistoryItem(
            at=row.at,
            action=row.action,
            version=row.version,
            user=row.user_id and directory.name_of(row.user_id),
            channel=row.channel or None,
            client=row.client,
            change_id=row.change_id,
            changes=ChangedValue.all_in(change),
        )
        for row, change in zip(found.rows, previews.describe(actor, entries), strict=True)
        if change
    ]
    presenter = presenter_for(access)
    presenter.note_read(actor, 1)
    return Page[HistoryItem](items=items, next_cursor=found.next_cursor, notice=presenter.notice)


@requires(WRITE)
@transaction()
def save_edits(actor: Actor, record: str, data: Mapping[str, Any], *, seen_version: int) -> Record:
    """Save the fields that someone edited. Only a change meanwhile to the same field is a conflict."""
    access, row = access_record(actor, record, "write")
    if row.version != seen_version:
        mine = changes.changed_values(access, row._mapping, data, None)
        check_not_overwriting(access, row._mapping, mine, seen_version)
    return update_record(actor, {"id": record, "data": data})


def check_not_overwriting(
    access: ModelAccess, row: Mapping[Any, Any], columns: Iterable[str], seen_version: int
) -> None:
    if seen_version == row["version"]:
        return
    record = record_id(access.model.id, row["id"])
    theirs = values_at(access, record, point_of(record, min(seen_version, row["version"])))
    problem = "Someone else changed this meanwhile. Save again to replace their value."
    if clashes := {
        f"data.{access.model.by_column[name].key}": problem for name in columns if name in theirs
    }:
        raise Conflict("Someone else changed the same field meanwhile.", fields=clashes)


@requires(WRITE, READ)
@transaction()
def revert_record(actor: Actor, record: str, version: int) -> Record:
    """Give the fields that the actor can see the values that they had at a version: all, or none."""
    access, row = access_record(actor, record, "write")
    access.require("read")
    if not 1 <= version <= row.version:
        raise NotFound(f"This record has no version {version}.")
    point, visible = point_of(record, version), {"slug", *(one.column for one in access.fields)}
    earlier = {k: v for k, v in values_at(access, record, point).items() if k in visible}
    try:
        reverted = write_back(actor, access, row, earlier, point)
    except (Conflict, Forbidden) as error:
        raise type(error)(f"Nothing was reverted. {error.for_people()}") from None
    return Record.model_validate(presenter_for(access).record(reverted))


def _arrival_by_import(access: ModelAccess, record: str, row: Row[Any]) -> Activity:
    """An import logs no entry for each new record, so this one is worked out, and not stored."""
    then = changes.values_of(access, row) | values_at(access, record, 0)
    fitting = {name: stored for name, stored in then.items() if not isinstance(stored, ValueError)}
    current = {field.column for field in access.model.fields}
    return Activity(
        at=from_micros(row.created_at),
        user_id=row.created_by,
        channel="",
        action="record.imported",
        subject_type=changes.RECORD,
        subject_id=record,
        after={name: stored for name, stored in fitting.items() if name in current},
        version=1,
    )
