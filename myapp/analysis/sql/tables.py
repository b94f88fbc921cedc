"""A model as a table: its columns, and the SQL that reads what one actor may see of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, func, null

from myapp.core.actor import Actor
from myapp.core.db import on_sqlite
from myapp.data.access import ModelAccess, access_to, readable_models
from myapp.data.catalog import BUILT_IN_FIELDS
from myapp.data.query.joins import follow, linked_row
from myapp.data.query.paths import forward_hop
from myapp.data.types.base import Field
from myapp.data.types.file import SEPARATOR

PEOPLE = "workspace_people"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    # As the engine has it.
    type: str
    # What the main database sends for each row, and as which of DuckDB's types.
    source: ColumnElement[Any]
    sent_as: str
    # DuckDB's SQL for the value. See `database.Column`.
    value: str = "{sent}"
    places: int | None = None
    field: Field | None = None

    def for_engine(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "sent_as", "value", "places")}


@dataclass(frozen=True, eq=False)
class Table:
    access: ModelAccess

    @cached_property
    def name(self) -> str:
        return table_name(self.access.model.key)

    @cached_property
    def id_column(self) -> str:
        """Imported files often bring an `id` of their own."""
        return "_id" if any(field.key == "id" for field in self.access.model.fields) else "id"

    @cached_property
    def columns(self) -> Mapping[str, Column]:
        """In the order of `*`."""
        model, access = self.access.model, self.access
        taken = {field.key for field in model.fields}
        record = Column(
            self.id_column, "VARCHAR", null(), "BIGINT", _id_sql(model.id, "row_number")
        )
        built_in = [self._title()]
        built_in += [_column(access, field, field.column) for field in BUILT_IN_FIELDS]
        columns = [
            record,
            *(_column(access, field, field.key) for field in access.fields),
            *(column for column in built_in if column.name not in taken),
        ]
        return {column.name: column for column in columns}

    @cached_property
    def withheld(self) -> list[str]:
        return [field.key for field in self.access.model.fields if not self.access.sees(field)]

    def _title(self) -> Column:
        untitled = "printf('Untitled %06x', row_number & 16777215)"
        if (field := self.access.model.title_field) is None:
            return Column("title", "VARCHAR", null(), "VARCHAR", untitled)
        own = _column(self.access, field, "title")
        value = f"coalesce(({own.value})::VARCHAR, {untitled})"
        return Column("title", "VARCHAR", own.source, own.sent_as, value)


def table_name(model_key: str) -> str:
    return model_key.replace("-", "_")


def tables_of(actor: Actor) -> dict[str, Table]:
    tables = [Table(access_to(actor, model)) for model in readable_models(actor)]
    return {table.name: table for table in tables}


def _column(access: ModelAccess, field: Field, name: str) -> Column:
    kind, stored = field.type, access.expression(field)

    def column(engine_type: str, sent_as: str, value: str = "{sent}", **more: Any) -> Column:
        source = more.pop("source", stored)
        return Column(name, engine_type, source, sent_as, value, field=field, **more)

    if kind.has_target:
        source = _visible_links(access, field)
        if not field.multiple:
            return column("VARCHAR", "BIGINT", _id_sql(field.target, "{sent}"), source=source)
        rows = "list_sort(string_split({sent}, ',')::BIGINT[])"
        ids = f"list_transform({rows}, lambda target: {_id_sql(field.target, 'target')})"
        return column("VARCHAR[]", "VARCHAR", f"coalesce({ids}, [])", source=source)
    if kind.is_file and field.multiple:
        return column(
            "VARCHAR[]", "VARCHAR", f"coalesce(string_split({{sent}}, '{SEPARATOR}'), [])"
        )
    if kind.is_list:
        return column("VARCHAR[]", "VARCHAR", """coalesce(from_json({sent}, '["VARCHAR"]'), [])""")
    if kind.is_automatic:
        return column("VARCHAR", "VARCHAR", source=kind.text_sql(field, stored))
    places = kind.digits(field)
    if kind.is_wide_number:
        unit = f" * 0.{1:0{places}d}" if places else ""
        value = f"({{sent}}::DECIMAL(38, 0){unit})::DECIMAL(38, {places})"
        return column("DECIMAL", "VARCHAR", value, source=cast(stored, Text))
    if places:
        decimal = f"DECIMAL(18, {places})"
        value = f"({{sent}}::DECIMAL(19, 0) * 0.{1:0{places}d})::{decimal}"
        return column("DECIMAL", "BIGINT", value, places=places)
    if places == 0:
        return column("BIGINT", "BIGINT")
    if kind.is_number:
        # SQLite's JSON keeps only 15 digits of a number.
        exact = func.nullif(func.quote(stored), "NULL") if on_sqlite() else stored
        return column("DOUBLE", "DOUBLE", source=exact)
    if kind.is_day:
        return column("DATE", "DATE")
    if kind.is_instant:
        return column("TIMESTAMPTZ", "BIGINT", "make_timestamptz({sent})")
    if kind.is_yes_or_no:  # One that was never touched is not ticked.
        return column("BOOLEAN", "BOOLEAN", "coalesce({sent}, false)")
    return column("VARCHAR", "VARCHAR")


def _visible_links(access: ModelAccess, field: Field) -> ColumnElement[Any]:
    """The row that each record links to, or several with commas. A hidden one counts for nothing."""
    if (hop := forward_hop(access.model, field)) is None:
        return null()
    if not hop.many:
        return linked_row(access, hop)
    linked = follow(access, access.model.table, [hop])
    return linked.value(func.aggregate_strings(linked.table.c.id.cast(Text), ","))


def _id_sql(model_id: int, row: str) -> str:
    return f"'rec_{model_id}_' || lower(lpad(hex({row}), 16, '0'))"
