"""Writes rows, and keeps their search terms, links and counts in step. It checks nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, delete, select

from myapp.core.db import db, on_sqlite
from myapp.core.db.many_rows import among, update_by_id
from myapp.core.files import StoredFile, delete_files
from myapp.core.search.terms import index_terms
from myapp.core.util import clock
from myapp.data.catalog import Model
from myapp.data.formulas.titles import composed_title, title_inputs
from myapp.data.models import RecordLink
from myapp.data.record_ids import record_ids
from myapp.data.storage import links
from myapp.data.storage.counts import add_to_count
from myapp.data.storage.inserting import insert_numbered, refusing_wide_rows
from myapp.data.storage.numbering import with_numbers
from myapp.data.storage.tables import PERSONAL_TERMS, TERMS
from myapp.data.types.alphabet import SORT_KEYS, stored_sort_keys
from myapp.data.types.base import Context, Field
from myapp.data.types.dates import to_micros
from myapp.data.types.file import file_owner

# Stored values by column name.
Columns = dict[str, Any]

_CHUNK = 2000


def insert_rows(model: Model, records: Sequence[Columns], context: Context) -> list[Columns]:
    """Insert records, given as their non-empty columns, and return the whole rows."""
    rows = first_versions(model, records, context)
    insert_numbered(model.table, rows)
    model.search.add(rows[0]["id"], rows[-1]["id"])
    for field in model.fields:
        if field.type.is_reference:
            values = {row["id"]: row[field.column] for row in rows if row[field.column] is not None}
            if field.type.has_target:  # A new row has no earlier links to delete.
                links.insert(links.of(field, values.items()))
            elif values:
                field.type.written(field, model.id, values, context)
    add_to_count(model.id, len(rows), rows_written=len(rows))
    return rows


def first_versions(model: Model, records: Sequence[Columns], context: Context) -> list[Columns]:
    """Whole rows, but for their ids."""
    now = to_micros(clock.now())
    blank = _blank_row(model.table) | {"version": 1, "created_at": now, "updated_at": now}
    blank["created_by"] = context.actor.user_id
    records = with_numbers(model, records)
    return [{**blank, **values, **derived_columns(model, values)} for values in records]


def next_version(old: Mapping[Any, Any]) -> Columns:
    # Never back in time, even if the clock goes, so that the latest change stays first.
    moment = max(to_micros(clock.now()), old["updated_at"] + 1)
    return {"version": old["version"] + 1, "updated_at": moment}


def with_changes(
    model: Model, row: Columns, changes: Columns, *, all_terms: bool = False
) -> Columns:
    """The whole row with other values, and with the search terms that follow from them."""
    new = row | changes if changes else row
    if all_terms or not _all_searched(model).isdisjoint(changes):
        return new | derived_columns(model, new)
    return new


def update_row(model: Model, old: Mapping[Any, Any], changes: Columns, context: Context) -> Columns:
    """Change some columns of a locked row, as a new version, and return the whole row."""
    return update_rows(model, [(old, changes)], context)[0]


def update_rows(
    model: Model,
    edits: Sequence[tuple[Mapping[Any, Any], Columns]],
    context: Context,
    *,
    reindex: bool = True,
) -> list[Columns]:
    """The same for many rows, with one statement for each set of changed columns.

    Only a write that will be rolled back may do without `reindex`. It still gets composed titles.
    """
    searched = _all_searched(model) if reindex else frozenset(title_inputs(model))
    rows, reindexed, alike = [], [], defaultdict(list)
    for old, changes in edits:
        changes = changes | next_version(old)
        rows.append({**old, **changes})
        if not searched.isdisjoint(changes):
            reindexed.append(old["id"])
            changes |= derived_columns(model, rows[-1])
            rows[-1] |= changes
        alike[tuple(changes)].append(changes | {"id": old["id"]})
    _write(model, alike.values(), reindexed)
    for field in model.every_field:  # A merge moves the links in archived ones too.
        if field.type.is_reference:
            values = {old["id"]: new[field.column] for old, new in edits if field.column in new}
            if values:
                field.type.written(field, model.id, values, context)
    moved = [-1 if new["deleted_at"] else 1 for _, new in edits if "deleted_at" in new]
    add_to_count(model.id, sum(moved), rows_written=len(edits))
    return rows


def needed_for(model: Model, changing: Collection[str]) -> set[str]:
    """The fields' columns that `update_rows` reads of a row, and its title."""
    needed = {*changing, *([model.title_field.column] if model.title_field else ())}
    searched = _all_searched(model)
    return needed if searched.isdisjoint(changing) else needed | searched


def lock_rows(model: Model, numbers: Collection[int]) -> None:
    """All at once and in one order, so that two writers of many rows cannot deadlock."""
    if numbers and not on_sqlite():
        key = model.table.c.id
        locking = select(key).where(key.in_(numbers)).order_by(key).with_for_update()
        db.session.connection().execute(locking)


def erase_rows(model: Model, rows: Sequence[Row[*tuple[Any, ...]]]) -> None:
    numbers, connection = [row.id for row in rows], db.session.connection()
    model.search.remove_each(numbers)
    connection.execute(delete(model.table).where(model.table.c.id.in_(numbers)))
    own_fields = RecordLink.link_set.in_([field.link_set for field in model.every_field])
    connection.execute(delete(RecordLink).where(own_fields, RecordLink.source.in_(numbers)))
    records = record_ids(model.id, numbers)
    owners = [file_owner(record, field) for record in records for field in model.every_field]
    delete_files(among(StoredFile.owner_id, owners))
    add_to_count(model.id, -sum(row.deleted_at is None for row in rows), rows_written=len(rows))


def derived_columns(model: Model, values: Mapping[str, Any]) -> Columns:
    """Every sorted text is searched too, so these change together."""
    if title := composed_title(model, values):
        values = {**values, **title}
    sort_keys = {SORT_KEYS: stored_sort_keys(values, keyed_columns(model))}
    return title | search_terms(model, values) | sort_keys


def search_terms(model: Model, values: Mapping[str, Any]) -> dict[str, str]:
    """Personal text is kept apart, so that a search without access to it cannot match it."""
    open_columns, personal_columns = searched_columns(model)
    for field in _searched_as_shown(model):
        if not isinstance(stored := values.get(field.column), str | None):
            values = {**values, field.column: str(field.type.show(field, stored, {}))}
    return {
        TERMS: index_terms(*map(values.get, open_columns)),
        PERSONAL_TERMS: index_terms(*map(values.get, personal_columns)) if personal_columns else "",
    }


def scan(
    model: Model,
    columns: Sequence[str],
    *,
    after: int = -1,
    size: int = _CHUNK,
    where: ColumnElement[bool] | None = None,
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """Every row's id and the given columns, trash included, a chunk at a time."""
    table = model.table
    query = (
        select(table.c.id, *(table.c[name] for name in columns)).order_by(table.c.id).limit(size)
    )
    query = query if where is None else query.where(where)
    while rows := db.session.connection().execute(query.where(table.c.id > after)).all():
        yield rows
        after = rows[-1].id


def rewrite(model: Model, old_rows: Sequence[Columns], new_rows: Sequence[Columns]) -> None:
    """Store what differs between whole rows, without making new versions."""
    reindexed, alike = [], defaultdict(list)
    for old, new in zip(old_rows, new_rows, strict=True):
        if new != old:
            changes = {name: stored for name, stored in new.items() if stored != old[name]}
            if TERMS in changes or PERSONAL_TERMS in changes:
                reindexed.append(old["id"])
            alike[tuple(changes)].append(changes | {"id": old["id"]})
    _write(model, alike.values(), reindexed)
    if alike:
        add_to_count(model.id, 0, rows_written=sum(map(len, alike.values())))


@refusing_wide_rows()
def _write(model: Model, alike: Iterable[list[Columns]], reindexed: list[int]) -> None:
    model.search.remove_each(reindexed)
    for parameters in alike:
        update_by_id(model.table, parameters)
    model.search.add_each(reindexed)


@lru_cache(maxsize=256)
def keyed_columns(model: Model) -> list[str]:
    """Those whose sort keys are stored."""
    return [
        field.column for field in model.fields if field.type.stores_sort_key and field.is_stored
    ]


@lru_cache(maxsize=256)
def _all_searched(model: Model) -> frozenset[str]:
    return frozenset(title_inputs(model)).union(*searched_columns(model))


@lru_cache(maxsize=256)
def _searched_as_shown(model: Model) -> list[Field]:
    fields = (field for field in model.fields if not field.type.stored_as_text)
    return [field for field in fields if field.type.searchable or field is model.title_field]


@lru_cache(maxsize=256)
def searched_columns(model: Model) -> tuple[list[str], list[str]]:
    # The title is searched whatever its type. Long texts come last, since a row's terms have a limit.
    searched = [
        field
        for field in sorted(model.fields, key=lambda field: field.type.multiline)
        if (field.type.searchable and field.is_stored) or field is model.title_field
    ]
    return (
        ["slug", *(field.column for field in searched if not field.personal)],
        [field.column for field in searched if field.personal],
    )


@lru_cache(maxsize=256)
def _blank_row(table: Table) -> Columns:
    return dict.fromkeys(table.c.keys())
