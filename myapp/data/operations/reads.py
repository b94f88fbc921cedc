from collections.abc import Sequence

from myapp.core.actor import Actor
from myapp.core.budget import text_part
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.web.urls import absolute_url
from myapp.data.access import ModelAccess, access_model, access_record
from myapp.data.area import data
from myapp.data.permissions import READ, READ_SCHEMA
from myapp.data.presenting import presenter_for, withheld_notice
from myapp.data.query.paths import column_field
from myapp.data.query.selection import RecordQuery, parse_sort
from myapp.data.schemas import GetRecord, ListRecords, RecordPage, RecordPart

READ_IN_PARTS = "To read all of a long text, call monark_get_record with id and field."
# Every record has these beside its data. A lean one has only those that `fields` names.
BESIDE_DATA = ("id", "slug", "model", "version", "url")
_LEAN = frozenset({"id", "title", "data", "labels"})


@data.tool(
    "monark_list_records",
    label="Find records",
    rest="GET /models/{key}/records",
    when_cut=READ_IN_PARTS,
)
@requires(READ_SCHEMA, READ)
def list_records(actor: Actor, args: ListRecords) -> RecordPage:
    """List, search, filter and sort a model's records. Money is in major units.

    A path such as customer.country works as a field. For counts and sums use monark_aggregate_records.
    """
    page = whole_records(actor, args)
    # An automation's later steps may refer to any part, and pay nothing for what they do not.
    if args.fields and actor.channel != "automation":
        _make_lean(page, access_model(actor, args.key, "read"), args.fields)
    return page


def _make_lean(page: RecordPage, access: ModelAccess, named: Sequence[str]) -> None:
    """What all its records share is said once."""
    page.url = absolute_url(access.model.path)
    page.currencies = page.items[0].get("currencies") if page.items else None
    kept = _LEAN.union(name for name in named if name != "currencies")
    page.items = [{name: one[name] for name in one if name in kept} for one in page.items]


def whole_records(actor: Actor, args: ListRecords) -> RecordPage:
    """For operations that have checked the permissions of `list_records`."""
    access = access_model(actor, args.key, "read")
    chosen = None
    if args.fields:
        known = {field.key for field in access.model.fields}
        names = [name for name in args.fields if name in known or name not in BESIDE_DATA]
        chosen = tuple(dict.fromkeys(column_field(access, name) for name in names))
    withheld = [field for field in chosen or () if not access.sees(field)]
    presenter = presenter_for(access, chosen and tuple(filter(access.sees, chosen)))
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
        notice=withheld_notice(withheld) if args.fields else presenter.notice,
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
