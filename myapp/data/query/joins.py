"""The SQL of a path. Each hop has a table of its own, which holds only what the actor may see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Integer,
    Join,
    Select,
    and_,
    literal_column,
    select,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from myapp.core.db import on_sqlite
from myapp.data.models import RecordLink
from myapp.data.query.paths import Hop
from myapp.data.storage.links import only_target
from myapp.data.types.base import Field

if TYPE_CHECKING:
    from myapp.data.access import ModelAccess

# A condition on the records at the end of a path, given their access and their table.
Test = Callable[["ModelAccess", FromClause], ColumnElement[bool]]

_ONE: ColumnElement[int] = literal_column("1", Integer)


class _JoinInOrder(Join):
    """SQLite takes every set of links to be small, and would read a whole one again for each row."""

    inherit_cache = True


@compiles(_JoinInOrder, "sqlite")
def _as_cross_join(join: Join, compiler: SQLCompiler, asfrom: bool = False, **options: Any) -> str:
    left, right = (compiler.process(one, asfrom=True, **options) for one in (join.left, join.right))
    on = true() if join.onclause is None else join.onclause
    return f"{left} CROSS JOIN {right} ON {compiler.process(on, **options)}"


@dataclass(frozen=True)
class _Step:
    field: Field
    access: "ModelAccess"
    table: FromClause
    links: FromClause
    is_of_field: ColumnElement[bool]
    # The ends of a link: the record that the hop leaves, and the one that it reaches.
    near: ColumnElement[int]
    far: ColumnElement[int]

    @classmethod
    def along(cls, hop: Hop, start: "ModelAccess", links: FromClause | None = None) -> "_Step":
        links = RecordLink.__table__.alias() if links is None else links
        near, far = links.c.source, links.c.target
        # Written out, so that PostgreSQL plans for the size of this very relation.
        is_of_field = links.c.link_set == literal_column(str(hop.field.link_set), Integer)
        ends = (far, near) if hop.reverse else (near, far)
        return cls(hop.field, start.across(hop), hop.end.table.alias(), links, is_of_field, *ends)

    @property
    def reaches(self) -> ColumnElement[bool]:
        return and_(self.table.c.id == self.far, self.access.visible_in(self.table))

    def is_held_in(self, start: FromClause) -> ColumnElement[bool]:
        """As `reaches`, for a single relation on PostgreSQL, with one look-up and not two."""
        target = only_target(self.field, start.c[self.field.column])
        return and_(self.table.c.id == target, self.access.visible_in(self.table))


@dataclass(frozen=True)
class Linked:
    """The records that hops lead to from one row, once for each way that leads there."""

    # Those of the last hop.
    access: "ModelAccess"
    table: FromClause
    joined: FromClause
    # The row that each way starts from, and what picks the first hop's links.
    start: ColumnElement[int]
    conditions: tuple[ColumnElement[bool], ...]
    own_tables: tuple[FromClause, ...]

    def expression(self, field: Field) -> Any:
        return self.access.expression(field, self.table)

    def select(self, *columns: ColumnElement[Any]) -> Select[Any]:
        """A subquery that is correlated to the row."""
        query = select(*columns).select_from(self.joined).where(*self.conditions)
        return query.correlate_except(*self.own_tables)

    def value(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        """Of the one linked record, or an aggregate over them."""
        found = self.select(column)  # SQLite takes the first row by itself, and sooner.
        return (found if on_sqlite() else found.limit(_ONE)).scalar_subquery()

    def exists(self, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        return self.select(_ONE).where(*conditions).exists()


def follow(
    access: "ModelAccess",
    table: FromClause | None,
    hops: Sequence[Hop],
    first_links: FromClause | None = None,
) -> Linked:
    """From a row of `table`, which is the model's own or an alias of it. With None, from every row.

    `first_links` stands in for the stored links of the first hop.
    """
    first = _Step.along(hops[0], access, first_links)
    steps = [first, *(rest := _steps(first.access, hops[1:]))]
    joined, last = _JoinInOrder(first.links, first.table, first.reaches), first
    for step in rest:
        joined = _JoinInOrder(joined, step.links, step.is_of_field & (step.near == last.table.c.id))
        joined, last = _JoinInOrder(joined, step.table, step.reaches), step
    conditions = [first.is_of_field, *([] if table is None else [first.near == table.c.id])]
    own = tuple(one for step in steps for one in (step.links, step.table))
    return Linked(last.access, last.table, joined, first.near, tuple(conditions), own)


class OuterJoins:
    """A model's table, joined to what single relations lead to. Paths share the hops they have in common."""

    def __init__(self, access: "ModelAccess") -> None:
        self.access = access
        self.source: FromClause = access.model.table
        self._reached: dict[tuple[Hop, ...], tuple[ModelAccess, FromClause]] = {
            (): (access, self.source)
        }

    def reach(self, hops: tuple[Hop, ...]) -> tuple["ModelAccess", FromClause]:
        if hops not in self._reached:
            access, table = self.reach(hops[:-1])
            step = _Step.along(hops[-1], access)
            links = self.source.outerjoin(step.links, step.is_of_field & (step.near == table.c.id))
            self.source = links.outerjoin(step.table, step.reaches)
            self._reached[hops] = step.access, step.table
        return self._reached[hops]


def linked_row(access: "ModelAccess", hop: Hop) -> ColumnElement[int]:
    """The number of the record that a single relation of the model's own table leads to."""
    table = access.model.table
    if on_sqlite():
        linked = follow(access, table, [hop])
        return linked.value(linked.table.c.id)
    step = _Step.along(hop, access)
    found = select(step.table.c.id).where(step.is_held_in(table))
    return found.correlate_except(step.table).scalar_subquery()


def reaches_from_each_row(
    access: "ModelAccess", table: FromClause, hops: Sequence[Hop], test: Test
) -> ColumnElement[bool]:
    """Whether a row leads to a record that passes, as PostgreSQL can only ask it of each in turn."""
    hop, *rest = hops
    step = _Step.along(hop, access)
    end = step.access, step.table
    passes = reaches_from_each_row(*end, rest, test) if rest else test(*end)
    if hop.many:
        found = select(_ONE).select_from(step.links.join(step.table, step.reaches))
        found = found.where(step.is_of_field, step.near == table.c.id)
    else:
        found = select(_ONE).where(step.is_held_in(table))
    # The offset keeps it from being turned into a join.
    found = found.where(passes).offset(literal_column("0"))
    return found.correlate_except(step.links, step.table).exists()


def rows_reaching(
    access: "ModelAccess",
    hops: Sequence[Hop],
    test: Test,
    *,
    with_trash: bool = False,
    is_deep: bool = False,
) -> Select[Any]:
    """The rows from which a record that passes is reached, worked out backwards from those.

    If it `is_deep`, each hop goes in a WITH, since SQLite's parser takes only so many levels.
    """
    step = _Step.along(hops[0], access)
    end, table = step.access, step.table
    if hops[1:]:
        passes: ColumnElement[bool] = table.c.id.in_(
            rows_reaching(end, hops[1:], test, with_trash=with_trash, is_deep=is_deep)
        )
    else:
        passes = test(end, table)
    seen = end.readable_in(table) if with_trash else end.visible_in(table)
    found = select(table.c.id).where(seen, passes).correlate(None)
    if is_deep:
        found = select(found.cte().c.id)
    return select(step.near).where(step.is_of_field, step.far.in_(found)).correlate(None)


def _steps(access: "ModelAccess", hops: Sequence[Hop]) -> list[_Step]:
    steps: list[_Step] = []
    for hop in hops:
        steps.append(_Step.along(hop, steps[-1].access if steps else access))
    return steps
