from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Link
from myapp.core.errors import Conflict, DomainError, Invalid, NotFound, TooLarge, quoted
from myapp.core.guards import requires
from myapp.core.tools import Consequences
from myapp.core.web.urls import absolute_url
from myapp.data import changes
from myapp.data.access import ModelAccess, access_model, access_record
from myapp.data.area import data
from myapp.data.operations.reads import READ_IN_PARTS
from myapp.data.permissions import DELETE, READ_SCHEMA, WRITE, WRITE_OR_DELETE
from myapp.data.presenting import presenter_for
from myapp.data.query.incoming_links import count_links, linking_records
from myapp.data.record_ids import record_id, split_record_id
from myapp.data.schemas import (
    MAX_BATCH,
    CreateRecord,
    Deleted,
    DeleteRecord,
    Record,
    RecordId,
    UpdateRecord,
    WriteRecords,
    Written,
)
from myapp.data.storage import store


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
    access = access_model(actor, args.key, "write")
    row = changes.create(actor, access, changes.new_values(access, args.data, args.slug))
    return Record.model_validate(presenter_for(access).record(row))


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
def delete_record(actor: Actor, args: DeleteRecord) -> Deleted:
    """Move a record to the trash, from which monark_restore_record brings it back."""
    access, row = access_record(actor, args.id, "delete", in_trash=None if args.hard else False)
    (changes.erase if args.hard else changes.move_to_trash)(actor, access, row)
    return Deleted(**_links_lost(actor, [args.id], for_good=args.hard))


@delete_record.preview
def _consequences_of_delete(actor: Actor, args: DeleteRecord) -> Consequences:
    if not args.hard:
        return Consequences(effects=["It goes to the trash, and can be restored."])
    access, row = access_record(actor, args.id, "delete", in_trash=None)
    return Consequences(
        subject=Link(_title(access, row._mapping), access.model.record_path(row.id)),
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
    access = access_model(actor, args.key, "write" if args.create or args.update else "delete")
    named = map(split_record_id, [*args.delete, *(update.id for update in args.update)])
    store.lock_rows(access.model, [parts[1] for parts in named if parts])
    created, updated = [], []
    # Deletes come first, so that their unique values are free for the rest.
    for position, record in enumerate(args.delete):
        with _part(f"delete.{position}"):
            changes.move_to_trash(actor, *access_record(actor, _of_model(access, record), "delete"))
    for position, update in enumerate(args.update):
        with _part(f"update.{position}"):
            _of_model(access, update.id)
            updated.append(_item(*_update(actor, update)))
    for position, new in enumerate(args.create):
        with _part(f"create.{position}"):
            row = changes.create(actor, access, changes.new_values(access, new.data, new.slug))
            created.append(_item(access, row))
    return Written(
        created=created,
        updated=updated,
        deleted=args.delete,
        url=absolute_url(access.model.path),
        **_links_lost(actor, args.delete),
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
    access, row = access_record(actor, args.id, "delete", in_trash=True)
    return _result(actor, access, changes.restore(actor, access, row))


def links_notice(actor: Actor, records: Sequence[str], *, for_good: bool = False) -> str | None:
    """What deleting these has done to the records that link to them, as far as the actor sees."""
    notice: str | None = _links_lost(actor, records, for_good=for_good).get("notice")
    return notice


def _links_lost(actor: Actor, records: Sequence[str], *, for_good: bool = False) -> dict[str, Any]:
    if not (counts := count_links(actor, records)):
        return {}
    it, it_is = ("it", "it is") if len(records) == 1 else ("them", "they are")
    fate = "are lost" if for_good else f"show as empty until {it_is} restored"
    notice = f"Links to {it} from {linking_records(counts)} {fate}."
    return {"linked_from": sum(counts.values()), "notice": notice}


def _foresee_lost_links(actor: Actor, entries: Sequence[Entry]) -> Iterator[str]:
    for action in ("record.deleted", "record.erased"):
        gone = [entry.subject_id for entry in entries if entry.action == action]
        if notice := links_notice(actor, gone, for_good=action == "record.erased"):
            yield notice


data.forecasts.append(_foresee_lost_links)


def _update(actor: Actor, args: UpdateRecord) -> tuple[ModelAccess, Mapping[Any, Any]]:
    access, row = access_record(actor, args.id, "write")
    if args.version is not None and args.version != row.version:
        raise Conflict(
            f"The record is at version {row.version}, not {args.version}. Read it again."
        )
    values = changes.changed_values(access, row, args.data, args.slug)
    if args.clear_slug and args.slug and args.slug.strip():
        raise Invalid.at("clearSlug", "Give either a slug or clearSlug, not both.")
    if args.clear_slug and row.slug is not None:
        values["slug"] = None
    return access, changes.change(actor, access, row, values)


def _result(actor: Actor, access: ModelAccess, row: Mapping[Any, Any]) -> Record:
    """Writing is no way round reading: a caller who may not read is shown no stored value."""
    if not access.may("read"):
        bare = {name: row[name] for name in ("id", "version", "created_at", "updated_at")}
        record = presenter_for(access, ()).record(bare | {"slug": None})
        return Record.model_validate(
            record | {"notice": "Values are left out: you may not read this model."}
        )
    presenter = presenter_for(access)
    presenter.note_read(actor, 1)
    return Record.model_validate(presenter.record(row))


def _title(access: ModelAccess, row: Mapping[Any, Any]) -> str:
    field = access.model.title_field
    return access.model.title_of(
        row[field.column] if field and access.may("read") else None, row["id"]
    )


def _item(access: ModelAccess, row: Mapping[Any, Any]) -> Written.Item:
    return Written.Item(
        id=record_id(access.model.id, row["id"]), title=_title(access, row), version=row["version"]
    )


def _of_model(access: ModelAccess, record: str) -> str:
    parts = split_record_id(record)
    if parts is None or parts[0] != access.model.id:
        raise NotFound(f"There is no record {quoted(record)} in {access.model.name}.")
    return record


@contextmanager
def _part(name: str) -> Iterator[None]:
    """Say which part of a batch was refused."""
    try:
        yield
    except DomainError as error:
        fields = {f"{name}.{path}": problem for path, problem in error.fields.items()}
        raise type(error)(f"Nothing was written. {name}: {error.message}", fields=fields) from None
