from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Link
from myapp.core.errors import Conflict, Invalid
from myapp.core.guards import requires
from myapp.core.tools import Consequences
from myapp.data import changes
from myapp.data.access import ModelAccess, access_model, access_record
from myapp.data.area import data
from myapp.data.operations.bulk.assignments import Assignments
from myapp.data.operations.reads import READ_IN_PARTS
from myapp.data.permissions import DELETE, READ_SCHEMA, WRITE
from myapp.data.presenting import presenter_for
from myapp.data.query.incoming_links import count_links, linking_records
from myapp.data.schemas import (
    CreateRecord,
    Deleted,
    DeleteRecord,
    Record,
    RecordId,
    UpdateRecord,
)
from myapp.data.storage.store import Columns


@data.tool(
    "monark_create_record",
    label="Create a record",
    writes=True,
    short=True,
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
    short=True,
    rest="PATCH /records/{id}",
    when_cut=READ_IN_PARTS,
)
@requires(WRITE)
def update_record(actor: Actor, args: UpdateRecord) -> Record:
    """Change a record. Only the fields sent change; null empties one."""
    return written_record(actor, *updated_row(actor, args))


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
    return Deleted(**links_lost(actor, [args.id], for_good=args.hard))


@delete_record.preview
def _consequences_of_delete(actor: Actor, args: DeleteRecord) -> Consequences:
    if not args.hard:
        return Consequences(effects=["It goes to the trash, and can be restored."])
    access, row = access_record(actor, args.id, "delete", in_trash=None)
    return Consequences(
        subject=Link(changes.title_of(access, row._mapping), access.model.record_path(row.id)),
        effects=[
            "Its values, its files and the values in its history are erased.",
            "Conversations and automation runs that read it lose what they read.",
        ],
        irreversible=True,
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
    return written_record(actor, access, *changes.restore(actor, access, row))


def links_notice(actor: Actor, records: Sequence[str], *, for_good: bool = False) -> str | None:
    """What deleting these has done to the records that link to them, as far as the actor sees."""
    notice: str | None = links_lost(actor, records, for_good=for_good).get("notice")
    return notice


def links_lost(actor: Actor, records: Sequence[str], *, for_good: bool = False) -> dict[str, Any]:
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


def updated_row(actor: Actor, args: UpdateRecord) -> tuple[ModelAccess, Mapping[Any, Any]]:
    access, row = access_record(actor, args.id, "write")
    return access, changes.change(actor, access, row, values_for(access, row._mapping, args))


def values_for(access: ModelAccess, row: Mapping[Any, Any], args: UpdateRecord) -> Columns:
    """The columns of a locked row that an update makes differ."""
    if args.version is not None and args.version != row["version"]:
        raise Conflict(
            f"The record is at version {row['version']}, not {args.version}. Read it again."
        )
    sent = Assignments(access, args.data, args.set).as_data(row["id"]) if args.set else args.data
    values = changes.changed_values(access, row, sent, args.slug)
    if args.clear_slug and args.slug and args.slug.strip():
        raise Invalid.at("clearSlug", "Give either a slug or clearSlug, not both.")
    if args.clear_slug and row["slug"] is not None:
        values["slug"] = None
    return values


def written_record(actor: Actor, access: ModelAccess, row: Mapping[Any, Any]) -> Record:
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
