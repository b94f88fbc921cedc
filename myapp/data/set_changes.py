"""`changes` for many records of one model: the same rules, in a fixed number of statements."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, false, func, select

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import MANY_ENTRIES, Entry
from myapp.core.db import db
from myapp.core.db.many_rows import among, update_by_id
from myapp.core.db.transactions import in_rehearsal
from myapp.core.errors import DomainError, Forbidden, Outage, quoted
from myapp.data import changes
from myapp.data.access import ModelAccess
from myapp.data.assignments import tell_assignees
from myapp.data.changes import OUTSIDE_RULE, RECORD, long_text_columns
from myapp.data.record_ids import record_ids
from myapp.data.storage import store
from myapp.data.storage.store import Columns
from myapp.data.storage.tables import DERIVED
from myapp.data.types.base import Context, Field, Stored

# A locked row, and the columns that are to differ.
Edit = tuple[Columns, Columns]


def locked_rows(
    access: ModelAccess,
    *conditions: ColumnElement[bool],
    changing: Collection[str] | None = None,
    also: Sequence[Any] = (),
    limit: int | None = None,
) -> list[Columns]:
    """Nothing is hidden: `may_write` says whether `access_record` would give each for a write.

    Where the columns that are `changing` are known, those that the change does not need are not read.
    """
    model, table = access.model, access.model.table
    unread = {*DERIVED}
    if changing is not None:
        unread |= {one.column for one in model.every_field} - store.needed_for(model, changing)
    allowed = access.rows("write")
    if access.may("read"):
        allowed &= access.rows("read")
    query = select(
        *(column for column in table.c if column.name not in unread),
        func.coalesce(allowed, false()).label("may_write"),
        *also,
    ).where(*conditions)
    # Rows locked in one order cannot deadlock.
    locking = query.order_by(table.c.id).limit(limit).with_for_update(of=table)
    result = db.session.connection().execute(locking)
    names = list(map(str, result.keys()))
    return [dict(zip(names, row, strict=True)) for row in result.all()]


def numbered_rows(
    access: ModelAccess, numbers: Collection[int], changing: Collection[str] | None = None
) -> dict[int, Columns]:
    rows = locked_rows(access, among(access.model.table.c.id, numbers), changing=changing)
    return {row["id"]: row for row in rows}


def change_many(
    actor: Actor, access: ModelAccess, edits: Sequence[Edit], *, announce: bool = True
) -> None:
    """Each row at most once. A refusal names the record that caused it."""
    if not edits:
        return
    model, columns = access.model, {column for _, new in edits for column in new}
    changes.check_not_read_only(access, columns)
    for column in filter(columns.__contains__, changes.unique_columns(model)):
        _free_unique(access, edits, column)
    # Other writers would wait for search terms that never stay.
    reindex = not (len(edits) > MANY_ENTRIES and in_rehearsal())
    with changes.refusing_races():
        store.update_rows(model, edits, access.context, reindex=reindex)
    _check_within_rule(access, [old for old, _ in edits])
    ids = record_ids(model.id, [old["id"] for old, _ in edits])
    entries = [
        Entry(
            "record.updated",
            RECORD,
            one,
            {name: old[name] for name in new},
            new,
            old["version"] + 1,
        )
        for one, (old, new) in zip(ids, edits, strict=True)
    ]
    texts = columns.intersection(long_text_columns(model))
    activity.record(actor, *entries, announce=announce, texts=texts)
    tell_assignees(actor, model, ((old["id"], new) for old, new in edits))


def create_many(actor: Actor, access: ModelAccess, records: Sequence[Columns]) -> list[Columns]:
    """A clash of unique values is refused without naming them."""
    if not records:
        return []
    with changes.refusing_races():
        rows = store.insert_rows(access.model, records, access.context)
    _check_within_rule(access, rows)
    ids = record_ids(access.model.id, [row["id"] for row in rows])
    made = zip(ids, records, strict=True)
    activity.record(
        actor, *(Entry("record.created", RECORD, one, None, new, 1) for one, new in made)
    )
    tell_assignees(actor, access.model, zip((row["id"] for row in rows), records, strict=True))
    return rows


def with_labels(context: Context, ids: Mapping[Field, Iterable[str]]) -> Context:
    """Checking each row's links by itself would take a query a row."""
    fetched = {field: field.type.labels(field, set(some), context) for field, some in ids.items()}
    return replace(context, fetched=fetched)


def ids_in(field: Field, values: Iterable[Stored]) -> set[str]:
    return {one for stored in set(values) - {None} for one in field.type.ids(stored)}


def about(access: ModelAccess, row: Mapping[Any, Any], error: DomainError) -> DomainError:
    """The same refusal, with the name of its record."""
    message = f"{quoted(changes.title_of(access, row))}: {error.message}"
    return type(error)(message, fields=error.fields)


@contextmanager
def all_or_nothing(outcome: str) -> Iterator[None]:
    """Begin a refusal with what it means for the rest, such as "Nothing was changed."."""
    try:
        yield
    except Outage:
        raise
    except DomainError as error:
        raise type(error)(f"{outcome} {error.message}", fields=error.fields) from None


def _free_unique(access: ModelAccess, edits: Sequence[Edit], column: str) -> None:
    """Only the outcome must be unique, so that rows can swap values, or all move up by one."""
    table, moving = access.model.table, [(old, new) for old, new in edits if column in new]
    update_by_id(table, [{"id": old["id"], column: None} for old, _ in moving])
    wanted = {new[column] for _, new in moving} - {None}
    holding = select(table.c[column]).where(
        among(table.c[column], wanted), table.c.deleted_at.is_(None)
    )
    taken = set(db.session.scalars(holding))
    for old, new in moving:
        if new[column] is not None and new[column] in taken:
            raise about(access, old, changes.taken(access.model, column))
        taken.add(new[column])


def _check_within_rule(access: ModelAccess, rows: Sequence[Columns]) -> None:
    if access.has_rule("write"):
        number = access.model.table.c.id
        written = among(number, [row["id"] for row in rows])
        inside = set(db.session.scalars(select(number).where(written, access.rows("write"))))
        for row in rows:
            if row["id"] not in inside:
                raise about(access, row, Forbidden(OUTSIDE_RULE))
