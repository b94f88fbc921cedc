from myapp.core.actor import Actor
from myapp.core.budget import text_part
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.data.access import access_model, access_record
from myapp.data.area import data
from myapp.data.permissions import READ, READ_SCHEMA
from myapp.data.presenting import presenter_for
from myapp.data.query.selection import RecordQuery, parse_sort
from myapp.data.schemas import GetRecord, ListRecords, RecordPage, RecordPart

READ_IN_PARTS = "To read all of a long text, call monark_get_record with id and field."
# Every record has these beside its data, so asking for them is no mistake.
_ALWAYS_RETURNED = frozenset({"id", "slug", "model", "version", "url"})


@data.tool(
    "monark_list_records",
    label="Find records",
    rest="GET /models/{key}/records",
    when_cut=READ_IN_PARTS,
)
@requires(READ_SCHEMA, READ)
def list_records(actor: Actor, args: ListRecords) -> RecordPage:
    """List, search, filter and sort a model's records. Money is in major units.

    For counts and sums use monark_aggregate_records.
    """
    access = access_model(actor, args.key, "read")
    chosen = None
    if args.fields:
        known = {field.key for field in access.model.fields}
        names = [name for name in args.fields if name in known or name not in _ALWAYS_RETURNED]
        named = dict.fromkeys(access.model.field(name, "fields", built_in=True) for name in names)
        chosen = tuple(field for field in named if access.sees(field))
    presenter = presenter_for(access, chosen)
    query = RecordQuery(access, args, parse_sort(access, args.sort))
    rows, next_cursor, cursor_after = query.read(presenter, args.cursor, args.limit)
    total = None
    if args.count:
        total = query.total() if next_cursor or args.cursor else len(rows)
    presenter.note_read(actor, len(rows))
    return RecordPage.of(
        cursor_after,
        items=presenter.records(rows),
        next_cursor=next_cursor,
        total=total,
        notice=presenter.notice,
    )


@data.tool(
    "monark_get_record", label="Read a record", rest="GET /records/{id}", when_cut=READ_IN_PARTS
)
@requires(READ)
def get_record(actor: Actor, args: GetRecord) -> RecordPart:
    """Get one record by id. Money is in major units."""
    access, row = access_record(actor, args.id, "read")
    if args.offset and not args.field:
        raise Invalid.at("offset", "This goes with field.")
    field = access.field(args.field, "field") if args.field else None
    presenter = presenter_for(access, (field,) if field else None)
    record = presenter.record(row._mapping)
    if field and isinstance(text := record["data"][field.key], str):
        record["data"][field.key], record["nextOffset"] = text_part(text, args.offset)
    presenter.note_read(actor, 1)
    return RecordPart.model_validate(record)
