"""The tables that an actor may query, as text that a model reads at a glance."""

from collections.abc import Iterable, Mapping

from myapp.analysis.schemas import DescribeTables, TablesDescription
from myapp.analysis.sql.tables import PEOPLE, Column, Table, tables_of
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.search.terms import fold
from myapp.core.util import codec
from myapp.data.area import data
from myapp.data.names import field_key, label_of
from myapp.data.permissions import PII, READ_SCHEMA

_MAX_BYTES = 40_000
_LISTED_CHOICES = 30
_BUILT_IN = ("title", "created_at", "updated_at", "created_by")
_COMMON = (
    "Each table also has title VARCHAR, created_at and updated_at TIMESTAMPTZ, and "
    f"created_by -> {PEOPLE}.id.\n{PEOPLE}(id, name)"
)


@data.tool("monark_describe_tables", label="Describe the tables", rest="GET /tables")
@requires(READ_SCHEMA)
def describe_tables(actor: Actor, args: DescribeTables) -> TablesDescription:
    """The tables for monark_query, with their columns, types, choices and links."""
    return described(actor, args.search, _MAX_BYTES)


def described(actor: Actor, search: str | None, max_bytes: int) -> TablesDescription:
    """A line for each table that fits, and the names of the others."""
    tables = tables_of(actor)
    by_model = {table.access.model.id: table for table in tables.values()}
    chosen = [table for table in tables.values() if _matches(table, search or "")]
    lines, left_out = [], []
    for table in chosen:
        line = _table_text(table, by_model)
        if len(line.encode()) > max_bytes:
            left_out.append(table.name)
        else:
            max_bytes -= len(line.encode()) + 1
            lines.append(line)
    notices = []
    if left_out:
        notices.append(f"No room for: {', '.join(left_out)}. Pass a name as search.")
    if search and not chosen:
        notices.append(f"No table or column has that in its name. Tables: {', '.join(tables)}.")
    if withheld := [f"{table.name}.{key}" for table in chosen for key in table.withheld]:
        notices.append(f"Personal columns need the scope {PII}: {', '.join(withheld[:50])}.")
    return TablesDescription(tables="\n".join([*lines, _COMMON]), notice=" ".join(notices) or None)


def _matches(table: Table, search: str) -> bool:
    labels = [field.label for field in table.access.fields]
    names = " ".join([table.name, table.access.model.name, *table.columns, *labels])
    return _plain(search) in _plain(names)


def _plain(text: str) -> str:
    return fold(text).replace("_", " ").replace("-", " ").strip()


def _table_text(table: Table, by_model: Mapping[int, Table]) -> str:
    model, own = table.access.model, {field.key for field in table.access.fields}
    listed = [one for one in table.columns.values() if one.name in own or one.name not in _BUILT_IN]
    named = [model.name] if fold(model.name) != fold(label_of(model.key)) else []
    about = _quoted(filter(None, [*named, model.description[:200]]))
    columns = ", ".join(_column_text(column, by_model) for column in listed)
    return f"{table.name}({columns}){f' -- {about}' if about else ''}"


def _column_text(column: Column, by_model: Mapping[int, Table]) -> str:
    if (field := column.field) is None:
        return column.name
    parts = [column.name, column.type, field.currency or ""]
    if field.type.is_person:
        parts[1:] = [f"-> {PEOPLE}.id"]
    if target := by_model.get(field.target):
        parts[1:] = ["LIST" * field.multiple, f"-> {target.name}.{target.id_column}"]
    if field.choices:
        more = len(field.choices) - _LISTED_CHOICES
        parts.append(
            f"of [{_quoted(field.choices[:_LISTED_CHOICES])}{f', {more} more' * (more > 0)}]"
        )
    if field_key(field.label) != field.key:
        parts.append(f"labelled {_quoted([field.label])}")
    return " ".join(filter(None, parts))


def _quoted(texts: Iterable[str]) -> str:
    """What people wrote stays on its line, and within its quotation marks."""
    return ", ".join(map(codec.dumps, texts))
