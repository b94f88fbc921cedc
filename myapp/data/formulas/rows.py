"""The row that an expression is worked out for, and the rows that it links to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from sqlalchemy import (
    BigInteger,
    FromClause,
    Integer,
    bindparam,
    cast,
    column,
    false,
    func,
    literal,
    select,
    table,
)

from myapp.core.actor import Actor
from myapp.data.catalog import BUILT_IN_FIELDS, Model
from myapp.data.formulas.whole_numbers import SQL
from myapp.data.query.joins import Linked, follow
from myapp.data.query.paths import Hop
from myapp.data.storage import links
from myapp.data.types.base import Field

if TYPE_CHECKING:
    from myapp.data.access import ModelAccess

# Makes the subquery for a value of the linked rows that meet some conditions.
Subquery = Callable[[SQL, Sequence[SQL]], SQL]


class Rows(Protocol):
    @property
    def actor(self) -> Actor: ...

    def column(self, field: Field | None) -> SQL:
        """A stored value, or with None the row's number."""

    def follow(self, hops: Sequence[Hop]) -> tuple[Sequence["Rows"], Subquery]:
        """The rows at the end of each hop."""

    def set_apart(self, value: SQL) -> SQL:
        """The same value, which depends on no other row, in SQL that nests less."""


@dataclass(frozen=True)
class SeenRows:
    """A row of a model's table, or of an alias. Links lead only to what the actor may see."""

    access: "ModelAccess"
    table: FromClause

    @property
    def actor(self) -> Actor:
        return self.access.actor

    def column(self, field: Field | None) -> SQL:
        return self.table.c[field.column if field else "id"]

    def follow(self, hops: Sequence[Hop]) -> tuple[Sequence[Rows], Subquery]:
        linked = self._linked(hops)
        reached = [SeenRows(*step) for step in _steps(self.access, hops, linked)]

        def subquery(value: SQL, conditions: Sequence[SQL]) -> SQL:
            if conditions:
                return linked.select(value).where(*conditions).scalar_subquery()
            return linked.value(value)

        return reached, subquery

    def set_apart(self, value: SQL) -> SQL:
        return _in_a_with(self.table, value)

    def _linked(self, hops: Sequence[Hop]) -> Linked:
        return follow(self.access, self.table, hops)


class EarlierRow(SeenRows):
    """A row as it was, by the `parameters` of its values then. Other records are as they are now."""

    @staticmethod
    def parameters(model: Model, stored: Mapping[str, Any]) -> dict[str, Any]:
        given = {"row": stored["id"]}
        for field in (*model.fields, *BUILT_IN_FIELDS):
            given[field.column] = value = stored.get(field.column)
            if field.target and field.is_stored:
                held = links.of(field, [(stored["id"], value)])
                given[_targets_of(field)] = [target for _, _, target in held]
        return given

    def column(self, field: Field | None) -> SQL:
        return given_value(field) if field else self.table.c.id

    def _linked(self, hops: Sequence[Hop]) -> Linked:
        if (hop := hops[0]).reverse:
            return super()._linked(hops)
        target = hop.end.table.alias().c.id
        held = select(
            literal(hop.field.link_set, Integer).label("link_set"),
            cast(bindparam("row"), BigInteger).label("source"),
            target.label("target"),
        ).where(target.in_(bindparam(_targets_of(hop.field), expanding=True)))
        return follow(self.access, self.table, hops, held.subquery())


def given_value(field: Field) -> SQL:
    """A parameter that is named as the field's column."""
    kind = field.type.column_type
    return cast(bindparam(field.column, type_=kind), kind)


def _targets_of(field: Field) -> str:
    return f"{field.column}_targets"


class EveryRow:
    """For a query that needs the value of every row, and selects from `source` afterwards.

    Each rollup is one grouped join, where PostgreSQL would otherwise run a subquery for each row.
    """

    def __init__(self, access: "ModelAccess", table: FromClause) -> None:
        self._row, self.actor = SeenRows(access, table), access.actor
        self.column, self.set_apart = self._row.column, self._row.set_apart
        self._groups: list[tuple[FromClause, SQL]] = []

    def joined_to(self, source: FromClause) -> FromClause:
        for group, is_of_row in self._groups:
            source = source.outerjoin(group, is_of_row)
        return source

    def follow(self, hops: Sequence[Hop]) -> tuple[Sequence[Rows], Subquery]:
        if not any(hop.many for hop in hops):
            return self._row.follow(hops)
        linked = follow(self._row.access, None, hops)
        reached = [EveryRow(*step) for step in _steps(self._row.access, hops, linked)]

        def subquery(value: SQL, conditions: Sequence[SQL]) -> SQL:
            source = linked.joined
            for rows in reached:
                source = rows.joined_to(source)
            query = select(value).select_from(source).where(*linked.conditions, *conditions)
            is_of_row = linked.start == self.column(None)
            if len(query.get_final_froms()) > 1:  # It also reads the record that it is for.
                return query.where(is_of_row).correlate_except(source).scalar_subquery()
            group = query.with_only_columns(value.label("value"), linked.start.label("start"))
            totals = group.group_by(linked.start).subquery()
            self._groups.append((totals, totals.c.start == self.column(None)))
            of_nothing = query.where(false()).correlate(None).scalar_subquery()
            return func.coalesce(totals.c.value, of_nothing)

        return reached, subquery


class ImaginedRows:
    """For checking a formula, whoever will read it. Its SQL is never run."""

    actor = Actor("cli")

    def column(self, field: Field | None) -> SQL:
        return column(field.column, field.type.column_type) if field else column("id")

    def follow(self, hops: Sequence[Hop]) -> tuple[Sequence[Rows], Subquery]:
        def subquery(value: SQL, conditions: Sequence[SQL]) -> SQL:
            return select(value).where(*conditions).scalar_subquery()

        return [self] * len(hops), subquery

    def set_apart(self, value: SQL) -> SQL:
        return _in_a_with(table("imagined", column("id")), value)


def _steps(
    access: "ModelAccess", hops: Sequence[Hop], linked: Linked
) -> Iterator[tuple["ModelAccess", FromClause]]:
    for hop, rows in zip(hops, linked.own_tables[1::2], strict=True):
        yield (access := access.across(hop)), rows


def _in_a_with(rows: FromClause, value: SQL) -> SQL:
    """SQLite parses a WITH by itself, and still works out only the rows that are asked for."""
    values = select(rows.c.id, value.label("value")).correlate(None).cte()
    values = values.prefix_with("NOT MATERIALIZED")
    own = select(values.c.value).where(values.c.id == rows.c.id)
    return own.correlate_except(values).scalar_subquery()
