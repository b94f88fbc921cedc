from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from myapp.core.actor import Actor
from myapp.core.errors import Conflict, DomainError, Invalid, NotFound, TooLarge, quoted
from myapp.core.guards import requires
from myapp.core.schemas import Ok
from myapp.core.subjects import Link
from myapp.core.tools import Consequences
from myapp.core.urls import absolute_url
from myapp.data import changes, store
from myapp.data.access import Reach, access_model, access_record
from myapp.data.area import data
from myapp.data.operations.reads import READ_IN_PARTS
from myapp.data.permissions import DELETE, READ_SCHEMA, WRITE, WRITE_OR_DELETE
from myapp.data.presenting import presenter_for
from myapp.data.record_ids import record_id, split_record_id
from myapp.data.schemas import (
    MAX_BATCH,
    CreateRecord,
    DeleteRecord,
    Record,
    RecordId,
    UpdateRecord,
    WriteRecords,
    Written,
)


@data.tool(
    "monark_create_record",
    label="Create a record",
    writes=True,
    creates=True,
    rest="POST /models/{key}/records",
    when_cut=READ_IN_PARTS,
)
@requires(READ_SCHEMA, WRITE)
def create_record(actor: Actor, args: CreateRecord) -> Record:
    """Create one record. A relation or person takes an id or an exact name."""
    reach = access_model(actor, args.key, "write")
    row = changes.create(actor, reach, changes.new_values(reach, args.data, args.slug))
    return Record.model_validate(presenter_for(reach).record(row))


@data.tool(
    "monark_update_record",
    label="Change a record",
    writes=True,
    idempotent=True,
    rest="PATCH /records/{id}",
    when_cut=READ_IN_PARTS,
)
@requires(WRITE)
def update_record(actor: Actor, args: UpdateRecord) -> Record:
    """Change a record. Only the fields sent change; null empties one."""
    return _result(actor, *_update(actor, args))


@data.tool(
    "monark_delete_record",
    label="Delete a record",
    writes=True,
    destructive=True,
    rest="DELETE /records/{id}",
)
@requires(DELETE)
def delete_record(actor: Actor, args: DeleteRecord) -> Ok:
    """Move a record to the trash, from which monark_restore_record brings it back."""
    reach, row = access_record(actor, args.id, "delete", in_trash=None if args.hard else False)
    (changes.erase if args.hard else changes.move_to_trash)(actor, reach, row)
    return Ok()


@delete_record.preview
def _consequences_of_delete(actor: Actor, args: DeleteRecord) -> Consequences:
    if not args.hard:
        return Consequences(effects=["It goes to the trash, and can be restored."])
    reach, row = access_record(actor, args.id, "delete", in_trash=None)
    return Consequences(
        subject=Link(_title(reach, row._mapping), reach.model.record_path(row.id)),
        effects=[
            "Its values, its files and the values in its history are erased.",
            "Conversations and automation runs that read it lose what they read.",
        ],
        irreversible=True,
    )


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
    reach = access_model(actor, args.key, "write" if args.create or args.update else "delete")
    named = map(split_record_id, [*args.delete, *(update.id for update in args.update)])
    store.lock_rows(reach.model, [parts[1] for parts in named if parts])
    created, updated = [], []
    # Deletes come first, so that their unique values are free for the rest.
    for position, record in enumerate(args.delete):
        with _part(f"delete.{position}"):
            changes.move_to_trash(actor, *access_record(actor, _of_model(reach, record), "delete"))
    for position, update in enumerate(args.update):
        with _part(f"update.{position}"):
            _of_model(reach, update.id)
            updated.append(_item(*_update(actor, update)))
    for position, new in enumerate(args.create):
        with _part(f"create.{position}"):
            row = changes.create(actor, reach, changes.new_values(reach, new.data, new.slug))
            created.append(_item(reach, row))
    return Written(
        created=created, updated=updated, deleted=args.delete, url=absolute_url(reach.model.path)
    )


@data.tool(
    "monark_restore_record",
    label="Restore a record",
    writes=True,
    rest="POST /records/{id}/restore",
    when_cut=READ_IN_PARTS,
)
@requires(DELETE)
def restore_record(actor: Actor, args: RecordId) -> Record:
    """Bring a deleted record back from the trash."""
    reach, row = access_record(actor, args.id, "delete", in_trash=True)
    return _result(actor, reach, changes.restore(actor, reach, row))


def _update(actor: Actor, args: UpdateRecord) -> tuple[Reach, Mapping[Any, Any]]:
    reach, row = access_record(actor, args.id, "write")
    if args.version is not None and args.version != row.version:
        raise Conflict(
            f"The record is at version {row.version}, not {args.version}. Read it again."
        )
    values = changes.changed_values(reach, row, args.data, args.slug)
    return reach, changes.change(actor, reach, row, values)


def _result(actor: Actor, reach: Reach, row: Mapping[Any, Any]) -> Record:
    """Writing is no way round reading: a caller who may not read is shown no stored value."""
    if not reach.may("read"):
        bare = {name: row[name] for name in ("id", "version", "created_at", "updated_at")}
        record = presenter_for(reach, ()).record(bare | {"slug": None})
        return Record.model_validate(
            record | {"notice": "Values are left out: you may not read this model."}
        )
    presenter = presenter_for(reach)
    presenter.note_read(actor, 1)
    return Record.model_validate(presenter.record(row))


def _title(reach: Reach, row: Mapping[Any, Any]) -> str:
    field = reach.model.title_field
    return reach.model.title_of(
        row[field.column] if field and reach.may("read") else None, row["id"]
    )


def _item(reach: Reach, row: Mapping[Any, Any]) -> Written.Item:
    return Written.Item(
        id=record_id(reach.model.id, row["id"]), title=_title(reach, row), version=row["version"]
    )


def _of_model(reach: Reach, record: str) -> str:
    parts = split_record_id(record)
    if parts is None or parts[0] != reach.model.id:
        raise NotFound(f"There is no record {quoted(record)} in {reach.model.name}.")
    return record


@contextmanager
def _part(name: str) -> Iterator[None]:
    """Say which part of a batch was refused."""
    try:
        yield
    except DomainError as error:
        fields = {f"{name}.{path}": problem for path, problem in error.fields.items()}
        raise type(error)(f"Nothing was written. {name}: {error.message}", fields=fields) from None
