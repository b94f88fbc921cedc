"""Selecting records in a table, and deleting, restoring or erasing them, all or nothing."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Row

from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, TooLarge, quoted
from myapp.core.guards import requires
from myapp.data import changes
from myapp.data.access import ModelAccess, access_model, access_record
from myapp.data.operations.bulk.batches import write_records
from myapp.data.operations.bulk.deletable import deletable_rows
from myapp.data.operations.bulk.schemas import MAX_CHANGED
from myapp.data.operations.writes import links_notice
from myapp.data.permissions import DELETE, READ, READ_SCHEMA
from myapp.data.presenting import presenter_for
from myapp.data.query.selection import RecordQuery, parse_sort
from myapp.data.record_ids import record_id
from myapp.data.schemas import MAX_BATCH, ListRecords

MAX_SELECTED = MAX_CHANGED
MAX_DELETED = 1000


@requires(READ_SCHEMA, READ)
def matching_ids(actor: Actor, state: ListRecords) -> list[str]:
    """As many of a table's records as can be changed at once, in the table's order."""
    access = access_model(actor, state.key, "read")
    query = RecordQuery(access, state, parse_sort(access, state.sort))
    rows, _ = query.page(presenter_for(access, ()), None, MAX_SELECTED)
    return [record_id(access.model.id, row.id) for row in rows]


@requires(DELETE)
@transaction()
def delete_records(actor: Actor, key: str, ids: Sequence[str]) -> str | None:
    """Returns what to say of the links to them, if they have any."""
    for batch in _batches(ids):
        write_records(actor, {"key": key, "delete": batch})
    return links_notice(actor, ids)


@requires(DELETE)
@transaction()
def restore_records(actor: Actor, ids: Sequence[str]) -> None:
    for access, rows in _in_trash(actor, ids):
        try:
            with transaction():
                changes.restore(actor, access, *rows)
        except Conflict:  # One at a time, which finds the one at fault.
            for row in rows:
                _restore_by_name(actor, access, row)


def _restore_by_name(actor: Actor, access: ModelAccess, row: Row[Any]) -> None:
    try:
        changes.restore(actor, access, row)
    except Conflict as error:
        title = quoted(changes.title_of(access, row._mapping))
        raise Conflict.at("ids", f"{title}: {error.for_people()}") from None


@requires(DELETE)
@transaction()
def erase_records(actor: Actor, ids: Sequence[str]) -> str | None:
    """Only from the trash: someone may have restored one since it was listed there."""
    for access, rows in _in_trash(actor, ids):
        changes.erase(actor, access, *rows)
    return links_notice(actor, ids, for_good=True)


def _in_trash(actor: Actor, ids: Sequence[str]) -> Iterator[tuple[ModelAccess, list[Row[Any]]]]:
    for batch in _batches(ids):
        for _, of_one_model in groupby(batch, lambda record: record.rpartition("_")[0]):
            records = list(of_one_model)
            access, _ = access_record(actor, records[0], "delete", in_trash=True)
            yield access, list(deletable_rows(access, records, in_trash=True))


def _batches(ids: Sequence[str]) -> Iterator[list[str]]:
    _check_size(ids)
    in_order = sorted(ids)  # Rows locked in one order cannot deadlock.
    for start in range(0, len(ids), MAX_BATCH):
        yield in_order[start : start + MAX_BATCH]


def _check_size(ids: Sequence[str]) -> None:
    if not ids:
        raise Invalid("Select some records first.")
    if len(ids) > MAX_DELETED:
        raise TooLarge(f"At most {MAX_DELETED:,} records can be deleted or restored at once.")
