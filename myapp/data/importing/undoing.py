"""Takes a whole import back, or nothing if that would lose later work."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, false, func, select, true
from sqlalchemy.exc import IntegrityError

from myapp.accounts.operations.roles import forget_permissions
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Activity, Entry, stored_entry
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.errors import Conflict, Forbidden, NotFound, choices
from myapp.core.schemas import Output
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.data import catalog, changes
from myapp.data.access import ModelAccess, access_to, known_model
from myapp.data.importing.history import IMPORT, IMPORTED, UNDONE, is_own
from myapp.data.importing.loading import Load, Writes, is_long, write_all
from myapp.data.importing.rows.row_rules import outside_rule
from myapp.data.importing.rows.versions import values_when_exported
from myapp.data.importing.rows.writes import Write
from myapp.data.importing.running import may_import
from myapp.data.long_work.running import Work, long_step
from myapp.data.long_work.steps import Pace
from myapp.data.long_work.tasks import long_work
from myapp.data.models import ModelRow, RecordLink
from myapp.data.operations.earlier_values import check_value
from myapp.data.operations.fields import withdraw_field
from myapp.data.operations.models import delete_model
from myapp.data.permissions import MANAGE_SCHEMA, model_permissions
from myapp.data.query.incoming_links import fields_linking_to
from myapp.data.record_ids import split_record_id
from myapp.data.set_changes import about, all_or_nothing
from myapp.data.storage.look_ups import LookUp
from myapp.data.storage.store import Columns
from myapp.data.types.dates import to_micros

_CHUNK = 2000
_OUT_OF_REACH = "Some of its records are no longer yours to change."


@dataclass(frozen=True)
class _Filled:
    """One model of the import."""

    access: ModelAccess
    # What its entry says.
    facts: dict[str, Any]

    def is_new(self, row: ColumnElement[int]) -> ColumnElement[bool]:
        return row.between(*self.facts["rows"]) if self.facts["created"] else false()


class Undone(Output):
    # The labels of fields that the import added, and that stay.
    kept_fields: list[str]

    @property
    def remark(self) -> str:
        kept = choices(self.kept_fields)
        return (
            f" These fields stay, as they are in use or need an admin: {kept}."
            if self.kept_fields
            else ""
        )


@dataclass(frozen=True)
class _Reversal:
    # None for a model that goes as a whole.
    writes: Writes | None
    # The keys of the fields that the import added, and that will be empty.
    emptied: list[str]


@long_work("undoing an import")
@may_import
def undo_import(actor: Actor, key: str, change_id: str) -> Undone:
    """`key` only says which page to return to. A model that the import made goes to the trash."""
    with all_or_nothing("Nothing was undone."):
        parts = _parts(actor, change_id)
        count = sum(part.facts["created"] + part.facts["updated"] for part in parts)
        announce = any(part.facts.get("automations") for part in parts)
        first, *others = [part.access.model for part in parts]
        reverse, is_big = (
            partial(_reversed, parts, change_id),
            is_long(0, count, 0, announced=announce),
        )
        found = long_step(first, "reverse", reverse, is_long=is_big, others=others) or reverse(
            Work("")
        )
        undoing = replace(actor, change_id=new_id("chg"))
        loads = [
            Load(part.access.model, part.access, reversal.writes or Writes(), announce)
            for part, reversal in zip(parts, found, strict=True)
        ]
        try:
            write_all(undoing, loads)
        except IntegrityError:
            raise Conflict("An earlier value must be unique, and has been taken since.") from None
        for part, reversal in zip(parts, found, strict=True):
            after = {"file": part.facts["file"], "by": actor.user_id, "change": change_id}
            after |= {"automations": True} if announce else {}
            activity.record(undoing, Entry(UNDONE, IMPORT, str(part.access.model.id), None, after))
            if reversal.writes is None:
                _put_away(undoing, part.access)
            for name in reversal.emptied:
                withdraw_field(undoing, part.access.model.key, name)
        return Undone(kept_fields=[label for part in parts for label in _kept_fields(part)])


def _kept_fields(part: _Filled) -> list[str]:
    model = catalog.model_by_id(part.access.model.id)
    added = part.facts.get("added_columns", ())
    return [field.label for field in model.fields if field.column in added] if model else []


def _parts(actor: Actor, change_id: str) -> list[_Filled]:
    logged = select(Activity).filter_by(change_id=change_id, action=IMPORTED)
    entries = sorted(
        (row.entry for row in db.session.scalars(logged)), key=lambda e: int(e.subject_id)
    )
    if not entries or not all(is_own(actor, entry) for entry in entries):
        raise NotFound("There is no such import.")
    models = [known_model(actor, int(entry.subject_id)) for entry in entries]
    locked = [catalog.locked(model, for_schema_change=True) for model in models if model]
    undone = select(Activity.after).filter_by(subject_id=entries[0].subject_id, action=UNDONE)
    if any((after or {}).get("change") == change_id for after in db.session.scalars(undone)):
        raise Conflict("This import has been undone already.")
    if len(locked) < len(entries):
        raise Conflict("One of its models has been deleted since, or is no longer open to you.")
    parts = [
        _Filled(access_to(actor, model), e.after or {})
        for model, e in zip(locked, entries, strict=True)
    ]
    for part in parts:
        part.access.require("read")
        part.access.require("delete" if part.facts["created"] else "write")
    return parts


def _reversed(parts: Sequence[_Filled], change_id: str, work: Work) -> list[_Reversal]:
    found = []
    with closing(LookUp()) as reverted:
        edited = {part.access.model.id: Writes() for part in parts}
        _revert_edits(parts, change_id, edited, reverted, work)
        for part in parts:
            _check_not_linked(part, parts, reverted)
            goes_whole, writes = _goes_whole(part), edited[part.access.model.id]
            emptied = _emptied_fields(part, writes)
            for some in _new_records(part, work):
                writes.add(some, keep=not goes_whole)
            found.append(_Reversal(None if goes_whole else writes, emptied))
    return found


def _emptied_fields(part: _Filled, reverted: Writes) -> list[str]:
    """Those that the import added, and in which nobody else has put a value."""
    model = part.access.model
    added = [one for one in model.fields if one.column in part.facts.get("added_columns", ())]
    if not (added and part.access.actor.can(MANAGE_SCHEMA)):
        return []
    cleared = Counter(column for some in reverted.edits() for _, new in some for column in new)
    counts = select(*(func.count(model.table.c[field.column]) for field in added))
    filled = db.session.execute(counts.where(~part.is_new(model.table.c.id))).one()
    return [
        field.key
        for field, count in zip(added, filled, strict=True)
        if count == cleared[field.column]
    ]


def _goes_whole(part: _Filled) -> bool:
    table = part.access.model.table
    if not (part.facts["made_model"] and part.access.actor.can(MANAGE_SCHEMA)):
        return False
    return db.session.scalar(select(table.c.id).where(~part.is_new(table.c.id)).limit(1)) is None


def _rows(access: ModelAccess, *conditions: ColumnElement[bool]) -> list[Columns]:
    table = access.model.table
    allowed = (
        func.coalesce(access.rows(action) & access.rows("read"), false()).label(f"may_{action}")
        for action in ("write", "delete")
    )
    query = select(table, *allowed).where(*conditions).order_by(table.c.id).limit(_CHUNK)
    result = db.session.connection().execute(query)
    names = list(map(str, result.keys()))
    return [dict(zip(names, row, strict=True)) for row in result.all()]


def _new_records(part: _Filled, work: Work) -> Iterator[list[Write]]:
    access, now, done, last = part.access, to_micros(clock.now()), 0, -1
    columns = access.model.table.c
    while rows := _rows(
        access, part.is_new(columns.id), columns.id > last, columns.deleted_at.is_(None)
    ):
        for row in rows:
            if not row["may_delete"]:
                raise Forbidden(_OUT_OF_REACH)
        _check_as_imported(access, [row for row in rows if row["version"] > 1])
        yield [Write(0, {"deleted_at": now}, row) for row in rows]
        done, last = done + len(rows), rows[-1]["id"]
        work.progress("Checking", done / part.facts["created"])


def _check_as_imported(access: ModelAccess, rows: Sequence[Columns]) -> None:
    """One that was changed and changed back, such as by a later import that is undone, still is."""
    since = [Write(number, {}, row, exported_version=1) for number, row in enumerate(rows)]
    for number, earlier in values_when_exported(access, since).items():
        if any(rows[number][column] != stored for column, stored in earlier.items()):
            raise about(access, rows[number], Conflict("It has been changed since the import."))


def _revert_edits(
    parts: Sequence[_Filled],
    change_id: str,
    edited: dict[int, Writes],
    reverted: LookUp,
    work: Work,
) -> None:
    total, done, pace = sum(part.facts["updated"] for part in parts), 0, Pace()
    for entries in _updates(change_id) if total else ():
        for part in parts:
            access = part.access
            mine = {
                row: entry
                for (model_id, row), entry in entries.items()
                if model_id == access.model.id
            }
            rows = _rows(access, among(access.model.table.c.id, mine)) if mine else []
            writes = [_reverting(access, row, mine[row["id"]]) for row in rows]
            if any(outside_rule(access, writes, pace)):
                raise Forbidden(changes.OUTSIDE_RULE)
            edited[access.model.id].add(writes)
            links = [field.column for field in access.model.fields if field.type.has_target]
            reverted.add((f"{c} {w.number}", 0) for w in writes for c in links if c in w.values)
        done += len(entries)
        work.progress("Checking", done / total)


def _updates(change_id: str) -> Iterator[dict[tuple[int, int], Entry]]:
    """By model and row. They lie close together in the log, so it is read by ranges of ids."""
    span = select(func.min(Activity.id), func.max(Activity.id)).filter_by(change_id=change_id)
    first, last = db.session.execute(span).one()
    sides = (
        Activity.subject_type,
        Activity.subject_id,
        Activity.before,
        Activity.after,
        Activity.version,
    )
    for start in range(first, last + 1, _CHUNK):
        chunk = select(Activity.change_id, Activity.action, *sides)
        rows = db.session.connection().execute(
            chunk.where(Activity.id.between(start, start + _CHUNK - 1))
        )
        entries = [
            stored_entry(*row[1:])
            for row in rows.all()
            if tuple(row[:2]) == (change_id, "record.updated")
        ]
        yield {ids: entry for entry in entries if (ids := split_record_id(entry.subject_id))}


def _reverting(access: ModelAccess, row: Columns, entry: Entry) -> Write:
    if not row["may_write"]:
        raise Forbidden(_OUT_OF_REACH)
    before = entry.before or {}
    changes.check_not_read_only(access, before)
    for column, stored in (entry.after or {}).items():
        if (field := access.model.by_column[column]).archived:
            raise Conflict(f"{field.label} has been archived or given another type since.")
        if not access.sees(field):
            raise Forbidden(_OUT_OF_REACH)
        if row[column] != stored:
            raise about(access, row, Conflict(f"{field.label} has been changed since the import."))
        check_value(access, field, before[column])
    return Write(row["id"], before, row)


def _check_not_linked(part: _Filled, parts: Sequence[_Filled], reverted: LookUp) -> None:
    """Links to its new records must be the import's own, which go with it."""
    by_model = {one.access.model.id: one for one in parts}
    for source, field in fields_linking_to(part.access.model.id) if part.facts["created"] else ():
        columns, own = source.table.c, by_model.get(source.id)
        linking = select(columns.id).join_from(
            RecordLink, source.table, columns.id == RecordLink.source
        )
        linking = linking.where(
            RecordLink.link_set == field.link_set, part.is_new(RecordLink.target.expression)
        )
        linking = linking.where(
            columns.deleted_at.is_(None), ~own.is_new(columns.id) if own else true()
        )
        for row in db.session.scalars(linking).all():
            if not reverted.rows_of_any([f"{field.column} {row}"]):
                theirs = access_to(part.access.actor, source)
                is_seen = theirs.sees(field) and (found := theirs.fetch(row)) and found.may_read
                who = f"A record in {source.name}" if is_seen else "Something"
                raise Conflict(f"{who} has been linked to one of its new records since.")


def _put_away(actor: Actor, access: ModelAccess) -> None:
    """Under another key, so that a corrected file can be imported. Grants do not pass to that."""
    model = access.model
    delete_model(actor, model.key)
    forget_permissions({permission.key for permission in model_permissions(model.key, model.name)})
    db.session.get_one(ModelRow, model.id).key = f"{model.key[:40].rstrip('-')}-undone-{model.id}"
    db.session.flush()
