from urllib.parse import urlencode

from myapp.analysis.schemas import Query, QueryResult, Source
from myapp.analysis.sql.running import run_statement
from myapp.analysis.tracing import trace_of_model
from myapp.core.actor import Actor
from myapp.core.db.paging import bad_cursor, decode_cursor, encode_cursor, fits_column
from myapp.core.errors import Conflict
from myapp.core.guards import requires
from myapp.core.web.urls import absolute_url
from myapp.data.area import data
from myapp.data.permissions import PII, READ, READ_SCHEMA

QUERY_PATH = "/query"
MAX_PAGE_ROWS = 10_000
MAX_PAGE_BYTES = 2 * 10**6
# With the columns and the link, this stays within a model's 60 kB.
_MODEL_PAGE_BYTES = 45_000
_MAX_LINK = 2000
# Starts the part of a notice that is only for a caller who can pass a cursor.
MORE_ROWS = "These are rows"


@data.tool(
    "monark_query",
    label="Ask in SQL",
    rest="POST /query",
    when_cut="Select fewer or shorter values, as with left(notes, 200).",
)
@requires(READ_SCHEMA, READ)
def query(actor: Actor, args: Query) -> QueryResult:
    """Answer any question about records with one SELECT in DuckDB's dialect: joins, CTEs, windows,
    exact decimals. Prefer it to reading records and adding them up. monark_describe_tables lists the
    tables. A relation holds the other record's id: join customers c on c.id = o.customer. Money is
    in major units."""
    room = _MODEL_PAGE_BYTES if actor.channel in ("assistant", "mcp") else MAX_PAGE_BYTES
    result = answer(actor, args, MAX_PAGE_ROWS, room)
    if result.next_cursor:
        end = decode_cursor(result.next_cursor, 2)[0]
        more = (
            f"{MORE_ROWS} {end - len(result.rows) + 1:,} to {end:,} of {result.total:,}. "
            "Pass nextCursor as cursor, with the same sql, for the rest."
        )
        result.notice = f"{result.notice or ''} {more}".strip()
    return result


@requires(READ_SCHEMA, READ)
def answer(actor: Actor, args: Query, max_rows: int, max_bytes: int) -> QueryResult:
    """One page, of the size that a door has room for."""
    offset, seen = decode_cursor(args.cursor, 2) if args.cursor else (0, "")
    if not fits_column(offset, int) or offset < 0:
        raise bad_cursor()
    found = run_statement(actor, args.sql, args.parameters, offset, max_rows, max_bytes)
    page, notice = found.page, None
    if page["before"] != seen:
        raise Conflict(
            "The rows of the earlier pages have changed since. Start again, with no cursor."
        )
    if found.needs.left_out:
        names = ", ".join(found.needs.left_out)
        notice = f"Personal columns are left out: {names}. The scope {PII} shows them."
    notes = [f"{file.file_name}: {note}" for file in found.files for note in file.notes]
    notice = " ".join(filter(None, [notice, *notes])) or None
    end = offset + len(page["rows"])
    tables = [
        Source(id=trace_of_model(one.id), model=one.key, name=one.name)
        for one in found.needs.models
    ]
    tables += [Source(id=one.trace, model=one.name, name=one.file_name) for one in found.files]
    return QueryResult(
        columns=page["columns"],
        rows=page["rows"],
        total=page["total"],
        next_cursor=page["through"] and encode_cursor([end, page["through"]]),
        tables=tables,
        notice=notice,
        url=absolute_url(query_path(args)),
    )


def query_path(args: Query, **more: str) -> str:
    filled = f"{QUERY_PATH}?{urlencode({'sql': args.sql, **more})}"
    return filled if len(filled) <= _MAX_LINK and not args.parameters else QUERY_PATH
