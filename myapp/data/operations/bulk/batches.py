"""A batch of creates, updates and deletes in one model, all or nothing.

Its creates and its updates are each tried as a set. If that is refused they are made one at a
time, which finds the part at fault, and lets a part build on those before it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict, DomainError, Invalid, NotFound, Outage, TooLarge, quoted
from myapp.core.guards import requires
from myapp.core.web.urls import absolute_url
from myapp.data import changes
from myapp.data.access import ModelAccess, access_model, access_to, find_model
from myapp.data.area import data
from myapp.data.operations.bulk.deletable import deletable_rows
from myapp.data.operations.writes import create_record, links_lost, updated_row, values_for
from myapp.data.parsed_ahead import parse_ahead
from myapp.data.permissions import WRITE_OR_DELETE
from myapp.data.record_ids import record_id, split_record_id
from myapp.data.schemas import MAX_BATCH, NewRecord, UpdateRecord, WriteRecords, Written
from myapp.data.set_changes import change_many, create_many, numbered_rows
from myapp.data.storage import store
from myapp.data.types.base import Field, Stored, parse_value

Rows = Sequence[Mapping[Any, Any]]


@data.tool(
    "monark_write_records",
    label="Change several records",
    writes=True,
    destructive=True,
    rest="POST /models/{key}/batch",
)
@requires(WRITE_OR_DELETE)
def write_records(actor: Actor, args: WriteRecords) -> Written:
    """Create, change and delete up to 200 records of one model, all or nothing."""
    size = len(args.create) + len(args.update) + len(args.delete)
    if size > MAX_BATCH:
        raise TooLarge(f"A batch may have at most {MAX_BATCH} parts, and this has {size}.")
    if not size:
        raise Invalid("Give at least one of create, update and delete.")
    if args.create:
        create_record.access.check(actor)
    access = access_model(actor, args.key, "write" if args.create or args.update else "delete")
    if args.match_on:  # Or two batches could both find no match, and both create the record.
        lock(f"matching:{access.model.id}")
    named = map(split_record_id, [*args.delete, *(update.id for update in args.update)])
    store.lock_rows(access.model, [parts[1] for parts in named if parts])
    # Deletes come first, so that their unique values are free for the rest.
    _delete(actor, access, args.delete)
    updated = _update(actor, access, {f"update.{n}": one for n, one in enumerate(args.update)})
    new = {f"create.{n}": one for n, one in enumerate(args.create)}
    matched = _matched(access, args.match_on, new) if args.match_on else {}
    updated += _update(actor, access, matched)
    created = _create(
        actor, access, {name: one for name, one in new.items() if name not in matched}
    )
    return Written(
        created=[_item(access, row) for row in created],
        updated=[_item(access, row) for row in updated],
        deleted=args.delete,
        url=absolute_url(access.model.path),
        **links_lost(actor, args.delete),
    )


@write_records.prepare
def _parse_values(actor: Actor, args: WriteRecords) -> WriteRecords:
    access = access_to(actor, find_model(actor, args.key))
    access.require("write")
    create = [parse_ahead(access, one) for one in args.create]
    update = [parse_ahead(access, one) for one in args.update]
    return args.model_copy(update={"create": create, "update": update})


def _delete(actor: Actor, access: ModelAccess, records: Sequence[str]) -> None:
    allowed, rows = deletable_rows(access, records, in_trash=False), []
    for position, record in enumerate(records):
        with naming_part(f"delete.{position}"):
            _of_model(access, record)
            rows.append(next(allowed))
    if rows:
        changes.move_to_trash(actor, access, *rows)


def _update(
    actor: Actor, access: ModelAccess, parts: Mapping[str, UpdateRecord]
) -> list[Mapping[Any, Any]]:
    def one(update: UpdateRecord) -> Mapping[Any, Any]:
        _of_model(access, update.id)
        return updated_row(actor, update)[1]

    return _written(access, parts, partial(_update_together, actor, access), one)


def _update_together(
    actor: Actor, access: ModelAccess, updates: Sequence[UpdateRecord]
) -> Rows | None:
    named = [split_record_id(_of_model(access, update.id)) for update in updates]
    rows = numbered_rows(access, numbers := [parts[1] for parts in named if parts])
    open_rows = [row for row in rows.values() if row["may_write"] and row["deleted_at"] is None]
    if len(open_rows) != len(updates) or any(update.set for update in updates):
        return None
    edits = [
        (rows[n], values_for(access, rows[n], one)) for n, one in zip(numbers, updates, strict=True)
    ]
    change_many(actor, access, [edit for edit in edits if edit[1] or not access.may("read")])
    rows = numbered_rows(access, numbers, changing=())
    return [rows[number] for number in numbers]


def _create(actor: Actor, access: ModelAccess, parts: Mapping[str, NewRecord]) -> Rows:
    def together(records: Sequence[NewRecord]) -> Rows:
        values = [changes.new_values(access, new.data, new.slug) for new in records]
        return create_many(actor, access, values)

    def one(new: NewRecord) -> Mapping[Any, Any]:
        return changes.create(actor, access, changes.new_values(access, new.data, new.slug))

    return _written(access, parts, together, one)


def _written(
    access: ModelAccess,
    parts: Mapping[str, Any],
    together: Callable[[Sequence[Any]], Rows | None],
    one: Callable[[Any], Mapping[Any, Any]],
) -> list[Mapping[Any, Any]]:
    # A link by title may mean a record that an earlier part names.
    links_itself = any(field.target == access.model.id for field in access.model.fields)
    if len(parts) > 1 and not links_itself:
        try:
            with transaction():
                if (written := together(list(parts.values()))) is not None:
                    return list(written)
        except Outage:
            raise
        except DomainError:
            pass
    rows = []
    for name, part in parts.items():
        with naming_part(name):
            rows.append(one(part))
    return rows


def _matched(
    access: ModelAccess, names: Sequence[str], new: Mapping[str, NewRecord]
) -> dict[str, UpdateRecord]:
    """The creates that become updates. A record that the actor cannot see is as good as absent."""
    access.require("read")
    model, columns = access.model, access.model.table.c
    fields = [access.field(model.field(name, "matchOn").key, "matchOn") for name in names]
    if computed := [field.key for field in fields if field.formula]:
        raise Invalid.at("matchOn", f"{computed[0]} is a formula, which a new record cannot give.")
    keys: dict[tuple[Stored, ...], str] = {}
    for name, record in new.items():
        with naming_part(name):
            if (same := keys.setdefault(_key(access, fields, record), name)) != name:
                raise Invalid(f"It has the same values for matchOn as {same}.")
    wanted = [columns[field.column] for field in fields]
    alike = (among(column, {key[n] for key in keys}) for n, column in enumerate(wanted))
    found: dict[str, int] = {}
    for number, *key in db.session.execute(
        select(columns.id, *wanted).where(access.visible, *alike)
    ):
        if (part := keys.get(tuple(key))) and found.setdefault(part, number) != number:
            raise Conflict(f"Nothing was written. {part}: Several records have these values.")
    return {
        name: UpdateRecord(
            id=record_id(model.id, found[name]),
            data={
                key: value for key, value in one.data.items() if model.find_field(key) not in fields
            },
            slug=one.slug,
        )
        for name, one in new.items()
        if name in found
    }


def _key(access: ModelAccess, fields: Sequence[Field], record: NewRecord) -> tuple[Stored, ...]:
    sent, key = {access.model.find_field(name): value for name, value in record.data.items()}, []
    for field in fields:
        try:
            key.append(parse_value(field, sent.get(field), access.context))
        except ValueError as error:
            raise Invalid.at(f"data.{field.key}", str(error)) from None
        if key[-1] is None:
            raise Invalid.at(f"data.{field.key}", "This is in matchOn, so it may not be left out.")
    return tuple(key)


def _item(access: ModelAccess, row: Mapping[Any, Any]) -> Written.Item:
    title = changes.title_of(access, row)
    return Written.Item(
        id=record_id(access.model.id, row["id"]), title=title, version=row["version"]
    )


def _of_model(access: ModelAccess, record: str) -> str:
    parts = split_record_id(record)
    if parts is None or parts[0] != access.model.id:
        raise NotFound(f"There is no record {quoted(record)} in {access.model.name}.")
    return record


@contextmanager
def naming_part(name: str) -> Iterator[None]:
    """Say which part of a batch was refused."""
    try:
        yield
    except DomainError as error:
        fields = {f"{name}.{path}": problem for path, problem in error.fields.items()}
        raise type(error)(f"Nothing was written. {name}: {error.message}", fields=fields) from None
