"""Fetches and authorises many records for deleting, restoring or erasing, in one query."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Row, select

from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.errors import NotFound, quoted
from myapp.data.access import ModelAccess, access_record
from myapp.data.record_ids import split_record_id
from myapp.data.storage.tables import DERIVED


def deletable_rows(
    access: ModelAccess, records: Sequence[str], *, in_trash: bool
) -> Iterator[Row[Any]]:
    """Each record's locked row, in turn. At one that is not allowed, `access_record` refuses."""
    table, named = access.model.table, list(map(split_record_id, records))
    query = select(*(column for column in table.c if column.name not in DERIVED)).where(
        among(table.c.id, [parts[1] for parts in named if parts]),
        table.c.deleted_at.is_not(None) if in_trash else table.c.deleted_at.is_(None),
        access.rows("delete"),
        *([access.rows("read")] if access.may("read") else []),
    )
    # Rows locked in one order cannot deadlock.
    locked = db.session.connection().execute(query.order_by(table.c.id).with_for_update(of=table))
    rows: dict[tuple[int, int] | None, Row[Any]] = {
        (access.model.id, row.id): row for row in locked
    }
    for record, parts in zip(records, named, strict=True):
        if parts not in rows:
            access_record(access.actor, record, "delete", in_trash=in_trash)
            raise NotFound(f"The record {quoted(record)} is given twice.")
        yield rows.pop(parts)
