"""Matches the names in a statement with what the caller may read, and explains those that do not."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from myapp.analysis.sql.outline import Outline
from myapp.analysis.sql.tables import PEOPLE, Table
from myapp.analysis.tracing import sources_of
from myapp.core.errors import Forbidden, Invalid, choices, quoted
from myapp.data.catalog import Model
from myapp.data.permissions import PII
from myapp.data.types.base import Field


@dataclass(frozen=True)
class Needs:
    # Each table's columns, in the table's own order.
    columns: dict[Table, list[str]]
    people: bool
    # Personal columns that `*` would have given.
    left_out: list[str]

    def fields(self, table: Table) -> list[Field]:
        return [field for name in self.columns[table] if (field := table.columns[name].field)]

    @property
    def models(self) -> list[Model]:
        """All whose values the answer can hold: its tables, and what their formulas read."""
        reached = (sources_of(table.access, self.fields(table)) for table in self.columns)
        return list({one.model.id: one.model for ones in reached for one in ones}.values())


def needs_of(outline: Outline, tables: Mapping[str, Table]) -> Needs:
    columns: dict[Table, list[str]] = {}
    left_out = []
    for name in dict(outline.tables):
        if name not in tables:
            if name == PEOPLE:
                continue
            known = _nearest_first([name], [*tables, PEOPLE])
            raise Invalid.at("sql", f"There is no table {quoted(name)}. Tables: {choices(known)}.")
        table = tables[name]
        qualifiers = {alias for used, alias in outline.tables if used == name} | {""}
        named = {column for qualifier, column in outline.references if qualifier in qualifiers}
        _refuse_withheld(table, outline, qualifiers)
        if name in outline.whole_tables:
            named = set(table.columns)
            left_out += [f"{name}.{column}" for column in table.withheld]
        columns[table] = [column for column in table.columns if column in named]
    return Needs(columns, PEOPLE in dict(outline.tables) and PEOPLE not in tables, left_out)


def _refuse_withheld(table: Table, outline: Outline, qualifiers: Collection[str]) -> None:
    """Also where another table has the name, which would silently answer in its place."""
    for qualifier, column in outline.references:
        is_own_alias = not qualifier and column in outline.aliases
        if column in table.withheld and qualifier in qualifiers and not is_own_alias:
            raise Forbidden(
                f"{table.name}.{column} is a personal field, which needs the scope {PII}."
            )


def column_hint(outline: Outline, needs: Needs) -> str:
    """For a statement with a name that the engine does not know."""
    listed = {table.name: list(table.columns) for table in needs.columns}
    if needs.people:
        listed[PEOPLE] = ["id", "name"]
    known = {*outline.aliases, *(column for columns in listed.values() for column in columns)}
    unknown = [column for _, column in outline.references if column not in known]
    return " ".join(
        f"Columns of {name}: {choices(_nearest_first(unknown, columns))}."
        for name, columns in listed.items()
    )


def _nearest_first(wrong: Iterable[str], valid: list[str]) -> list[str]:
    near = [match for name in list(wrong)[:5] for match in get_close_matches(name[:100], valid)]
    return list(dict.fromkeys([*near, *valid]))
