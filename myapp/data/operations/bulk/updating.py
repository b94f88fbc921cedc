"""One change to many records, all or nothing: those that match, or those that a person selected."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement

from myapp.core.actor import Actor
from myapp.core.audit import activity, previews
from myapp.core.db.many_rows import among
from myapp.core.db.transactions import rehearsal, transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from myapp.core.guards import requires
from myapp.core.tools import Consequences
from myapp.core.util.ids import digest
from myapp.core.util.text import counted
from myapp.core.web.urls import absolute_url
from myapp.data.access import ModelAccess, access_model
from myapp.data.area import data
from myapp.data.operations.bulk.assignments import Assignments
from myapp.data.operations.bulk.schemas import MAX_CHANGED, ChangedValue, Updated, UpdateRecords
from myapp.data.permissions import READ, WRITE
from myapp.data.presenting import note_personal_read
from myapp.data.query.paths import hops_of
from myapp.data.query.selection import RecordQuery
from myapp.data.record_ids import split_record_id
from myapp.data.set_changes import about, all_or_nothing, change_many, locked_rows
from myapp.data.storage.store import Columns

_NOTHING = "Nothing was changed."
_TOO_MANY = f"At most {MAX_CHANGED:,} records can be changed at once."
_READS_CLOCK = re.compile(r"\b(now|current_timestamp)\b", re.IGNORECASE)


@data.tool(
    "monark_update_records",
    label="Change the records that match",
    writes=True,
    destructive=True,
    rest="POST /models/{key}/update",
)
@requires(READ, WRITE)
def update_records(actor: Actor, args: UpdateRecords) -> Updated:
    """Change every record that matches, up to 10,000, as one change with one undo."""
    access, assignments, rows = _matching(actor, args)
    url = absolute_url(access.model.path)
    if not args.dry_run:
        changed = _change(actor, access, assignments, rows)
        change_id = actor.change_id if changed else None
        return Updated(matched=len(rows), changed=changed, change_id=change_id, url=url)
    with rehearsal(), activity.capturing(alone=True) as entries:
        changed = _change(actor, access, assignments, rows)
        shown = entries[: previews.SAMPLE]
        sample = [
            Updated.Sample(
                id=entry.subject_id, title=one.subject.title, changes=ChangedValue.all_in(one)
            )
            for entry, one in zip(shown, previews.describe(actor, shown), strict=True)
            if one
        ]
    note_personal_read(actor, access.model, assignments.fields, len(sample))
    return Updated(matched=len(rows), changed=changed, change_id=None, sample=sample, url=url)


@update_records.preview
def _consequences(actor: Actor, args: UpdateRecords) -> Consequences:
    """What is read from linked records can change while the matching ones stay as they are."""
    if args.dry_run:
        return Consequences(effects=["This is a dry run, which changes nothing."])
    reads = Assignments(access_model(actor, args.key, "write"), args.data, args.set).reads
    is_own = all(field.is_stored and not hops_of(field) for field in reads)
    if is_own or any(map(_READS_CLOCK.search, args.set.values())):
        return Consequences()
    _, assignments, rows = _matching(actor, args)
    names = [result.name for result in assignments.results]
    return Consequences(state=digest(repr([row[name] for row in rows for name in names])))


@requires(WRITE)
@transaction()
def update_selected(
    actor: Actor,
    key: str,
    ids: Sequence[str],
    values: Mapping[str, Any],
    expressions: Mapping[str, str],
) -> int:
    """Returns how many of them did not have these values already."""
    if not ids:
        raise Invalid("Select some records first.")
    if len(ids) > MAX_CHANGED:
        raise TooLarge(_TOO_MANY)
    access = access_model(actor, key, "write")
    assignments, columns = _assignments(access, values, expressions), access.model.table.c
    numbers = [
        parts[1] for parts in map(split_record_id, ids) if parts and parts[0] == access.model.id
    ]
    is_open = access.rows("read" if access.may("read") else "write")
    rows = _rows(
        access, assignments, among(columns.id, numbers), columns.deleted_at.is_(None), is_open
    )
    if gone := len(set(ids)) - len(rows):
        raise NotFound(f"{_NOTHING} {counted(gone, 'selected record')} can no longer be found.")
    return _change(actor, access, assignments, rows)


def _matching(actor: Actor, args: UpdateRecords) -> tuple[ModelAccess, Assignments, list[Columns]]:
    access = access_model(actor, args.key, "write")
    access.require("read")
    if not (conditions := RecordQuery(access, args).conditions):
        raise Invalid('Give a filter, search or where. For every record, give where: "true".')
    assignments = _assignments(access, args.data, args.set)
    rows = _rows(access, assignments, access.visible, *conditions)
    if len(rows) > MAX_CHANGED:
        raise TooLarge(f"{_TOO_MANY} More than that match, so narrow the selection.")
    if args.expect not in (None, len(rows)):
        raise Conflict.at("expect", f"The number that match is {len(rows):,}. {_NOTHING}")
    return access, assignments, rows


def _assignments(
    access: ModelAccess, values: Mapping[str, Any], expressions: Mapping[str, str]
) -> Assignments:
    assignments = Assignments(access, values, expressions)
    if not assignments.fields:
        raise Invalid("Say what to change, in data or set.")
    for field in assignments.fields:
        if not field.type.bulk_editable:
            raise Invalid(
                f"{field.key} is a {field.type.name} field, which is set one record at a time."
            )
    return assignments


def _rows(
    access: ModelAccess, assignments: Assignments, *conditions: ColumnElement[bool]
) -> list[Columns]:
    changing = [field.column for field in assignments.fields]
    return locked_rows(
        access, *conditions, changing=changing, also=assignments.results, limit=MAX_CHANGED + 1
    )


@all_or_nothing(_NOTHING)
def _change(
    actor: Actor, access: ModelAccess, assignments: Assignments, rows: Sequence[Columns]
) -> int:
    edits = assignments.edits(rows)
    for row, _ in edits:
        if not row["may_write"]:
            raise about(access, row, Forbidden("Your row rule does not let you write this record."))
    change_many(actor, access, edits)
    return len(edits)
