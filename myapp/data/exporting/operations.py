from collections.abc import Iterator, Sequence
from typing import Any, Literal, get_args

from sqlalchemy import Row

from myapp.core.actor import Actor
from myapp.core.errors import TooLarge
from myapp.core.guards import requires
from myapp.core.util import codec
from myapp.core.util.spreadsheets import MAX_XLSX_ROWS, TOO_MANY_XLSX_ROWS, csv_chunks, xlsx_chunks
from myapp.data.access import access_model
from myapp.data.exporting.cells import column_writer
from myapp.data.permissions import READ, READ_SCHEMA
from myapp.data.presenting import Presenter, presenter_for
from myapp.data.query.paths import column_field
from myapp.data.query.selection import AS_ADDED, RecordQuery, parse_sort
from myapp.data.record_ids import record_id
from myapp.data.schemas import ListRecords

Format = Literal["csv", "xlsx", "json"]
FORMATS: tuple[Format, ...] = get_args(Format)

_CHUNK_ROWS = 5000
# A long text may be a megabyte.
_CHUNK_ROWS_WITH_LONG_TEXT = 500


class ExportRecords(ListRecords):
    """The table's own arguments. Paging plays no part."""

    format: Format = "csv"
    # A first column with each record's id, which an import can use as its key.
    ids: bool = False
    # Ids, and after them the versions by which an import tells an edited cell from an outdated one.
    versions: bool = False
    bom: bool = True


@requires(READ_SCHEMA, READ)
def export_records(actor: Actor, args: ExportRecords) -> Iterator[bytes]:
    access = access_model(actor, args.key, "read")
    named = (column_field(access, name) for name in args.fields)
    fields = tuple(filter(access.sees, dict.fromkeys(named))) if args.fields else access.fields
    presenter = presenter_for(access, fields)
    query = RecordQuery(access, args, parse_sort(access, args.sort) if args.sort else AS_ADDED)
    if args.format == "xlsx" and query.total() > MAX_XLSX_ROWS:
        raise TooLarge(TOO_MANY_XLSX_ROWS)
    if actor.is_agent:  # Now, since nothing can be written from within the snapshot.
        presenter.note_read(actor, query.total())
    header = [field.key for field in fields]
    if args.versions:
        header.insert(0, "recordVersion")
    if args.ids or args.versions:
        header.insert(0, "recordId" if "id" in header else "id")
    batches = _batches(query, presenter, args)
    if args.format == "json":
        return _json_chunks(header, batches)
    rows = (row for batch in batches for row in batch)
    if args.format == "xlsx":
        return xlsx_chunks(header, rows)
    return csv_chunks(header, rows, bom=args.bom)


def _batches(
    query: RecordQuery, presenter: Presenter, args: ExportRecords
) -> Iterator[list[Sequence[Any]]]:
    access, fields = presenter.access, presenter.fields
    writers = [column_writer(access, field, for_json=args.format == "json") for field in fields]
    first = len(presenter.query.selected_columns) - len(fields)
    long = any(field.type.multiline for field in fields)
    rows: Sequence[Row[Any]]
    for rows in query.chunks(presenter, _CHUNK_ROWS_WITH_LONG_TEXT if long else _CHUNK_ROWS):
        stored = list(zip(*rows, strict=True))
        columns = [write(values) for write, values in zip(writers, stored[first:], strict=False)]
        if args.versions:
            columns.insert(0, [row.version for row in rows])
        if args.ids or args.versions:
            columns.insert(0, [record_id(access.model.id, row) for row in stored[0]])
        yield list(zip(*columns, strict=True))


def _json_chunks(header: Sequence[str], batches: Iterator[list[Sequence[Any]]]) -> Iterator[bytes]:
    lead = b"[\n"
    for batch in batches:
        if batch:
            lines = (codec.dump_bytes(dict(zip(header, row, strict=True))) for row in batch)
            yield lead + b",\n".join(lines)
            lead = b",\n"
    yield b"[]\n" if lead == b"[\n" else b"\n]\n"
