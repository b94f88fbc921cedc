"""What pages read beyond the tools: quick totals, the trash, and the records that link to one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Select, select

from myapp.core.actor import Actor
from myapp.core.db import db, paging
from myapp.core.db.paging import Slice, decode_cursor, encode_cursor
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.core.util.formats import Formats
from myapp.data.access import ModelAccess, access_model, access_to
from myapp.data.catalog import Model
from myapp.data.operations.reads import whole_records
from myapp.data.permissions import DELETE, READ, READ_SCHEMA
from myapp.data.presenting import presenter_for
from myapp.data.query.incoming_links import count_linking, fields_linking_to
from myapp.data.query.keyset import SortKey, read_page
from myapp.data.query.selection import RecordQuery
from myapp.data.record_ids import record_id, split_record_id
from myapp.data.schemas import ListRecords, RecordPage, Selection
from myapp.data.types.base import Field
from myapp.data.types.dates import from_micros

MAX_COUNTED = 10_000


@dataclass(frozen=True)
class Total:
    count: int
    # Otherwise there are more than `count`.
    exact: bool = True

    def text(self, formats: Formats) -> str:
        return ("" if self.exact else "More than ") + formats.number(self.count)


@dataclass(frozen=True)
class Trashed:
    id: str
    title: str
    deleted_at: datetime


@requires(READ_SCHEMA, READ)
def browse_records(actor: Actor, args: ListRecords) -> tuple[RecordPage, Total]:
    """A page of `list_records`, with a total that is quick however many records match."""
    page = whole_records(actor, args.model_copy(update={"count": False}))
    if not (args.cursor or page.next_cursor):
        return page, Total(len(page.items))
    return page, _quick_total(actor, args)


@requires(READ_SCHEMA, READ)
def records_with_ids(
    actor: Actor, key: str, ids: Sequence[str], fields: Sequence[Field]
) -> list[dict[str, Any]]:
    """Those of them that the actor sees, in the order in which they were added."""
    access = access_model(actor, key, "read")
    rows = [one[1] for one in map(split_record_id, ids) if one and one[0] == access.model.id]
    if not rows:
        return []
    presenter, number = presenter_for(access, tuple(fields)), access.model.table.c.id
    query = presenter.query.where(number.in_(rows)).order_by(number)
    return presenter.records(db.session.connection().execute(query).all())


def _quick_total(actor: Actor, selection: Selection) -> Total:
    """Counting matches reads each of them, so it stops where the exact number matters little."""
    query = RecordQuery(access_model(actor, selection.key, "read"), selection)
    return _capped(query.total(MAX_COUNTED + 1)) if query.is_narrowed else Total(query.total())


def _capped(found: int) -> Total:
    return Total(min(found, MAX_COUNTED), exact=found <= MAX_COUNTED)


@requires(READ, DELETE)
def list_trash(actor: Actor, key: str, page: PageArguments) -> Slice[Trashed]:
    """The deleted records that the actor could restore, the latest first."""
    access = access_model(actor, key, "read")
    access.require("delete")
    model, columns = access.model, access.model.table.c
    wanted = [columns.deleted_at, columns.id, model.title_column.label("title")]
    query: Select[Any] = select(*wanted).where(
        columns.deleted_at.is_not(None), access.rows("read"), access.rows("delete")
    )
    keys = [SortKey(column, True, nullable=False) for column in (columns.deleted_at, columns.id)]
    after = decode_cursor(page.cursor, len(keys)) if page.cursor else None
    if after and not all(paging.fits_column(value, int) for value in after):
        raise paging.bad_cursor()
    rows = read_page(query, keys, after, page.limit + 1)
    return Slice(
        [
            Trashed(
                record_id(model.id, row.id),
                model.title_of(row.title, row.id),
                from_micros(row.deleted_at),
            )
            for row in rows[: page.limit]
        ],
        encode_cursor(rows[page.limit - 1][:2]) if len(rows) > page.limit else None,
    )


@requires(READ_SCHEMA, READ)
def relations_to(actor: Actor, target: Model, row: int) -> list[tuple[ModelAccess, Field, Total]]:
    """The fields, as far as the actor sees them, that point at a model, and how often at one record."""
    every = ((access_to(actor, model), field) for model, field in fields_linking_to(target.id))
    seen = [(access, field) for access, field in every if access.may("read") and access.sees(field)]
    sources = [(access, (field,)) for access, field in seen]
    counts = count_linking(sources, {target.id: [row]}, MAX_COUNTED + 1)
    return [(*source, _capped(count)) for source, count in zip(seen, counts, strict=True)]
