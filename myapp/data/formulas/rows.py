"""The row that an expression is worked out for, and the rows that it links to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from sqlalchemy import FromClause, column, select

from myapp.core.actor import Actor
from myapp.data.formulas.whole_numbers import SQL
from myapp.data.query.joins import follow
from myapp.data.query.paths import Hop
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
        linked, access, reached = follow(self.access, self.table, hops), self.access, []
        for hop, table in zip(hops, linked.own_tables[1::2], strict=True):
            reached.append(SeenRows(access := access.across(hop), table))

        def subquery(value: SQL, conditions: Sequence[SQL]) -> SQL:
            if conditions:
                return linked.select(value).where(*conditions).scalar_subquery()
            return linked.value(value)

        return reached, subquery


class ImaginedRows:
    """For checking a formula, whoever will read it. Its SQL is never run."""

    actor = Actor("cli")

    def column(self, field: Field | None) -> SQL:
        return column(field.column, field.type.column_type) if field else column("id")

    def follow(self, hops: Sequence[Hop]) -> tuple[Sequence[Rows], Subquery]:
        return [self] * len(
            hops
        ), lambda value, tests: select(value).where(*tests).scalar_subquery()
