"""Merging duplicates into one record."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from blinker import Signal
from sqlalchemy import Row, select

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db.transactions import lock
from myapp.core.errors import Forbidden, Invalid, TooLarge, quoted
from myapp.core.files import copy_file
from myapp.core.guards import requires
from myapp.core.tools import Consequences
from myapp.core.util import codec
from myapp.data import catalog, changes
from myapp.data.access import ModelAccess, access_record, access_to
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.models import RecordLink
from myapp.data.operations.bulk.schemas import MAX_CHANGED, MergeRecords
from myapp.data.operations.reads import READ_IN_PARTS
from myapp.data.operations.writes import written_record
from myapp.data.permissions import DELETE, WRITE
from myapp.data.query.incoming_links import count_links, every_field_linking_to, linking_records
from myapp.data.record_ids import record_id, split_record_id
from myapp.data.schemas import Record
from myapp.data.set_changes import Edit, all_or_nothing, change_many, locked_rows
from myapp.data.storage.store import Columns
from myapp.data.types.base import Field, Stored
from myapp.data.types.file import SEPARATOR, file_owner
from myapp.data.types.relation import MAX_LINKS

# The subject type of the entry that leads from a kept record's history to its duplicates.
MERGE = "merge"
_MERGED, _UNMERGED = "record.merged", "record.unmerged"

# Sent in the transaction as `(actor, keep=…, duplicates=[…])`, for what other areas attach to records.
records_merged = Signal()

# One sentence for whatever stands in the way, so that it names nothing out of the actor's sight.
_NOT_YOURS = (
    "A record that links to a duplicate is not yours to change, so its link cannot be moved."
)


@data.tool(
    "monark_merge_records",
    label="Merge records",
    writes=True,
    destructive=True,
    rest="POST /records/{keep}/merge",
    when_cut=READ_IN_PARTS,
)
@requires(WRITE, DELETE)
def merge_records(actor: Actor, args: MergeRecords) -> Record:
    """Merge duplicates into one record: it gets their links, and their values where it is empty.
    They go to the trash."""
    access, kept, duplicates = _parties(actor, args)
    model = access.model
    keep, merged = record_id(model.id, kept.id), {record_id(model.id, row.id) for row in duplicates}
    with all_or_nothing("Nothing was merged."):
        # In this order, so that unique values are free, and row rules hold on the way back too.
        for theirs, edits in _moves(actor, model, keep, merged):
            live = [one for one in edits if one[0]["deleted_at"] is None]
            trashed = [one for one in edits if one[0]["deleted_at"] is not None]
            change_many(actor, theirs, live, announce=not theirs.model.deleted)
            change_many(actor, theirs, trashed, announce=False)
        for row in duplicates:
            changes.move_to_trash(actor, access, row)
        # A new version even with no gap to fill, or the version would tell of personal values.
        change_many(
            actor, access, [(dict(kept._mapping), _filled(access, kept, duplicates, merged))]
        )
        activity.record(actor, Entry(_MERGED, MERGE, keep, after={"ids": sorted(merged)}))
        records_merged.send(actor, keep=keep, duplicates=sorted(merged))
    record = written_record(actor, access, access_record(actor, keep, "write")[1]._mapping)
    record.notice = (
        " ".join(filter(None, (record.notice, *_unfilled(access, kept, duplicates)))) or None
    )
    return record


@merge_records.preview
def _consequences(actor: Actor, args: MergeRecords) -> Consequences:
    access, kept, duplicates = _parties(actor, args)
    keep, *others = (quoted(changes.title_of(access, row._mapping)) for row in (kept, *duplicates))
    effects = [f"Keeps {keep}, and moves {', '.join(others)} to the trash."]
    if counts := count_links(actor, args.merge):
        effects.append(f"Moves the links from {linking_records(counts)} to the kept record.")
    return Consequences(effects=[*effects, *_unfilled(access, kept, duplicates)])


def note_merge_undone(actor: Actor, entry: Entry) -> None:
    """The merge's other entries take it back. An Undo can itself be undone."""
    activity.record(actor, replace(entry, action=_UNMERGED if entry.action == _MERGED else _MERGED))


def _parties(actor: Actor, args: MergeRecords) -> tuple[ModelAccess, Row[Any], list[Row[Any]]]:
    ids = list(dict.fromkeys(one.strip() for one in args.merge))
    if not ids or args.keep.strip() in ids:
        raise Invalid.at("merge", "Give the ids of one or more records other than the kept one.")
    parts = [one for one in map(split_record_id, [args.keep, *ids]) if one]
    if len({model_id for model_id, _ in parts}) > 1:
        raise Invalid.at("merge", "Only records of one model can be merged.")
    # On PostgreSQL, a writer could otherwise add a link after the links have been moved.
    for model_id, _ in parts[:1]:
        for locked in sorted(
            {model_id, *(source.id for source, _ in every_field_linking_to(model_id))}
        ):
            lock(f"model:{locked}")
    access, kept = access_record(actor, args.keep, "write")
    duplicates = [access_record(actor, one, "delete")[1] for one in ids]
    for row in duplicates:
        if row.roles and not (kept.roles and set(kept.roles.split()) <= set(row.roles.split())):
            raise Invalid.at(
                "merge",
                f"{quoted(changes.title_of(access, row._mapping))} is limited to some roles, and "
                "merging would show its values and comments to others. Limit both alike first.",
            )
    return access, kept, duplicates


def _moves(
    actor: Actor, model: Model, keep: str, merged: Collection[str]
) -> list[tuple[ModelAccess, list[Edit]]]:
    """The edits to other records. All are authorised before any is made.

    What is archived or in the trash counts too, or it would come back with links to a duplicate.
    """
    fields: dict[Model, list[Field]] = defaultdict(list)
    for source, field in every_field_linking_to(model.id):
        fields[source].append(field)
    own, *targets = (parts[1] for parts in map(split_record_id, [keep, *merged]) if parts)
    moves, room = [], MAX_CHANGED
    for source, relations in fields.items():
        theirs, number, links = (
            access_to(actor, source),
            source.table.c.id,
            RecordLink.__table__.alias(),
        )
        linking = select(links.c.source).where(
            links.c.link_set.in_([field.link_set for field in relations]),
            links.c.target.in_(targets),
        )
        others = [number.not_in([own, *targets])] if source.id == model.id else []
        changing = [field.column for field in relations]
        rows = locked_rows(theirs, number.in_(linking), *others, changing=changing, limit=room + 1)
        edits = [(row, _relinked(relations, row, keep, merged)) for row in rows]
        moved = {source.by_column[column] for _, new in edits for column in new}
        may_move = all(theirs.sees(field) and theirs.may_change(field) for field in moved)
        if not (may_move and all(row["may_write"] for row in rows)):
            raise Forbidden(_NOT_YOURS)
        if (room := room - len(edits)) < 0:
            raise TooLarge(
                f"A merge moves the links of at most {MAX_CHANGED:,} records. "
                "Move some first, by changing the records that link to the duplicates."
            )
        if edits:
            catalog.locked(source)
            moves.append((theirs, edits))
    return moves


def _relinked(
    relations: Sequence[Field], row: Columns, keep: str, merged: Collection[str]
) -> Columns:
    new = {}
    for field in relations:
        had = _ids(field, [row[field.column]])
        if any(one in merged for one in had):
            new[field.column] = _links(keep if one in merged else one for one in had)
    return new


def _filled(
    access: ModelAccess, kept: Row[Any], duplicates: Sequence[Row[Any]], merged: Collection[str]
) -> Columns:
    """On stored values, so also those that the actor does not see. The first duplicate comes first."""
    keep, new = record_id(access.model.id, kept.id), {}
    for field in access.model.every_field:
        own, *others = (row._mapping.get(field.column) for row in (kept, *duplicates))
        to_duplicate = field.target and any(one in merged for one in _ids(field, [own]))
        if field.archived and not to_duplicate:
            continue
        if not access.may_change(field):
            if to_duplicate:
                raise Forbidden(_NOT_YOURS)
            continue
        stored = next((one for one in (own, *others) if one is not None), None)
        if field.target:
            stored = _merged_links(field, own, others, keep, merged)
        elif own is None and stored is not None and not field.type.bulk_editable:
            owner = file_owner(keep, field)
            stored = SEPARATOR.join(copy_file(one, owner) for one in field.type.ids(stored))
        if stored != own:
            new[field.column] = stored
    return new


def _merged_links(
    field: Field, own: Stored, others: Sequence[Stored], keep: str, merged: Collection[str]
) -> Stored:
    """Links between the merged records go, as they would lead from the kept record to itself."""
    links = [one for one in _ids(field, [own]) if one not in merged]
    links += [one for one in _ids(field, others) if one not in merged and one != keep]
    if not links and own is not None and field.required:
        links = [keep]
    if field.multiple and len(set(links)) > MAX_LINKS:
        raise TooLarge(f"The kept record would have more than {MAX_LINKS:,} links in one field.")
    return _links(links if field.multiple else links[:1])


def _unfilled(access: ModelAccess, kept: Row[Any], duplicates: Sequence[Row[Any]]) -> list[str]:
    return [
        f"{field.label} stays empty, as it is read-only for you."
        for field in (access.fields if access.may("read") else ())
        if not (field.computed or access.may_change(field))
        and kept._mapping[field.column] is None
        and any(row._mapping[field.column] is not None for row in duplicates)
    ]


def _ids(field: Field, values: Iterable[Stored]) -> list[str]:
    return [one for stored in values if stored is not None for one in field.type.ids(stored)]


def _links(ids: Iterable[str]) -> Stored:
    return codec.dumps(distinct) if (distinct := list(dict.fromkeys(ids))) else None
